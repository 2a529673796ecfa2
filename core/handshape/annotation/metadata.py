"""What we store in an ELAN file besides confirmed labels, in forms that ELAN displays and preserves.

Suggestions are on tiers of their own, as text such as `V/2? 82% | U/H? 10%`. The rest is one JSON property in the
header, whose version also covers that text format.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from handshape.annotation.model import Annotation, AnnotationStatus, Field, TierRole
from handshape.classification.scores import TOP_LABEL_COUNT, LabelScore
from handshape.elan.tiers import Tier
from handshape.elan.xml_tree import EafError, Element, get_property, set_property
from handshape.geometry import Side

PROPERTY_NAME, FORMAT_VERSION = "handshape", 2
SUGGESTION_TYPE = "handshape suggestion"
SUGGESTION_ANNOTATOR = "handshape (a model, not a person)"
NO_GUESS = "no guess?"
ADJUSTED_SUFFIX = " (times adjusted)"
GUESS_PATTERN = re.compile(r"(.+)\? ([0-9]{1,3})%")


def get_suggestion_tier_name(tier_name: str) -> str:
    return f"{tier_name} (suggested)"


def is_suggestion_tier(tier: Tier) -> bool:
    return tier.linguistic_type.startswith(SUGGESTION_TYPE)


def format_guesses(guesses: Sequence[LabelScore]) -> str:
    listed = *guesses[:1], *(guess for guess in guesses[1:TOP_LABEL_COUNT] if guess.confidence)
    return " | ".join(f"{guess.label.replace(' | ', '|')}? {guess.confidence:.0%}" for guess in listed) or NO_GUESS


def format_annotation_text(annotation: Annotation) -> str:
    """Return the annotation's value in the file."""
    if not annotation.is_suggestion:
        return annotation.label
    suffix = ADJUSTED_SUFFIX if annotation.status is AnnotationStatus.ADJUSTED else ""
    return format_guesses(annotation.guesses) + suffix


def parse_suggestion(text: str) -> tuple[AnnotationStatus, str, tuple[LabelScore, ...]]:
    """Return the status, label and guesses of a value on a suggestion tier. Any other text is a user's label."""
    guesses = text.removesuffix(ADJUSTED_SUFFIX)
    matches = [] if guesses == NO_GUESS else [GUESS_PATTERN.fullmatch(part) for part in guesses.split(" | ")]
    if not all(matches):
        return AnnotationStatus.CONFIRMED, text, ()
    status = AnnotationStatus.SUGGESTED if guesses == text else AnnotationStatus.ADJUSTED
    return status, "", tuple(LabelScore(match[1], int(match[2]) / 100) for match in matches if match)


class VideoRecord(NamedTuple):
    """A linked video's file name, the index of its media descriptor, and its content digest, or ""."""

    name: str
    descriptor_index: int
    digest: str


IntervalsByTier = dict[str, list[tuple[int, int]]]
IdsByTier = dict[str, list[str]]


def _parse_intervals(stored: dict[str, Any]) -> IntervalsByTier:
    return {name: [(int(start), int(end)) for start, end in intervals] for name, intervals in stored.items()}


def _parse_ids(stored: dict[str, Any]) -> IdsByTier:
    return {name: list(map(str, ids)) for name, ids in stored.items()}


def _parse_tier_names(stored: dict[str, Any]) -> dict[Side, str]:
    return {Side(side): str(name) for side, name in stored.items()}


