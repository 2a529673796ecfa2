"""Computes the fit and classification diagnostics of one hand in the displayed frame."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QTabWidget

from handshape.classification.classifier import Neighbor
from handshape.config.settings import Settings
from handshape.geometry import Side
from handshape.media import Frame
from handshape.results.state import HandState
from handshape.results.track import Track
from handshape.tracking.diagnostics import FitDiagnostics, compute_fit_diagnostics
from handshape_app.gui.common.tasks import LatestTaskRunner
from handshape_app.gui.inspector.classification_panel import NEIGHBOR_COUNT, ClassificationPanel
from handshape_app.gui.inspector.fit_panel import FitPanel

MIN_UPDATE_INTERVAL_MS = 120  # limits the CPU time that is taken from playback


@dataclass(frozen=True, eq=False)
class HandDiagnostics:
    frame: int
    state: HandState
    settings: Settings
    fit: FitDiagnostics | None
    residuals: dict[str, float]
    neighbors: list[Neighbor]


def _compute_diagnostics(frame: Frame, track: Track, side: Side) -> HandDiagnostics:
    state, classifier = getattr(track[frame.index], side), track.settings.classifier
    residuals = classifier.compute_residuals(state.hand.descriptor) if state.hand else {}
    neighbors = classifier.find_neighbors(state.hand.descriptor, NEIGHBOR_COUNT) if state.hand else []
    fit = compute_fit_diagnostics(frame.picture, track, frame.index, side)
    return HandDiagnostics(frame.index, state, track.settings, fit, residuals, neighbors)


class DiagnosticsController(QObject):
    """Adds its panels to `tabs`, and fills them in the background while one is current.

    `diagnostics` is the displayed result.
    """

    def __init__(self, tabs: QTabWidget) -> None:
        super().__init__(tabs)
        self.side = Side.RIGHT
        self.diagnostics: HandDiagnostics | None = None
        self.fit_panel, self.classification_panel = FitPanel(), ClassificationPanel()
        self._tabs, self._panels = tabs, (self.fit_panel, self.classification_panel)
        self._frame: Frame | None = None
        self._track: Track | None = None
        self._blind = self._is_stale = self._is_side_selected = False
        self._throttle_timer = QTimer(self, singleShot=True, interval=MIN_UPDATE_INTERVAL_MS)
        self._throttle_timer.timeout.connect(self._refresh)
        self._runner = LatestTaskRunner(self)
        self._runner.done.connect(self._show_diagnostics)
        for panel, title in zip(self._panels, ("Fit", "Classification"), strict=True):
            tabs.addTab(panel, title)
            panel.side_chosen.connect(self.select_side)
            self._runner.failed.connect(panel.show_message)
        tabs.currentChanged.connect(self._refresh)

    def show_frame(self, frame: Frame | None, track: Track | None, blind: bool) -> None:
        """Schedule an update. `track` is None unless it includes `frame`."""
        self._frame, self._track, self._is_stale = frame, track, True
        if frame and track and not self._is_side_selected:  # until the user selects a side, prefer a present hand
            present_sides = [hand_state.side for hand_state in track[frame.index].states if hand_state.hand]
            if present_sides and self.side not in present_sides:
                self._show_side(present_sides[0])
        if blind != self._blind:
            self._blind = blind
            self._show_diagnostics(self.diagnostics)
        self._refresh()

    def select_side(self, side: Side) -> None:
        self._is_side_selected = self._is_stale = True
        self._show_side(Side(side))
        self._refresh()

    def stop(self) -> None:
        self._is_stale = False
        self._runner.stop()

    def _show_side(self, side: Side) -> None:
        self.side = side
        for panel in self._panels:
            panel.show_side(side)

    def _refresh(self) -> None:
        if self._is_stale and not self._throttle_timer.isActive() and self._tabs.currentWidget() in self._panels:
            self._is_stale = False
            self._throttle_timer.start()
            if self._frame and self._track:
                self._runner.submit(partial(_compute_diagnostics, self._frame, self._track, self.side))
            else:
                self._runner.submit(lambda: None)

    def _show_diagnostics(self, diagnostics: HandDiagnostics | None) -> None:
        self.diagnostics = diagnostics
        if diagnostics is None or diagnostics.fit is None or diagnostics.state.hand is None:
            for panel in self._panels:
                panel.show_message(
                    f"The {diagnostics.state.side} hand is not in view." if diagnostics else "Not tracked yet."
                )
            return
        self.fit_panel.show_fit(diagnostics.state, diagnostics.fit, diagnostics.settings.affsam)
        if self._blind:
            self.classification_panel.show_message("Labels are hidden in blind mode.")
        else:
            self.classification_panel.show_classification(
                diagnostics.state, diagnostics.residuals, diagnostics.neighbors, diagnostics.settings.profile
            )
