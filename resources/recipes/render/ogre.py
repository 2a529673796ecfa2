"""Parses the subset of OGRE's binary mesh and skeleton formats that LibHand uses."""

import struct
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

MESH, SUBMESH, GEOMETRY, DECLARATION, ELEMENT, BUFFER, DATA = (
    0x3000, 0x4000, 0x5000, 0x5100, 0x5110, 0x5200, 0x5210,
)  # fmt: skip
WEIGHTS = (0x4100, 0x7000)
BONE, PARENT = 0x2000, 0x3000
POSITION, TEXTURE = 1, 7
HEADER_BYTES = 6


@dataclass(frozen=True)
class OgreMesh:
    """Vertices (V, 3), texture coordinates (V, 2), triangles (F, 3) and weights (V, bones)."""

    vertices: np.ndarray
    uv: np.ndarray
    faces: np.ndarray
    weights: np.ndarray


class _ChunkReader(BytesIO):
    def __init__(self, path: Path) -> None:
        super().__init__(path.read_bytes())
        self.readline()  # the version string

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.read(struct.calcsize(f"<{layout}")))

    def read_header(self) -> tuple[int, int] | None:
        """Return the next chunk's ID and payload size in bytes, or None at the end of the file."""
        if len(raw := self.read(HEADER_BYTES)) < HEADER_BYTES:
            return None
        chunk_id, length = struct.unpack("<HI", raw)
        return chunk_id, length - HEADER_BYTES


def read_mesh(path: Path, bone_count: int) -> OgreMesh:
    """Parse a `.mesh` file whose submeshes use shared vertices."""
    file = _ChunkReader(path)
    elements: dict[int, tuple[int, int]] = {}
    buffers = {}
    faces: list[int] = []
    while header := file.read_header():
        chunk_id, length = header
        if chunk_id == MESH:
            file.unpack("?")
        elif chunk_id == SUBMESH:
            file.readline()
            _, index_count, is_32_bit = file.unpack("?I?")
            faces += file.unpack(f"{index_count}{'I' if is_32_bit else 'H'}")
        elif chunk_id == GEOMETRY:
            (vertex_count,) = file.unpack("I")
            weights = np.zeros((vertex_count, bone_count))
        elif chunk_id == ELEMENT:
            source, _, semantic, offset, _ = file.unpack("5H")
            elements.setdefault(semantic, (source, offset // 4))
        elif chunk_id == BUFFER:
            source, _ = file.unpack("2H")
        elif chunk_id == DATA:
            buffers[source] = np.frombuffer(file.read(length), "<f4").reshape(vertex_count, -1)
        elif chunk_id in WEIGHTS:
            vertex, bone, weight = file.unpack("IHf")
            weights[vertex, bone] = weight
        elif chunk_id != DECLARATION:
            file.read(length)

    def get_attribute(semantic: int, width: int) -> np.ndarray:
        source, start = elements[semantic]
        return buffers[source][:, start : start + width].astype(float)

    return OgreMesh(get_attribute(POSITION, 3), get_attribute(TEXTURE, 2), np.reshape(faces, (-1, 3)), weights)


def read_skeleton(path: Path) -> dict[str, np.ndarray]:
    """Return each bone's head (3,) in mesh coordinates, by name, in the order of the mesh's weight columns."""
    file = _ChunkReader(path)
    names, local_transforms, parents = {}, {}, {}
    while header := file.read_header():
        chunk_id, _ = header
        if chunk_id == BONE:
            name = file.readline().decode().strip()
            handle, *values = file.unpack("H7f")
            names[handle] = name
            local_transforms[handle] = np.array(values[:3]), Rotation.from_quat(values[3:])
        elif chunk_id == PARENT:
            child, parent = file.unpack("2H")
            parents[child] = parent
        else:
            break

    def get_head(handle: int) -> np.ndarray:
        point = local_transforms[handle][0]
        while handle in parents:
            handle = parents[handle]
            point = local_transforms[handle][0] + local_transforms[handle][1].apply(point)
        return point

    return {names[handle]: get_head(handle) for handle in sorted(names)}
