"""An enlarged crop of the active hand in the displayed frame."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from handshape.annotation.track_features import crop_hand
from handshape.geometry import Box
from handshape_app.gui.annotator.editor import AnnotationEditor
from handshape_app.gui.common.icons import array_to_qimage
from handshape_app.gui.common.theme import get_hand_color, get_muted_color

PREVIEW_SIZE = 96  # device-independent pixels


class HandPreview(QWidget):
    def __init__(self, editor: AnnotationEditor) -> None:
        super().__init__()
        self._editor = editor
        self.setFixedSize(PREVIEW_SIZE, PREVIEW_SIZE)
        self.setAccessibleName("The active hand, enlarged")
        for signal in editor.player.image_changed, editor.current_changed, editor.session.suggestions_updated:
            signal.connect(self.update)

    def paintEvent(self, event: QPaintEvent) -> None:
        frame, features, side = self._editor.player.displayed_frame, self._editor.session.features, self._editor.side
        with QPainter(self) as painter:
            if frame and features and frame.index < len(features.track) and features.hands[side].present[frame.index]:
                box = Box(*features.hands[side].boxes[frame.index].tolist())
                crop = crop_hand(frame.picture, box, round(PREVIEW_SIZE * self.devicePixelRatio()))
                painter.drawImage(self.rect(), array_to_qimage(crop))
            else:
                painter.setPen(get_muted_color(self))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "not seen" if features else "not tracked")
            painter.setPen(QPen(get_hand_color(side), 2))
            painter.drawRect(QRectF(self.rect()).adjusted(1, 1, -1, -1))
