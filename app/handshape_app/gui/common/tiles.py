"""Renders model images, and displays them as captioned thumbnails."""

import cv2
import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QBrush, QImage, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QSizePolicy, QWidget

from handshape.affsam.images import BACKGROUND_VALUE, INTENSITY_LIMIT, INTENSITY_WEIGHT
from handshape_app.gui.common.icons import array_to_qimage
from handshape_app.gui.common.theme import get_muted_color, with_opacity

NEGATIVE_COLOR, POSITIVE_COLOR = np.array([42, 98, 214]), np.array([214, 58, 48])


def render_grayscale(values: np.ndarray) -> np.ndarray:
    """Convert `values` (height, width) from 0 to 1 into a uint8 RGB image."""
    return cv2.cvtColor(np.rint(255 * values.clip(0, 1)).astype(np.uint8), cv2.COLOR_GRAY2RGB)


def render_sa_image(values: np.ndarray) -> np.ndarray:
    """Convert an SA image into RGB, with a black background and most of the contrast inside the hand."""
    max_intensity = INTENSITY_LIMIT * INTENSITY_WEIGHT
    return render_grayscale(np.interp(values, [BACKGROUND_VALUE, -max_intensity, max_intensity], [0, 0.25, 1]))


def render_signed_image(values: np.ndarray, limit: float) -> np.ndarray:
    """Convert `values` into RGB: white at zero, blue at `-limit` and red at `limit`."""
    strength = (np.abs(values) / limit).clip(0, 1)[..., None]
    return (246 + strength * (np.where(values[..., None] < 0, NEGATIVE_COLOR, POSITIVE_COLOR) - 246)).astype(np.uint8)


def render_residual(values: np.ndarray) -> np.ndarray:
    """Convert the difference of two SA images into RGB."""
    return render_signed_image(values, -BACKGROUND_VALUE / 2)


class ImageTile(QWidget):
    """A square image above a caption. It fills the widget's width, up to `max_size` pixels."""

    def __init__(self, caption: str = "", tooltip: str = "", max_size: int = 160) -> None:
        super().__init__()
        self.caption, self._max_size = caption, max_size
        self.image = QImage()
        self._caption_height = self.fontMetrics().height() * (1 + caption.count("\n")) + 3 if caption else 0
        self.setToolTip(tooltip)
        self.setAccessibleName(caption)
        self.setMinimumWidth(min(max_size, 40))
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def heightForWidth(self, width: int) -> int:
        return min(width, self._max_size) + self._caption_height

    def sizeHint(self) -> QSize:
        return QSize(self._max_size, self._max_size + self._caption_height)

    def show_array(self, image: np.ndarray | None, caption: str | None = None) -> None:
        self.show_image(QImage() if image is None else array_to_qimage(image), caption)

    def show_image(self, image: QImage, caption: str | None = None) -> None:
        self.image = image
        self.image.setDevicePixelRatio(1)
        self.caption = self.caption if caption is None else caption
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        size = min(self.width(), self.height() - self._caption_height)
        rect = QRectF((self.width() - size) / 2, 0, size, size)
        brush = QBrush(with_opacity(self.palette().mid().color(), 0.4))
        if not self.image.isNull():
            brush, scale = QBrush(self.image), size / self.image.width()
            brush.setTransform(QTransform(scale, 0, 0, scale, rect.left(), 0))
            rect.adjust(scale / 2, scale / 2, -scale / 2, -scale / 2)  # the brush wraps around at its edges
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(brush)
            painter.drawRoundedRect(rect, 5, 5)
            painter.setPen(get_muted_color(self))
            lines = self.caption.split("\n")
            caption = "\n".join(
                self.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, self.width()) for line in lines
            )
            painter.drawText(
                QRectF(0, size + 1, self.width(), self._caption_height), Qt.AlignmentFlag.AlignHCenter, caption
            )
