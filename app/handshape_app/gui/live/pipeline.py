"""Reads a source on one thread and tracks it on another. Only the newest frame is tracked, which bounds latency."""

from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Event
from time import monotonic

from PySide6.QtCore import QObject, Signal

from handshape.media import Frame
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.live.analysis import AnalysisOptions, FrameAnalyzer, SignEvent, TrackedFrame
from handshape_app.gui.live.sources import FrameSource

STALL_TIMEOUT_SECONDS = 0.4  # spent on one frame, after which frames are displayed untracked


class LivePipeline(QObject):
    """Emits `frame_tracked` for the newest result whenever the GUI thread is idle, and `sign_ended` for every sign.

    `options` may be replaced at any time. `frame_callback` is called with every frame, on the reading thread.
    """

    frame_tracked = Signal(object)
    sign_ended = Signal(object)
    failed = Signal(str, object)

    def __init__(self, source: FrameSource, options: AnalysisOptions, parent: QObject) -> None:
        super().__init__(parent)
        self.source, self.options = source, options
        self.frame_callback: Callable[[Frame], None] | None = None
        self._latest_input: deque[tuple[Frame, float]] = deque(maxlen=1)
        self._latest_output: deque[TrackedFrame] = deque(maxlen=1)
        self._frame_available, self._is_delivery_pending = Event(), Event()
        self._busy_since = float("inf")
        self._tasks = BackgroundTask(self._read_frames, self), BackgroundTask(self._track_frames, self)
        for task in self._tasks:
            task.partial_result.connect(self._deliver_result)
            task.failed.connect(self._emit_failure)

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._frame_available.set()

    def _read_frames(self, task: BackgroundTask) -> None:
        with closing(self.source.frames(task.cancelled)) as frames:
            for frame in frames:
                task.raise_if_cancelled()
                self._latest_input.append((frame, now := monotonic()))
                self._frame_available.set()
                if callback := self.frame_callback:
                    callback(frame)
                if now - self._busy_since > STALL_TIMEOUT_SECONDS:
                    self._publish(task, TrackedFrame(frame, now))

    def _track_frames(self, task: BackgroundTask) -> None:
        analyzer = None
        while not task.cancelled.is_set():
            if not self._latest_input:
                self._frame_available.wait()
                self._frame_available.clear()
                continue
            frame, arrival_time = self._latest_input.pop()
            self._busy_since = start_time = monotonic()
            options = self.options
            if analyzer is None or analyzer.settings is not options.settings:
                analyzer = FrameAnalyzer(options.settings)
            tracked = analyzer.analyze_frame(frame, arrival_time, options)
            for event in tracked.sign_events:
                task.emit_partial_result(event)
            self._busy_since = float("inf")
            # After a stall, newer frames have already been displayed.
            if monotonic() - start_time < STALL_TIMEOUT_SECONDS or not self._latest_input:
                self._publish(task, tracked)

    def _publish(self, task: BackgroundTask, tracked: TrackedFrame) -> None:
        self._latest_output.append(tracked)
        if not self._is_delivery_pending.is_set():
            self._is_delivery_pending.set()
            task.emit_partial_result(None)

    def _deliver_result(self, event: SignEvent | None) -> None:
        if event:
            self.sign_ended.emit(event)
            return
        self._is_delivery_pending.clear()
        if self._latest_output:
            self.frame_tracked.emit(self._latest_output.pop())

    def _emit_failure(self, message: str) -> None:
        self.failed.emit(message, next(task.error for task in self._tasks if task.error))
