"""Fits Aff-SAM to one hand, one frame at a time, forwards or backwards.

The dynamic prior positions the next crop. The fit propagates the hand's box, and determines it where the hand is
hidden. The segmenter's estimate corrects the box wherever the hand is visible, so the loop cannot drift.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from handshape.affsam.dynamics import FitState
from handshape.affsam.fitting import DynamicPrior, FitResult, fit
from handshape.affsam.images import estimate_initial_warp
from handshape.config.fitting_parameters import OCCLUSION_PARAMETERS, FittingParameters
from handshape.config.settings import Settings
from handshape.geometry import Box, Region, Side
from handshape.jit import jit_kernel
from handshape.tracking.candidates import MIN_OCCLUDED_FRACTION, HandCandidate
from handshape.tracking.observation import MaskedObservation, make_observation

MIN_INTERVAL_SECONDS = 1e-3  # keeps velocities finite when timestamps repeat
MIRROR_TO_RIGHT_HAND = {Side.RIGHT: np.eye(3), Side.LEFT: np.diag([-1.0, 1, 1])}


@dataclass(frozen=True, eq=False)
class TrackedHand:
    """One hand in one frame.

    Attributes:
        fit_history: One or two fits, ending with this frame's. Their warps map into the image mirrored to a right hand.
        visible_fraction: The fraction of the hand's area that the fit could use.
        coefficient_change: The norm of the change of λ since the previous fit, divided by `AffSam.total_deviation`.
        velocity: x + iy, in hand sizes per second.
        occluded_by_hand: Whether the other hand is in front of this one.
        recent_occlusion: The maximum of the hidden fraction over earlier frames, with exponential decay.
        unobserved_seconds: The time since the gate last accepted a measurement, weighted by its output.
        presence_level: The moving average of the accepted candidates' presence logits.
        measurement_weight: The gate's weight of `candidate`. It is 0 for a hand that is carried without one.
        is_established: Whether the track has had a high score away from the other hand, so is neither clutter nor that.
    """

    candidate: HandCandidate
    fit_history: tuple[FitState, ...]
    box: Box
    energy: float = math.nan
    visible_fraction: float = 1.0
    coefficient_change: float = 0.0
    velocity: complex = 0
    occluded_by_hand: bool = False
    recent_occlusion: float = 0.0
    unobserved_seconds: float = 0.0
    presence_level: float = 0.0
    measurement_weight: float = 1.0
    is_established: bool = False

    @property
    def side(self) -> Side:
        return self.candidate.segmentation.side

    @property
    def is_hidden(self) -> bool:
        """Whether the gate rejected `candidate`, or the hand is carried without one."""
        return self.measurement_weight < 0.5

    @property
    def warp(self) -> np.ndarray:
        """The affine (3, 3) from the model to the image."""
        warp = self.fit_history[-1].warp
        return warp if self.side is Side.RIGHT else MIRROR_TO_RIGHT_HAND[Side.LEFT] @ warp

    def compute_recent_occlusion(self, visible_fraction: float, time: float) -> float:
        """Return `recent_occlusion` at another `time`, given the `visible_fraction` at that time."""
        decay = math.exp(-abs(time - self.fit_history[-1].time) / OCCLUSION_PARAMETERS.decay_seconds)
        return max(1 - visible_fraction, self.recent_occlusion * decay)

    def propagate_box(self, warp: np.ndarray) -> Box:
        """Return `box`, translated as the model's origin is from the last fit to the right-hand `warp` (3, 3)."""
        last_warp = self.fit_history[-1].warp
        dx, dy = warp.item(0, 2) - last_warp.item(0, 2), warp.item(1, 2) - last_warp.item(1, 2)
        x, y, size = self.box
        return Box(x + dx if self.side is Side.RIGHT else x - dx, y + dy, size)


@dataclass(frozen=True, eq=False)
class HandPrediction:
    """A tracked hand's predicted state in an adjacent frame. `prior` is None if the dynamic prior is disabled."""

    previous: TrackedHand
    prior: DynamicPrior | None
    box: Box


def translate_warp(warp: np.ndarray, side: Side, dx: float, dy: float) -> np.ndarray:
    """Return the right-hand `warp` (3, 3) of the hand of `side`, after that moves by (`dx`, `dy`) image pixels."""
    warp = warp.copy()
    warp[0, 2] += dx if side is Side.RIGHT else -dx
    warp[1, 2] += dy
    return warp


def compute_velocity(before: Box, after: Box, seconds: float) -> complex:
    """Return x + iy in hand sizes per second. `seconds` is negative in a backward step."""
    displacement = complex(after.x - before.x, after.y - before.y) * 2 / (before.size + after.size)
    return displacement / math.copysign(max(abs(seconds), MIN_INTERVAL_SECONDS), seconds)


