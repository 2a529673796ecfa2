"""Cuts upright crops of real hands from the training photos and videos, with their exact or weak labels."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import cv2
import numpy as np

from handshape.geometry import Box
from handshape.networks.crops import extract_crop, get_crop_to_image
from recipes.calibration.sign_dictionary import PopSignClip
from recipes.datasets.photos import TrainingPhoto
from recipes.datasets.renders import compute_bounding_box
from recipes.pose.classes import CLASS_COUNT, get_asl_lex_mask
from recipes.pose.records import REAL_RECORD, STORED_SCALE, STORED_SIZE, Source, compute_palm_axis

HELD_OUT_SIGNER = "s3"  # of PopSign: never trained on, so that the classifier can be calibrated on this signer
EXACT_LABEL_ODDS, WEAK_LABEL_ODDS = 3000.0, 30.0
CHANGING_LABEL_ODDS = 10.0  # ASL-LEX gives only the initial handshape of a sign whose handshape changes
SHARED_HANDSHAPE_TYPES = {"SymmetricalOrAlternating", "AsymmetricalSameHandshape", "OneHanded"}
MAX_STROKE_BOUNDARY_SPEED = 2.5  # hand sizes per second, vertically; faster is preparation or retraction
FRAME_STEP = 3  # of PopSign's clips, whose neighbouring frames are nearly alike
NO_CANDIDATES = np.zeros(CLASS_COUNT, bool)


def cut_crop(image: np.ndarray, box: np.ndarray, angle: float, is_left: bool) -> tuple[np.ndarray, float]:
    """Return the stored crop of the hand in `box`, mirrored to be a right hand, and its angle after mirroring."""
    crop_to_image = get_crop_to_image(Box(*box.tolist()), is_left, STORED_SIZE, STORED_SCALE, angle)
    return extract_crop(image, crop_to_image, STORED_SIZE, STORED_SIZE), -angle if is_left else angle


def cut_photo_crops(photos: list[TrainingPhoto], backgrounds: Iterable[np.ndarray]) -> np.ndarray:
    """Return the `REAL_RECORD` rows of the hands in `photos` and of hand-free `backgrounds`."""
    set_sizes = Counter(photo.source for photo in photos)
    records = []
    for photo in photos:
        for hand in photo.hands:
            axis = compute_palm_axis(hand.joints)
            crop = cut_crop(
                photo.image, compute_bounding_box(hand.joints), np.arctan2(axis[0], -axis[1]), not hand.is_right
            )
            # Large sets show few people or few shapes, except HaGRID.
            weight = 1.0 if photo.source.startswith("hagrid") else min(1.5, 600 / set_sizes[photo.source])
            candidates = np.arange(CLASS_COUNT) == hand.shape
            label = (Source.LABELED_PHOTO, candidates, EXACT_LABEL_ODDS)
            records.append(
                (*crop, *(label if candidates.any() else (Source.UNLABELED_PHOTO, candidates, 1)), weight, -1)
            )
    for background in backgrounds:
        records.append((cv2.resize(background, (STORED_SIZE,) * 2), 0, Source.BACKGROUND, NO_CANDIDATES, 1, 1, -1))
    return np.array(records, REAL_RECORD)


def find_stroke_frames(detections: np.ndarray, image_height: int) -> np.ndarray:
    """Return which of one hand's detections lie between its rise from rest and its fall, as a boolean array."""
    in_stroke = np.zeros(len(detections), bool)
    if len(detections) < 5:
        return in_stroke
    _, y, size = detections["box"].T
    elevation = image_height - y
    raised = np.flatnonzero(elevation > max(0.4 * elevation.max(), np.median(size)))
    is_slow = abs(np.gradient(y, detections["time"])) < MAX_STROKE_BOUNDARY_SPEED * np.median(size)
    for run in np.split(raised, np.flatnonzero(np.diff(detections["frame"][raised]) > 2) + 1):
        if len(slow := run[is_slow[run]]) > 2:
            in_stroke[slow[0] : slow[-1] - (slow[-1] - slow[0]) // 10] = True
    return in_stroke


def is_left_dominant(detections: np.ndarray, image_height: int) -> bool:
    """Return whether the left hand is the dominant one: the hand that is held higher, for longer."""
    left, right = ((image_height - detections["box"][detections["is_left"] == side, 1]).sum() for side in (True, False))
    return left > 1.15 * right


def iter_labeled_hands(
    detections: np.ndarray, clip: PopSignClip, image_height: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each hand that `clip.handshapes` describes, yield the indices of its `detections` and of its stroke's."""
    dominant = is_left_dominant(detections, image_height)
    shares_handshape = set(clip.sign_type.split(";")) <= SHARED_HANDSHAPE_TYPES
    for is_left in (False, True):
        if clip.handshapes and (is_left == dominant or shares_handshape):
            indices = np.flatnonzero(detections["is_left"] == is_left)
            stroke = indices[find_stroke_frames(detections[indices], image_height)]
            if clip.handshape_changes == "1":
                indices = stroke = stroke[: len(stroke) // 3]
            if len(stroke):
                yield indices, stroke


def _label_clip(records: np.ndarray, detections: np.ndarray, clip: PopSignClip, image_height: int) -> None:
    """Give the records of a PopSign clip the weak labels of its gloss, in place."""
    for indices, stroke in iter_labeled_hands(detections, clip, image_height):
        records["candidates"][indices] = get_asl_lex_mask(clip.handshapes)
        records["source"][stroke] = Source.LABELED_STROKE
        records["label_odds"][stroke] = CHANGING_LABEL_ODDS if clip.handshape_changes == "1" else WEAK_LABEL_ODDS


def _cut_background(image: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> Iterator[tuple]:
    """Yield at most one crop of the signer's head, hair, neck or arm that is clear of the hands' `boxes` (N, 3)."""
    height, width, _ = image.shape
    center = rng.normal([width / 2, 0.33 * height], [0.17 * height, 0.17 * height])
    if (np.linalg.norm(boxes[:, :2] - center, axis=1) > 1.5 * boxes[:, 2].max()).all():
        box = np.array([*center, boxes[:, 2].mean() * rng.uniform(0.7, 1.2)])
        yield *cut_crop(image, box, rng.normal(0, 1.2), rng.random() < 0.5), Source.BACKGROUND, NO_CANDIDATES, 1


def cut_video_crops(
    images: Iterable[np.ndarray], detections: np.ndarray, clip: PopSignClip | None, clip_index: int
) -> np.ndarray:
    """Return the `REAL_RECORD` rows of a video's `detections`. `clip` is None for sparse frames."""
    rng, image_height = np.random.default_rng(clip_index), 0
    backgrounds: list[tuple] = []
    records = np.zeros(len(detections), REAL_RECORD)
    is_kept = np.zeros(len(detections), bool)
    for frame, image in islice(enumerate(images), 0, None, FRAME_STEP if clip else 1):
        indices, image_height = np.flatnonzero(detections["frame"] == frame), len(image)
        for index, hand in zip(indices, detections[indices], strict=True):
            crop = cut_crop(image, hand["box"], hand["angle"], hand["is_left"])
            weight = 0.15 if hand["box"][1] > image_height - 0.4 * hand["box"][2] else 1  # mostly out of view
            source, sequence = (
                (Source.UNLABELED_FRAME, 2 * clip_index + hand["is_left"]) if clip else (Source.SPARSE_FRAME, -1)
            )
            records[index] = *crop, source, NO_CANDIDATES, 1, weight, sequence
            is_kept[index] = weight == 1 or rng.random() < 0.3
        if len(indices) and rng.random() < (0.12 if clip else 0.4 * (len(indices) == 2)):
            backgrounds += [(*record, 1, -1) for record in _cut_background(image, detections["box"][indices], rng)]
    if clip:
        _label_clip(records, detections, clip, image_height)
        records["weight"] *= 0 if clip.signer == HELD_OUT_SIGNER else 1
    records = records[is_kept]
    return np.concatenate([records[np.argsort(records["sequence"], kind="stable")], np.array(backgrounds, REAL_RECORD)])
