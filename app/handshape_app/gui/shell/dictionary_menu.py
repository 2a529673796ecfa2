"""The menu that selects the sign dictionary."""

from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from handshape.signs.dictionary import SUFFIX
from handshape_app.gui.common.sign_library import SignLibrary
from handshape_app.gui.common.widgets import ask_for_file, escape_menu_text


class DictionaryMenu(QMenu):
    def __init__(self, library: SignLibrary, parent: QWidget) -> None:
        super().__init__("Sign dictionary", parent)
        self._library, self._window = library, parent.window()
        self._shipped_action = self.addAction("ASL, from PopSign", lambda: library.select_base(None))
        self._file_action = self.addAction("", lambda: library.select_base(library.base_path))
        for action in self._shipped_action, self._file_action:
            action.setCheckable(True)
        self.addAction("Open…", self._choose_file)
        self.aboutToShow.connect(self._refresh)

    def _refresh(self) -> None:
        path = self._library.base_path
        self._shipped_action.setChecked(path is None)
        self._file_action.setChecked(path is not None)
        self._file_action.setVisible(path is not None)
        self._file_action.setText(escape_menu_text(path.name) if path else "")

    def _choose_file(self) -> None:
        path, name_filter = self._library.base_path, f"Sign dictionaries (*{SUFFIX});;All files (*)"
        directory = path.parent if path else Path.cwd()
        ask_for_file(self._window, "Open a sign dictionary", directory, name_filter, self._library.select_base)
