"""The 27 handshapes of the ASL letters and digits, with their common variants."""

from recipes.render.variants import (
    ACROSS,
    ARC,
    BESIDE,
    CLAW,
    CLOSED,
    DRAPED,
    FANNED,
    FLAT_CLOSED,
    FLAT_ROUND,
    HALF_ACROSS,
    HELD,
    LAID,
    LOW_CLAW,
    OUT,
    OVER_MIDDLE,
    OVER_RING,
    PERCHED,
    ROUND,
    TO_THUMB,
    JointOffset,
    ShapeVariant,
    at_fingertip,
    extend_finger,
)

LETTER_VARIANTS: dict[str, list[ShapeVariant]] = {
    "A": [
        ShapeVariant((FLAT_CLOSED,) * 4, BESIDE),
        ShapeVariant((CLOSED,) * 4, JointOffset((6,), (0.2, 0.26, -0.1))),
        ShapeVariant((FLAT_CLOSED,) * 4, JointOffset((6,), (0.33, 0.16, -0.12))),
        ShapeVariant((FLAT_CLOSED,) * 4, JointOffset((6,), (0.17, 0.06, -0.05))),
        ShapeVariant((CLOSED,) * 4, JointOffset((6,), (0.18, 0.08, -0.08))),
        ShapeVariant((HELD, FLAT_CLOSED, CLOSED, CLOSED), JointOffset((6,), (0.16, 0.24, -0.02))),
        ShapeVariant((FLAT_CLOSED,) * 4, JointOffset((5,), (0.26, 0.3, 0.22))),
    ],
    "B": [
        ShapeVariant((extend_finger(-2), extend_finger(0), extend_finger(1), extend_finger(3)), ACROSS),
        ShapeVariant((extend_finger(-2), extend_finger(0), extend_finger(1), extend_finger(3)), HALF_ACROSS),
        ShapeVariant(
            (extend_finger(1), extend_finger(0), extend_finger(-1), extend_finger(-3)),
            JointOffset((13,), (0.08, -0.05, 0.26)),
        ),
    ],
    "C": [
        ShapeVariant((ARC,) * 4, JointOffset((8,), (0.03, -0.6, 0.2))),
        ShapeVariant(((30, 42, 25, 0),) * 4, JointOffset((8,), (0.0, -0.45, 0.12))),
        ShapeVariant(((2, 52, 35, 0),) * 4, JointOffset((8,), (0.08, -0.7, 0.3))),
    ],
    "D": [
        ShapeVariant((extend_finger(0), ROUND, ROUND, ROUND), at_fingertip(12)),
        ShapeVariant((extend_finger(0, 10), TO_THUMB, TO_THUMB, TO_THUMB), JointOffset((12, 16), (0.04, -0.05, 0.04))),
        ShapeVariant((extend_finger(0), ROUND, HELD, CLOSED), at_fingertip(12)),
        ShapeVariant((extend_finger(0), *[(52, 80, 35, 0)] * 3), at_fingertip(12)),
        ShapeVariant((extend_finger(0), *[(62, 55, 25, 0)] * 3), JointOffset((12,), (0.0, -0.03, 0.1))),
        ShapeVariant((extend_finger(0, 8), *[(58, 72, 20, 0)] * 3), JointOffset((11, 12), (0.06, -0.06, 0.06))),
    ],
    "E": [
        ShapeVariant((CLAW,) * 4, JointOffset((16,), (-0.04, -0.16, 0.04)), JointOffset((8,), (-0.02, -0.2, 0.08))),
        ShapeVariant((LOW_CLAW,) * 4, JointOffset((16,), (-0.08, -0.14, 0.04)), JointOffset((8,), (-0.05, -0.16, 0.1))),
        ShapeVariant(
            ((22, 100, 60, 0),) * 4, JointOffset((16,), (0.0, -0.13, 0.03)), JointOffset((8,), (0, -0.15, 0.05))
        ),
        ShapeVariant(((-5, 100, 75, 0),) * 4, JointOffset((13,), (0.0, -0.22, 0.22))),
        ShapeVariant(
            ((40, 112, 72, 0),) * 4, JointOffset((16,), (-0.04, -0.17, 0.12)), JointOffset((8,), (0, -0.2, 0.16))
        ),
        ShapeVariant(
            ((48, 100, 55, 0),) * 4, JointOffset((16,), (0.04, -0.11, 0.1)), JointOffset((8,), (0.06, -0.13, 0.1))
        ),
        ShapeVariant(
            ((58, 98, 55, 0),) * 4, JointOffset((16, 20), (0.0, -0.1, 0.12)), JointOffset((8,), (0.03, -0.1, 0.14))
        ),
        ShapeVariant(
            ((52, 108, 62, 0),) * 4, JointOffset((15, 16), (0.0, -0.16, 0.06)), JointOffset((7, 8), (0.05, -0.17, 0.06))
        ),
        ShapeVariant(
            ((64, 100, 50, 0),) * 4,
            JointOffset((15, 16), (-0.04, -0.14, 0.08)),
            JointOffset((7, 8), (0.1, -0.15, 0.05)),
        ),
    ],
    "F/9": [
        ShapeVariant((ROUND, extend_finger(2, 8), extend_finger(-9), extend_finger(-22, -3)), at_fingertip(8)),
        ShapeVariant((TO_THUMB, extend_finger(0, 5), extend_finger(-2), extend_finger(-6)), at_fingertip(8)),
        ShapeVariant((FLAT_ROUND, extend_finger(3, 18), extend_finger(-8, 8), extend_finger(-20)), at_fingertip(8)),
        ShapeVariant(((58, 72, 35, 0), extend_finger(0), extend_finger(1), extend_finger(3)), at_fingertip(8)),
        ShapeVariant((ROUND, (26, 16, 10, 2), (12, 12, 8, -10), extend_finger(-28, -5)), at_fingertip(8)),
        ShapeVariant((ROUND, (20, 35, 22, 0), (6, 32, 22, -10), (-5, 28, 22, -26)), at_fingertip(8)),
    ],
    "G/Q": [
        ShapeVariant(((40, 5, 3, 0), CLOSED, CLOSED, CLOSED), JointOffset((7,), (0.02, -0.26, 0.24))),
        ShapeVariant(((62, 8, 3, 0), CLOSED, CLOSED, CLOSED), JointOffset((7,), (0.03, -0.36, 0.16))),
        ShapeVariant(((18, 5, 3, 0), CLOSED, CLOSED, CLOSED), JointOffset((6,), (0.14, -0.06, 0.2))),
        ShapeVariant(((35, 10, 5, 0), CLOSED, CLOSED, CLOSED), JointOffset((7,), (0.1, -0.6, 0.42))),
        ShapeVariant(((12, 6, 4, 0), HELD, HELD, HELD), JointOffset((7,), (0.08, -0.35, 0.5))),
        ShapeVariant(((45, 8, 4, 0), HELD, HELD, HELD), JointOffset((7,), (0.06, -0.7, 0.25))),
        ShapeVariant(((22, 8, 4, 0), CLOSED, CLOSED, CLOSED), JointOffset((6,), (0.22, -0.12, 0.22))),
    ],
    "I/J": [
        ShapeVariant((CLOSED, CLOSED, HELD, extend_finger(-8, 6)), OVER_MIDDLE),
        ShapeVariant((HELD, HELD, HELD, extend_finger(-3, 10)), OVER_MIDDLE),
        ShapeVariant((CLOSED, CLOSED, HELD, extend_finger(-8, 6)), JointOffset((6,), (0.08, 0.04, 0.15))),
    ],
    "K/P": [
        ShapeVariant((extend_finger(4), (48, 5, 3, -3), CLOSED, CLOSED), JointOffset((10,), (0.12, 0.06, 0.04))),
        ShapeVariant((extend_finger(8), (20, 4, 2, -8), HELD, CLOSED), JointOffset((6, 10), (0.0, -0.06, 0.13))),
        ShapeVariant((extend_finger(2, 12), (72, 8, 3, 0), CLOSED, CLOSED), JointOffset((10,), (0.14, 0.03, 0.08))),
        ShapeVariant((extend_finger(12), (8, 3, 2, -12), HELD, HELD), JointOffset((6, 10), (0.0, 0.0, 0.12))),
        ShapeVariant((extend_finger(0, 5), (85, 12, 5, 0), CLOSED, CLOSED), JointOffset((10,), (0.15, 0.0, -0.02))),
        ShapeVariant((extend_finger(3, 25), (68, 25, 10, 0), HELD, HELD), JointOffset((10,), (0.15, 0.06, 0.02))),
        ShapeVariant((extend_finger(0, 8), (62, 70, 35, 0), CLOSED, CLOSED), JointOffset((11,), (0.12, -0.04, 0.1))),
        ShapeVariant((extend_finger(14), (5, 2, 2, -13), CLOSED, CLOSED), JointOffset((6, 10), (0.0, -0.1, 0.14))),
        ShapeVariant(
            (extend_finger(12), (12, 3, 2, -10), FLAT_CLOSED, FLAT_CLOSED), JointOffset((5, 9), (0.0, 0.2, 0.15))
        ),
        ShapeVariant((extend_finger(6), (28, 4, 2, -6), CLOSED, CLOSED), JointOffset((6, 10), (0.02, -0.12, 0.1))),
        ShapeVariant((extend_finger(13), (6, 2, 2, -12), HELD, CLOSED), JointOffset((5, 6), (-0.06, 0.02, 0.14))),
        ShapeVariant((extend_finger(0, 10), (72, 45, 20, 0), HELD, CLOSED), JointOffset((11,), (0.1, 0.0, 0.06))),
        ShapeVariant((extend_finger(12), (8, 3, 2, -12), CLOSED, CLOSED), JointOffset((9,), (0.02, 0.14, 0.17))),
        ShapeVariant(
            (extend_finger(8, 5), (16, 4, 2, -8), FLAT_CLOSED, FLAT_CLOSED), JointOffset((9, 10), (0.05, -0.04, 0.13))
        ),
    ],
    "L": [
        ShapeVariant((extend_finger(2), FLAT_CLOSED, FLAT_CLOSED, CLOSED), OUT),
        ShapeVariant((extend_finger(0), CLOSED, CLOSED, CLOSED), OUT),
    ],
    "M": [
        ShapeVariant((DRAPED, DRAPED, DRAPED, CLOSED), JointOffset((18,), (0.03, 0.2, 0.08))),
        ShapeVariant(((68, 100, 45, 0),) * 3 + ((88, 100, 58, 0),), JointOffset((18,), (0.06, 0.2, 0.08))),
        ShapeVariant((PERCHED, PERCHED, PERCHED, CLOSED), JointOffset((18,), (0.05, 0.12, 0.06))),
        ShapeVariant((DRAPED, DRAPED, DRAPED, (95, 100, 55, 0)), JointOffset((18,), (0.08, 0.1, -0.05))),
        ShapeVariant(((58, 88, 35, 0),) * 3 + (CLOSED,), JointOffset((18,), (-0.03, 0.16, 0.14))),
        ShapeVariant((LAID, LAID, LAID, CLOSED), JointOffset((18,), (0.06, -0.1, 0.08))),
        ShapeVariant(((85, 30, 10, 0),) * 3 + (CLOSED,), JointOffset((19,), (0.08, 0.0, 0.1))),
    ],
    "N": [
        ShapeVariant((DRAPED, DRAPED, CLOSED, CLOSED), JointOffset((14,), (0.05, 0.24, 0.09))),
        ShapeVariant(((68, 98, 45, 2), (68, 98, 45, 2), CLOSED, CLOSED), JointOffset((14,), (0.08, 0.22, 0.08))),
        ShapeVariant((PERCHED, PERCHED, CLOSED, CLOSED), JointOffset((14,), (0.06, 0.12, 0.06))),
        ShapeVariant((DRAPED, DRAPED, (92, 100, 55, 0), (92, 100, 55, 0)), JointOffset((14,), (0.08, 0.12, -0.03))),
        ShapeVariant(((50, 90, 35, 3), (50, 90, 35, 3), CLOSED, CLOSED), JointOffset((14,), (0.0, 0.2, 0.16))),
        ShapeVariant((LAID, LAID, CLOSED, CLOSED), JointOffset((14,), (0.06, -0.12, 0.1))),
        ShapeVariant(((85, 30, 10, 0),) * 2 + (CLOSED,) * 2, JointOffset((15,), (0.06, 0.0, 0.12))),
    ],
    "O/0": [
        ShapeVariant((ROUND,) * 4, JointOffset((8, 12), (0.03, -0.06, 0.02))),
        ShapeVariant((FLAT_ROUND,) * 4, JointOffset((8, 12), (0.03, -0.07, -0.02))),
        ShapeVariant(((45, 72, 35, 0),) * 4, JointOffset((8,), (0.02, -0.05, 0.05))),
        ShapeVariant(((32, 70, 42, 0),) * 4, JointOffset((8,), (0.0, -0.06, 0.02))),
    ],
    "R": [
        ShapeVariant(((14, 2, 2, -15), (-6, 10, 14, 13), HELD, HELD), OVER_RING),
        ShapeVariant(((12, 2, 2, -11), (-5, 8, 12, 9), TO_THUMB, HELD), JointOffset((15,), (0.0, -0.04, 0.14))),
        ShapeVariant(((10, 2, 2, -10), (-8, 10, 10, 7), HELD, CLOSED), OVER_RING),
        ShapeVariant(((6, 0, 0, -8), (-10, 14, 16, 12), CLOSED, CLOSED), JointOffset((14,), (0.04, 0.0, 0.14))),
    ],
    "S": [
        ShapeVariant((CLOSED,) * 4, OVER_MIDDLE, JointOffset((6, 7), (0.06, -0.06, 0.17))),
        ShapeVariant((CLOSED,) * 4, JointOffset((10,), (-0.04, -0.04, 0.17)), JointOffset((6,), (0.08, -0.08, 0.16))),
        ShapeVariant((CLOSED,) * 4, JointOffset((6, 10), (0.0, -0.02, 0.17)), JointOffset((6,), (0.18, -0.1, 0.08))),
        ShapeVariant(
            ((72, 108, 62, 0),) * 4, JointOffset((10,), (-0.06, -0.06, 0.17)), JointOffset((6,), (0.02, -0.1, 0.17))
        ),
    ],
    "T": [
        ShapeVariant(((48, 95, 45, 5), CLOSED, CLOSED, CLOSED), JointOffset((10,), (0.09, 0.24, 0.04))),
        ShapeVariant(((58, 85, 35, 6), CLOSED, CLOSED, CLOSED), JointOffset((10,), (0.1, 0.24, 0.12))),
        ShapeVariant(((66, 98, 48, 9), CLOSED, CLOSED, CLOSED), JointOffset((10,), (0.12, 0.28, 0.06))),
    ],
    "U/H": [
        ShapeVariant((extend_finger(-3), extend_finger(2), HELD, HELD), OVER_RING),
        ShapeVariant(
            (extend_finger(-3, 10), extend_finger(2, 10), CLOSED, CLOSED), JointOffset((14,), (0.04, 0.02, 0.13))
        ),
        ShapeVariant((extend_finger(-3), extend_finger(2), TO_THUMB, HELD), JointOffset((15,), (0.0, -0.04, 0.14))),
        ShapeVariant(
            (extend_finger(-3, 38), extend_finger(2, 38), CLOSED, CLOSED), JointOffset((14,), (0.08, 0.0, 0.12))
        ),
        ShapeVariant(
            (extend_finger(-1, 15), extend_finger(1, 18), CLOSED, CLOSED), JointOffset((6,), (0.1, -0.14, 0.16))
        ),
    ],
    "V/2": [
        ShapeVariant((extend_finger(13), extend_finger(-11), HELD, HELD), OVER_RING),
        ShapeVariant((extend_finger(9), extend_finger(-8), TO_THUMB, HELD), JointOffset((15,), (0.0, -0.04, 0.14))),
        ShapeVariant(
            (extend_finger(13), extend_finger(-12), CLOSED, CLOSED), JointOffset((14, 15), (0.04, -0.02, 0.16))
        ),
    ],
    "W/6": [
        ShapeVariant((extend_finger(13), extend_finger(0), extend_finger(-13, 8), (62, 62, 30, 10)), at_fingertip(20)),
        ShapeVariant(
            (extend_finger(9), extend_finger(0), extend_finger(-9, 10), (65, 85, 35, 8)),
            JointOffset((19,), (0.02, -0.04, 0.13)),
        ),
        ShapeVariant(
            (extend_finger(7), extend_finger(0), extend_finger(-6, 12), CLOSED), JointOffset((19,), (0.04, -0.04, 0.15))
        ),
    ],
    "X": [
        ShapeVariant(((8, 75, 60, 0), CLOSED, CLOSED, CLOSED), OVER_MIDDLE),
        ShapeVariant(((22, 85, 45, 0), HELD, HELD, CLOSED), JointOffset((11,), (0.06, 0.0, 0.14))),
        ShapeVariant(((0, 60, 55, 0), CLOSED, CLOSED, CLOSED), JointOffset((10,), (0.14, 0.0, 0.08))),
        ShapeVariant(((5, 40, 70, 0), CLOSED, CLOSED, CLOSED), OVER_MIDDLE),
        ShapeVariant(((-8, 55, 65, 0), HELD, HELD, HELD), JointOffset((11, 12), (0.08, -0.04, 0.1))),
    ],
    "Y": [
        ShapeVariant((FLAT_CLOSED, FLAT_CLOSED, FLAT_CLOSED, extend_finger(-26, 8)), OUT),
        ShapeVariant((CLOSED, CLOSED, HELD, extend_finger(-16, 12)), FANNED),
        ShapeVariant((*[(72, 45, 15, 0)] * 3, extend_finger(-32, 10)), OUT),
        ShapeVariant((*[(78, 22, 8, 0)] * 3, extend_finger(-28, 25)), OUT),
    ],
    "1/Z": [
        ShapeVariant((extend_finger(0), CLOSED, CLOSED, CLOSED), OVER_MIDDLE),
        ShapeVariant((extend_finger(0, 8), HELD, HELD, CLOSED), OVER_MIDDLE),
    ],
    "3": [
        ShapeVariant((extend_finger(10), extend_finger(-9, 6), HELD, HELD), OUT),
        ShapeVariant((extend_finger(8), extend_finger(-8), CLOSED, CLOSED), FANNED),
    ],
    "4": [
        ShapeVariant((extend_finger(12), extend_finger(1), extend_finger(-9), extend_finger(-23)), ACROSS),
        ShapeVariant((extend_finger(9), extend_finger(1), extend_finger(-6), extend_finger(-17)), HALF_ACROSS),
    ],
    "5": [
        ShapeVariant((extend_finger(13), extend_finger(1), extend_finger(-10), extend_finger(-25)), OUT),
        ShapeVariant((extend_finger(8), extend_finger(0), extend_finger(-7), extend_finger(-17)), FANNED),
    ],
    "7": [ShapeVariant((extend_finger(10), extend_finger(-2, 8), TO_THUMB, extend_finger(-18, 8)), at_fingertip(16))],
    "8": [ShapeVariant((extend_finger(9), TO_THUMB, extend_finger(-7, 12), extend_finger(-20)), at_fingertip(12))],
}
