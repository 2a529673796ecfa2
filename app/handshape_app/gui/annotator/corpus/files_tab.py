"""The files of the corpus, with their progress."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QHeaderView, QVBoxLayout, QWidget

from handshape.annotation.corpus_index import CorpusFile
from handshape_app.gui.annotator.corpus.navigator import CorpusNavigator
from handshape_app.gui.annotator.record_widgets import RecordTable
from handshape_app.gui.annotator.review import count_coded_signs, load_review_scope
from handshape_app.gui.common.dialogs import format_count
from handshape_app.gui.common.preferences import Preferences
from handshape_app.gui.common.widgets import make_secondary_label

CONTINUE_KEY = "annotator/continue"


class FilesTab(QWidget):
    def __init__(self, navigator: CorpusNavigator) -> None:
        super().__init__()
        self._navigator, self._corpus = navigator, navigator.corpus
        self._scope = load_review_scope()
        self.table = RecordTable(["File", "Coded"], self._format_file)
        self.table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Fixed)
        self.table.setColumnWidth(1, self.fontMetrics().horizontalAdvance("999 of 999"))
        self.summary_label = make_secondary_label(wrap=True)
        self.continue_checkbox = QCheckBox("Continue in the next file")
        self.continue_checkbox.setToolTip("After a file's last decision, save it and open the next unfinished one")
        self.continue_checkbox.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.continue_checkbox.setChecked(Preferences().get_bool(CONTINUE_KEY, True))
        column = QVBoxLayout(self)
        for widget in self.table, self.summary_label, self.continue_checkbox:
            column.addWidget(widget)
        self.continue_checkbox.toggled.connect(lambda is_checked: Preferences().setValue(CONTINUE_KEY, is_checked))
        self.table.record_activated.connect(lambda file: navigator.open_file(file.path))
        for signal in self._corpus.loaded, self._corpus.file_changed, navigator.annotator_changed:
            signal.connect(self.refresh)

    def refresh(self) -> None:
        self._scope = load_review_scope()
        index, scroll_position = self._corpus.index, self.table.verticalScrollBar().value()
        self.table.set_records(files := list(index.files) if index else [])
        self.table.verticalScrollBar().setValue(scroll_position)
        for row, file in enumerate(files):
            if file.path == self._navigator.path:
                self.table.selectRow(row)
        coded_count, sign_count = (
            sum(count_coded_signs(file, self._scope) for file in files),
            sum(file.sign_count for file in files),
        )
        summary = f"{coded_count:,} of {sign_count:,} coded, in {format_count(len(files), 'file')}"
        self.summary_label.setText(summary if index else "Reading the corpus…")

    def _format_file(self, file: CorpusFile) -> tuple[str, str, str]:
        directory = self._corpus.directory
        name = file.path.relative_to(directory) if directory and file.path.is_relative_to(directory) else file.path
        if file.error:
            return str(name), "error", file.error
        coded_count = count_coded_signs(file, self._scope)
        progress = "✓" if coded_count >= file.sign_count else f"{coded_count} of {file.sign_count}"
        return str(name), progress if file.sign_count else "", ""
