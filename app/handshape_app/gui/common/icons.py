"""Action icons and handshape images."""

from functools import cache

import numpy as np
from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QImage, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from handshape.config.profiles import Profile
from handshape.geometry import Side
from handshape.inventory import SHAPES
from handshape.results.overlay import HAND_COLORS

ICON_COLOR = "#7b8596"  # legible in both themes
ICON_SIZE = 96  # pixels
ICON_PATHS = {
    "open": "M3 7V19H19L22 10H7L4 19M3 7V5H9L11 7H19V10",
    "camera": "M3 7H15V17H3ZM15 11L21 7V17L15 13",
    "demo": "M4 5H20V19H4ZM10 9L15 12L10 15Z",
    "inspect": "M4 10A6 6 0 1 0 16 10A6 6 0 1 0 4 10M15 15L20 20",
    "record": "M4 12A8 8 0 1 0 20 12A8 8 0 1 0 4 12M10 12A2 2 0 1 0 14 12A2 2 0 1 0 10 12",
    "teach": "M2 9L12 4L22 9L12 14ZM6 12V17Q12 22 18 17V12",
    "person": "M8 8A4 4 0 1 0 16 8A4 4 0 1 0 8 8M4 21Q5 15 12 15Q19 15 20 21",
    "play": "M7 4L20 12L7 20Z",
    "pause": "M8 5V19M16 5V19",
    "previous": "M15 6L9 12L15 18",
    "next": "M9 6L15 12L9 18",
    "loop": "M4 12V10Q4 7 7 7H20L17 4M20 12V14Q20 17 17 17H4L7 20",
    "occlusion": "M4 4H15V9M4 4V15H9M9 9H20V20H9Z",
    "uncertain": "M8 8Q8 4 12 4Q16 4 16 8Q16 10 14 11.5Q12 13 12 15M12 19.5V20",
    "swap": "M4 8H20L16 4M20 16H4L8 20",
    "undo": "M8 5L4 9L8 13M4 9H14Q20 9 20 14Q20 19 14 19H9",
    "redo": "M16 5L20 9L16 13M20 9H10Q4 9 4 14Q4 19 10 19H15",
    "export": "M12 15V3M8 7L12 3L16 7M5 12V20H19V12",
    "annotate": "M4 20L5 15L16 4L20 8L9 19ZM14 6L18 10",
    "layers": "M12 4L21 9L12 14L3 9ZM3 14L12 19L21 14",
    "sign": "M4 5H20V16H11L7 20V16H4ZM8 11Q10 8 12 10.5T16 10",
    "close": "M6 6L18 18M18 6L6 18",
}


def make_icon(name: str) -> QIcon:
    pen = f'stroke="{ICON_COLOR}" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"'
    return _render_svg_icon(f'<path d="{ICON_PATHS[name]}" fill="none" {pen}/>')


def make_hand_swatch(side: Side) -> QIcon:
    """Return a circular icon in the color of the hand on `side`."""
    return _render_svg_icon(f'<circle cx="12" cy="12" r="8" fill="{QColor(*HAND_COLORS[side]).name()}"/>')


@cache
def _render_svg_icon(svg_elements: str) -> QIcon:
    renderer, icon = QSvgRenderer(QByteArray(f'<svg viewBox="0 0 24 24">{svg_elements}</svg>'.encode())), QIcon()
    for mode, opacity in ((QIcon.Mode.Normal, 1.0), (QIcon.Mode.Disabled, 0.35)):
        pixmap = QPixmap(ICON_SIZE, ICON_SIZE)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            painter.setOpacity(opacity)
            renderer.render(painter)
        icon.addPixmap(pixmap, mode)
    return icon


def array_to_qimage(image: np.ndarray) -> QImage:
    """Return a copy of a uint8 RGB `image` (height, width, 3)."""
    image = np.ascontiguousarray(image)
    height, width = image.shape[:2]
    return QImage(image.data, width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def make_shape_pixmap(label: str, size: int, profile: Profile | None = None) -> QPixmap:
    """Return the inventory icon of `label`, or else its first example in `profile`, or else a null pixmap."""
    if label in SHAPES:
        pixmap = QPixmap(SHAPES[label].icon_path)
    else:
        example = next((example for example in (profile.examples if profile else ()) if example.label == label), None)
        pixmap = QPixmap.fromImage(array_to_qimage(example.image)) if example else QPixmap()
    if pixmap.isNull():
        return pixmap
    ratio = max(screen.devicePixelRatio() for screen in QGuiApplication.screens())
    pixel_size = round(size * ratio)
    pixmap = pixmap.scaled(
        pixel_size, pixel_size, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    )
    pixmap.setDevicePixelRatio(ratio)
    return pixmap
