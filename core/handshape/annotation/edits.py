"""The user's edits. Each function returns one undoable `Change` without applying it, or raises `EditError`.

A segment's times snap to frames. Confirmed segments never overlap, and any edit trims the suggestions that it overlaps.
A sign's annotations have the times of its gloss.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from handshape.annotation.document import Document
from handshape.annotation.model import (
    FEATURE_FIELDS,
    SIGN_FIELDS,
    Annotation,
    AnnotationStatus,
    Change,
    EditError,
    Field,
    Sign,
    TierRole,
    make_sign_annotation,
    validate_name,
)
from handshape.annotation.phonology import get_feature_value
from handshape.elan.time_map import FrameTimeMap
from handshape.geometry import Side

MAX_TIME_MS = 2**32 - 1


def _retime(segment: Annotation, start: int, end: int) -> Annotation:
    if segment.sign:
        raise EditError("This handshape has the times of its gloss. Change the gloss in ELAN.")
    status = AnnotationStatus.ADJUSTED if segment.is_suggestion else segment.status
    return replace(segment, start=start, end=end, status=status)


def _dismiss(document: Document, annotation: Annotation) -> Annotation:
    if annotation.sign:
        return make_sign_annotation(annotation.sign, annotation.role, AnnotationStatus.DISMISSED)
    return Annotation(f"dismissed {document.allocate_id()}", *annotation.extent, AnnotationStatus.DISMISSED)


def _require_sign(annotation: Annotation) -> Sign:
    if annotation.sign is None:
        raise EditError("This needs a file that is coded by sign. Choose a gloss tier under Tiers.")
    return annotation.sign


def _iter_derived_features(document: Document, handshape: Annotation, old_label: str) -> Iterator[Annotation]:
    """Yield the features that follow from a START `handshape`, except those that the user set differently.

    An empty label means that the feature has no value.
    """
    if handshape.sign and handshape.field is Field.START and document.has_feature_tiers:
        for field in FEATURE_FIELDS:
            role = TierRole(handshape.side, field)
            old_value, new_value = (
                get_feature_value(document.inventory.get_shapes(label), field) for label in (old_label, handshape.label)
            )
            current = document.get_sign_annotation(handshape.sign, role)
            if (current is None or current.label == old_value) and new_value != (current.label if current else ""):
                yield make_sign_annotation(handshape.sign, role, label=new_value)


def _plan_labels(document: Document, removed: Iterable[Annotation], added: Iterable[Annotation]) -> Change:
    """Plan a change, and update the features that follow from its handshapes."""
    added = list(added)
    for annotation in list(added):
        old = document.annotations.get(annotation.id)
        added += _iter_derived_features(document, annotation, old.label if old else "")
    cleared = {annotation.id for annotation in added if annotation.is_feature and not annotation.label}
    return document.plan_change(
        [*removed, *filter(None, map(document.annotations.get, sorted(cleared)))],
        [annotation for annotation in added if annotation.id not in cleared],
    )


def set_label(document: Document, annotations: Iterable[Annotation], text: str) -> Change:
    """Confirm `annotations` with the label `text`."""
    annotations, label = list(annotations), validate_name(text)
    return _plan_labels(document, annotations, (annotation.confirm(label) for annotation in annotations))


def accept_suggestions(document: Document, annotations: Iterable[Annotation]) -> Change:
    """Confirm the first guess of each annotation that has one."""
    annotations = [annotation for annotation in annotations if annotation.guesses]
    return _plan_labels(document, annotations, (annotation.confirm(annotation.top_label) for annotation in annotations))


def delete_annotations(document: Document, annotations: Iterable[Annotation]) -> Change:
    """Remove `annotations`, and prevent new suggestions there."""
    annotations = list(annotations)
    return _plan_labels(document, annotations, (_dismiss(document, annotation) for annotation in annotations))


def set_sign_label(document: Document, sign: Sign, role: TierRole, text: str) -> Change:
    """Set a handshape or a feature of `sign`, whether or not it has one yet. An empty `text` deletes it."""
    if role not in document.tier_mapping.sign_tiers:
        raise EditError(f"This file has no tier for the {role.side} hand's {role.field.title.lower()}.")
    annotation = make_sign_annotation(sign, role, label=text and validate_name(text))
    return _plan_labels(document, [], [annotation if text else _dismiss(document, annotation)])


def accept_sign(document: Document, sign: Sign) -> Change:
    """Confirm all of a sign's suggestions."""
    sides = (dominant := document.get_dominant_side(sign)), dominant.other
    annotations = (document.get_sign_annotation(sign, TierRole(side, field)) for side in sides for field in SIGN_FIELDS)
    return accept_suggestions(document, filter(None, annotations))


