"""Weights a tracked hand's candidate against its prediction.

Beside a hidden hand, the best candidate is often its wrist, the other hand or clutter. The gate rejects those, and
block matching then moves the hand.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from handshape.config.fitting_parameters import HIDDEN_HAND_PARAMETERS as PARAMETERS
from handshape.config.fitting_parameters import FittingParameters
from handshape.config.settings import Settings
from handshape.config.tracker_model import GateFeatures, TrackerModel
from handshape.geometry import Box, Region, Side, clamp
from handshape.tracking.block_matching import MotionImage, match_block
from handshape.tracking.candidates import HandCandidate
from handshape.tracking.hand_fitting import HandPrediction, TrackedHand, compute_velocity, translate_warp, update_hand

MAX_OTHER_DISTANCE = 1.5  # hand sizes, beyond which the other hand has no effect


class FramePair(NamedTuple):
    """The `source` frame that a hand is predicted from and the `target` frame, with the other hand's box in each."""

    source: MotionImage
    target: MotionImage
    source_other_box: Box | None
    target_other_box: Box | None
    bounds: Region


def apply_block_matching(prediction: HandPrediction, pair: FramePair) -> tuple[HandPrediction, float]:
    """Return `prediction` at the position that the image's motion gives, and the `BlockMatch.residual`."""
    previous, prior, (x, y, size) = prediction.previous, prediction.prior, prediction.box
    predicted_step = complex(x - previous.box.x, y - previous.box.y)
    expected_step = PARAMETERS.velocity_damping * predicted_step
    step, residual = match_block(pair.source, pair.target, previous.box, expected_step, pair.source_other_box)
    shift = step - predicted_step
    if prior:
        prior = replace(prior, warp=translate_warp(prior.warp, previous.side, shift.real, shift.imag))
    return HandPrediction(previous, prior, Box(x + shift.real, y + shift.imag, size)), residual


def get_other_distance(box: Box, other_box: Box | None) -> float:
    """Return the distance to the other hand, or `MAX_OTHER_DISTANCE` if that is farther or absent."""
    return min(box.normalized_distance(other_box), MAX_OTHER_DISTANCE) if other_box else MAX_OTHER_DISTANCE


def _get_mask_area(candidate: HandCandidate) -> float:
    return (candidate.features.mask_area + 0.01) * candidate.segmentation.input_box.size**2


def is_clearly_visible(candidate: HandCandidate, previous: TrackedHand) -> bool:
    """Return whether `candidate`, which continues `previous`, is accepted without the cost of block matching."""
    if previous.measurement_weight < 1:
        return False
    if candidate.segmentation.segmentation_id == previous.candidate.segmentation.segmentation_id:
        return True
    min_logit = max(PARAMETERS.min_clear_presence_logit, previous.presence_level - PARAMETERS.max_clear_presence_drop)
    return (
        candidate.segmentation.presence_logit > min_logit
        and candidate.box.box_distance(previous.box) < PARAMETERS.max_clear_step
    )


def compute_gate_features(
    candidate: HandCandidate, prediction: HandPrediction, residual: float, pair: FramePair
) -> GateFeatures:
    features, previous, box, predicted = candidate.features, prediction.previous, candidate.box, prediction.box
    interval = abs(pair.target.time - pair.source.time)
    innovation = complex(box.x - predicted.x, box.y - predicted.y) / predicted.size
    warp = previous.fit_history[-1].warp
    forearm = complex(warp.item(0, 1) if previous.side is Side.RIGHT else -warp.item(0, 1), warp.item(1, 1))
    return GateFeatures(
        clamp(features.presence_logit, -5, 10) / 5,
        clamp(previous.presence_level - features.presence_logit, -3, 10) / 5,
        clamp(features.handedness_logit, -6, 6) / 5,
        2 * features.detector_score,
        2 * features.mask_confidence,
        2 * (features.peak_mask_confidence - features.mask_confidence),
        clamp(features.edge_distance),
        math.log(min(abs(innovation), 3) + 0.05),
        clamp(2 * (innovation * forearm.conjugate()).real / abs(forearm), -2, 2),
        clamp(2 * math.log(box.size / predicted.size), -2, 2),
        math.log(min(previous.unobserved_seconds, 1) + 0.02) / 2,
        math.log(clamp(30 * interval, 0.5, 4)),
        math.log1p(abs(compute_velocity(previous.box, predicted, interval))),
        get_other_distance(box, pair.source_other_box),
        get_other_distance(predicted, pair.source_other_box),
        5 * residual,
        clamp(math.log(_get_mask_area(candidate) / _get_mask_area(previous.candidate)), -2, 2),
        clamp((features.presence_logit - previous.candidate.features.presence_logit) / 4, -2, 2),
        previous.measurement_weight,
        2 * features.motion,
        2 * features.foreground,
        clamp(candidate.score, -4, 8) / 3,
    )


def gate_candidate(
    candidate: HandCandidate,
    prediction: HandPrediction,
    pair: FramePair,
    model: TrackerModel,
    parameters: FittingParameters,
) -> tuple[HandPrediction, float]:
    """Return the prediction to fit with, and the weight of `candidate` against it, from 0 (hidden) to 1."""
    previous = prediction.previous
    has_timed_out = previous.unobserved_seconds > PARAMETERS.timeout_seconds
    if candidate.pinned or not parameters.uses_gate or has_timed_out or is_clearly_visible(candidate, previous):
        return prediction, 1.0
    matched, residual = apply_block_matching(prediction, pair)
    probability = model.gate_candidate(compute_gate_features(candidate, matched, residual, pair))
    low, high = PARAMETERS.probability_range
    return matched if parameters.uses_block_matching else prediction, clamp((probability - low) / (high - low))


def _exclude_correction_from_velocity(hand: TrackedHand, prediction: HandPrediction) -> TrackedHand:
    """Move the earlier fit of `hand` by its correction to `prediction`: a hidden hand's drift is not a velocity."""
    earlier, state = hand.fit_history
    dx, dy = hand.box.x - prediction.box.x, hand.box.y - prediction.box.y
    return replace(hand, fit_history=(earlier._replace(warp=translate_warp(earlier.warp, hand.side, dx, dy)), state))


def continue_hand(
    candidate: HandCandidate,
    other_candidates: list[HandCandidate | None],
    prediction: HandPrediction | None,
    pair: FramePair,
    settings: Settings,
    model: TrackerModel,
) -> TrackedHand:
    """Gate and fit `candidate`. `other_candidates`, of the opposite side, are possible occluders.

    They are ignored if the other hand is tracked elsewhere: they then show this hand, whose handedness is ambiguous.
    """
    weight = 1.0
    if pair.target_other_box and get_other_distance(candidate.box, pair.target_other_box) == MAX_OTHER_DISTANCE:
        other_candidates = []
    if candidate.is_separated:
        prediction = None
    elif prediction:
        prediction, weight = gate_candidate(candidate, prediction, pair, model, settings.fitting)
    hand = update_hand(candidate, other_candidates, prediction, pair.target.time, pair.bounds, settings, weight)
    if prediction and len(hand.fit_history) > 1 and (hand.is_hidden or prediction.previous.is_hidden):
        hand = _exclude_correction_from_velocity(hand, prediction)
    score = candidate.score + PARAMETERS.motion_bonus * candidate.features.motion
    if hand.is_established or score < PARAMETERS.min_established_score:
        return hand
    is_isolated = get_other_distance(hand.box, pair.target_other_box) > PARAMETERS.min_isolation_distance
    return replace(hand, is_established=True) if is_isolated else hand
