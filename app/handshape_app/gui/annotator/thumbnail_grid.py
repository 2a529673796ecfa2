"""The gallery's grid of thumbnails, with a header cell before each group."""

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    QSize,
    Qt,
)
from PySide6.QtGui import QPainter, QPen, QPixmap
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from handshape.annotation.metadata import format_annotation_text
from handshape.elan.time_map import format_timecode
from handshape_app.gui.annotator.grouping import GalleryGroup, GalleryItem
from handshape_app.gui.annotator.painting import draw_elided_text, format_caption, paint_annotation, paint_flag
from handshape_app.gui.annotator.thumbnails import ThumbnailLoader, ThumbnailRequest
from handshape_app.gui.common.theme import ALERT_COLOR, get_hand_color, get_muted_color, with_opacity
from handshape_app.gui.common.widgets import escape_tooltip

IMAGE_SIZE, CAPTION_HEIGHT, GLOSS_HEIGHT, MARGIN = 96, 22, 16, 5  # pixels
Index = QModelIndex | QPersistentModelIndex
SelectionFlag = QItemSelectionModel.SelectionFlag
NO_PARENT = QModelIndex()


def _format_description(cell: GalleryGroup | GalleryItem) -> str:
    if isinstance(cell, GalleryGroup):
        return f"{cell.name}: {', '.join(cell.count_texts)}. Click to select them all."
    annotation = cell.annotation
    parts = cell.gloss, cell.session.document.path.name, f"{annotation.side} hand", annotation.sign and annotation.field
    location = ", ".join([*filter(None, parts), format_timecode(annotation.start)])
    text = f"{format_annotation_text(annotation) or 'No label yet'} ({location})"
    return f"{text}. Unlike the rest of its group." if cell.is_outlier else text


class _CellModel(QAbstractListModel):
    """`cells` holds each group followed by its items."""

    def __init__(self, parent: QListView) -> None:
        super().__init__(parent)
        self.cells: list[GalleryGroup | GalleryItem] = []

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.cells)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.ToolTipRole:
            return escape_tooltip(_format_description(self.cells[index.row()]))
        return _format_description(self.cells[index.row()]) if role == Qt.ItemDataRole.AccessibleTextRole else None


class _CellDelegate(QStyledItemDelegate):
    def __init__(self, grid: "ThumbnailGrid") -> None:
        super().__init__(grid)
        self._grid = grid

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return QSize(IMAGE_SIZE + 2 * MARGIN, IMAGE_SIZE + CAPTION_HEIGHT + GLOSS_HEIGHT + 2 * MARGIN)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cell, rect = self._grid.cells[index.row()], QRectF(option.rect)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        if isinstance(cell, GalleryGroup):
            self._paint_header(painter, rect.adjusted(MARGIN + 10, MARGIN, 0, -MARGIN), cell)
        else:
            self._paint_item(painter, rect, cell, QStyle.StateFlag.State_Selected in option.state)
        painter.restore()

    def _paint_header(self, painter: QPainter, rect: QRectF, group: GalleryGroup) -> None:
        palette = self._grid.palette()
        painter.fillRect(rect, palette.alternateBase())
        painter.fillRect(QRectF(rect.x(), rect.y(), 3, rect.height()), palette.text())
        line_rect, font = QRectF(rect.x() + 8, rect.y() + 6, rect.width() - 8, 24), painter.font()
        painter.setPen(palette.text().color())
        draw_elided_text(painter, line_rect, group.name, Qt.AlignmentFlag.AlignLeft)
        font.setBold(False)
        painter.setFont(font)
        painter.setPen(get_muted_color(self._grid))
        for line_index, text in enumerate(group.count_texts):
            draw_elided_text(painter, line_rect.translated(0, 26 + 18 * line_index), text, Qt.AlignmentFlag.AlignLeft)

    def _paint_item(self, painter: QPainter, rect: QRectF, item: GalleryItem, is_selected: bool) -> None:
        palette = self._grid.palette()
        if is_selected:
            painter.setPen(QPen(palette.highlight().color(), 2))
            painter.setBrush(with_opacity(palette.highlight().color(), 0.3))
            painter.drawRoundedRect(rect.adjusted(1, 1, -1, -1), 6, 6)
        image_rect = QRectF(rect.x() + MARGIN, rect.y() + MARGIN, IMAGE_SIZE, IMAGE_SIZE)
        painter.fillRect(image_rect, palette.mid())
        if pixmap := self._grid.get_thumbnail(item):
            painter.drawPixmap(image_rect, pixmap, QRectF(pixmap.rect()))
        if item.is_outlier:
            painter.fillRect(badge_rect := QRectF(image_rect.x(), image_rect.y(), 58, 18), ALERT_COLOR)
            painter.setPen(Qt.GlobalColor.white)
            draw_elided_text(painter, badge_rect, "outlier")
        caption_rect = QRectF(image_rect.x(), image_rect.bottom() + 2, IMAGE_SIZE, CAPTION_HEIGHT - 2)
        paint_annotation(painter, caption_rect, item.annotation, get_hand_color(item.annotation.side), palette)
        draw_elided_text(painter, caption_rect, format_caption(item.annotation))
        if item.session.is_flagged(item.annotation):
            paint_flag(painter, caption_rect)
        painter.setFont(self._grid.font())
        painter.setPen(palette.text().color())
        draw_elided_text(painter, QRectF(rect.x(), caption_rect.bottom(), rect.width(), GLOSS_HEIGHT), item.gloss)


