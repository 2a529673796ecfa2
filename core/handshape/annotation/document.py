"""The editable state of an ELAN file."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path

from handshape.annotation.eaf import Eaf
from handshape.annotation.eaf_writer import build_eaf_xml
from handshape.annotation.glosses import find_enclosing_sign, read_signs
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.label_index import LabelIndex
from handshape.annotation.model import (
    FEATURE_FIELDS,
    Annotation,
    AnnotationStatus,
    Change,
    EditError,
    Field,
    Sign,
    TierRole,
    make_sign_annotation,
)
from handshape.annotation.selection import NO_SELECTION, PARTICIPANT_HINT, AmbiguityError, Selection
from handshape.annotation.tier_mapping import TierMapping, get_dominant_side, name_missing_tiers
from handshape.annotation.tier_roles import get_coder
from handshape.annotation.videos import (
    describe_links,
    find_named_link,
    find_stored_link,
    find_stored_participant,
    make_video_record,
    migrate_timeline,
)
from handshape.elan.interval_index import IntervalIndex
from handshape.elan.links import MediaLink, write_link
from handshape.elan.xml_tree import EafError, Element, read_bytes, serialize_xml
from handshape.geometry import Side
from handshape.storage.files import lock_file, write_bytes

MIN_SUGGESTION_MS = 60  # a suggestion that is trimmed to this duration is dropped


class ChangedOnDiskError(EafError):
    """Another program has saved the file since it was read."""


class Document:
    """The `annotations`, by id, of the tiers in `tier_mapping`, which are one signer's.

    `saved_bytes` is the file's content as last read or written, or None if there is no file yet. Unless
    `records_video` is false, a save stores `video` as the one that shows the signer. `needs_upgrade` makes a save
    rewrite even an unedited file, to repair links or references that ELAN misreads. If `is_relinked`, a save points
    `link` at `video`.
    """

    def __init__(self, eaf: Eaf, tier_mapping: TierMapping, video: Path | None, saved_bytes: bytes | None) -> None:
        self.eaf = eaf = migrate_timeline(eaf, video)
        self.tier_mapping, self.video, self.path, self.saved_bytes = tier_mapping, video, eaf.path, saved_bytes
        self.blind, self.detected_dominant = eaf.metadata.blind, eaf.metadata.detected_dominant
        self.records_video = True
        self.inventory = LabInventory.load(self.path.parent)
        self.signs = read_signs(eaf.tiers, tier_mapping.gloss_tiers, tier_mapping.dominant)
        self.annotations = {
            annotation.id: annotation
            for role, name in tier_mapping.role_tiers.items()
            for annotation in eaf.iter_annotations(name, role, self.signs)
        }
        self._sign_index = IntervalIndex(self.signs)
        self._indexes: dict[tuple[Side, bool], IntervalIndex[Annotation]] = {}
        # For each id that the user has changed since the last save, its annotation at that save.
        self._saved_versions: dict[str, Annotation | None] = {}
        self._id_numbers = count(eaf.last_id + 1)
        primary_tiers = tier_mapping.primary_tiers
        self._vocabularies = {side: eaf.get_vocabulary(tier_mapping, name) for side, name in primary_tiers.items()}
        self._aligned_child_tiers = {
            side: [tier for tier in eaf.tiers.values() if tier.parent == name and tier.is_time_aligned]
            for side, name in primary_tiers.items()
        }
        self._trim_overlapped_suggestions()
        self._initial_annotations = dict(self.annotations)

        directory, video_link = self.path.parent, eaf.find_link(video) if video else None
        stored_link = find_stored_link(eaf, tier_mapping.tier_names)
        broken_links = (link for link in eaf.links if link.locate(directory) is None)
        self.link = video_link or stored_link or next(broken_links, None) or next(iter(eaf.links), MediaLink(""))
        self.is_relinked = video is not None and (video_link is None or video_link.locate(directory) is None)
        self._is_new_video_choice = len(eaf.links) > 1 and video_link is not None and video_link != stored_link
        self.needs_upgrade = eaf.metadata.version == 1 and (
            any(link.is_escaped(directory) for link in eaf.links)
            or any(vocabulary.external_ref for vocabulary in self._vocabularies.values())
        )

    @classmethod
    def open(cls, path: Path, video: Path | None = None, selection: Selection = NO_SELECTION) -> "Document":
        """Open the file at `path`, or a new one for `video`. A video that it does not link to replaces a link.

        Among several linked videos, `video` selects the participant for whom it is stored. If the tiers are stored with
        another, `selection.video` must confirm the change.
        """
        exists = video is None or path.exists()
        eaf = Eaf.read(path) if exists else Eaf.create_empty(path)
        link = eaf.find_link(video) if video else None
        if link and selection.video and find_named_link(eaf, selection.video) != link:
            raise EafError(f"{path}: --video {selection.video!r} is not the input, {video}")
        if link and len(eaf.links) > 1 and selection.participant is None:
            selection = replace(selection, participant=find_stored_participant(eaf, link))
        mapping = eaf.detect_tier_mapping(selection)
        stored_link = find_stored_link(eaf, mapping.tier_names)
        if link and stored_link and stored_link != link and not selection.video:
            problem = f"{describe_links(eaf)[eaf.links.index(stored_link)]} is the stored video of the tiers"
            remedy = f"{PARTICIPANT_HINT}, or change the video with --video"
            raise AmbiguityError(path, problem, mapping.primary_tiers.values(), remedy)
        return cls(eaf, mapping, video, eaf.data if exists else None)

    @property
    def coder(self) -> str:
        """The annotator of the tiers, or else the name of the second coding, or "" for an unnamed first coder."""
        tiers = (self.eaf.tiers.get(self.tier_mapping.primary_tiers[side]) for side in (Side.RIGHT, Side.LEFT))
        return get_coder(next((tier for tier in tiers if tier and tier.annotator), None), self.eaf.metadata, self.path)

    @property
    def dominant(self) -> Side:
        """The signer's dominant hand: as stated, or else as detected in the track."""
        return get_dominant_side(self.tier_mapping, self.detected_dominant)

    @property
    def is_by_sign(self) -> bool:
        return bool(self.tier_mapping.sign_tiers)

    @property
    def has_feature_tiers(self) -> bool:
        return any(role.field in FEATURE_FIELDS for role in self.tier_mapping.sign_tiers)

    def add_feature_tiers(self) -> None:
        """Allow feature annotations. Each tier is written once it has a value."""
        if not self.is_by_sign:
            raise EditError("Feature tiers need a file that is coded by sign. Choose a gloss tier under Tiers.")
        self.tier_mapping = name_missing_tiers(self.tier_mapping, FEATURE_FIELDS, self.eaf.tiers)

    def _trim_overlapped_suggestions(self) -> None:
        """Trim the suggested segments that a segment added in ELAN overlaps."""
        for segment in list(self.annotations.values()):
            if not segment.is_suggestion or segment.sign or segment.id in self.eaf.referenced_ids:
                continue
            if confirmed := [other for other in self.find_overlapping(*segment.extent) if not other.is_suggestion]:
                self.annotations[segment.id] = remainder = segment.subtract(confirmed)
                if remainder.end - remainder.start <= MIN_SUGGESTION_MS:
                    del self.annotations[segment.id]
        self._indexes.clear()

    def _get_index(self, side: Side, dismissed: bool) -> IntervalIndex[Annotation]:
        if (side, dismissed) not in self._indexes:
            self._indexes[side, dismissed] = IntervalIndex(
                annotation
                for annotation in self.annotations.values()
                if annotation.side is side and annotation.is_dismissed is dismissed and not annotation.is_feature
            )
        return self._indexes[side, dismissed]

    def get_annotations(self, side: Side) -> list[Annotation]:
        """Return a hand's confirmed and suggested handshapes, in time order."""
        return self._get_index(side, False).items

    def find_overlapping(self, side: Side, start: float, end: float, dismissed: bool = False) -> list[Annotation]:
        """Return those of `get_annotations(side)`, or else the dismissed ones, that overlap an interval."""
        return self._get_index(side, dismissed).find_overlapping(start, end)

    def find_sign(self, time: float, side: Side | None = None) -> Sign | None:
        """Return the latest-starting sign at `time`, of the hand `side` if that is given."""
        signs = reversed(self._sign_index.find_containing(time))
        return next((sign for sign in signs if side is None or sign.get_parent(side)), None)

    def get_gloss(self, annotation: Annotation) -> str:
        sign = annotation.sign or find_enclosing_sign(self._sign_index, *annotation.extent)
        return sign.gloss if sign else ""

    def get_sign_annotation(self, sign: Sign, role: TierRole) -> Annotation | None:
        """Return the confirmed or suggested value of `sign` for `role`."""
        annotation = sign.get_parent(role.side) and self.annotations.get(make_sign_annotation(sign, role).id)
        return annotation if annotation and not annotation.is_dismissed else None

    def find_annotation(self, side: Side, field: Field, start: int, end: int) -> Annotation | None:
        """Return the value for `field` of the sign around an interval, or else the segment that overlaps it most."""
        if self.is_by_sign and field is not Field.SEGMENT:
            sign = self.find_sign((start + end) / 2, side)
            return sign and self.get_sign_annotation(sign, TierRole(side, field))
        overlapping = self.find_overlapping(side, start, end)
        return max(overlapping, key=lambda other: min(other.end, end) - max(other.start, start), default=None)

    def get_dominant_side(self, sign: Sign) -> Side:
        """Return the only hand that has handshapes in `sign`, or else the signer's dominant hand."""
        parents = {side: parent for side in Side if (parent := sign.get_parent(side))}
        sides = [side for side, parent in parents.items() if self.find_overlapping(side, parent.start, parent.end)]
        sides = sides or list(parents)
        return sides[0] if len(sides) == 1 else self.dominant

    def get_manual_annotations(self) -> set[Annotation]:
        """Return the annotations that tracking could not recreate."""
        return {item for item in self.annotations.values() if item.status is not AnnotationStatus.SUGGESTED}

    def get_unsaved_change(self) -> Change:
        """Return the user's net change since the last save."""
        saved, current = (
            {item.content: item for item in versions if item and item.status is not AnnotationStatus.SUGGESTED}
            for versions in (self._saved_versions.values(), map(self.annotations.get, self._saved_versions))
        )
        removed = tuple(annotation for content, annotation in saved.items() if content not in current)
        return Change(removed, tuple(annotation for content, annotation in current.items() if content not in saved))

    @property
    def modified(self) -> bool:
        return bool(self.get_unsaved_change())

    def get_label_index(self, side: Side) -> LabelIndex:
        used_labels = {annotation.label for annotation in self.annotations.values() if not annotation.is_feature}
        return LabelIndex(self._vocabularies[side], used_labels, self.inventory)

    def allocate_id(self) -> str:
        return f"a{next(self._id_numbers)}"

    def validate_edit(self, old: Annotation, new: Annotation | None) -> str:
        """Return why other tiers forbid replacing `old` with `new`, or deleting it; or "" if they do not."""
        keeps_tier = new is not None and new.side is old.side and new.is_suggestion == old.is_suggestion
        if old.id in self.eaf.referenced_ids and not keeps_tier:
            return "Annotations of another tier refer to this one. Remove them in ELAN first."
        if old.status is AnnotationStatus.CONFIRMED and not (keeps_tier and new and new.extent == old.extent):
            for tier in self._aligned_child_tiers[old.side]:
                if any(entry.start < old.end and entry.end > old.start for entry in tier.entries):
                    return f"The tier “{tier.name}” has annotations inside this one. Change its times in ELAN."
        return ""

    def is_replaceable(self, annotation: Annotation) -> bool:
        """Return whether it is an unadjusted suggestion that nothing depends on."""
        return annotation.status is AnnotationStatus.SUGGESTED and annotation.id not in self.eaf.referenced_ids

    def plan_change(self, removed: Iterable[Annotation], added: Iterable[Annotation]) -> Change:
        """Return a validated change, without applying it. Suggested segments that it overlaps are trimmed."""
        removed = (old for old in removed if old.sign is None or old.id in self.annotations)
        old_by_id, new_by_id = ({item.id: item for item in annotations} for annotations in (removed, added))
        overlapped: dict[Annotation, list[Annotation]] = {}
        for new in new_by_id.values():
            old = old_by_id.get(new.id)
            if new.sign and new.id in self.annotations:
                old_by_id[new.id] = self.annotations[new.id]
            if (
                new.sign
                or new.is_dismissed
                or (old and (old.extent, old.is_suggestion) == (new.extent, new.is_suggestion))
            ):
                continue
            if not 0 <= new.start < new.end:
                raise EditError("There is no room for an annotation there.")
            for other in self.find_overlapping(*new.extent):
                if other.id not in old_by_id and not other.is_suggestion:
                    raise EditError("That would overlap another annotation.")
                if other.id not in old_by_id:
                    overlapped.setdefault(other, []).append(new)
        for suggestion, segments in overlapped.items():
            old_by_id[suggestion.id], remainder = suggestion, suggestion.subtract(segments)
            if remainder.end - remainder.start > MIN_SUGGESTION_MS:
                new_by_id[remainder.id] = remainder
        for old in old_by_id.values():
            if problem := self.validate_edit(old, new_by_id.get(old.id)):
                raise EditError(problem)
        return Change(tuple(old_by_id.values()), tuple(new_by_id.values()))

    def apply(self, change: Change) -> None:
        """Apply `change`. It displaces any suggestions that were added since it was planned."""
        kept_extents = {old.extent for old in change.removed if old.id in self.annotations}
        new_segments = [
            new for new in change.added if new.sign is None and (new.extent not in kept_extents or new.is_dismissed)
        ]
        overlapped = [other for segment in new_segments for other in self.find_overlapping(*segment.extent)]
        for annotation in *change.removed, *change.added:
            if annotation.status is not AnnotationStatus.SUGGESTED:
                self._saved_versions.setdefault(annotation.id, self.annotations.get(annotation.id))
            for dismissed in False, True:
                self._indexes.pop((annotation.side, dismissed), None)
        for annotation in *change.removed, *filter(self.is_replaceable, overlapped):
            self.annotations.pop(annotation.id, None)
        self.annotations.update((annotation.id, annotation) for annotation in change.added)

    def build_xml(self, directory: Path | None = None, include_suggestions: bool = True) -> Element:
        """Return the XML as it would be saved in `directory`, by default the file's own."""
        include_suggestions &= not self.blind  # a blind coder may also open the file in ELAN
        annotations = [
            item for item in self.annotations.values() if include_suggestions or not self.is_replaceable(item)
        ]
        directory, source_directory = directory or self.path.parent, self.eaf.path.parent
        metadata = replace(self.eaf.metadata, blind=self.blind, detected_dominant=self.detected_dominant)
        if self.video and self.records_video:
            name = self.video.resolve().name if self.is_relinked else self.link.get_name(source_directory)
            record = make_video_record(name, self.link.descriptor_index, self.video)
            records = dict.fromkeys(self.tier_mapping.primary_tiers.values(), record)
            metadata = replace(metadata, videos=metadata.videos | records)
        root = build_eaf_xml(self.eaf, self.tier_mapping, annotations, self.signs, self.inventory, metadata)
        is_moved = directory.resolve() != source_directory.resolve()
        for link in self.eaf.links:
            # Metadata version 1 escaped its links, which ELAN then cannot follow.
            is_outdated = is_moved or (self.eaf.metadata.version == 1 and link.is_escaped(source_directory))
            if is_outdated and (video := link.locate(source_directory)):
                write_link(root, link.descriptor_index, video, directory)
        if self.video and self.is_relinked:
            write_link(root, self.link.descriptor_index, self.video, directory)
        return root

    def save(self, path: Path | None = None) -> None:
        """Save, under the new name `path` if it is given. The document is unchanged if that fails."""
        path = path or self.path
        has_new_link = self.is_relinked or (self._is_new_video_choice and self.records_video)
        is_unedited = self.annotations == self._initial_annotations and self.blind == self.eaf.metadata.blind
        with lock_file(path):
            if path.resolve() == self.path.resolve() and path.exists() and read_bytes(path) != self.saved_bytes:
                raise ChangedOnDiskError(f"{path}: was changed by another program since it was opened")
            has_valid_links = path.parent.resolve() == self.eaf.path.parent.resolve() or not self.eaf.find_video()
            if is_unedited and has_valid_links and not (has_new_link or self.needs_upgrade):
                data = self.eaf.data
            else:
                data = serialize_xml(self.build_xml(path.parent))
            write_bytes(path, data)
        self.path, self.saved_bytes, self._saved_versions = path, data, {}
