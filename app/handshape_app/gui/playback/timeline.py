"""Timeline rows that share a time axis, a selection and a cursor."""

import math

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QScrollBar, QVBoxLayout, QWidget

from handshape_app.gui.common.theme import ALERT_COLOR, get_muted_color, with_opacity
from handshape_app.gui.common.widgets import escape_tooltip, format_time, make_plain_label, make_scroll_area
from handshape_app.gui.playback.player import Player
from handshape_app.gui.playback.time_axis import TimeAxis

HEADING_WIDTH = 116  # pixels
INITIAL_VISIBLE_SECONDS = 30.0
TICK_INTERVALS_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200)
MIN_TICK_SPACING = 72  # pixels
WHEEL_STEP = 120  # QWheelEvent.angleDelta units
Modifier = Qt.KeyboardModifier


class TimelineRow(QWidget):
    """One row of the timeline. Its title, `heading`, is a separate widget to its left.

    Subclasses override `paint`, and call `update` when their data changes. By default a drag scrubs, and a drag with
    Shift selects; override the mouse events to change that. `Timeline.add_row` sets `timeline` and `axis`.
    """

    timeline: "Timeline"
    axis: TimeAxis

    def __init__(self, title: str, height: int) -> None:
        super().__init__()
        self.setFixedHeight(height)
        self.heading = make_plain_label()
        self.heading.setFixedWidth(HEADING_WIDTH)
        self.heading.setIndent(8)
        self.set_title(title)
        self._selection_anchor: int | None = None

    def set_title(self, text: str, bold: bool = False) -> None:
        font = self.heading.font()
        font.setBold(bold)
        self.heading.setFont(font)
        self.heading.setText(
            self.heading.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, HEADING_WIDTH - 12)
        )
        self.heading.setToolTip(escape_tooltip(text) if text else "")
        self.setAccessibleName(text)

    def paint(self, painter: QPainter) -> None:
        """Draw the row's content in widget pixels, above the background and below the cursor."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), self.palette().base())
            painter.fillRect(0, self.height() - 1, self.width(), 1, self.palette().mid())
            painter.save()
            self.paint(painter)
            painter.restore()
            if selection := self.timeline.selection:
                painter.fillRect(
                    self.get_frames_rect(*selection), with_opacity(self.palette().highlight().color(), 0.16)
                )
            cursor = self.get_frames_rect(self.timeline.player.frame_index, self.timeline.player.frame_index)
            painter.fillRect(cursor, with_opacity(ALERT_COLOR, 0.14))
            painter.fillRect(QRectF(cursor.left(), 0, 1.5, self.height()), ALERT_COLOR)

    def get_frames_rect(self, first: int, last: int) -> QRectF:
        """Return the rectangle of frames `first` to `last` inclusive, clipped just outside the widget."""
        player = self.timeline.player
        times = float(player.media.times[first]), float(player.frame_end_times[last])
        left, right = (min(max(self.axis.time_to_x(time), -10), self.width() + 10) for time in times)
        return QRectF(left, 0, right - left, self.height())

    def get_frame_at_event(self, event: QMouseEvent) -> int:
        return self.timeline.player.time_to_frame(self.axis.x_to_time(event.position().x()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is Qt.MouseButton.LeftButton:
            self._selection_anchor = (
                self.get_frame_at_event(event) if Modifier.ShiftModifier in event.modifiers() else None
            )
            self.timeline.player.seek(self.get_frame_at_event(event))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if Qt.MouseButton.LeftButton in event.buttons():
            self.timeline.player.seek(frame := self.get_frame_at_event(event))
            if self._selection_anchor is not None:
                self.timeline.select((min(frame, self._selection_anchor), max(frame, self._selection_anchor)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        delta = event.angleDelta()
        if Modifier.ControlModifier in event.modifiers():
            self.axis.zoom(1.3 ** (delta.y() / WHEEL_STEP), self.axis.x_to_time(event.position().x()))
        elif delta.x() or Modifier.ShiftModifier in event.modifiers() or not self.timeline.overflows:
            self.axis.scroll_to(
                self.axis.start - self.axis.visible_seconds * (delta.x() or delta.y()) / WHEEL_STEP / 10
            )
        else:
            event.ignore()


class Ruler(TimelineRow):
    def __init__(self) -> None:
        super().__init__("", 22)
        self.setToolTip("Drag to scrub, or with Shift to select. Ctrl and the wheel zoom.")

    def paint(self, painter: QPainter) -> None:
        axis = self.axis
        step = next(
            (tick for tick in TICK_INTERVALS_SECONDS if tick / axis.visible_seconds * axis.width >= MIN_TICK_SPACING),
            TICK_INTERVALS_SECONDS[-1],
        )
        painter.setPen(QPen(get_muted_color(self), 0))
        for count in range(int(axis.start / step), math.ceil(axis.stop / step)):
            x = axis.time_to_x(float(count * step))
            painter.drawLine(QLineF(x, 12, x, self.height()))
            painter.drawText(QPointF(x + 4, 15), format_time(count * step, (step < 1) + (step < 0.1)))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.axis.width = max(self.width(), 1)
        self.axis.changed.emit()


class Timeline(QFrame):
    """`axis` maps seconds to the rows' pixels. `selection` is the first and last selected frame index, or None."""

    selection_changed = Signal()
    rows_changed = Signal()

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self.axis = TimeAxis(float(player.frame_end_times[-1]), self)
        self.selection: tuple[int, int] | None = None
        self.rows: list[TimelineRow] = []
        self._cursor_frame = 0
        self.ruler = Ruler()
        self._scroll_bar = QScrollBar(Qt.Orientation.Horizontal)
        self._scroll_area = make_scroll_area(body := QWidget())
        self._scroll_area.setMinimumHeight(48)
        self._row_layout = QVBoxLayout(body)
        self._row_layout.addStretch()
        grid = QGridLayout(self)
        grid.addWidget(ruler_row := self._make_row_container(self.ruler), 0, 0, 1, 2)
        grid.addWidget(self._scroll_area, 1, 0, 1, 2)
        grid.setColumnMinimumWidth(0, HEADING_WIDTH)
        grid.addWidget(self._scroll_bar, 2, 1)
        for layout in (grid, self._row_layout):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(0)
        # Keep the ruler as wide as the rows when their vertical scroll bar appears.
        vertical_bar = self._scroll_area.verticalScrollBar()
        vertical_bar.rangeChanged.connect(
            lambda _, maximum: ruler_row.setContentsMargins(0, 0, vertical_bar.sizeHint().width() * (maximum > 0), 0)
        )
        self._scroll_bar.valueChanged.connect(lambda milliseconds: self.axis.scroll_to(milliseconds / 1000))
        self.axis.changed.connect(self._update_scroll_bar)
        player.frame_changed.connect(self._move_cursor)
        self.axis.set_range(0, INITIAL_VISIBLE_SECONDS)

    @property
    def overflows(self) -> bool:
        """Whether the rows need a vertical scroll bar."""
        return self._scroll_area.verticalScrollBar().maximum() > 0

    @property
    def full_height(self) -> int:
        """The height in pixels at which every row is visible."""
        return sum(row.height() for row in (self.ruler, *self.rows)) + self._scroll_bar.sizeHint().height()

    def add_row(self, row: TimelineRow, index: int | None = None) -> None:
        """Insert `row` at `index` from the top, or at the bottom by default."""
        index = len(self.rows) if index is None else min(index, len(self.rows))
        self.rows.insert(index, row)
        self._row_layout.insertWidget(index, self._make_row_container(row))
        self.rows_changed.emit()

    def remove_row(self, row: TimelineRow) -> None:
        """Remove and delete `row`."""
        self.rows.remove(row)
        if container := row.parentWidget():
            self._row_layout.removeWidget(container)
            container.hide()
            container.deleteLater()
        self.rows_changed.emit()

    def select(self, frames: tuple[int, int] | None) -> None:
        self.selection = frames
        self.selection_changed.emit()
        self.update()

    def _make_row_container(self, row: TimelineRow) -> QWidget:
        row.timeline, row.axis = self, self.axis
        layout = QHBoxLayout(container := QWidget())
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(row.heading)
        layout.addWidget(row, 1)
        return container

    def _update_scroll_bar(self) -> None:
        self._scroll_bar.blockSignals(True)
        self._scroll_bar.setRange(0, round(1000 * (self.axis.duration - self.axis.visible_seconds)))
        self._scroll_bar.setPageStep(round(1000 * self.axis.visible_seconds))
        self._scroll_bar.setSingleStep(round(100 * self.axis.visible_seconds))
        self._scroll_bar.setValue(round(1000 * self.axis.start))
        self._scroll_bar.blockSignals(False)
        self.update()

    def _move_cursor(self, frame: int) -> None:
        self.axis.ensure_visible(self.player.time)
        for frame_index in (self._cursor_frame, frame):
            cursor = self.ruler.get_frames_rect(frame_index, frame_index).toAlignedRect()
            for row in (self.ruler, *self.rows):
                row.update(QRect(cursor.left() - 2, 0, cursor.width() + 5, row.height()))
        self._cursor_frame = frame
