"""One sign's description and nearest dictionary entries."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QPushButton, QScrollArea, QVBoxLayout, QWidget

from handshape.config.profiles import Profile
from handshape.geometry import Side
from handshape.signs.dictionary import MATCH_COUNT
from handshape.signs.model import Sign, SignHand
from handshape_app.gui.common.bar_chart import Bar, BarChart
from handshape_app.gui.common.icons import make_shape_pixmap
from handshape_app.gui.common.sign_text import SIGN_TYPE_TEXTS, format_handshapes, format_selected_fingers
from handshape_app.gui.common.widgets import (
    AutoFitLabel,
    format_time,
    make_plain_label,
    make_scroll_area,
    make_secondary_label,
)

ICON_SIZE = 44  # pixels
MISSING_TEXT = "\N{EN DASH}"


def _format_hand(hand: SignHand | None) -> str:
    return f"{hand.side}: {format_handshapes(hand)}" if hand else "inactive"


FIELD_FORMATTERS: dict[str, Callable[[Sign], str]] = {
    "Stroke": lambda sign: f"{format_time(sign.start_time, 2)}, {sign.end_time - sign.start_time:.2f} s",
    "Dominant": lambda sign: _format_hand(sign.dominant),
    "Non-dominant": lambda sign: _format_hand(sign.nondominant),
    "Sign type": lambda sign: SIGN_TYPE_TEXTS[sign.sign_type],
    "Location": lambda sign: sign.location.lower(),
    "Selected fingers": format_selected_fingers,
    "Flexion": lambda sign: sign.flexion.replace("Fully", "fully ").lower(),
    "Spread": lambda sign: {"0": "no", "1": "yes"}.get(sign.spread, sign.spread),
    "Thumb position": lambda sign: sign.thumb_position.lower(),
}


class SignPanel(QScrollArea):
    """Shows either one sign or `message_label`. `field_labels` maps each field's title to its value's label."""

    def __init__(self) -> None:
        super().__init__()
        self._sign: Sign | None = None
        self.gloss_label, self.message_label = AutoFitLabel(scale=2), make_secondary_label(wrap=True)
        self.message_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.field_labels = {title: make_plain_label() for title in FIELD_FORMATTERS}
        self.match_chart = BarChart(Side.RIGHT, MATCH_COUNT)
        self.add_button = QPushButton("Add to my dictionary…")
        self._icon_labels, self._content = (QLabel(), QLabel()), QWidget()
        self._build_layout()
        self.show_message("")

    def show_message(self, message: str) -> None:
        self._sign = None
        self.message_label.setText(message)
        self._content.hide()
        self.message_label.show()

    def show_sign(self, sign: Sign, profile: Profile) -> None:
        """`profile` provides the icons of taught handshapes."""
        if sign is self._sign:
            return
        self._sign = sign
        self.gloss_label.setText(sign.gloss or "No close entry")
        self.gloss_label.setEnabled(bool(sign.gloss))
        for label, shape in zip(self._icon_labels, (sign.dominant.start, sign.dominant.end), strict=True):
            label.setPixmap(make_shape_pixmap(shape.label, ICON_SIZE, profile))
        self._icon_labels[1].setVisible(sign.dominant.start.label != sign.dominant.end.label)
        for title, format_field in FIELD_FORMATTERS.items():
            self.field_labels[title].setText(format_field(sign) or MISSING_TEXT)
        self.match_chart.side = sign.dominant.side
        self.match_chart.show_bars(
            [
                Bar(match.gloss, match.confidence, f"{match.confidence:.0%}", match.gloss == sign.gloss)
                for match in sign.matches
            ]
        )
        self.message_label.hide()
        self._content.show()

    def _build_layout(self) -> None:
        make_scroll_area(body := QWidget(), self)
        column = QVBoxLayout(body)
        column.addWidget(self._content, 1)
        column.addWidget(self.message_label, 1)
        content = QVBoxLayout(self._content)
        content.setContentsMargins(0, 0, 0, 0)
        content.addLayout(heading := QHBoxLayout())
        heading.addWidget(self.gloss_label, 1)
        for label in self._icon_labels:
            heading.addWidget(label)
        content.addLayout(columns := QHBoxLayout())
        columns.addLayout(fields := QGridLayout(), 5)
        columns.addSpacing(8)
        columns.addLayout(matches := QVBoxLayout(), 4)
        fields.setVerticalSpacing(5)
        fields.setColumnStretch(1, 1)
        fields.addWidget(make_plain_label("Description", bold=True), 0, 0, 1, 2)
        for row, (title, label) in enumerate(self.field_labels.items(), 1):
            label.setWordWrap(True)
            fields.addWidget(make_secondary_label(title), row, 0, Qt.AlignmentFlag.AlignTop)
            fields.addWidget(label, row, 1)
        fields.setRowStretch(len(self.field_labels) + 1, 1)
        matches.addWidget(make_plain_label("Nearest entries", bold=True))
        matches.addWidget(self.match_chart)
        matches.addWidget(self.add_button)
        matches.addStretch()
        content.addStretch()
