"""The settings, profiles, overlay layers and sign dictionary that all pages of the window share."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from handshape.config.profiles import Profile
from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.inventory import SHAPE_SETS, USER_SHAPE_SET
from handshape_app.gui.common.layer_selection import LayerSelection
from handshape_app.gui.common.preferences import SHAPE_SET_KEY, Preferences
from handshape_app.gui.common.sign_library import SignLibrary
from handshape_app.gui.common.tasks import LatestTaskRunner


class AppState(QObject):
    """Holds the current `settings`, and emits `changed` when they are replaced.

    `profile` is the user's own, stored at `profile_path` unless that is None. While the annotator is open, `settings`
    also holds the examples of its corpus profiles, which are stored separately. `failed` carries the error message of
    a failed save.
    """

    changed = Signal()
    failed = Signal(str)

    def __init__(self, settings: Settings, profile_path: Path | None = None) -> None:
        super().__init__()
        self.settings, self.profile_path = settings, profile_path
        self.layers, self.sign_library = LayerSelection(self), SignLibrary(settings, self)
        self._profiles = {profile_path: settings.profile}
        self._saved_profiles = dict(self._profiles)
        self._attachments: dict[object, tuple[Path, str]] = {}  # owner: path and coder
        self._saver = LatestTaskRunner(self)
        self._saver.failed.connect(self.failed)

    @property
    def profile(self) -> Profile:
        return self._profiles[self.profile_path]

    def set_profile(self, profile: Profile) -> None:
        """Apply `profile` immediately, and save it in the background."""
        self._store_profile(self.profile_path, profile)

    def attach_corpus_profile(self, owner: object, path: Path, coder: str) -> None:
        """Associate the profile at `path` with `owner`. Its examples apply if `coder` is also the first owner's."""
        # Stays in memory while it is in use or has unsaved changes. Otherwise another process may have changed it.
        is_in_use = path in (self.profile_path, *(attached for attached, _ in self._attachments.values()))
        if not is_in_use and self._profiles.get(path) is self._saved_profiles.get(path):
            profile = Profile()
            with suppress(OSError, HandshapeError):  # a damaged file is reported by the first save, and is not replaced
                profile = Profile.load(path)
            self._profiles[path] = self._saved_profiles[path] = profile
        self._attachments[owner] = path, coder
        self._update_settings()

    def detach_corpus_profile(self, owner: object) -> None:
        del self._attachments[owner]
        self._update_settings()

    def get_corpus_profile(self, owner: object) -> Profile:
        return self._profiles[self._attachments[owner][0]]

    def set_corpus_profile(self, owner: object, profile: Profile) -> None:
        self._store_profile(self._attachments[owner][0], profile)

    def set_shapes(self, shapes: str) -> None:
        """Select the handshape set `shapes`, and store it as the preference."""
        Preferences().setValue(SHAPE_SET_KEY, shapes)
        self.settings = replace(self.settings, shapes=shapes)
        self.changed.emit()

    def restore_shape_set(self) -> None:
        """Select the handshape set of the last session, unless it is unknown or would be empty."""
        shapes, profile = Preferences().get_string(SHAPE_SET_KEY), self.settings.profile
        if shapes in SHAPE_SETS or (shapes == USER_SHAPE_SET and profile.examples):
            self.set_shapes(shapes)

    def flush(self) -> None:
        """Block until all profiles and signs are saved. Raises the first `OSError` or `HandshapeError`."""
        self.sign_library.wait_until_saved()
        self._saver.wait_until_idle()
        self._save_profiles(self._get_unsaved_profiles())

    def _store_profile(self, path: Path | None, profile: Profile) -> None:
        self._profiles[path] = profile
        self._saver.submit(partial(self._save_profiles, self._get_unsaved_profiles()))
        self._update_settings()

    def _update_settings(self) -> None:
        attachments = list(self._attachments.values())
        paths = dict.fromkeys(path for path, coder in attachments if coder == attachments[0][1])
        examples = [example for path in paths for example in self._profiles[path].examples]
        profile = self.profile.with_examples(examples) if examples else self.profile
        if profile is not self.settings.profile:
            has_no_shapes = self.settings.shapes == USER_SHAPE_SET and not profile.examples
            shapes = Settings.shapes if has_no_shapes else self.settings.shapes
            self.settings = replace(self.settings, profile=profile, shapes=shapes)
            self.changed.emit()

    def _get_unsaved_profiles(self) -> dict[Path, Profile]:
        profiles = self._profiles.items()
        return {path: profile for path, profile in profiles if path and profile is not self._saved_profiles[path]}

    def _save_profiles(self, profiles: dict[Path, Profile]) -> None:
        errors = []
        for path, profile in profiles.items():
            if profile is not self._saved_profiles[path]:
                try:
                    profile.save_changes(path, self._saved_profiles[path])
                    self._saved_profiles[path] = profile
                except (OSError, HandshapeError) as error:
                    errors.append(error)
        if errors:
            raise errors[0]
