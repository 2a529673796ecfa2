"""Writes a document's annotations into the XML of its file, and changes only what differs."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from handshape.annotation.eaf import Eaf
from handshape.annotation.glosses import find_gloss_tiers
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.label_index import get_default_entries
from handshape.annotation.metadata import (
    SUGGESTION_ANNOTATOR,
    SUGGESTION_TYPE,
    EafMetadata,
    format_annotation_text,
    get_suggestion_tier_name,
)
from handshape.annotation.model import FEATURE_FIELDS, Annotation, Field, Sign, TierRole
from handshape.annotation.phonology import FEATURE_VALUES
from handshape.annotation.sign_tiers import SignTier
from handshape.annotation.tier_mapping import TierMapping
from handshape.elan.editor import EafEditor
from handshape.elan.file import parse_id_number
from handshape.elan.tiers import TierEntry
from handshape.elan.vocabulary import VocabularyEntry
from handshape.elan.xml_tree import EafError, Element
from handshape.geometry import Side

SEGMENT_TYPE, SIGN_TYPE = "handshape", "handshape per sign"


class _TierWriter:
    def __init__(self, eaf: Eaf, mapping: TierMapping, inventory: LabInventory, editor: EafEditor) -> None:
        self._eaf, self._mapping, self._inventory, self._editor = eaf, mapping, inventory, editor

    def _add_missing_tier(self, role: TierRole, name: str) -> None:
        if self._editor.has_tier(name):
            return
        if role.field in FEATURE_FIELDS:
            linguistic_type = vocabulary = f"ASL-LEX {role.field.title.lower()}"
            entries = [VocabularyEntry(None, value) for value in FEATURE_VALUES[role.field]]
        else:
            linguistic_type = SEGMENT_TYPE if role.field is Field.SEGMENT else SIGN_TYPE
            vocabulary = self._eaf.get_vocabulary(self._mapping, name).name
            entries = get_default_entries(self._inventory)
        parent = None if role.field is Field.SEGMENT else self._mapping.gloss_tiers[role.side]
        # In a file with several coders, a new tier belongs to the coder of the tiers that are being edited.
        existing = (self._eaf.tiers.get(other) for other in self._mapping.role_tiers.values())
        annotator = next((tier.annotator for tier in existing if tier and tier.annotator), "")
        self._editor.add_vocabulary(vocabulary, entries)
        self._editor.add_tier(name, linguistic_type, vocabulary, parent, self._mapping.participant, annotator)

    def _write_segments(self, name: str, changed: list[Annotation], stored: dict[str, Annotation]) -> None:
        editor, suggestion_tier = self._editor, get_suggestion_tier_name(name)
        if any(segment.is_suggestion for segment in changed) and not self._eaf.get_suggestion_tier(name):
            if editor.has_tier(suggestion_tier):
                problem = f"rename the tier {suggestion_tier!r}, whose name is needed for suggestions"
                raise EafError(f"{self._eaf.path}: {problem}")
            participant = self._mapping.participant
            editor.add_tier(suggestion_tier, SUGGESTION_TYPE, participant=participant, annotator=SUGGESTION_ANNOTATOR)
        vocabulary = editor.extend_vocabulary(name, (segment.label for segment in changed))
        for segment in changed:
            tier_name, text = suggestion_tier if segment.is_suggestion else name, format_annotation_text(segment)
            editor.put_aligned_annotation(segment.id, tier_name, segment.start, segment.end)
            if (old := stored.get(segment.id)) is None or (format_annotation_text(old), old.side) != (
                text,
                segment.side,
            ):
                editor.set_text(segment.id, text, vocabulary)

    def write_segment_tiers(self, annotations: Collection[Annotation], metadata: EafMetadata) -> EafMetadata:
        """Write both hands' segments, and return `metadata` with their suggested and dismissed intervals."""
        dismissed, suggested, names = dict(metadata.dismissed), dict(metadata.suggested), self._mapping.tiers
        stored = {segment.id: segment for side in Side for segment in self._eaf.iter_stored_segments(names[side], side)}
        current_ids = {segment.id for segment in annotations}
        for segment in stored.values():
            if segment.id not in current_ids and not segment.is_dismissed:
                self._editor.remove_annotation(segment.id)
        for side in Side.RIGHT, Side.LEFT:
            segments = sorted((segment for segment in annotations if segment.side is side), key=lambda item: item.start)
            dismissed[names[side]] = [(segment.start, segment.end) for segment in segments if segment.is_dismissed]
            suggested[names[side]] = [(segment.start, segment.end) for segment in segments if segment.is_suggestion]
            self._add_missing_tier(TierRole(side, Field.SEGMENT), names[side])
            changed = [
                segment for segment in segments if not segment.is_dismissed and segment != stored.get(segment.id)
            ]
            self._write_segments(names[side], changed, stored)
        return replace(metadata, dismissed=dismissed, suggested=suggested)

    def write_sign_tiers(
        self, annotations: Collection[Annotation], signs: Sequence[Sign], metadata: EafMetadata
    ) -> EafMetadata:
        """Write every sign tier, and return `metadata` with their fields and their suggested and dismissed signs."""
        dismissed, suggested = dict(metadata.dismissed_signs), dict(metadata.suggested_signs)
        fields = dict(metadata.tier_fields)
        by_role: dict[TierRole, dict[Sign, Annotation]] = defaultdict(dict)
        for annotation in annotations:
            assert annotation.sign is not None
            by_role[annotation.role][annotation.sign] = annotation
        added_children: dict[str, dict[str, TierEntry]] = defaultdict(dict)
        tiers = []
        for role in [TierRole(side, field) for side in (Side.RIGHT, Side.LEFT) for field in Field]:
            name = self._mapping.sign_tiers.get(role)
            if name and (role.field not in FEATURE_FIELDS or by_role[role] or name in self._eaf.tiers):
                self._add_missing_tier(role, name)
                tiers.append(SignTier(self._eaf, self._eaf.metadata, name, role))
                tiers[-1].write_labels(self._editor, signs, by_role[role], added_children[name])
                fields.setdefault(name, role.field)
        for tier in tiers:
            values, side = by_role[tier.role], tier.role.side
            tier.write_suggestions(self._editor, signs, values, self._mapping.gloss_tiers[side])
            by_id = {parent.id: values[sign] for sign in signs if sign in values and (parent := sign.get_parent(side))}
            dismissed[tier.suggestion_tier_name] = [key for key, value in by_id.items() if value.is_dismissed]
            suggested[tier.suggestion_tier_name] = [key for key, value in by_id.items() if value.is_suggestion]
        return replace(metadata, tier_fields=fields, dismissed_signs=dismissed, suggested_signs=suggested)


