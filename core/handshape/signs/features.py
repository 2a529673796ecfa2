"""The feature blocks that the matcher compares, computed from one hand's part of a batch of templates."""

import numpy as np

WRIST, KNUCKLES, FINGERTIPS = 0, [5, 9, 13, 17], [4, 8, 12, 16, 20]
DIRECTION_SOFTENING = 0.04  # face sizes per step; slower movement has a shorter direction vector
EXTENT_SOFTENING = 0.12  # face sizes
VARIATION_SOFTENING = 0.15


def _normalize(vectors: np.ndarray, softening: float = 1e-6) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + softening)


def compute_palm_orientation(keypoints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the unit vectors (..., 3) from wrist to knuckles, and out of the palm, of `keypoints` (..., 21, 3)."""
    axis = _normalize(keypoints[..., KNUCKLES, :].mean(-2) - keypoints[..., WRIST, :])
    return axis, _normalize(np.cross(axis, keypoints[..., KNUCKLES[-1], :] - keypoints[..., KNUCKLES[0], :]))


def compute_tip_positions(positions: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Return the mean position (..., 2) of the tips of the thumb, index and middle finger, which make most contacts."""
    return positions + keypoints[..., FINGERTIPS[:3], :2].mean(-2)


def compute_feature_blocks(
    positions: np.ndarray, keypoints: np.ndarray, descriptors: np.ndarray
) -> dict[str, np.ndarray]:
    """Return arrays by name: (n, steps, k) for a feature of each step, and (n, 1, k) for one of the whole sign."""
    descriptors = _normalize(descriptors)
    velocities, trajectory = np.gradient(positions, axis=1), positions - positions.mean(1, keepdims=True)
    extents = trajectory.std(1, keepdims=True)
    path_lengths = abs(np.diff(positions, axis=1)).sum(1, keepdims=True)
    axis, normal = compute_palm_orientation(keypoints)
    palm_lengths = np.linalg.norm(keypoints[..., KNUCKLES, :] - keypoints[..., :1, :], axis=-1).mean(-1, keepdims=True)
    tips = (keypoints[..., FINGERTIPS, :] - keypoints[..., :1, :]) / (palm_lengths[..., None] + 1e-6)
    pairs = tips[..., [0, 0, 0, 1, 2, 3], :] - tips[..., [1, 2, 4, 2, 3, 4], :]
    tip_distances = np.linalg.norm(np.concatenate([tips, pairs], axis=-2), axis=-1)
    variations = np.stack([np.linalg.norm(values.std(1), axis=-1) for values in (tip_distances, axis, normal)], -1)
    tip_positions = compute_tip_positions(positions, keypoints)
    blocks = {
        "descriptor": descriptors,
        "mean_descriptor": _normalize(descriptors.mean(1, keepdims=True)),
        "position": positions,
        "trajectory": trajectory / (np.linalg.norm(extents, axis=-1, keepdims=True) + EXTENT_SOFTENING),
        "direction": _normalize(velocities, DIRECTION_SOFTENING),
        "extent": np.log(extents + EXTENT_SOFTENING / 2),
        "path_length": np.log(path_lengths + 2 * EXTENT_SOFTENING),
        "tip_position": tip_positions,
        "tip_mean_x": tip_positions.mean(1, keepdims=True)[..., :1],
        "tip_top_y": tip_positions.min(1, keepdims=True)[..., 1:],
        "tip_direction": _normalize(np.gradient(tip_positions, axis=1), DIRECTION_SOFTENING),
        "palm_normal": normal,
        "fingertips": tips.reshape(*tips.shape[:2], -1),
        "pose_variation": np.log(variations[:, None] + VARIATION_SOFTENING),
    }
    return {name: block.astype(np.float32) for name, block in blocks.items()}
