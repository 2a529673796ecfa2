"""Shows the glosses of the latest sign."""

from PySide6.QtWidgets import QFrame, QHBoxLayout, QSizePolicy, QVBoxLayout

from handshape.signs.model import Sign
from handshape_app.gui.common.sign_text import format_summary
from handshape_app.gui.common.widgets import AutoFitLabel, make_plain_label, make_secondary_label

DISPLAYED_MATCH_COUNT = 4
HINT = "Sign, and then rest your hands"


class SignLine(QFrame):
    """`gloss_label` is the recognized gloss, or "?" if no entry is close. `matches_label` lists the nearest ones."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title_label, self.gloss_label = make_secondary_label("Signed"), AutoFitLabel(scale=2)
        self.matches_label, self.description_label = make_plain_label(), make_secondary_label()
        row, details = QHBoxLayout(self), QVBoxLayout()
        row.setContentsMargins(14, 4, 8, 4)
        details.setSpacing(0)
        for label in (self.matches_label, self.description_label):
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            details.addWidget(label)
        row.addWidget(self.title_label)
        row.addSpacing(8)
        row.addWidget(self.gloss_label, 2)
        row.addLayout(details, 5)
        self.clear()

    def clear(self) -> None:
        self.gloss_label.clear()
        self.matches_label.clear()
        self.description_label.setText(HINT)

    def show_sign(self, sign: Sign) -> None:
        self.gloss_label.setText(sign.gloss or "?")
        self.gloss_label.setEnabled(bool(sign.gloss))
        matches = sign.matches[:DISPLAYED_MATCH_COUNT]
        self.matches_label.setText("    ".join(f"{match.gloss} {match.confidence:.0%}" for match in matches))
        self.description_label.setText(format_summary(sign))
