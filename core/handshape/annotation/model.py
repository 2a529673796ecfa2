"""Signs, annotations and reversible changes. All times are the ELAN file's milliseconds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from handshape.classification.scores import LabelScore
from handshape.elan.tiers import TierEntry
from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape.inventory import validate_label


class EditError(HandshapeError):
    """An edit that is not allowed. The document is unchanged."""


class AnnotationStatus(StrEnum):
    CONFIRMED = "decided"
    SUGGESTED = "suggested"
    ADJUSTED = "adjusted"
    """A suggestion whose times the user has set. Its label is still the model's."""
    DISMISSED = "dismissed"
    """Deleted by the user. Nothing is suggested there again."""


class Field(StrEnum):
    """What a tier holds: time-aligned handshape segments, or one value for each sign of a gloss tier."""

    SEGMENT = "segment"
    START = "start"
    END = "end"
    SELECTED_FINGERS = "selected_fingers"
    FLEXION = "flexion"
    SPREAD = "spread"
    THUMB_POSITION = "thumb_position"

    @property
    def title(self) -> str:  # type: ignore[override]
        """The name for display."""
        return self.value.replace("_", " ").capitalize()


SIGN_FIELDS = Field.START, Field.END
FEATURE_FIELDS = Field.SELECTED_FINGERS, Field.FLEXION, Field.SPREAD, Field.THUMB_POSITION


class TierRole(NamedTuple):
    side: Side
    field: Field


class Sign(NamedTuple):
    """A gloss annotation, or two simultaneous ones with the same gloss on the two hands' tiers.

    `left` and `right` are the annotations that each hand's values depend on: the same one if the hands share a gloss
    tier, and None for a hand whose own gloss tier has no such sign. `id` is that of the dominant hand's.
    """

    start: int
    end: int
    gloss: str
    id: str
    left: TierEntry | None
    right: TierEntry | None

    def get_parent(self, side: Side) -> TierEntry | None:
        return self.left if side is Side.LEFT else self.right


@dataclass(frozen=True, slots=True)
class Annotation:
    """A value of one hand, from `start` up to `end`.

    Only a confirmed annotation has a `label`, and only a suggestion has `guesses`. `sign` is None for a segment.
    """

    id: str
    side: Side
    start: int
    end: int
    status: AnnotationStatus = AnnotationStatus.CONFIRMED
    label: str = ""
    guesses: tuple[LabelScore, ...] = ()
    field: Field = Field.SEGMENT
    sign: Sign | None = None

    @property
    def role(self) -> TierRole:
        return TierRole(self.side, self.field)

    @property
    def is_feature(self) -> bool:
        return self.field in FEATURE_FIELDS

    @property
    def is_suggestion(self) -> bool:
        return self.status in (AnnotationStatus.SUGGESTED, AnnotationStatus.ADJUSTED)

    @property
    def is_dismissed(self) -> bool:
        return self.status is AnnotationStatus.DISMISSED

    @property
    def is_pending(self) -> bool:
        """Whether it still needs the user's label."""
        return not self.label and not self.is_dismissed

    @property
    def top_label(self) -> str:
        """The label, or else the most probable guess, or ""."""
        return self.guesses[0].label if self.guesses else self.label

    @property
    def margin(self) -> float:
        """The first guess's probability minus the second's."""
        first, second, *_ = *(guess.confidence for guess in self.guesses), 0.0, 0.0
        return first - second

    @property
    def extent(self) -> tuple[Side, int, int]:
        return self.side, self.start, self.end

    @property
    def content(self) -> tuple[Side, int, int, AnnotationStatus, str, Field]:
        """All that a user can set. Unlike the id, it identifies the annotation in any copy of the file."""
        return self.side, self.start, self.end, self.status, self.label, self.field

    def confirm(self, label: str) -> "Annotation":
        return replace(self, status=AnnotationStatus.CONFIRMED, label=label, guesses=())

    def subtract(self, others: Iterable["Annotation"]) -> "Annotation":
        """Return its longest part, possibly empty, outside `others`, which must all overlap it."""
        gaps, position = [], self.start
        for start, end in *sorted((other.start, other.end) for other in others), (self.end, self.end):
            gaps.append((position, start))
            position = max(position, end)
        start, end = max(gaps, key=lambda gap: gap[1] - gap[0])
        return replace(self, start=start, end=max(start, end))


def make_sign_annotation(
    sign: Sign,
    role: TierRole,
    status: AnnotationStatus = AnnotationStatus.CONFIRMED,
    label: str = "",
    guesses: tuple[LabelScore, ...] = (),
) -> Annotation:
    """Return the annotation of `sign` for `role`, which determine its id and times.

    START spans the first half of the gloss and END the second, so that a hand's handshapes do not overlap.
    """
    if (parent := sign.get_parent(role.side)) is None:
        raise EditError(f"The {role.side} hand's gloss tier has no annotation for this sign. Add one in ELAN.")
    middle = (parent.start + parent.end + 1) // 2
    start, end = (
        middle if role.field is Field.END else parent.start,
        middle if role.field is Field.START else parent.end,
    )
    annotation_id = f"{parent.id} {role.side} {role.field}"
    return Annotation(annotation_id, role.side, start, end, status, label, guesses, role.field, sign)


@dataclass(frozen=True)
class Change:
    """Annotations to remove and to add. A modified annotation is in both, under one id."""

    removed: tuple[Annotation, ...] = ()
    added: tuple[Annotation, ...] = ()

    @property
    def inverse(self) -> "Change":
        return Change(self.added, self.removed)

    def __bool__(self) -> bool:
        return set(self.removed) != set(self.added)


def validate_name(text: str) -> str:
    """Return a label or a tier name in normalized form, or raise `EditError` if it cannot be saved."""
    try:
        return validate_label(text)
    except HandshapeError as error:
        raise EditError(str(error)) from error
