"""Real hands segmented by a partly trained segmenter, for compositing over other backgrounds and hands."""

from pathlib import Path

import cv2
import numpy as np

from handshape.geometry import Box, Side, transform_points
from handshape.networks.segmenter import Segmenter
from recipes.datasets import augmentation
from recipes.datasets.photos import BONES, LabeledHand, TrainingPhoto
from recipes.datasets.renders import (
    EMBEDDING_CROP_RECORD,
    RENDERED_EMBEDDING_CROP_SCALE,
    RENDERED_EMBEDDING_CROP_SIZE,
    compute_bounding_box,
)

HAND_SIZE_PIXELS = RENDERED_EMBEDDING_CROP_SIZE / RENDERED_EMBEDDING_CROP_SCALE


def _extract_cutout(segmenter: Segmenter, photo: TrainingPhoto, hand: LabeledHand) -> tuple:
    """Return an `EMBEDDING_CROP_RECORD` of a right hand with straight alpha, which preserves the background."""
    box = compute_bounding_box(hand.joints)
    matrix = augmentation.make_affine(
        box[:2],
        np.full(2, (RENDERED_EMBEDDING_CROP_SIZE - 1) / 2),
        HAND_SIZE_PIXELS / box[2],
        0,
        1 if hand.is_right else -1,
    )
    image, joints = (
        augmentation.warp_image(photo.image, matrix, RENDERED_EMBEDDING_CROP_SIZE),
        transform_points(hand.joints, matrix),
    )
    segmentation = segmenter.segment(image, Box(*compute_bounding_box(joints)), Side.RIGHT)
    mask = cv2.warpAffine(
        segmentation.amodal_mask,
        segmentation.crop_to_image[:2],
        (RENDERED_EMBEDDING_CROP_SIZE, RENDERED_EMBEDDING_CROP_SIZE),
    )
    alpha = cv2.convertScaleAbs(np.clip(2.5 * mask - 0.5, 0, 1), alpha=255)
    cv2.polylines(alpha, [np.rint(joints[bone]).astype(np.int32) for bone in BONES], False, (255,), 3, cv2.LINE_AA)
    return np.dstack([image, alpha]), joints, hand.shape, True


def extract_hand_cutouts(segmenter: Segmenter, photos: list[TrainingPhoto], work_directory: Path) -> None:
    """Write one shard with a cutout of every hand, in the order of `Compositor.hands`."""
    records = [_extract_cutout(segmenter, photo, hand) for photo in photos for hand in photo.hands]
    np.save(work_directory / "cutouts-000.npy", np.array(records, EMBEDDING_CROP_RECORD))


def cutout_to_rgba(cutout: np.void, include_arm: bool) -> np.ndarray:
    """Return the hand as premultiplied RGBA. `include_arm` adds the strip of the photo along the forearm's axis."""
    alpha, joints = cutout["layers"][..., 3].copy(), cutout["joints"]
    if include_arm:
        wrist, elbow = np.rint([1.2 * joints[0] - 0.2 * joints[9], 5 * joints[0] - 4 * joints[9]]).astype(int).tolist()
        girth = max(0.25 * HAND_SIZE_PIXELS, 0.6 * np.linalg.norm(joints[9] - joints[0]))
        cv2.line(alpha, wrist, elbow, (255,), int(girth), cv2.LINE_AA)
    return cv2.cvtColor(np.dstack([cutout["layers"][..., :3], alpha]), cv2.COLOR_RGBA2mRGBA)
