"""The inspector's video view, with zooming, panning, hand dragging and signer selection."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPen, QWheelEvent

from handshape.geometry import Box, Region, Side
from handshape.results.overlay import HAND_COLORS
from handshape.signs.model import Sign
from handshape_app.gui.common.theme import CANVAS_BACKGROUND, CANVAS_FOREGROUND, with_opacity
from handshape_app.gui.playback.video_view import VideoView, draw_caption, make_polygon

MAX_ZOOM = 16.0
GRAB_DISTANCE = 9.0  # widget pixels around a box or a corner within which a press grabs it
DRAG_THRESHOLD = 4  # widget pixels
MIN_HAND_SIZE, MIN_REGION_SIZE = 8.0, 32  # image pixels
Cursor = Qt.CursorShape


def _box_to_rect(box: Box) -> QRectF:
    return QRectF(box.x - box.size / 2, box.y - box.size / 2, box.size, box.size)


def _get_corners(rect: QRectF) -> list[QPointF]:
    return [rect.topLeft(), rect.bottomRight(), rect.topRight(), rect.bottomLeft()]


class VideoCanvas(VideoView):
    """`boxes` holds the draggable hands, and `pinned_sides` the pinned ones. The image is dimmed outside `region`."""

    hand_grabbed = Signal(Side)
    hand_placed = Signal(Side, object)
    region_chosen = Signal(object)
    region_selection_ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.boxes: dict[Side, Box] = {}
        self.pinned_sides: set[Side] = set()
        self.region: Region | None = None
        self._sign: Sign | None = None
        self.region_candidates: list[Region] | None = None
        self._pointer_position: QPointF | None = None
        self._press_position = QPointF()
        self._drag_handler: Callable[[QPointF], None] | None = None
        self._is_dragging = False
        self._dragged_hand: tuple[Side, Box] | None = None
        self._rubber_band: QRectF | None = None

    def map_to_image(self, point: QPointF) -> QPointF:
        return self.image_to_view.inverted()[0].map(point)

    def show_trajectories(self, sign: Sign | None) -> None:
        """Draw the path of each active hand of `sign`, from a ring at its start to a dot at its end."""
        if sign is not self._sign:
            self._sign = sign
            self.update()

    def set_region_candidates(self, candidates: list[Region] | None) -> None:
        """Let the user click one of `candidates` or drag a new region. None ends the selection."""
        has_ended, self.region_candidates = candidates is None and self.region_candidates is not None, candidates
        self._drag_handler = self._rubber_band = None
        self.setFocus()
        self.update()
        if has_ended:
            self.region_selection_ended.emit()

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        """Zoom by `factor` around the widget point `anchor`, which defaults to the center."""
        anchor = QRectF(self.rect()).center() if anchor is None else anchor
        before = self.map_to_image(anchor)
        self.zoom = min(max(self.zoom * factor, 1.0), MAX_ZOOM)
        self._pan_by(self.map_to_image(anchor) - before)

    def _pan_by(self, shift: QPointF) -> None:
        if self.image is not None:
            scale, (height, width) = self.image_to_view.m22(), self.image.shape[:2]
            max_x, max_y = max(width - self.width() / scale, 0) / 2, max(height - self.height() / scale, 0) / 2
            pan = self.pan + shift
            self.pan = QPointF(min(max(pan.x(), -max_x), max_x), min(max(pan.y(), -max_y), max_y))
            self.update()

    def find_hand_at(self, point: QPointF) -> Side | None:
        """Return the side of the nearest hand whose box contains the widget `point`, or None."""
        rects = {side: self.image_to_view.mapRect(_box_to_rect(box)) for side, box in self.boxes.items()}
        hits = [
            side
            for side, rect in rects.items()
            if rect.adjusted(-GRAB_DISTANCE, -GRAB_DISTANCE, GRAB_DISTANCE, GRAB_DISTANCE).contains(point)
        ]
        return min(hits, key=lambda side: (rects[side].center() - point).manhattanLength(), default=None)

    def _find_corner_at(self, side: Side, point: QPointF) -> int | None:
        corners = enumerate(_get_corners(self.image_to_view.mapRect(_box_to_rect(self.boxes[side]))))
        return next(
            (number for number, corner in corners if (corner - point).manhattanLength() < 1.5 * GRAB_DISTANCE), None
        )

    def _find_region_at(self, point: QPointF) -> Region | None:
        return next(
            (region for region in self.region_candidates or [] if QRectF(*region).contains(self.map_to_image(point))),
            None,
        )

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(1.002 ** event.angleDelta().y(), event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.zoom_by(3 if self.zoom == 1 else 0, event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.LeftButton or self.image is None:
            return
        self._press_position, self._is_dragging = event.position(), False
        start, (height, width) = self.map_to_image(self._press_position), self.image.shape[:2]
        side = self.find_hand_at(self._press_position)

        def resize_rubber_band(point: QPointF) -> None:
            self._rubber_band = QRectF(start, point).normalized() & QRectF(0, 0, width, height)

        if self.region_candidates is not None:
            self._drag_handler = resize_rubber_band
        elif side is None:
            self._drag_handler = lambda point: self._pan_by(point - start)
        else:
            box, is_resizing = self.boxes[side], self._find_corner_at(side, self._press_position) is not None

            def move_hand(point: QPointF) -> None:
                if is_resizing:
                    size = 2 * max(abs(point.x() - box.x), abs(point.y() - box.y))
                    self._dragged_hand = side, box._replace(size=min(max(size, MIN_HAND_SIZE), max(width, height)))
                else:
                    x, y = box.x + point.x() - start.x(), box.y + point.y() - start.y()
                    self._dragged_hand = side, Box(min(max(x, 0), width - 1), min(max(y, 0), height - 1), box.size)

            self._drag_handler = move_hand
            self.hand_grabbed.emit(side)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._pointer_position = point = event.position()
        if self._drag_handler:
            self._is_dragging |= (point - self._press_position).manhattanLength() > DRAG_THRESHOLD
            if self._is_dragging:
                self._drag_handler(self.map_to_image(point))
        elif self.region_candidates is not None:
            self.setCursor(Cursor.CrossCursor)
        elif side := self.find_hand_at(point):
            corner = self._find_corner_at(side, point)
            diagonal = Cursor.SizeFDiagCursor if corner in (0, 1) else Cursor.SizeBDiagCursor
            self.setCursor(Cursor.SizeAllCursor if corner is None else diagonal)
        else:
            self.setCursor(Cursor.OpenHandCursor if self.zoom > 1 else Cursor.ArrowCursor)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.LeftButton or self._drag_handler is None:
            return
        dragged_hand, rubber_band, self._drag_handler, self._dragged_hand, self._rubber_band = (
            self._dragged_hand,
            self._rubber_band,
            None,
            None,
            None,
        )
        if dragged_hand:
            self.hand_placed.emit(*dragged_hand)
        elif self.region_candidates is not None:
            region = self._find_region_at(event.position())
            if rubber_band and min(rubber_band.width(), rubber_band.height()) >= MIN_REGION_SIZE:
                region = Region(
                    *map(round, (rubber_band.x(), rubber_band.y(), rubber_band.width(), rubber_band.height()))
                )
            if region:
                self.set_region_candidates(None)
                self.region_chosen.emit(region)
        self.update()

    def leaveEvent(self, event: object) -> None:
        self._pointer_position = None
        self.update()

    def event(self, event: QEvent) -> bool:
        """Let Escape cancel a drag or a region selection, overriding any shortcut."""
        is_escape = isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape
        if not (is_escape and (self._drag_handler or self.region_candidates is not None)):
            return super().event(event)
        if event.type() is QEvent.Type.KeyPress:
            self._dragged_hand = None
            self.set_region_candidates(None)
        event.accept()
        return True

    def paint_foreground(self, painter: QPainter) -> None:
        if self.region_candidates is not None:
            self._draw_region_candidates(painter, self.region_candidates)
            return
        if self.region:
            self._dim_outside(painter, QRectF(*self.region))
        if self._sign:
            self._draw_trajectories(painter, self._sign)
        boxes = self.boxes | dict([self._dragged_hand] if self._dragged_hand else [])
        active_side = (
            self._dragged_hand[0]
            if self._dragged_hand
            else self._pointer_position is not None and self.find_hand_at(self._pointer_position)
        )
        for side, box in boxes.items():
            if side is active_side or side in self.pinned_sides:
                rect, color = self.image_to_view.mapRect(_box_to_rect(box)), QColor(*HAND_COLORS[side])
                painter.setPen(QPen(CANVAS_FOREGROUND, 1.2, Qt.PenStyle.DotLine))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(rect)
                painter.setPen(QPen(CANVAS_FOREGROUND, 1.2))
                painter.setBrush(color)
                for corner in _get_corners(rect):
                    painter.drawEllipse(corner, 4, 4)
                if side in self.pinned_sides:
                    below = QPointF(rect.center().x(), rect.bottom() + 14)
                    draw_caption(painter, "pinned", below, CANVAS_FOREGROUND, QRectF(self.rect()))

    def _draw_trajectories(self, painter: QPainter, sign: Sign) -> None:
        for hand in filter(None, (sign.dominant, sign.nondominant)):
            polygon, color = self.image_to_view.map(make_polygon(hand.trajectory)), QColor(*HAND_COLORS[hand.side])
            for line_color, line_width in ((CANVAS_BACKGROUND, 5.0), (color, 2.5)):
                painter.setPen(QPen(line_color, line_width, c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin))
                painter.drawPolyline(polygon)
            for point, fill_color in ((polygon.first(), CANVAS_BACKGROUND), (polygon.last(), color)):
                painter.setBrush(fill_color)
                painter.drawEllipse(point, 4.5, 4.5)

    def _dim_outside(self, painter: QPainter, area: QRectF) -> None:
        outside = QPainterPath()
        outside.addRect(self.rect())
        outside.addRect(self.image_to_view.mapRect(area))
        painter.fillPath(outside, with_opacity(CANVAS_BACKGROUND, 0.6))

    def _draw_region_candidates(self, painter: QPainter, candidates: list[Region]) -> None:
        hovered = None if self._pointer_position is None else self._find_region_at(self._pointer_position)
        if highlighted := self._rubber_band or (hovered and QRectF(*hovered)):
            self._dim_outside(painter, highlighted)
        for number, region in enumerate(candidates, 1):
            area = self.image_to_view.mapRect(QRectF(*region)).adjusted(3, 3, -3, -3)
            painter.setPen(QPen(CANVAS_FOREGROUND, 2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(area, 8, 8)
            draw_caption(
                painter, f"Signer {number}", QPointF(area.center().x(), area.bottom() - 20), CANVAS_FOREGROUND, area
            )
