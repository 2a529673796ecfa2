"""The dialogs that edit a lab's inventory: the whole table, and one new name."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QHeaderView,
    QListWidget,
    QListWidgetItem,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from handshape.annotation.lab_inventory import InventoryEntry, LabInventory
from handshape.errors import HandshapeError
from handshape.inventory import SHAPES
from handshape_app.gui.annotator.corpus_tables import import_table
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.icons import make_shape_pixmap
from handshape_app.gui.common.widgets import escape_tooltip, make_plain_label, make_secondary_label

ICON_SIZE = 44  # pixels
NEW_SHAPE = "None of these"
SHAPE_SEPARATOR = ";"
Button = QDialogButtonBox.StandardButton


class NewLabelDialog(QDialog):
    """Asks which shipped shapes a new `label` names. `likely_shapes` are listed first."""

    def __init__(self, parent: QWidget, label: str, likely_shapes: Sequence[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle("A new name")
        self.resize(560, 420)
        self.question_label = make_plain_label(
            f"Add “{label}” to the inventory of this corpus. Which of these handshapes is it? "
            f"Select one, or several with Ctrl. Choose “{NEW_SHAPE}” for a shape to be learned from your decisions."
        )
        self.question_label.setWordWrap(True)
        self.shape_list = QListWidget()
        self.shape_list.setViewMode(QListWidget.ViewMode.IconMode)
        self.shape_list.setMovement(QListWidget.Movement.Static)
        self.shape_list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.shape_list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.shape_list.setIconSize(QSize(ICON_SIZE, ICON_SIZE))
        self.shape_list.setGridSize(QSize(ICON_SIZE + 56, ICON_SIZE + self.fontMetrics().height() + 8))
        for name in dict.fromkeys(name for name in (*likely_shapes, *SHAPES) if name in SHAPES):
            item = QListWidgetItem(QIcon(make_shape_pixmap(name, ICON_SIZE)), name, self.shape_list)
            item.setToolTip(escape_tooltip(SHAPES[name].description))
        buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        buttons.addButton(NEW_SHAPE, QDialogButtonBox.ButtonRole.ActionRole).clicked.connect(self._accept_as_new)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        # Enter alone must not add a typo to the whole corpus.
        self._ok_button = buttons.button(Button.Ok)
        self._ok_button.setDefault(True)
        self._ok_button.setEnabled(False)
        self.shape_list.itemSelectionChanged.connect(lambda: self._ok_button.setEnabled(bool(self.shapes)))
        self.shape_list.itemDoubleClicked.connect(self.accept)
        column = QVBoxLayout(self)
        for widget in self.question_label, self.shape_list, buttons:
            column.addWidget(widget)

    @property
    def shapes(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self.shape_list.selectedItems())

    def _accept_as_new(self) -> None:
        self.shape_list.clearSelection()
        self.accept()


class InventoryDialog(QDialog):
    """Once accepted, `inventory` is the edited table, and is saved in `directory`."""

    def __init__(self, parent: QWidget, inventory: LabInventory, directory: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Inventory")
        self.resize(680, 480)
        self.inventory, self._directory = inventory, directory
        self.table = QTableWidget(0, 3)
        self.table.setHorizontalHeaderLabels(["Your name", "Shipped handshapes", "Description"])
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.table.verticalHeader().hide()
        self.message_label = make_plain_label()
        self.message_label.setWordWrap(True)
        buttons = QDialogButtonBox(Button.Save | Button.Cancel)
        commands = {
            "Remove": self._remove_rows,
            "Import…": self._import,
            "Export CSV…": lambda: self._export(".csv"),
            "Export ECV…": lambda: self._export(".ecv"),
        }
        for text, command in commands.items():
            button = buttons.addButton(text, QDialogButtonBox.ButtonRole.ResetRole)
            button.clicked.connect(lambda _=False, command=command: self._run_reporting_errors(command))
        buttons.accepted.connect(lambda: self._run_reporting_errors(self._save))
        buttons.rejected.connect(self.reject)
        advice = (
            f"These names apply to every file in {directory.name}. Separate several handshapes by “{SHAPE_SEPARATOR}”. "
            "A name without any is a new handshape, which is learned from your decisions."
        )
        column = QVBoxLayout(self)
        for widget in make_secondary_label(advice, wrap=True), self.table, self.message_label, buttons:
            column.addWidget(widget)
        self._show_inventory(inventory)
        self.table.itemChanged.connect(self._append_empty_row)

    def _get_cells(self, row: int) -> list[str]:
        return [item.text().strip() if (item := self.table.item(row, column)) else "" for column in range(3)]

    def _append_empty_row(self) -> None:
        """Keep one empty row at the end, for a new entry."""
        if not self.table.rowCount() or any(self._get_cells(self.table.rowCount() - 1)):
            self.table.insertRow(self.table.rowCount())

    def _show_inventory(self, inventory: LabInventory) -> None:
        self.table.setRowCount(0)
        self.table.setRowCount(len(inventory.entries) + 1)
        for row, entry in enumerate(inventory.entries):
            for column, text in enumerate((entry.name, f"{SHAPE_SEPARATOR} ".join(entry.shapes), entry.description)):
                self.table.setItem(row, column, item := QTableWidgetItem(text))
                if column == 1 and entry.shapes:
                    item.setData(Qt.ItemDataRole.DecorationRole, QIcon(make_shape_pixmap(entry.shapes[0], ICON_SIZE)))

    def _read_table(self) -> LabInventory:
        entries: list[InventoryEntry] = []
        for name, shapes_text, description in filter(any, map(self._get_cells, range(self.table.rowCount()))):
            if name in (entry.name for entry in entries):
                raise HandshapeError(f"“{name}” is in the table twice.")
            shapes = tuple(filter(str.strip, shapes_text.split(SHAPE_SEPARATOR)))
            entries.append(InventoryEntry(name, shapes, description))
        return LabInventory().with_entries(entries)

    def _run_reporting_errors(self, command: Callable[[], object]) -> None:
        self.message_label.clear()
        try:
            command()
        except (OSError, HandshapeError) as error:
            self.message_label.setText(str(error))

    def _remove_rows(self) -> None:
        for row in sorted({index.row() for index in self.table.selectedIndexes()}, reverse=True):
            self.table.removeRow(row)
        self._append_empty_row()

    def _import(self) -> None:
        """Add the entries of a file, which replace those of the same name."""
        inventory, filters = self._read_table(), "Inventories (*.csv *.tsv *.txt *.ecv)"
        if (
            imported := import_table(self, "Import an inventory", self._directory, filters, LabInventory.read)
        ) is not None:
            self._show_inventory(inventory.merge(imported))

    def _export(self, suffix: str) -> None:
        inventory, default_path = self._read_table(), self._directory / f"inventory{suffix}"
        if path := dialogs.choose_save_path(self, "Export the inventory", default_path, "Inventories"):
            inventory.write(path, overwrite=True)
            self.message_label.setText(f"Exported to {path}.")

    def _save(self) -> None:
        self.inventory = self._read_table()
        self.inventory.save(self._directory)
        self.accept()
