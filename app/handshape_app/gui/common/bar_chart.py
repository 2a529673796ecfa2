"""A compact chart of labeled horizontal bars."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from handshape.geometry import Side
from handshape_app.gui.common.theme import get_hand_color, get_muted_color, with_opacity


class Bar(NamedTuple):
    """One row of a `BarChart`. `length` is a fraction of the full width, from 0 to 1."""

    name: str
    length: float
    value_text: str
    highlighted: bool = True


class BarChart(QWidget):
    """Horizontal labeled bars in a hand's color. `widest_texts` is the name and value that set the column widths."""

    def __init__(self, side: Side, row_count: int, widest_texts: tuple[str, str] = ("W/6", "100%")) -> None:
        super().__init__()
        self.side, self._widest_texts = side, widest_texts
        self.bars: Sequence[Bar] = []
        self._row_height = self.fontMetrics().height() + 5
        self.setFixedHeight(row_count * self._row_height)

    def show_bars(self, bars: Sequence[Bar]) -> None:
        if bars != self.bars:
            self.bars = bars
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics = self.fontMetrics()
        name_width = max(map(metrics.horizontalAdvance, [self._widest_texts[0], *(bar.name for bar in self.bars)]))
        name_width, value_width = (
            min(name_width, self.width() * 2 // 5) + 8,
            metrics.horizontalAdvance(self._widest_texts[1]) + 6,
        )
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for row, bar in enumerate(self.bars):
                row_rect = QRectF(0, row * self._row_height, self.width(), self._row_height)
                painter.setPen(self.palette().text().color() if bar.highlighted else get_muted_color(self))
                name = metrics.elidedText(bar.name, Qt.TextElideMode.ElideRight, name_width - 4)
                painter.drawText(row_rect, Qt.AlignmentFlag.AlignVCenter, name)
                painter.drawText(row_rect, Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight, bar.value_text)
                bar_rect = QRectF(name_width, row_rect.center().y() - 3, row_rect.width() - name_width - value_width, 6)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(with_opacity(self.palette().mid().color(), 0.7))
                painter.drawRoundedRect(bar_rect, 3, 3)
                bar_rect.setWidth(bar_rect.width() * min(max(bar.length, 0), 1))
                painter.setBrush(with_opacity(get_hand_color(self.side), 1 if bar.highlighted else 0.5))
                painter.drawRoundedRect(bar_rect, 3, 3)
