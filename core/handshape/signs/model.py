"""The records that describe a sign."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from handshape.classification.scores import LabelScore
from handshape.geometry import Box, Side
from handshape.signs.templates import SignTemplate

MIN_GLOSS_CONFIDENCE = 0.5


class SignType(StrEnum):
    """Battison's sign types, under ASL-LEX's names."""

    ONE_HANDED = "OneHanded"
    SYMMETRICAL = "SymmetricalOrAlternating"
    ASYMMETRICAL_SAME_HANDSHAPE = "AsymmetricalSameHandshape"
    ASYMMETRICAL_DIFFERENT_HANDSHAPE = "AsymmetricalDifferentHandshape"


class Location(StrEnum):
    """ASL-LEX's major locations."""

    HEAD = "Head"
    BODY = "Body"
    ARM = "Arm"
    HAND = "Hand"
    NEUTRAL = "Neutral"


def seconds_to_ms(seconds: float) -> int:
    """Round up, so that a frame's start time falls inside that frame."""
    return math.ceil(round(seconds * 1000, 6))


@dataclass(frozen=True, eq=False)
class HandshapeEstimate:
    """One hand's shape at the start or the end of a sign.

    `guesses` ranks every shape that the classifier offers. `frames` is the part of the stroke that shows the shape,
    `key_frame` its sharpest and most typical frame, and `box` the hand in that frame. `descriptor` is pooled over
    `frames`, and has unit length.
    """

    guesses: tuple[LabelScore, ...]
    frames: range
    key_frame: int
    box: Box
    descriptor: np.ndarray

    @property
    def label(self) -> str:
        return self.guesses[0].label

    @property
    def confidence(self) -> float:
        return self.guesses[0].confidence


@dataclass(frozen=True, eq=False)
class SignHand:
    """An active hand. `trajectory` (frames, 2) is its centre in image pixels, interpolated where it is absent."""

    side: Side
    start: HandshapeEstimate
    end: HandshapeEstimate
    trajectory: np.ndarray


class GlossMatch(NamedTuple):
    """A gloss, its probability, and the distance to its nearest entry."""

    gloss: str
    confidence: float
    distance: float


@dataclass(frozen=True, eq=False)
class Sign:
    """A sign's stroke, from `start_time` to `end_time` in seconds, with its phonological description.

    `nondominant` is None if that hand is inactive. `selected_fingers`, `flexion`, `spread` and `thumb_position`
    describe the dominant hand in ASL-LEX's values, and are empty where they are unknown or do not apply. `matches`
    are the nearest glosses, best first, and empty if the sign was not looked up.
    """

    frames: range
    start_time: float
    end_time: float
    dominant: SignHand
    nondominant: SignHand | None
    selected_fingers: str
    flexion: str
    spread: str
    thumb_position: str
    sign_type: SignType
    location: Location
    template: SignTemplate
    matches: tuple[GlossMatch, ...] = ()

    @property
    def start_ms(self) -> int:
        return seconds_to_ms(self.start_time)

    @property
    def end_ms(self) -> int:
        return seconds_to_ms(self.end_time)

    @property
    def gloss(self) -> str:
        """The nearest gloss, or "" if its confidence is below `MIN_GLOSS_CONFIDENCE`."""
        return self.matches[0].gloss if self.matches and self.matches[0].confidence >= MIN_GLOSS_CONFIDENCE else ""

    @property
    def gloss_confidence(self) -> float | None:
        return self.matches[0].confidence if self.gloss else None
