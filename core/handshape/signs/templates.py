"""A stroke resampled to a fixed number of steps: what lookup and search compare."""

from dataclasses import dataclass

import numpy as np

from handshape.signs.frames import SignFrames, fill_missing_rows, to_slice
from handshape.signs.segmentation import Stroke

STEP_COUNT = 12
REFERENCE_SPEED = 1.5  # face sizes per second, at which a frame spans twice as many steps as a still one
MAX_SPEED = 4.0
POOLING_DEVIATION = 0.6  # steps


@dataclass(frozen=True, eq=False)
class SignTemplate:
    """float32 arrays over `STEP_COUNT` steps and both hands, the dominant one first, in body coordinates.

    positions: (steps, 2, 2) in face sizes.
    keypoints: (steps, 2, 21, 3) in face sizes from the hand's centre.
    descriptors: (steps, 2, d) of at most unit length.
    hand_count: 1 or 2; the nondominant hand's values are 0 if it is 1.
    is_hand_count_known: False for a one-handed rendition of a sign that may be two-handed.
    """

    positions: np.ndarray
    keypoints: np.ndarray
    descriptors: np.ndarray
    hand_count: int
    is_hand_count_known: bool = True


def compute_step_positions(frames: SignFrames, stroke: Stroke) -> np.ndarray:
    """Return each frame's position (m,) from 0 to `STEP_COUNT` - 1. Movement spans more steps than a hold."""
    speeds = np.linalg.norm(frames.velocities[to_slice(stroke.frames), stroke.dominant], axis=-1)
    lengths = 1 + np.minimum(speeds, MAX_SPEED) / REFERENCE_SPEED
    progress = np.cumsum(lengths) - (lengths + lengths[0]) / 2
    return progress * (STEP_COUNT - 1) / (progress[-1] or 1)


def compute_pooling_matrix(step_positions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the matrix (steps, m) that averages samples near each step, by `weights` (m,), some of them positive."""
    exponents = ((np.arange(STEP_COUNT)[:, None] - step_positions) / POOLING_DEVIATION) ** 2 / 2
    exponents = np.where(weights > 0, exponents, np.inf)
    matrix = np.exp(exponents.min(1, keepdims=True) - exponents) * weights
    return (matrix / matrix.sum(1, keepdims=True)).astype(np.float32)


def extract_template(frames: SignFrames, stroke: Stroke) -> SignTemplate:
    """Resample `stroke`."""
    window, step_positions = to_slice(stroke.frames), compute_step_positions(frames, stroke)
    frame_keypoints, frame_descriptors = frames.get_keypoints(window), frames.get_descriptors(window)
    positions = np.zeros((STEP_COUNT, 2, 2), np.float32)
    keypoints = np.zeros((STEP_COUNT, *frame_keypoints.shape[1:]), np.float32)
    descriptors = np.zeros((STEP_COUNT, *frame_descriptors.shape[1:]), np.float32)
    hands = [stroke.dominant, 1 - stroke.dominant][: 1 + stroke.is_two_handed]
    for role, hand in enumerate(hands):
        path = fill_missing_rows(np.where(frames.present[window, hand, None], frames.positions[window, hand], np.nan))
        positions[:, role] = np.column_stack([np.interp(range(STEP_COUNT), step_positions, axis) for axis in path.T])
        pooling = compute_pooling_matrix(step_positions, frames.weights[window, hand])
        keypoints[:, role] = np.tensordot(pooling, frame_keypoints[:, hand], 1)
        descriptors[:, role] = pooling @ frame_descriptors[:, hand]
    return SignTemplate(positions, keypoints, descriptors, len(hands))
