"""Which annotations a review visits, and in what order."""

from enum import Enum

from handshape.annotation.corpus_index import CorpusFile
from handshape.annotation.model import Annotation
from handshape.geometry import Side
from handshape_app.gui.annotator.session import AnnotationSession
from handshape_app.gui.common.preferences import Preferences

SCOPE_KEY = "annotator/scope"
ReviewKey = tuple[float, int, bool, int]


class ReviewScope(Enum):
    """The handshapes of each sign that a review visits. The names are stored in the preferences."""

    BOTH_HANDS = "Both hands, start and end"
    DOMINANT_HAND = "Dominant hand, start and end"
    DOMINANT_START = "Dominant hand, start only"


def load_review_scope() -> ReviewScope:
    return ReviewScope.__members__.get(Preferences().get_string(SCOPE_KEY), ReviewScope.BOTH_HANDS)


def count_coded_signs(file: CorpusFile, scope: ReviewScope) -> int:
    """In a limited `scope` the other suggestions remain, so any decision makes a sign count as coded."""
    if scope is ReviewScope.BOTH_HANDS:
        return sum(bool(record.labels) and not record.suggestions for record in file.records)
    return file.coded_count


def list_review_annotations(session: AnnotationSession, scope: ReviewScope) -> list[Annotation]:
    """Return the pending and the confirmed annotations in `scope`, which applies only to coding by sign.

    An empty slot is pending if it is the dominant hand's or, in blind mode, either hand's.
    """
    document = session.document
    if not document.is_by_sign:
        return session.get_all_visible_annotations()
    slot_count = 1 if scope is ReviewScope.DOMINANT_START else 2
    has_suggestions, annotations = session.features is not None, []
    for sign in document.signs:
        dominant = document.get_dominant_side(sign)
        for side in (dominant, dominant.other) if scope is ReviewScope.BOTH_HANDS else (dominant,):
            for slot in session.get_slots(sign, side)[:slot_count]:
                stored = document.annotations.get(slot.id)
                if stored and stored.is_dismissed:
                    continue
                if stored or document.blind or (has_suggestions and side is dominant):
                    annotations.append(slot)
    return annotations


def get_review_key(session: AnnotationSession, annotation: Annotation, least_certain_first: bool) -> ReviewKey:
    """Return the sort key: by time, with a sign's dominant hand first, after the margin if `least_certain_first`."""
    margin = annotation.margin if least_certain_first else 0.0
    if sign := annotation.sign:
        return margin, sign.start, annotation.side is not session.document.get_dominant_side(sign), annotation.start
    return margin, annotation.start, annotation.side is Side.LEFT, 0
