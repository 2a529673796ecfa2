"""Guides the user through adding a sign to their dictionary."""

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLineEdit, QPushButton, QVBoxLayout

from handshape.errors import HandshapeError
from handshape.inventory import MAX_LABEL_LENGTH
from handshape.signs.entries import SignEntry, validate_gloss
from handshape_app.gui.common.sign_library import SignLibrary
from handshape_app.gui.common.widgets import MessageBanner, make_action, make_plain_label, make_secondary_label
from handshape_app.gui.live.analysis import SignRequest

COUNTDOWN_MS = 1500  # so that the hand's movement away from the keyboard is not recorded
GLOSS_HINT = "Type its gloss, in any language. Then sign it once."


class SignEnrollment(QFrame):
    """Visible only during an enrollment. `request` is None unless a sign is awaited; pass that to `store_entry`."""

    request_changed = Signal()

    def __init__(self, library: SignLibrary, banner: MessageBanner) -> None:
        super().__init__()
        self.setObjectName("card")
        self._library, self._banner = library, banner
        self.request: SignRequest | None = None
        self.hint_label = make_secondary_label(wrap=True)
        self.gloss_edit = QLineEdit(placeholderText="Gloss", maxLength=MAX_LABEL_LENGTH)
        self.start_button, cancel_button = QPushButton("Start"), QPushButton("Cancel")
        self.start_button.setDefault(True)
        self._countdown_timer = QTimer(self, singleShot=True)
        self._countdown_timer.timeout.connect(self._request_sign)
        self.gloss_edit.textChanged.connect(self._validate_gloss)
        self.gloss_edit.returnPressed.connect(self.start_button.click)
        self.start_button.clicked.connect(self._start_countdown)
        cancel_button.clicked.connect(self.cancel)
        make_action(self, "Cancel", self.cancel, ["Escape"])
        row = QHBoxLayout(self)
        row.addLayout(text_layout := QVBoxLayout(), 1)
        text_layout.addWidget(make_plain_label("Teach a sign", scale=1.3, bold=True))
        text_layout.addWidget(self.hint_label)
        for control in (self.gloss_edit, self.start_button, cancel_button):
            row.addWidget(control)
        self.hide()

    def prompt_for_gloss(self) -> None:
        self.cancel()
        self._banner.hide()
        self._set_editable(True)
        self._validate_gloss()
        self.show()
        self.gloss_edit.selectAll()
        self.gloss_edit.setFocus()

    def cancel(self) -> None:
        self._countdown_timer.stop()
        self.request = None
        self.request_changed.emit()
        self.hide()

    def store_entry(self, entry: SignEntry) -> None:
        self.cancel()
        self._library.change_entries(self._banner, f"Learned {entry.gloss}. Sign it again to try it.", [entry])

    def _set_editable(self, is_editable: bool) -> None:
        self.gloss_edit.setVisible(is_editable)
        self.start_button.setVisible(is_editable)

    def _validate_gloss(self) -> None:
        try:
            validate_gloss(text := self.gloss_edit.text())
        except HandshapeError as error:
            self.hint_label.setText(f"Invalid gloss: {error}." if text.strip() else GLOSS_HINT)
            self.start_button.setEnabled(False)
        else:
            self.hint_label.setText(GLOSS_HINT)
            self.start_button.setEnabled(True)

    def _start_countdown(self) -> None:
        self._set_editable(False)
        self.hint_label.setText("Get ready, with your hands at rest…")
        self._countdown_timer.start(COUNTDOWN_MS)

    def _request_sign(self) -> None:
        self.request = SignRequest(validate_gloss(self.gloss_edit.text()))
        self.hint_label.setText(f"Sign {self.request.gloss} now, and then rest your hands.")
        self.request_changed.emit()
