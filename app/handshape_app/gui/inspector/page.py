"""The inspector page: the video, the panels beside it and the timeline below."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QShowEvent, QUndoStack
from PySide6.QtWidgets import QSplitter, QTabWidget, QVBoxLayout, QWidget

from handshape.corrections.model import Corrections, get_video_corrections_path
from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape.intervals import find_true_intervals
from handshape.media import Media
from handshape.results.overlay import Layer, build_overlays
from handshape.results.state import FrameState
from handshape.results.track import Track
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.icons import make_icon
from handshape_app.gui.common.widgets import MessageBanner, make_action, make_spacer
from handshape_app.gui.inspector.canvas import VideoCanvas
from handshape_app.gui.inspector.correction_controller import CorrectionController
from handshape_app.gui.inspector.diagnostics import DiagnosticsController
from handshape_app.gui.inspector.exporter import TrackExporter
from handshape_app.gui.inspector.model_explorer import ModelExplorer
from handshape_app.gui.inspector.progress import ProgressIndicator
from handshape_app.gui.inspector.sign_controller import SignController
from handshape_app.gui.inspector.signer_controller import SignerController
from handshape_app.gui.inspector.summary import TrackSummary
from handshape_app.gui.inspector.track_rows import CoefficientRow, StatusRow
from handshape_app.gui.inspector.tracking_controller import TrackingController
from handshape_app.gui.playback.player import Player
from handshape_app.gui.playback.timeline import Timeline
from handshape_app.gui.playback.transport import TransportBar

PANEL_WIDTH = 430
SIDES = (Side.RIGHT, Side.LEFT)


class Inspector(QWidget):
    """One open video. Tracking starts immediately. Call `shutdown` before deleting the widget.

    Extension points:

    - `media`, and `player`, which holds the cursor.
    - `track`, which is None until the whole video is tracked, and the signal `track_changed`.
    - `signs`, with the list `signs.signs` and the signal `signs.changed`.
    - `timeline.add_row` and `add_panel`.
    - `undo_stack`, on which the Undo and Redo actions operate.
    - `app_state`, which holds the settings and the profile.
    - `set_blind`, which hides all predicted labels, with `blind` and the signal `blind_changed`.
    - `banner`, for messages above the video.
    - `close_guards`, callbacks that return False to keep the video open, and the signal `closing`.
    """

    track_changed = Signal()
    blind_changed = Signal(bool)
    closing = Signal()

    def __init__(self, media: Media, app_state: AppState) -> None:
        super().__init__()
        self.media, self.app_state = media, app_state
        self.track: Track | None = None
        self.blind = False
        self._is_overlay_visible = True
        self.close_guards: list[Callable[[], bool]] = []
        self.undo_stack = QUndoStack(self)
        self.player = Player(media, self)
        self.banner, self.canvas, self.panels, self.progress = (
            MessageBanner(),
            VideoCanvas(),
            QTabWidget(),
            ProgressIndicator(),
        )
        self.timeline = Timeline(self.player)
        self.transport = TransportBar(self.timeline, self._seek_interval, self)
        corrections, path = self._load_corrections()
        self.tracking = TrackingController(media, app_state, corrections, self)
        self.corrector = CorrectionController(
            self, self.canvas, self.timeline, self.tracking, self.undo_stack, self.banner, path
        )
        self.status_rows = {side: StatusRow(side) for side in SIDES}
        self.coefficient_rows = {side: CoefficientRow(side) for side in SIDES}
        self.diagnostics, self.explorer = DiagnosticsController(self.panels), ModelExplorer(app_state.settings.affsam)
        self.signers, self.signs, self.exporter = SignerController(self), SignController(self), TrackExporter(self)
        self._summaries: dict[Side, TrackSummary] = {}
        self._is_damage_reported = False
        self._add_actions()
        self._build_layout()

        self.player.image_changed.connect(self._show_frame)
        app_state.layers.changed.connect(self._show_frame)
        self.player.failed.connect(self.canvas.show_message)
        self.canvas.hand_grabbed.connect(self.diagnostics.select_side)
        self.corrector.changed.connect(self._show_track)
        self.signers.changed.connect(self._show_frame)
        self.signs.changed.connect(self.exporter.refresh)
        self.tracking.changed.connect(self._show_track)
        self.tracking.busy_changed.connect(self._show_progress)
        self.tracking.progress.connect(self.progress.set_progress)
        self.tracking.failed.connect(self.banner.show_message)
        self._show_track()
        self.tracking.start()

    @property
    def state(self) -> FrameState | None:
        """The tracking result of the displayed frame, or None if it is not tracked yet."""
        frame, track = self.player.displayed_frame, self.tracking.displayed_track
        return track[frame.index] if frame and track and frame.index < len(track) else None

    @property
    def layers(self) -> frozenset[Layer]:
        """The overlay layers that the canvas shows."""
        return self.app_state.layers.visible if self._is_overlay_visible else frozenset()

    def set_overlay_visible(self, is_visible: bool) -> None:
        """Show or hide the overlay in this inspector only, without changing the user's selection of layers."""
        self._is_overlay_visible = is_visible
        self._show_frame()

    def add_panel(self, title: str, widget: QWidget) -> None:
        """Add a tab beside the video, and make it current."""
        self.panels.setCurrentIndex(self.panels.addTab(widget, title))

    def set_blind(self, blind: bool) -> None:
        self.blind = blind
        for action in self.transport.uncertain_frame_actions:
            action.setEnabled(not blind)
        self._show_track()
        self.exporter.refresh()
        self.blind_changed.emit(blind)

    def confirm_close(self) -> bool:
        return self.exporter.confirm_cancel() and all(guard() for guard in self.close_guards)

    def shutdown(self) -> None:
        """Stop all background tasks."""
        self.closing.emit()
        self.app_state.layers.changed.disconnect(self._show_frame)
        self.exporter.cancel()
        self.diagnostics.stop()
        self.signs.stop()
        self.signers.stop()
        self.tracking.close()
        self.player.close()

    def _load_corrections(self) -> tuple[Corrections, Path | None]:
        """Return the stored corrections with the command-line options applied, and their path (None if unreadable)."""
        try:
            path = get_video_corrections_path(self.media.path)
            return Corrections.load(path).with_settings(self.app_state.settings), path
        except (OSError, HandshapeError) as error:
            self.banner.show_message(
                f"Earlier corrections cannot be read, and new ones will not be saved over them. {error}"
            )
            return Corrections().with_settings(self.app_state.settings), None

    def _add_actions(self) -> None:
        undo, redo = self.undo_stack.createUndoAction(self), self.undo_stack.createRedoAction(self)
        for action, name, keys in ((undo, "undo", ["Ctrl+Z"]), (redo, "redo", ["Ctrl+Shift+Z", "Ctrl+Y"])):
            action.setIcon(make_icon(name))
            action.setShortcuts([QKeySequence(key) for key in keys])
            self.addAction(action)
        self.edit_actions = [undo, redo, None, *self.corrector.menu_actions]
        self.edit_actions.insert(self.edit_actions.index(self.corrector.signer_action), self.signers.follow_all_action)
        self.view_actions = [
            make_action(self, "Zoom the image in", partial(self.canvas.zoom_by, 1.5), ["Ctrl+Alt+="]),
            make_action(self, "Zoom the image out", partial(self.canvas.zoom_by, 1 / 1.5), ["Ctrl+Alt+-"]),
            make_action(self, "Fit the image", partial(self.canvas.zoom_by, 0), ["Ctrl+Alt+0"]),
        ]
        self.toolbar_actions = [self.corrector.signer_action, self.corrector.swap_action]
        self.transport.addWidget(make_spacer())
        self.transport.addWidget(self.signers.progress)
        self.transport.addWidget(self.exporter.progress)
        self.transport.addWidget(self.progress)
        self.transport.addAction(self.signers.selector_action)
        self.transport.addSeparator()
        self.transport.addActions([undo, redo])

    def _build_layout(self) -> None:
        self.panels.addTab(self.signs.panel, "Sign")
        self.panels.addTab(self.explorer, "Model")
        horizontal_splitter = QSplitter(childrenCollapsible=True)
        horizontal_splitter.addWidget(self.canvas)
        horizontal_splitter.addWidget(self.panels)
        horizontal_splitter.setCollapsible(0, False)
        horizontal_splitter.setStretchFactor(0, 3)
        horizontal_splitter.setStretchFactor(1, 1)
        horizontal_splitter.setSizes([2 * PANEL_WIDTH, PANEL_WIDTH])
        lower_layout = QVBoxLayout(lower := QWidget())
        lower_layout.setContentsMargins(0, 0, 0, 0)
        lower_layout.setSpacing(0)
        lower_layout.addWidget(self.transport)
        lower_layout.addWidget(self.timeline, 1)
        self._vertical_splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._vertical_splitter.addWidget(horizontal_splitter)
        self._vertical_splitter.addWidget(lower)
        self._vertical_splitter.setStretchFactor(0, 1)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.banner)
        column.addWidget(self._vertical_splitter, 1)
        self.timeline.add_row(self.signs.row)
        for side in SIDES:
            self.timeline.add_row(self.status_rows[side])
            self.timeline.add_row(self.coefficient_rows[side])
        self.timeline.rows_changed.connect(self._fit_timeline)
        self.setFocusProxy(self.canvas)
        self._is_timeline_fitted = False

    def _fit_timeline(self) -> None:
        """Resize the timeline to show all rows, up to half of the page's height."""
        height = sum(self._vertical_splitter.sizes())
        lower = min(self.timeline.full_height + self.transport.sizeHint().height(), height // 2)
        self._vertical_splitter.setSizes([height - lower, lower])

    def showEvent(self, event: QShowEvent) -> None:
        if not self._is_timeline_fitted:
            self._is_timeline_fitted = True
            self._fit_timeline()

    def hideEvent(self, event: object) -> None:
        self.player.pause()

    def _show_frame(self) -> None:
        frame, state = self.player.displayed_frame, self.state
        self.canvas.boxes = {
            hand_state.side: hand_state.hand.box for hand_state in (state.states if state else ()) if hand_state.hand
        }
        self.corrector.refresh()
        self.diagnostics.show_frame(frame, self.tracking.displayed_track if state else None, self.blind)
        self.explorer.set_frame_state(state)
        if frame:
            model = self.tracking.settings.affsam
            overlays = []
            if state and self.layers:
                overlays = [
                    *self.signers.iter_overlays(frame.picture, state),
                    *build_overlays(frame.picture, state, model, not self.blind, self.layers),
                ]
            self.canvas.show_image(frame.picture, overlays)
        elif self.player.frame_index:
            self.canvas.show_message("This frame cannot be decoded.")
        if self.media.damaged and not self._is_damage_reported:
            self._is_damage_reported = True
            self.banner.show_message(
                f"{self.media.path.name} is damaged or cut short. What can be read of it is shown."
            )

    def _show_track(self) -> None:
        track = self.tracking.displayed_track
        self._summaries = {side: TrackSummary.from_track(track, side) for side in Side} if track else {}
        for side, row in self.status_rows.items():
            row.blind = self.blind
            row.pinned_intervals = [pin.frames for pin in self.tracking.corrections.pins if pin.side is side]
        for track_row in (*self.status_rows.values(), *self.coefficient_rows.values()):
            track_row.summary = self._summaries.get(track_row.side)
            track_row.refresh()
        self._show_frame()
        if self.track is not self.tracking.track:
            self.track = self.tracking.track
            self.explorer.show_model(self.tracking.settings.affsam)
            self.track_changed.emit()

    def _show_progress(self) -> None:
        tracking = self.tracking
        self.exporter.refresh()
        if tracking.busy:
            text = "Revising the track" if tracking.track else "Tracking"
            if not (self.progress.busy and self.progress.text == text):
                self.progress.show_message(text, ("Cancel", tracking.cancel), busy=True)
        elif tracking.is_up_to_date:
            self.progress.show_message("")
        else:
            self.progress.show_message("Tracking stopped", ("Track again", tracking.start))

    def _seek_interval(self, kind: str, direction: int) -> None:
        """Seek to the start of the next (`direction` 1) or previous (-1) interval of `kind`."""
        if kind == "sign":
            starts = np.array([sign.frames.start for sign in self.signs.signs or ()])
        else:
            summaries = self._summaries.values()
            masks = [summary.occluded if kind == "occlusion" else summary.uncertain for summary in summaries]
            starts = np.unique([start for mask in masks for start in find_true_intervals(mask)[:, 0].tolist()])
        candidates = starts[(starts - self.player.frame_index) * direction > 0]
        if len(candidates):
            self.player.seek(candidates[0 if direction > 0 else -1])
        else:
            self.transport.show_hint(f"No {'later' if direction > 0 else 'earlier'} {kind}")
