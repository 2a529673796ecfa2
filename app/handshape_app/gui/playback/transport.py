"""The playback toolbar and its shortcuts, which follow ELAN's."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDoubleSpinBox, QInputDialog, QToolBar, QWidget

from handshape_app.gui.common.icons import make_icon
from handshape_app.gui.common.widgets import format_time, make_action, make_plain_label, make_secondary_label
from handshape_app.gui.playback.timeline import Timeline

SPEEDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 4.0, 8.0)
ZOOM_FACTOR = 1.6


class SpeedBox(QDoubleSpinBox):
    """Accepts any playback speed, and steps through `SPEEDS`."""

    def __init__(self) -> None:
        super().__init__(suffix="\N{MULTIPLICATION SIGN}", minimum=SPEEDS[0], maximum=SPEEDS[-1], value=1.0)
        self.setToolTip("Speed (Ctrl+[ and Ctrl+])")
        self.setAccessibleName("Speed")
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def stepBy(self, steps: int) -> None:
        candidates = [speed for speed in SPEEDS if (speed - self.value()) * steps > 0]
        self.setValue((min if steps > 0 else max)(candidates, default=self.value()))


class TransportBar(QToolBar):
    """The playback controls, whose shortcuts are active while `page` is visible.

    `menu_actions` lists the actions, with None for separators. `jump(kind, direction)` must seek to the next (1) or
    previous (-1) "occlusion", "uncertain frame" or "sign".
    """

    def __init__(self, timeline: Timeline, jump: Callable[[str, int], None], page: QWidget) -> None:
        super().__init__()
        self.setIconSize(QSize(18, 18))
        self._timeline, self._player, self._page = timeline, timeline.player, page
        player, axis, add_action = self._player, timeline.axis, partial(make_action, page)
        self.speed_box = SpeedBox()
        self.speed_box.valueChanged.connect(self._set_speed)
        self.speed_box.editingFinished.connect(self._release_speed_focus)
        self.time_label, self.position_label = make_plain_label(bold=True), make_secondary_label()
        # Qt's Ctrl is a Mac's Command key, and its Meta is Control, which ELAN uses there.
        self.play_action = add_action("Play", self._toggle_playback, ["Space", "Ctrl+Space", "Meta+Space"], "play")
        self.loop_action = add_action("Loop", lambda: None, ["Ctrl+L"], "loop")
        self.loop_action.setCheckable(True)
        self.loop_action.toggled.connect(self._set_looping)
        previous_action = add_action(
            "Previous frame", lambda: player.seek(player.frame_index - 1), ["Left", "Ctrl+Left"], "previous"
        )
        next_action = add_action(
            "Next frame", lambda: player.seek(player.frame_index + 1), ["Right", "Ctrl+Right"], "next"
        )
        occlusion_action = add_action("Next occlusion", partial(jump, "occlusion", 1), ["PgDown"], "occlusion")
        self.uncertain_frame_actions = [
            add_action("Next uncertain frame", partial(jump, "uncertain frame", 1), ["Shift+PgDown"], "uncertain"),
            add_action("Previous uncertain frame", partial(jump, "uncertain frame", -1), ["Shift+PgUp"]),
        ]
        self.menu_actions: list[QAction | None] = [
            self.play_action,
            add_action("Play the selection", self._play_selection, ["Shift+Space"]),
            self.loop_action,
            add_action("Slower", partial(self.speed_box.stepBy, -1), ["Ctrl+["]),
            add_action("Faster", partial(self.speed_box.stepBy, 1), ["Ctrl+]"]),
            None,
            previous_action,
            next_action,
            add_action("Back a second", partial(self._seek_by_seconds, -1.0), ["Shift+Left"]),
            add_action("Forward a second", partial(self._seek_by_seconds, 1.0), ["Shift+Right"]),
            add_action(
                "Back a pixel", lambda: self._seek_by_seconds(-axis.visible_seconds / axis.width), ["Ctrl+Shift+Left"]
            ),
            add_action(
                "Forward a pixel",
                lambda: self._seek_by_seconds(axis.visible_seconds / axis.width),
                ["Ctrl+Shift+Right"],
            ),
            add_action("Start", partial(player.seek, 0), ["Ctrl+B", "Home"]),
            add_action("End", partial(player.seek, player.last_frame_index), ["Ctrl+E", "End"]),
            add_action("Go to frame…", self._prompt_for_frame, ["Ctrl+G"]),
            None,
            occlusion_action,
            add_action("Previous occlusion", partial(jump, "occlusion", -1), ["PgUp"]),
            *self.uncertain_frame_actions,
            add_action("Next sign", partial(jump, "sign", 1), ["Alt+PgDown"]),
            add_action("Previous sign", partial(jump, "sign", -1), ["Alt+PgUp"]),
            None,
            add_action("Other end of the selection", self._seek_other_selection_end, ["Ctrl+/"]),
            add_action("Clear the selection", partial(timeline.select, None), ["Alt+Shift+C"]),
            None,
            add_action("Zoom the timeline in", lambda: axis.zoom(ZOOM_FACTOR, player.time), ["Ctrl+=", "Ctrl++"]),
            add_action("Zoom the timeline out", lambda: axis.zoom(1 / ZOOM_FACTOR, player.time), ["Ctrl+-"]),
            add_action("Show the whole timeline", partial(axis.set_range, 0, axis.duration), ["Ctrl+0"]),
        ]
        self.addActions([previous_action, self.play_action, next_action, self.loop_action])
        self.addWidget(self.speed_box)
        self.addSeparator()
        self.addActions([occlusion_action, self.uncertain_frame_actions[0]])
        self.addSeparator()
        for label, widest_text in zip(
            (self.time_label, self.position_label), self._format_position(player.last_frame_index), strict=True
        ):
            label.setMinimumWidth(label.fontMetrics().horizontalAdvance(widest_text) + 12)
            self.addWidget(label)
        player.frame_changed.connect(self._show_position)
        player.playing_changed.connect(self._show_playing)
        self._show_position(player.frame_index)

    def show_hint(self, text: str) -> None:
        """Show `text` after the frame index until the cursor moves."""
        self.position_label.setText(f"{self._format_position(self._player.frame_index)[1]}  ·  {text}")

    def _format_position(self, frame: int) -> tuple[str, str]:
        return format_time(self._player.media.times[frame]), f"frame {frame} of {self._player.last_frame_index + 1}"

    def _show_position(self, frame: int) -> None:
        for label, text in zip((self.time_label, self.position_label), self._format_position(frame), strict=True):
            label.setText(text)

    def _show_playing(self, playing: bool) -> None:
        self.play_action.setText("Pause" if playing else "Play")
        self.play_action.setIcon(make_icon("pause" if playing else "play"))

    def _toggle_playback(self) -> None:
        if self._player.playing:
            self._player.pause()
        elif self._player.looping and self._timeline.selection:
            self._play_selection()
        else:
            self._player.play()

    def _play_selection(self) -> None:
        if self._timeline.selection:
            self._player.play_range(*self._timeline.selection)

    def _seek_other_selection_end(self) -> None:
        if selection := self._timeline.selection:
            self._player.seek(selection[self._player.frame_index == selection[0]])

    def _set_looping(self) -> None:
        self._player.looping = self.loop_action.isChecked()

    def _set_speed(self, speed: float) -> None:
        self._player.speed = speed
        self._release_speed_focus()

    def _release_speed_focus(self) -> None:
        """Return the keyboard focus to the page, so that the arrow keys step frames again."""
        if self.speed_box.hasFocus():
            self._page.setFocus()

    def _seek_by_seconds(self, seconds: float) -> None:
        """Move the cursor by `seconds`, and by at least one frame."""
        player = self._player
        frame = player.time_to_frame(player.time + seconds)
        player.seek(max(frame, player.frame_index + 1) if seconds > 0 else frame)

    def _prompt_for_frame(self) -> None:
        player = self._player
        frame, is_accepted = QInputDialog.getInt(
            self,
            "Go to",
            f"Frame, from 0 to {player.last_frame_index}:",
            player.frame_index,
            0,
            player.last_frame_index,
        )
        if is_accepted:
            player.seek(frame)
