"""The table and the text box of the corpus view. Neither lets the annotator's shortcuts act by accident."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QLineEdit, QPushButton, QTableView

from handshape_app.gui.common.widgets import escape_tooltip

Index = QModelIndex | QPersistentModelIndex
NO_PARENT = QModelIndex()
Role = Qt.ItemDataRole
RESERVED_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_Escape


def make_button(text: str, callback: Callable[[], object], tooltip: str = "") -> QPushButton:
    """Return a button that does not take the keyboard focus."""
    button = QPushButton(text)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setToolTip(tooltip)
    button.clicked.connect(lambda: callback())
    return button


class QueryEdit(QLineEdit):
    """Enter emits `returnPressed`, instead of confirming a suggestion, and Esc emits `cancelled`."""

    cancelled = Signal()

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholderText=placeholder, clearButtonEnabled=True)
        self.setAccessibleName(placeholder)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in RESERVED_KEYS:
            if event.type() is QEvent.Type.ShortcutOverride:
                event.accept()
                return True
            if event.type() is QEvent.Type.KeyPress and event.key() == Qt.Key.Key_Escape:
                self.cancelled.emit()
                return True
        return super().event(event)


class _RecordModel(QAbstractTableModel):
    def __init__(
        self, headers: Sequence[str], format_record: Callable[[Any], Sequence[str]], parent: QTableView
    ) -> None:
        super().__init__(parent)
        self.records: Sequence[Any] = ()
        self._headers, self._format_record = headers, format_record

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.records)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(self._headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> str | None:
        return self._headers[section] if role == Role.DisplayRole and orientation is Qt.Orientation.Horizontal else None

    def data(self, index: Index, role: int = Role.DisplayRole) -> str | None:
        if role == Role.DisplayRole:
            return self._format_record(self.records[index.row()])[index.column()]
        if role == Role.ToolTipRole:
            return escape_tooltip(" · ".join(filter(None, self._format_record(self.records[index.row()]))))
        return None


class RecordTable(QTableView):
    """One row for each record, formatted only when visible. `record_activated` carries a clicked record.

    `format_record` returns a text for each header. Any further texts appear only in the tooltip.
    """

    record_activated = Signal(object)

    def __init__(self, headers: Sequence[str], format_record: Callable[[Any], Sequence[str]]) -> None:
        super().__init__()
        self._model = _RecordModel(headers, format_record, self)
        self.setModel(self._model)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setHighlightSections(False)
        self.clicked.connect(lambda index: self.record_activated.emit(self.records[index.row()]))

    @property
    def records(self) -> Sequence[Any]:
        return self._model.records

    @property
    def current_record(self) -> Any:
        """The selected record, or None."""
        return self.records[self.currentIndex().row()] if self.currentIndex().isValid() else None

    def set_records(self, records: Sequence[Any]) -> None:
        self._model.beginResetModel()
        self._model.records = records
        self._model.endResetModel()

    def activate_adjacent(self, step: int) -> bool:
        """Select and activate the next (`step` 1) or previous (-1) record. Returns whether there is one."""
        row = self.currentIndex().row() + step
        if has_row := 0 <= row < len(self.records):
            self.selectRow(row)
            self.record_activated.emit(self.records[row])
        return has_row
