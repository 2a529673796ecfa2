"""Measures the live page's frame rate and latency."""

from collections import deque
from time import monotonic

from handshape_app.gui.live.analysis import TrackedFrame

WINDOW_SECONDS = 1.5


class FrameRateMeter:
    """Averages over the last `WINDOW_SECONDS`. `last_frame_time` is the monotonic time of the latest frame."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque()
        self.last_frame_time = monotonic()

    def record_frame(self, tracked: TrackedFrame) -> None:
        self.last_frame_time = monotonic()
        self._samples.append((self.last_frame_time, self.last_frame_time - tracked.arrival_time))
        while self._samples[0][0] < self.last_frame_time - WINDOW_SECONDS:
            self._samples.popleft()

    @property
    def text(self) -> str:
        if len(self._samples) < 2 or (seconds := self.last_frame_time - self._samples[0][0]) < 0.2:
            return ""
        latency = sum(latency for _, latency in self._samples) / len(self._samples)
        return f"{(len(self._samples) - 1) / seconds:.0f} frames per second  ·  {1000 * latency:.0f} ms latency"
