"""Fits the tracker's candidate scorer, association costs and gate to the present networks.

The shipped tracker runs over labelled sequences and records its candidates. The scorer is a logistic regression on
them. The costs are then searched by replaying the recorded trellises with the new scores.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from handshape.config.models import Models
from handshape.config.settings import Settings
from handshape.config.tracker_model import (
    FILE_NAME,
    FIRST_FACE_FEATURE,
    FULL_MOTION,
    MOTION_FEATURE,
    AssociationCosts,
    CandidateFeatures,
    TrackerModel,
    load_tracker_model,
)
from handshape.geometry import Box, Side
from handshape.tracking.association import SCORE, TrellisColumn, TrellisInput, backtrack_best_states, viterbi_step
from handshape.tracking.scheduling import LIVE_POLICY, OFFLINE_POLICY
from handshape.tracking.tracker import HandTracker
from recipes.calibration.tracker_gate import fit_gate, iter_reference_sequences
from recipes.calibration.tracker_sequences import (
    MAX_POSITIVE_DISTANCE,
    LabeledSequence,
    iter_training_sequences,
    label_candidate,
)

KNOT_COUNT, MIN_SAMPLE_COUNT = 7, 20
FEATURE_RANGES = {  # the first and last knot, and the sign of the slope if it is constrained
    "detector_score": (0, 0.8, 1),
    "opposite_side_score": (0, 0.8, 0),
    "presence_logit": (-5, 10, 1),
    "handedness_logit": (-6, 6, 1),
    "occluded_fraction": (0, 0.5, 0),
    "mask_area": (0, 0.3, 0),
    "mask_confidence": (0.15, 0.9, 1),
    "peak_mask_confidence": (0.3, 0.9, 1),
    "box_shift": (0, 0.6, -1),
    "edge_distance": (-0.2, 1.0, 0),
    "motion": (0, 0.9, 0),
    "foreground": (0, 0.9, 1),
    "face_confidence": (0, 1, 0),
    "head_distance": (0, 1.5, 1),
    "head_ambiguity": (0, 0.8, -1),
    "log_size_ratio": (-1.2, 1.2, 0),
}
SLOPE_BOUNDS = {-1: (None, 0), 0: (None, None), 1: (0, None)}
SLOPE_PENALTY, CURVATURE_PENALTY, DIFFERENCE_PENALTY = 0.3, 3.0, 1.0  # in samples, per squared log odds
STILL_WEIGHT = 2.0  # of a photo's candidates against a clip's, which are correlated
SIMULATED_WEIGHT = 1.0  # of a simulated detector error against the real candidate
# By knot of `peak_mask_confidence`. The data have too few hands with a confident mask that the detector misses.
CONFIDENT_MASK_BONUS = (0, 0, 0, 0, 2, 5, 5)
MOTION_OFFSETS, MIN_HAND_LOGIT = (0, 1, 2), -4.0
COST_STEP, COST_ROUNDS = 1.3, 2
COST_CHANGE_PENALTY = 150.0  # in errors, per squared log ratio to the starting cost


class RecordedOption(NamedTuple):
    """A candidate, and whether it is its side's hand; None if the labels do not decide it."""

    features: CandidateFeatures
    penalty: float
    is_correct: bool | None


class RecordedFrame(NamedTuple):
    """One frame's trellis input and each side's candidates, which follow the absent option.

    `has_hand` says for each side whether a hand is labelled as certain.
    """

    inputs: TrellisInput
    duration_seconds: float
    options: tuple[list[RecordedOption], ...]
    has_hand: tuple[bool, ...]


def record_sequences(
    sequences: Iterable[LabeledSequence], settings: Settings, model: TrackerModel
) -> list[list[RecordedFrame]]:
    """Track `sequences` with `model`, one in three with the live policy, and return their candidates."""
    recordings = []
    for number, sequence in enumerate(sequences):
        tracker, recording = HandTracker(settings, OFFLINE_POLICY if number % 3 else LIVE_POLICY, model), []
        for tracked in map(tracker.step, sequence.frames):
            labels, column = sequence.labels.get(tracked.frame, {}), tracked.trellis_column
            options = tuple(
                [
                    RecordedOption(
                        candidate.features,
                        candidate.penalty,
                        label_candidate(candidate.box, side, labels) if labels else None,
                    )
                    for candidate in column.candidates[side]
                    if candidate
                ]
                for side in Side
            )
            has_hand = tuple(side in labels and labels[side].is_certain for side in Side)
            recording.append(RecordedFrame(column.inputs, tracked.duration_seconds, options, has_hand))
        recordings.append(recording)
    return recordings


