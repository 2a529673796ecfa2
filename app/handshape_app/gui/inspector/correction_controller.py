"""Converts gestures into undoable corrections, which are saved and applied immediately."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QAction, QUndoCommand, QUndoStack
from PySide6.QtWidgets import QMenu, QWidget

from handshape.corrections.model import Corrections
from handshape.errors import HandshapeError
from handshape.geometry import Box, Region, Side
from handshape.results.pin import Pin
from handshape.tracking.detection import find_signer_regions
from handshape_app.gui.common.widgets import MessageBanner, make_action
from handshape_app.gui.inspector.canvas import VideoCanvas
from handshape_app.gui.inspector.tracking_controller import TrackingController
from handshape_app.gui.playback.timeline import Timeline

DEFAULT_HAND_SIZE_FRACTION = 0.18  # of the image's shorter side


class CorrectionCommand(QUndoCommand):
    def __init__(self, text: str, controller: "CorrectionController", before: Corrections, after: Corrections) -> None:
        super().__init__(text)
        self._controller, self._before, self._after = controller, before, after

    def redo(self) -> None:
        self._controller.apply_corrections(self._after)

    def undo(self) -> None:
        self._controller.apply_corrections(self._before)


class CorrectionController(QObject):
    """Edits the corrections stored at `path`. If that is None, they are not saved.

    `menu_actions` lists the actions, whose shortcuts are active while `page` is visible.
    """

    changed = Signal()

    def __init__(
        self,
        page: QWidget,
        canvas: VideoCanvas,
        timeline: Timeline,
        tracking: TrackingController,
        undo_stack: QUndoStack,
        banner: MessageBanner,
        path: Path | None,
    ) -> None:
        super().__init__(page)
        self._canvas, self._timeline, self._player, self._tracking = canvas, timeline, timeline.player, tracking
        self._undo_stack, self._banner, self._path = undo_stack, banner, path
        self._saved_corrections = Corrections.load(path) if path else Corrections()
        add_action = partial(make_action, page)
        self.swap_action = add_action(
            "Swap sides", self._swap_sides, ["Ctrl+Shift+X"], "swap", "Swap the left and the right hand here"
        )
        self.absent_actions = {
            side: add_action(f"Mark the {side} hand absent", partial(self.add_pin, side, None)) for side in Side
        }
        self.absent_range_actions = {
            side: add_action(
                f"In the selection, mark the {side} hand absent", partial(self._mark_selection_absent, side)
            )
            for side in (Side.RIGHT, Side.LEFT)
        }
        self.unpin_action = add_action("Remove this frame's pins", self._remove_pins)
        self.signer_action = add_action(
            "Signer…", self._choose_signer, icon_name="person", tooltip="Choose whom to follow"
        )
        self.mirrored_action = add_action("Recorded as in a mirror", self._set_mirrored)
        self.mirrored_action.setCheckable(True)
        self._frame_actions = [
            self.swap_action,
            self.absent_actions[Side.RIGHT],
            self.absent_actions[Side.LEFT],
            *self.absent_range_actions.values(),
            self.unpin_action,
        ]
        self.menu_actions: list[QAction | None] = [*self._frame_actions, None, self.signer_action, self.mirrored_action]
        canvas.hand_grabbed.connect(self._player.pause)
        timeline.selection_changed.connect(self._update_range_actions)
        self._update_range_actions()
        canvas.hand_placed.connect(self.add_pin)
        canvas.region_chosen.connect(self._set_region)
        canvas.region_selection_ended.connect(banner.hide)
        banner.dismissed.connect(partial(canvas.set_region_candidates, None))
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        canvas.customContextMenuRequested.connect(self._show_context_menu)

    @property
    def _corrections(self) -> Corrections:
        return self._tracking.corrections

    @property
    def _frame_index(self) -> int:
        """The index of the displayed frame, which can lag behind the cursor."""
        return self._player.displayed_frame.index if self._player.displayed_frame else self._player.frame_index

    def refresh(self) -> None:
        """Show the displayed frame's pins on the canvas, and enable the actions that apply to it."""
        canvas, pins = self._canvas, [pin for pin in self._corrections.pins if self._frame_index in pin.frames]
        boxes = canvas.boxes | {pin.side: pin.box for pin in pins}
        canvas.boxes = {side: box for side, box in boxes.items() if box}
        canvas.pinned_sides, canvas.region = {pin.side for pin in pins}, self._corrections.region
        self.swap_action.setEnabled(bool(canvas.boxes))
        self.unpin_action.setEnabled(bool(pins))
        self.mirrored_action.setChecked(self._corrections.mirrored)
        for side in Side:
            self.absent_actions[side].setEnabled(side in canvas.boxes)

    def apply_corrections(self, corrections: Corrections) -> None:
        """Save `corrections` and update the track. Seeks to the changed pins if they share their frames."""
        changed_pins = set(corrections.pins) ^ set(self._corrections.pins)
        is_same_person = (corrections.signer, corrections.region) == (
            self._corrections.signer,
            self._corrections.region,
        )
        if is_same_person and len(intervals := {pin.frames for pin in changed_pins}) == 1:
            frames = intervals.pop()
            self._player.seek(self._player.frame_index if self._player.frame_index in frames else frames.start)
        try:
            if self._path:
                corrections.save_changes(self._path, self._saved_corrections)
                self._saved_corrections = corrections
        except (OSError, HandshapeError) as error:
            self._banner.show_message(
                f"Your corrections could not be saved: {error}",
                ("Try again", lambda: self.apply_corrections(self._corrections)),
            )
        self._tracking.set_corrections(corrections)
        self.changed.emit()

    def add_pin(self, side: Side, box: Box | None) -> None:
        text = f"Place the {side} hand" if box else f"Mark the {side} hand absent"
        self._push_command(text, self._corrections.with_pin(Pin(self._frame_index, side, box)))

    def select_signer(self, number: int | None) -> None:
        """Follow the person with this `number`, or with None the most prominent one."""
        self._canvas.set_region_candidates(None)
        self._push_command("Choose the signer", self._corrections.with_signer(number))

    def _mark_selection_absent(self, side: Side) -> None:
        if selection := self._timeline.selection:
            pin = Pin(selection[0], side, None, last_frame=selection[1])
            self._push_command(f"Mark the {side} hand absent", self._corrections.with_pin(pin))

    def _update_range_actions(self) -> None:
        for action in self.absent_range_actions.values():
            action.setEnabled(self._timeline.selection is not None)

    def _push_command(self, text: str, corrections: Corrections) -> None:
        if corrections != self._corrections:
            self._undo_stack.push(CorrectionCommand(text, self, self._corrections, corrections))

    def _swap_sides(self) -> None:
        corrections = self._corrections.without_pins(self._frame_index, *Side)
        for side, box in self._canvas.boxes.items():
            corrections = corrections.with_pin(Pin(self._frame_index, side.other, box))
        self._push_command("Swap sides", corrections)

    def _remove_pins(self) -> None:
        self._push_command("Remove pins", self._corrections.without_pins(self._frame_index, *Side))

    def _set_mirrored(self) -> None:
        self._push_command("Change the mirroring", self._corrections.with_mirrored(self.mirrored_action.isChecked()))

    def _set_region(self, region: Region) -> None:
        self._canvas.set_region_candidates(None)
        self._push_command("Choose the signer", self._corrections.with_region(region))

    def _choose_signer(self) -> None:
        self._player.pause()
        if self._canvas.image is not None:
            regions = find_signer_regions(self._canvas.image, self._tracking.settings.models.detector)
            self._canvas.set_region_candidates(regions if len(regions) > 1 else [])
            self._banner.show_message(
                "Click a signer, or drag a box around one." if len(regions) > 1 else "Drag a box around the signer.",
                ("Follow the most prominent", partial(self.select_signer, None)),
                ("Cancel", partial(self._canvas.set_region_candidates, None)),
            )

    def _show_context_menu(self, point: QPoint) -> None:
        canvas = self._canvas
        if canvas.image is None:
            return
        self._player.pause()
        height, width = canvas.image.shape[:2]
        position = canvas.map_to_image(QPointF(point))
        size = max((box.size for box in canvas.boxes.values()), default=DEFAULT_HAND_SIZE_FRACTION * min(height, width))
        menu = QMenu(canvas)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if 0 <= position.x() < width and 0 <= position.y() < height:
            for side in (Side.RIGHT, Side.LEFT):
                box = Box(position.x(), position.y(), size)
                menu.addAction(make_action(menu, f"Put the {side} hand here", partial(self.add_pin, side, box)))
            menu.addSeparator()
        menu.addActions(self._frame_actions)
        menu.popup(canvas.mapToGlobal(point))
