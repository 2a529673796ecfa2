"""The commands for the corpus's lexicon and inventory."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from handshape.annotation.lexicon_table import import_lexicon, write_lexicon
from handshape.annotation.tables import EncodingError
from handshape_app.gui.annotator.corpus_state import CorpusState
from handshape_app.gui.common import dialogs

Result = TypeVar("Result")
ENCODINGS = "cp1252", "cp1251", "cp1250", "cp1253", "cp1254", "cp1255", "cp1256", "mac_roman", "gb18030", "shift_jis"
MAX_REPORTED_WARNINGS = 3


def import_table(
    parent: QWidget, title: str, start: Path, filters: str, read: Callable[[Path, str | None], Result]
) -> Result | None:
    """Ask for a file and return `read(path, encoding)`, or None if the user cancels.

    The user is asked for the encoding of a file that is not Unicode.
    """
    name, _ = QFileDialog.getOpenFileName(parent, title, str(start), f"{filters};;All files (*)")
    if not name:
        return None
    try:
        return read(Path(name), None)
    except EncodingError:
        encoding, is_accepted = QInputDialog.getItem(parent, title, "The file is not Unicode. Its encoding:", ENCODINGS)
        return read(Path(name), encoding) if is_accepted else None


def import_corpus_lexicon(parent: QWidget, corpus: CorpusState) -> str:
    """Ask for a table of glosses and handshapes, make it the corpus's lexicon, and return a message."""
    directory = corpus.get_index().directory
    warnings = import_table(
        parent,
        "Import a lexicon",
        directory,
        "Tables (*.csv *.tsv *.txt)",
        lambda path, encoding: import_lexicon(path, directory, encoding),
    )
    if warnings is None:
        return ""
    corpus.reload_tables()
    return "\n".join([f"The lexicon now applies to every file in {directory.name}.", *warnings[:MAX_REPORTED_WARNINGS]])


def export_corpus_lexicon(parent: QWidget, corpus: CorpusState) -> str:
    """Ask for a path, write the usual handshapes of every gloss there, and return a message."""
    index = corpus.get_index()
    if (
        path := dialogs.choose_save_path(parent, "Export the lexicon", index.directory / "lexicon.csv", "Tables")
    ) is None:
        return ""
    write_lexicon(path, index.get_lexicon_entries(), overwrite=True)
    return f"Exported the lexicon to {path}."