def _plan_copies(document: Document, sign: Sign, sources: dict[TierRole, TierRole], problem: str) -> Change:
    """Give each role the label of its source role or, unless blind, its first guess. Confirm both."""
    added = []
    for role, source_role in sources.items():
        if (source := document.get_sign_annotation(sign, source_role)) and (
            source.label if document.blind else source.top_label
        ):
            added += [make_sign_annotation(sign, role, label=source.top_label), source.confirm(source.top_label)]
    if not added:
        raise EditError(problem)
    return _plan_labels(document, [], added)


def copy_from_start(document: Document, annotation: Annotation) -> Change:
    """Make the END handshape of the annotation's sign and hand the same as its START."""
    sources = {TierRole(annotation.side, Field.END): TierRole(annotation.side, Field.START)}
    return _plan_copies(document, _require_sign(annotation), sources, "This hand has no start handshape to copy.")


def copy_from_other_hand(document: Document, annotation: Annotation) -> Change:
    """Make both handshapes of the annotation's sign and hand the same as the other hand's."""
    sources = {TierRole(annotation.side, field): TierRole(annotation.side.other, field) for field in SIGN_FIELDS}
    return _plan_copies(document, _require_sign(annotation), sources, "The other hand has no handshape to copy.")


def fill_features(document: Document) -> Change:
    """Fill every empty feature from its hand's confirmed START handshape."""
    handshapes = [annotation for annotation in document.annotations.values() if annotation.label]
    features = (feature for handshape in handshapes for feature in _iter_derived_features(document, handshape, ""))
    return document.plan_change([], features)


def adjudicate(document: Document, side: Side, field: Field, start: int, end: int, text: str) -> Change:
    """Set the label that `document.find_annotation` finds, or create it. An empty `text` deletes it."""
    if annotation := document.find_annotation(side, field, start, end):
        return set_label(document, [annotation], text) if text else delete_annotations(document, [annotation])
    if not text:
        return Change()
    if document.is_by_sign:
        return _label_sign_at(document, side, (start + end) / 2, text, field)
    return document.plan_change([], [Annotation(document.allocate_id(), side, start, end, label=validate_name(text))])


def _label_sign_at(document: Document, side: Side, time: float, text: str, field: Field = Field.SEGMENT) -> Change:
    """Label the sign at `time`. Unless `field` names one of its values, the half that contains `time` does."""
    if (sign := document.find_sign(time, side)) is None:
        raise EditError("There is no gloss here, and this file's handshapes belong to glosses. Add one in ELAN.")
    if not text:
        raise EditError("Type a handshape's name to add it to this sign.")
    if field is Field.SEGMENT:
        field = Field.START if time < make_sign_annotation(sign, TierRole(side, Field.START)).end else Field.END
    return set_sign_label(document, sign, TierRole(side, field), text)


def _find_free_interval(
    document: Document, time_map: FrameTimeMap, side: Side, start: int, end: int
) -> tuple[int, int]:
    """Return the bounds within which a segment from `start` to `end` can grow or move."""
    confirmed = [segment for segment in document.get_annotations(side) if not segment.is_suggestion]
    earliest = max((other.end for other in confirmed if other.end <= start and other.start < start), default=0)
    latest = min((other.start for other in confirmed if other.start >= end and other.end > end), default=MAX_TIME_MS)
    video_start, video_end = time_map.frame_to_ms(0), time_map.frame_to_ms(time_map.frame_count)
    return min(max(earliest, video_start), start), max(min(latest, video_end), end)