@dataclass(frozen=True)
class EafMetadata:
    """The header property. `version` is the one that was read, or 0 if the file has none.

    `tiers`, `sign_tiers` and `gloss_tiers` are those last edited. In a file coded by sign, `tiers` are the START tiers.
    A gloss tier of "" is a choice to use none. `detected_dominant` is the dominant hand according to the track, and
    `coder` names a second coding.

    The other mappings are by tier name, for every tier that was ever edited. `suggested` and `suggested_signs` hold the
    intervals and the gloss annotation ids of the suggestions as last saved, which reveals edits made in ELAN. The two
    mappings of ids are keyed by the suggestion tier.
    """

    dominant: Side = Side.RIGHT
    detected_dominant: Side | None = None
    blind: bool = False
    tiers: dict[Side, str] = field(default_factory=dict)
    sign_tiers: dict[TierRole, str] = field(default_factory=dict)
    gloss_tiers: dict[Side, str] = field(default_factory=dict)
    tier_sides: dict[str, Side] = field(default_factory=dict)
    tier_fields: dict[str, Field] = field(default_factory=dict)
    dismissed: IntervalsByTier = field(default_factory=dict)
    suggested: IntervalsByTier = field(default_factory=dict)
    dismissed_signs: IdsByTier = field(default_factory=dict)
    suggested_signs: IdsByTier = field(default_factory=dict)
    videos: dict[str, VideoRecord] = field(default_factory=dict)
    coder: str = ""
    version: int = 0

    @classmethod
    def read(cls, root: Element, path: Path) -> "EafMetadata":
        if not (text := get_property(root, PROPERTY_NAME)):
            return cls()
        try:
            stored = json.loads(text)
            if stored["version"] > FORMAT_VERSION:
                raise EafError(f"{path}: has metadata in format {stored['version']}, which needs a newer handshape")
            if stored["version"] == 1:
                stored = cls()._to_json() | stored
            return cls(
                dominant=Side(stored["dominant"]),
                detected_dominant=Side(stored["detected_dominant"]) if stored["detected_dominant"] else None,
                blind=bool(stored["blind"]),
                tiers=_parse_tier_names(stored["tiers"]),
                sign_tiers={TierRole(Side(side), Field(kind)): str(name) for side, kind, name in stored["sign_tiers"]},
                gloss_tiers=_parse_tier_names(stored["glosses"]),
                tier_sides={name: Side(side) for name, side in stored["sides"].items()},
                tier_fields={name: Field(kind) for name, kind in stored["fields"].items()},
                dismissed=_parse_intervals(stored["dismissed"]),
                suggested=_parse_intervals(stored["suggested"]),
                dismissed_signs=_parse_ids(stored["dismissed_signs"]),
                suggested_signs=_parse_ids(stored["suggested_signs"]),
                videos={
                    name: VideoRecord(str(video["name"]), int(video["index"]), str(video["digest"]))
                    for name, video in stored["videos"].items()
                },
                coder=str(stored["coder"]),
                version=int(stored["version"]),
            )
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise EafError(f"{path}: the header property {PROPERTY_NAME!r} is damaged; remove it to go on") from error

    def _to_json(self) -> dict[str, Any]:
        return {
            "version": FORMAT_VERSION,
            "dominant": self.dominant,
            "detected_dominant": self.detected_dominant,
            "blind": self.blind,
            "tiers": self.tiers,
            "sign_tiers": sorted([*role, name] for role, name in self.sign_tiers.items()),
            "glosses": self.gloss_tiers,
            "sides": self.tier_sides,
            "fields": self.tier_fields,
            "dismissed": self.dismissed,
            "suggested": self.suggested,
            "dismissed_signs": self.dismissed_signs,
            "suggested_signs": self.suggested_signs,
            "videos": {
                name: {"name": video.name, "index": video.descriptor_index, "digest": video.digest}
                for name, video in self.videos.items()
            },
            "coder": self.coder,
        }

    def write(self, root: Element) -> None:
        set_property(root, PROPERTY_NAME, json.dumps(self._to_json(), separators=(",", ":"), sort_keys=True))

    def rename_tiers(self, new_names: dict[str, str]) -> "EafMetadata":
        """Return a copy in which each segment tier in `new_names` has its new name."""

        def rename_keys(by_tier: dict[str, Any]) -> dict[str, Any]:
            return {new_names.get(name, name): value for name, value in by_tier.items()}

        return replace(
            self,
            tier_sides=rename_keys(self.tier_sides),
            dismissed=rename_keys(self.dismissed),
            suggested=rename_keys(self.suggested),
            videos=rename_keys(self.videos),
        )
