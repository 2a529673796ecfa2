"""Converts tracks of the training videos to detections, so that hands are cropped as the product crops them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from handshape import Frame, FrameState, Side, Tracker

DETECTION_RECORD = np.dtype(
    [
        ("frame", "i4"),
        ("time", "f4"),  # seconds
        ("is_left", "?"),
        ("box", "f4", 3),  # x, y and size, in pixels
        ("angle", "f4"),  # radians, clockwise from the image's up direction
    ]
)
STILL_INTERVAL_SECONDS = 10.0  # longer than any gap within a shot, so each frame is tracked independently


def collect_detections(frame_states: Iterable[FrameState]) -> np.ndarray:
    return np.array(
        [
            (frame.frame, frame.time, state.side is Side.LEFT, hand.box, np.radians(hand.angle))
            for frame in frame_states
            for state in frame.states
            if (hand := state.hand)
        ],
        DETECTION_RECORD,
    )


def track_sparse_frames(frames: Iterable[Frame]) -> np.ndarray:
    """Return the `DETECTION_RECORD` rows of unrelated `frames`, each of which is tracked independently."""
    stills = (replace(frame, time=STILL_INTERVAL_SECONDS * frame.index) for frame in frames)
    return collect_detections(map(Tracker().step, stills))
