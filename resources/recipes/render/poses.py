"""Arm and body poses. Every arm is posed as a right arm, and the left arm is mirrored when it is skinned."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from recipes.render import handshapes
from recipes.render.letters import LETTER_VARIANTS
from recipes.render.signs import SIGN_VARIANTS
from recipes.render.transforms import MIRROR, cross, make_rotation, normalize_vector
from recipes.render.variants import Vector

SHOULDER = np.array([-1.62, 5.08, 0.15])
UPPER_ARM, FOREARM = 2.55, 2.45
MOUTH = np.array([0.0, 6.7, 1.6])

PalmOrientation = tuple[Vector, Vector]
"""The direction of the fingers and the palm normal."""
FRONT = ((0, 1, 0.1), (0.1, 0, 1))
TURNED = ((0, 1, 0.1), (0.8, 0, 1))
SIDE = ((0, 1, 0.1), (1, 0, 0.25))
BACK = ((0.15, 1, 0), (0.2, 0, -1))
ACROSS = ((1, 0.2, 0.2), (0.1, 0, -1))
LEANING = ((0.8, 0.7, 0.2), (0.7, -0.7, 0))
DOWN_ACROSS = ((1, -0.2, 0.4), (0, -1, -0.3))
DOWN_FORWARD = ((0.4, -0.4, 0.8), (0, -0.8, -0.5))
DOWN_OUTWARD = ((-0.8, -0.3, 0.5), (0.2, -1, 0))
THUMB_SIDE = ((-0.3, 1, 0), (-1, -0.3, 0.3))
OUTWARD = ((-1, 0.15, 0), (0, -0.2, 1))
RISING = ((-0.75, 0.65, 0), (0, 0, 1))
DOWN_INSIDE = ((-1, 0, 0.1), (0, -0.8, 0.6))
HALF_ACROSS = ((0.7, 0.5, 0.6), (0.7, 0, -0.7))
DROOPED = ((0.1, 0.25, 1), (0, -1, 0.25))
HANGING = ((0.1, -0.2, 1), (0, -1, -0.2))
COCKED = ((-0.4, 1, -0.15), (0.15, 0.2, 1))
BOWED = ((0.15, 0.8, 0.7), (0.1, -0.7, 0.8))
VIEWS: dict[str, list[PalmOrientation]] = {
    **{name: [FRONT, FRONT, FRONT, COCKED, COCKED, TURNED] for name in "AES"},
    "C": [TURNED, TURNED, SIDE, SIDE, SIDE, THUMB_SIDE],
    "O/0": [FRONT, TURNED, TURNED, SIDE, SIDE, THUMB_SIDE],
    "D": [FRONT, FRONT, TURNED, TURNED, SIDE, SIDE, LEANING],
    "F/9": [FRONT, FRONT, TURNED, SIDE],
    "X": [FRONT, FRONT, TURNED, TURNED, SIDE, THUMB_SIDE],
    "G/Q": [*[ACROSS] * 3, HALF_ACROSS, OUTWARD, RISING, LEANING, DOWN_INSIDE, DOWN_ACROSS, DOWN_FORWARD, DOWN_OUTWARD],
    "K/P": [*[FRONT] * 6, TURNED, SIDE, DOWN_ACROSS, DOWN_ACROSS, DOWN_FORWARD, DOWN_OUTWARD, DOWN_INSIDE, HANGING],
    "M": [FRONT, FRONT, FRONT, COCKED, TURNED, BOWED, DROOPED, HANGING],
    "N": [FRONT, FRONT, FRONT, COCKED, TURNED, BOWED, DROOPED, HANGING],
    "T": [FRONT, FRONT, FRONT, COCKED, TURNED, BOWED],
    "Y": [FRONT, FRONT, FRONT, TURNED, BOWED, DROOPED, BACK],
    "U/H": [FRONT, FRONT, FRONT, ACROSS, ACROSS, HALF_ACROSS, OUTWARD],
    **{name: [FRONT, FRONT, FRONT, TURNED, BACK] for name in ("1/Z", "V/2", "3", "4", "5")},
    **{name: [FRONT, TURNED] for name in SIGN_VARIANTS},
}
# Handshapes with many views or with similar neighbors are oversampled.
SPELLED_SHAPES = (
    *LETTER_VARIANTS,
    *LETTER_VARIANTS,
    *SIGN_VARIANTS,
    *["K/P"] * 4,
    *["G/Q", "M", "N", "U/H"] * 2,
    "A",
    "D",
    "E",
    "R",
    "S",
    "T",
    "V/2",
    "X",
)
COMMON_SHAPES = (*["1/Z", "open B", "5", "S"] * 2, "A", "open A", "B", "flat B", "C", "U/H", "V/2", "curved 5")


@dataclass(frozen=True)
class ArmPose:
    """Elbow and wrist positions (3,), the palm's rotation (3, 3), joint angles (22,) and the handshape label."""

    elbow: np.ndarray
    wrist: np.ndarray
    palm_rotation: np.ndarray
    angles: np.ndarray
    shape: str = ""

    @property
    def hand_center(self) -> np.ndarray:
        return self.wrist + 0.75 * self.palm_rotation[:, 1]

    def translate(self, offset: np.ndarray) -> "ArmPose":
        return replace(self, elbow=self.elbow + 0.5 * offset, wrist=self.wrist + offset)


