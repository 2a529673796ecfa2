"""Displays a video frame, with the hand overlays drawn at screen resolution."""

from collections.abc import Sequence

import cv2
import numpy as np
from pyqtgraph import arrayToQPath
from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from handshape.results.overlay import HandOverlay
from handshape.results.overlay_captions import Rectangle, position_captions
from handshape_app.gui.common.theme import CANVAS_BACKGROUND, CANVAS_FOREGROUND

MESSAGE_WIDTH = 520  # pixels
CAPTION_PADDING, CAPTION_MARGINS = QMarginsF(8, 3, 8, 3), QMarginsF(2, 2, 2, 2)


def make_polygon(points: np.ndarray) -> QPolygonF:
    """Convert `points` (N, 2) into a polygon."""
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


def _to_rectangle(rect: QRectF) -> Rectangle:
    return Rectangle(rect.left(), rect.top(), rect.right(), rect.bottom())


def _measure_caption(painter: QPainter, text: str) -> QRectF:
    return QRectF(painter.fontMetrics().boundingRect(text)).marginsAdded(CAPTION_PADDING)


def draw_caption(painter: QPainter, text: str, center: QPointF, color: QColor, bounds: QRectF) -> None:
    """Draw `text` on a rounded rectangle at `center`, moved inside `bounds` if necessary."""
    rect = _measure_caption(painter, text)
    rect.moveCenter(center)
    rect.moveTop(max(min(rect.top(), bounds.bottom() - rect.height() - 2), bounds.top() + 2))
    rect.moveLeft(max(min(rect.left(), bounds.right() - rect.width() - 2), bounds.left() + 2))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(color)
    painter.drawRoundedRect(rect, 5, 5)
    painter.setPen(CANVAS_BACKGROUND if color.lightness() > 100 else CANVAS_FOREGROUND)
    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)


class VideoView(QWidget):
    """Shows an image or a message. At `zoom` 1 the image fits the widget. `pan` is an offset in image pixels."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(320, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setAccessibleName("Video")
        self.overlays: Sequence[HandOverlay] = []
        self.message = ""
        self.image: np.ndarray | None = None
        self.zoom, self.pan = 1.0, QPointF()
        self._mirror = False

    def show_image(self, image: np.ndarray, overlays: Sequence[HandOverlay], mirror: bool = False) -> None:
        self.image, self.overlays, self._mirror, self.message = image, overlays, mirror, ""
        self.update()

    def show_message(self, message: str) -> None:
        self.image, self.overlays, self.message = None, [], message
        self.update()

    @property
    def image_to_view(self) -> QTransform:
        """The transform from image pixels to widget pixels."""
        if self.image is None:
            return QTransform()
        height, width = self.image.shape[:2]
        scale = self.zoom * min(self.width() / width, self.height() / height)
        transform = QTransform.fromTranslate(self.width() / 2, self.height() / 2)
        transform.scale(-scale if self._mirror else scale, scale)
        return transform.translate((1 - width) / 2 + self.pan.x(), (1 - height) / 2 + self.pan.y())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), CANVAS_BACKGROUND)
            if self.image is None:
                painter.setPen(CANVAS_FOREGROUND)
                margin = max((self.width() - MESSAGE_WIDTH) // 2, 20)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(margin, 0, -margin, 0), flags, self.message)
                return
            image_to_view = self.image_to_view
            self._draw_image(painter, self.image, image_to_view)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for overlay in self.overlays:
                self._draw_overlay(painter, overlay, image_to_view)
            self._draw_captions(painter, image_to_view)
            self.paint_foreground(painter)

    def paint_foreground(self, painter: QPainter) -> None:
        """Draw above the image and the overlays, in widget pixels. For subclasses."""

    def _draw_image(self, painter: QPainter, image: np.ndarray, image_to_view: QTransform) -> None:
        image_rect = QRectF(-0.5, -0.5, image.shape[1], image.shape[0])
        # Qt's scaling is bilinear, which aliases below a half, and is quick only from 32-bit pixels.
        while (
            image.shape[1] > 2 * image_rect.width() * image_to_view.m22() * self.devicePixelRatio()
            and min(image.shape[:2]) > 1
        ):
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGRA)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setTransform(image_to_view)
        painter.drawImage(image_rect, QImage(pixels.data, pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGB32))
        painter.resetTransform()

    def _draw_overlay(self, painter: QPainter, overlay: HandOverlay, image_to_view: QTransform) -> None:
        color = QColor(*overlay.color)
        if reconstruction := overlay.reconstruction:
            rgba = np.ascontiguousarray(reconstruction.rgba)
            painter.setTransform(QTransform(*reconstruction.to_image[:2].T.ravel()) * image_to_view)
            image = QImage(rgba.data, rgba.shape[1], rgba.shape[0], QImage.Format.Format_RGBA8888)
            painter.drawImage(QPointF(-0.5, -0.5), image)
            painter.resetTransform()
        style = Qt.PenStyle.DashLine if overlay.occluded else Qt.PenStyle.SolidLine
        for curves, line_width in ((overlay.affine_frame, 1.0), (overlay.outline, 2.2)):
            for curve in curves:
                path = arrayToQPath(*np.concatenate([curve, curve[:1]]).T, finiteCheck=False)
                painter.strokePath(image_to_view.map(path), QPen(color, line_width, style))
        chains = [image_to_view.map(make_polygon(chain)) for chain in overlay.skeleton]
        painter.setPen(QPen(CANVAS_FOREGROUND, 1.6))
        for chain in chains:
            painter.drawPolyline(chain)
        painter.setPen(QPen(color, 6, c=Qt.PenCapStyle.RoundCap))
        for chain in chains:
            painter.drawPoints(chain)

    def _draw_captions(self, painter: QPainter, image_to_view: QTransform) -> None:
        view_rect = QRectF(self.rect())
        hand_rects = {
            overlay: image_to_view.mapRect(QRectF(QPointF(*overlay.bounds[:2]), QPointF(*overlay.bounds[2:])))
            for overlay in self.overlays
        }
        visible = [overlay for overlay, rect in hand_rects.items() if rect.intersects(view_rect)]
        sizes = [_measure_caption(painter, overlay.caption).size() for overlay in visible]
        rectangles = position_captions(
            [_to_rectangle(hand_rects[overlay]) for overlay in visible],
            [(size.width(), size.height()) for size in sizes],
            _to_rectangle(view_rect.marginsRemoved(CAPTION_MARGINS)),
        )
        for overlay, rectangle in zip(visible, rectangles, strict=True):
            if rectangle and overlay.caption:
                center = (QPointF(*rectangle[:2]) + QPointF(*rectangle[2:])) / 2
                draw_caption(painter, overlay.caption, center, QColor(*overlay.color), view_rect)
