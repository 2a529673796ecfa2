"""The handshapes that signs use in addition to the letters and digits.

*Flat* fingers flex at the MCP joint only, *bent* fingers at the PIP and DIP joints, and *curved* fingers slightly at
all three, as in Brentari's model, whose terms ASL-LEX follows.
"""

from recipes.render.variants import (
    ACROSS,
    ARC,
    CLAW,
    CLOSED,
    FANNED,
    FLAT_CLOSED,
    HALF_ACROSS,
    HELD,
    OUT,
    OVER_MIDDLE,
    OVER_RING,
    ROUND,
    FingerAngles,
    JointOffset,
    ShapeVariant,
    at_fingertip,
    extend_finger,
)

FLAT: FingerAngles = (68, 6, 3, 0)
HALF_FLAT: FingerAngles = (52, 5, 3, 0)
BENT: FingerAngles = (5, 82, 62, 0)
CURVED: FingerAngles = (22, 38, 24, 0)
ALONGSIDE = JointOffset((5,), (0.24, 0.24, 0.08))
FORWARD = JointOffset((0,), (0.62, 0.72, 0.72))
TUCKED = JointOffset((13,), (0.06, -0.2, 0.2))
TOGETHER, APART = (-2, 0, 1, 3), (14, 2, -10, -24)


def abduct_fingers(finger: FingerAngles, abductions: tuple[float, ...]) -> tuple[FingerAngles, ...]:
    """Return a finger with the flexion of `finger` for each of the `abductions`, in degrees."""
    return tuple((*finger[:3], abduction) for abduction in abductions)


def opposite_fingertip(joint: int, gap: float) -> JointOffset:
    """Return a thumb target that opposes the fingertip `joint` at `gap` decimetres."""
    return JointOffset((joint,), (0.05, -gap, 0.3 * gap))


