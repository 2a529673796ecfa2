"""Offline smoothing of the fitted pose and λ, which bridges occlusions from the frames on both sides.

It is a Whittaker smoother: weighted least squares with penalties on velocity and acceleration. A clearly visible hand
has a weight thousands of times the penalties, so only frames in which the networks are uncertain change. The
position of those is then solved again, with a penalty on the deviation from the steps that block matching measures.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handshape.affsam.dynamics import FitState
from handshape.config.fitting_parameters import FittingParameters, SmoothingParameters
from handshape.geometry import Box, Side
from handshape.intervals import find_true_runs
from handshape.tracking.block_matching import match_block
from handshape.tracking.hand_fitting import MIN_INTERVAL_SECONDS, TrackedHand
from handshape.tracking.tracker import TrackerFrame

LOG_WEIGHT_RANGE = (-12.0, 12.0)  # keeps the linear system well conditioned
DETECTOR_SCORE_FLOOR, MEASUREMENT_WEIGHT_FLOOR = 0.03, 0.02
POSE_COLUMN_COUNT = 7


def _compute_weights(hands: Sequence[TrackedHand], times: np.ndarray, parameters: SmoothingParameters) -> np.ndarray:
    """Return each frame's weight (N,). A pinned hand has the maximum."""
    presence = np.array([hand.candidate.segmentation.presence_logit for hand in hands])
    detector_scores = np.array([hand.candidate.detector_score for hand in hands])
    lags = times[:, None] - times
    is_context = (lags >= 0) & (lags < parameters.context_seconds)
    before, after = (np.where(mask, presence, -np.inf).max(1) for mask in (is_context, is_context.T))
    log_weights = (
        parameters.bias
        + parameters.presence_logit * presence
        + parameters.presence_drop * (np.minimum(before, after) - presence)
        + parameters.log_detector_score * np.log(detector_scores + DETECTOR_SCORE_FLOOR)
        + parameters.log_measurement_weight
        * np.log([hand.measurement_weight + MEASUREMENT_WEIGHT_FLOOR for hand in hands])
    )
    log_weights[[hand.candidate.pinned for hand in hands]] = np.inf
    return np.exp(log_weights.clip(*LOG_WEIGHT_RANGE))


def smooth_series(
    times: np.ndarray, values: np.ndarray, weights: np.ndarray, parameters: SmoothingParameters
) -> np.ndarray:
    """Return the smoothed `values` (N, D), given their `times` (N,) in seconds and positive `weights` (N,)."""
    intervals = np.diff(times).clip(MIN_INTERVAL_SECONDS)[:, None] * parameters.frame_rate
    mid_intervals = (intervals[1:] + intervals[:-1]) / 2
    velocity = np.diff(np.eye(len(times)), axis=0) / intervals
    acceleration = np.diff(velocity, axis=0) / mid_intervals
    penalties = np.vstack(
        [
            velocity * np.sqrt(parameters.velocity_cost * intervals),
            acceleration * np.sqrt(parameters.acceleration_cost * mid_intervals),
        ]
    )
    return np.linalg.solve(np.diag(weights) + penalties.T @ penalties, weights[:, None] * values)


def _pack_hands(hands: Sequence[TrackedHand]) -> np.ndarray:
    """Return a row per hand: the box's x, y and log size, the warp's x, y, log scale and unwrapped angle, and λ."""
    boxes, warps = np.array([hand.box for hand in hands]), np.array([hand.fit_history[-1].warp for hand in hands])
    similarities = warps[:, 0, 0] + warps[:, 1, 1] + 1j * (warps[:, 1, 0] - warps[:, 0, 1])
    poses = (
        boxes[:, :2],
        np.log(boxes[:, 2]),
        warps[:, :2, 2],
        np.log(abs(similarities)),
        np.unwrap(np.angle(similarities)),
    )
    return np.column_stack([*poses, [hand.fit_history[-1].coefficients for hand in hands]])


def _correct_hand(hand: TrackedHand, correction: np.ndarray) -> TrackedHand:
    """Return `hand` with `correction` added to its row of `_pack_hands`."""
    box_dx, box_dy, log_size, dx, dy, log_scale, angle = correction[:POSE_COLUMN_COUNT].tolist()
    time, coefficients, warp = hand.fit_history[-1]
    cos, sin = math.exp(log_scale) * math.cos(angle), math.exp(log_scale) * math.sin(angle)
    warp = warp.copy()
    warp[:2, 2] += dx, dy
    warp[:2, :2] = np.array([[cos, -sin], [sin, cos]]) @ warp[:2, :2]
    state = FitState(time, coefficients + correction[POSE_COLUMN_COUNT:], warp)
    box = Box(hand.box.x + box_dx, hand.box.y + box_dy, hand.box.size * math.exp(log_size))
    return replace(hand, fit_history=(*hand.fit_history[:-1], state), box=box)


def _measure_steps(
    frames: Sequence[TrackerFrame], side: Side, boxes: np.ndarray, is_doubtful: np.ndarray
) -> np.ndarray:
    """Return the steps (N - 1, 2) between `boxes` (N, 3), by block matching where either frame `is_doubtful`."""
    steps = np.diff(boxes[:, :2], axis=0)
    for index in np.flatnonzero(is_doubtful[1:] | is_doubtful[:-1]).tolist():
        before, after = frames[index : index + 2]
        other = before.hands.get(side.other)
        box, expected = Box(*boxes[index].tolist()), complex(*steps[index])
        step, _ = match_block(before.motion_image, after.motion_image, box, expected, other.box if other else None)
        steps[index] = step.real, step.imag
    return steps


def _smooth_run(frames: Sequence[TrackerFrame], side: Side, fitting: FittingParameters) -> None:
    hands, parameters = [frame.hands[side] for frame in frames], fitting.smoothing
    times, values = np.array([frame.time for frame in frames]), _pack_hands(hands)
    weights = _compute_weights(hands, times, parameters)
    corrections = smooth_series(times, values, weights, parameters) - values
    if fitting.uses_block_matching and (is_doubtful := weights < parameters.min_certain_weight).any():
        boxes = np.column_stack([values[:, :2] + corrections[:, :2], np.exp(values[:, 2] + corrections[:, 2])])
        path = np.vstack([[0, 0], _measure_steps(frames, side, boxes, is_doubtful).cumsum(0)])
        offsets, step_parameters = (
            values[:, :2] - path,
            replace(parameters, velocity_cost=parameters.step_cost, acceleration_cost=0),
        )
        shifts = smooth_series(times, offsets, weights, step_parameters) - offsets
        corrections[:, 3:5] += (shifts - corrections[:, :2]) * (1 if side is Side.RIGHT else -1, 1)
        corrections[:, :2] = shifts
    distances = np.hypot(corrections[:, 0], corrections[:, 1]) / np.exp(values[:, 2])
    for index in np.flatnonzero(distances > parameters.min_correction).tolist():
        frames[index].hands[side] = _correct_hand(hands[index], corrections[index])


def smooth_trajectories(frames: Sequence[TrackerFrame], parameters: FittingParameters) -> None:
    """Smooth the `hands` of consecutive `frames` in place, each run of one side's hands separately."""
    for side in Side if parameters.dynamic_weight else ():
        for run in find_true_runs([side in frame.hands for frame in frames]):
            if len(run) > 2:
                _smooth_run(frames[run.start : run.stop], side, parameters)
