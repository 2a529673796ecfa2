"""Background threads whose results and errors are delivered as signals on the GUI thread."""

from collections.abc import Callable
from functools import partial
from threading import Event, Thread
from time import monotonic
from typing import Any, ClassVar

from PySide6.QtCore import QObject, Qt, Signal

from handshape_app.error_log import log_error

STOP_TIMEOUT_SECONDS = 1.0  # for a thread that is blocked by a camera or by Numba's compiler
PROGRESS_INTERVAL_SECONDS = 0.1


class CancelledError(Exception):
    """Unwinds the function of a cancelled task."""


class BackgroundTask(QObject):
    """Runs `function(task)` on a new thread, starting immediately.

    The task ends by emitting `done(result)` or `failed(message)`, unless it is cancelled or `owner` is destroyed.
    `function` may call `report_progress`, `emit_partial_result` and `raise_if_cancelled`, and wait on `cancelled`. It
    starts only after the thread of `predecessor` has ended, which can be long after its cancellation.
    """

    done = Signal(object)
    failed = Signal(str)
    progress = Signal(int, int)
    partial_result = Signal(object)
    _posted = Signal(object, bool)  # a callback for the GUI thread, and whether it is the task's last
    _active_tasks: ClassVar[set["BackgroundTask"]] = set()  # keeps each QObject alive until its thread has ended

    def __init__(
        self, function: Callable[["BackgroundTask"], Any], owner: QObject, predecessor: "BackgroundTask | None" = None
    ) -> None:
        super().__init__()
        self.cancelled = Event()
        self.error: Exception | None = None
        self._last_progress_time = 0.0
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        owner.destroyed.connect(self.cancel)
        self._active_tasks.add(self)
        self._thread: Thread = Thread(
            target=self._run, args=[function, predecessor and predecessor._thread], name="handshape task", daemon=True
        )
        self._thread.start()

    @classmethod
    def wait_for_all(cls) -> None:
        """Join the cancelled tasks before the process exits, for at most `STOP_TIMEOUT_SECONDS` in total."""
        deadline = monotonic() + STOP_TIMEOUT_SECONDS
        for task in cls._active_tasks:
            if task.cancelled.is_set():
                task._thread.join(max(deadline - monotonic(), 0))

    @property
    def running(self) -> bool:
        """Whether the task will still emit `done` or `failed`."""
        return self in self._active_tasks and not self.cancelled.is_set()

    def cancel(self) -> None:
        self.cancelled.set()

    def stop(self) -> None:
        """Cancel the task, and join its thread for at most `STOP_TIMEOUT_SECONDS`."""
        self.cancel()
        self._thread.join(STOP_TIMEOUT_SECONDS)

    def wait(self) -> None:
        """Join the thread."""
        self._thread.join()

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError

    def report_progress(self, done: int, total: int) -> None:
        """Emit `progress`, at most once per `PROGRESS_INTERVAL_SECONDS`. Raises `CancelledError` if cancelled."""
        self.raise_if_cancelled()
        if monotonic() - self._last_progress_time > PROGRESS_INTERVAL_SECONDS:
            self._last_progress_time = monotonic()
            self._posted.emit(partial(self.progress.emit, done, total), False)

    def emit_partial_result(self, value: object) -> None:
        """Emit `partial_result`. Raises `CancelledError` if cancelled."""
        self.raise_if_cancelled()
        self._posted.emit(partial(self.partial_result.emit, value), False)

    def _run(self, function: Callable[["BackgroundTask"], Any], previous_thread: Thread | None) -> None:
        try:
            if previous_thread:
                previous_thread.join()
                self.raise_if_cancelled()
            outcome = partial(self.done.emit, function(self))
        except Exception as error:  # the error boundary of background work
            outcome = partial(self.failed.emit, "" if isinstance(error, CancelledError) else log_error(error))
            self.error = error.with_traceback(None)
        self._posted.emit(outcome, True)

    def _deliver(self, callback: Callable[[], None], is_final: bool) -> None:
        if is_final:
            self._thread.join()
            self._active_tasks.discard(self)
        if not self.cancelled.is_set():
            callback()


class LatestTaskRunner(QObject):
    """Runs one function at a time. Of those submitted while it runs, only the latest runs next."""

    done = Signal(object)
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task: BackgroundTask | None = None
        self._pending_function: Callable[[], Any] | None = None

    def submit(self, function: Callable[[], Any]) -> None:
        self._pending_function = function
        self._start_pending()

    def wait_until_idle(self) -> None:
        """Discard the pending function, and block until the running one returns."""
        self.stop()
        if self._task:
            self._task.wait()

    def stop(self) -> None:
        self._pending_function = None
        if self._task:
            self._task.stop()

    def _start_pending(self) -> None:
        if (function := self._pending_function) is None or (self._task and self._task.running):
            return
        self._pending_function, self._task = None, BackgroundTask(lambda _: function(), self, self._task)
        self._task.done.connect(self.done)
        self._task.failed.connect(self.failed)
        self._task.done.connect(self._start_pending)
        self._task.failed.connect(self._start_pending)