SIGN_VARIANTS: dict[str, list[ShapeVariant]] = {
    "open A": [
        ShapeVariant((CLOSED,) * 4, OUT),
        ShapeVariant((FLAT_CLOSED,) * 4, JointOffset((0,), (1.12, 0.85, 0.2))),
    ],
    "open B": [
        ShapeVariant(abduct_fingers(extend_finger(0), TOGETHER), OUT),
        ShapeVariant(abduct_fingers(extend_finger(0), TOGETHER), FANNED),
        ShapeVariant(abduct_fingers(extend_finger(0), TOGETHER), ALONGSIDE),
    ],
    "flat B": [
        ShapeVariant(abduct_fingers(FLAT, TOGETHER), OUT),
        ShapeVariant(abduct_fingers(FLAT, TOGETHER), JointOffset((5,), (0.3, 0.22, 0.12))),
        ShapeVariant(abduct_fingers((58, 18, 8, 0), TOGETHER), FANNED),
        ShapeVariant(abduct_fingers(FLAT, TOGETHER), opposite_fingertip(8, 0.55)),
    ],
    "open E": [ShapeVariant((CLAW,) * 4, OUT), ShapeVariant((BENT,) * 4, FANNED)],
    "spread E": [ShapeVariant(abduct_fingers((0, 92, 68, 0), (18, 4, -12, -28)), TUCKED)],
    "spread open E": [ShapeVariant(abduct_fingers(BENT, (18, 4, -12, -28)), JointOffset((0,), (1.05, 0.75, 0.25)))],
    "open F": [
        ShapeVariant(
            ((48, 22, 12, 0), extend_finger(0), extend_finger(-9), extend_finger(-22)), opposite_fingertip(8, 0.42)
        ),
        ShapeVariant(
            ((32, 45, 25, 0), extend_finger(0), extend_finger(-9), extend_finger(-22)), opposite_fingertip(8, 0.42)
        ),
    ],
    "open H": [
        ShapeVariant((extend_finger(-3), extend_finger(2), CLOSED, CLOSED), OUT),
        ShapeVariant((extend_finger(-3), extend_finger(2), HELD, HELD), FANNED),
    ],
    "flat H": [
        ShapeVariant((*abduct_fingers(HALF_FLAT, (-3, 2)), CLOSED, CLOSED), OVER_RING),
        ShapeVariant((*abduct_fingers(FLAT, (-3, 2)), CLOSED, CLOSED), JointOffset((14, 15), (0.1, -0.1, 0.12))),
        ShapeVariant((*abduct_fingers(HALF_FLAT, (-3, 2)), CLOSED, CLOSED), OUT),
    ],
    "curved H": [ShapeVariant((*abduct_fingers((18, 52, 36, 0), (-3, 2)), CLOSED, CLOSED), OVER_RING)],
    "bent L": [
        ShapeVariant((BENT, CLOSED, CLOSED, CLOSED), OUT),
        ShapeVariant(((12, 92, 45, 0), CLOSED, CLOSED, CLOSED), OUT),
    ],
    "curved L": [
        ShapeVariant((ARC, CLOSED, CLOSED, CLOSED), JointOffset((8,), (0.12, -0.55, 0.15))),
        ShapeVariant(((5, 48, 32, 0), CLOSED, CLOSED, CLOSED), JointOffset((8,), (0.25, -0.65, 0.2))),
    ],
    "baby O": [
        ShapeVariant((ROUND, CLOSED, CLOSED, CLOSED), at_fingertip(8)),
        ShapeVariant(((58, 30, 16, 0), CLOSED, CLOSED, CLOSED), at_fingertip(8)),
        ShapeVariant(((35, 82, 45, 0), CLOSED, CLOSED, CLOSED), JointOffset((7, 8), (0.1, -0.02, 0.02))),
    ],
    "flat O": [
        ShapeVariant(((74, 10, 4, 0),) * 4, JointOffset((8, 12), (0.02, -0.1, -0.1))),
        ShapeVariant(((66, 22, 8, 0),) * 4, JointOffset((8, 12), (0.02, -0.1, -0.06))),
    ],
    "bent V": [ShapeVariant((*abduct_fingers(BENT, (15, -13)), CLOSED, CLOSED), OVER_RING)],
    "curved V": [
        ShapeVariant((*abduct_fingers(CURVED, (14, -12)), CLOSED, CLOSED), OVER_RING),
        ShapeVariant((*abduct_fingers((8, 50, 35, 0), (14, -12)), HELD, HELD), OVER_RING),
        ShapeVariant((*abduct_fingers(CURVED, (14, -12)), CLOSED, CLOSED), FORWARD),
    ],
    "flat V": [ShapeVariant((*abduct_fingers(HALF_FLAT, (15, -14)), CLOSED, CLOSED), OVER_RING)],
    "curved 1": [ShapeVariant(((30, 34, 18, 0), CLOSED, CLOSED, CLOSED), OVER_MIDDLE)],
    "flat 1": [ShapeVariant((FLAT, CLOSED, CLOSED, CLOSED), OVER_MIDDLE)],
    "curved 4": [
        ShapeVariant(abduct_fingers(CURVED, APART), TUCKED),
        ShapeVariant(abduct_fingers((10, 45, 30, 0), APART), ACROSS),
    ],
    "flat 4": [
        ShapeVariant(abduct_fingers(HALF_FLAT, APART), TUCKED),
        ShapeVariant(abduct_fingers(HALF_FLAT, APART), HALF_ACROSS),
    ],
    "curved 5": [
        ShapeVariant(abduct_fingers(CURVED, APART), FORWARD),
        ShapeVariant(abduct_fingers((8, 42, 30, 0), APART), FANNED),
    ],
    "flat spread 5": [
        ShapeVariant(abduct_fingers(HALF_FLAT, APART), opposite_fingertip(8, 0.6)),
        ShapeVariant(abduct_fingers(HALF_FLAT, APART), OUT),
    ],
    "stacked 5": [ShapeVariant(((0, 4, 2, 4), (28, 8, 4, 0), (52, 12, 6, -2), (75, 15, 8, -5)), FANNED)],
    "open 8": [
        ShapeVariant((extend_finger(10), (62, 12, 6, 0), extend_finger(-8, 12), extend_finger(-22)), OUT),
        ShapeVariant((extend_finger(10), (52, 22, 10, 0), extend_finger(-8, 10), extend_finger(-22)), FANNED),
    ],
    "horns": [
        ShapeVariant((extend_finger(4), HELD, HELD, extend_finger(-12, 5)), JointOffset((11, 15), (0.0, -0.02, 0.16))),
        ShapeVariant(
            (extend_finger(6), CLOSED, CLOSED, extend_finger(-14, 8)), JointOffset((10, 11, 14, 15), (0.0, 0.0, 0.16))
        ),
    ],
    "flat horns": [
        ShapeVariant(
            (extend_finger(5), (74, 14, 5, 0), (74, 14, 5, 0), extend_finger(-14)),
            JointOffset((12, 16), (0.02, -0.1, -0.1)),
        )
    ],
    "ILY": [
        ShapeVariant((extend_finger(5), FLAT_CLOSED, FLAT_CLOSED, extend_finger(-16, 5)), OUT),
        ShapeVariant((extend_finger(5), HELD, HELD, extend_finger(-12, 8)), FANNED),
    ],
    "flat ILY": [ShapeVariant((extend_finger(5), (76, 14, 5, 0), (76, 14, 5, 0), extend_finger(-14)), OUT)],
    "goody goody": [
        ShapeVariant((extend_finger(-2), extend_finger(2, 6), HELD, extend_finger(-14, 8)), OUT),
        ShapeVariant((extend_finger(0), extend_finger(1, 10), (78, 70, 25, 0), extend_finger(-10, 6)), FANNED),
    ],
}
