"""The dialog in which the user chooses the handshape and gloss tiers."""

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from handshape.annotation.eaf import Eaf
from handshape.annotation.model import EditError
from handshape.annotation.tier_mapping import (
    TierMapping,
    find_handshape_tiers,
    is_editable,
    make_tier_names,
    validate_tier_mapping,
    with_sign_tiers,
)
from handshape.annotation.tier_names import parse_side
from handshape.elan.xml_tree import normalize_text
from handshape.geometry import Side
from handshape_app.gui.common.widgets import make_plain_label, make_secondary_label

SIDES = Side.RIGHT, Side.LEFT
NAME_SCHEMES = {
    "Left and right": None,
    "Dominant (right hand) and non-dominant": Side.RIGHT,
    "Dominant (left hand) and non-dominant": Side.LEFT,
}


class TiersDialog(QDialog):
    """Once accepted, `tier_mapping` is the result. If `rename_checkbox` is checked, the current tiers are renamed."""

    def __init__(self, parent: QWidget, eaf: Eaf, current: TierMapping, may_rename: bool) -> None:
        super().__init__(parent)
        self.setWindowTitle("Tiers")
        self._eaf, self._dominant, self.tier_mapping = eaf, current.dominant, current
        self.name_scheme_box, self.participant_edit = QComboBox(), QLineEdit(current.participant)
        self.name_scheme_box.setPlaceholderText("As below")
        self.name_scheme_box.addItems(list(NAME_SCHEMES))
        self.name_scheme_box.activated.connect(self._apply_name_scheme)
        self.tier_boxes = {side: QComboBox(editable=True) for side in SIDES}
        self.gloss_boxes = {side: QComboBox() for side in SIDES}
        self.rename_checkbox = QCheckBox("Rename the current tiers to these names, keeping their annotations")
        self.error_label = make_plain_label()
        self.error_label.setWordWrap(True)
        form = QFormLayout(self)
        form.addRow(
            make_secondary_label("Choose one signer's tiers from the file, or type names for new ones.", wrap=True)
        )
        form.addRow("Name the tiers by", self.name_scheme_box)
        handshape_tiers = find_handshape_tiers(eaf.tiers.values(), eaf.metadata)
        names = sorted(
            (name for name, tier in eaf.tiers.items() if is_editable(tier)),
            key=lambda name: name not in handshape_tiers,
        )
        for side, box in self.tier_boxes.items():
            box.addItems(names)
            box.setCurrentText(current.tiers[side])
            form.addRow(f"{side.capitalize()} hand's shapes", box)
        if may_rename:
            form.addRow("", self.rename_checkbox)
        for side, box in self.gloss_boxes.items():
            box.addItem("None: suggest segments", "")
            for name in eaf.tiers:
                box.addItem(name, name)
            box.setCurrentIndex(box.findData(current.gloss_tiers[side]))
            form.addRow(f"{side.capitalize()} hand's glosses", box)
        self.by_sign_checkbox = QCheckBox("One start and end handshape per sign, on dependent tiers of the glosses")
        self.by_sign_checkbox.toggled.connect(self._set_by_sign)
        self.by_sign_checkbox.setChecked(bool(current.sign_tiers))
        form.addRow("", self.by_sign_checkbox)
        swap_button = QPushButton("Make the other hand the dominant one", autoDefault=False)
        swap_button.clicked.connect(self._swap_dominance)
        form.addRow("", swap_button)
        form.addRow("Participant of new tiers", self.participant_edit)
        form.addRow(self.error_label)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form.addRow(buttons)

    def _set_by_sign(self, is_by_sign: bool) -> None:
        for widget in self.name_scheme_box, *self.tier_boxes.values(), self.rename_checkbox:
            widget.setEnabled(not is_by_sign)

    def _apply_name_scheme(self) -> None:
        self._dominant = NAME_SCHEMES[self.name_scheme_box.currentText()] or self._dominant
        for side, name in make_tier_names(NAME_SCHEMES[self.name_scheme_box.currentText()]).items():
            self.tier_boxes[side].setCurrentText(name)
        self.rename_checkbox.setChecked(not self.rename_checkbox.isHidden())

    def _swap_dominance(self) -> None:
        self._dominant = self._dominant.other
        self.name_scheme_box.setCurrentIndex(-1)
        for boxes in self.tier_boxes, self.gloss_boxes:
            swapped = {side.other: box.currentText() for side, box in boxes.items()}
            # A tier that is named for the left or the right stays with that hand.
            if not any(
                parse_side(name, Side.LEFT) is parse_side(name, Side.RIGHT) is not None for name in swapped.values()
            ):
                for side, name in swapped.items():
                    boxes[side].setCurrentText(name)

    def accept(self) -> None:
        typed_names = {side: self.tier_boxes[side].currentText() for side in Side}
        tiers = {side: name if name in self._eaf.tiers else normalize_text(name) for side, name in typed_names.items()}
        gloss_tiers = {side: self.gloss_boxes[side].currentData() or "" for side in Side}
        self.tier_mapping = TierMapping(
            tiers, gloss_tiers, self._dominant, normalize_text(self.participant_edit.text())
        )
        try:
            if self.by_sign_checkbox.isChecked():
                if not any(gloss_tiers.values()):
                    raise EditError("Coding by sign needs a gloss tier.")
                self.tier_mapping = with_sign_tiers(self.tier_mapping, self._eaf.tiers, self._eaf.metadata)
            validate_tier_mapping(self.tier_mapping, self._eaf.tiers)
        except EditError as error:
            self.error_label.setText(str(error))
            return
        super().accept()
