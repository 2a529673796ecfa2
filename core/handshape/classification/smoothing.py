"""Temporal smoothing: pools each hand's class probabilities over a segment of constant handshape, and labels it.

The filter is a quality-weighted running mean. It forgets while the hand is seen clearly or travels, and quickly when a
clear frame contradicts it and the fitted shape has changed too. An occluded hand therefore keeps its label.
"""

import math
from typing import NamedTuple

import numpy as np

from handshape.classification.scores import TOP_LABEL_COUNT
from handshape.jit import jit_kernel

NO_LABEL = -1


class SmoothingParameters(NamedTuple):
    """A named tuple, so that kernels can read it. Distances are in hand sizes, and times in seconds.

    The pooled weight decays by `decay_rate` per second of full quality. A contradicting frame adds up to its quality
    times `change_decay_rate`, as the distance of the normalized coefficients from their pooled mean grows from
    `min_coefficient_distance` to `max_coefficient_distance`. It also falls by a factor of e for each `decay_distance`
    travelled above `min_travel_speed`; the velocity is averaged over `velocity_seconds`, so that jitter cancels.

    Against other shapes, `hysteresis` is added to the current label's probability. `symmetry_prior` is the
    probability that two hands share a handshape if they move equally fast at the same height.
    """

    decay_rate: float = 1.2
    change_decay_rate: float = 120.0
    min_coefficient_distance: float = 0.15
    max_coefficient_distance: float = 0.4
    decay_distance: float = 0.1
    min_travel_speed: float = 2.0
    velocity_seconds: float = 0.1
    hysteresis: float = 0.15
    symmetry_prior: float = 0.8


SMOOTHING_PARAMETERS = SmoothingParameters()


class Observations(NamedTuple):
    """Both hands in T consecutive frames.

    `probabilities` (T, 2, C) end with the background class, and `coefficients` (T, 2, K) are λ over its total
    deviation. `motion` (T, 2, 4) holds the sample quality from 0 to 1, the frame's duration, and the velocity in x and
    y. Where a hand is absent, the duration is 0. Where it `restarts` (T, 2), it is unrelated to the hand of the
    previous frame. `height_differences` (T,) between the hands are in hand sizes.
    """

    probabilities: np.ndarray
    coefficients: np.ndarray
    motion: np.ndarray
    restarts: np.ndarray
    height_differences: np.ndarray


@jit_kernel
def _pool_frame(
    observations: Observations, frame: int, hand: int, state: np.ndarray, parameters: SmoothingParameters
) -> None:
    """Add one hand of one frame to `state`: the weighted sums of probabilities, speed, 1 and λ, then the velocity."""
    probabilities, coefficients = observations.probabilities[frame, hand], observations.coefficients[frame, hand]
    motion, class_count = observations.motion[frame, hand], len(probabilities)
    quality, seconds, velocity_x, velocity_y, weight_index = motion[0], motion[1], motion[2], motion[3], class_count + 1
    gain = 1 - math.exp(-seconds / parameters.velocity_seconds)
    state[-2] += gain * (velocity_x - state[-2])
    state[-1] += gain * (velocity_y - state[-1])
    speed = min(math.hypot(state[-2], state[-1]), math.hypot(velocity_x, velocity_y))

    squared_distance, pooled_weight = 0.0, max(state[weight_index], 1e-30)
    for index in range(len(coefficients)):
        squared_distance += (state[weight_index + 1 + index] / pooled_weight - coefficients[index]) ** 2
    change = math.sqrt(squared_distance) - parameters.min_coefficient_distance
    change = min(max(change / (parameters.max_coefficient_distance - parameters.min_coefficient_distance), 0.0), 1.0)
    pooled_best = best = 0
    for index in range(class_count):
        pooled_best = index if state[index] > state[pooled_best] else pooled_best
        best = index if probabilities[index] > probabilities[best] else best
    contradiction = probabilities[best] - probabilities[pooled_best]

    weight = quality * seconds + 1e-9
    decay = weight * (parameters.decay_rate + parameters.change_decay_rate * quality * contradiction**3 * change)
    retention = math.exp(-decay - max(speed - parameters.min_travel_speed, 0.0) * seconds / parameters.decay_distance)
    for index in range(len(state) - 2):
        state[index] *= retention
    for index in range(class_count):
        state[index] += weight * probabilities[index]
    state[class_count] += weight * speed
    state[weight_index] += weight
    for index in range(len(coefficients)):
        state[weight_index + 1 + index] += weight * coefficients[index]


@jit_kernel
def _pool_frames(
    observations: Observations,
    frames: tuple[int, int, int],
    states: np.ndarray,
    sums: np.ndarray,
    parameters: SmoothingParameters,
) -> None:
    """Filter `range(*frames)`, updating each hand's `states`, and add their first columns to `sums` (2, N, C + 2)."""
    start, stop, step = frames
    for frame in range(start, stop, step):
        restart_frame = frame + (step < 0)
        for hand in range(2):
            if restart_frame < len(observations.restarts) and observations.restarts[restart_frame, hand]:
                states[hand] = 0
            if observations.motion[frame, hand, 1] > 0:
                _pool_frame(observations, frame, hand, states[hand], parameters)
                for index in range(sums.shape[2] if frame < sums.shape[1] else 0):
                    sums[hand, frame, index] += states[hand, index]


