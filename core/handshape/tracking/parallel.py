"""Tracks one long video on several cores, with the same result as on one.

Decoding, geometry, and embedding with labelling each get a thread. The decoder, the networks and the Numba kernels
release the GIL, and no stage reads a later one's state.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.media import Frame
from handshape.prefetching import prefetch
from handshape.results.state import FrameState
from handshape.tracking.pipeline import LiveStages, Mode, OfflineStages
from handshape.tracking.scheduling import LIVE_POLICY, OFFLINE_POLICY
from handshape.tracking.tracker import HandTracker

MIN_FRAME_COUNT = 600  # a shorter video gains too little to justify the threads' extra CPU time
DECODED_QUEUE_LENGTH = 3
# The geometry stage runs this far ahead, so that it stays busy while a window is refined offline.
MAX_TRACKED_QUEUE_LENGTH, MAX_TRACKED_QUEUE_BYTES = 96, 96 * 2**20


def benefits_from_threads(frame_count: int) -> bool:
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return frame_count >= MIN_FRAME_COUNT and core_count > 1


def track_frames_in_threads(frames: Iterable[Frame], mode: Mode, settings: Settings) -> Iterator[FrameState]:
    """Yield the same states as `track_frames`. `frames` is read ahead on another thread, so it must not be a camera."""
    if mode not in ("live", "offline"):
        raise HandshapeError(f"the mode is 'offline' or 'live', not {mode!r}")
    policy, stages_type = (LIVE_POLICY, LiveStages) if mode == "live" else (OFFLINE_POLICY, OfflineStages)
    tracker, stages = HandTracker(settings, policy), stages_type(settings)
    with closing(prefetch(frames, DECODED_QUEUE_LENGTH)) as decoded_frames:
        if (first := next(decoded_frames, None)) is None:
            return
        queue_length = min(1 + MAX_TRACKED_QUEUE_BYTES // first.picture.nbytes, MAX_TRACKED_QUEUE_LENGTH)
        geometry = ((frame, tracker.step(frame)) for frame in chain([first], decoded_frames))
        with closing(prefetch(geometry, queue_length)) as tracked_frames:
            for frame, tracked in tracked_frames:
                yield from stages.push(frame, tracked)
    yield from stages.flush()
