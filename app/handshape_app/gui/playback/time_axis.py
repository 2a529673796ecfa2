"""The mapping between video time and timeline pixels."""

from typing import TypeVar

import numpy as np
from PySide6.QtCore import QObject, Signal

Values = TypeVar("Values", float, np.ndarray)
MIN_VISIBLE_SECONDS = 0.25


class TimeAxis(QObject):
    """Maps seconds `start` to `stop`, of `duration` in total, to `width` pixels. Emits `changed` when they change."""

    changed = Signal()

    def __init__(self, duration: float, parent: QObject) -> None:
        super().__init__(parent)
        self.duration, self.start, self.stop, self.width = duration, 0.0, duration, 1

    @property
    def visible_seconds(self) -> float:
        return self.stop - self.start

    def time_to_x(self, seconds: Values) -> Values:
        return (seconds - self.start) * (self.width / self.visible_seconds)

    def x_to_time(self, x: Values) -> Values:
        return self.start + x * (self.visible_seconds / self.width)

    def set_range(self, start: float, stop: float) -> None:
        """Show seconds `start` to `stop`, shifted and clamped to fit the video."""
        duration = self._clamp_duration(stop - start)
        start = min(max(start, 0.0), self.duration - duration)
        if (start, start + duration) != (self.start, self.stop):
            self.start, self.stop = start, start + duration
            self.changed.emit()

    def scroll_to(self, start: float) -> None:
        self.set_range(start, start + self.visible_seconds)

    def zoom(self, factor: float, anchor_time: float) -> None:
        """Zoom in by `factor`, keeping `anchor_time` at the same pixel."""
        duration = self._clamp_duration(self.visible_seconds / factor)
        start = anchor_time - (anchor_time - self.start) * duration / self.visible_seconds
        self.set_range(start, start + duration)

    def ensure_visible(self, seconds: float) -> None:
        """Scroll if `seconds` is outside the visible range."""
        if not self.start <= seconds < self.stop:
            self.scroll_to(seconds - self.visible_seconds * (0.1 if seconds > self.start else 0.6))

    def _clamp_duration(self, duration: float) -> float:
        return min(max(duration, MIN_VISIBLE_SECONDS), self.duration)