def predict_hand(previous: TrackedHand, time: float, settings: Settings) -> HandPrediction:
    """Predict the hand at `time`, in seconds, which may be before or after that of `previous`."""
    if not settings.fitting.dynamic_weight:
        return HandPrediction(previous, None, previous.box)
    prior = settings.dynamics.predict(previous.fit_history, time)
    return HandPrediction(previous, prior, previous.propagate_box(prior.warp))


@jit_kernel
def _correct_rotation_and_scale(warp: np.ndarray, measured: np.ndarray, reliability: float, min_gain: float) -> None:
    """Rotate and scale `warp` (3, 3) in place, towards the similarity `measured` (3, 3).

    Most silhouettes are nearly round, so the energy alone would let the angle drift.
    """
    ratio = 2 * complex(measured[0, 0], measured[1, 0]) / complex(warp[0, 0] + warp[1, 1], warp[1, 0] - warp[0, 1])
    factor = ratio ** (reliability * min(1.0, min_gain + abs(ratio - 1)))
    for j in range(2):
        column = factor * complex(warp[0, j], warp[1, j])
        warp[0, j], warp[1, j] = column.real, column.imag


@jit_kernel
def _transform_to_crop(warp: np.ndarray, crop_to_image: np.ndarray, dx: float, dy: float) -> np.ndarray:
    """Return the right-hand `warp` (3, 3) as a warp into the crop, after a shift by (`dx`, `dy`) image pixels.

    A crop is axis-aligned, and its x scale is negative if it is mirrored to show a right hand.
    """
    scale, x_sign = crop_to_image[1, 1], np.sign(crop_to_image[0, 0])
    result = warp / scale
    result[0, 2] += x_sign * (dx - crop_to_image[0, 2]) / scale
    result[1, 2] += (dy - crop_to_image[1, 2]) / scale
    result[2, 2] = 1
    return result


@jit_kernel
def _transform_from_crop(warp: np.ndarray, crop_to_image: np.ndarray) -> np.ndarray:
    """The inverse of `_transform_to_crop`, without a shift."""
    result = warp * crop_to_image[1, 1]
    result[0, 2] += np.sign(crop_to_image[0, 0]) * crop_to_image[0, 2]
    result[1, 2] += crop_to_image[1, 2]
    result[2, 2] = 1
    return result


def _transform_prior_to_crop(
    prediction: HandPrediction | None, candidate: HandCandidate, recentering_gain: float, measurement_weight: float
) -> DynamicPrior | None:
    """Return the prior with its warp into the candidate's crop, shifted towards the candidate if that is localized."""
    if prediction is None or (prior := prediction.prior) is None:
        return None
    box, predicted_box, gain = candidate.box, prediction.box, 0.0
    if candidate.is_localized:
        gain = measurement_weight * min(1.0, recentering_gain * predicted_box.normalized_distance(box))
    dx, dy = gain * (box.x - predicted_box.x), gain * (box.y - predicted_box.y)
    warp = _transform_to_crop(prior.warp, candidate.segmentation.crop_to_image, dx, dy)
    return DynamicPrior(prior.coefficients, warp, prior.standard_deviations)


def fit_candidate(
    candidate: HandCandidate,
    other_candidates: list[HandCandidate | None],
    prediction: HandPrediction | None,
    bounds: Region,
    settings: Settings,
    measurement_weight: float = 1.0,
) -> tuple[MaskedObservation, FitResult]:
    """Fit the model in the crop of `candidate`. `other_candidates`, of the opposite side, are possible occluders.

    As `measurement_weight` falls from 1 to 0, the result tends to `prediction`.
    """
    segmentation, parameters = candidate.segmentation, settings.fitting
    prior = _transform_prior_to_crop(prediction, candidate, parameters.recentering_gain, measurement_weight)
    # Once an occlusion has begun, an occluder needs no confirmation from the detector.
    is_occluded = segmentation.occluded_fraction > MIN_OCCLUDED_FRACTION or (
        prediction is not None and prediction.previous.occluded_by_hand
    )
    occluders = [other.segmentation for other in other_candidates if other and (is_occluded or other.is_confident)]
    image, visible_fraction, _ = observation = make_observation(
        segmentation, occluders, bounds, settings.affsam, prior, min(1.0, 2 * measurement_weight)
    )
    initial_warp = estimate_initial_warp(segmentation.amodal_mask, segmentation.angle)
    if prediction and not prior and measurement_weight < 0.5:
        initial_warp = _transform_to_crop(
            prediction.previous.fit_history[-1].warp, segmentation.crop_to_image, 0.0, 0.0
        )
    elif prior and (segmentation.presence_logit < 0 or measurement_weight < 0.5):  # an empty mask gives no pose
        initial_warp = prior.warp
    elif prior:
        palm_length = math.hypot(*segmentation.palm_axis)
        reliability = visible_fraction**2 * min(1.0, palm_length / parameters.min_reliable_palm_length)
        _correct_rotation_and_scale(prior.warp, initial_warp, reliability, parameters.min_pose_gain)
    result = fit(
        settings.affsam,
        image,
        initial_warp,
        prior,
        static_weight=parameters.static_weight,
        dynamic_weight=parameters.dynamic_weight * (1 + parameters.occluded_dynamic_gain * (1 - visible_fraction) ** 2),
        max_iterations=parameters.max_iterations if prior else parameters.cold_start_iterations,
        tolerance=parameters.tolerance,
    )
    return observation, result


