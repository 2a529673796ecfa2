"""The window's preferences, stored in one INI file."""

from pathlib import Path

from PySide6.QtCore import QSettings

FORMAT_VERSION = 1
MAX_RECENT_FILES = 10
ANNOTATOR_LEARNING_KEY = "annotator/learn"
SHAPE_SET_KEY = "shapes"
SIGN_DICTIONARY_KEY = "dictionary"


class Preferences(QSettings):
    """All instances in a process share their values."""

    def __init__(self) -> None:
        # Each format version has its own file, so that no release misreads another's.
        super().__init__(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "handshape", f"window-{FORMAT_VERSION}")
        # Release 0.3.0 stored this key in Qt's default file.
        if not self.contains(ANNOTATOR_LEARNING_KEY) and QSettings().contains(ANNOTATOR_LEARNING_KEY):
            self.setValue(ANNOTATOR_LEARNING_KEY, QSettings().value(ANNOTATOR_LEARNING_KEY))

    def get_bool(self, key: str, default: bool) -> bool:
        return bool(self.value(key, default, bool))

    def get_string(self, key: str, default: str = "") -> str:
        return str(self.value(key, default))

    @property
    def recent_files(self) -> list[Path]:
        """The recently opened files, most recent first."""
        return [Path(name) for index in range(MAX_RECENT_FILES) if (name := self.get_string(f"recent/{index}"))]

    def set_recent_files(self, paths: list[Path]) -> None:
        self.remove("recent")
        for index, path in enumerate(list(dict.fromkeys(paths))[:MAX_RECENT_FILES]):
            self.setValue(f"recent/{index}", str(path))
