"""The two bar charts of the fit panel."""

import numpy as np
from pyqtgraph import BarGraphItem, PlotCurveItem, PlotWidget, mkPen
from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QGuiApplication

from handshape.affsam.fitting import ENERGY_TERMS
from handshape.geometry import Side
from handshape_app.gui.common.theme import get_hand_color, get_muted_color

TERM_COLORS = ("#7f8ca3", "#2fa883", "#8f6fe0", "#d9b430", "#e06c9a")
COMPARED_COEFFICIENT_COUNT = 10
COEFFICIENT_RANGE = 3.0  # standard deviations on either side of the mean


class _Chart(PlotWidget):
    """A non-interactive plot in the theme's colors."""

    def __init__(self, tooltip: str) -> None:
        super().__init__(background=None, enableMenu=False)
        self.setToolTip(tooltip)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setInteractive(False)
        self.setMinimumHeight(70)
        self.hideButtons()
        self.plotItem.setContentsMargins(0, 5, 0, 0)  # room for the top tick label
        self._apply_palette()

    def sizeHint(self) -> QSize:
        return QSize(200, 76)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() is QEvent.Type.PaletteChange and self.plotItem is not None:
            self._apply_palette()

    def _apply_palette(self) -> None:
        self.setBackground(QGuiApplication.palette().base().color())
        font = self.font()
        font.setPixelSize(10)
        for axis in map(self.getAxis, ("left", "bottom")):
            axis.setPen(QGuiApplication.palette().mid().color())
            axis.setTextPen(get_muted_color(self))
            axis.setStyle(tickFont=font, maxTickLevel=0)


class EnergyChart(_Chart):
    """One stacked bar of energy terms per iteration. `energies` is (iterations + 1, terms)."""

    def __init__(self) -> None:
        super().__init__("The energy per pixel at the start and after each iteration, by term")
        self.energies = np.zeros((0, len(ENERGY_TERMS)))
        self._bars = [BarGraphItem(x=[0], height=0, width=0.76, brush=color, pen=mkPen(None)) for color in TERM_COLORS]
        for bars in self._bars:
            self.addItem(bars)

    def show_energies(self, energies: np.ndarray) -> None:
        self.energies, tops = energies, energies.cumsum(axis=1)
        for bars, heights, term_tops in zip(self._bars, energies.T, tops.T, strict=True):
            bars.setOpts(x=np.arange(len(energies)), y0=term_tops - heights, height=heights)
        self.getAxis("bottom").setTicks([[(index, str(index or "start")) for index in range(len(energies))]])
        self.setRange(xRange=(-0.5, max(len(energies), 4) - 0.5), yRange=(0, 1.08 * tops.max() + 1e-9), padding=0)


class PriorChart(_Chart):
    """The leading coefficients as bars, each with a mark at the dynamic prior's prediction."""

    def __init__(self) -> None:
        super().__init__("λ in standard deviations: bars for the result, and marks for the prior's prediction")
        self.result = np.zeros(0)
        self.prediction: np.ndarray | None = None
        self._bars = BarGraphItem(x=[0], height=0, width=0.56, pen=mkPen(None))
        self._marks = PlotCurveItem(connect="pairs")
        self.addItem(self._bars)
        self.addItem(self._marks)
        self.getAxis("left").setTicks([[(2, "+2σ"), (0, "0"), (-2, "\N{MINUS SIGN}2σ")]])
        self.getAxis("left").setWidth(28)
        self.getAxis("bottom").setTicks(
            [[(index, f"λ{index + 1}") for index in range(0, COMPARED_COEFFICIENT_COUNT, 2)]]
        )
        x_range = -0.5, COMPARED_COEFFICIENT_COUNT - 0.5
        self.setRange(xRange=x_range, yRange=(-COEFFICIENT_RANGE, COEFFICIENT_RANGE), padding=0)

    def show_coefficients(self, side: Side, result: np.ndarray, prediction: np.ndarray | None) -> None:
        """`result` and `prediction` are in standard deviations. `prediction` is None for a new hand."""
        self.result, self.prediction = result[:COMPARED_COEFFICIENT_COUNT], prediction
        xs = np.arange(len(self.result))
        self._bars.setOpts(x=xs, height=self.result, brush=get_hand_color(side))
        self._marks.setVisible(prediction is not None)
        if prediction is not None:
            pen = mkPen(get_muted_color(self), width=2)
            self._marks.setData(np.add.outer(xs, [-0.36, 0.36]).ravel(), prediction[xs].repeat(2), pen=pen)
