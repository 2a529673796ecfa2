"""Learns the outline model from exact silhouettes of rendered hands."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from handshape.affsam.images import estimate_initial_warp
from handshape.affsam.outline import GRID_SIZE, GRID_TO_MODEL, OutlineModel
from recipes.calibration.affsam_renders import rasterize_hand, sample_camera, sample_posed_hands
from recipes.effort import scale_count

POSE_COUNT, MIN_POSE_COUNT = 1000, 10
VIEWS_PER_POSE, WARPS_PER_VIEW = 3, 3
VIEW_NOISE = 0.3  # radians
WARP_NOISE = (0.2, 0.1, 0.05)  # of the tracker's warp about the exact one: radians, log scale, model units
LOG_SCALE_BIAS = -0.07  # the segmenter misses thin fingers, so tracked hands have more than unit area
COMPONENT_COUNT = 448
VARIANCE_FLOOR = 0.05


def sample_warp(mask: np.ndarray, angle: float, rng: np.random.Generator) -> np.ndarray:
    """Return a warp (3, 3) as imprecise as the tracker's, for the float `mask` of a hand that points at `angle`."""
    angle_error, log_scale, *shift = rng.normal((0, LOG_SCALE_BIAS, 0, 0), (*WARP_NOISE, WARP_NOISE[2]))
    jitter = np.array([[np.exp(log_scale), 0, shift[0]], [0, np.exp(log_scale), shift[1]], [0, 0, 1]])
    return estimate_initial_warp(mask, angle + angle_error) @ jitter


def sample_fields(train_directory: Path, pose_count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield the exact field of each pose from several views, each under several warps."""
    flags, size = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, (GRID_SIZE, GRID_SIZE)
    for posed, _ in sample_posed_hands(train_directory, pose_count, rng):
        for _ in range(VIEWS_PER_POSE):
            camera = sample_camera(posed, rng, VIEW_NOISE)
            mask = rasterize_hand(posed, camera)[1].astype(np.float32)
            joints = camera.project(posed.joints[0])
            dx, dy, _ = joints[5::4].mean(0) - joints[0]
            field = 2 * cv2.blur(mask, (3, 3)) - 1
            for _ in range(WARPS_PER_VIEW):
                warp = sample_warp(mask, np.arctan2(dx, -dy), rng)
                yield cv2.warpAffine(field, (warp @ GRID_TO_MODEL)[:2], size, flags=flags, borderValue=-1)


def compute_eigenimages(centered: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return the leading principal axes (count, M) of `centered` (N, M), by a randomized SVD with power iteration."""
    basis = centered[rng.permutation(len(centered))[: count + count // 4]].T
    for _ in range(2):
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
    projected = centered @ basis
    return (basis @ np.linalg.eigh(projected.T @ projected)[1][:, : -count - 1 : -1]).T


def train_outline_model(train_directory: Path, effort: float = 1.0) -> OutlineModel:
    rng = np.random.default_rng(0)
    fields = np.array(list(sample_fields(train_directory, scale_count(POSE_COUNT, effort, MIN_POSE_COUNT), rng)))
    mean = fields.mean(0)
    # Without standardization, the rarely covered pixels of fingertips and thumbs would get few eigenimages.
    deviations = np.sqrt(fields.var(0) + VARIANCE_FLOOR).ravel()
    axes = compute_eigenimages((fields - mean).reshape(len(fields), -1) / deviations, COMPONENT_COUNT, rng)
    return OutlineModel(mean, np.linalg.qr((axes * deviations).T)[0].T)
