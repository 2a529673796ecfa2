"""Hard negatives: the ears, elbows and clutter that a partly trained detector confuses with hands."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from handshape.geometry import Box, Region, Side
from handshape.networks.detector import Detector
from recipes.datasets.photos import Backgrounds, TrainingPhoto
from recipes.datasets.renders import compute_bounding_box

FILE_NAME = "hard-negatives.npy"
INPUT_SIZES = (128, 288)  # square root of the detector's input area, in pixels
MIN_PROBABILITY, MAX_PROBABILITY = 0.12, 0.7  # a stronger peak is probably an unlabelled hand
PEAKS_PER_PHOTO, BOXES_PER_HEAD, BOXES_PER_ARM = 3, 10, 3
CLUTTERED_SETS = ("fingers-lebanese", "letters-lee")


@dataclass(frozen=True)
class HardNegative:
    """A box (x, y, size) of `photo` that contains no hand. `on_arm` means that it is on a forearm."""

    photo: TrainingPhoto
    box: np.ndarray
    on_arm: bool = False


def _select_photos(photos: list[TrainingPhoto], backgrounds: Backgrounds) -> list[TrainingPhoto]:
    fully_labeled = [
        photo for photo in photos if (photo.body and photo.body.is_only_person) or photo.source in CLUTTERED_SETS
    ]
    return fully_labeled + [TrainingPhoto(image, "no-hands", ()) for image in backgrounds.faces + backgrounds.scenes]


def mine_hard_negatives(
    detector: Detector, photos: list[TrainingPhoto], backgrounds: Backgrounds, work_directory: Path
) -> None:
    """Save the detector's false positives and the visible elbows, as rows (photo index, x, y, size)."""
    rows = []
    for photo_index, photo in enumerate(_select_photos(photos, backgrounds)):
        height, width = photo.image.shape[:2]
        region = Region(0, 0, width, height)
        for input_size in INPUT_SIZES if photo.hands else INPUT_SIZES[:1]:
            heatmap = detector.detect(photo.image, region, input_size / np.sqrt(height * width))
            peaks = sorted((peak for side in Side for peak in heatmap.find_peaks(side, MIN_PROBABILITY)), reverse=True)
            false_positives = [
                box for probability, box in peaks if probability < MAX_PROBABILITY and photo.is_hand_free(box)
            ]
            rows += [(photo_index, *box) for box in false_positives[:PEAKS_PER_PHOTO]]
        rows += (
            [(photo_index, *elbow) for elbow in photo.body.elbows if photo.is_hand_free(elbow)] if photo.body else []
        )
    np.save(work_directory / FILE_NAME, rows)


def load_hard_negatives(
    photos: list[TrainingPhoto], backgrounds: Backgrounds, work_directory: Path
) -> list[HardNegative]:
    """Return the mined negatives, if any, and random boxes on forearms, hair, necks and collars."""
    candidates = _select_photos(photos, backgrounds)
    negatives = [
        HardNegative(candidates[int(row[0])], row[1:])
        for path in work_directory.glob(FILE_NAME)
        for row in np.load(path)
    ]
    rng = np.random.default_rng(0)
    for photo in photos:
        for joints in (hand.joints for hand in photo.hands for _ in range(BOXES_PER_ARM)):
            palm, size = joints[0] - joints[9], compute_bounding_box(joints)[2] * rng.uniform(0.8, 1.2)
            box = np.array([*joints[0] + palm * rng.uniform(0.6, 2.1), size])
            inside = (box[:2] > 0).all() and (box[:2] < photo.image.shape[1::-1]).all()
            if inside and all(
                Box(*box).normalized_distance(Box(*compute_bounding_box(hand.joints))) > 0.85 for hand in photo.hands
            ):
                negatives.append(HardNegative(photo, box, on_arm=True))
        if photo.body and photo.body.is_only_person:
            x, y, size = photo.body.face
            boxes = size * rng.uniform([-0.7, -0.5, 0.6], [0.7, 1.4, 1.3], (BOXES_PER_HEAD, 3)) + [x, y, 0]
            negatives += [HardNegative(photo, box) for box in boxes if photo.is_hand_free(Box(*box))]
    return negatives
