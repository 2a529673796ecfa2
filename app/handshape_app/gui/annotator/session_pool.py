"""All open sessions: the inspector's, and those of the directories added to the gallery."""

import os
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication

from handshape.annotation.discovery import find_video_eaf_pairs
from handshape.annotation.document import Document
from handshape.config.settings import Settings
from handshape.corrections.revisions import load_corrected_track
from handshape.errors import HandshapeError
from handshape.media import Media, open_media
from handshape.results.track import Track
from handshape_app.gui.annotator.corpus_state import CorpusState
from handshape_app.gui.annotator.profile_updater import ProfileUpdater
from handshape_app.gui.annotator.save_controller import SaveController
from handshape_app.gui.annotator.session import AnnotationSession
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.tasks import BackgroundTask
from handshape_app.gui.inspector import Inspector

MAX_REPORTED_PROBLEMS = 4


class LoadedFile(NamedTuple):
    document: Document
    media: Media
    track: Track


def _load_directory(directory: Path, open_paths: set[Path], settings: Settings, task: BackgroundTask) -> str:
    """Emit progress texts and a `LoadedFile` for each video that is not in `open_paths`. Returns a summary."""
    problems: list[str] = []
    pairs = [
        pair
        for pair in find_video_eaf_pairs(directory, problems)
        if not open_paths & {Path(os.path.realpath(path)) for path in pair}
    ]
    loaded_count = 0
    for number, (video, path) in enumerate(pairs, 1):
        task.emit_partial_result(f"Tracking {video.name}, video {number} of {len(pairs)}…")
        try:
            document, media = Document.open(path, video), open_media(video)
            track = load_corrected_track(video, settings, task.report_progress)
        except (OSError, HandshapeError) as error:
            problems.append(str(error))
        else:
            task.emit_partial_result(LoadedFile(document, media, track))
            loaded_count += 1
    lines = [f"Added {dialogs.format_count(loaded_count, 'video')} from {directory.name}."]
    if problems:
        lines += ["Skipped:", *problems[:MAX_REPORTED_PROBLEMS]]
    if len(problems) > MAX_REPORTED_PROBLEMS:
        lines.append(f"and {len(problems) - MAX_REPORTED_PROBLEMS} more")
    return "\n".join(lines)


class SessionPool(QObject):
    """`main_session` is the inspector's session, and the first of `sessions`."""

    changed = Signal()
    progress_message = Signal(str)
    message_emitted = Signal(str)
    failed = Signal(str)

    def __init__(self, document: Document, inspector: Inspector, corpus: CorpusState, saver: SaveController) -> None:
        super().__init__(inspector)
        self._inspector, self._corpus, self._saver = inspector, corpus, saver
        self._updaters: dict[AnnotationSession, ProfileUpdater] = {}
        self._learning_enabled = True
        self._loading_task: BackgroundTask | None = None
        self.main_session = self._add_session(document, inspector.media)
        saver.discarding.connect(self._remove_unsaved_examples)

    @property
    def sessions(self) -> list[AnnotationSession]:
        return list(self._updaters)

    @property
    def busy(self) -> bool:
        """Whether a directory is loading, or an example or a suggestion is being computed."""
        is_computing = any(session.busy or updater.busy for session, updater in self._updaters.items())
        return is_computing or bool(self._loading_task and self._loading_task.running)

    def set_learning_enabled(self, enabled: bool) -> None:
        self._learning_enabled = enabled
        for updater in self._updaters.values():
            updater.enabled = enabled

    def choose_directory(self) -> None:
        parent, start = QApplication.activeWindow() or self._inspector, self.main_session.document.path.parent
        if directory := dialogs.choose_directory(parent, "A directory of videos or ELAN files", start):
            self.add_directory(directory)

    def add_directory(self, directory: Path) -> None:
        """Open and track the videos under `directory`, sequentially, on a worker thread."""
        self.cancel_loading()
        open_paths = {
            path.resolve() for session in self.sessions for path in (session.media.path, session.document.path)
        }
        load = partial(_load_directory, directory, open_paths, self._inspector.app_state.settings)
        self._loading_task = BackgroundTask(load, self, self._loading_task)
        self._loading_task.partial_result.connect(self._receive_partial_result)
        self._loading_task.done.connect(self.message_emitted.emit)
        self._loading_task.failed.connect(self.message_emitted)

    def cancel_loading(self) -> None:
        if self._loading_task:
            self._loading_task.cancel()

    def close(self) -> None:
        if self._loading_task:
            self._loading_task.stop()
        for session, updater in self._updaters.items():
            updater.close()
            session.close()

    def _add_session(self, document: Document, media: Media) -> AnnotationSession:
        session = AnnotationSession(document, media, self._inspector.app_state, self._corpus, self)
        self._updaters[session] = updater = ProfileUpdater(session, self._inspector.app_state)
        updater.enabled = self._learning_enabled
        session.changed.connect(self.changed)
        session.failed.connect(self.failed)
        updater.failed.connect(self.failed)
        return session

    def _remove_unsaved_examples(self, session: AnnotationSession) -> None:
        self._updaters[session].apply_change(session.document.get_unsaved_change().inverse)

    def _receive_partial_result(self, result: str | LoadedFile) -> None:
        if isinstance(result, str):
            self.progress_message.emit(result)
            return
        session = self._add_session(result.document, result.media)
        session.set_track(result.track)
        self._saver.offer_recovery(session)
