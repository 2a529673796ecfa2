"""The menu that selects the handshape set and edits the user's profile and signs."""

from collections import Counter
from functools import partial

from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMenu

from handshape.config.profiles import ADAPTATION_KEY
from handshape.inventory import SHAPE_SETS, USER_SHAPE_SET
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.widgets import MessageBanner, escape_menu_text
from handshape_app.gui.live.enrollment import change_profile, remove_adaptation
from handshape_app.gui.live.page import LivePage
from handshape_app.gui.shell.dictionary_menu import DictionaryMenu

SHAPE_SET_TITLES = {
    "all": f"All {len(SHAPE_SETS['all'])} shapes",
    "asl": f"The {len(SHAPE_SETS['asl'])} shapes of ASL's letters and digits",
    USER_SHAPE_SET: "Only those that I taught",
}


class ProfileMenu(QMenu):
    def __init__(self, app_state: AppState, live_page: LivePage, banner: MessageBanner) -> None:
        super().__init__("&Shapes", live_page)
        self._app_state, self._banner = app_state, banner
        self.shape_set_actions = {
            name: self.addAction(text, partial(app_state.set_shapes, name)) for name, text in SHAPE_SET_TITLES.items()
        }
        group = QActionGroup(self)
        for action in self.shape_set_actions.values():
            action.setCheckable(True)
            group.addAction(action)
        self.addSeparator()
        self.addMenu(DictionaryMenu(app_state.sign_library, live_page))
        self.addSeparator()
        self.addActions([live_page.teach_action, live_page.teach_sign_action, live_page.adapt_action])
        self.addSeparator()
        self.remove_examples_menu = self.addMenu("Forget the examples of")
        self.remove_signs_menu = self.addMenu("Forget the sign")
        self.remove_adaptation_action = self.addAction("Forget the adaptation", self._remove_adaptation)
        self.aboutToShow.connect(self._refresh)

    def _refresh(self) -> None:
        settings, profile = self._app_state.settings, self._app_state.profile
        for name, action in self.shape_set_actions.items():
            action.setChecked(settings.shapes == name)
        self.shape_set_actions[USER_SHAPE_SET].setEnabled(bool(settings.profile.examples))
        self.remove_adaptation_action.setEnabled(
            profile.adaptation is not None or any(example.key == ADAPTATION_KEY for example in profile.examples)
        )
        self.remove_examples_menu.setEnabled(bool(profile.examples))
        self.remove_examples_menu.clear()
        for label, count in sorted(Counter(example.label for example in profile.examples).items()):
            self.remove_examples_menu.addAction(
                escape_menu_text(f"{label}  ({count})"), partial(self._remove_examples, label)
            )

        entries = self._app_state.sign_library.user_entries
        self.remove_signs_menu.setEnabled(bool(entries))
        self.remove_signs_menu.clear()
        for gloss, count in sorted(Counter(entry.gloss for entry in entries).items()):
            self.remove_signs_menu.addAction(escape_menu_text(f"{gloss}  ({count})"), partial(self._remove_sign, gloss))

    def _remove_sign(self, gloss: str) -> None:
        library = self._app_state.sign_library
        entries = [entry for entry in library.user_entries if entry.gloss == gloss]
        library.change_entries(self._banner, f"Forgot the sign {gloss}.", removed=entries)

    def _remove_examples(self, label: str) -> None:
        profile = self._app_state.profile
        profile = profile.without_examples(example.id for example in profile.examples if example.label == label)
        change_profile(self._app_state, self._banner, profile, f"Forgot the examples of {label}.")

    def _remove_adaptation(self) -> None:
        change_profile(
            self._app_state, self._banner, remove_adaptation(self._app_state.profile), "Forgot the adaptation."
        )
