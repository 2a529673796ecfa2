"""Tracks every person in the inspector's video, for the overlay and the signer selector."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QComboBox, QWidgetAction

from handshape.config.settings import Settings
from handshape.corrections.revisions import load_signer_tracks
from handshape.media import Media, iter_frames_without_warning
from handshape.results.overlay import HandOverlay, build_overlays
from handshape.results.state import FrameState
from handshape.results.track import Track
from handshape.tracking.candidates import is_duplicate
from handshape.tracking.signers import find_signers
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.common.widgets import make_action
from handshape_app.gui.inspector.progress import ProgressIndicator

if TYPE_CHECKING:
    from handshape_app.gui.inspector.page import Inspector

PROBE_SECONDS = 2.0  # at the start of the video, in which a second person starts the tracking of everybody
OTHER_SIGNER_COLOR = (214, 218, 226)
MAX_SAME_FACE_DISTANCE = 0.5  # face sizes


def _count_initial_signers(media: Media, settings: Settings) -> int:
    frames = takewhile(lambda frame: frame.time <= PROBE_SECONDS, iter_frames_without_warning(media))
    return len(list(find_signers(frames, settings)))


def _is_same_person(first: FrameState, second: FrameState) -> bool:
    if first.face and second.face:
        return first.face.normalized_distance(second.face) < MAX_SAME_FACE_DISTANCE
    first_boxes, second_boxes = ([side.hand.box for side in state.states if side.hand] for state in (first, second))
    return any(is_duplicate(first_box, second_box) for first_box in first_boxes for second_box in second_boxes)


class SignerController(QObject):
    """`tracks` holds each person's track by signer number, while `follow_all_action` is checked.

    `selector` chooses the person whom the timeline, the panels and the corrections apply to. The work starts once
    that person's track is complete, so that it never delays it.
    """

    changed = Signal()

    def __init__(self, page: "Inspector") -> None:
        super().__init__(page)
        self._page, self.progress = page, ProgressIndicator()
        self.tracks: dict[int, Track] = {}
        self._task: BackgroundTask | None = None
        self._has_probed = False
        self._tracked_inputs: object = None
        self.follow_all_action = make_action(page, "Follow each person in view", self._skip_probe)
        self.follow_all_action.setCheckable(True)
        self.follow_all_action.toggled.connect(self._update_tracks)
        self.selector = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.selector.setAccessibleName("Signer")
        self.selector.setToolTip("The person whom the timeline, the panels and the corrections apply to")
        self.selector.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.selector.activated.connect(lambda index: page.corrector.select_signer(self.selector.itemData(index)))
        self.selector_action = QWidgetAction(self)
        self.selector_action.setDefaultWidget(self.selector)
        page.track_changed.connect(self._update_tracks)
        page.corrector.changed.connect(self._update_selector)
        self._update_selector()

    def iter_overlays(self, image: np.ndarray, state: FrameState) -> Iterator[HandOverlay]:
        """Yield the overlays of everybody but the person in `state`, in gray and captioned with their number."""
        page = self._page
        for number, track in self.tracks.items():
            if state.frame < len(track) and not _is_same_person(state, other_state := track[state.frame]):
                for overlay in build_overlays(image, other_state, track.settings.affsam, not page.blind, page.layers):
                    caption = overlay.caption and f"signer {number}, {overlay.caption}"
                    yield replace(overlay, color=OTHER_SIGNER_COLOR, caption=caption)

    def stop(self) -> None:
        if self._task:
            self._task.stop()

    def _skip_probe(self) -> None:
        self._has_probed = True

    def _update_tracks(self) -> None:
        page = self._page
        corrections, settings = page.tracking.corrections, page.tracking.settings
        if not self.follow_all_action.isChecked():
            self._tracked_inputs = None
            self._cancel_task()
            self._set_tracks({})
            if page.track and not self._has_probed and not corrections.region:
                self._has_probed = True
                self._task = BackgroundTask(lambda _: _count_initial_signers(page.media, settings), self, self._task)
                self._task.done.connect(lambda count: self.follow_all_action.setChecked(count > 1))
        elif page.track and self._tracked_inputs != (inputs := (settings.fingerprint, corrections.other_pins)):
            self._tracked_inputs = inputs
            self._cancel_task()
            self._task = BackgroundTask(
                lambda task: load_signer_tracks(page.media, settings, corrections, task.report_progress),
                self,
                self._task,
            )
            self._task.progress.connect(self.progress.set_progress)
            self._task.done.connect(self._set_tracks)
            self._task.failed.connect(self._stop_following)
            self._task.failed.connect(page.banner.show_message)
            self.progress.show_message("Tracking each person", ("Cancel", self._stop_following), busy=True)

    def _cancel_task(self) -> None:
        if self._task:
            self._task.cancel()

    def _stop_following(self) -> None:
        self.follow_all_action.setChecked(False)

    def _set_tracks(self, tracks: dict[int, Track]) -> None:
        self.tracks = tracks
        self.progress.show_message("")
        self._update_selector()
        self.changed.emit()

    def _update_selector(self) -> None:
        corrections = self._page.tracking.corrections
        numbers = sorted({*self.tracks, *filter(None, [corrections.signer])})
        self.selector.clear()
        self.selector.addItem("Most prominent", None)
        for number in numbers:
            self.selector.addItem(f"Signer {number}", number)
        self.selector.setPlaceholderText("Region")
        index = numbers.index(corrections.signer) + 1 if corrections.signer else 0
        self.selector.setCurrentIndex(-1 if corrections.region else index)
        self.selector_action.setVisible(len(numbers) > 1 or corrections.signer is not None)