@dataclass(frozen=True)
class BodyPose:
    """Both arms, and the head's rotation vector (3,) in radians."""

    right: ArmPose
    left: ArmPose
    head: np.ndarray


def solve_elbow(wrist: np.ndarray, lift: float) -> np.ndarray:
    """Return the elbow position for `wrist`. The elbow points down at `lift` 0 and sideways at 1."""
    distance = np.linalg.norm(wrist - SHOULDER)
    direction = (wrist - SHOULDER) / distance
    along = min((UPPER_ARM**2 - FOREARM**2 + distance**2) / (2 * distance), distance * 0.55)
    pole = np.array([-0.2 - lift, lift - 1, -0.3])
    return (
        SHOULDER
        + along * direction
        + normalize_vector(pole - (pole @ direction) * direction) * max(UPPER_ARM**2 - along**2, 0.1) ** 0.5
    )


def sample_handshape(rng: np.random.Generator, labeled_probability: float) -> tuple[np.ndarray, str]:
    """Sample angles (22,) and a label, which is empty with probability 1 - `labeled_probability`."""
    if rng.random() >= labeled_probability:
        return handshapes.sample_unlabeled_angles(rng), ""
    name = str(rng.choice(handshapes.SHAPE_NAMES))
    return handshapes.sample_shape_angles(name, rng), name


def _resolve_body_collision(arm: ArmPose) -> ArmPose:
    """Translate the arm forward until its hand is outside the trunk and the head."""
    points = arm.wrist + np.outer([0, 0.8, 1.5], arm.palm_rotation[:, 1])
    half_width = np.where(points[:, 1] > 5.8, 1.0, 1.9)
    inside = (abs(points[:, 0]) < half_width) & (points[:, 1] < 8.6)
    return arm.translate(np.array([0, 0, np.max(inside * (2.0 - points[:, 2]), initial=0)]))


def sample_reaching_arm(
    center: np.ndarray, rng: np.random.Generator, labeled_probability: float = 0.5, mean_wrist_flexion: float = -0.05
) -> ArmPose:
    """Sample an arm with its hand near `center`, in any reachable orientation. The wrist flexion is in radians."""
    lift = rng.uniform(0, 0.75) ** 1.5
    twist = rng.uniform(-1.5, 2.2)
    bend = Rotation.from_euler("XZ", rng.normal([mean_wrist_flexion, 0], [0.5, 0.22]).clip(-1.4, 1.4))
    wrist_rotation = (Rotation.from_rotvec([0, -twist, 0]) * bend).as_matrix()
    wrist = center
    for _ in range(3):
        elbow = solve_elbow(wrist, lift)
        palm = make_rotation(wrist - elbow, cross(SHOULDER - elbow, wrist - elbow)) @ wrist_rotation
        wrist = center - 0.75 * palm[:, 1]
    return _resolve_body_collision(ArmPose(elbow, wrist, palm, *sample_handshape(rng, labeled_probability)))


def sample_spelling_arm(
    name: str, rng: np.random.Generator, rotation_noise: float = 1.0, variation_seed: int = 0
) -> ArmPose:
    """Sample an arm that shows the handshape `name` to the camera, in one of its fingerspelling `VIEWS`."""
    views = VIEWS.get(name, [FRONT] * 5 + [TURNED])
    fingers, facing = np.array(views[rng.integers(len(views))])
    palm = Rotation.from_rotvec(rotation_noise * rng.normal(0, [0.25, 0.27, 0.17])).as_matrix() @ make_rotation(
        fingers, facing
    )
    wrist = rng.uniform([-3.2, 4.0, 2.2], [0, 6.5, 3.6])
    forearm = normalize_vector(palm[:, 1] * rng.uniform(0.3, 1.2) + rng.normal([0.1, 0.7, 0.25], 0.15))
    return _resolve_body_collision(
        ArmPose(wrist - FOREARM * forearm, wrist, palm, handshapes.sample_shape_angles(name, rng, variation_seed), name)
    )


def sample_resting_arm(rng: np.random.Generator) -> ArmPose:
    """Sample an arm that hangs beside the thigh."""
    wrist = rng.uniform([-2.7, 0.25, 0.3], [-1.5, 0.8, 1.9])
    elbow = solve_elbow(wrist, 0.3)
    palm = make_rotation(wrist - elbow + rng.normal(0, 0.3, 3), rng.normal([0.7, 0, -0.6], 0.4))
    return ArmPose(elbow, wrist, palm, handshapes.sample_relaxed_angles(rng))


