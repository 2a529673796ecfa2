"""3D transforms. A bone frame is a (3, 4) matrix whose columns are three scaled axes and the origin."""

import numpy as np

MIRROR = np.diag([-1.0, 1.0, 1.0])


def normalize_vector(vector: np.ndarray) -> np.ndarray:
    return vector / np.sqrt(vector @ vector + 1e-12)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the cross product of two vectors (3,), ten times faster than `np.cross`."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def make_rotation(along: np.ndarray, facing: np.ndarray) -> np.ndarray:
    """Return the rotation (3, 3) whose y axis is `along` and whose z axis is nearest to `facing`."""
    y = normalize_vector(np.asarray(along, float))
    x = normalize_vector(cross(y, np.asarray(facing, float)))
    return np.array([x, y, cross(x, y)]).T


def make_bone_frame(head: np.ndarray, tail: np.ndarray, facing: np.ndarray, girth: float = 1.0) -> np.ndarray:
    """Return the frame (3, 4) of the bone from `head` to `tail`, with its x and z axes scaled by `girth`."""
    along = tail - head
    return np.column_stack([make_rotation(along, facing) * [girth, np.sqrt(along @ along), girth], head])


def invert_frames(frames: np.ndarray) -> np.ndarray:
    """Return the inverses (N, 4, 4) of `frames` (N, 3, 4)."""
    last_row = np.broadcast_to([0.0, 0.0, 0.0, 1.0], (len(frames), 1, 4))
    return np.linalg.inv(np.concatenate([frames, last_row], axis=1))


def linear_ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Map `values` linearly from [`start`, `end`] to [0, 1], and clip to that range."""
    return np.clip((values - start) / (end - start), 0, 1)
