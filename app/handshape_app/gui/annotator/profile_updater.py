"""Keeps the corpus profile consistent with a session's confirmed annotations, under undo and redo too."""

from PySide6.QtCore import QObject, Signal

from handshape.annotation.example_requests import (
    ExampleRequest,
    LearningScope,
    extract_requested_examples,
    replace_examples,
)
from handshape.annotation.model import Change
from handshape.config.profiles import Example
from handshape_app.gui.annotator.session import AnnotationSession
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.tasks import BackgroundTask


class ProfileUpdater(QObject):
    """Enrolls the annotations that are confirmed in this session. Opening a file enrolls nothing."""

    failed = Signal(str)

    def __init__(self, session: AnnotationSession, app_state: AppState) -> None:
        super().__init__(session)
        self._session, self._app_state = session, app_state
        self.enabled = True
        self._pending: dict[ExampleRequest, None] = {}
        """The requests whose example is not extracted yet, as an ordered set."""
        self._unsaved: set[ExampleRequest] = set()
        """The requests since the last save, which move with the document if it is saved under another name."""
        self._never_enrolled: set[ExampleRequest] = set()
        """Annotations that had no example when they were changed. Restoring one by undo does not enroll it."""
        self._task: BackgroundTask | None = None
        self._document, self._path = session.document, session.document.path
        self._scope = LearningScope.from_document(session.document)
        app_state.attach_corpus_profile(self, self._scope.profile_path, self._scope.coder)
        session.edited.connect(self.apply_change)
        session.changed.connect(self._update_scope)
        session.suggestions_updated.connect(self._start_extraction)

    @property
    def busy(self) -> bool:
        return bool(self._pending and self._session.features)

    def apply_change(self, change: Change) -> None:
        removed, added = (
            [self._scope.make_example_request(annotation) for annotation in annotations if annotation.label]
            for annotations in (change.removed, change.added)
        )
        enrolled_keys = {example.key for example in self._app_state.get_corpus_profile(self).examples}
        self._never_enrolled |= {
            request for request in removed if request.key not in enrolled_keys and request not in self._pending
        }
        for request in removed:
            self._pending.pop(request, None)
        added = [request for request in added if self.enabled and request not in self._never_enrolled]
        self._pending |= dict.fromkeys(added)
        self._unsaved = self._unsaved.difference(removed).union(added)
        self._update_profile(removed, [])
        self._start_extraction()

    def close(self) -> None:
        self._session.changed.disconnect(self._update_scope)
        if self._task:
            self._task.stop()
        self._app_state.detach_corpus_profile(self)

    def _update_scope(self) -> None:
        """Switch to the profile of the session's current directory and coder."""
        document = self._session.document
        if document is not self._document or document.path != self._path:
            moved = list(self._unsaved) if document is self._document else []
            self._document, self._path = document, document.path
            if (scope := LearningScope.from_document(document)) != self._scope:
                self._update_profile(moved, [])
                self._scope, self._never_enrolled = scope, set()
                self._pending = dict.fromkeys(scope.make_example_request(request.annotation) for request in moved)
                self._app_state.attach_corpus_profile(self, scope.profile_path, scope.coder)
                self._start_extraction()
        if self._unsaved and not document.modified:
            self._unsaved.clear()

    def _start_extraction(self) -> None:
        if self._pending and (features := self._session.features) and not (self._task and self._task.running):
            requests, media, settings = list(self._pending), self._session.media, self._app_state.settings

            def emit_examples(task: BackgroundTask) -> None:
                for batch in extract_requested_examples(requests, media, features, settings):
                    task.emit_partial_result(batch)

            self._task = BackgroundTask(emit_examples, self)
            self._task.partial_result.connect(self._enroll_examples)
            self._task.done.connect(self._start_extraction)
            self._task.failed.connect(self._report_failure)

    def _enroll_examples(self, examples: dict[ExampleRequest, Example | None]) -> None:
        still_pending = {request: example for request, example in examples.items() if request in self._pending}
        for request in still_pending:
            del self._pending[request]
        self._update_profile(list(still_pending), [example for example in still_pending.values() if example])

    def _update_profile(self, removed: list[ExampleRequest], added: list[Example]) -> None:
        profile = self._app_state.get_corpus_profile(self)
        if (updated := replace_examples(profile, removed, added)) is not profile:
            self._app_state.set_corpus_profile(self, updated)

    def _report_failure(self, message: str) -> None:
        self._pending.clear()
        self.failed.emit(f"The annotation is kept, but no example could be extracted from it. {message}")