def build_eaf_xml(
    eaf: Eaf,
    mapping: TierMapping,
    annotations: Collection[Annotation],
    signs: Sequence[Sign],
    inventory: LabInventory,
    metadata: EafMetadata,
) -> Element:
    """Return the file's XML with `annotations` on the mapping's tiers, and with `metadata` updated for them."""
    editor = EafEditor(eaf, max((parse_id_number(annotation.id) for annotation in annotations), default=0))
    if eaf.metadata.version == 1:  # it left a relabelled annotation's reference on the old vocabulary entry
        for name in sorted(eaf.metadata.tier_sides.keys() & eaf.tiers.keys()):
            editor.repair_references(name)
    writer = _TierWriter(eaf, mapping, inventory, editor)
    if mapping.sign_tiers:
        metadata = writer.write_sign_tiers(annotations, signs, metadata)
    else:
        metadata = writer.write_segment_tiers(annotations, metadata)
    root = editor.finish()
    # "No gloss tier" is stored only if the user declined an existing one, so that one added later is found.
    has_glosses = any([*mapping.gloss_tiers.values(), *find_gloss_tiers(eaf.tiers.values(), Side.RIGHT).values()])
    role_tiers = {role: name for role, name in mapping.role_tiers.items() if editor.has_tier(name)}
    replace(
        metadata,
        dominant=mapping.dominant,
        tiers=mapping.primary_tiers,
        sign_tiers=role_tiers if mapping.sign_tiers else {},
        gloss_tiers=mapping.gloss_tiers if has_glosses else {},
        tier_sides=metadata.tier_sides | {name: role.side for role, name in role_tiers.items()},
    ).write(root)
    return root
