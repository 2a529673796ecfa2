"""The corpus that the open file belongs to: its index, lexicon and inventory."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from handshape.annotation.corpus_index import CorpusIndex, find_corpus_directory
from handshape.annotation.document import Document
from handshape.annotation.lexicon import EMPTY_LEXICON, Lexicon
from handshape.errors import HandshapeError
from handshape_app.gui.common.tasks import BackgroundTask


class CorpusState(QObject):
    """Outlives the annotators of a window. `index` is None while no corpus is loaded.

    `loaded` is emitted when `index` is replaced, `tables_changed` when the lexicon table or the inventory changes,
    and `file_changed` with the path of a file whose entry has changed.
    """

    loaded = Signal()
    tables_changed = Signal()
    file_changed = Signal(object)
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.directory: Path | None = None
        self.index: CorpusIndex | None = None
        self._task: BackgroundTask | None = None

    @property
    def busy(self) -> bool:
        return bool(self._task and self._task.running)

    def contains(self, path: Path) -> bool:
        return self.directory is not None and path.absolute().is_relative_to(self.directory)

    def get_directory(self, eaf_path: Path) -> Path:
        """Return the directory whose inventory applies to `eaf_path`."""
        return self.directory if self.directory and self.contains(eaf_path) else eaf_path.parent

    def load(self, directory: Path) -> None:
        """Index `directory` on a worker thread."""
        self.close()
        self.directory, self.index = directory.absolute(), None
        self._task = BackgroundTask(lambda _: CorpusIndex.open(directory.absolute()), self, self._task)
        self._task.done.connect(self._set_index)
        self._task.failed.connect(self.failed)

    def load_for_file(self, eaf_path: Path) -> None:
        """Load the corpus of `eaf_path`, unless the current one contains it."""
        if not self.contains(eaf_path):
            self.load(find_corpus_directory(eaf_path))

    def get_lexicon(self, document: Document) -> Lexicon:
        if self.index and document.is_by_sign and self.contains(document.path):
            return self.index.get_lexicon(document)
        return EMPTY_LEXICON

    def update_document(self, document: Document) -> None:
        """Bring the index up to date with an open document, its unsaved changes included."""
        if self.index and self.contains(document.path):
            self.index.update_document(document)
            self.file_changed.emit(document.path)

    def update_file(self, path: Path) -> None:
        """Read a file from disk again."""
        if self.index and self.contains(path):
            self.index.update_file(path)
            self.file_changed.emit(path)

    def get_index(self) -> CorpusIndex:
        """Return `index`, or raise `HandshapeError` if there is none yet."""
        if self.index is None:
            raise HandshapeError("The corpus has not been read yet. Try again in a moment.")
        return self.index

    def reload_tables(self) -> None:
        if self.index:
            self.index.reload_tables()
        self.tables_changed.emit()

    def close(self) -> None:
        if self._task:
            self._task.cancel()

    def _set_index(self, index: CorpusIndex) -> None:
        self.index = index
        self.loaded.emit()
