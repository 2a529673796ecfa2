"""Saving, merging and recovery. The user is asked whenever changes could be lost."""

from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QWidget

from handshape.annotation.autosave import read_autosave
from handshape.annotation.document import ChangedOnDiskError, Document
from handshape.annotation.merging import ReplayResult, reopen_document, replay_change, save_conflicts
from handshape.errors import HandshapeError
from handshape_app.gui.annotator.autosaver import find_orphaned_autosaves
from handshape_app.gui.annotator.session import AnnotationSession, EditCommand
from handshape_app.gui.common import dialogs
from handshape_app.gui.common.dialogs import CANCEL, format_count

SAVE, DISCARD, SAVE_AS, MERGE, RETRY = "Save", "Discard", "Save as…", "Merge", "Try again"
RECOVER, LATER = "Recover", "Not now"


class SaveController(QObject):
    """`message_emitted` carries a text for the user, and `discarding` a session whose changes are being discarded."""

    message_emitted = Signal(str)
    discarding = Signal(object)

    def __init__(self, parent: QWidget, undo_stack: QUndoStack) -> None:
        super().__init__(parent)
        self._parent, self._undo_stack = parent, undo_stack

    def save(self, session: AnnotationSession, path: Path | None = None) -> bool:
        """Save to `path`, or to the document's own. Returns whether it was saved, there or where the user chose."""
        # After a crash just after the save, an outdated autosave would restore undone edits.
        session.autosaver.flush()
        try:
            session.document.save(path)
        except ChangedOnDiskError:
            question = (
                f"Another program has changed {session.document.path.name} since you opened it.\n\n"
                "Merging keeps its changes and adds yours. Any of yours that conflict go to a separate file."
            )
            answer = dialogs.ask_question(self._parent, question, MERGE, SAVE_AS, CANCEL)
            return self._merge_and_save(session) if answer == MERGE else answer == SAVE_AS and self.save_as(session)
        except HandshapeError as error:
            return self._handle_save_error(session, error, path)
        session.autosaver.discard()
        session.changed.emit()
        return True

    def save_as(self, session: AnnotationSession) -> bool:
        path = dialogs.choose_save_path(self._parent, "Save as", session.document.path, "ELAN description")
        return path is not None and self.save(session, path)

    def confirm_unsaved_changes(self, sessions: list[AnnotationSession]) -> bool:
        """Ask the user to save or discard the modified `sessions`. Returns False if they cancel, or a save fails."""
        modified = [session for session in sessions if session.document.modified]
        if not modified:
            return True
        description = modified[0].document.path.name if len(modified) == 1 else format_count(len(modified), "file")
        answer = dialogs.ask_question(self._parent, f"Save your changes to {description}?", SAVE, DISCARD, CANCEL)
        for session in modified if answer == DISCARD else ():
            self.discarding.emit(session)
            session.autosaver.discard()
        return answer == DISCARD or (answer == SAVE and all(map(self.save, modified)))

    def offer_recovery(self, session: AnnotationSession) -> None:
        for autosave_path in find_orphaned_autosaves(session.document):
            try:
                self._offer_autosave(session, autosave_path)
            except (OSError, HandshapeError) as error:
                self.message_emitted.emit(
                    f"Unsaved work from an earlier run is kept, but cannot be recovered now. {error}"
                )

    def _offer_autosave(self, session: AnnotationSession, autosave_path: Path) -> None:
        autosave = read_autosave(autosave_path)
        document, modified_at = session.document, datetime.fromtimestamp(autosave_path.stat().st_mtime)
        if autosave.tiers != document.tier_mapping.tiers:
            names = " and ".join(f"“{name}”" for name in autosave.tiers.values())
            raise HandshapeError(f"It was done on the tiers {names}: choose those, under Tiers.")
        replay = replay_change(autosave.change, document)
        if replay.change or replay.conflicts:
            question = (
                f"{document.path.name} has work that was never saved: "
                f"{format_count(len(replay.change.added) + len(replay.conflicts), 'annotation')}, "
                f"last changed on {modified_at:%Y-%m-%d} at {modified_at:%H:%M}."
            )
            if (answer := dialogs.ask_question(self._parent, question, RECOVER, DISCARD, LATER)) == LATER:
                return
            if answer == RECOVER:
                self._save_conflicts(document, replay)
                self._undo_stack.push(EditCommand("recover", {session: replay.change}))
                if not session.autosaver.save_now():
                    return
        autosave_path.unlink()

    def _save_conflicts(self, document: Document, replay: ReplayResult) -> None:
        if replay.conflicts:
            path = save_conflicts(document, replay.conflicts)
            count_text = format_count(len(replay.conflicts), "annotation")
            self.message_emitted.emit(
                f"{count_text} of yours conflicted with changes in the file, and can be found in {path.name}."
            )

    def _merge_and_save(self, session: AnnotationSession) -> bool:
        edited = session.document
        try:
            merged = reopen_document(edited.path, edited.tier_mapping, edited.video)
            merged.blind, merged.records_video = edited.blind, edited.records_video
            replay = replay_change(edited.get_unsaved_change(), merged)
            self._save_conflicts(merged, replay)
            merged.apply(replay.change)
            merged.save()
        except (OSError, HandshapeError) as error:
            return self._handle_save_error(session, error, None)
        # The undo history refers to annotations that the other program may have changed.
        self._undo_stack.clear()
        session.replace_document(merged)
        session.autosaver.discard()
        return True

    def _handle_save_error(self, session: AnnotationSession, error: Exception, path: Path | None) -> bool:
        question = f"Your work is not saved yet, and the file is as it was.\n\n{error}"
        answer = dialogs.ask_question(self._parent, question, SAVE_AS, RETRY, CANCEL)
        return self.save(session, path) if answer == RETRY else answer == SAVE_AS and self.save_as(session)
