"""Shows the Aff-SAM's mean and eigenimages, with a slider for each coefficient."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QPushButton, QSlider, QVBoxLayout, QWidget

from handshape.affsam.model import AffSam
from handshape.geometry import Side
from handshape.results.state import FrameState
from handshape_app.gui.common.tiles import ImageTile, render_sa_image, render_signed_image
from handshape_app.gui.common.widgets import make_plain_label, make_scroll_area, make_secondary_label

SLIDER_RANGE = 4  # standard deviations on either side of the mean
STEPS_PER_DEVIATION = 100
THUMBNAIL_SIZE = 44  # pixels


class ModelExplorer(QWidget):
    def __init__(self, model: AffSam) -> None:
        super().__init__()
        self._state: FrameState | None = None
        self.mean_tile = ImageTile("Mean", "The mean SA image", max_size=150)
        self.result_tile = ImageTile(
            "Mean + Σ λ A", "The mean, and each eigenimage times its coefficient", max_size=150
        )
        self.reset_button = QPushButton("Reset")
        self.reset_button.clicked.connect(lambda: self.set_coefficients(np.zeros(len(model.standard_deviations))))
        self.copy_buttons = {side: QPushButton(f"As the {side} hand") for side in (Side.RIGHT, Side.LEFT)}
        buttons = QVBoxLayout()
        for side, button in self.copy_buttons.items():
            button.clicked.connect(lambda _=False, side=side: self._copy_coefficients(side))
            buttons.addWidget(button)
        buttons.addWidget(self.reset_button)
        buttons.addStretch()
        top = QHBoxLayout()
        top.addWidget(self.mean_tile, 1)
        top.addWidget(self.result_tile, 1)
        top.addLayout(buttons)

        grid = QGridLayout(rows := QWidget())
        grid.setVerticalSpacing(2)
        self.sliders = [QSlider(Qt.Orientation.Horizontal) for _ in model.standard_deviations]
        self._value_labels = [make_secondary_label() for _ in model.standard_deviations]
        self._tiles = [ImageTile(max_size=THUMBNAIL_SIZE) for _ in model.standard_deviations]
        for row, (tile, slider) in enumerate(zip(self._tiles, self.sliders, strict=True)):
            tile.setFixedSize(THUMBNAIL_SIZE, THUMBNAIL_SIZE)
            slider.setRange(-SLIDER_RANGE * STEPS_PER_DEVIATION, SLIDER_RANGE * STEPS_PER_DEVIATION)
            slider.setSingleStep(STEPS_PER_DEVIATION // 10)
            slider.setPageStep(STEPS_PER_DEVIATION)
            slider.setAccessibleName(f"λ{row + 1}")
            slider.valueChanged.connect(self._show_result)
            for column_index, widget in enumerate(
                (tile, make_plain_label(f"λ{row + 1}"), slider, self._value_labels[row])
            ):
                grid.addWidget(widget, row, column_index)
        grid.setContentsMargins(0, 0, 4, 0)
        grid.setColumnMinimumWidth(0, THUMBNAIL_SIZE)
        grid.setColumnMinimumWidth(3, self.fontMetrics().horizontalAdvance("+0.0 σ") + 4)
        column = QVBoxLayout(self)
        column.addLayout(top)
        column.addWidget(make_scroll_area(rows), 1)
        self.set_frame_state(None)
        self.show_model(model)

    def show_model(self, model: AffSam) -> None:
        """Show `model`, which must have as many eigenimages as the current one, as an adapted model does."""
        self._model, variances = model, model.standard_deviations**2
        self.mean_tile.show_array(render_sa_image(model.mean))
        for row, (tile, eigenimage) in enumerate(zip(self._tiles, model.eigenimages, strict=True)):
            tile.show_array(render_signed_image(eigenimage, float(np.abs(eigenimage).max())))
            tile.setToolTip(f"Eigenimage {row + 1}: {variances[row] / variances.sum():.1%} of the model's variance")
        self._show_result()

    @property
    def coefficients(self) -> np.ndarray:
        return (
            np.array([slider.value() for slider in self.sliders])
            / STEPS_PER_DEVIATION
            * self._model.standard_deviations
        )

    def set_coefficients(self, coefficients: np.ndarray) -> None:
        for slider, value in zip(self.sliders, coefficients / self._model.standard_deviations, strict=True):
            slider.blockSignals(True)
            slider.setValue(round(value * STEPS_PER_DEVIATION))
            slider.blockSignals(False)
        self._show_result()

    def set_frame_state(self, state: FrameState | None) -> None:
        """Enable copying the coefficients of the hands in `state` to the sliders."""
        self._state = state
        for side, button in self.copy_buttons.items():
            button.setEnabled(bool(state and getattr(state, side).hand))

    def _copy_coefficients(self, side: Side) -> None:
        self.set_coefficients(getattr(self._state, side).hand.coefficients)

    def _show_result(self) -> None:
        self.result_tile.show_array(render_sa_image(self._model.reconstruct(self.coefficients)))
        for slider, label in zip(self.sliders, self._value_labels, strict=True):
            label.setText(f"{slider.value() / STEPS_PER_DEVIATION:+z.1f} σ")