@jit_kernel
def _fuse_hands(
    sums: np.ndarray, height_differences: np.ndarray, priors: np.ndarray, symmetry_prior: float
) -> np.ndarray:
    """Return each hand's probabilities (2, T, C), given its pooled `sums` (2, T, C + 2) and those of the other hand.

    The hands of a symmetric sign share a handshape. The other hand's likelihood ratio, against the class `priors` (C,),
    counts by its square root, because the two hands' errors are correlated.
    """
    frame_count, class_count = sums.shape[1], len(priors)
    probabilities = np.zeros((2, frame_count, class_count))
    for hand, frame in np.ndindex(2, frame_count):
        own_sums, other_sums, fused = sums[hand, frame], sums[1 - hand, frame], probabilities[hand, frame]
        weight, other_weight = own_sums[-1], other_sums[-1]
        if weight == 0:
            continue
        symmetry = 0.0
        if other_weight > 0:
            speed, other_speed = own_sums[-2] / weight, other_sums[-2] / other_weight
            symmetry = symmetry_prior * min(speed, other_speed) / max(speed, other_speed, 0.5)
            symmetry *= math.exp(-((height_differences[frame] / 2) ** 2)) * min(1.0, 2 * other_weight / weight)
        total = 0.0
        for index in range(class_count):
            ratio = other_sums[index] / (other_weight * priors[index]) if symmetry > 0 else 1.0
            fused[index] = own_sums[index] * math.sqrt(1 - symmetry + symmetry * ratio)
            total += fused[index]
        for index in range(class_count):
            fused[index] /= total
    return probabilities


@jit_kernel
def select_labels(
    probabilities: np.ndarray, restarts: np.ndarray, label: int, min_margin: float, hysteresis: float
) -> tuple[np.ndarray, np.ndarray]:
    """Label each frame of `probabilities` (T, C), continuing from the class index `label`.

    A class is the label if its probability exceeds every other's, the background's included, by `min_margin`. Return
    the labels (T,), which may be `NO_LABEL`, and the most probable shapes (T, k), starting with the label.
    """
    frame_count, class_count = probabilities.shape
    labels = np.full(frame_count, NO_LABEL)
    rankings = np.zeros((frame_count, min(TOP_LABEL_COUNT, class_count - 1)), np.int64)
    scores = np.empty(class_count)
    for frame in range(frame_count):
        for index in range(class_count):
            is_current = index == label and not restarts[frame]
            scores[index] = probabilities[frame, index] + (hysteresis if is_current else 0.0)
        best_score = runner_up_score = 0.0
        for rank in range(rankings.shape[1]):
            best = 0
            for index in range(class_count - 1):
                best = index if scores[index] > scores[best] else best
            if rank == 0:
                best_score = scores[best]
            else:
                runner_up_score = max(runner_up_score, scores[best])
            rankings[frame, rank], scores[best] = best, -1.0
        best = rankings[frame, 0]
        margin = min(best_score - runner_up_score, probabilities[frame, best] - probabilities[frame, -1])
        label = labels[frame] = best if margin >= min_margin and probabilities[frame, best] > 0 else NO_LABEL
    return labels, rankings


@jit_kernel
def _label_frames(
    observations: Observations,
    frame_count: int,
    is_bidirectional: bool,
    states: np.ndarray,
    last_labels: np.ndarray,
    priors: np.ndarray,
    min_margin: float,
    parameters: SmoothingParameters,
) -> tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray], np.ndarray]:
    """Return each hand's labels and rankings, and both hands' probabilities. Updates `states` and `last_labels`."""
    sums = np.zeros((2, frame_count, len(priors) + 2))
    for direction in range(1 + is_bidirectional):
        frames = (len(observations.restarts) - 1, -1, -1) if direction else (0, frame_count, 1)
        _pool_frames(observations, frames, np.zeros(states.shape) if direction else states, sums, parameters)
    fused = _fuse_hands(sums, observations.height_differences, priors, parameters.symmetry_prior)
    restarts = observations.restarts
    left = select_labels(fused[0], restarts[:, 0], last_labels[0], min_margin, parameters.hysteresis)
    right = select_labels(fused[1], restarts[:, 1], last_labels[1], min_margin, parameters.hysteresis)
    last_labels[0], last_labels[1] = left[0][-1], right[0][-1]
    return left, right, fused


class Decisions(NamedTuple):
    """One hand's `labels` (T,) and `rankings` (T, k) from `select_labels`, with its smoothed `probabilities` (T, C)."""

    labels: np.ndarray
    rankings: np.ndarray
    probabilities: np.ndarray


class LabelSmoother:
    """Labels a signer's two hands, in consecutive batches of frames. `priors` (C,) are the classes' probabilities."""

    def __init__(
        self,
        priors: np.ndarray,
        coefficient_count: int,
        min_margin: float,
        parameters: SmoothingParameters = SMOOTHING_PARAMETERS,
    ) -> None:
        self._constants = priors, float(min_margin), parameters
        self._states, self._last_labels = np.zeros((2, len(priors) + 2 + coefficient_count + 2)), np.full(2, NO_LABEL)

    def update(self, observations: Observations, frame_count: int | None = None) -> tuple[Decisions, Decisions]:
        """Label both hands in the next frames, from past frames alone.

        With `frame_count`, label only that many, using also the frames after them, which the next batch must repeat.
        """
        (left_labels, left_rankings), (right_labels, right_rankings), probabilities = _label_frames(
            observations,
            frame_count or len(observations.restarts),
            frame_count is not None,
            self._states,
            self._last_labels,
            *self._constants,
        )
        left, right = probabilities[0], probabilities[1]
        return Decisions(left_labels, left_rankings, left), Decisions(right_labels, right_rankings, right)
