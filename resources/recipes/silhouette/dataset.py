"""The silhouette network's examples: rendered hands on the outline's grid, with keypoints as imprecise as real ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from handshape.affsam.outline import GRID_SIZE, GRID_TO_MODEL, compute_skeleton_depths
from handshape.geometry import Box, Side, get_affine_scale, invert_affine, transform_points
from handshape.networks.embedder import PoseNetwork
from handshape.networks.silhouette import CROP_TO_GRID, OVERSAMPLING, encode_prior
from recipes.calibration.affsam_outline import sample_warp
from recipes.datasets import augmentation
from recipes.datasets.renders import compute_bounding_box
from recipes.pose.records import STORED_SCALE, STORED_SIZE

CROP_SIZE, CROP_TO_MODEL = OVERSAMPLING * GRID_SIZE, GRID_TO_MODEL @ CROP_TO_GRID
ESTIMATED_FRACTION = 0.55  # of the priors, which come from the pose network
MIRRORED_FRACTION = 0.08  # the tracker can take a hand for the other one
PIXELS_PER_HAND = STORED_SIZE / STORED_SCALE
KEYPOINT_NOISE_RANGE = 0.008, 0.055  # hand sizes, for each joint along a digit
FINGERTIP_WEIGHT, FINGERTIP_RADIUS = 3.0, 3  # grid pixels


@dataclass(frozen=True)
class SilhouetteExample:
    """A uint8 `image`, the `prior` (2, S, S), the `mask` (S, S) from 0 to 1, and the loss's `weights` (S, S)."""

    image: np.ndarray
    prior: np.ndarray
    mask: np.ndarray
    weights: np.ndarray


def _perturb_keypoints(keypoints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add errors, in hand sizes, that grow along each digit. Some digits are too short or too long."""
    deviation = augmentation.sample_log_uniform(*KEYPOINT_NOISE_RANGE, rng)
    digits = keypoints[1:].reshape(5, 4, 3)
    lengths = np.where(rng.random(5) < 0.1, rng.uniform(0.2, 1.3, 5), 1)[:, None, None]
    digits = digits[:, :1] + lengths * (digits - digits[:, :1]) + 0.6 * rng.normal(0, deviation, (5, 4, 3)).cumsum(1)
    keypoints = np.vstack([keypoints[0] + rng.normal(0, 0.04 + deviation, 3), *digits])
    center = keypoints.mean(0)
    return center + (keypoints - center) * np.exp(rng.normal(0, 1.5 * deviation)) + rng.normal(0, deviation, 3)


def _occlude(image: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cover a part of `image`, or all of it, with an ellipse or a rectangle of `texture`."""
    center, axes = rng.normal(CROP_SIZE / 2, CROP_SIZE / 3, 2), rng.uniform(0.2, 1, 2) * CROP_SIZE
    region = center.tolist(), axes.tolist(), rng.uniform(0, 180)
    mask = np.zeros(image.shape[:2], np.uint8)
    if rng.random() < 0.5:
        cv2.ellipse(mask, region, 1, cv2.FILLED)
    else:
        cv2.fillConvexPoly(mask, cv2.boxPoints(region).astype(np.int32), 1)
    return cv2.copyTo(texture, mask, image.copy())


class SilhouetteDataset:
    """Makes examples from `RENDER_RECORD` rows, and square RGB `backgrounds` that include real skin."""

    def __init__(self, renders: Sequence[np.void], backgrounds: Sequence[np.ndarray], embedder: PoseNetwork) -> None:
        self._renders, self._backgrounds, self._embedder = renders, backgrounds, embedder

    def _sample_background(self, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 0.25:
            return augmentation.make_plain_background(CROP_SIZE, rng)
        return augmentation.sample_background(self._backgrounds, CROP_SIZE, rng)

    def _degrade(self, layer: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 0.2:
            layer = augmentation.apply_motion_blur(layer, augmentation.sample_log_uniform(3, 18, rng), rng)
        image = augmentation.alpha_composite(layer, self._sample_background(rng))
        if rng.random() < 0.15:
            image = _occlude(image, self._sample_background(rng), rng)
        return augmentation.simulate_camera(image, 0.3, rng)

    def _estimate_keypoints(self, image: np.ndarray, keypoints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the pose network's estimate of `keypoints` (21, 3), from an imprecise box, or else perturb them."""
        x, y, size = compute_bounding_box(keypoints[:, :2]).tolist()
        if rng.random() > ESTIMATED_FRACTION:
            return _perturb_keypoints(keypoints / size, rng) * size
        dx, dy, log_scale, angle = rng.normal(0, (0.06, 0.06, 0.1, 0.3)).tolist()
        return self._embedder.embed(
            image, Box(x + dx * size, y + dy * size, size * np.exp(log_scale)), Side.RIGHT, angle
        ).keypoints

    def __call__(self, rng: np.random.Generator) -> SilhouetteExample:
        record = augmentation.choose_random(self._renders, rng)
        mask, flags = record["mask"] / np.float32(255), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        warp = sample_warp(mask, rng.normal(0, 1) * (rng.random() < 0.1), rng)
        if rng.random() < MIRRORED_FRACTION:
            warp = warp * [-1, 1, 1]
        crop_to_stored, crop_shape = warp @ CROP_TO_MODEL, (CROP_SIZE, CROP_SIZE)
        layer = cv2.warpAffine(record["image"], crop_to_stored[:2], crop_shape, None, flags, cv2.BORDER_REPLICATE)
        image, mask = self._degrade(layer, rng), cv2.warpAffine(mask, crop_to_stored[:2], crop_shape, None, flags)
        stored = PIXELS_PER_HAND * record["keypoints"]
        points = transform_points(stored[:, :2] + (STORED_SIZE - 1) / 2, invert_affine(crop_to_stored))
        keypoints = np.column_stack([points, stored[:, 2] / get_affine_scale(crop_to_stored)])
        weights = np.ones((GRID_SIZE, GRID_SIZE), np.float32)
        for point in transform_points(points[4::4], CROP_TO_GRID).round().astype(int).tolist():
            cv2.circle(weights, point, FINGERTIP_RADIUS, FINGERTIP_WEIGHT, cv2.FILLED)
        depths = compute_skeleton_depths(self._estimate_keypoints(image, keypoints, rng), invert_affine(CROP_TO_MODEL))
        mask = cv2.resize(mask, weights.shape, interpolation=cv2.INTER_AREA)
        return SilhouetteExample(image, encode_prior(depths), mask, weights)
