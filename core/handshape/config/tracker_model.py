"""The tracker's fitted parameters: an additive model that scores hand candidates, and the association's costs."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape.errors import HandshapeError
from handshape.jit import jit_kernel
from handshape.storage.files import load_arrays, save_arrays
from handshape_resources import MODELS_DIRECTORY

FILE_NAME, FORMAT_KIND, FORMAT_VERSION = "tracker.npz", "handshape tracker model", 1


class CandidateFeatures(NamedTuple):
    """The inputs of the candidate scorer. Distances are in box sizes."""

    detector_score: float  # the detector's probability of this side's hand
    opposite_side_score: float  # and of the other side's
    presence_logit: float
    handedness_logit: float
    occluded_fraction: float
    mask_area: float  # as a fraction of the crop
    mask_confidence: float  # the mean probability within the mask, which is low on hair and clutter
    peak_mask_confidence: float  # its decaying maximum along the candidate's track
    box_shift: float  # the box distance from the segmenter's input box to its output box
    edge_distance: float
    motion: float  # the fraction of the box that changed since a recent frame
    foreground: float  # the fraction of the box that differs from the running background
    face_confidence: float  # 0 to 1; it scales the terms of the features below
    head_distance: float
    head_ambiguity: float  # high for an uncertain mask on or beside the head, which is typical of hair
    log_size_ratio: float  # to the face


MOTION_FEATURE = CandidateFeatures._fields.index("motion")
FULL_MOTION = 0.6  # from which only the functions of a moving candidate apply
FIRST_FACE_FEATURE = CandidateFeatures._fields.index("face_confidence") + 1


class GateFeatures(NamedTuple):
    """The inputs of the gate, scaled to about unit range. The innovation is from the prediction to the candidate."""

    presence_logit: float
    presence_drop: float  # below the track's moving average: an occlusion is abrupt, and motion blur is not
    handedness_logit: float
    detector_score: float
    mask_confidence: float
    mask_confidence_drop: float
    edge_distance: float
    log_innovation: float
    forearm_innovation: float  # its component towards the forearm
    log_size_ratio: float  # to the prediction
    log_unobserved_seconds: float
    log_interval: float
    log_speed: float
    other_hand_distance: float
    predicted_other_hand_distance: float
    match_residual: float  # high when an occluder appears or vanishes
    log_area_ratio: float  # of the mask to the previous frame's
    presence_change: float  # since the previous frame
    previous_weight: float
    motion: float
    foreground: float
    score: float


class AssociationCosts(NamedTuple):
    """The parameters of the trellis. Costs are in log odds, and distances in hand sizes."""

    score_rate: float  # independent candidate scores per second
    dead_zone: float  # the score up to which a candidate adds nothing, because clutter repeats in every frame
    step_deviation: float  # of a hand's box between two frames, at zero interval
    step_deviation_rate: float  # its growth per second
    edge_cost: float  # of a hand that appears or vanishes at the image's edge
    appearance_cost: float  # away from the edge
    disappearance_cost: float
    split_cost: float  # of a second hand that appears in the pixels of the first
    shared_cost: float  # of two hands with the same pixels
    free_overlap: float  # the mask overlap that costs nothing
    independent_detector_score: float  # from which the weaker of two adjacent hands counts in full
    size_ratio_cost: float  # per unit of log size ratio between the hands
    crossing_cost: float  # of each hand being on the other's side
    initial_bonus: float  # for a hand in a shot's first frame: a photo usually shows one


@jit_kernel
def _evaluate_terms(features: np.ndarray, knots: np.ndarray, values: np.ndarray) -> float:
    """Sum the piecewise-linear functions with `knots` (F, K) and `values` (2, F, K) at `features` (F,)."""
    total, motion_weight = 0.0, min(features[MOTION_FEATURE] / FULL_MOTION, 1.0)
    for row in range(len(features)):
        feature, upper = min(max(features[row], knots[row, 0]), knots[row, -1]), 1
        while knots[row, upper] < feature:
            upper += 1
        fraction = (feature - knots[row, upper - 1]) / (knots[row, upper] - knots[row, upper - 1])
        face_weight = features[FIRST_FACE_FEATURE - 1] if row >= FIRST_FACE_FEATURE else 1.0
        for table, weight in enumerate((1 - motion_weight, motion_weight)):
            lower_value, upper_value = values[table, row, upper - 1], values[table, row, upper]
            total += face_weight * weight * (lower_value + fraction * (upper_value - lower_value))
    return total


@jit_kernel
def _evaluate_perceptron(features: tuple[float, ...], weights: np.ndarray) -> float:
    """Return the probability that a perceptron gives. A row of `weights` (H, F + 2) is one tanh unit: its F input
    weights, its bias and its output weight."""
    logit = 0.0
    for unit in weights:
        activation = unit[-2]
        for index in range(len(features)):
            activation += unit[index] * features[index]
        logit += unit[-1] * math.tanh(activation)
    return 1 / (1 + math.exp(-logit))


@dataclass(frozen=True, eq=False)
class TrackerModel:
    """Two additive models, each the sum of one piecewise-linear function per feature. The lower one is the score.

    `hand_values` are fitted, and reject hair and clutter. `side_values` are set manually, and rank the sides of a hand.
    Both are (2, features, K), for a still and for a moving candidate, and are blended by its motion: blur excuses weak
    network outputs. `knots` (features, K) increase along each row, and the functions are flat beyond them. The first
    model is floored at `min_hand_logit`, so that a few frames in which a hand is unrecognizable cannot end its track.
    """

    knots: np.ndarray
    hand_values: np.ndarray
    side_values: np.ndarray
    min_hand_logit: float
    costs: AssociationCosts
    gate_weights: np.ndarray

    def gate_candidate(self, features: GateFeatures) -> float:
        """Return the probability that a candidate locates the hand, and is not just near a hidden one."""
        return _evaluate_perceptron(tuple(map(float, features)), self.gate_weights)

    def score_candidate(self, features: CandidateFeatures) -> float:
        """Return the log odds that a candidate is the signer's hand of its side."""
        array = np.array(features)
        hand_logit = max(_evaluate_terms(array, self.knots, self.hand_values), self.min_hand_logit)
        return min(hand_logit, _evaluate_terms(array, self.knots, self.side_values))

    def save(self, path: Path) -> None:
        save_arrays(
            path,
            FORMAT_KIND,
            FORMAT_VERSION,
            feature_names=CandidateFeatures._fields,
            knots=self.knots,
            hand_values=self.hand_values,
            side_values=self.side_values,
            min_hand_logit=self.min_hand_logit,
            cost_names=AssociationCosts._fields,
            costs=self.costs,
            gate_feature_names=GateFeatures._fields,
            gate_weights=self.gate_weights,
        )

    @classmethod
    def load(cls, path: Path) -> "TrackerModel":
        arrays = load_arrays(path, FORMAT_KIND, FORMAT_VERSION)
        names = [tuple(arrays.get(key, ())) for key in ("feature_names", "cost_names", "gate_feature_names")]
        if names != [CandidateFeatures._fields, AssociationCosts._fields, GateFeatures._fields]:
            raise HandshapeError(f"{path}: was fitted to other features or costs, and must be rebuilt")
        return cls(
            arrays["knots"],
            arrays["hand_values"],
            arrays["side_values"],
            float(arrays["min_hand_logit"]),
            AssociationCosts(*arrays["costs"].tolist()),
            arrays["gate_weights"],
        )


@cache
def load_tracker_model(directory: Path = MODELS_DIRECTORY) -> TrackerModel:
    return TrackerModel.load(directory / FILE_NAME)
