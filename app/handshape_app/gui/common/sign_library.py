"""The sign dictionary that the window looks signs up in: a base dictionary, and the signs that the user taught."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from shiboken6 import isValid

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.signs.dictionary import (
    SignDictionary,
    get_user_dictionary_path,
    load_shipped_dictionary,
    update_dictionary_file,
)
from handshape.signs.entries import SignEntry
from handshape_app.error_log import log_error
from handshape_app.gui.common.preferences import SIGN_DICTIONARY_KEY, Preferences
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.common.widgets import MessageBanner


class _LoadResult(NamedTuple):
    base: SignDictionary
    user: SignDictionary
    error_messages: list[str]


def _load_base_dictionary(path: Path | None, settings: Settings) -> SignDictionary:
    return SignDictionary.load(path, settings) if path else load_shipped_dictionary(settings)


def _load_dictionaries(base_path: Path | None, settings: Settings, _task: BackgroundTask) -> _LoadResult:
    """Load both dictionaries. One that is unreadable is empty, so that the other still works."""
    base = user = SignDictionary((), settings.models.embedder.digest)
    error_messages = []
    try:
        base = _load_base_dictionary(base_path, settings)
    except (OSError, HandshapeError) as error:
        error_messages.append(log_error(error))
    try:
        if (path := get_user_dictionary_path()).exists():
            user = SignDictionary.load(path, settings, allow_empty=True)
    except (OSError, HandshapeError) as error:
        error_messages.append(log_error(error))
    return _LoadResult(base, user, error_messages)


class SignLibrary(QObject):
    """`dictionary` is None until it has loaded in the background. `user_entries` is the user's part of it.

    The rest is the file at `base_path`, or the shipped dictionary if that is None. `changed` is emitted when the
    entries are replaced, and `failed` with the message of a loading error.
    """

    changed = Signal()
    failed = Signal(str)

    def __init__(self, settings: Settings, parent: QObject) -> None:
        super().__init__(parent)
        self._settings = settings
        self.dictionary: SignDictionary | None = None
        self.user_entries: tuple[SignEntry, ...] = ()
        self.base_path = Path(name) if (name := Preferences().get_string(SIGN_DICTIONARY_KEY)) else None
        self._base = SignDictionary()
        self._task: BackgroundTask | None = None

    def load(self) -> None:
        """Start loading, unless that has been done."""
        if self._task is None:
            self._task = BackgroundTask(partial(_load_dictionaries, self.base_path, self._settings), self)
            self._task.done.connect(self._set_loaded)
            self._task.failed.connect(self.failed)

    def select_base(self, path: Path | None) -> None:
        """Load `path` in the background. If it is readable, make it `base_path`, and store that as the preference."""

        def set_base(base: SignDictionary) -> None:
            self.base_path, self._base = path, base
            Preferences().setValue(SIGN_DICTIONARY_KEY, str(path or ""))
            self._set_user_entries(self.user_entries)

        self.load()
        self._task = BackgroundTask(lambda _: _load_base_dictionary(path, self._settings), self, self._task)
        self._task.done.connect(set_base)
        self._task.failed.connect(self.failed)

    def change_entries(
        self, banner: MessageBanner, message: str, added: Sequence[SignEntry] = (), removed: Sequence[SignEntry] = ()
    ) -> None:
        """Save a change to the user's dictionary in the background, and then apply it.

        `banner` shows `message` with an Undo button, or else the error with a button to try again.
        """

        def apply_change(user: SignDictionary) -> None:
            self._set_user_entries(user.entries)
            undo = partial(self.change_entries, banner, "", removed, added)
            if message and isValid(banner):
                banner.show_message(message, ("Undo", undo))

        def show_error(error_message: str) -> None:
            text = f"Your signs could not be saved: {error_message}"
            if isValid(banner):
                banner.show_message(text, ("Try again", partial(self.change_entries, banner, message, added, removed)))
            else:
                self.failed.emit(text)

        self.load()
        path, removed_ids = get_user_dictionary_path(), [entry.id for entry in removed]
        self._task = BackgroundTask(
            lambda _: update_dictionary_file(path, self._settings, added, removed_ids), self, self._task
        )
        self._task.done.connect(apply_change)
        self._task.failed.connect(show_error)

    def wait_until_saved(self) -> None:
        if self._task:
            self._task.wait()

    def _set_loaded(self, result: _LoadResult) -> None:
        self._base = result.base
        self._set_user_entries(result.user.entries)
        if result.error_messages:
            self.failed.emit(f"Some signs cannot be looked up: {'; '.join(result.error_messages)}")

    def _set_user_entries(self, entries: tuple[SignEntry, ...]) -> None:
        self.user_entries, self.dictionary = entries, self._base.with_entries(entries)
        self.changed.emit()
