"""The dock that holds the corpus view, and its menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget

from handshape.media import Media
from handshape_app.gui.annotator.annotator import Annotator
from handshape_app.gui.annotator.corpus.adjudication_tab import AdjudicationTab
from handshape_app.gui.annotator.corpus.files_tab import FilesTab
from handshape_app.gui.annotator.corpus.navigator import CorpusNavigator
from handshape_app.gui.annotator.corpus.search_tab import SearchTab
from handshape_app.gui.annotator.corpus_state import CorpusState
from handshape_app.gui.annotator.menu import Command
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.widgets import MessageBanner, escape_menu_text

DOCK_WIDTH = 270  # pixels


class CorpusDock(QDockWidget):
    """Hidden until a directory is opened, or the user asks for the corpus of the open file.

    `open_annotations(eaf_path, media)` opens a file in `window`, which passes each new annotator to `attach`.
    """

    def __init__(
        self, window: QMainWindow, banner: MessageBanner, open_annotations: Callable[[Path, Media], object]
    ) -> None:
        super().__init__("Corpus", window)
        self._window, self._banner = window, banner
        self._opens_first_file = False
        self.corpus = CorpusState(self)
        self.navigator = navigator = CorpusNavigator(self.corpus, open_annotations, window)
        self.files_tab, self.search_tab, self.adjudication_tab = (
            FilesTab(navigator),
            SearchTab(navigator),
            AdjudicationTab(navigator),
        )
        self.tabs = QTabWidget()
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.addTab(self.files_tab, "Files")
        self.tabs.addTab(self.search_tab, "Search")
        self.tabs.addTab(self.adjudication_tab, "Compare")
        self.setWidget(self.tabs)
        self.setFeatures(QDockWidget.DockWidgetFeature.DockWidgetClosable)
        window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self)
        self.hide()
        for signal in self.corpus.failed, navigator.message_emitted:
            signal.connect(banner.show_message)
        self.corpus.loaded.connect(self._handle_loaded)

    def choose_directory(self) -> None:
        if directory := dialogs.choose_directory(self._window, "Open a corpus", self.corpus.directory or Path.cwd()):
            self.open_directory(directory)

    def open_directory(self, directory: Path) -> None:
        """List the files under `directory`, and open the first unfinished one."""
        self._opens_first_file = True
        self.corpus.load(directory)
        self.files_tab.refresh()
        self._reveal_tab(0)

    def show_tab(self, index: int) -> None:
        """Show a tab for the corpus of the open file."""
        self._load_for_open_file()
        self._reveal_tab(index)

    def _load_for_open_file(self) -> None:
        if path := self.navigator.path:
            self.corpus.load_for_file(path)
            self.files_tab.refresh()

    def _reveal_tab(self, index: int) -> None:
        self.tabs.setCurrentIndex(index)
        if self.isHidden():
            self.show()
            self._window.resizeDocks([self], [DOCK_WIDTH], Qt.Orientation.Horizontal)
        if self.tabs.currentWidget() is self.search_tab:
            self.search_tab.query_edits["gloss"].setFocus()
            self.search_tab.query_edits["gloss"].selectAll()

    def attach(self, annotator: Annotator) -> None:
        self.navigator.set_annotator(annotator)
        if self.isVisible():
            self._load_for_open_file()
        annotator.editor.review_finished.connect(self._continue_review)
        annotator.session.suggestions_updated.connect(self._prefetch)
        choose = self.adjudication_tab.choose
        annotator.menu.add_corpus_commands(
            Command("Files", partial(self.show_tab, 0), ["Ctrl+Shift+K"]),
            Command("Search…", partial(self.show_tab, 1), ["Ctrl+F"]),
            Command("Compare with a second coding…", partial(self.show_tab, 2)),
            Command("Next file, hit or disagreement", partial(self._step, 1), ["Ctrl+PgDown"]),
            Command("Previous file, hit or disagreement", partial(self._step, -1), ["Ctrl+PgUp"]),
            Command("Keep the first coder's label", partial(choose, 0), ["Alt+1"]),
            Command("Take the second coder's label", partial(choose, 1), ["Alt+2"]),
        )

    def shutdown(self) -> None:
        self.search_tab.stop()
        self.adjudication_tab.stop()
        self.navigator.close()
        self.corpus.close()

    @property
    def _continues_review(self) -> bool:
        return self.files_tab.isVisible() and self.files_tab.continue_checkbox.isChecked()

    def _continue_review(self) -> None:
        if self._continues_review:
            self.navigator.continue_review()

    def _prefetch(self) -> None:
        if self.files_tab.isVisible():
            self.navigator.prefetch_next_track()

    def _step(self, step: int) -> None:
        tab = next((tab for tab in (self.search_tab, self.adjudication_tab) if tab.isVisible()), None)
        if tab and tab.table.records:
            tab.table.activate_adjacent(step)
        elif self.corpus.index and (path := self.navigator.path) and self.corpus.contains(path):
            self.navigator.open_adjacent(step)
        else:
            self.show_tab(0)

    def _handle_loaded(self) -> None:
        index = self.corpus.get_index()
        self.setWindowTitle(escape_menu_text(index.directory.name))
        if self._opens_first_file:
            self._opens_first_file = False
            readable = (file for file in index.files if not file.error)
            if self.navigator.path and self.corpus.contains(self.navigator.path):
                return
            if file := self.navigator.find_next_unfinished() or next(readable, None):
                self.navigator.open_file(file.path)
            else:
                self._banner.show_message(f"{index.directory} has no readable ELAN files or videos.")
