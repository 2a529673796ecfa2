"""The main window's menus and toolbar, which depend on the current page."""

from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox, QToolButton, QWidget

from handshape_app.gui.common.icons import make_icon
from handshape_app.gui.common.theme import THEMES, apply_theme
from handshape_app.gui.common.widgets import escape_menu_text, fill_menu, make_action, make_spacer
from handshape_app.gui.inspector import Inspector
from handshape_app.gui.live.sources import make_demo_source
from handshape_app.gui.shell.layer_menu import LayerMenu
from handshape_app.gui.shell.profile_menu import ProfileMenu
from handshape_app.gui.shell.shortcuts_dialog import ShortcutsDialog

if TYPE_CHECKING:
    from handshape_app.gui.shell.main_window import MainWindow

ABOUT_TEXT = (
    "handshape {version} tracks a signer's hands and classifies their handshapes, "
    "by Aff-SAM and ESRC.\n\nFootage never leaves this machine."
)


class Menus(QObject):
    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window
        add_action, bar = partial(make_action, window), window.menuBar()
        self.open_action = add_action("Open…", window.choose_file, ["Ctrl+O"], "open")
        corpus_action = add_action("Open a corpus…", window.corpus_dock.choose_directory, ["Ctrl+Shift+O"])
        self.close_action = add_action("Close", window.close_file, ["Ctrl+W"])
        self.annotate_action = add_action(
            "Annotate", window.open_annotator, ["Ctrl+Shift+A"], "annotate", "Label handshapes, in an ELAN file"
        )
        self.live_action = add_action("Live", window.show_live, (), "camera")
        self.inspect_action = add_action("Inspector", window.show_inspector, ["Ctrl+3"], "inspect")
        self._page_actions = [
            add_action("Camera", window.show_camera, ["Ctrl+1"]),
            add_action("Demo", lambda: window.open_source(make_demo_source()), ["Ctrl+2"]),
            self.inspect_action,
        ]
        self.recent_menu, self.export_menu, self.theme_menu = (
            QMenu("Open recent", window),
            QMenu("Export", window),
            self._build_theme_menu(),
        )
        self.layer_menu = LayerMenu(window.app_state.layers, window)
        self.recent_menu.aboutToShow.connect(self._fill_recent_menu)
        self.export_menu.setIcon(make_icon("export"))
        self.file_menu, self.edit_menu, self.view_menu, self.playback_menu = map(
            bar.addMenu, ("&File", "&Edit", "&View", "P&layback")
        )
        self.profile_menu = ProfileMenu(window.app_state, window.live_page, window.banner)
        bar.addMenu(self.profile_menu)
        submenus = self.recent_menu.menuAction(), None, self.annotate_action, self.export_menu.menuAction()
        fill_menu(
            self.file_menu,
            [
                self.open_action,
                corpus_action,
                *submenus,
                None,
                self.close_action,
                add_action("Quit", window.close, ["Ctrl+Q"]),
            ],
        )
        shortcuts_action = add_action("Keys", lambda: ShortcutsDialog(window).open(), ["F1"])
        about = add_action(
            "About handshape",
            lambda: QMessageBox.about(window, "About", ABOUT_TEXT.format(version=version("handshape"))),
        )
        self._help_menu = bar.addMenu("&Help")
        fill_menu(self._help_menu, [shortcuts_action, about])
        self._full_screen_action = add_action("Full screen", self._toggle_full_screen)
        self._full_screen_action.setShortcuts(QKeySequence.StandardKey.FullScreen)

        self.toolbar = window.addToolBar("Tools")
        self.toolbar.setMovable(False)
        self.toolbar.toggleViewAction().setVisible(False)
        self.toolbar.setIconSize(QSize(18, 18))
        self.toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        group = QActionGroup(self)
        for page in (self.live_action, self.inspect_action):
            page.setCheckable(True)
            self.toolbar.addAction(group.addAction(page))
        self.toolbar.addSeparator()
        self.toolbar.addAction(self.open_action)
        self.toolbar.addAction(self.layer_menu.menuAction())
        self._source_box_action = self.toolbar.addWidget(window.live_page.source_box)
        self.toolbar.addWidget(make_spacer())
        self._page_toolbar_actions: list[QAction] = []

    def show_page(self, page: QWidget) -> None:
        live, inspector = self._window.live_page, page if isinstance(page, Inspector) else None
        (self.live_action if page is live else self.inspect_action).setChecked(True)
        self._source_box_action.setVisible(page is live)
        self.close_action.setEnabled(inspector is not None)
        annotator = self._window.annotator
        self.annotate_action.setEnabled(bool(inspector and len(inspector.media.times) > 1 and not annotator))
        if annotator:
            self._window.menuBar().insertMenu(self._help_menu.menuAction(), annotator.menu).setEnabled(
                inspector is not None
            )
        page_actions: list[QAction | None] = (
            [live.mirror_action] if page is live else [*inspector.view_actions] if inspector else []
        )
        fill_menu(
            self.view_menu,
            [
                *self._page_actions,
                None,
                self.layer_menu.menuAction(),
                *page_actions,
                None,
                self.theme_menu.menuAction(),
                self._full_screen_action,
            ],
        )
        fill_menu(
            self.edit_menu,
            inspector.edit_actions if inspector else [live.copy_action, live.clear_action] if page is live else [],
        )
        fill_menu(self.playback_menu, inspector.transport.menu_actions if inspector else [])
        fill_menu(self.export_menu, inspector.exporter.menu_actions if inspector else [])
        for menu in (self.edit_menu, self.playback_menu, self.export_menu):
            menu.menuAction().setEnabled(not menu.isEmpty())
        for action in self._page_toolbar_actions:
            self.toolbar.removeAction(action)
        self._page_toolbar_actions = (
            [*inspector.toolbar_actions, self.annotate_action, self.export_menu.menuAction()]
            if inspector
            else live.toolbar_actions
            if page is live
            else []
        )
        self.toolbar.addActions(self._page_toolbar_actions)
        for action in self.toolbar.actions():
            if action.menu() and isinstance(button := self.toolbar.widgetForAction(action), QToolButton):
                button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)

    def _build_theme_menu(self) -> QMenu:
        menu, group = QMenu("Theme", self._window), QActionGroup(self)
        for name in THEMES:
            action = group.addAction(menu.addAction(name, partial(self._choose_theme, name)))
            action.setCheckable(True)
            action.setChecked(name == self._window.preferences.get_string("theme", THEMES[0]))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        self._apply_theme()
        return menu

    def _choose_theme(self, name: str) -> None:
        self._window.preferences.setValue("theme", name)
        self._apply_theme()

    def _apply_theme(self) -> None:
        apply_theme(self._window.preferences.get_string("theme"))

    def _toggle_full_screen(self) -> None:
        self._window.setWindowState(self._window.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _fill_recent_menu(self) -> None:
        preferences = self._window.preferences
        self.recent_menu.clear()
        for path in preferences.recent_files:
            self.recent_menu.addAction(
                escape_menu_text(f"{path.name}  ({path.parent})"), partial(self._window.open_file, path)
            )
        self.recent_menu.addSeparator()
        self.recent_menu.addAction("Clear the list", self._clear_recent).setEnabled(bool(preferences.recent_files))

    def _clear_recent(self) -> None:
        self._window.preferences.set_recent_files([])
        self._window.start_page.show_recent([])
