"""The page that replaces the inspector while no file is open."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QToolButton, QVBoxLayout, QWidget

from handshape_app.gui.common.widgets import escape_menu_text, escape_tooltip, make_plain_label, make_secondary_label
from handshape_resources import DEMO_CLIP_PATH

RECENT_BUTTON_COUNT = 6
CENTER = Qt.AlignmentFlag.AlignHCenter


class StartPage(QWidget):
    def __init__(self, choose_file: Callable[[], object], open_file: Callable[[Path], object]) -> None:
        super().__init__()
        self._paths: list[Path] = []
        self.open_button, self.demo_button = QPushButton("Open…"), QPushButton("Try the demo clip")
        self.open_button.setDefault(True)
        self.open_button.clicked.connect(lambda: choose_file())
        self.demo_button.clicked.connect(lambda: open_file(DEMO_CLIP_PATH))
        self._heading, self.recent_buttons = (
            make_secondary_label("Recent"),
            [QToolButton() for _ in range(RECENT_BUTTON_COUNT)],
        )
        buttons = QHBoxLayout()
        buttons.setAlignment(CENTER)
        buttons.addWidget(self.open_button)
        buttons.addWidget(self.demo_button)
        column = QVBoxLayout(self)
        column.addStretch(2)
        column.addWidget(make_plain_label("Inspect a video, frame by frame", scale=1.8, bold=True), 0, CENTER)
        column.addWidget(
            make_secondary_label("Drop a video, a photo or an ELAN file here. It never leaves this machine."), 0, CENTER
        )
        column.addSpacing(12)
        column.addLayout(buttons)
        column.addSpacing(24)
        column.addWidget(self._heading, 0, CENTER)
        for index, button in enumerate(self.recent_buttons):
            button.clicked.connect(lambda _=False, index=index: open_file(self._paths[index]))
            column.addWidget(button, 0, CENTER)
        column.addStretch(3)

    def show_recent(self, paths: list[Path]) -> None:
        self._paths = paths
        self._heading.setVisible(bool(paths))
        for index, button in enumerate(self.recent_buttons):
            button.setVisible(index < len(paths))
            if index < len(paths):
                button.setText(escape_menu_text(paths[index].name))
                button.setToolTip(escape_tooltip(str(paths[index])))
