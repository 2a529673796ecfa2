"""The playback position in a video, and the decoded frame at that position."""

from contextlib import suppress
from queue import Empty, SimpleQueue
from time import monotonic

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from handshape.media import Frame, Media
from handshape.media.frame_cache import FrameCache
from handshape.media.timing import get_frame_end_times, time_to_frame
from handshape_app.gui.common.tasks import BackgroundTask

TICK_INTERVAL_MS = 5
MAX_TICK_SECONDS = 0.2  # if decoding takes longer, playback slows down and skips no further frames


class Player(QObject):
    """Plays `media`, decoding on a background thread.

    `frame_index` is the cursor, which moves immediately and emits `frame_changed`. Once decoded, that frame becomes
    `displayed_frame` (None if a damaged video lacks it) and `image_changed` is emitted. `frame_end_times` (N,) holds
    the time in seconds at which each frame is replaced.
    """

    frame_changed = Signal(int)
    image_changed = Signal()
    playing_changed = Signal(bool)
    failed = Signal(str)

    def __init__(self, media: Media, parent: QObject) -> None:
        super().__init__(parent)
        self.media, self.frame_end_times = media, get_frame_end_times(media.times)
        self.frame_index, self.last_frame_index = 0, len(media.times) - 1
        self.displayed_frame: Frame | None = None
        self.speed, self.looping = 1.0, False
        self._frame_range = 0, self.last_frame_index
        self._displayed_index = -1
        self._position_seconds = self._last_tick_time = 0.0
        self._timer = QTimer(self, interval=TICK_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance_playback)
        self._requests: SimpleQueue[tuple[int, bool] | None] = SimpleQueue()
        self._task = BackgroundTask(self._decode_requests, self)
        self._task.partial_result.connect(self._set_displayed_frame)
        self._task.failed.connect(self.pause)
        self._task.failed.connect(self.failed)
        self._requests.put((self.frame_index, True))

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    @property
    def time(self) -> float:
        return float(self.media.times[self.frame_index])

    def time_to_frame(self, seconds: float) -> int:
        return time_to_frame(self.media.times, seconds)

    def seek(self, frame: int) -> None:
        """Pause at index `frame`, clamped to the video."""
        self.pause()
        self._move_cursor(min(max(int(frame), 0), self.last_frame_index))

    def play(self) -> None:
        """Play from the cursor, or from the first frame if the cursor is on the last."""
        self._start_playback(
            0, self.last_frame_index, self.frame_index if self.frame_index < self.last_frame_index else 0
        )

    def play_range(self, first: int, last: int) -> None:
        """Play frames `first` to `last` inclusive, repeatedly if `looping`."""
        first, last = (min(max(int(frame), 0), self.last_frame_index) for frame in (first, last))
        self._start_playback(first, max(first, last), first)

    def pause(self) -> None:
        if self.playing:
            self._timer.stop()
            self._requests.put((self.frame_index, True))
            self.playing_changed.emit(False)

    def close(self) -> None:
        self._timer.stop()
        self._requests.put(None)
        self._task.stop()

    def _start_playback(self, first: int, last: int, start: int) -> None:
        self._frame_range = first, last
        self._position_seconds, self._last_tick_time = float(self.media.times[start]), monotonic()
        self._timer.start()
        self._move_cursor(start)
        self.playing_changed.emit(True)

    def _move_cursor(self, frame: int) -> None:
        if frame != self.frame_index:
            self.frame_index = frame
            self._requests.put((frame, not self.playing))
            self.frame_changed.emit(frame)

    def _advance_playback(self) -> None:
        if self._displayed_index != self.frame_index:
            return
        now, (first, last) = monotonic(), self._frame_range
        self._position_seconds += min(now - self._last_tick_time, MAX_TICK_SECONDS) * self.speed
        self._last_tick_time = now
        if self._position_seconds < self.frame_end_times[last]:
            self._move_cursor(self.time_to_frame(self._position_seconds))
        elif self.looping:
            self._position_seconds = float(self.media.times[first])
            self._move_cursor(first)
        else:
            self.seek(last)

    def _decode_requests(self, task: BackgroundTask) -> None:
        """Decode the latest requested frame, and prefetch its neighbors while no request is pending."""
        cache, is_prefetching, is_paused, decoded_index = FrameCache(self.media), False, True, -1
        while True:
            requests = [] if is_prefetching else [self._requests.get()]
            with suppress(Empty):
                while True:
                    requests.append(self._requests.get_nowait())
            if None in requests:
                return
            if requests and requests[-1]:
                frame, is_paused = requests[-1]
                if frame != decoded_index:
                    task.emit_partial_result((decoded_index := frame, cache.get_frame(frame)))
            is_prefetching = cache.prefetch(backwards=is_paused)

    def _set_displayed_frame(self, result: tuple[int, Frame | None]) -> None:
        self._displayed_index, self.displayed_frame = result
        self.image_changed.emit()
