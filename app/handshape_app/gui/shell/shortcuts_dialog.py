"""Lists the shortcuts that are active on the current page."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

GESTURES = {
    "Move a hand": "Drag it, or a corner of its box",
    "Put a hand, or mark it absent": "Right-click the image",
    "Zoom the image": "Wheel, or double-click",
    "Select frames": "Shift and drag in the timeline",
    "Zoom the timeline": "Ctrl and the wheel",
}


class ShortcutsDialog(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Keys")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.tree = QTreeWidget(columnCount=2)
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setAlternatingRowColors(True)
        for action in window.findChildren(QAction):
            owner = action.parent()
            if action.shortcuts() and (not isinstance(owner, QWidget) or owner.isVisible()):
                keys = (key.toString(QKeySequence.SequenceFormat.NativeText) for key in action.shortcuts())
                QTreeWidgetItem(self.tree, [action.iconText(), "  or  ".join(keys)])
        for gesture in GESTURES.items():
            QTreeWidgetItem(self.tree, list(gesture))
        self.tree.resizeColumnToContents(0)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        column.addWidget(self.tree)
        column.addWidget(buttons)
        self.resize(540, 560)
