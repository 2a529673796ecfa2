"""A searchable grid of handshape icons."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QSize, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QPixmap
from PySide6.QtWidgets import QApplication, QLineEdit, QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from handshape.annotation.lab_inventory import InventoryEntry, LabInventory
from handshape.annotation.label_index import LabelIndex
from handshape.elan.xml_tree import normalize_text
from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape.inventory import MAX_LABEL_LENGTH, SHAPES
from handshape_app.gui.annotator.inventory_dialogs import NewLabelDialog
from handshape_app.gui.annotator.session import AnnotationSession
from handshape_app.gui.common.icons import make_shape_pixmap
from handshape_app.gui.common.widgets import escape_tooltip

ICON_SIZE = 44  # pixels
MAX_LISTED_LABELS = 300
Key, Modifier = Qt.Key, Qt.KeyboardModifier
HORIZONTAL_STEPS: dict[int, int] = {Key.Key_Left: -1, Key.Key_Right: 1}
ARROW_KEYS = Key.Key_Up, Key.Key_Down, *HORIZONTAL_STEPS
LABEL_ROLE = Qt.ItemDataRole.UserRole


def make_shape_icon(label: str, size: int, session: AnnotationSession) -> QIcon:
    """Return the inventory's icon for `label`, or else an enrolled example, or else a transparent square."""
    settings = session.app_state.settings
    pixmap = make_shape_pixmap(
        settings.resolve_label(session.document.inventory.get_shapes(label)[0]), size, settings.profile
    )
    if pixmap.isNull():
        pixmap = QPixmap(size, size)
        pixmap.fill(Qt.GlobalColor.transparent)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # by default Qt tints a selected icon
    return icon


def get_typed_text(event: QEvent) -> str:
    """Return the character of a key press, or "" for a shortcut or another event. AltGr arrives as Ctrl+Alt."""
    if not isinstance(event, QKeyEvent) or event.type() is not QEvent.Type.KeyPress or event.isAutoRepeat():
        return ""
    has_control, has_alt = Modifier.ControlModifier in event.modifiers(), Modifier.AltModifier in event.modifiers()
    return event.text().strip() if has_control == has_alt and event.text().isprintable() else ""


class LabelPicker(QWidget):
    """`label_chosen` carries a label of the hand `get_side()`. `finished` is emitted to give up keyboard focus."""

    label_chosen = Signal(str)
    finished = Signal()

    def __init__(self, session: AnnotationSession, get_side: Callable[[], Side]) -> None:
        super().__init__()
        self._session, self._get_side = session, get_side
        self.likely_labels: list[str] = []  # offered first when a new name is mapped to a shipped shape
        self._grid_key: object = None  # the inputs from which the grid was last filled
        self.search_box = QLineEdit(placeholderText="Type to find or add a handshape", maxLength=MAX_LABEL_LENGTH)
        self.search_box.setAccessibleName("Find a handshape")
        self.search_box.textChanged.connect(self.refresh)
        self.search_box.installEventFilter(self)
        self.grid = QListWidget()
        self.grid.setViewMode(QListWidget.ViewMode.IconMode)
        self.grid.setMovement(QListWidget.Movement.Static)
        self.grid.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.grid.setIconSize(QSize(ICON_SIZE, ICON_SIZE))
        self.grid.setGridSize(QSize(ICON_SIZE + 20, ICON_SIZE + self.fontMetrics().height() + 8))
        self.grid.setMinimumHeight(self.grid.gridSize().height())
        self.grid.setFrameShape(QListWidget.Shape.NoFrame)
        self.grid.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.grid.setAccessibleName("Handshapes")
        self.grid.itemClicked.connect(self._choose_item)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.search_box)
        column.addWidget(self.grid, 1)

    def start_search(self, text: str = "") -> None:
        self.search_box.setFocus()
        self.search_box.setText(text)

    def refresh(self) -> None:
        label_index, query = self._get_label_index(), normalize_text(self.search_box.text())
        labels = label_index.search(query)[:MAX_LISTED_LABELS]
        if query and not label_index.has_label(query):
            labels.append(query)
        enrolled_labels = set(self._session.app_state.settings.profile.labels) - set(SHAPES)
        if (grid_key := (labels, query, enrolled_labels, label_index.inventory)) == self._grid_key:
            return
        self._grid_key = grid_key
        self.grid.clear()
        for label in labels:
            is_known = label in label_index.labels
            icon = make_shape_icon(label, ICON_SIZE, self._session)
            item = QListWidgetItem(icon, label if is_known else f"+ {label}", self.grid)
            item.setData(LABEL_ROLE, label)
            item.setSizeHint(self.grid.gridSize() - QSize(2, 2))
            tooltip = label_index.get_description(label) if is_known else f"Add “{label}” as a new handshape"
            item.setToolTip(escape_tooltip(tooltip))
        self.grid.setCurrentRow(0 if query else -1)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Route the search box's arrow keys, Enter and Esc to the grid, ahead of the window's shortcuts."""
        if not isinstance(event, QKeyEvent) or event.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier):
            return False
        key = event.key()
        if key not in (*ARROW_KEYS, Key.Key_Escape, Key.Key_Return, Key.Key_Enter):
            return False
        event.accept()
        if event.type() is QEvent.Type.KeyPress:
            if key in HORIZONTAL_STEPS:
                self.grid.setCurrentRow((self.grid.currentRow() + HORIZONTAL_STEPS[key]) % max(self.grid.count(), 1))
            elif key in ARROW_KEYS:
                QApplication.sendEvent(self.grid, event.clone())
            elif key == Key.Key_Escape:
                self._finish_search()
            elif item := self.grid.currentItem():
                self._choose_item(item)
        return True

    def _get_label_index(self) -> LabelIndex:
        return self._session.document.get_label_index(self._get_side())

    def _choose_item(self, item: QListWidgetItem) -> None:
        label = item.data(LABEL_ROLE)
        if label in self._get_label_index().labels or self._add_to_inventory(label):
            self._finish_search()
            self.label_chosen.emit(label)

    def _add_to_inventory(self, label: str) -> bool:
        """Ask what a new `label` means, and store it for the whole corpus. Returns False if the user cancels."""
        document, corpus = self._session.document, self._session.corpus
        likely_shapes = [shape for likely in self.likely_labels for shape in document.inventory.get_shapes(likely)]
        if not (dialog := NewLabelDialog(self, label, likely_shapes)).exec():
            return False
        entry, directory = InventoryEntry(label, dialog.shapes), corpus.get_directory(document.path)
        try:
            # Read again, since another coder may have added names.
            LabInventory.load(document.path.parent).with_entry(entry).save(directory)
        except (OSError, HandshapeError) as error:
            self._session.failed.emit(f"“{label}” applies to this file only: the inventory was not saved. {error}")
        else:
            corpus.reload_tables()
        return True

    def _finish_search(self) -> None:
        self.search_box.clear()
        self.grid.setCurrentRow(-1)
        self.finished.emit()
