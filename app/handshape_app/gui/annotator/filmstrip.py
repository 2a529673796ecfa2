"""A timeline row with crops of one hand over the current sign."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPen

from handshape.annotation.model import SIGN_FIELDS, Field, Sign, TierRole
from handshape.annotation.track_features import TrackFeatures
from handshape.geometry import Box, Side
from handshape_app.gui.annotator.editor import AnnotationEditor
from handshape_app.gui.annotator.painting import CONFIRMED_TEXT_COLOR, draw_elided_text
from handshape_app.gui.annotator.thumbnails import ThumbnailLoader, ThumbnailRequest
from handshape_app.gui.common.theme import get_hand_color, with_opacity
from handshape_app.gui.playback.timeline import TimelineRow

CELL_SIZE, CAPTION_HEIGHT = 64, 13  # pixels


class Cell(NamedTuple):
    """`rect` shows the frame `frame_index`, which is one of the `frames` that it covers."""

    rect: QRectF
    frame_index: int
    frames: range


class FilmstripRow(TimelineRow):
    """Each cell shows a frame of the interval that it covers. Key frames are outlined, and rest is dimmed."""

    def __init__(self, side: Side, editor: AnnotationEditor) -> None:
        super().__init__("", CELL_SIZE + 1)
        self.setAccessibleName(f"Filmstrip of the {side} hand")
        self.side, self._editor = side, editor
        self._cells: list[Cell] = []  # as last painted
        self.thumbnails = ThumbnailLoader(self)
        for signal in self.thumbnails.thumbnail_loaded, editor.current_changed, editor.session.suggestions_updated:
            signal.connect(self.update)

    def get_cells(self, sign: Sign, key_frames: Iterable[int]) -> list[Cell]:
        """Return the cells of `sign` that are in view. A cell that covers one of `key_frames` shows it."""
        frames = self._editor.time_map.get_frame_range(sign.start, sign.end)
        if not frames:
            return []
        player, cells = self._editor.player, []
        left = self.axis.time_to_x(float(player.media.times[frames[0]]))
        right = self.axis.time_to_x(float(player.frame_end_times[frames[-1]]))
        cell_count = int(np.clip((right - left) // CELL_SIZE, 1, len(frames)))
        cell_width = (right - left) / cell_count
        for index in range(
            max(int(-left / cell_width), 0), min(int((self.width() - left) / cell_width) + 1, cell_count)
        ):
            covered = frames[index * len(frames) // cell_count : (index + 1) * len(frames) // cell_count]
            frame_index = min(set(key_frames).intersection(covered), default=covered[len(covered) // 2])
            x = left + (index + 0.5) * cell_width - CELL_SIZE / 2
            cells.append(Cell(QRectF(x, 0, CELL_SIZE, CELL_SIZE), frame_index, covered))
        return cells

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:  # last, so that the selection and the cursor do not tint the hands
            self._paint_cells(painter)

    def get_frame_at_event(self, event: QMouseEvent) -> int:
        """Return the frame that the cell under the mouse shows, if there is one."""
        frames = (cell.frame_index for cell in self._cells if cell.rect.contains(event.position()))
        return next(frames, super().get_frame_at_event(event))

    def _paint_cells(self, painter: QPainter) -> None:
        self._cells = []
        sign, features = self._editor.sign, self._editor.session.features
        if sign is None or features is None:
            return
        hand, stroke = features.hands[self.side], features.get_stroke(sign)
        key_frames = self._get_key_frames(sign, features)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        self._cells = self.get_cells(sign, key_frames.values())
        for rect, frame_index, covered in self._cells:
            if frame_index >= len(hand.present) or not hand.present[frame_index]:
                continue
            box = Box(*hand.boxes[frame_index].tolist())
            if pixmap := self.thumbnails.get_thumbnail(ThumbnailRequest(self._editor.session.media, frame_index, box)):
                painter.drawPixmap(rect, pixmap, QRectF(pixmap.rect()))
            if fields := [field for field, key_frame in key_frames.items() if key_frame in covered]:
                self._paint_key_frame_mark(painter, rect, "both" if len(fields) > 1 else fields[0].value)
            elif frame_index not in stroke:
                painter.fillRect(rect, with_opacity(self.palette().base().color(), 0.6))

    def _paint_key_frame_mark(self, painter: QPainter, rect: QRectF, caption: str) -> None:
        color, caption_rect = get_hand_color(self.side), rect.adjusted(0, CELL_SIZE - CAPTION_HEIGHT, 0, 0)
        painter.setPen(QPen(color, 3, j=Qt.PenJoinStyle.MiterJoin))
        painter.drawRect(rect.adjusted(1.5, 1.5, -1.5, -1.5))
        painter.fillRect(caption_rect, color)
        painter.setPen(CONFIRMED_TEXT_COLOR)
        draw_elided_text(painter, caption_rect, caption)

    def _get_key_frames(self, sign: Sign, features: TrackFeatures) -> dict[Field, int]:
        """Return the key frame of each of the hand's annotations in `sign`."""
        key_frames = {}
        for field in SIGN_FIELDS:
            annotation = self._editor.document.get_sign_annotation(sign, TierRole(self.side, field))
            if annotation and (summary := features.summarize(annotation)):
                key_frames[field] = summary.key_frame
        return key_frames
