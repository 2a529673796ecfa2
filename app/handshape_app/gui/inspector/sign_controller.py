"""Finds the signs of the inspector's track in the background, and shows the one at the cursor."""

from bisect import bisect_right
from dataclasses import astuple, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QInputDialog

from handshape.results.track import Track
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.dictionary import SignDictionary
from handshape.signs.entries import make_entry
from handshape.signs.model import Sign
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.inspector.sign_panel import SignPanel
from handshape_app.gui.inspector.sign_row import SignRow

if TYPE_CHECKING:
    from handshape_app.gui.inspector.page import Inspector


def _find_signs(
    track: Track, dictionary: SignDictionary, earlier_signs: list[Sign], task: BackgroundTask
) -> list[Sign]:
    """`earlier_signs` were looked up in `dictionary`. A new label or a pin changes few templates, if any."""
    dictionary.check_settings(track.settings)
    analyzer, signs = SignAnalyzer(track), []
    earlier_by_frames = {sign.frames: sign for sign in earlier_signs}
    for stroke in analyzer.segmenter.find_strokes():
        task.raise_if_cancelled()
        if sign := analyzer.describe_stroke(stroke):
            earlier = earlier_by_frames.get(sign.frames)
            if earlier and all(map(np.array_equal, astuple(earlier.template), astuple(sign.template))):
                signs.append(replace(sign, matches=earlier.matches))
            else:
                signs.append(replace(sign, matches=dictionary.look_up(sign.template)))
    return signs


class SignController(QObject):
    """Owns `row` and `panel`. `signs` is in time order, and None until the whole video is analyzed."""

    changed = Signal()

    def __init__(self, page: "Inspector") -> None:
        super().__init__(page)
        self._page, self._library = page, page.app_state.sign_library
        self.signs: list[Sign] | None = None
        self.row, self.panel = SignRow(), SignPanel()
        self._track: Track | None = None  # in which `signs` were found
        self._dictionary: SignDictionary | None = None  # in which they were looked up
        self._task: BackgroundTask | None = None
        self._entry_task: BackgroundTask | None = None
        self.row.sign_clicked.connect(self._select_sign)
        self.panel.add_button.clicked.connect(self._add_to_dictionary)
        page.track_changed.connect(self._start_analysis)
        page.blind_changed.connect(self._refresh)
        page.player.image_changed.connect(self._show_current_sign)
        page.panels.currentChanged.connect(self._show_current_sign)
        self._library.changed.connect(self._start_analysis)
        self._library.load()

    @property
    def busy(self) -> bool:
        return bool(self._task and self._task.running)

    @property
    def current_sign(self) -> Sign | None:
        """The sign whose stroke includes the cursor."""
        signs, frame_index = self.signs or [], self._page.player.frame_index
        index = bisect_right(signs, frame_index, key=lambda sign: sign.frames.start) - 1
        return signs[index] if index >= 0 and frame_index in signs[index].frames else None

    def stop(self) -> None:
        self._library.changed.disconnect(self._start_analysis)
        if self._task:
            self._task.stop()

    def _start_analysis(self) -> None:
        if self._task:
            self._task.cancel()
        track, dictionary = self._page.track, self._library.dictionary
        if track is None or dictionary is None:
            self._set_signs(None, None, None)
            return
        earlier_signs = self.signs if self.signs and dictionary is self._dictionary else []
        self._task = BackgroundTask(partial(_find_signs, track, dictionary, earlier_signs), self, self._task)
        self._task.done.connect(partial(self._set_signs, track, dictionary))
        self._task.failed.connect(self._page.banner.show_message)
        self.changed.emit()

    def _set_signs(self, track: Track | None, dictionary: SignDictionary | None, signs: list[Sign] | None) -> None:
        self._track, self._dictionary, self.signs = track, dictionary, signs
        self._refresh()
        self.changed.emit()

    def _refresh(self) -> None:
        self.row.show_signs(self.signs or [], self._page.blind)
        self._show_current_sign()

    def _show_current_sign(self) -> None:
        page = self._page
        sign = self.current_sign if page.panels.currentWidget() is self.panel else None
        page.canvas.show_trajectories(sign)
        if self.signs is None:
            self.panel.show_message("Signs are found once the whole video is tracked.")
        elif sign is None:
            self.panel.show_message("There is no sign at this frame." if self.signs else "No sign was found.")
        elif page.blind:
            self.panel.show_message("Descriptions and glosses are hidden in blind mode.")
        else:
            self.panel.show_sign(sign, page.app_state.settings.profile)

    def _select_sign(self, sign: Sign) -> None:
        self._page.timeline.select((sign.frames[0], sign.frames[-1]))
        self._page.panels.setCurrentWidget(self.panel)

    def _add_to_dictionary(self) -> None:
        page, track, sign = self._page, self._track, self.current_sign
        if not (track and sign):
            return
        page.player.pause()
        gloss, is_accepted = QInputDialog.getText(page, "Add to my dictionary", "Gloss:", text=sign.gloss)
        if is_accepted:
            source = f"{track.path.name} at {sign.start_time:.2f} s"
            self._entry_task = BackgroundTask(lambda _: make_entry(track, sign, gloss, source), self, self._entry_task)
            self._entry_task.failed.connect(page.banner.show_message)
            self._entry_task.done.connect(
                lambda entry: self._library.change_entries(page.banner, f"Learned {entry.gloss}.", [entry])
            )
