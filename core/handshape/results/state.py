"""The result of tracking one frame."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from handshape.classification.scores import LabelScore
from handshape.geometry import Box, Side

KEYPOINT_COUNT = 21
"""The wrist, then four keypoints for each digit from the thumb to the little finger, each from base to tip."""


class Status(StrEnum):
    TRACKED = "tracked"
    OCCLUDED = "occluded"
    ABSENT = "absent"


class Reason(StrEnum):
    """The cause of a hand's status: for an occluded hand, the occluder."""

    CLEAR = "clear"
    HAND = "hand"
    FACE = "face"
    EDGE = "edge"
    OTHER = "other"
    NOT_FOUND = "not found"

    @property
    def status(self) -> Status:
        return _STATUS_BY_REASON[self]


_STATUS_BY_REASON = dict.fromkeys(Reason, Status.OCCLUDED) | {
    Reason.CLEAR: Status.TRACKED,
    Reason.NOT_FOUND: Status.ABSENT,
}


class Correction(StrEnum):
    """How a user's correction affected a hand in a frame."""

    NONE = ""
    PINNED = "pinned"
    RETRACKED = "retracked"


def make_missing_keypoints() -> np.ndarray:
    return np.full((KEYPOINT_COUNT, 3), np.nan, np.float32)


@dataclass(frozen=True, eq=False)
class Hand:
    """A tracked hand in one frame.

    `warp` (3, 3) maps the Aff-SAM's coordinates to image pixels, and includes a reflection for a hand that appears as
    a left one. `coefficients` are λ, and `energy` is the fit's residual. `label` is the handshape, or empty if the
    classifier abstains; `guesses` are the most probable shapes in either case, starting with the label if there is
    one. `descriptor` is the unit vector that was classified, and `clarity` its weight, from 0 to 1.

    `keypoints` is float32 (21, 3): x and y in image pixels, and z in pixels from the wrist, negative towards the
    camera. It is NaN where no pose was estimated.
    """

    box: Box
    warp: np.ndarray
    coefficients: np.ndarray
    energy: float
    label: str
    guesses: tuple[LabelScore, ...]
    descriptor: np.ndarray
    clarity: float
    keypoints: np.ndarray = field(default_factory=make_missing_keypoints)

    @property
    def angle(self) -> float:
        """The direction from wrist to knuckles, in degrees clockwise from the image's upward axis."""
        return math.degrees(math.atan2(-self.warp.item(0, 1), self.warp.item(1, 1)))

    def with_label(self, label: str, guesses: tuple[LabelScore, ...]) -> "Hand":
        """Return a copy with another classification, in a fifth of the time that `dataclasses.replace` takes."""
        hand = object.__new__(Hand)
        hand.__dict__.update(self.__dict__, label=label, guesses=guesses)
        return hand


@dataclass(frozen=True, eq=False)
class HandState:
    """The state of the signer's hand on `side` in one frame. `hand` is None if it is absent."""

    side: Side
    reason: Reason = Reason.NOT_FOUND
    hand: Hand | None = None
    correction: Correction = Correction.NONE

    @property
    def status(self) -> Status:
        return self.reason.status


class FrameState(NamedTuple):
    """Both hands in the frame with index `frame`, at `time` seconds.

    `face` is the signer's face in image pixels, if one was detected. `starts_shot` marks the first frame after a cut.
    """

    frame: int
    time: float
    left: HandState
    right: HandState
    face: Box | None = None
    starts_shot: bool = False

    @property
    def states(self) -> tuple[HandState, HandState]:
        return self.left, self.right
