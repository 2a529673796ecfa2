"""The timeline rows that show each hand's status, labels and coefficients."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QHelpEvent, QPainter, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QToolTip

from handshape.geometry import Side
from handshape.intervals import find_true_intervals
from handshape_app.gui.common.coefficient_plot import CoefficientPlot
from handshape_app.gui.common.theme import get_hand_color, with_opacity
from handshape_app.gui.common.widgets import escape_tooltip
from handshape_app.gui.inspector.summary import PLOTTED_COEFFICIENT_COUNT, TrackSummary
from handshape_app.gui.playback.timeline import HEADING_WIDTH, TimelineRow

COEFFICIENT_HEIGHT = 26  # pixels
PIN_MARKER = QPolygonF([QPointF(-5, 0), QPointF(5, 0), QPointF(0, 8)])


class TrackRow(TimelineRow):
    """Draws a `TrackSummary` into a pixmap, which is reused while only the cursor moves.

    The drawing time depends on the row's width, and hardly on the video's length.
    """

    def __init__(self, title: str, height: int, side: Side) -> None:
        super().__init__(title, height)
        self.side = side
        self.summary: TrackSummary | None = None
        self._pixmap = QPixmap()
        self._cache_key: tuple = ()

    def refresh(self) -> None:
        self._cache_key = ()
        self.update()

    def paint(self, painter: QPainter) -> None:
        ratio = self.devicePixelRatio()
        cache_key = self.axis.start, self.axis.stop, self.size(), ratio, self.palette().base().color()
        if cache_key != self._cache_key:
            self._pixmap, self._cache_key = QPixmap(self.size() * ratio), cache_key
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(self._pixmap) as pixmap_painter:
                pixmap_painter.setFont(self.font())
                self._draw_all(pixmap_painter)
        painter.drawPixmap(0, 0, self._pixmap)

    def _draw_all(self, painter: QPainter) -> None:
        player = self.timeline.player
        tracked_count = len(self.summary.present) if self.summary else 0
        first, last = (
            player.time_to_frame(self.axis.start),
            min(player.time_to_frame(self.axis.stop) + 1, tracked_count - 1),
        )
        if self.summary and first <= last:
            # A bin is one frame or, if frames are narrower than a pixel, all frames of one pixel.
            edges = player.media.times.searchsorted(self.axis.x_to_time(np.arange(self.width() + 1.0)))
            self.draw(painter, self.summary, np.unique(np.clip([first, *edges.tolist(), last + 1], first, last + 1)))
        if tracked_count <= player.last_frame_index:
            untracked_rect = self.get_frames_rect(tracked_count, player.last_frame_index)
            painter.fillRect(untracked_rect, with_opacity(self.palette().mid().color(), 0.45))

    def draw(self, painter: QPainter, summary: TrackSummary, bin_edges: np.ndarray) -> None:
        """Draw the row. `bin_edges` holds the first frame index of each visible bin, followed by the stop index."""
        raise NotImplementedError


class StatusRow(TrackRow):
    def __init__(self, side: Side) -> None:
        super().__init__(f"{side.capitalize()} hand", 26, side)
        self.blind = False
        self.pinned_intervals: list[range] = []

    def draw(self, painter: QPainter, summary: TrackSummary, bin_edges: np.ndarray) -> None:
        color = get_hand_color(self.side)
        hatching = QBrush(with_opacity(color, 0.9), Qt.BrushStyle.BDiagPattern)
        layers = [(summary.present, QBrush(with_opacity(color, 0.2))), (summary.occluded, hatching)]
        if not self.blind:
            layers.insert(1, (summary.labels != "", QBrush(with_opacity(color, 0.3))))
        for flags, brush in layers:
            for start, stop in bin_edges[
                find_true_intervals(np.logical_or.reduceat(flags[: bin_edges[-1]], bin_edges[:-1]))
            ].tolist():
                painter.fillRect(self.get_frames_rect(start, stop - 1).adjusted(0, 3, 0, -4), brush)
        if not self.blind:
            self._draw_labels(painter, summary)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(self.palette().base().color(), 1))
        painter.setBrush(self.palette().text())
        for frames in self.pinned_intervals:
            xs = [self.get_frames_rect(frame, frame).center().x() for frame in (frames[0], frames[-1])]
            painter.fillRect(QRectF(xs[0], 0, xs[1] - xs[0], 3), self.palette().text())
            for x in set(xs):
                painter.drawPolygon(PIN_MARKER.translated(x, 0))

    def _draw_labels(self, painter: QPainter, summary: TrackSummary) -> None:
        player, runs = self.timeline.player, summary.label_run_starts
        lefts = self.axis.time_to_x(player.media.times[runs[:-1]]).clip(0, self.width())
        rights = self.axis.time_to_x(player.frame_end_times[runs[1:] - 1]).clip(0, self.width())
        painter.setPen(self.palette().text().color())
        for run in np.flatnonzero(rights - lefts > 5).tolist():
            if label := summary.labels[runs[run]]:
                rect = QRectF(lefts[run], 0, rights[run] - lefts[run], self.height() - 1)
                for edge in (rect.left(), rect.right()):
                    painter.fillRect(QRectF(edge - 0.5, 3, 1, self.height() - 7), self.palette().base())
                if painter.fontMetrics().horizontalAdvance(label) < rect.width():
                    painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, label)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (summary := self.summary):
            frame = self.timeline.player.time_to_frame(self.axis.x_to_time(float(event.x())))
            if frame < len(summary.present):
                status = "occluded" if summary.occluded[frame] else "tracked" if summary.present[frame] else "absent"
                parts = [f"Frame {frame}", status, "" if self.blind else summary.labels[frame]]
                if any(frame in frames for frames in self.pinned_intervals):
                    parts.append("pinned")
                QToolTip.showText(event.globalPos(), escape_tooltip(", ".join(filter(None, parts))), self)
                return True
        return super().event(event)


class CoefficientRow(TrackRow):
    """Renders a `CoefficientPlot` into the row's pixmap, and the plot's axis into `heading`."""

    def __init__(self, side: Side) -> None:
        super().__init__("", COEFFICIENT_HEIGHT * PLOTTED_COEFFICIENT_COUNT, side)
        self.setAccessibleName(f"The {side} hand's coefficients")
        self.plot = CoefficientPlot(side, PLOTTED_COEFFICIENT_COUNT, HEADING_WIDTH)
        self.plot.setParent(self)
        self.plot.hide()
        self.heading.setIndent(0)
        self.setToolTip(self.plot.toolTip())

    def draw(self, painter: QPainter, summary: TrackSummary, bin_edges: np.ndarray) -> None:
        player, starts = self.timeline.player, bin_edges[:-1]
        first, stop = bin_edges[0], bin_edges[-1]
        times = (player.media.times[starts] + player.frame_end_times[bin_edges[1:] - 1]) / 2
        values, predictions = summary.coefficients[first:stop], None
        occluded = np.logical_or.reduceat(summary.occluded[first:stop], starts - first)
        if len(starts) < len(values):  # each pixel shows the minimum and maximum of its frames
            extremes = [extreme.reduceat(values, starts - first) for extreme in (np.fmin, np.fmax)]
            values = np.stack(extremes, axis=1).reshape(-1, PLOTTED_COEFFICIENT_COUNT)
            times, occluded = times.repeat(2), occluded.repeat(2)
        else:
            predictions = summary.predict_coefficients(first, stop)
        self.plot.resize(HEADING_WIDTH + self.width(), self.height())
        self.plot.set_model(summary.settings.affsam)
        self.plot.set_time_range(self.axis.start, self.axis.stop)
        self.plot.set_data(times, values, predictions, occluded)
        pixmap = self.plot.grab()
        painter.drawPixmap(-HEADING_WIDTH, 0, pixmap)
        self.heading.setPixmap(pixmap.copy(0, 0, round(HEADING_WIDTH * pixmap.devicePixelRatio()), pixmap.height()))