def create_annotation(
    document: Document, time_map: FrameTimeMap, side: Side, first_frame: int, last_frame: int, text: str = ""
) -> Change:
    """Add a segment from `first_frame` towards `last_frame`, up to any confirmed one, or label the sign there."""
    start, end = time_map.frame_to_ms(first_frame), time_map.frame_to_ms(first_frame + 1)
    if document.is_by_sign:
        return _label_sign_at(document, side, (start + end) / 2, text)
    earliest, latest = _find_free_interval(document, time_map, side, start, end)
    start = max(time_map.frame_to_ms(min(first_frame, last_frame)), earliest)
    end = min(time_map.frame_to_ms(max(first_frame, last_frame) + 1), latest)
    segment = Annotation(document.allocate_id(), side, start, end, label=text and validate_name(text))
    return document.plan_change([], [segment])


def trim_annotation(
    document: Document,
    time_map: FrameTimeMap,
    segment: Annotation,
    first_frame: int | None = None,
    last_frame: int | None = None,
) -> Change:
    """Make a segment begin at `first_frame`, end with `last_frame`, or both, up to any confirmed one."""
    earliest, latest = _find_free_interval(document, time_map, *segment.extent)
    start = segment.start if first_frame is None else max(time_map.frame_to_ms(first_frame), earliest)
    end = segment.end if last_frame is None else min(time_map.frame_to_ms(last_frame + 1), latest)
    trimmed = _retime(segment, start, end)
    if start >= end:
        raise EditError("An annotation must keep at least one frame.")
    return document.plan_change([segment], [trimmed]) if trimmed.extent != segment.extent else Change()


def move_annotation(document: Document, time_map: FrameTimeMap, segment: Annotation, frame_offset: int) -> Change:
    """Shift a segment by `frame_offset` frames, up to any confirmed one."""
    earliest, latest = _find_free_interval(document, time_map, *segment.extent)
    frames = time_map.get_frame_range(segment.start, segment.end)
    min_offset = int(time_map.boundaries_ms.searchsorted(earliest)) - frames.start
    max_offset = int(time_map.boundaries_ms.searchsorted(latest, "right")) - 1 - frames.stop
    offset = min(max(frame_offset, min_offset), max_offset)
    moved = _retime(segment, time_map.frame_to_ms(frames.start + offset), time_map.frame_to_ms(frames.stop + offset))
    return document.plan_change([segment], [moved]) if frames and min_offset <= max_offset and offset else Change()


def move_to_other_hand(document: Document, annotation: Annotation) -> Change:
    if annotation.sign is None:
        moved = replace(_retime(annotation, annotation.start, annotation.end), side=annotation.side.other)
        return document.plan_change([annotation], [moved, _dismiss(document, annotation)])
    role = TierRole(annotation.side.other, annotation.field)
    if (target := document.get_sign_annotation(annotation.sign, role)) and target.label:
        raise EditError("The other hand already has a handshape there.")
    moved = make_sign_annotation(annotation.sign, role, label=validate_name(annotation.top_label))
    return _plan_labels(document, [annotation], [moved, _dismiss(document, annotation)])


def split_annotation(document: Document, time_map: FrameTimeMap, segment: Annotation, frame_index: int) -> Change:
    """Split a segment in two, of which the second begins with `frame_index`."""
    time = time_map.frame_to_ms(frame_index)
    first, second = _retime(segment, segment.start, time), _retime(segment, time, segment.end)
    if not segment.start < time < segment.end:
        raise EditError("To split an annotation, put the cursor inside it, after its first frame.")
    return document.plan_change([segment], [first, replace(second, id=document.allocate_id())])


def merge_annotations(document: Document, first: Annotation, second: Annotation) -> Change:
    """Join two segments of one hand, and the gap between them. A confirmed label wins, or else the first's."""
    kept = min(first, second, key=lambda segment: (segment.is_suggestion, not segment.label))
    merged = _retime(kept, min(first.start, second.start), max(first.end, second.end))
    return document.plan_change([first, second], [merged])
