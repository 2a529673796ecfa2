"""The model's proposals: the start and end handshapes of each sign, or else a segment for each held shape."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from handshape.annotation.document import MIN_SUGGESTION_MS, Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.glosses import read_signs
from handshape.annotation.model import (
    SIGN_FIELDS,
    Annotation,
    AnnotationStatus,
    Change,
    Sign,
    TierRole,
    make_sign_annotation,
)
from handshape.annotation.ranking import LabelRanker
from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.annotation.tier_mapping import TierMapping
from handshape.annotation.track_features import TrackFeatures
from handshape.annotation.videos import check_same_video
from handshape.classification.scores import LabelScore
from handshape.elan.time_map import FrameTimeMap
from handshape.elan.xml_tree import EafError
from handshape.geometry import Side
from handshape.media import Media
from handshape.results.track import Track
from handshape.storage.files import check_writable, lock_file
from handshape.temporal.segmentation import HandshapeSegmenter

MIN_FREE_FRACTION = 0.5  # of a proposed segment that must be outside the user's annotations


def _iter_segment_frames(ranker: LabelRanker, signs: list[Sign], side: Side) -> Iterator[range]:
    """Yield the start and the end of each stroke if the hand has glosses, or else its constant-handshape segments."""
    if not any(sign.get_parent(side) for sign in signs):
        dictionary = ranker.features.track.settings.models.dictionary
        yield from HandshapeSegmenter(ranker.features.hands[side], ranker.classifier, dictionary).find_segments()
    for sign in signs:
        if hand := ranker.estimator.estimate_sign(sign).hands.get(side):
            yield from (hand.start.frames, hand.end.frames)


def _iter_proposed_segments(ranker: LabelRanker, signs: list[Sign]) -> Iterator[Annotation]:
    time_map = ranker.features.time_map
    for side in Side:
        previous_end = 0
        for frames in _iter_segment_frames(ranker, signs, side):
            start, end = max(time_map.frame_to_ms(frames.start), previous_end), time_map.frame_to_ms(frames.stop)
            if start < end:
                previous_end = end
                yield Annotation("", side, start, end, AnnotationStatus.SUGGESTED)


def propose_annotations(ranker: LabelRanker, eaf: Eaf, mapping: TierMapping) -> list[Annotation]:
    """Return what the model would suggest for a file without labels. Segments have no ids yet."""
    signs = read_signs(eaf.tiers, mapping.gloss_tiers, mapping.dominant)
    if mapping.sign_tiers:
        proposals = [
            make_sign_annotation(sign, TierRole(side, field), AnnotationStatus.SUGGESTED)
            for sign in signs
            for side in ranker.estimator.estimate_sign(sign).hands
            for field in SIGN_FIELDS
        ]
    else:
        proposals = list(_iter_proposed_segments(ranker, signs))
    rankings = ranker.rank_labels(proposals)
    return [replace(proposal, guesses=guesses) for proposal, guesses in zip(proposals, rankings, strict=True)]


def _clip_proposal(document: Document, proposal: Annotation) -> Annotation | None:
    """Return the longest part of `proposal` outside the user's annotations, if that is most of it."""
    if proposal.sign:
        current = document.annotations.get(proposal.id)
        return proposal if current is None or document.is_replaceable(current) else None
    overlapping = (
        other for dismissed in (False, True) for other in document.find_overlapping(*proposal.extent, dismissed)
    )
    if not (manual := [other for other in overlapping if not document.is_replaceable(other)]):
        return proposal
    part, min_duration = proposal.subtract(manual), MIN_FREE_FRACTION * (proposal.end - proposal.start)
    return part if part.end - part.start > max(min_duration, MIN_SUGGESTION_MS) else None


def plan_suggestion_update(document: Document, proposals: Sequence[Annotation]) -> Change:
    """Plan to replace the untouched suggestions. Confirmed, adjusted and dismissed annotations stay."""
    replaceable = tuple(filter(document.is_replaceable, document.annotations.values()))
    old_ids = {suggestion.content: suggestion.id for suggestion in replaceable}
    clipped = filter(None, (_clip_proposal(document, proposal) for proposal in proposals))
    added = (
        new if new.sign else replace(new, id=old_ids.get(new.content) or document.allocate_id()) for new in clipped
    )
    return Change(replaceable, tuple(added))


def apply_proposals(document: Document, ranker: LabelRanker, proposals: Sequence[Annotation]) -> None:
    """Replace the untouched suggestions. Unless the file has one, adopt the hand that is dominant in most signs."""
    document.apply(plan_suggestion_update(document, proposals))
    if document.detected_dominant is None:
        estimates = (ranker.estimator.estimate_sign(sign) for sign in document.signs)
        if counts := Counter(next(iter(estimate.hands)) for estimate in estimates if estimate.hands):
            document.detected_dominant = Side.LEFT if counts[Side.LEFT] > counts[Side.RIGHT] else Side.RIGHT


def plan_reranking(
    document: Document, suggestions: Sequence[Annotation], rankings: Sequence[tuple[LabelScore, ...]]
) -> Change:
    """Plan to give `suggestions` new guesses, except those that were edited since `rankings` were computed."""
    updates = [
        (current, guesses)
        for old, guesses in zip(suggestions, rankings, strict=True)
        if (current := document.annotations.get(old.id))
        and current.guesses != guesses
        and current.content == old.content
    ]
    added = tuple(replace(current, guesses=guesses) for current, guesses in updates)
    return Change(tuple(current for current, _ in updates), added)


def check_suggestion_target(path: Path, video: Path, selection: Selection = NO_SELECTION) -> Document:
    """Return a new document, or the existing one unless it is read-only, of another video, or a blind coding."""
    check_writable(path)
    if path.exists():
        check_same_video(Eaf.read(path), video)
    document = Document.open(path, video, selection)
    if document.blind:
        raise EafError(f"{path}: is a blind coding, which takes no suggestions; turn blind mode off in the window")
    return document


def save_suggestions(document: Document, track: Track, media: Media) -> int:
    """Update the document's suggestions from `track`, save it, and return the number of suggestions."""
    features = TrackFeatures(track, FrameTimeMap.from_media(media, document.link.origin_ms))
    ranker = LabelRanker(features, track.settings, {side: document.get_label_index(side) for side in Side})
    apply_proposals(document, ranker, propose_annotations(ranker, document.eaf, document.tier_mapping))
    adjusted = [item for item in document.annotations.values() if item.status is AnnotationStatus.ADJUSTED]
    document.apply(plan_reranking(document, adjusted, ranker.rank_labels(adjusted)))
    document.needs_upgrade |= document.eaf.metadata.version == 1  # it does not record the suggestions' times
    document.save()
    return sum(annotation.is_suggestion for annotation in document.annotations.values())


def write_suggestions(track: Track, media: Media, path: Path, selection: Selection = NO_SELECTION) -> int:
    """Write a track's suggestions to a new or existing ELAN file, and return the number that it then has."""
    with lock_file(path):
        return save_suggestions(check_suggestion_target(path, track.path, selection), track, media)
