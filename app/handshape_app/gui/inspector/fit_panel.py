"""The Aff-SAM fit of one hand: its images, its energy and the dynamic prior's prediction."""

import math

import numpy as np
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QWidget

from handshape.affsam.dynamics import FitState
from handshape.affsam.fitting import ENERGY_TERMS
from handshape.affsam.model import AffSam
from handshape.geometry import get_affine_scale
from handshape.results.state import HandState
from handshape.tracking.diagnostics import FitDiagnostics
from handshape_app.gui.common.tiles import ImageTile, render_grayscale, render_residual, render_sa_image
from handshape_app.gui.common.widgets import make_plain_label, make_secondary_label
from handshape_app.gui.inspector.charts import TERM_COLORS, EnergyChart, PriorChart
from handshape_app.gui.inspector.hand_tab import HandTab

TILE_TOOLTIPS = {
    "Crop": "The segmenter's input. A left hand is mirrored.",
    "Mask": "The hand's pixels: white where visible, and gray where occluded",
    "SA image": "The shape-appearance image, warped into the model's square",
    "Model": "The reconstruction: the mean, and each eigenimage times its coefficient",
    "Residual": "The SA image minus the reconstruction: red where positive, and blue where negative",
}


def _format_prediction_error(prediction: FitState, result: FitState) -> str:
    shift = math.hypot(*(result.warp[:2, 2] - prediction.warp[:2, 2]))
    rotation = math.degrees(np.angle(complex(*result.warp[:2, 1]) / complex(*prediction.warp[:2, 1])))
    scale_change = get_affine_scale(result.warp) / get_affine_scale(prediction.warp) - 1
    return f"off by {shift:.1f} px, {rotation:+z.0f}°, {scale_change:+z.0%} in size"


class FitPanel(HandTab):
    def __init__(self) -> None:
        super().__init__()
        self.tiles = {name: ImageTile(name, tooltip) for name, tooltip in TILE_TOOLTIPS.items()}
        self.energy_chart, self.prior_chart = EnergyChart(), PriorChart()
        self.prediction_tile = ImageTile("Prior", "The reconstruction that the dynamic prior predicted")
        self.result_tile = ImageTile("Result", "The reconstruction after the fit")
        self.total_energy_label, self.prediction_error_label = make_secondary_label(), make_secondary_label()
        tile_layout = QHBoxLayout()
        for tile in self.tiles.values():
            tile_layout.addWidget(tile, 1)
        grid = QGridLayout()
        for row, (title, note) in enumerate(
            (("Energy", self.total_energy_label), ("Prediction", self.prediction_error_label))
        ):
            grid.addLayout(heading := QHBoxLayout(), 2 * row, 0, 1, 3)
            heading.addWidget(make_plain_label(title, bold=True), 1)
            heading.addWidget(note)
        self._term_labels = [make_secondary_label() for _ in ENERGY_TERMS]
        grid.addLayout(energy_layout := QHBoxLayout(), 1, 0, 1, 3)
        energy_layout.addWidget(self.energy_chart, 1)
        energy_layout.addLayout(self._build_legend())
        widgets: list[QWidget] = [self.prediction_tile, self.result_tile, self.prior_chart]
        for column, widget in enumerate(widgets):
            grid.addWidget(widget, 3, column)
            grid.setColumnStretch(column, 3 if widget is self.prior_chart else 1)
        grid.setVerticalSpacing(2)
        self.content_layout.setSpacing(4)
        self.content_layout.addLayout(tile_layout)
        grid.setRowStretch(1, 1)
        self.content_layout.addLayout(grid, 100)
        self.content_layout.addStretch(1)

    def _build_legend(self) -> QGridLayout:
        """Return the energy terms' colors, names and final values, in the order of their stacking."""
        legend = QGridLayout()
        legend.setContentsMargins(8, 0, 0, 4)
        legend.setHorizontalSpacing(6)
        legend.setVerticalSpacing(0)
        legend.setRowStretch(0, 1)
        for index, (term, color) in enumerate(zip(ENERGY_TERMS, TERM_COLORS, strict=True)):
            widgets = QLabel(f'<font color="{color}">■</font>'), make_secondary_label(term), self._term_labels[index]
            for column, widget in enumerate(widgets):
                legend.addWidget(widget, len(ENERGY_TERMS) - index, column)
        return legend

    def show_fit(self, state: HandState, diagnostics: FitDiagnostics, model: AffSam) -> None:
        self.show_content(state)
        images = (
            diagnostics.crop,
            render_grayscale(np.maximum(diagnostics.visible_mask, 0.45 * diagnostics.amodal_mask)),
            render_sa_image(diagnostics.aligned_image),
            render_sa_image(diagnostics.reconstruction),
            render_residual(diagnostics.residual),
        )
        for tile, image in zip(self.tiles.values(), images, strict=True):
            tile.show_array(image)
        self.energy_chart.show_energies(diagnostics.energies)
        for label, energy in zip(self._term_labels, diagnostics.energies[-1], strict=True):
            label.setText(f"{energy:.4f}")
        self.total_energy_label.setText(
            f"{diagnostics.energies[0].sum():.3f} to {diagnostics.energies[-1].sum():.3f} per pixel"
        )
        prior = diagnostics.prediction
        self.prediction_tile.show_array(render_sa_image(model.reconstruct(prior.coefficients)) if prior else None)
        self.result_tile.show_array(render_sa_image(diagnostics.reconstruction))
        self.prediction_error_label.setText(
            _format_prediction_error(prior, diagnostics.result) if prior else "none: the hand is new here"
        )
        self.prior_chart.show_coefficients(
            state.side,
            diagnostics.result.coefficients / model.standard_deviations,
            prior.coefficients / model.standard_deviations if prior else None,
        )
