"""The timeline row of signs."""

from bisect import bisect_left
from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip

from handshape.signs.model import Sign
from handshape_app.gui.common.sign_text import format_summary
from handshape_app.gui.common.theme import get_muted_color, with_opacity
from handshape_app.gui.common.widgets import escape_tooltip
from handshape_app.gui.playback.timeline import TimelineRow

MIN_TEXT_WIDTH = 16  # pixels


def _format_gloss(sign: Sign) -> str:
    """Return the gloss, or else the nearest one with a question mark."""
    return sign.gloss or (f"{sign.matches[0].gloss}?" if sign.matches else "")


class SignRow(TimelineRow):
    """Draws each sign's stroke with its gloss. A click on a stroke emits `sign_clicked`."""

    sign_clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__("Signs", 26)
        self._signs: Sequence[Sign] = ()
        self._blind = False
        self._dirty_rect = self.rect()  # playback repaints only the cursor, whatever the number of signs

    def show_signs(self, signs: Sequence[Sign], blind: bool) -> None:
        """`signs` must be in time order. If `blind`, their glosses are hidden."""
        self._signs, self._blind = signs, blind
        self.update()

    def _get_signs_between(self, left: float, right: float) -> Sequence[Sign]:
        """Return the signs that overlap the widget's pixels from `left` to `right`."""
        start = bisect_left(self._signs, self.axis.x_to_time(float(left)), key=lambda sign: sign.end_time)
        stop = bisect_left(self._signs, self.axis.x_to_time(float(right)), key=lambda sign: sign.start_time)
        return self._signs[start:stop]

    def paintEvent(self, event: QPaintEvent) -> None:
        self._dirty_rect = event.rect()
        super().paintEvent(event)

    def paint(self, painter: QPainter) -> None:
        accent = self.palette().highlight().color()
        for sign in self._get_signs_between(self._dirty_rect.left(), self._dirty_rect.right() + 1):
            rect = self.get_frames_rect(sign.frames[0], sign.frames[-1]).adjusted(0, 3, 0, -4)
            rect.setWidth(max(rect.width() - 1, 1))
            is_recognized = bool(sign.gloss) and not self._blind
            painter.fillRect(rect, with_opacity(accent, 0.5 if is_recognized else 0.22))
            if rect.width() >= MIN_TEXT_WIDTH and not self._blind:
                text = painter.fontMetrics().elidedText(
                    _format_gloss(sign), Qt.TextElideMode.ElideRight, int(rect.width())
                )
                painter.setPen(self.palette().text().color() if is_recognized else get_muted_color(self))
                painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        x = event.position().x()
        if event.button() is Qt.MouseButton.LeftButton and not event.modifiers():
            for sign in self._get_signs_between(x, x)[:1]:
                self.sign_clicked.emit(sign)

    def event(self, event: QEvent) -> bool:
        if (
            isinstance(event, QHelpEvent)
            and not self._blind
            and (signs := self._get_signs_between(event.x(), event.x()))
        ):
            text = f"{_format_gloss(signs[0])}  {format_summary(signs[0])}".strip()
            QToolTip.showText(event.globalPos(), escape_tooltip(text), self)
            return True
        return super().event(event)
