"""An ELAN file with our metadata, and the annotations that its tiers store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from handshape.annotation.label_index import DEFAULT_VOCABULARY
from handshape.annotation.metadata import EafMetadata, get_suggestion_tier_name, is_suggestion_tier, parse_suggestion
from handshape.annotation.model import FEATURE_FIELDS, Annotation, AnnotationStatus, Field, Sign, TierRole
from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.annotation.sign_tiers import SignTier
from handshape.annotation.tier_mapping import TierMapping, detect_tier_mapping, find_handshape_tiers
from handshape.annotation.tier_names import is_handshape_name
from handshape.elan.file import EafFile
from handshape.elan.tiers import Tier
from handshape.elan.vocabulary import Vocabulary, read_vocabulary
from handshape.geometry import Side


class Eaf(EafFile):
    def __init__(self, data: bytes, path: Path) -> None:
        super().__init__(data, path)
        self.metadata = EafMetadata.read(self.root, path)

    def detect_tier_mapping(self, selection: Selection = NO_SELECTION) -> TierMapping:
        return detect_tier_mapping(self.tiers, self.metadata, self.path, selection)

    def get_vocabulary(self, mapping: TierMapping, name: str) -> Vocabulary:
        """Return the vocabulary of the handshape tier `name`, or the one that it will have once it is created.

        A new tier takes that of another handshape tier, or else one that is named for handshapes, or else ours.
        """
        if name in self.tiers:
            return self.read_tier_vocabulary(name) or DEFAULT_VOCABULARY
        own_tiers = [other for role, other in mapping.role_tiers.items() if role.field not in FEATURE_FIELDS]
        for other in *own_tiers, *find_handshape_tiers(self.tiers.values(), self.metadata):
            if vocabulary := self.read_tier_vocabulary(other):
                return vocabulary
        for element in self.root.iterchildren("CONTROLLED_VOCABULARY"):
            if is_handshape_name(element.get("CV_ID", "")):
                return read_vocabulary(self.root, element, None, self.path.parent)
        return DEFAULT_VOCABULARY

    def get_suggestion_tier(self, name: str) -> Tier | None:
        tier = self.tiers.get(get_suggestion_tier_name(name))
        return tier if tier and is_suggestion_tier(tier) else None

    def iter_annotations(self, name: str, role: TierRole, signs: Sequence[Sign] = ()) -> Iterator[Annotation]:
        """Yield a tier's annotations and suggestions. Edits made to suggestions in ELAN count as the user's.

        A retimed suggestion is adjusted, and the old interval of a retimed or deleted one is dismissed. Deleting the
        whole suggestion tier dismisses nothing. `signs` are needed unless the tier holds segments.
        """
        tier, side = self.get_suggestion_tier(name), role.side
        if role.field is not Field.SEGMENT:
            yield from SignTier(self, self.metadata, name, role).iter_annotations(signs)
        elif tier is None or name not in self.metadata.suggested:
            yield from self.iter_stored_segments(name, side)
        else:
            saved_intervals = set(self.metadata.suggested[name])
            for segment in self.iter_stored_segments(name, side):
                is_retimed = segment.is_suggestion and (segment.start, segment.end) not in saved_intervals
                yield replace(segment, status=AnnotationStatus.ADJUSTED) if is_retimed else segment
            deleted_intervals = saved_intervals - {(entry.start, entry.end) for entry in tier.entries}
            for index, interval in enumerate(sorted(deleted_intervals)):
                yield Annotation(f"dismissed in ELAN {side} {index}", side, *interval, AnnotationStatus.DISMISSED)

    def iter_stored_segments(self, name: str, side: Side) -> Iterator[Annotation]:
        """Yield a segment tier's labels, suggestions and dismissed intervals, exactly as stored."""
        for entry in self.tiers[name].entries if name in self.tiers else ():
            yield Annotation(entry.id, side, entry.start, entry.end, AnnotationStatus.CONFIRMED, entry.text)
        for entry in tier.entries if (tier := self.get_suggestion_tier(name)) else ():
            yield Annotation(entry.id, side, entry.start, entry.end, *parse_suggestion(entry.text))
        for index, interval in enumerate(self.metadata.dismissed.get(name, [])):
            yield Annotation(f"dismissed {side} {index}", side, *interval, AnnotationStatus.DISMISSED)
