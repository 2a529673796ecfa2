"""Building blocks of the handshape definitions: finger angles and thumb targets.

`FingerAngles` are the MCP, PIP and DIP flexion and the abduction towards the thumb, in degrees.
"""

from dataclasses import dataclass

import numpy as np

FingerAngles = tuple[float, float, float, float]
Vector = tuple[float, float, float]


@dataclass(frozen=True)
class JointOffset:
    """A point at `offset` decimetres from the mean of the keypoints indexed by `joints`, in the palm frame."""

    joints: tuple[int, ...]
    offset: Vector

    def resolve(self, joints: np.ndarray) -> np.ndarray:
        """Return the point (3,) for a hand with `joints` (21, 3)."""
        return joints[list(self.joints)].mean(0) + self.offset


@dataclass(frozen=True)
class ShapeVariant:
    """One articulation of a handshape: four fingers' angles, and targets for the thumb's tip and IP joint."""

    fingers: tuple[FingerAngles, ...]
    thumb_tip: JointOffset
    thumb_joint: JointOffset | None = None


def extend_finger(abduction: float, flexion: float = 2) -> FingerAngles:
    """Return an extended finger with `abduction` and MCP `flexion` in degrees."""
    return flexion, 3, 2, abduction


CLOSED: FingerAngles = (82, 100, 58, 0)
HELD: FingerAngles = (62, 100, 40, 0)
FLAT_CLOSED: FingerAngles = (68, 108, 22, 0)
DRAPED: FingerAngles = (55, 92, 35, 0)
PERCHED: FingerAngles = (68, 62, 22, 0)
LAID: FingerAngles = (78, 10, 5, 0)
CLAW: FingerAngles = (8, 105, 75, 0)
LOW_CLAW: FingerAngles = (35, 108, 60, 0)
ROUND: FingerAngles = (42, 58, 38, 0)
FLAT_ROUND: FingerAngles = (55, 38, 22, 0)
ARC: FingerAngles = (18, 45, 28, 0)
TO_THUMB: FingerAngles = (55, 65, 30, 0)

OUT = JointOffset((0,), (1.2, 0.72, 0.2))
FANNED = JointOffset((0,), (0.98, 1.0, 0.2))
ACROSS = JointOffset((13,), (0.0, -0.14, 0.22))
HALF_ACROSS = JointOffset((9,), (0.02, -0.02, 0.24))
OVER_MIDDLE = JointOffset((10, 11), (-0.06, -0.02, 0.17))
OVER_RING = JointOffset((14, 15), (-0.02, -0.04, 0.17))
BESIDE = JointOffset((6,), (0.19, 0.2, -0.08))


def at_fingertip(joint: int) -> JointOffset:
    """Return a thumb target that touches the fingertip with keypoint index `joint`."""
    return JointOffset((joint,), (0.02, -0.05, 0.05))
