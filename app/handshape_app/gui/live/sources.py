"""The frame sources of the live page. Frames arrive in real time, and their indices reveal dropped frames."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from threading import Event, Lock

from handshape.media import Frame, open_media
from handshape.media.camera import iter_camera_frames
from handshape.media.timing import get_frame_end_times
from handshape_resources import DEMO_CLIP_PATH

MAX_LAG_SECONDS = 0.1  # a file's frame that is later than this is skipped
_CAMERA_LOCKS: dict[int, Lock] = {}


@dataclass(frozen=True)
class FrameSource:
    """`frames(stop)` runs on a background thread until `stop` is set. `display_mirrored` requests a mirrored view.

    Sources with the same `origin`, a camera index or a file path, are equal.
    """

    origin: int | Path
    name: str = field(compare=False)
    frames: Callable[[Event], Generator[Frame, None, None]] = field(compare=False)
    display_mirrored: bool = True


def _iter_file_frames(path: Path, stop: Event) -> Generator[Frame, None, None]:
    """Yield the frames of `path` in real time, looping until `stop` is set."""
    media, start_time, has_skipped = open_media(path), time.monotonic(), False
    frame_count, offset = 0, 0.0
    while True:
        end_times = get_frame_end_times(media.times)
        for decoded in filter(None, media.iter_decoded()):
            frame_count, due_time, end = (
                frame_count + 1,
                offset + float(media.times[decoded.frame_index]),
                offset + end_times[decoded.frame_index],
            )
            lag = time.monotonic() - start_time - due_time
            if lag > MAX_LAG_SECONDS and not has_skipped:
                has_skipped = True
                continue
            if lag > MAX_LAG_SECONDS:  # skipping did not catch up, so slow down
                start_time += lag
            image, has_skipped = decoded.to_frame().picture, False
            if stop.wait(max(start_time + due_time - time.monotonic(), 0)):
                return
            yield Frame(image, frame_count - 1, due_time)
        offset = float(end)


def _iter_locked_camera_frames(index: int, stop: Event) -> Generator[Frame, None, None]:
    """Yield the frames of camera `index`, after any previous pipeline has released it."""
    lock = _CAMERA_LOCKS.setdefault(index, Lock())
    while not lock.acquire(timeout=0.1):
        if stop.is_set():
            return
    try:
        yield from iter_camera_frames(index, stop)
    finally:
        lock.release()


def make_file_source(path: Path) -> FrameSource:
    """Return a source that plays `path` like a camera."""
    return FrameSource(path, path.name, partial(_iter_file_frames, path))


def make_demo_source() -> FrameSource:
    return FrameSource(DEMO_CLIP_PATH, "Demo clip", partial(_iter_file_frames, DEMO_CLIP_PATH), display_mirrored=False)


def make_camera_source(index: int, name: str = "") -> FrameSource:
    return FrameSource(index, name or f"Camera {index}", partial(_iter_locked_camera_frames, index))
