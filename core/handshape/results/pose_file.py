"""Writes keypoints in pose-format, with the component and point names of its MediaPipe Holistic files."""

from collections.abc import Mapping
from importlib.util import find_spec
from io import BytesIO
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from handshape.errors import HandshapeError
from handshape.media import open_media
from handshape.media.timing import get_frame_end_times
from handshape.results.overlay import SKELETON_CHAINS
from handshape.results.state import Status
from handshape.results.track import Track
from handshape.storage.files import atomic_write, check_output

FORMAT_VERSION = 0.2  # pose-format's own
POINT_NAMES = [
    "WRIST",
    *(f"THUMB_{joint}" for joint in ("CMC", "MCP", "IP", "TIP")),
    *(
        f"{finger}_{joint}"
        for finger in ("INDEX_FINGER", "MIDDLE_FINGER", "RING_FINGER", "PINKY")
        for joint in ("MCP", "PIP", "DIP", "TIP")
    ),
]
LIMBS = [limb for chain in SKELETON_CHAINS for limb in pairwise(chain)]
COMPONENT_COLORS = {
    "LEFT_HAND_LANDMARKS": (255, 166, 43),
    "RIGHT_HAND_LANDMARKS": (46, 196, 255),
}  # RGB; see is_pose_file
OCCLUDED_CONFIDENCE = 0.5
COMPONENTS_OFFSET = 10  # bytes of the header's version and dimensions


def check_pose_format() -> None:
    """Raise `HandshapeError` unless the optional dependency is installed."""
    if find_spec("pose_format") is None:
        raise HandshapeError(".pose files need the pose extra: pip install 'handshape[pose]'")


def _make_header(width: int, height: int) -> Any:
    from pose_format.pose_header import PoseHeader, PoseHeaderComponent, PoseHeaderDimensions

    components = [
        PoseHeaderComponent(name, POINT_NAMES, LIMBS, [color], "XYZC") for name, color in COMPONENT_COLORS.items()
    ]
    return PoseHeader(FORMAT_VERSION, PoseHeaderDimensions(width, height, 0), components)


def is_pose_file(path: Path) -> bool:
    """Return whether `path` has exactly the components, limbs and colours that `write_pose` writes."""
    _make_header(0, 0).write(buffer := BytesIO())
    with path.open("rb") as file:
        return file.read(buffer.tell())[COMPONENTS_OFFSET:] == buffer.getvalue()[COMPONENTS_OFFSET:]


def write_pose(path: str | PathLike[str], track: Track | Mapping[int, Track], *, overwrite: bool = False) -> None:
    """Save the keypoints of `track`, or of each signer's track as one person, in order of their numbers.

    The confidence is 1 for a tracked hand, 0.5 for an occluded one, and 0 for an absent one. The frame rate is the
    video's mean. The video must still exist, for its dimensions. Replacing another kind of file needs `overwrite`.
    """
    check_pose_format()
    from pose_format import Pose
    from pose_format.numpy import NumPyPoseBody

    check_output(Path(path), is_pose_file, overwrite)
    tracks = [track[signer] for signer in sorted(track)] if isinstance(track, Mapping) else [track]
    if not tracks:
        raise HandshapeError(f"{path}: is not written, because no signer was found")
    keypoints = np.stack([person.hands["keypoints"] for person in tracks], axis=1)  # (frames, people, 2, 21, 3)
    is_tracked = np.stack([person.hands["status"] == Status.TRACKED for person in tracks], axis=1)
    confidence = np.isfinite(keypoints).all(axis=-1) * np.where(is_tracked, 1.0, OCCLUDED_CONFIDENCE)[..., None]
    times = tracks[0].times
    height, width = next(open_media(tracks[0].path).frames()).picture.shape[:2]
    body = NumPyPoseBody(
        (len(times) - 1) / times[-1] if len(times) > 1 else 1 / get_frame_end_times(times)[0],
        np.nan_to_num(keypoints).reshape(len(times), len(tracks), -1, 3),
        confidence.reshape(len(times), len(tracks), -1),
    )
    with atomic_write(Path(path)) as partial, partial.open("wb") as file:
        Pose(_make_header(width, height), body).write(file)
