"""Updates a video's track in the background when the corrections or the settings change."""

from functools import partial
from time import monotonic

from PySide6.QtCore import QObject, QTimer, Signal

from handshape.config.settings import Settings
from handshape.corrections.model import Corrections
from handshape.corrections.revisions import Revision, build_revision
from handshape.media import Media
from handshape.results.pin import Pin
from handshape.results.track import Track
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.tasks import BackgroundTask

PARTIAL_TRACK_INTERVAL_SECONDS = 0.5
DEBOUNCE_MS = 1500  # after the last change of settings, before the track is classified again


def _build_revision(
    media: Media, settings: Settings, corrections: Corrections, previous: Revision | None, task: BackgroundTask
) -> Revision:
    last_emit_time = 0.0

    def emit_partial_track(partial_track: Track) -> None:
        nonlocal last_emit_time
        if monotonic() - last_emit_time > PARTIAL_TRACK_INTERVAL_SECONDS:
            last_emit_time = monotonic()
            task.emit_partial_result(partial_track)

    return build_revision(
        media, settings, corrections.pins, task.report_progress, previous, emit_partial_track, corrections.signer
    )


class TrackingController(QObject):
    """`track` is the latest complete track, or None. `displayed_track` is the same, or else a partial track.

    `changed` is emitted when either changes, and `busy_changed` when a task starts or stops.
    """

    changed = Signal()
    busy_changed = Signal()
    progress = Signal(int, int)
    failed = Signal(str)

    def __init__(self, media: Media, app_state: AppState, corrections: Corrections, parent: QObject) -> None:
        super().__init__(parent)
        self._media, self._app_state, self.corrections = media, app_state, corrections
        self.settings = corrections.apply_to(app_state.settings)
        self.displayed_track: Track | None = None
        self._revision: Revision | None = None
        self._task: BackgroundTask | None = None
        self._requested: tuple[Settings, tuple[Pin, ...]] | None = None  # the running task's inputs
        self._completed: tuple[Settings, tuple[Pin, ...]] | None = None  # the inputs of `track`
        self._debounce_timer = QTimer(self, singleShot=True, interval=DEBOUNCE_MS)
        self._debounce_timer.timeout.connect(self._apply_settings_change)
        app_state.changed.connect(self._debounce_timer.start)

    @property
    def track(self) -> Track | None:
        return self._revision.track if self._revision else None

    @property
    def busy(self) -> bool:
        return bool(self._task and self._task.running)

    @property
    def is_up_to_date(self) -> bool:
        """Whether `track` is complete, and reflects the current settings and all pins."""
        return (
            self._completed is not None
            and self._completed[0] is self.settings
            and self._completed[1] == self.corrections.pins
        )

    def set_corrections(self, corrections: Corrections) -> None:
        before, self.corrections = self.corrections, corrections
        if before.signer != corrections.signer:
            self._discard_track()
        if (before.region, before.mirrored) != (corrections.region, corrections.mirrored):
            self._update_settings()
        self.start()

    def start(self) -> None:
        """Start tracking unless the track is up to date. Changes made while a task runs are applied after it."""
        if not (self.busy or self.is_up_to_date):
            self._requested = self.settings, self.corrections.pins
            self._task = BackgroundTask(
                partial(_build_revision, self._media, self.settings, self.corrections, self._revision), self, self._task
            )
            self._task.progress.connect(self.progress)
            self._task.partial_result.connect(self._show_partial_track)
            self._task.done.connect(self._set_revision)
            self._task.failed.connect(self.busy_changed)
            self._task.failed.connect(self.failed)
        self.busy_changed.emit()

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()
        self.busy_changed.emit()

    def close(self) -> None:
        self._app_state.changed.disconnect(self._debounce_timer.start)
        self._debounce_timer.stop()
        if self._task:
            self._task.stop()

    def _apply_settings_change(self) -> None:
        is_stopped = not (self.busy or self.is_up_to_date)
        self._update_settings()
        if not is_stopped:
            self.start()

    def _update_settings(self) -> None:
        before, self.settings = self.settings, self.corrections.apply_to(self._app_state.settings)
        if before.tracking_fingerprint != self.settings.tracking_fingerprint:
            self._discard_track()

    def _discard_track(self) -> None:
        self.cancel()
        self._revision = self.displayed_track = self._completed = None
        self.changed.emit()

    def _show_partial_track(self, partial_track: Track) -> None:
        if self._revision is None:
            self.displayed_track = partial_track
            self.changed.emit()

    def _set_revision(self, revision: Revision) -> None:
        self._revision, self.displayed_track, self._completed = revision, revision.track, self._requested
        self.changed.emit()
        self.start()
