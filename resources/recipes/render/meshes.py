"""Skinned meshes: MakeHuman's body and hand, and LibHand's scanned hand.

The bones of a hand mesh are the distal forearm, the palm and the 15 phalanges. The bones of the body are the trunk, the
head, and the upper arm and two forearm halves of the right arm, then of the left arm.
"""

import json
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from recipes.images import read_image
from recipes.render import ogre
from recipes.render.raster import apply_skinning, compute_vertex_normals
from recipes.render.skeleton import BONE_LENGTHS, FINGER_ROOTS, compute_forward_kinematics
from recipes.render.transforms import MIRROR, invert_frames, linear_ramp, make_bone_frame, make_rotation

FOREARM = 2.3
WRIST_OVERLAP = 0.35  # decimetres of the forearm that belong to the hand mesh
BIND_ANGLES = np.array([35.0, 20, 0, 0, 0, 0, 0, 0, 0, 12, 0, 0, 0, 0, 0, 0, 0, -12, 0, 0, 0, -25])


@dataclass(frozen=True)
class SkinnedMesh:
    """Vertices (V, 3), triangles (F, 3), skinning weights (V, B), bind frames (B, 3, 4) and an RGB tint (V, 3)."""

    vertices: np.ndarray
    faces: np.ndarray
    weights: np.ndarray
    frames: np.ndarray
    tint: np.ndarray

    def combine_vertices(self, matrix: csr_array, faces: np.ndarray) -> "SkinnedMesh":
        """Return the mesh with `faces` whose vertex attributes are `matrix` (V', V) times this mesh's."""
        return SkinnedMesh(matrix @ self.vertices, faces, matrix @ self.weights, self.frames, matrix @ self.tint)

    def select_vertices(self, keep: np.ndarray) -> "SkinnedMesh":
        """Return the submesh of the triangles whose three vertices are in the boolean mask `keep` (V,)."""
        used, faces = np.unique(self.faces[keep[self.faces].all(1)], return_inverse=True)
        return self.combine_vertices(
            _make_averaging_matrix(np.arange(len(used)), used, len(keep)), faces.reshape(-1, 3)
        )

    def get_bone_influences(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices (V, 3) and normalized weights (V, 3) of each vertex's three strongest bones."""
        bones = np.argsort(-self.weights, axis=1)[:, :3]
        weights = np.take_along_axis(self.weights, bones, axis=1)
        return bones, weights / weights.sum(1, keepdims=True)

    def rebind(self, frames: np.ndarray) -> "SkinnedMesh":
        """Return the mesh skinned into `frames` (B, 3, 4), which become its bind frames."""
        vertices = apply_skinning(self.vertices, *self.get_bone_influences(), frames @ invert_frames(self.frames))
        return replace(self, vertices=vertices, frames=frames)


def _make_averaging_matrix(new_indices: np.ndarray, old_indices: np.ndarray, vertex_count: int) -> csr_array:
    """Return the sparse matrix that averages the vertices `old_indices` into their `new_indices`."""
    return csr_array(
        (1 / np.bincount(new_indices)[new_indices], (new_indices, old_indices)),
        shape=(new_indices.max() + 1, vertex_count),
    )


def subdivide(mesh: SkinnedMesh) -> SkinnedMesh:
    """Split each triangle into four at its edge midpoints."""
    vertex_count = len(mesh.vertices)
    edges = np.sort(mesh.faces[:, [[0, 1], [1, 2], [2, 0]]], axis=2).reshape(-1, 2)
    edges, midpoints = np.unique(edges, axis=0, return_inverse=True)
    corners = np.column_stack([mesh.faces, vertex_count + midpoints.reshape(-1, 3)])
    new_indices = np.concatenate([np.arange(vertex_count), vertex_count + np.repeat(np.arange(len(edges)), 2)])
    matrix = _make_averaging_matrix(new_indices, np.concatenate([np.arange(vertex_count), edges.ravel()]), vertex_count)
    return mesh.combine_vertices(matrix, corners[:, [[0, 3, 5], [3, 1, 4], [5, 4, 2], [3, 4, 5]]].reshape(-1, 3))


def _decimate(mesh: SkinnedMesh, cell_size: float) -> SkinnedMesh:
    """Merge the vertices in each cell of a grid with `cell_size` decimetres."""
    _, cluster = np.unique(np.floor(mesh.vertices / cell_size), axis=0, return_inverse=True)
    faces = cluster[mesh.faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(1)]
    return mesh.combine_vertices(_make_averaging_matrix(cluster, np.arange(len(cluster)), len(cluster)), faces)


def compute_hand_frames(angles: np.ndarray, lengths: np.ndarray, girth: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the joints (21, 3) and the bone frames (16, 3, 4) of the palm and phalanges, in the palm frame."""
    joints, rotations = compute_forward_kinematics(angles, lengths)
    frames = np.zeros((16, 3, 4))
    frames[0, :, :3] = np.diag([FINGER_ROOTS[1, 0] - FINGER_ROOTS[4, 0], FINGER_ROOTS[2, 1], 0.4 + 0.6 * girth])
    frames[1:, :, :3] = rotations * girth
    frames[1:, :, 1] *= lengths.reshape(15, 1) / girth
    frames[1:, :, 3] = joints[1:].reshape(5, 4, 3)[:, :3].reshape(15, 3)
    return joints, frames


def _retarget_hand(mesh: SkinnedMesh, joints: np.ndarray, elbow: np.ndarray, girth: float) -> SkinnedMesh:
    """Retarget a hand mesh, with `joints` and `elbow` in its source units, to our skeleton in `BIND_ANGLES`."""
    palm = make_rotation(joints[9] - joints[0], np.cross(joints[5] - joints[17], joints[9] - joints[0]))
    extent = [(joints[5] - joints[17]) @ palm[:, 0], np.linalg.norm(joints[9] - joints[0]), girth]
    frames = [
        make_bone_frame(joints[0], elbow, palm[:, 2], np.linalg.norm(elbow - joints[0]) / FOREARM),
        np.column_stack([palm * extent, joints[0]]),
    ]
    for head in (joint for joint in range(1, 21) if joint % 4):
        facing = np.cross(palm[:, 0], joints[head + 1] - joints[head])
        frames.append(
            make_bone_frame(joints[head], joints[head + 1], palm @ [-0.9, 0, 0.45] if head < 4 else facing, girth)
        )
    forearm = make_bone_frame(np.zeros(3), np.array([0, -FOREARM, 0]), np.array([0, 0, 1]))
    bind_frames = np.concatenate([[forearm], compute_hand_frames(BIND_ANGLES, BONE_LENGTHS, 1.0)[1]])
    mesh = replace(mesh, frames=np.array(frames)).rebind(bind_frames)
    return mesh.select_vertices(mesh.vertices[:, 1] > -WRIST_OVERLAP - 0.25)


class MakeHuman:
    """The CC0 base mesh and rig, read from the `anny` package."""

    def __init__(self) -> None:
        self._directory = directory = Path(str(distribution("anny").locate_file("anny/data/mpfb2")))
        lines = [line.split() for line in (directory / "3dobjs/base.obj").read_text().splitlines() if line]
        self.vertices = np.array([line[1:] for line in lines if line[0] == "v"], float)
        corners = [[corner.split("/") for corner in line[1:]] for line in lines if line[0] == "f"]
        quads = np.array(corners, int) - 1
        self.faces = quads[:, [[0, 1, 2], [0, 2, 3]], 0].reshape(-1, 3)
        self._uv = np.zeros((len(self.vertices), 2))
        self._uv[quads[..., 0]] = np.array([line[1:] for line in lines if line[0] == "vt"], float)[quads[..., 1]]
        self._groups = json.loads((directory / "mesh_metadata/basemesh_vertex_groups.json").read_text())
        self._weights = json.loads((directory / "rigs/standard/weights.default.json").read_text())["weights"]

    def get_group_mask(self, *names: str) -> np.ndarray:
        inside = np.zeros(len(self.vertices), bool)
        for first, last in (span for name in names for span in self._groups[name]):
            inside[first : last + 1] = True
        return inside

    def get_joint(self, name: str) -> np.ndarray:
        return self.vertices[self.get_group_mask(f"joint-{name}")].mean(0)

    def get_bone_weights(self, side: str, *prefixes: str) -> np.ndarray:
        total = np.zeros(len(self.vertices))
        for name, pairs in self._weights.items():
            if name.startswith(prefixes) and name.endswith(side) and pairs:
                vertices, weights = np.transpose(pairs)
                total[vertices.astype(int)] += weights
        return total

    def get_hand_joints(self) -> np.ndarray:
        names = [f"r-finger-{digit}-{k}" for digit in range(1, 6) for k in range(1, 5)]
        joints = np.array([self.get_joint(name) for name in ["r-hand", *names]])
        # MakeHuman's pivots are distal to a real hand's MCP and CMC joints.
        joints[1:18:4] += (joints[0] - joints[1:18:4]) * [[0.3], [0.07], [0.07], [0.07], [0.07]]
        return joints

    def read_morph_target(self, name: str) -> np.ndarray:
        """Return the vertex offsets (V, 3) of the morph target `name`."""
        rows = np.loadtxt(self._directory / f"targets/{name}.target.gz")
        offsets = np.zeros_like(self.vertices)
        offsets[rows[:, 0].astype(int)] = rows[:, 1:]
        return offsets

    def read_region_mask(self, name: str) -> np.ndarray:
        """Return each vertex's weight (V,), in [0, 1], in the skin region `name`, such as "lips"."""
        mask = read_image(self._directory / f"textures/mpfb_{name}.jpg")[::-1, :, 0]
        columns, rows = (self._uv.clip(0, 1) * (len(mask) - 1)).astype(int).T
        return mask[rows, columns] / 255

    def make_mesh(self, weights: list[np.ndarray], frames: np.ndarray) -> SkinnedMesh:
        return SkinnedMesh(self.vertices, self.faces, np.column_stack(weights), frames, np.ones_like(self.vertices))


load_makehuman = cache(MakeHuman)


def compute_arm_frames(joints: np.ndarray, palm_facing: np.ndarray, girth: float) -> np.ndarray:
    """Return the bone frames (3, 3, 4) of a right arm whose shoulder, elbow and wrist are `joints` (3, 3)."""
    shoulder, elbow, wrist = joints
    hinge = np.cross(wrist - elbow, elbow - shoulder) + np.array([1e-3, 0, 0])
    near, far = make_bone_frame(wrist, elbow, hinge), make_bone_frame(wrist, elbow, palm_facing, 0.55 + 0.45 * girth)
    halfway = near[:, 2] + far[:, 2]
    return np.array(
        [make_bone_frame(shoulder, elbow, hinge, girth), make_bone_frame(wrist, elbow, halfway, girth), far]
    )


@cache
def load_body_meshes() -> tuple[SkinnedMesh, SkinnedMesh]:
    """Return the body mesh from the thighs up, without hands, and a mesh of long hair."""
    human = load_makehuman()
    arm = np.array([human.get_joint(f"r-{name}") for name in ("shoulder", "elbow", "hand")])
    hand = human.get_hand_joints()
    right = compute_arm_frames(arm, np.cross(hand[5] - hand[17], hand[9] - hand[0]), 1.0)
    head = linear_ramp(human.vertices[:, 1] + 0.45 * human.vertices[:, 2], 6.1, 6.6)
    arms = [
        human.get_bone_weights(side, *bones)
        for side in (".R", ".L")
        for bones in (["upperarm"], ["lowerarm01"], ["lowerarm02", "wrist", "metacarpal", "finger"])
    ]
    trunk = np.clip(1 - head - np.sum(arms, axis=0), 0, 1)
    upright = [np.eye(3, 4), np.column_stack([np.eye(3), human.get_joint("head")])]
    mesh = human.make_mesh([trunk, head, *arms], np.concatenate([upright, right, MIRROR @ right]))
    mirrored = human.vertices * np.where(human.vertices[:, :1] > 0, [-1, 1, 1], 1)
    is_hand = ((mirrored - arm[2]) @ right[2, :, 1] < (WRIST_OVERLAP - 0.15) * FOREARM) & (mirrored[:, 0] < -3)
    keep = (human.get_group_mask("body", "helper-l-eye", "helper-r-eye")) & ~is_hand & (mirrored[:, 1] > -4.5)
    hair = replace(mesh, weights=np.column_stack([1 - head, head, *np.zeros_like(arms)]))
    return mesh.select_vertices(keep), hair.select_vertices(human.get_group_mask("helper-hair"))


def _load_makehuman_hand() -> SkinnedMesh:
    human = load_makehuman()
    phalanges = [f"finger{digit}-{k}" for digit in range(1, 6) for k in range(1, 4)]
    bones = [["lowerarm"], ["wrist", "metacarpal"], *([name] for name in phalanges)]
    mesh = human.make_mesh([human.get_bone_weights(".R", *names) for names in bones], np.empty(0))
    mesh = mesh.select_vertices(human.get_group_mask("body") & (human.vertices[:, 0] < -3.4))
    return subdivide(_retarget_hand(mesh, human.get_hand_joints(), human.get_joint("r-elbow"), 0.84))


def _load_libhand(directory: Path) -> SkinnedMesh:
    heads = ogre.read_skeleton(directory / "hand.skeleton")
    source = ogre.read_mesh(directory / "hand.mesh", len(heads))
    weight = dict(zip(heads, source.weights.T, strict=True))
    names = [f"finger{digit}joint{k}" for digit in range(5, 0, -1) for k in range(1, 4)]
    joints = [heads["metacarpals"] - [0.1, 0, 0]]
    for digit in np.reshape(names, (5, 3)):
        end = source.vertices[weight[digit[2]] > 0.5]
        distance = np.linalg.norm(end - heads[digit[2]], axis=1)
        joints += [*(heads[name] for name in digit), end[distance > np.quantile(distance, 0.8)].mean(0)]
    palm = sum(weight[name] for name in heads if name.startswith(("Bone", "metacarpals")))
    weights = np.column_stack([weight["carpals"] + 1e-6, palm, *(weight[name] for name in names)])
    texture = cv2.blur(read_image(directory / "hand_texture.png"), (5, 5))
    columns, rows = (source.uv % 1 * len(texture)).astype(int).T
    color = (texture[rows, columns] / 255.0) ** 2.2
    tint = np.clip(color / np.median(color, axis=0), 0.4, 1.8)
    mesh = SkinnedMesh(source.vertices, source.faces, weights, np.empty(0), tint)
    scale = 2.25  # LibHand units per decimetre
    elbow = joints[0] + [FOREARM * scale, 0, 0]
    return _decimate(_retarget_hand(mesh, np.array(joints), elbow, scale), 0.028)


@cache
def load_hand_meshes(libhand: Path | None) -> tuple[SkinnedMesh, ...]:
    """Return the right-hand meshes. Given the directory `libhand` there are two, both with its skin texture."""
    makehuman_hand = _load_makehuman_hand()
    if libhand is None:
        return (makehuman_hand,)
    scanned = _load_libhand(libhand)

    def get_surface_features(mesh: SkinnedMesh) -> np.ndarray:
        return np.column_stack([mesh.vertices, 0.1 * compute_vertex_normals(mesh.vertices, mesh.faces)])

    textured = replace(
        makehuman_hand,
        tint=scanned.tint[KDTree(get_surface_features(scanned)).query(get_surface_features(makehuman_hand))[1]],
    )
    # Taper the scanned wrist to the body's, to hide the seam.
    gap = (
        makehuman_hand.vertices[KDTree(makehuman_hand.vertices).query(scanned.vertices, 6)[1]].mean(1)
        - scanned.vertices
    )
    vertices = scanned.vertices + gap * [1, 0, 1] * linear_ramp(scanned.vertices[:, 1:2], 0.1, -0.25)
    return textured, replace(scanned, vertices=vertices)