class ThumbnailGrid(QListView):
    def __init__(self) -> None:
        super().__init__()
        self._model = _CellModel(self)
        self.thumbnails = ThumbnailLoader(self)
        self.thumbnails.thumbnail_loaded.connect(self.viewport().update)
        self.setModel(self._model)
        self.setItemDelegate(_CellDelegate(self))
        self.setFlow(QListView.Flow.LeftToRight)
        self.setWrapping(True)
        self.setUniformItemSizes(True)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setSelectionRectVisible(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setAccessibleName("Annotations")

    @property
    def cells(self) -> list[GalleryGroup | GalleryItem]:
        return self._model.cells

    @property
    def selected_items(self) -> list[GalleryItem]:
        ranges = self.selectionModel().selection().toList()
        rows = sorted({row for selected in ranges for row in range(selected.top(), selected.bottom() + 1)})
        return [cell for row in rows if isinstance(cell := self.cells[row], GalleryItem)]

    def get_thumbnail(self, item: GalleryItem) -> QPixmap | None:
        """Return the crop of the item's key frame, or None while it is being decoded."""
        request = ThumbnailRequest(item.session.media, item.summary.key_frame, item.summary.box)
        return self.thumbnails.get_thumbnail(request)

    def show_groups(self, groups: list[GalleryGroup]) -> None:
        """Replace the cells, keeping the selection and the scroll position."""
        selected_keys, scroll_position = {item.key for item in self.selected_items}, self.verticalScrollBar().value()
        self._model.beginResetModel()
        self._model.cells = []
        for group in groups:
            self.cells.extend([group, *group.items])
        self._model.endResetModel()
        rows = [
            row for row, cell in enumerate(self.cells) if isinstance(cell, GalleryItem) and cell.key in selected_keys
        ]
        if rows:
            self.selectionModel().setCurrentIndex(self._model.index(rows[0]), SelectionFlag.NoUpdate)
        self._select_rows(rows, SelectionFlag.ClearAndSelect)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scroll_position)

    def select_group(self, index: QModelIndex) -> None:
        """If `index` is a header cell, add its group's items to the selection."""
        if index.isValid() and isinstance(group := self.cells[index.row()], GalleryGroup):
            first_row = index.row() + 1
            self._select_rows(list(range(first_row, first_row + len(group.items))), SelectionFlag.Select)

    def _select_rows(self, rows: list[int], flags: SelectionFlag) -> None:
        """Select the sorted `rows` as contiguous ranges, which is much faster than row by row."""
        selection, row_set = QItemSelection(), set(rows)
        first_rows, last_rows = ([row for row in rows if row + step not in row_set] for step in (-1, 1))
        for first_row, last_row in zip(first_rows, last_rows, strict=True):
            selection.select(self._model.index(first_row), self._model.index(last_row))
        self.selectionModel().select(selection, flags)