def sample_signing_position(rng: np.random.Generator) -> np.ndarray:
    """Sample a hand position (3,) near the mouth or in front of the trunk."""
    if rng.random() < 0.3:
        return MOUTH + rng.normal([-0.3, 0.1, 0.7], [0.6, 0.7, 0.25])
    return rng.normal([-1.1, 4.3, 3.0], [1.2, 1.4, 0.5]).clip([-4, 1.2, 2], [1.6, 8.3, 4.2])


def sample_signing_arm(rng: np.random.Generator) -> ArmPose:
    """Sample an arm in natural signing: mostly in one of the `COMMON_SHAPES`, and sometimes at rest."""
    if rng.random() < 0.08:
        return sample_resting_arm(rng) if rng.random() < 0.5 else sample_clasped_arms(rng)[0]
    name = str(rng.choice(COMMON_SHAPES if rng.random() < 0.65 else handshapes.SHAPE_NAMES))
    center = sample_signing_position(rng) if rng.random() < 0.6 else rng.normal([-0.3, 3.4, 2.8], [0.6, 0.9, 0.3])
    return replace(sample_reaching_arm(center, rng), angles=handshapes.sample_shape_angles(name, rng), shape=name)


def sample_adjacent_arm(other: ArmPose, rng: np.random.Generator, labeled_probability: float = 0.4) -> ArmPose:
    """Sample an arm whose hand touches, crosses or is near the hand of the opposite arm `other`."""
    offset = rng.normal([-0.3, 0, 0], [0.65, 0.6, 0.5])
    return sample_reaching_arm(
        MIRROR @ other.hand_center + offset / min(1.0, np.linalg.norm(offset) / 0.6), rng, labeled_probability
    )


def sample_clasped_arms(rng: np.random.Generator) -> tuple[ArmPose, ArmPose]:
    """Sample the right and the left arm with the hands clasped in front of the abdomen."""
    center = rng.uniform([-0.6, 0.4, 2.0], [0.1, 3.2, 2.4])
    arms = []
    for depth in rng.permutation([0, 0.35]):
        wrist = center + rng.normal([-0.65, 0.15, depth], 0.13)
        elbow = solve_elbow(wrist, rng.uniform(0.2, 0.5))
        fingers = normalize_vector(wrist - elbow) * [1, 1, 0.4] + rng.normal([0.4, 0, 0], 0.2)
        palm = make_rotation(fingers, rng.normal([0.3, 0.1, -1], 0.4))
        arms.append(ArmPose(elbow, wrist, palm, handshapes.sample_relaxed_angles(rng)))
    return arms[0], arms[1]


def sample_hand_on_arm_pose(rng: np.random.Generator) -> BodyPose:
    """Sample a pose with the left hand on the right hand, wrist or forearm."""
    lower = sample_reaching_arm(rng.normal([0, 3.4, 2.6], [0.5, 0.7, 0.25]), rng)
    contact = lower.wrist + rng.uniform(-0.3, 0.4) * (lower.elbow - lower.wrist)
    upper = sample_reaching_arm(MIRROR @ contact + rng.normal([0, 0.15, 0.45], [0.1, 0.25, 0.15]), rng, 0.4)
    return BodyPose(lower, upper, rng.normal(0, 0.12, 3))


def sample_flexed_wrist_pose(rng: np.random.Generator) -> BodyPose:
    """Sample a pose with the right wrist strongly flexed, as when touching the forehead or pointing down."""
    center = MOUTH + rng.normal([-0.9, 0.7, 0.4], 0.45) if rng.random() < 0.5 else sample_signing_position(rng)
    return BodyPose(
        sample_reaching_arm(center, rng, mean_wrist_flexion=0.9), sample_resting_arm(rng), rng.normal(0, 0.15, 3)
    )


def sample_pose(rng: np.random.Generator, spelling_probability: float) -> BodyPose:
    """Sample any pose of a right-handed signer, who fingerspells with `spelling_probability`."""
    draw = rng.random()
    if rng.random() < spelling_probability:
        right = sample_spelling_arm(str(rng.choice(SPELLED_SHAPES)), rng)
        left = sample_adjacent_arm(right, rng) if draw < 0.12 else sample_resting_arm(rng)
    elif draw < 0.08:
        right, left = sample_resting_arm(rng), sample_resting_arm(rng)
    elif draw < 0.2:
        right, left = sample_clasped_arms(rng)
    elif draw < 0.5:
        right = sample_reaching_arm(rng.normal([-0.2, 4.2, 3], [0.6, 1.1, 0.4]), rng)
        left = sample_adjacent_arm(right, rng)
    else:
        right = sample_reaching_arm(sample_signing_position(rng), rng)
        if draw < 0.65:
            right = right.translate(np.array([min(0, -0.45 - right.hand_center[0]), 0, 0]))
            left = right.translate(rng.normal(0, 0.15, 3))
        else:
            left = sample_resting_arm(rng) if draw < 0.83 else sample_reaching_arm(sample_signing_position(rng), rng)
    return BodyPose(right, left, rng.normal(0, [0.12, 0.22, 0.08]))
