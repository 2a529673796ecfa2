"""The phonological features of the active hand in the current sign."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSizePolicy, QWidget

from handshape.annotation.model import FEATURE_FIELDS, Field, TierRole
from handshape.annotation.phonology import FEATURE_VALUES
from handshape_app.gui.annotator.editor import AnnotationEditor


class FeatureBar(QWidget):
    """One combo box for each feature tier. It is hidden unless the document has those tiers."""

    def __init__(self, editor: AnnotationEditor) -> None:
        super().__init__()
        self._editor = editor
        self.boxes = {field: QComboBox(placeholderText=field.title) for field in FEATURE_FIELDS}
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for field, box in self.boxes.items():
            box.setToolTip(field.title)
            box.setAccessibleName(field.title)
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            box.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            box.activated.connect(partial(self._set_feature, field))
            row.addWidget(box, 1)

    def refresh(self) -> None:
        document, sign = self._editor.document, self._editor.sign
        self.setVisible(document.has_feature_tiers)
        self.setEnabled(sign is not None)
        for field, box in self.boxes.items():
            if box.view().isVisible():
                continue  # the user is choosing from it
            annotation = sign and document.get_sign_annotation(sign, TierRole(self._editor.side, field))
            value = annotation.label if annotation else ""
            # A value that was typed in ELAN need not be one of ours.
            values = list(dict.fromkeys([*FEATURE_VALUES[field], value, ""]))
            box.clear()
            box.addItems(values)
            box.setCurrentIndex(values.index(value) if value else -1)

    def _set_feature(self, field: Field, index: int) -> None:
        self._editor.set_feature(field, self.boxes[field].itemText(index))
