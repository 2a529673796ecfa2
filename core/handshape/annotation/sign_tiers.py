"""Reads and writes the values that depend on a gloss tier: one for each sign, hand and field.

An empty annotation, such as ELAN creates on dependent tiers, is the same as none, and is reused.
"""

from collections.abc import Iterable, Iterator

from handshape.annotation.metadata import (
    SUGGESTION_ANNOTATOR,
    SUGGESTION_TYPE,
    EafMetadata,
    format_annotation_text,
    get_suggestion_tier_name,
    is_suggestion_tier,
    parse_suggestion,
)
from handshape.annotation.model import Annotation, AnnotationStatus, Field, Sign, TierRole, make_sign_annotation
from handshape.annotation.tier_roles import get_tier_fields
from handshape.elan.editor import EafEditor
from handshape.elan.file import EafFile
from handshape.elan.tiers import Constraint, Tier, TierEntry
from handshape.elan.vocabulary import Vocabulary
from handshape.elan.xml_tree import EafError


class SignTier:
    """The values of one `role` on the tier `name`, which need not exist, and their suggestions.

    On a tier that subdivides signs, START is the first child and END the last. Children between them are not edited.
    """

    def __init__(self, file: EafFile, metadata: EafMetadata, name: str, role: TierRole) -> None:
        self._file, self._metadata, self.name, self.role = file, metadata, name, role
        self._tier = file.tiers.get(name)
        has_both_fields = self._tier is not None and len(get_tier_fields(self._tier, metadata)) > 1
        self._follows_start = has_both_fields and role.field is Field.END
        self.suggestion_tier_name = get_suggestion_tier_name(f"{name} end" if self._follows_start else name)
        tier = file.tiers.get(self.suggestion_tier_name)
        self._suggestion_tier = tier if tier and is_suggestion_tier(tier) else None

    def find_entry(self, parent: TierEntry) -> TierEntry | None:
        """Return the file's annotation for this role under the gloss annotation `parent`."""
        children = self._tier.find_children(parent) if self._tier else []
        if len(children) < (2 if self._follows_start else 1):
            return None
        return children[-1 if self.role.field is Field.END else 0]

    def _find_suggestion_entry(self, parent: TierEntry) -> TierEntry | None:
        return next(iter(self._suggestion_tier.find_children(parent)), None) if self._suggestion_tier else None

    def _iter_parents(self, signs: Iterable[Sign]) -> Iterator[tuple[Sign, TierEntry]]:
        return ((sign, parent) for sign in signs if (parent := sign.get_parent(self.role.side)))

    def iter_annotations(self, signs: Iterable[Sign]) -> Iterator[Annotation]:
        """Yield the stored annotations. A suggestion that was deleted in ELAN, while its tier remains, is dismissed."""
        dismissed_ids = set(self._metadata.dismissed_signs.get(self.suggestion_tier_name, ()))
        if self._suggestion_tier:
            dismissed_ids.update(self._metadata.suggested_signs.get(self.suggestion_tier_name, ()))
        for sign, parent in self._iter_parents(signs):
            if (entry := self.find_entry(parent)) and entry.text:
                yield make_sign_annotation(sign, self.role, label=entry.text)
            elif (entry := self._find_suggestion_entry(parent)) and entry.text:
                yield make_sign_annotation(sign, self.role, *parse_suggestion(entry.text))
            elif parent.id in dismissed_ids:
                yield make_sign_annotation(sign, self.role, AnnotationStatus.DISMISSED)

    def _set_text(
        self, editor: EafEditor, tier: Tier | None, entry: TierEntry, text: str, vocabulary: Vocabulary | None
    ) -> None:
        """Set the value of `entry`. Clearing removes it, unless it has siblings or dependents, which need it."""
        is_association = tier is not None and tier.constraint == Constraint.SYMBOLIC_ASSOCIATION
        if text != entry.text:
            if text or not is_association or entry.id in self._file.referenced_ids:
                editor.set_text(entry.id, text, vocabulary)
            else:
                editor.remove_annotation(entry.id)

    def write_labels(
        self, editor: EafEditor, signs: Iterable[Sign], annotations: dict[Sign, Annotation], added: dict[str, TierEntry]
    ) -> None:
        """Write the confirmed labels to the tier, which must be in `editor`.

        `added` collects, by parent id, the children added to this tier. START must be written before END.
        """
        stored_labels = {entry.text for entry in self._tier.entries} if self._tier else set()
        labels = {annotation.label for annotation in annotations.values()}
        vocabulary = editor.extend_vocabulary(self.name, labels - stored_labels)
        for sign, parent in self._iter_parents(signs):
            label = annotations[sign].label if sign in annotations else ""
            if entry := self.find_entry(parent):
                self._set_text(editor, self._tier, entry, label, vocabulary)
            elif label:
                previous = None
                if self._follows_start and self._tier:
                    first = next(iter(self._tier.find_children(parent)), None) or added.get(parent.id)
                    previous = first or editor.add_child(self.name, parent)
                added[parent.id] = editor.add_child(self.name, parent, previous)
                editor.set_text(added[parent.id].id, label, vocabulary)

    def write_suggestions(
        self, editor: EafEditor, signs: Iterable[Sign], annotations: dict[Sign, Annotation], gloss_tier: str
    ) -> None:
        """Write the suggestions to their own tier, which is added if needed."""
        name, tier = self.suggestion_tier_name, self._suggestion_tier
        if any(annotation.is_suggestion for annotation in annotations.values()):
            if not editor.has_tier(name):
                participant = self._file.tiers[gloss_tier].participant
                editor.add_tier(
                    name, f"{SUGGESTION_TYPE} per sign", None, gloss_tier, participant, SUGGESTION_ANNOTATOR
                )
            elif tier is None or tier.parent != gloss_tier:
                raise EafError(f"{self._file.path}: rename the tier {name!r}, whose name is needed for suggestions")
        for sign, parent in self._iter_parents(signs):
            annotation, entry = annotations.get(sign), self._find_suggestion_entry(parent)
            text = format_annotation_text(annotation) if annotation and annotation.is_suggestion else ""
            stored = self.find_entry(parent)
            if (
                entry
                and parse_suggestion(entry.text)[1]
                and annotation
                and stored
                and stored.text == annotation.label != ""
            ):
                continue  # a user's text that the tier's own label has always superseded
            if entry:
                self._set_text(editor, tier, entry, text, None)
            elif text:
                editor.set_text(editor.add_child(name, parent).id, text)
