"""One image of a video, a photo or a camera."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape.errors import MediaError

MAX_SIDE_LENGTH, MAX_PIXEL_COUNT = 16384, 150_000_000


def check_image_size(path: Path, width: int, height: int) -> None:
    """Raise MediaError for an image whose processing would take gigabytes of memory."""
    if max(width, height) > MAX_SIDE_LENGTH or width * height > MAX_PIXEL_COUNT:
        raise MediaError(
            f"{path}: is {width}x{height}, over the limit of {MAX_SIDE_LENGTH} pixels a side "
            f"and {MAX_PIXEL_COUNT // 10**6} megapixels"
        )


@dataclass(frozen=True, eq=False)
class Frame:
    """`picture` is an upright uint8 RGB image (height, width, 3) with square pixels. `index` counts from 0 in
    display order, and `time` is in seconds from the first frame."""

    picture: np.ndarray
    index: int = 0
    time: float = 0.0

    def __post_init__(self) -> None:
        picture = self.picture
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or picture.size == 0:
            raise MediaError(f"`picture` must be (height, width, 3) uint8, not {picture.shape} {picture.dtype}")


class DecodedFrame(NamedTuple):
    """The frame with index `frame_index`, in its decoder's pixel format, which takes `byte_count` bytes.

    `to_frame` converts it to RGB. `damaged` is True if it is corrupt, or follows or replaces a missing frame.
    """

    frame_index: int
    byte_count: int
    to_frame: Callable[[], Frame]
    damaged: bool = False
