"""Plots the leading Aff-SAM coefficients over time, with pyqtgraph."""

import numpy as np
from pyqtgraph import AxisItem, BarGraphItem, GraphicsView, PlotCurveItem, ViewBox, mkPen
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QGuiApplication, QImage, QPainter, QResizeEvent
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from handshape.affsam.model import AffSam
from handshape.geometry import Side
from handshape.intervals import find_true_intervals
from handshape_app.gui.common.icons import array_to_qimage
from handshape_app.gui.common.theme import get_hand_color, get_muted_color, with_opacity
from handshape_app.gui.common.tiles import render_signed_image

# In standard deviations. Values are clipped inside their band, so that adjacent traces never cross.
CLIP_LIMIT, BAND_HEIGHT, TICK_VALUE = 3.2, 7.0, 2
TICK_FONT_PIXELS, TICK_LABEL_WIDTH, NAME_WIDTH, TIME_AXIS_HEIGHT = 9, 27, 20, 16  # pixels


class _CoefficientAxis(AxisItem):
    """The vertical scale, with each coefficient's name and eigenimage to its left."""

    def __init__(self, view_box: ViewBox, band_centers: np.ndarray) -> None:
        super().__init__("left", linkView=view_box, maxTickLength=3)
        self.thumbnails: list[QImage] = []
        labels = {TICK_VALUE: f"+{TICK_VALUE}σ", 0: "", -TICK_VALUE: f"\N{MINUS SIGN}{TICK_VALUE}σ"}
        self.setTicks([[(center + value, label) for center in band_centers for value, label in labels.items()]])

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget) -> None:
        super().paint(painter, option, widget)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.setPen(self.textPen())
        name_left = self.width() - TICK_LABEL_WIDTH - NAME_WIDTH
        for index, thumbnail in enumerate(self.thumbnails):
            band_height = self.height() / len(self.thumbnails)
            size, top = min(band_height - 3, name_left - 4), index * band_height
            painter.drawImage(QRectF(name_left - size - 4, top + (band_height - size) / 2, size, size), thumbnail)
            name_rect = QRectF(name_left, top, NAME_WIDTH, band_height)
            painter.drawText(name_rect, Qt.AlignmentFlag.AlignVCenter, f"λ{index + 1}")


class CoefficientPlot(GraphicsView):
    """Shows `coefficient_count` coefficients of one hand, each in its own horizontal band.

    `axis_width` is in pixels. `time_ticks` are the times and labels of an optional horizontal axis. All bands share
    one curve item, and the axes are cached, so that an update costs little more than stroking two paths.
    """

    def __init__(
        self, side: Side, coefficient_count: int, axis_width: int, time_ticks: list[tuple[float, str]] | None = None
    ) -> None:
        super().__init__(background=None)
        self._side, self._axis_width = side, axis_width
        self._model: AffSam | None = None
        self.band_centers = -BAND_HEIGHT * np.arange(coefficient_count)
        self.view_box = ViewBox(enableMouse=False, enableMenu=False, defaultPadding=0)
        self.view_box.setRange(xRange=(0, 1), yRange=(self.band_centers[-1] - BAND_HEIGHT / 2, BAND_HEIGHT / 2))
        self.value_axis = _CoefficientAxis(self.view_box, self.band_centers)
        self._time_axis = AxisItem("bottom", linkView=self.view_box, maxTickLength=3)
        self._time_axis.setTicks([time_ticks or []])
        self._time_axis.setVisible(bool(time_ticks))
        self.occlusion_bars = BarGraphItem(x0=[], x1=[], y0=0, height=0, pen=mkPen(None))
        self._zero_lines = PlotCurveItem(connect="pairs")
        self.prediction_curve, self.fit_curve = (PlotCurveItem(connect="finite", antialias=True) for _ in range(2))
        for item in (self.occlusion_bars, self._zero_lines, self.prediction_curve, self.fit_curve):
            self.view_box.addItem(item, ignoreBounds=True)
        tick_font = self.font()
        tick_font.setPixelSize(TICK_FONT_PIXELS)
        self.addItem(self.view_box)
        for axis in (self.value_axis, self._time_axis):
            axis.setStyle(tickFont=tick_font, tickTextOffset=1, hideOverlappingLabels=False, autoExpandTextSpace=False)
            axis.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
            self.addItem(axis)
        self.value_axis.setWidth(axis_width)
        self._time_axis.setHeight(TIME_AXIS_HEIGHT)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setInteractive(False)
        self.setToolTip(
            "The leading coefficients, in standard deviations. The gray line is the dynamic prior's prediction. "
            "Occlusions are shaded."
        )
        self._apply_palette()

    def set_model(self, model: AffSam) -> None:
        """Show the eigenimages of `model` beside the bands."""
        if model is not self._model:
            self._model = model
            self.value_axis.thumbnails = [
                array_to_qimage(render_signed_image(eigenimage, float(np.abs(eigenimage).max())))
                for eigenimage in model.eigenimages[: len(self.band_centers)]
            ]
            self.value_axis.update()

    def set_time_range(self, start: float, stop: float) -> None:
        self.view_box.setXRange(start, stop)
        self._zero_lines.setData(np.tile([start, stop], len(self.band_centers)), self.band_centers.repeat(2))

    def set_data(
        self, times: np.ndarray, values: np.ndarray, predictions: np.ndarray | None, occluded: np.ndarray
    ) -> None:
        """Plot `values` and `predictions` (N, K), in standard deviations, at `times` (N,). NaN leaves a gap.

        Samples where the mask `occluded` (N,) is true are shaded.
        """
        xs = np.tile(np.append(times, np.nan), len(self.band_centers))
        for curve, samples in ((self.fit_curve, values), (self.prediction_curve, predictions)):
            ys = np.full((len(self.band_centers), len(times) + 1), np.nan)
            if samples is not None:
                ys[:, :-1] = (samples.clip(-CLIP_LIMIT, CLIP_LIMIT) + self.band_centers).T
            curve.setData(xs, ys.ravel())
        edges = np.concatenate([times[:1], (times[1:] + times[:-1]) / 2, times[-1:]])
        starts, stops = edges[find_true_intervals(occluded)].T
        if len(starts):
            bottom, top = self.view_box.viewRange()[1]
            self.occlusion_bars.setOpts(x0=starts, x1=stops, y0=bottom, height=top - bottom)
        self.occlusion_bars.setVisible(len(starts) > 0)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:  # GraphicsView calls this with None from its constructor
            height = self.height() - (TIME_AXIS_HEIGHT if self._time_axis.isVisible() else 0)
            plot_width = self.width() - self._axis_width
            self.view_box.setGeometry(self._axis_width, 0, plot_width, height)
            self.value_axis.setGeometry(0, 0, self._axis_width, height)
            self._time_axis.setGeometry(self._axis_width, height, plot_width, TIME_AXIS_HEIGHT)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and hasattr(self, "fit_curve"):
            self._apply_palette()

    def _apply_palette(self) -> None:
        palette, muted = QGuiApplication.palette(), get_muted_color(self)
        self.setBackground(palette.base().color())
        self.fit_curve.setPen(mkPen(get_hand_color(self._side)))
        self.prediction_curve.setPen(mkPen(with_opacity(muted, 0.5)))
        self._zero_lines.setPen(mkPen(palette.mid().color()))
        self.occlusion_bars.setOpts(brush=with_opacity(muted, 0.22))
        for axis in (self.value_axis, self._time_axis):
            axis.setPen(palette.mid().color())
            axis.setTextPen(muted)
