"""Converts between frame indices and times, using a video's own timestamps."""

import numpy as np

SINGLE_FRAME_DURATION = 0.04  # seconds
TIME_TOLERANCE = 1e-7  # seconds; keeps rounding from mapping a frame's own time to the previous frame
DEFAULT_FRAME_INTERVAL = 1 / 30


def time_to_frame(times: np.ndarray, seconds: float) -> int:
    """The index of the frame that is displayed at `seconds`, clamped to the video."""
    return max(int(times.searchsorted(seconds + TIME_TOLERANCE, "right")) - 1, 0)


def get_frame_end_times(times: np.ndarray) -> np.ndarray:
    """The end time of each frame. The last frame has the duration of the previous one."""
    return np.append(times[1:], times[-1] + (times[-1] - times[-2] if len(times) > 1 else SINGLE_FRAME_DURATION))
