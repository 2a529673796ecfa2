"""Moves the window between the files of a corpus."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand
from PySide6.QtWidgets import QWidget

from handshape.annotation.corpus_index import CorpusFile
from handshape.annotation.merging import replay_change
from handshape.annotation.model import AnnotationStatus, Change
from handshape.config.settings import Settings
from handshape.corrections.revisions import load_corrected_track
from handshape.errors import HandshapeError
from handshape.media import Media, open_media
from handshape_app.gui.annotator.annotator import Annotator
from handshape_app.gui.annotator.corpus_state import CorpusState
from handshape_app.gui.annotator.opening import locate_video
from handshape_app.gui.annotator.review import count_coded_signs, load_review_scope
from handshape_app.gui.common.tasks import BackgroundTask

AnnotatorCallback = Callable[[Annotator], object]


def _cache_track(video: Path, settings: Settings, task: BackgroundTask) -> None:
    with suppress(OSError, HandshapeError):  # reported when the user opens that video
        load_corrected_track(video, settings, task.report_progress)


def _revert_change(change: Change, annotator: Annotator) -> None:
    """Undo `change`, which was saved in the annotator's file before it was opened again."""
    removed, added = (
        tuple(annotation for annotation in annotations if annotation.status is not AnnotationStatus.SUGGESTED)
        for annotations in (change.added, change.removed)
    )
    inverse = replay_change(Change(removed, added), annotator.session.document).change
    annotator.editor.push_edit("revert the last decision", lambda: inverse)
    annotator.session.update_suggestions()
    if removed:
        annotator.editor.select(removed[0])


class _ContinueCommand(QUndoCommand):
    """The first undo step in a file that a decision led to: undoing it returns to that decision."""

    def __init__(self, go_back: Callable[[], object]) -> None:
        super().__init__("the last decision in the previous file")
        self._go_back = go_back

    def redo(self) -> None:
        pass

    def undo(self) -> None:
        self._go_back()


class CorpusNavigator(QObject):
    """Leaving a file saves it. `open_annotations(eaf_path, media)` must end in `set_annotator` if it succeeds."""

    annotator_changed = Signal()
    message_emitted = Signal(str)

    def __init__(self, corpus: CorpusState, open_annotations: Callable[[Path, Media], object], window: QWidget) -> None:
        super().__init__(window)
        self.corpus, self._open_annotations, self._window = corpus, open_annotations, window
        self.annotator: Annotator | None = None
        self._open_task: BackgroundTask | None = None
        self._prefetch_task: BackgroundTask | None = None

    @property
    def path(self) -> Path | None:
        return self.annotator.session.document.path if self.annotator else None

    @property
    def busy(self) -> bool:
        return bool(self._open_task and self._open_task.running)

    def set_annotator(self, annotator: Annotator | None) -> None:
        self.cancel_prefetch()
        self.annotator = annotator
        if annotator:
            annotator.file_requested.connect(self.open_file)
            annotator.inspector.closing.connect(partial(self.set_annotator, None))
        self.annotator_changed.emit()

    def open_file(self, path: Path, on_opened: AnnotatorCallback | None = None) -> None:
        """Open the ELAN file `path`, unless it is open, and then call `on_opened` with its annotator."""
        if self._open_task:
            self._open_task.cancel()
        if self.annotator and self.path == path:
            if on_opened:
                on_opened(self.annotator)
            return
        file = next((file for file in self._get_files() if file.path == path), None)
        # A video without an ELAN file yet is listed under the path that its file will have.
        video = file.find_video() if file and not path.exists() else locate_video(self._window, path)
        if video:
            self._open_task = BackgroundTask(lambda _: open_media(video), self)
            self._open_task.done.connect(partial(self._finish_opening, path, on_opened))
            self._open_task.failed.connect(self.message_emitted)

    def open_adjacent(self, step: int) -> None:
        """Open the next (`step` 1) or the previous (-1) file."""
        index = self.corpus.get_index()
        if self.path and (file := index.get_adjacent_file(self.path, step)):
            self.open_file(file.path)
        else:
            self.message_emitted.emit(f"This is the {'last' if step > 0 else 'first'} file of the corpus.")

    def find_next_unfinished(self) -> CorpusFile | None:
        """Return the first readable file after the open one that has uncoded signs, or no annotations."""
        files, scope = self._get_files(), load_review_scope()
        start = next((index + 1 for index, file in enumerate(files) if file.path == self.path), 0)
        return next(
            (
                file
                for file in files[start:]
                if not file.error and count_coded_signs(file, scope) < max(file.sign_count, 1)
            ),
            None,
        )

    def continue_review(self) -> None:
        """Open the next unfinished file, in which undo returns to the last edit of this one."""
        if self.busy or not (self.annotator and (path := self.path)):
            return
        if (file := self.find_next_unfinished()) is None:
            if self.annotator.save_if_modified():
                self.message_emitted.emit("Saved. No later file of the corpus has uncoded signs.")
            return
        revert = partial(_revert_change, self.annotator.session.last_change)
        # The undo stack that calls this is destroyed when the file changes.
        go_back = partial(QTimer.singleShot, 0, self, partial(self.open_file, path, revert))
        self.open_file(file.path, lambda annotator: annotator.inspector.undo_stack.push(_ContinueCommand(go_back)))

    def prefetch_next_track(self) -> None:
        """Track the next unfinished file into the cache, while the user works on this one."""
        if (
            self.annotator
            and not self._prefetch_task
            and (file := self.find_next_unfinished())
            and (video := file.find_video())
        ):
            settings = self.annotator.session.app_state.settings
            self._prefetch_task = BackgroundTask(partial(_cache_track, video, settings), self)

    def cancel_prefetch(self) -> None:
        if self._prefetch_task:
            self._prefetch_task.cancel()
            self._prefetch_task = None

    def close(self) -> None:
        self.cancel_prefetch()
        if self._open_task:
            self._open_task.cancel()

    def _get_files(self) -> list[CorpusFile]:
        return self.corpus.index.files if self.corpus.index else []

    def _finish_opening(self, path: Path, on_opened: AnnotatorCallback | None, media: Media) -> None:
        if self.annotator is None or self.annotator.save_if_modified():
            self._open_annotations(path, media)
            if on_opened and self.annotator and self.path == path:
                on_opened(self.annotator)