def _fuse_boxes(fitted_box: Box, candidate: HandCandidate, reliability: float, parameters: FittingParameters) -> Box:
    """Interpolate from the box that the fit propagated towards the candidate's, in proportion to `reliability`."""
    if candidate.pinned:
        return candidate.box
    gain = 0.0
    if candidate.is_localized:
        gain = min(1.0, parameters.min_box_gain + parameters.box_gain_slope * fitted_box.box_distance(candidate.box))
        gain *= reliability
    return candidate.box.interpolate(fitted_box, parameters.fitted_box_weight * (1 - gain))


def _repeat_fit(previous: TrackedHand, candidate: HandCandidate, time: float) -> TrackedHand:
    """Return `previous` at `time`, translated as its segmentation has been in `candidate`."""
    state, before, after = previous.fit_history[-1], previous.candidate.segmentation.box, candidate.segmentation.box
    dx, dy = after.x - before.x, after.y - before.y
    box, warp = previous.box.translate(dx, dy), translate_warp(state.warp, previous.side, dx, dy)
    return replace(
        previous,
        candidate=candidate,
        fit_history=(state, FitState(time, state.coefficients, warp)),
        box=box,
        velocity=compute_velocity(previous.box, box, time - state.time),
        unobserved_seconds=0.0,
        measurement_weight=1.0,
        recent_occlusion=previous.compute_recent_occlusion(previous.visible_fraction, time),
    )


def update_hand(
    candidate: HandCandidate,
    other_candidates: list[HandCandidate | None],
    prediction: HandPrediction | None,
    time: float,
    bounds: Region,
    settings: Settings,
    weight: float = 1.0,
) -> TrackedHand:
    """Return the hand's state at `candidate`. Without a `prediction` near it, the fit is a cold start.

    `weight` is that of `candidate` against `prediction`, from 0 to 1.
    """
    segmentation, parameters = candidate.segmentation, settings.fitting
    if prediction and prediction.box.box_distance(candidate.box) > parameters.max_prediction_distance:
        # Such a candidate is the hand or something else, and no position in between is plausible.
        prediction, weight = (None, 1.0) if weight > 0.5 else (prediction, 0.0)
    previous = prediction.previous if prediction else None
    # The candidate generator propagates the segmentation of a hand whose shape has not changed. One at rest is fitted
    # again until its fit has converged.
    if (
        previous
        and previous.candidate.segmentation.segmentation_id == segmentation.segmentation_id
        and weight > 0.5
        and not previous.is_hidden
        and (
            previous.coefficient_change < parameters.max_settled_change
            or previous.candidate.segmentation is not segmentation
        )
    ):
        return _repeat_fit(previous, candidate, time)
    observation, result = fit_candidate(candidate, other_candidates, prediction, bounds, settings, weight)
    _, visible_fraction, hand_occluded_fraction = observation
    warp = _transform_from_crop(result.warp, segmentation.crop_to_image)
    state = FitState(time, result.coefficients, warp)
    if previous is None:
        return TrackedHand(
            candidate,
            (state,),
            candidate.box,
            result.energy,
            visible_fraction,
            coefficient_change=math.inf,
            recent_occlusion=1 - visible_fraction,
            presence_level=segmentation.presence_logit,
        )
    previous_state = previous.fit_history[-1]
    box = _fuse_boxes(previous.propagate_box(warp), candidate, weight * (1 - hand_occluded_fraction) ** 2, parameters)
    presence_change = segmentation.presence_logit - previous.presence_level
    change = math.dist(state.coefficients.tolist(), previous_state.coefficients.tolist())
    return TrackedHand(
        candidate,
        (previous_state, state),
        box,
        result.energy,
        visible_fraction,
        coefficient_change=change / settings.affsam.total_deviation,
        velocity=compute_velocity(previous.box, box, time - previous_state.time),
        occluded_by_hand=hand_occluded_fraction > MIN_OCCLUDED_FRACTION,
        recent_occlusion=previous.compute_recent_occlusion(visible_fraction, time),
        unobserved_seconds=(1 - weight) * (previous.unobserved_seconds + abs(time - previous_state.time)),
        presence_level=previous.presence_level + weight * parameters.presence_smoothing * presence_change,
        measurement_weight=weight,
        is_established=previous.is_established,
    )
