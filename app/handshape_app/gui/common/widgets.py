"""Small widgets and widget factories that all pages use."""

from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QKeySequence, QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from handshape.results.state import Reason
from handshape_app.gui.common.icons import make_icon

ButtonSpec = tuple[str, Callable[[], object]]
STATUS_TEXTS = {
    Reason.CLEAR: "tracked",
    Reason.HAND: "behind the other hand",
    Reason.FACE: "occluded at the face",
    Reason.EDGE: "cut off by the edge",
    Reason.OTHER: "partly occluded",
    Reason.NOT_FOUND: "not in view",
}


def make_plain_label(text: str = "", scale: float = 1.0, bold: bool = False) -> QLabel:
    """Return a label that never interprets `text` as rich text. `scale` multiplies the font size."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    font = label.font()
    font.setPointSizeF(font.pointSizeF() * scale)
    font.setBold(bold)
    label.setFont(font)
    return label


def make_secondary_label(text: str = "", wrap: bool = False) -> QLabel:
    """Return a plain-text label in the muted color."""
    label = make_plain_label(text)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    label.setWordWrap(wrap)
    return label


def format_time(seconds: float, decimals: int = 3) -> str:
    """Format `seconds` as m:ss.mmm, or h:mm:ss.mmm from one hour."""
    whole_seconds, fraction = divmod(round(seconds * 10**decimals), 10**decimals)
    hours, minutes = divmod(whole_seconds // 60, 60)
    text = f"{hours}:{minutes:02}:{whole_seconds % 60:02}" if hours else f"{minutes}:{whole_seconds % 60:02}"
    return f"{text}.{fraction:0{decimals}}" if decimals else text


def escape_tooltip(text: str) -> str:
    """Escape `text` for a tooltip, which would otherwise autodetect rich text."""
    return f"<qt>{escape(text)}</qt>"


def escape_menu_text(text: str) -> str:
    """Escape `text` for a menu or button, in which & marks a mnemonic."""
    return text.replace("&", "&&")


def make_card() -> QFrame:
    frame = QFrame()
    frame.setObjectName("card")
    return frame


def make_scroll_area(widget: QWidget, area: QScrollArea | None = None) -> QScrollArea:
    """Wrap `widget` in a frameless, transparent area that scrolls vertically. `area` reuses an existing one."""
    area = area or QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(widget)
    for child in (widget, area.viewport()):
        child.setAutoFillBackground(False)
    return area


def make_spacer() -> QWidget:
    """Return a widget that fills the remaining width of a toolbar."""
    widget = QWidget()
    widget.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    return widget


def make_action(
    owner: QWidget,
    text: str,
    callback: Callable[[], object],
    keys: Sequence[str] = (),
    icon_name: str = "",
    tooltip: str = "",
) -> QAction:
    """Return an action that calls `callback`. Its shortcuts, `keys`, are active while `owner` is visible."""
    action = QAction(text, owner)
    action.triggered.connect(lambda: callback())
    action.setShortcuts([QKeySequence(key) for key in keys])
    if icon_name:
        action.setIcon(make_icon(icon_name))
    shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip((tooltip or action.toolTip()) + (f" ({shortcut})" if keys else ""))
    owner.addAction(action)
    return action


def fill_menu(menu: QMenu, actions: Sequence[QAction | None]) -> None:
    """Replace the contents of `menu` by `actions`, in which None is a separator."""
    for old_action in menu.actions():
        menu.removeAction(old_action)  # `clear` would make PySide disown the actions
        if old_action.isSeparator():
            old_action.deleteLater()
    for action in actions:
        if action:
            menu.addAction(action)
        else:
            menu.addSeparator()


def ask_for_file(
    parent: QWidget,
    title: str,
    initial_path: Path,
    name_filter: str,
    on_selected: Callable[[Path], object],
    saving: bool = False,
) -> None:
    """Open a file dialog, and call `on_selected` with the path. If `saving`, `initial_path` is the suggestion."""
    dialog = QFileDialog(parent, title, str(initial_path), name_filter)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if saving:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(initial_path.suffix)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.accepted.connect(lambda: on_selected(Path(dialog.selectedFiles()[0])))
    dialog.open()


class AutoFitLabel(QLabel):
    """Large plain text that never widens its layout. It shrinks to fit or, with `elide_left`, is elided on the left."""

    def __init__(self, scale: float, elide_left: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setFont(make_plain_label(scale=scale, bold=True).font())
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._elide_left = elide_left

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if not self._elide_left:
                font, fit_ratio = (
                    self.font(),
                    (self.width() - 6) / max(self.fontMetrics().horizontalAdvance(self.text()), 1),
                )
                font.setPointSizeF(font.pointSizeF() * min(max(fit_ratio, 0.3), 1))
                painter.setFont(font)
            mode = Qt.TextElideMode.ElideLeft if self._elide_left else Qt.TextElideMode.ElideRight
            text = painter.fontMetrics().elidedText(self.text(), mode, self.width())
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


class MessageBanner(QFrame):
    """Shows one message with optional buttons, until it is dismissed."""

    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.label = make_plain_label()
        self.label.setWordWrap(True)
        self.buttons: list[QPushButton] = []
        dismiss_button = QToolButton()
        dismiss_button.setDefaultAction(make_action(dismiss_button, "Dismiss", self.dismissed.emit, icon_name="close"))
        self.dismissed.connect(self.hide)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(12, 4, 4, 4)
        self._row.addWidget(self.label, 1)
        self._row.addWidget(dismiss_button)
        self.hide()

    @property
    def text(self) -> str:
        return "" if self.isHidden() else self.label.text()

    def show_message(self, text: str, *button_specs: ButtonSpec) -> None:
        self.label.setText(text)
        for button in self.buttons:
            button.hide()
            button.deleteLater()
        self.buttons = [QPushButton(name) for name, _ in button_specs]
        for button, (_, callback) in zip(self.buttons, button_specs, strict=True):
            button.clicked.connect(self.hide)
            button.clicked.connect(lambda _=False, callback=callback: callback())
            self._row.insertWidget(self._row.count() - 1, button)
        self.show()
