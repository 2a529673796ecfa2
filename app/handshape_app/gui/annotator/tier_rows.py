"""Timeline rows for tiers: an editable one for each hand, and read-only ones for the file's other tiers."""

from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import QApplication, QToolTip

from handshape.annotation import edits
from handshape.annotation.metadata import format_annotation_text
from handshape.annotation.model import Annotation, Change, EditError
from handshape.elan.tiers import Tier
from handshape.elan.time_map import format_timecode
from handshape.geometry import Side
from handshape_app.gui.annotator.editor import AnnotationEditor
from handshape_app.gui.annotator.painting import draw_elided_text, format_caption, paint_annotation, paint_flag
from handshape_app.gui.annotator.session import AnnotationSession
from handshape_app.gui.common.theme import get_hand_color, get_muted_color, with_opacity
from handshape_app.gui.common.widgets import escape_tooltip
from handshape_app.gui.playback.timeline import TimelineRow

EDGE_TOLERANCE = 5  # pixels on either side of a boundary in which a drag trims
MIN_BOX_WIDTH = 6  # pixels; a narrower annotation is drawn as a tick
MIN_WIDTH_FOR_FIELD = 120  # pixels; a wider annotation of a sign is captioned as its start or end
LEFT_BUTTON = Qt.MouseButton.LeftButton


