"""Replays unsaved changes on a file that may have changed: after a crash, or after ELAN saved it."""

from dataclasses import dataclass, replace
from pathlib import Path

from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.metadata import EafMetadata
from handshape.annotation.model import (
    Annotation,
    AnnotationStatus,
    Change,
    EditError,
    make_sign_annotation,
)
from handshape.annotation.tier_mapping import TierMapping, with_sign_tiers
from handshape.elan.editor import EafEditor
from handshape.elan.links import write_link
from handshape.elan.xml_tree import make_unique_name, serialize_xml
from handshape.geometry import Side
from handshape.storage.files import write_bytes


@dataclass(frozen=True)
class ReplayResult:
    """The part of a change that applies to a document, and the annotations that conflict with it."""

    change: Change
    conflicts: tuple[Annotation, ...]


def _is_overlapping(first: Annotation, second: Annotation) -> bool:
    return first.side is second.side and first.start < second.end and second.start < first.end


def _replay_segments(change: Change, document: Document) -> ReplayResult:
    """Segments are matched by content, since both copies may have used the same ids for new ones."""
    existing = {segment.content: segment for segment in document.get_manual_annotations()}
    added = {segment.id: segment for segment in change.added if segment.content not in existing}
    removed = {segment.id: existing[segment.content] for segment in change.removed if segment.content in existing}
    conflicts = [
        added.pop(key) for key, old in removed.items() if key in added and document.validate_edit(old, added[key])
    ]
    conflict_ids = {segment.id for segment in conflicts}
    removed = {
        key: old
        for key, old in removed.items()
        if key in added or not (key in conflict_ids or document.validate_edit(old, None))
    }

    def is_blocked(segment: Annotation, removed_ids: set[str]) -> bool:
        others = [] if segment.is_dismissed else document.find_overlapping(*segment.extent)
        return any(other.status is not AnnotationStatus.SUGGESTED and other.id not in removed_ids for other in others)

    # A segment whose replacement conflicts must stay, and may then block another.
    while True:
        removed_ids = {segment.id for segment in removed.values()}
        if not (blocked := [segment for segment in added.values() if is_blocked(segment, removed_ids)]):
            break
        conflicts += [added.pop(segment.id) for segment in blocked]
        removed = {
            key: old
            for key, old in removed.items()
            if not any(key == segment.id or _is_overlapping(old, segment) for segment in blocked)
        }

    def assign_id(segment: Annotation) -> Annotation:
        if segment.id in removed:
            return replace(segment, id=removed[segment.id].id)
        return replace(segment, id=("dismissed " if segment.is_dismissed else "") + document.allocate_id())

    return ReplayResult(document.plan_change(removed.values(), map(assign_id, added.values())), tuple(conflicts))


def _replay_sign_annotations(change: Change, document: Document) -> ReplayResult:
    """A sign is matched by its interval or, if it was retimed, by its id and gloss. The document's edits win."""
    parents = [(side, parent, sign) for sign in document.signs for side in Side if (parent := sign.get_parent(side))]
    by_interval = {(side, parent.start, parent.end): sign for side, parent, sign in parents}
    by_id = {(side, parent.id, parent.text): sign for side, parent, sign in parents}

    def rebase(annotation: Annotation) -> Annotation | None:
        side, parent = annotation.side, annotation.sign and annotation.sign.get_parent(annotation.side)
        sign = parent and (by_id.get((side, parent.id, parent.text)) or by_interval.get((side, *parent[:2])))
        return sign and make_sign_annotation(sign, annotation.role, annotation.status, annotation.label)

    def get_manual_version(annotation_id: str) -> Annotation | None:
        annotation = document.annotations.get(annotation_id)
        return None if annotation is None or annotation.is_suggestion else annotation

    if any(annotation.is_feature for annotation in change.added):
        document.add_feature_tiers()
    bases = {old.id: old for old in map(rebase, change.removed) if old}
    removed = {key: old for key, old in bases.items() if get_manual_version(key) == old}
    added, conflicts = [], []
    for annotation in change.added:
        if (new := rebase(annotation)) is None or get_manual_version(new.id) not in (None, new, bases.get(new.id)):
            conflicts.append(annotation)
        elif get_manual_version(new.id) != new:
            added.append(new)
    return ReplayResult(document.plan_change(removed.values(), added), tuple(conflicts))


def replay_change(change: Change, document: Document) -> ReplayResult:
    """Plan `change`, which was made to another copy of the file, for `document`."""
    if any((annotation.sign is not None) != document.is_by_sign for annotation in (*change.removed, *change.added)):
        raise EditError(f"It was coded by {'segment' if document.is_by_sign else 'sign'}: choose that under Tiers.")
    return _replay_sign_annotations(change, document) if document.is_by_sign else _replay_segments(change, document)


def reopen_document(path: Path, mapping: TierMapping, video: Path | None) -> Document:
    """Open the file's current content, on the tiers of `mapping` if it still has them."""
    eaf = Eaf.read(path)
    if not mapping.sign_tiers:
        is_usable = bool(eaf.tiers.keys() & mapping.tier_names)
        mapping = mapping if is_usable else replace(eaf.detect_tier_mapping(), sign_tiers={})
    elif eaf.tiers.keys() >= set(mapping.gloss_tiers.values()):
        sides = eaf.metadata.tier_sides | {name: role.side for role, name in mapping.sign_tiers.items()}
        metadata = replace(eaf.metadata, sign_tiers=mapping.sign_tiers, tier_sides=sides)
        mapping = with_sign_tiers(mapping, eaf.tiers, metadata)
    else:
        mapping = eaf.detect_tier_mapping()
    return Document(eaf, mapping, video, eaf.data)


def save_conflicts(document: Document, conflicts: tuple[Annotation, ...]) -> Path:
    """Save `conflicts` on independent tiers of a new file beside the document's, and return its path."""
    used_names = {path.stem for path in document.path.parent.iterdir()}
    path = document.path.with_name(make_unique_name(f"{document.path.stem} conflicts", used_names) + ".eaf")
    editor, origin_ms = EafEditor(Eaf.create_empty(path)), document.link.origin_ms
    for annotation in conflicts:
        tier_name = document.tier_mapping.role_tiers[annotation.role]
        if not editor.has_tier(tier_name):
            editor.add_tier(tier_name, "conflict", participant=document.tier_mapping.participant)
        start, end = max(annotation.start + origin_ms, 0), max(annotation.end + origin_ms, 1)
        editor.put_aligned_annotation(annotation_id := editor.allocate_id(), tier_name, start, end)
        editor.set_text(annotation_id, annotation.label)
    EafMetadata(dominant=document.tier_mapping.dominant).write(root := editor.finish())
    if document.video:
        write_link(root, None, document.video, path.parent)
    write_bytes(path, serialize_xml(root))
    return path
