"""Writes a document's unsaved changes to disk, and finds the autosaves of a crashed process."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal

from handshape.annotation.autosave import find_autosaves, make_autosave_path, read_autosave, write_autosave
from handshape.annotation.document import Document
from handshape.errors import HandshapeError
from handshape.storage.files import make_directory

AUTOSAVE_DELAY_MS = 500  # counted from the first unsaved edit; later edits do not restart it


def _make_lock(autosave_path: Path) -> QLockFile:
    """Return a lock that becomes stale only when its process ends."""
    lock = QLockFile(str(autosave_path.with_suffix(".lock")))
    lock.setStaleLockTime(0)
    return lock


def find_orphaned_autosaves(document: Document | None) -> list[Path]:
    """Return the autosaves of `document`, or of any if it is None, that no running window has locked."""
    return [path for path in find_autosaves(document) if _make_lock(path).tryLock(0)]


def find_recoverable_files() -> tuple[Path, Path] | None:
    """Return the ELAN file and the video of the newest orphaned autosave. Annotating them offers recovery."""
    for path in reversed(find_orphaned_autosaves(None)):
        with suppress(HandshapeError):
            autosave = read_autosave(path)
            if autosave.video and autosave.video.is_file():
                return autosave.eaf_path, autosave.video
    return None


class Autosaver(QObject):
    """`failed` is emitted for the first of consecutive failures only."""

    failed = Signal(str)

    def __init__(self, document: Document, parent: QObject) -> None:
        super().__init__(parent)
        self.document = document
        self._path = make_autosave_path(document)
        self._lock = _make_lock(self._path)
        self._last_save_succeeded = True
        self._timer = QTimer(self, interval=AUTOSAVE_DELAY_MS, singleShot=True)
        self._timer.timeout.connect(self.save_now)

    def schedule_save(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def flush(self) -> None:
        if self._timer.isActive():
            self.save_now()

    def save_now(self) -> bool:
        """Write the autosave, and return whether that succeeded."""
        self._timer.stop()
        try:
            if self.document.modified and not self._lock.isLocked():
                make_directory(self._path.parent)
                self._lock.tryLock(0)
            write_autosave(self._path, self.document)
        except (OSError, HandshapeError) as error:
            if self._last_save_succeeded:
                self.failed.emit(f"Autosave does not work, so save often. {error}")
            self._last_save_succeeded = False
        else:
            self._last_save_succeeded = True
        return self._last_save_succeeded

    def discard(self) -> None:
        """Delete the autosave. Later ones are stored under the document's current path."""
        self._timer.stop()
        with suppress(OSError):
            self._path.unlink()
        self._lock.unlock()
        self._path = make_autosave_path(self.document)
        self._lock = _make_lock(self._path)

    def close(self) -> None:
        """Release the lock, so that changes that are neither saved nor discarded can be recovered."""
        self.flush()
        self._lock.unlock()
