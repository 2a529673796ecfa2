"""One hand's label, status, SA image, reconstruction and scrolling coefficients."""

from collections import deque
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QSizePolicy, QVBoxLayout

from handshape.geometry import Side
from handshape.results.state import HandState, Status
from handshape.tracking.diagnostics import predict_coefficients
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.coefficient_plot import CoefficientPlot
from handshape_app.gui.common.icons import make_hand_swatch
from handshape_app.gui.common.label_card import LabelCard, format_hand_label
from handshape_app.gui.common.tiles import ImageTile, render_sa_image
from handshape_app.gui.common.widgets import STATUS_TEXTS, make_plain_label, make_secondary_label

HISTORY_SECONDS = 5
PLOTTED_COEFFICIENT_COUNT = 4
PLOT_INTERVAL_SECONDS, TEXT_INTERVAL_SECONDS = 1 / 24, 1 / 8
PLOT_AXIS_WIDTH, TILE_SIZE = 82, 76  # pixels
# The columns of a row of `HandPanel.history`. Coefficients are in standard deviations.
TIME, OCCLUDED = 0, 1
FITTED, PREDICTED = slice(2, 2 + PLOTTED_COEFFICIENT_COUNT), slice(2 + PLOTTED_COEFFICIENT_COUNT, None)


class _Fit(NamedTuple):
    time: float
    coefficients: np.ndarray


class HandPanel(QFrame):
    """`history` holds one row for each frame of the last `HISTORY_SECONDS`."""

    def __init__(self, side: Side, app_state: AppState) -> None:
        super().__init__()
        self.setObjectName("card")
        self._side, self._app_state = side, app_state
        self.history: deque[np.ndarray] = deque()
        self._recent_fits: deque[_Fit] = deque(maxlen=3)  # the dynamic prior's window, and the current frame
        self.status_label, self.card = make_secondary_label(), LabelCard(side)
        self.status_label.setAlignment(Qt.AlignmentFlag.AlignRight)
        time_ticks = [(float(-age), f"\N{MINUS SIGN}{age} s") for age in range(1, HISTORY_SECONDS)]
        self.plot = CoefficientPlot(side, PLOTTED_COEFFICIENT_COUNT, PLOT_AXIS_WIDTH, time_ticks)
        self.plot.set_time_range(-HISTORY_SECONDS, 0)
        self.plot.setMinimumHeight(120)
        self.plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.sa_image_tile = ImageTile("SA image", "The hand's shape-appearance image, aligned to the model", TILE_SIZE)
        self.reconstruction_tile = ImageTile("Model", "The model's reconstruction of the SA image", TILE_SIZE)
        self._build_layout()
        self.clear()

    def clear(self) -> None:
        self.history.clear()
        self._recent_fits.clear()
        self._last_plot_time = self._last_text_time = -np.inf
        self._is_plot_empty = False
        self._update_text(HandState(self._side))
        self.status_label.clear()  # no frame has been tracked, so the hand may well be in view
        self._update_plot()

    def show_state(self, time: float, state: HandState, aligned_image: np.ndarray | None) -> None:
        """Add the frame at `time` seconds. `aligned_image` is its SA image, or None to keep the previous one."""
        self._append_history(time, state)
        if state.hand and aligned_image is not None:
            self.sa_image_tile.show_array(render_sa_image(aligned_image))
            reconstruction = self._app_state.settings.affsam.reconstruct(state.hand.coefficients)
            self.reconstruction_tile.show_array(render_sa_image(reconstruction))
        if time - self._last_plot_time >= PLOT_INTERVAL_SECONDS:
            self._last_plot_time = time
            self._update_plot()
        has_new_label = format_hand_label(state) != self.card.name_label.text()
        if has_new_label or time - self._last_text_time >= TEXT_INTERVAL_SECONDS:
            self._last_text_time = time
            self._update_text(state)

    def _append_history(self, time: float, state: HandState) -> None:
        settings, row = self._app_state.settings, np.full(2 + 2 * PLOTTED_COEFFICIENT_COUNT, np.nan)
        row[TIME], row[OCCLUDED] = time, state.status is Status.OCCLUDED
        if state.hand:
            self._recent_fits.append(_Fit(time, state.hand.coefficients))
            times, coefficients = zip(*self._recent_fits, strict=True)
            prediction = predict_coefficients(times, np.array(coefficients), settings)[-1]
            normalized = np.array([state.hand.coefficients, prediction]) / settings.affsam.standard_deviations
            row[FITTED], row[PREDICTED] = normalized[:, :PLOTTED_COEFFICIENT_COUNT]
        else:
            self._recent_fits.clear()
        self.history.append(row)
        while self.history[0][TIME] < time - HISTORY_SECONDS:
            self.history.popleft()

    def _update_plot(self) -> None:
        self.plot.set_model(self._app_state.settings.affsam)
        rows = np.array(self.history).reshape(-1, 2 + 2 * PLOTTED_COEFFICIENT_COUNT)
        was_empty, self._is_plot_empty = self._is_plot_empty, bool(np.isnan(rows[:, FITTED]).all())
        if not (was_empty and self._is_plot_empty):
            ages = rows[:, TIME] - rows[-1:, TIME]
            self.plot.set_data(ages, rows[:, FITTED], rows[:, PREDICTED], rows[:, OCCLUDED] > 0)

    def _update_text(self, state: HandState) -> None:
        self.status_label.setText(STATUS_TEXTS[state.reason])
        self.card.show_state(state, self._app_state.settings.profile)
        if state.hand is None:
            self.sa_image_tile.show_array(None)
            self.reconstruction_tile.show_array(None)

    def _build_layout(self) -> None:
        swatch = QLabel()
        swatch.setPixmap(make_hand_swatch(self._side).pixmap(16))
        column = QVBoxLayout(self)
        column.setContentsMargins(12, 10, 12, 6)
        column.addLayout(heading := QHBoxLayout())
        column.addWidget(self.card)
        column.addLayout(row := QHBoxLayout(), 1)
        heading.addWidget(swatch)
        heading.addWidget(make_plain_label(f"{self._side.capitalize()} hand", bold=True))
        heading.addWidget(self.status_label, 1)
        row.addWidget(self.plot, 1)
        row.addLayout(tile_layout := QVBoxLayout())
        for tile in (self.sa_image_tile, self.reconstruction_tile):
            tile.setFixedWidth(TILE_SIZE)
            tile.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Maximum)
            tile_layout.addWidget(tile)
        tile_layout.addStretch()