def _iter_samples(recordings: list[list[RecordedFrame]]) -> Iterator[tuple[CandidateFeatures, bool, bool, float]]:
    """Yield each labelled candidate's features, whether it is a hand, whether it is its side's, and its weight."""
    for recording in recordings:
        for frame in recording:
            boxes = [[Box(*row) for row in rows[1:, :SCORE].tolist()] for rows in frame.inputs[:2]]
            labeled = [list(zip(*pair, strict=True)) for pair in zip(frame.options, boxes, strict=True)]
            hand_boxes = [box for side in labeled for option, box in side if option.is_correct]
            for option, box in labeled[0] + labeled[1]:
                if option.is_correct is not None and option.penalty < 1:
                    is_hand = any(box.normalized_distance(hand) < MAX_POSITIVE_DISTANCE for hand in hand_boxes)
                    yield option.features, is_hand, option.is_correct, STILL_WEIGHT if len(recording) == 1 else 1.0


def _simulate_detector_errors(
    features: np.ndarray, is_hand: np.ndarray, is_correct: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features and weights of the false candidates at the head, with the detector scores of real hands.

    The detector was trained against the hair in these photos, so it is fooled by them far less than by unseen people.
    """
    is_selected = ~is_hand & (features[:, CandidateFeatures._fields.index("head_ambiguity")] > 0)
    simulated = features[is_selected]
    columns = [CandidateFeatures._fields.index(name) for name in ("detector_score", "opposite_side_score")]
    simulated[:, columns] = np.random.default_rng(0).choice(features[is_correct], len(simulated))[:, columns]
    return simulated, SIMULATED_WEIGHT * weights[is_selected]


def fit_scorer(recordings: list[list[RecordedFrame]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots and `hand_values` of a `TrackerModel`."""
    features, is_hand, is_correct, weights = map(np.array, zip(*_iter_samples(recordings), strict=True))
    first_knots, last_knots, signs = np.array([FEATURE_RANGES[name] for name in CandidateFeatures._fields]).T
    knots = np.linspace(first_knots, last_knots, KNOT_COUNT, axis=1)
    # A hand of the wrong side says nothing about what a hand looks like.
    is_used = is_correct | ~is_hand
    hard_features, hard_weights = _simulate_detector_errors(features, is_hand, is_correct, weights)
    hand_values = _fit_additive_model(
        np.vstack([features[is_used], hard_features]),
        np.r_[is_hand[is_used], np.zeros(len(hard_features))],
        np.r_[weights[is_used], hard_weights],
        knots,
        signs,
    )
    hand_values[:, CandidateFeatures._fields.index("peak_mask_confidence")] += CONFIDENT_MASK_BONUS
    return knots, hand_values


def _fit_additive_model(
    features: np.ndarray, labels: np.ndarray, weights: np.ndarray, knots: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """Return the values (2, F, K) of a penalized logistic regression, whose slopes have the nonzero `signs`."""
    # Each function's coefficients are its value at the first knot, then its increments between knots.
    ramps = np.clip((features[..., None] - knots[:, :-1]) / np.diff(knots), 0, 1)
    design = np.concatenate([np.ones_like(features)[..., None], ramps], axis=2)
    design[:, FIRST_FACE_FEATURE:] *= features[:, FIRST_FACE_FEATURE - 1, None, None]
    design = design.reshape(len(features), -1)
    motion_weights = np.minimum(features[:, MOTION_FEATURE, None] / FULL_MOTION, 1)
    design = np.hstack([(1 - motion_weights) * design, motion_weights * design])
    increments = np.eye(KNOT_COUNT)[1:]
    curvatures = np.diff(increments, axis=0)
    roughness = SLOPE_PENALTY * increments.T @ increments + CURVATURE_PENALTY * curvatures.T @ curvatures
    penalty = np.kron(np.eye(2 * len(knots)), roughness + 0.01 * np.eye(KNOT_COUNT))
    penalty += DIFFERENCE_PENALTY * np.kron([[1, -1], [-1, 1]], np.eye(knots.size))

    def compute_loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ coefficients
        loss = weights @ (np.logaddexp(0, logits) - labels * logits) + coefficients @ penalty @ coefficients
        return loss, (weights * (expit(logits) - labels)) @ design + 2 * penalty @ coefficients

    bounds = [SLOPE_BOUNDS[sign if index else 0] for sign in signs for index in range(KNOT_COUNT)]
    solution = minimize(compute_loss, np.zeros(2 * knots.size), jac=True, bounds=2 * bounds, tol=1e-6)
    return solution.x.reshape(2, *knots.shape).cumsum(axis=2)


def rescore_recordings(recordings: list[list[RecordedFrame]], model: TrackerModel) -> None:
    """Replace the scores in the recorded trellis inputs by those of `model`."""
    for frame in (frame for recording in recordings for frame in recording):
        for rows, options in zip(frame.inputs[:2], frame.options, strict=True):
            rows[1:, SCORE] = [model.score_candidate(option.features) - option.penalty for option in options]


def count_errors(recordings: list[list[RecordedFrame]], costs: AssociationCosts) -> int:
    """Return the number of missed and wrong hands, summed over the live and the offline decisions."""
    error_count, cost_array = 0, np.array(costs)
    for recording in recordings:
        columns: list[TrellisColumn] = []
        for frame in recording:
            previous = columns[-1] if columns else None
            columns.append(viterbi_step(previous, {}, frame.inputs, frame.duration_seconds, cost_array))
        for frame, column, offline_state in zip(recording, columns, backtrack_best_states(columns), strict=True):
            for state in (column.best_index, offline_state):
                indices = divmod(state, len(frame.inputs.right))
                for index, options, has_hand in zip(indices, frame.options, frame.has_hand, strict=True):
                    error_count += options[index - 1].is_correct is False if index else has_hand
    return error_count


def fit_costs(recordings: list[list[RecordedFrame]], start: AssociationCosts) -> AssociationCosts:
    """Minimize `count_errors` by coordinate search, with a penalty on the log ratio of each cost to `start`."""

    def compute_loss(costs: AssociationCosts) -> float:
        change = sum(math.log(cost / initial) ** 2 for cost, initial in zip(costs, start, strict=True))
        return count_errors(recordings, costs) + COST_CHANGE_PENALTY * change

    best, best_loss = start, compute_loss(start)
    for name in AssociationCosts._fields * COST_ROUNDS:
        for factor in (COST_STEP, 1 / COST_STEP):
            costs = best._replace(**{name: factor * getattr(best, name)})
            if (loss := compute_loss(costs)) < best_loss:
                best, best_loss = costs, loss
                break
    return best


def fit_tracker_model(recordings: list[list[RecordedFrame]], start: TrackerModel) -> TrackerModel:
    """Fit `hand_values`, their offset, then the costs from those of `start`, whose `side_values` are kept.

    The regression's log odds include the prior odds of a candidate, which the trellis models itself; the offset
    removes them for a moving candidate. A still one keeps them, because its frames are all the same evidence. The
    scores in `recordings` are overwritten.
    """
    knots, values = fit_scorer(recordings)
    first_moving_term = np.zeros_like(values)
    first_moving_term[1, 0] = 1

    def count_model_errors(model: TrackerModel) -> int:
        rescore_recordings(recordings, model)
        return count_errors(recordings, model.costs)

    models = (
        replace(start, knots=knots, hand_values=values + offset * first_moving_term, min_hand_logit=MIN_HAND_LOGIT)
        for offset in MOTION_OFFSETS
    )
    best = min(models, key=count_model_errors)
    rescore_recordings(recordings, best)
    return replace(best, costs=fit_costs(recordings, start.costs))


def train_tracker_model(train_directory: Path, work_directory: Path, models_directory: Path, effort: float) -> None:
    """Write the tracker model to `models_directory`, whose other models and manifest must be complete.

    `work_directory` must hold the `video_hands.npz` of `tracker_labeling.py`. `effort` scales the number of sequences.
    With fewer than `MIN_SAMPLE_COUNT` labelled hands, as from untrained networks, the shipped model is kept.
    """
    shipped, settings = load_tracker_model(), Settings(models=Models.load(models_directory))
    sequences = iter_training_sequences(train_directory, work_directory / "video_hands.npz", effort)
    recordings = record_sequences(sequences, settings, shipped)
    hand_count = sum(is_correct for _, _, is_correct, _ in _iter_samples(recordings))
    model = fit_tracker_model(recordings, shipped) if hand_count >= MIN_SAMPLE_COUNT else shipped
    model = fit_gate(list(iter_reference_sequences(train_directory, settings, model, effort)), settings, model)
    model.save(models_directory / FILE_NAME)
