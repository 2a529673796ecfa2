"""A window with a thumbnail of every annotation, for finding outliers and labelling in bulk."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QModelIndex, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent, QUndoStack
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QToolBar, QVBoxLayout, QWidget

from handshape.annotation import edits
from handshape.annotation.document import Document
from handshape.annotation.model import Annotation, Change, EditError
from handshape_app.gui.annotator import grouping
from handshape_app.gui.annotator.grouping import GalleryItem
from handshape_app.gui.annotator.label_picker import LabelPicker, get_typed_text
from handshape_app.gui.annotator.record_widgets import QueryEdit
from handshape_app.gui.annotator.session import AnnotationSession, EditCommand
from handshape_app.gui.annotator.session_pool import SessionPool
from handshape_app.gui.annotator.thumbnail_grid import ThumbnailGrid
from handshape_app.gui.common.dialogs import format_count
from handshape_app.gui.common.widgets import MessageBanner, make_action, make_secondary_label, make_spacer

GROUPINGS = {
    "Group by label": grouping.group_by_label,
    "Group by gloss": grouping.group_by_gloss,
    "Group by similarity": grouping.group_by_similarity,
}
LABEL_PICKER_WIDTH = 280  # pixels
REFRESH_DEBOUNCE_MS = 50


class Gallery(QWidget):
    """`item_activated` carries the `GalleryItem` that the user double-clicked."""

    item_activated = Signal(object)

    def __init__(self, pool: SessionPool, undo_stack: QUndoStack, save: Callable[[], object], parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Gallery")
        self.resize(1240, 700)
        self._pool, self._undo_stack = pool, undo_stack
        self._query_descriptor: np.ndarray | None = None
        self.grid, self.banner, self.status_label = ThumbnailGrid(), MessageBanner(), make_secondary_label()
        self.grouping_box = QComboBox(placeholderText="Similar to the selection")
        self.grouping_box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.grouping_box.addItems(list(GROUPINGS))
        self.grouping_box.setCurrentIndex(0)
        self.filter_edit, self.status_box = QueryEdit("Filter: gloss, label, hand, file"), QComboBox()
        self.filter_edit.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.status_box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.status_box.addItems(list(grouping.STATUS_FILTERS))
        self.label_picker = LabelPicker(pool.main_session, lambda: pool.main_session.document.tier_mapping.dominant)
        self.label_picker.setFixedWidth(LABEL_PICKER_WIDTH)
        self._refresh_timer = QTimer(self, interval=REFRESH_DEBOUNCE_MS, singleShot=True)
        self._build_layout(self._build_toolbar(save))

        self._refresh_timer.timeout.connect(self.refresh)
        pool.changed.connect(self._refresh_timer.start)
        pool.message_emitted.connect(self.banner.show_message)
        pool.progress_message.connect(lambda text: self.banner.show_message(text, ("Stop", pool.cancel_loading)))
        self.grouping_box.currentIndexChanged.connect(self._regroup)
        for signal in self.filter_edit.textChanged, self.status_box.currentIndexChanged:
            signal.connect(lambda: self._refresh_timer.start())
        for signal in self.filter_edit.returnPressed, self.filter_edit.cancelled:
            signal.connect(self.grid.setFocus)
        self.label_picker.label_chosen.connect(self.set_label)
        self.label_picker.finished.connect(self.grid.setFocus)
        self.grid.installEventFilter(self)
        self.grid.clicked.connect(self.grid.select_group)
        self.grid.doubleClicked.connect(self._activate_item)
        self.grid.thumbnails.failed.connect(self.banner.show_message)
        self.grid.selectionModel().selectionChanged.connect(self._show_counts)

    def _build_toolbar(self, save: Callable[[], object]) -> QToolBar:
        toolbar, make = QToolBar(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextOnly), partial(make_action, self)
        for widget in self.grouping_box, self.status_box, self.filter_edit:
            toolbar.addWidget(widget)
        toolbar.addAction(make("Find similar", self.find_similar, ["Ctrl+F"], tooltip="Rank by similarity to these"))
        toolbar.addSeparator()
        accept = partial(self._edit_selection, "accept", edits.accept_suggestions)
        delete = partial(self._edit_selection, "delete", edits.delete_annotations)
        toolbar.addAction(make("Accept", accept, ["Return", "Enter"]))
        toolbar.addAction(make("Remove", delete, ["Backspace", "Del"]))
        toolbar.addAction(make("Undo", self._undo_stack.undo, ["Ctrl+Z"]))
        toolbar.addAction(make("Redo", self._undo_stack.redo, ["Ctrl+Shift+Z", "Ctrl+Y"]))
        toolbar.addWidget(make_spacer())
        toolbar.addAction(make("Add a directory…", self._pool.choose_directory, ["Ctrl+O"]))
        toolbar.addAction(make("Save", save, ["Ctrl+S"], tooltip="Save every file that has changed"))
        make("Close", self.close, ["Ctrl+W"])
        return toolbar

    def _build_layout(self, toolbar: QToolBar) -> None:
        body, column = QHBoxLayout(), QVBoxLayout(self)
        body.addWidget(self.grid, 1)
        body.addWidget(self.label_picker)
        column.addWidget(toolbar)
        column.addWidget(self.banner)
        column.addLayout(body, 1)
        column.addWidget(self.status_label)

    def refresh(self) -> None:
        self._refresh_timer.stop()
        if not self.isVisible():
            return
        main_session = self._pool.main_session
        # The labels of other files would bias a blind coder too.
        items = grouping.collect_gallery_items([main_session] if main_session.document.blind else self._pool.sessions)
        items = grouping.filter_items(items, self.filter_edit.text(), self.status_box.currentText())
        if self._query_descriptor is None:
            self.grid.show_groups(GROUPINGS[self.grouping_box.currentText()](items))
        else:
            self.grid.show_groups(grouping.rank_by_similarity(items, self._query_descriptor))
        self.label_picker.refresh()
        self._show_counts()

    def find_similar(self) -> None:
        if items := self.grid.selected_items:
            self._query_descriptor = np.mean([item.summary.descriptor for item in items], axis=0)
            self.grouping_box.setCurrentIndex(-1)
            self._regroup()
        else:
            self.status_label.setText("Select a thumbnail first, to find similar ones.")

    def set_label(self, label: str) -> None:
        self._edit_selection("label", lambda document, annotations: edits.set_label(document, annotations, label))

    def showEvent(self, event: QShowEvent) -> None:
        self.grid.setFocus()
        self._refresh_timer.start()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if text := get_typed_text(event):
            self.label_picker.start_search(text.removeprefix("/"))
        return bool(text)

    def _regroup(self) -> None:
        if self.grouping_box.currentIndex() >= 0:
            self._query_descriptor = None
        self.refresh()
        self.grid.scrollToTop()

    def _edit_selection(self, name: str, plan_change: Callable[[Document, list[Annotation]], Change]) -> None:
        """Edit the selected annotations of every file, as the one undo step `name`."""
        selected: dict[AnnotationSession, list[Annotation]] = defaultdict(list)
        for item in self.grid.selected_items:
            # The displayed annotation is used, so that a label that was just reranked is not accepted unseen.
            latest = item.session.document.annotations.get(item.annotation.id)
            if latest and latest.content == item.annotation.content:
                selected[item.session].append(item.annotation)
        try:
            changes = {session: plan_change(session.document, annotations) for session, annotations in selected.items()}
        except EditError as error:
            self.banner.show_message(str(error))
            return
        if any(changes.values()):
            self._undo_stack.push(EditCommand(name, changes))
            self.refresh()
        elif not selected:
            self.status_label.setText("Select some thumbnails first.")

    def _activate_item(self, index: QModelIndex) -> None:
        if isinstance(item := self.grid.cells[index.row()], GalleryItem):
            self.item_activated.emit(item)

    def _show_counts(self) -> None:
        if items := [cell for cell in self.grid.cells if isinstance(cell, GalleryItem)]:
            video_count = len({item.session for item in items})
            self.status_label.setText(
                f"{format_count(len(items), 'annotation')} in {format_count(video_count, 'video')}, "
                f"{len(self.grid.selected_items):,} selected. "
                "Enter accepts the selected ones, typing labels them, and a double click shows one in its video."
            )
        else:
            self.status_label.setText("Nothing to show: no tracked annotation matches the filters.")
