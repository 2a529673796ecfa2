"""The base class of the panels that show one hand."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QScrollArea, QToolButton, QVBoxLayout, QWidget

from handshape.geometry import Side
from handshape.results.state import HandState
from handshape_app.gui.common.icons import make_hand_swatch
from handshape_app.gui.common.widgets import STATUS_TEXTS, make_scroll_area, make_secondary_label


class HandTab(QScrollArea):
    """A side selector above either `content_layout` or `message_label`."""

    side_chosen = Signal(Side)

    def __init__(self) -> None:
        super().__init__()
        make_scroll_area(body := QWidget(), self)
        self.status_label, self.message_label, self._content = (
            make_secondary_label(),
            make_secondary_label(wrap=True),
            QWidget(),
        )
        self.message_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.content_layout = QVBoxLayout(self._content)
        self.content_layout.setContentsMargins(0, 0, 0, 0)
        self.side_buttons = {side: QToolButton() for side in (Side.RIGHT, Side.LEFT)}
        column, group = QVBoxLayout(body), QButtonGroup(self)
        column.addLayout(heading := QHBoxLayout())
        column.addWidget(self._content, 1)
        column.addWidget(self.message_label, 1)
        for side, button in self.side_buttons.items():
            button.setText(f"{side.capitalize()} hand")
            button.setIcon(make_hand_swatch(side))
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setCheckable(True)
            button.clicked.connect(lambda _=False, side=side: self.side_chosen.emit(side))
            group.addButton(button)
            heading.addWidget(button)
        heading.addStretch()
        heading.addWidget(self.status_label)
        self.show_side(Side.RIGHT)
        self.show_message("")

    def show_side(self, side: Side) -> None:
        self.side_buttons[side].setChecked(True)

    def show_message(self, message: str) -> None:
        self.status_label.clear()
        self.message_label.setText(message)
        self._content.hide()
        self.message_label.show()

    def show_content(self, state: HandState) -> None:
        self.status_label.setText(STATUS_TEXTS[state.reason])
        self.message_label.clear()
        self.message_label.hide()
        self._content.show()
