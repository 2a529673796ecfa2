"""One open ELAN file, with its video's track and the suggestions computed from it."""

from itertools import count
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand

from handshape.annotation.document import Document
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.label_index import LabelIndex
from handshape.annotation.lexicon import LexiconCheck
from handshape.annotation.model import SIGN_FIELDS, Annotation, Change, Sign, TierRole, make_sign_annotation
from handshape.annotation.ranking import LabelRanker
from handshape.annotation.suggestions import apply_proposals, plan_reranking
from handshape.annotation.track_features import TrackFeatures
from handshape.classification.scores import LabelScore
from handshape.elan.time_map import FrameTimeMap
from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape.media import Media
from handshape.results.track import Track
from handshape_app.gui.annotator.autosaver import Autosaver
from handshape_app.gui.annotator.corpus_state import CorpusState
from handshape_app.gui.annotator.suggestion_requests import (
    ProposalRequest,
    ProposalResult,
    RankingRequest,
    RankingResult,
)
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.common.tasks import LatestTaskRunner

INDEX_DEBOUNCE_MS = 300


class AnnotationSession(QObject):
    """`edited` carries the `Change` of each user edit. `changed` is emitted for any change, suggestions included.

    Suggestions are computed on worker threads, and are not part of the undo history. `features` is None until the
    video is tracked and the first suggestions have arrived.
    """

    changed = Signal()
    edited = Signal(object)
    suggestions_updated = Signal()
    document_replaced = Signal()
    failed = Signal(str)

    def __init__(
        self, document: Document, media: Media, app_state: AppState, corpus: CorpusState, parent: QObject
    ) -> None:
        super().__init__(parent)
        self.document, self.media, self.app_state, self.corpus = document, media, app_state, corpus
        self.last_change = Change()
        self._edited_paths: set[Path] = set()
        self._flagged_ids: set[str] = set()
        self.time_map = FrameTimeMap.from_media(media, document.link.origin_ms)
        self.features: TrackFeatures | None = None
        self.autosaver = Autosaver(document, self)
        self.autosaver.failed.connect(self.failed)
        self._track: Track | None = None
        self._ranker: LabelRanker | None = None
        self._request_ids = count()
        # The ids of the newest requests. The result of any other is out of date.
        self._pending_proposal_id: int | None = None
        self._pending_ranking_id: int | None = None
        self._proposal_runner, self._ranking_runner = LatestTaskRunner(self), LatestTaskRunner(self)
        self._proposal_runner.done.connect(self._apply_proposals)
        self._ranking_runner.done.connect(self._apply_ranking)
        for runner in self._proposal_runner, self._ranking_runner:
            runner.failed.connect(self._report_failure)
        self._index_timer = QTimer(self, interval=INDEX_DEBOUNCE_MS, singleShot=True)
        self._index_timer.timeout.connect(lambda: corpus.update_document(self.document))
        self._connections = [
            app_state.changed.connect(self.rerank),
            corpus.loaded.connect(self.rerank),
            corpus.tables_changed.connect(self._reload_inventory),
            corpus.file_changed.connect(self._rerank_for_file),
        ]

    @property
    def busy(self) -> bool:
        """Whether a request for suggestions is pending."""
        return self._pending_proposal_id is not None or self._pending_ranking_id is not None

    def is_visible(self, annotation: Annotation) -> bool:
        return not (annotation.is_suggestion and self.document.blind)

    def get_visible_annotations(self, side: Side) -> list[Annotation]:
        """Return a hand's annotations in time order, without suggestions in blind mode."""
        annotations = self.document.get_annotations(side)
        return list(filter(self.is_visible, annotations)) if self.document.blind else annotations

    def get_all_visible_annotations(self) -> list[Annotation]:
        annotations = *self.get_visible_annotations(Side.RIGHT), *self.get_visible_annotations(Side.LEFT)
        return sorted(annotations, key=lambda annotation: annotation.start)

    def get_slot(self, sign: Sign, role: TierRole) -> Annotation:
        """Return the visible annotation of `sign` in `role`, or else an unlabelled one that is not in the document."""
        annotation = self.document.get_sign_annotation(sign, role)
        return annotation if annotation and self.is_visible(annotation) else make_sign_annotation(sign, role)

    def get_slots(self, sign: Sign, side: Side) -> list[Annotation]:
        """Return a hand's start and end slot, or none if the hand has its own gloss tier, without this sign."""
        return [self.get_slot(sign, TierRole(side, field)) for field in SIGN_FIELDS] if sign.get_parent(side) else []

    def get_label_scores(self, annotation: Annotation) -> tuple[LabelScore, ...]:
        """Return the ranked labels of a suggested or confirmed annotation; none in blind mode."""
        if self.document.blind:
            return ()
        if annotation.is_suggestion or self._ranker is None:
            return annotation.guesses
        return self._ranker.rank_labels([annotation])[0]

    def is_flagged(self, annotation: Annotation) -> bool:
        """Return whether `annotation` departs from the usual handshape of its gloss; never in blind mode."""
        return annotation.id in self._flagged_ids and not self.document.blind

    def check_lexicon(self, annotation: Annotation) -> LexiconCheck | None:
        return self._ranker.check_lexicon(annotation) if self._ranker and not self.document.blind else None

    def apply(self, change: Change) -> None:
        self.document.apply(change)
        self.last_change = change
        self._edited_paths.add(self.document.path)
        self._index_timer.start()
        self.autosaver.schedule_save()
        self.edited.emit(change)
        self.changed.emit()
        # A decision on a sign changes the lexicon.
        if self.document.is_by_sign or any(annotation.is_suggestion for annotation in change.added):
            self.rerank()

    def replace_document(self, document: Document) -> None:
        self.document = self.autosaver.document = document
        self.time_map = FrameTimeMap.from_media(self.media, document.link.origin_ms)
        self.autosaver.schedule_save()
        self.set_track(self._track)
        self.document_replaced.emit()

    def set_track(self, track: Track | None) -> None:
        self._track, self.features, self._ranker = track, None, None
        self._drop_pending_requests()
        self.update_suggestions()
        self.changed.emit()

    def update_suggestions(self) -> None:
        """Request new suggestions for the intervals that the user has not edited."""
        if self._track:
            self._pending_proposal_id = next(self._request_ids)
            request = ProposalRequest(
                self._pending_proposal_id,
                self._track,
                self.time_map,
                self.app_state.settings,
                self._get_label_indices(),
                self.corpus.get_lexicon(self.document),
                self.document.eaf,
                self.document.tier_mapping,
            )
            self._proposal_runner.submit(request.run)

    def rerank(self) -> None:
        """Request new label scores for the existing suggestions, under the current profile and lexicon."""
        if self.features:
            self._pending_ranking_id = next(self._request_ids)
            lexicon = self.corpus.get_lexicon(self.document)
            ranker = LabelRanker(self.features, self.app_state.settings, self._get_label_indices(), lexicon)
            annotations = [annotation for side in Side for annotation in self.document.get_annotations(side)]
            self._ranking_runner.submit(RankingRequest(self._pending_ranking_id, ranker, annotations).run)

    def close(self) -> None:
        for connection in self._connections:
            QObject.disconnect(connection)
        self._index_timer.stop()
        self._drop_pending_requests()
        self._proposal_runner.stop()
        self._ranking_runner.stop()
        self.autosaver.close()
        for path in self._edited_paths:
            self.corpus.update_file(path)  # the edits may have been discarded

    def _get_label_indices(self) -> dict[Side, LabelIndex]:
        return {side: self.document.get_label_index(side) for side in Side}

    def _reload_inventory(self) -> None:
        try:
            self.document.inventory = LabInventory.load(self.document.path.parent)
        except (OSError, HandshapeError) as error:
            self.failed.emit(str(error))
        self.rerank()
        self.changed.emit()

    def _rerank_for_file(self, changed_path: Path) -> None:
        if changed_path != self.document.path and self.document.is_by_sign:
            self.rerank()

    def _drop_pending_requests(self) -> None:
        self._pending_proposal_id = self._pending_ranking_id = None

    def _report_failure(self, message: str) -> None:
        self._drop_pending_requests()
        self.failed.emit(f"No suggestions could be made. {message}")

    def _apply_proposals(self, result: ProposalResult) -> None:
        if result.request_id == self._pending_proposal_id:
            self._pending_proposal_id = None
            self.features, self._ranker = result.ranker.features, result.ranker
            apply_proposals(self.document, result.ranker, result.proposals)
            self.rerank()
            self.changed.emit()
            self.suggestions_updated.emit()

    def _keep_guesses(self, suggestion: Annotation, scores: tuple[LabelScore, ...]) -> tuple[LabelScore, ...]:
        """Return the new `scores`, except in the sign that the user is coding, whose labels they have already read.

        A label that the inventory has replaced meanwhile is not kept.
        """
        is_being_coded = suggestion.sign and any(
            edited.sign == suggestion.sign for edited in self.last_change.added[:1] if edited.label
        )
        if is_being_coded and suggestion.top_label in self.document.get_label_index(suggestion.side).labels:
            return suggestion.guesses
        return scores

    def _apply_ranking(self, result: RankingResult) -> None:
        if result.request_id == self._pending_ranking_id:
            self._pending_ranking_id, self._ranker, self._flagged_ids = None, result.ranker, result.flagged_ids
            rankings = [self._keep_guesses(*pair) for pair in zip(result.suggestions, result.scores, strict=True)]
            self.document.apply(plan_reranking(self.document, result.suggestions, rankings))
            self.changed.emit()


class EditCommand(QUndoCommand):
    """One undo step: the changes of one gesture, to any number of files."""

    def __init__(self, text: str, changes: dict[AnnotationSession, Change]) -> None:
        super().__init__(text)
        self._changes = changes

    def redo(self) -> None:
        for session, change in self._changes.items():
            session.apply(change)

    def undo(self) -> None:
        for session, change in self._changes.items():
            session.apply(change.inverse)
