"""Face, elbow and hand boxes derived from the model-labelled body pose of a photo's main person."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handshape.geometry import Box

EYES, EARS, MOUTH, ELBOWS = [2, 5], [7, 8], [9, 10], [13, 14]
KNUCKLES = {False: [17, 19], True: [18, 20]}  # keyed by is_right
MIN_VISIBILITY = 0.88


@dataclass(frozen=True)
class BodyLabels:
    """Labels in photo pixels. `mask` is the person's segmentation, resized to a square.

    Of the hands without landmarks, `unlabeled_hands` (is_right, box) are visible and `uncertain_hands` may be.
    """

    face: Box
    mask: np.ndarray
    elbows: list[Box]
    unlabeled_hands: list[tuple[bool, Box]]
    uncertain_hands: list[Box]
    is_only_person: bool


def read_body_labels(path: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return the pose landmarks (33, 3) and mask by photo name, from the output of `run_mediapipe.py`."""
    with np.load(path) as labels:
        return dict(zip(labels["names"].tolist(), zip(labels["landmarks"], labels["masks"], strict=True), strict=True))


def make_body_labels(
    landmarks: np.ndarray, mask: np.ndarray, image_size: np.ndarray, hands: list[Box], is_crowded: bool
) -> BodyLabels:
    """Derive boxes from `landmarks` (33, 3): x and y as fractions of `image_size` (width, height), and visibility.

    `hands` are the boxes of the hands that have landmarks. `is_crowded` means that other people may be visible.
    """
    points, is_visible = landmarks[:, :2] * image_size, landmarks[:, 2] > MIN_VISIBILITY
    is_visible &= ((landmarks[:, :2] > 0.02) & (landmarks[:, :2] < 0.96)).all(1)
    eyes, mouth = points[EYES].mean(0), points[MOUTH].mean(0)
    size = float(max(1.2 * np.linalg.norm(np.subtract(*points[EARS])), 2.7 * np.linalg.norm(eyes - mouth)))

    def make_hand_box(point: np.ndarray) -> Box:
        return Box(point[0], point[1], 0.7 * size)

    pose_hands = {is_right: make_hand_box(points[knuckles].mean(0)) for is_right, knuckles in KNUCKLES.items()}
    labeled_sides = {
        min(pose_hands, key=lambda is_right: pose_hands[is_right].normalized_distance(hand)) for hand in hands
    }
    is_only_person = not is_crowded and all(
        min(map(hand.normalized_distance, pose_hands.values())) < 1 for hand in hands
    )
    unlabeled_sides = [is_right for is_right in pose_hands if is_right not in labeled_sides and len(hands) < 2]
    visible_sides = [
        is_right for is_right in unlabeled_sides if is_only_person and is_visible[KNUCKLES[is_right]].all()
    ]
    x, y = 0.6 * eyes + 0.4 * mouth
    return BodyLabels(
        Box(x, y, size),
        mask,
        [make_hand_box(points[elbow]) for elbow in ELBOWS if is_visible[elbow]],
        [(is_right, pose_hands[is_right]) for is_right in visible_sides],
        [pose_hands[is_right] for is_right in unlabeled_sides if is_right not in visible_sides],
        is_only_person,
    )