class TierRow(TimelineRow):
    """A row whose painting cost depends on its width, and hardly on the number of annotations.

    Subclasses fill `intervals_ms`, (annotations, 2), with starts and ends in the file's milliseconds.
    """

    def __init__(self, title: str, height: int, session: AnnotationSession) -> None:
        super().__init__(title, height)
        self.session = session
        self.intervals_ms = np.empty((0, 2))

    def x_to_ms(self, x: float) -> float:
        return self.axis.x_to_time(float(x)) * 1000 - self.session.time_map.origin_ms

    def ms_to_x(self, time_ms: int) -> float:
        return self.axis.time_to_x(self.session.time_map.ms_to_media_seconds(time_ms))

    def get_interval_rect(self, start_ms: int, end_ms: int) -> QRectF:
        left, right = (min(max(self.ms_to_x(time_ms), -20), self.width() + 20) for time_ms in (start_ms, end_ms))
        return QRectF(left, 3, max(right - left, 1), self.height() - 7)

    def paint_ticks(self, painter: QPainter, get_color: Callable[[int], QColor]) -> list[int]:
        """Draw the visible intervals below `MIN_BOX_WIDTH`, and return the indices of the other visible ones."""
        lefts, rights = self.axis.time_to_x((self.intervals_ms.T + self.session.time_map.origin_ms) / 1000)
        is_visible, is_narrow = (rights >= 0) & (lefts <= self.width()), rights - lefts < MIN_BOX_WIDTH
        tick_indices = np.flatnonzero(is_visible & is_narrow)
        for index in tick_indices[np.unique(lefts[tick_indices] // 2, return_index=True)[1]].tolist():
            width = max(rights[index] - lefts[index] - 1, 2)
            painter.fillRect(int(lefts[index]), 4, int(width), self.height() - 9, get_color(index))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        return np.flatnonzero(is_visible & ~is_narrow).tolist()

    def get_tooltip(self, index: int) -> str:
        raise NotImplementedError

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            time_ms, (starts, ends) = self.x_to_ms(event.x()), self.intervals_ms.T
            if indices := np.flatnonzero((starts <= time_ms) & (time_ms < ends)).tolist():
                times = " to ".join(format_timecode(int(boundary)) for boundary in self.intervals_ms[indices[0]])
                QToolTip.showText(event.globalPos(), escape_tooltip(f"{self.get_tooltip(indices[0])} ({times})"), self)
                return True
        return super().event(event)


class ContextTierRow(TierRow):
    def __init__(self, tier: Tier, session: AnnotationSession) -> None:
        super().__init__(tier.name, 24, session)
        self.tier = tier
        self.intervals_ms = np.array([(entry.start, entry.end) for entry in tier.entries], float).reshape(-1, 2)

    def get_tooltip(self, index: int) -> str:
        return self.tier.entries[index].text

    def paint(self, painter: QPainter) -> None:
        tick_color, fill_color = with_opacity(get_muted_color(self), 0.5), with_opacity(get_muted_color(self), 0.18)
        for index in self.paint_ticks(painter, lambda _: tick_color):
            entry = self.tier.entries[index]
            painter.fillRect(rect := self.get_interval_rect(entry.start, entry.end).adjusted(0, 0, -1, 0), fill_color)
            painter.setPen(self.palette().text().color())
            draw_elided_text(painter, rect.intersected(QRectF(self.rect())), entry.text, Qt.AlignmentFlag.AlignLeft)


class DragHandle(Enum):
    START = auto()
    END = auto()
    BODY = auto()


class Drag(NamedTuple):
    """Where the mouse button was pressed. `annotation` is None on an empty part of the row."""

    annotation: Annotation | None
    handle: DragHandle
    frame_index: int
    x: float


class HandTierRow(TierRow):
    """A drag moves, trims or creates an annotation, as one undo step."""

    label_requested = Signal()

    def __init__(self, side: Side, editor: AnnotationEditor) -> None:
        super().__init__("", 34, editor.session)
        self.side, self._editor = side, editor
        self._annotations: list[Annotation] = []
        self._drag: Drag | None = None
        self._preview: Change | None = None  # None until the mouse has moved far enough to count as a drag
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.session.changed.connect(self.refresh)
        editor.current_changed.connect(self._update_title)
        self.refresh()

    def refresh(self) -> None:
        self._annotations = annotations = self.session.get_visible_annotations(self.side)
        starts, ends = [annotation.start for annotation in annotations], [annotation.end for annotation in annotations]
        self.intervals_ms = np.array([starts, ends], float).T
        self._update_title()

    def get_tooltip(self, index: int) -> str:
        return format_annotation_text(self._annotations[index]) or "No label yet"

    def paint(self, painter: QPainter) -> None:
        color, current, annotations = get_hand_color(self.side), self._editor.current, self._annotations
        pending_color, preview = with_opacity(color, 0.35), self._preview or Change()
        indices = self.paint_ticks(painter, lambda index: pending_color if annotations[index].is_pending else color)
        removed_ids = {annotation.id for annotation in preview.removed}
        unchanged = [annotations[index] for index in indices if annotations[index].id not in removed_ids]
        for annotation in *unchanged, *preview.added:
            rect = self.get_interval_rect(annotation.start, annotation.end).adjusted(0.5, 0.5, -0.5, -0.5)
            paint_annotation(painter, rect, annotation, color, self.palette())
            caption = format_caption(annotation)
            if annotation.sign and rect.width() > MIN_WIDTH_FOR_FIELD:
                caption = f"{annotation.field.value}: {caption}"
            draw_elided_text(painter, rect.intersected(QRectF(self.rect())), caption)
            if self.session.is_flagged(annotation):
                paint_flag(painter, rect)
        if current and current.side is self.side and not preview:
            painter.setPen(QPen(self.palette().text().color(), 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(self.get_interval_rect(current.start, current.end).adjusted(0, -1, 0, 1), 5, 5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._editor.side = self.side
        if Qt.KeyboardModifier.ShiftModifier in event.modifiers():
            self._editor.current_changed.emit()
            super().mousePressEvent(event)
            return
        annotation, handle = self._hit_test(x := event.position().x())
        if annotation or event.button() is LEFT_BUTTON or not self._editor.manual_selection:
            self._editor.show_frame(self.get_frame_at_event(event))
            self._editor.select(annotation, seek=bool(annotation and annotation.sign))
        if event.button() is LEFT_BUTTON and not self.session.document.is_by_sign:
            self._drag = Drag(annotation, handle, self.get_frame_at_event(event), x)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = event.position().x()
        if self._drag is None:
            is_on_boundary = self._hit_test(x)[1] is not DragHandle.BODY
            self.setCursor(Qt.CursorShape.SizeHorCursor if is_on_boundary else Qt.CursorShape.ArrowCursor)
            if not self.session.document.is_by_sign:  # there, a shaky click would leave the key frame
                super().mouseMoveEvent(event)
        elif self._preview is not None or abs(x - self._drag.x) >= QApplication.startDragDistance() / 2:
            plan_change, frame_index = self._resolve_drag(self._drag, event)
            self._editor.show_frame(frame_index)
            try:
                self._preview = plan_change()
            except EditError:
                self._preview = Change()
            self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, has_moved = self._drag, self._preview is not None
        self._drag = self._preview = None
        if drag and has_moved:
            name = "create" if drag.annotation is None else "move" if drag.handle is DragHandle.BODY else "trim"
            self._editor.push_edit(name, self._resolve_drag(drag, event)[0])
            self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() is LEFT_BUTTON:
            if self._hit_test(event.position().x())[0] is None:
                self._editor.create()
            self.label_requested.emit()

    def _update_title(self) -> None:
        role_tiers = self.session.document.tier_mapping.role_tiers
        tier_names = ", ".join(f"“{name}”" for role, name in role_tiers.items() if role.side is self.side)
        self.set_title(f"{self.side.capitalize()} shapes", bold=self._editor.side is self.side)
        self.heading.setToolTip(escape_tooltip(tier_names))
        self.update()

    def _hit_test(self, x: float) -> tuple[Annotation | None, DragHandle]:
        if self.session.document.is_by_sign:  # the gloss determines the times
            return self._editor.find_annotation_at(self.side, self.x_to_ms(x)), DragHandle.BODY
        if annotation := self._editor.find_annotation_at(self.side, self.x_to_ms(x)):
            left, right = self.ms_to_x(annotation.start), self.ms_to_x(annotation.end)
            tolerance = min(EDGE_TOLERANCE, (right - left) / 3)
            if x < left + tolerance:
                return annotation, DragHandle.START
            return annotation, DragHandle.END if x > right - tolerance else DragHandle.BODY
        for offset, handle in (EDGE_TOLERANCE, DragHandle.START), (-EDGE_TOLERANCE, DragHandle.END):
            if annotation := self._editor.find_annotation_at(self.side, self.x_to_ms(x + offset)):
                return annotation, handle
        return None, DragHandle.BODY

    def _resolve_drag(self, drag: Drag, event: QMouseEvent) -> tuple[Callable[[], Change], int]:
        """Return a function that plans the change for a release at `event`, and the frame to display meanwhile."""
        document, time_map, frame_index = self.session.document, self.session.time_map, self.get_frame_at_event(event)
        annotation = drag.annotation and document.annotations.get(drag.annotation.id)
        if annotation is None:
            create = partial(edits.create_annotation, document, time_map, self.side, drag.frame_index, frame_index)
            return create, frame_index
        if drag.handle is DragHandle.BODY:
            frame_offset = frame_index - drag.frame_index
            return partial(edits.move_annotation, document, time_map, annotation, frame_offset), frame_index
        boundary = time_map.find_nearest_boundary(self.x_to_ms(event.position().x()))
        frames = time_map.get_frame_range(annotation.start, annotation.end)
        trim = partial(edits.trim_annotation, document, time_map, annotation)
        if drag.handle is DragHandle.START:
            first_frame = min(boundary, frames.stop - 1)
            return partial(trim, first_frame=first_frame), first_frame
        last_frame = max(boundary - 1, frames.start)
        return partial(trim, last_frame=last_frame), last_frame
