"""The light and dark color schemes."""

from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from handshape.geometry import Side
from handshape.results.overlay import HAND_COLORS

Role = QPalette.ColorRole
CANVAS_BACKGROUND, CANVAS_FOREGROUND = QColor(16, 18, 22), QColor(226, 230, 236)
"""The video's background and text colors, which are the same in both themes."""
ALERT_COLOR = QColor(229, 72, 77)


class ColorScheme(NamedTuple):
    window: str
    base: str
    text: str
    muted: str
    line: str
    hover: str
    accent: str
    banner: str


COLOR_SCHEMES = {
    "Light": ColorScheme("#f1f3f6", "#ffffff", "#1b1f27", "#646d7c", "#d9dde4", "#e2e6ec", "#2f66d8", "#e1ebff"),
    "Dark": ColorScheme("#191c22", "#22262e", "#e6e9ef", "#98a1b1", "#353b47", "#303641", "#4a80f0", "#24344f"),
}
THEMES = ("System", *COLOR_SCHEMES)
STYLE_SHEET = """
QToolBar {{ border: none; background: {window}; spacing: 4px; padding: 4px 6px; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 6px 4px; }}
QToolButton {{ border: none; border-radius: 6px; padding: 4px 6px; }}
QToolButton:hover {{ background: {hover}; }}
QToolButton:checked, QToolButton:pressed {{ background: {banner}; }}
QToolButton::menu-indicator {{ image: none; }}
QPushButton {{ border: 1px solid {line}; border-radius: 6px; padding: 5px 12px; background: {base}; }}
QPushButton:hover {{ background: {hover}; }}
QPushButton:focus, QPushButton:checked {{ border-color: {accent}; }}
QPushButton:default {{ background: {accent}; border-color: {accent}; color: white; }}
QPushButton:disabled {{ background: {window}; border-color: {line}; color: {muted}; }}
QFrame#card {{ background: {base}; border: 1px solid {line}; border-radius: 8px; }}
QFrame#banner {{ background: {banner}; border-radius: 8px; }}
QTabWidget::pane {{ background: {base}; border: 1px solid {line}; }}
QTabBar::tab {{ border: none; border-bottom: 2px solid transparent; padding: 6px 10px; color: {muted}; }}
QTabBar::tab:selected {{ border-color: {accent}; color: {text}; }}
QProgressBar {{ border: none; border-radius: 3px; background: {line}; max-height: 6px; }}
QProgressBar::chunk {{ border-radius: 3px; background: {accent}; }}
QScrollBar {{ background: transparent; }}
QScrollBar:horizontal {{ height: 12px; }}
QScrollBar:vertical {{ width: 12px; }}
QScrollBar::handle {{ background: {line}; border-radius: 4px; margin: 2px; }}
QScrollBar::handle:horizontal {{ min-width: 28px; }}
QScrollBar::handle:vertical {{ min-height: 28px; }}
QScrollBar::handle:hover {{ background: {muted}; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
QSplitter::handle {{ background: {window}; }}
QMenuBar {{ background: {window}; }}
QMenuBar::item:selected {{ background: {hover}; }}
"""


def apply_theme(name: str) -> None:
    """Apply the theme `name`, one of `THEMES`. Any other name follows the system."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    is_system_dark = application.styleHints().colorScheme() is Qt.ColorScheme.Dark
    scheme = COLOR_SCHEMES.get(name, COLOR_SCHEMES["Dark" if is_system_dark else "Light"])
    palette = QPalette(QColor(scheme.base), QColor(scheme.window))
    for color, roles in (
        (scheme.base, [Role.Base, Role.ToolTipBase]),
        (scheme.window, [Role.AlternateBase]),
        (scheme.text, [Role.Text, Role.WindowText, Role.ButtonText, Role.ToolTipText]),
        (scheme.muted, [Role.PlaceholderText]),
        (scheme.line, [Role.Mid]),
        (scheme.accent, [Role.Highlight, Role.Accent, Role.Link]),
        ("white", [Role.HighlightedText]),
    ):
        for role in roles:
            palette.setColor(role, QColor(color))
    for role in (Role.Text, Role.WindowText, Role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, role, with_opacity(QColor(scheme.muted), 0.7))
    if not application.styleSheet():
        application.setStyle("Fusion")
    if palette != application.palette() or not application.styleSheet():
        application.setPalette(palette)
        application.setStyleSheet(STYLE_SHEET.format(**scheme._asdict()))


def with_opacity(color: QColor, opacity: float) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), round(255 * opacity))


def get_hand_color(side: Side) -> QColor:
    """Return the color of the hand on `side`, darkened in the light theme for contrast."""
    color = QColor(*HAND_COLORS[side])
    return color if QGuiApplication.palette().base().color().lightness() < 128 else color.darker(122)


def get_muted_color(widget: QWidget) -> QColor:
    """Return the color of secondary text."""
    return widget.palette().placeholderText().color()
