"""A hand's label, with its icon and the most probable handshapes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QLabel, QWidget

from handshape.classification.scores import TOP_LABEL_COUNT
from handshape.config.profiles import Profile
from handshape.geometry import Side
from handshape.inventory import SHAPES
from handshape.results.state import HandState
from handshape_app.gui.common.bar_chart import Bar, BarChart
from handshape_app.gui.common.icons import make_shape_pixmap
from handshape_app.gui.common.widgets import AutoFitLabel

ICON_SIZE = 76


def format_hand_label(state: HandState) -> str:
    """Return the label, "?" if it is withheld, or a dash if the hand is absent."""
    return "\N{EN DASH}" if state.hand is None else state.hand.label or "?"


class LabelCard(QWidget):
    def __init__(self, side: Side) -> None:
        super().__init__()
        self.name_label, self.icon_label, self.score_chart = (
            AutoFitLabel(scale=3.8),
            QLabel(),
            BarChart(side, TOP_LABEL_COUNT),
        )
        self.icon_label.setFixedSize(ICON_SIZE, ICON_SIZE)
        self.icon_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.score_chart.setToolTip("The most probable handshapes")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.icon_label)
        row.addWidget(self.name_label, 4)
        row.addWidget(self.score_chart, 5, Qt.AlignmentFlag.AlignVCenter)

    def show_state(self, state: HandState, profile: Profile) -> None:
        label, guesses = (state.hand.label, state.hand.guesses) if state.hand else ("", ())
        if format_hand_label(state) != self.name_label.text():
            self.name_label.setText(format_hand_label(state))
            self.name_label.setEnabled(bool(label))
            self.icon_label.setPixmap(make_shape_pixmap(label, ICON_SIZE, profile))
            self.icon_label.setToolTip(SHAPES[label].description if label in SHAPES else "")
        self.score_chart.side = state.side
        self.score_chart.show_bars(
            [Bar(name, round(probability, 2), f"{probability:.0%}", name == label) for name, probability in guesses]
        )
