"""Scores each frame of continuous signing as a boundary between two signs, by logistic regression.

recipes/calibration/sign_parameters.py fits the coefficients. The last is the intercept.
"""

import numpy as np
from scipy import ndimage

from handshape.signs.frames import SignFrames, to_slice
from handshape.temporal.segmentation import find_jumps

CONTEXT_SECONDS = (0.25, 0.6)  # of the windows that are compared on either side of a frame
TRANSITION_SECONDS = 0.07  # omitted on either side of the frame
MIN_JUMP_DISPLACEMENT, MIN_JUMP_RATIO = 0.25, 2.0
MAX_DISPLACEMENT, MAX_SPEED = 1.5, 6.0  # face sizes, and face sizes per second
MIN_RELOCATION, MAX_IN_PLACE_DISPLACEMENT = 0.4, 0.2  # face sizes
IN_PLACE_LOGIT = -3.0
BOUNDARY_COEFFICIENTS = np.array([4.66, 0.52, 4.77, 2.38, 1.33, -0.27, -2.94, -2.26, 0.33, 2.63, -5.87])


def _sum_windows(values: np.ndarray, gap: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sums of `values` (m, ...) over `length` frames before and after each frame, `gap` frames away."""
    totals = np.concatenate([np.zeros_like(values[:1]), np.cumsum(values, axis=0)])
    indices = np.arange(len(values))
    far_before, near_before, near_after, far_after = (
        totals[np.clip(indices + shift, 0, len(values))] for shift in (-gap - length, -gap, gap, gap + length)
    )
    return near_before - far_before, far_after - near_after


def compute_boundary_features(frames: SignFrames, active: np.ndarray, run: range) -> np.ndarray:
    """Return features (len(run), 10) of the boundary before each frame of `run`.

    For each of `CONTEXT_SECONDS` they are the changes of handshape, of position and of which hands are active, and
    the change of handshape that comes with a relocation, since one within a sign often happens in place. The
    last two are the speed, and whether a hand jumps as at a video edit.
    """
    window, gap = to_slice(run), frames.count_frames(TRANSITION_SECONDS)
    is_active = active[window].astype(np.float32)
    descriptors = frames.get_descriptors(window) * (is_active * frames.weights[window])[..., None]
    positions = frames.positions[window] * is_active[..., None]
    columns = []
    for length in map(frames.count_frames, CONTEXT_SECONDS):
        count_before, count_after = _sum_windows(is_active, gap, length)
        hand_weights = np.minimum(count_before, count_after)
        hand_weights /= np.maximum(hand_weights.sum(1, keepdims=True), 1)
        before, after = _sum_windows(descriptors, gap, length)
        norms = np.linalg.norm(before, axis=-1) * np.linalg.norm(after, axis=-1)
        shape_changes = np.where(norms > 1e-6, 1 - (before * after).sum(-1) / np.maximum(norms, 1e-6), 0)
        before, after = _sum_windows(positions, gap, length)
        shifts = after / np.maximum(count_after, 1)[..., None] - before / np.maximum(count_before, 1)[..., None]
        displacements = np.minimum(np.linalg.norm(shifts, axis=-1), MAX_DISPLACEMENT)
        fractions = [count / np.maximum(count.max(1, keepdims=True), 1) for count in (count_before, count_after)]
        activity_changes = abs(fractions[0] - fractions[1]).max(1)
        shape_change, displacement = (hand_weights * shape_changes).sum(1), (hand_weights * displacements).sum(1)
        columns += [shape_change, displacement, activity_changes]
        columns.append(shape_change * np.minimum(displacement / MIN_RELOCATION, 1))
    speeds = np.minimum((is_active * np.linalg.norm(frames.velocities[window], axis=-1)).max(1), MAX_SPEED)
    jumps = [find_jumps(frames.boxes[window, hand], MIN_JUMP_DISPLACEMENT, MIN_JUMP_RATIO) for hand in range(2)]
    has_jump = (np.transpose(jumps) & active[window]).any(1)
    return np.column_stack([*columns, speeds, ndimage.maximum_filter1d(has_jump, 3)])


def compute_boundary_logits(frames: SignFrames, active: np.ndarray, run: range) -> np.ndarray:
    """Return the log odds (len(run),) that each frame of `run` is in a transition between two signs."""
    features = compute_boundary_features(frames, active, run)
    logits = features @ BOUNDARY_COEFFICIENTS[:-1] + BOUNDARY_COEFFICIENTS[-1]
    # A change of handshape in place is movement within a sign, or fingerspelling.
    displacements, activity_changes, has_jump = features[:, 1], features[:, 2], features[:, -1] > 0
    is_in_place = (displacements < MAX_IN_PLACE_DISPLACEMENT) & (activity_changes < 0.5) & ~has_jump
    return np.where(is_in_place, np.minimum(logits, IN_PLACE_LOGIT), logits)
