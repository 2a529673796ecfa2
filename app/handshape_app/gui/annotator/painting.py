"""The appearance of an annotation in every view: confirmed is solid, and suggested is dashed and ends in "?"."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPalette, QPen

from handshape.annotation.model import Annotation
from handshape_app.gui.common.theme import ALERT_COLOR, with_opacity

CONFIRMED_TEXT_COLOR = QColor(12, 14, 18)
MIN_TEXT_WIDTH = 10  # pixels
MAX_TEXT_LENGTH = 200  # characters; eliding a longer text is slow


def format_caption(annotation: Annotation) -> str:
    return f"{annotation.top_label}?" if annotation.is_suggestion else annotation.label or "…"


def paint_annotation(painter: QPainter, rect: QRectF, annotation: Annotation, color: QColor, palette: QPalette) -> None:
    """Draw the annotation's box in `rect`, and set the painter's pen and font for its caption."""
    style = Qt.PenStyle.DashLine if annotation.is_suggestion else Qt.PenStyle.SolidLine
    painter.setPen(QPen(color, 1.2, style) if annotation.is_pending else Qt.PenStyle.NoPen)
    painter.setBrush(with_opacity(color, 0.1) if annotation.is_pending else color)
    painter.drawRoundedRect(rect, 4, 4)
    font = painter.font()
    font.setItalic(annotation.is_suggestion)
    font.setBold(not annotation.is_pending)
    painter.setFont(font)
    painter.setPen(palette.text().color() if annotation.is_pending else CONFIRMED_TEXT_COLOR)


def paint_flag(painter: QPainter, rect: QRectF) -> None:
    """Mark the annotation in `rect` as departing from the lexicon."""
    painter.fillRect(badge_rect := QRectF(rect.x(), rect.y(), min(14, rect.width()), rect.height()), ALERT_COLOR)
    painter.setPen(Qt.GlobalColor.white)
    painter.drawText(badge_rect, Qt.AlignmentFlag.AlignCenter, "!")


def draw_elided_text(
    painter: QPainter, rect: QRectF, text: str, alignment: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignHCenter
) -> None:
    """Draw `text` as one line of plain text, elided to fit `rect`."""
    if rect.width() > MIN_TEXT_WIDTH:
        text_rect, line = rect.adjusted(2, 0, -2, 0), " ".join(text[:MAX_TEXT_LENGTH].split())
        elided = painter.fontMetrics().elidedText(line, Qt.TextElideMode.ElideRight, int(text_rect.width()))
        painter.drawText(text_rect, alignment | Qt.AlignmentFlag.AlignVCenter, elided)
