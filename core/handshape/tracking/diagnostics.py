"""Recomputes the intermediate results of tracking for display: SA images, predictions and energies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from handshape.affsam.dynamics import FitState
from handshape.affsam.fitting import align_image
from handshape.affsam.images import make_sa_image
from handshape.config.settings import Settings
from handshape.geometry import Side, invert_affine
from handshape.results.state import FrameState
from handshape.results.track import Track
from handshape.tracking.candidates import CandidateGenerator, HandCandidate
from handshape.tracking.hand_fitting import (
    MIRROR_TO_RIGHT_HAND,
    HandPrediction,
    TrackedHand,
    fit_candidate,
    predict_hand,
)
from handshape.tracking.signer_selection import FaceTracks


@dataclass(frozen=True, eq=False)
class FitDiagnostics:
    """A forward fit from the preceding frames. It can differ slightly from an offline track's backward fit.

    In the segmenter's crop, mirrored to a right hand: `crop` (RGB bytes), `visible_mask` and `amodal_mask` (0 to 1),
    and `sa_image`. In the model's domain: `aligned_image`, its `valid_mask`, and the `reconstruction`.
    `energies` (iterations + 1, 5) has one column for each of `ENERGY_TERMS`. `result` and the dynamic prior's
    `prediction` hold λ and the warp into the image.
    """

    crop: np.ndarray
    visible_mask: np.ndarray
    amodal_mask: np.ndarray
    sa_image: np.ndarray
    aligned_image: np.ndarray
    valid_mask: np.ndarray
    reconstruction: np.ndarray
    energies: np.ndarray
    result: FitState
    prediction: FitState | None

    @property
    def residual(self) -> np.ndarray:
        return (self.aligned_image - self.reconstruction) * self.valid_mask


def _predict_from_track(track: Track, frame_index: int, side: Side, candidate: HandCandidate) -> HandPrediction | None:
    """Predict from the two preceding frames. Return None if the hand is absent in the last of them."""
    history: tuple[FitState, ...] = ()
    mirror, hand = MIRROR_TO_RIGHT_HAND[candidate.segmentation.side], None
    for index in range(max(frame_index - 2, 0), frame_index):
        state = track[index]
        hand = getattr(state, side).hand
        history = (*history, FitState(state.time, hand.coefficients, mirror @ hand.warp)) if hand else ()
    if hand is None:
        return None
    return predict_hand(TrackedHand(candidate, history, hand.box), float(track.times[frame_index]), track.settings)


def compute_fit_diagnostics(image: np.ndarray, track: Track, frame_index: int, side: Side) -> FitDiagnostics | None:
    """Refit one hand in `image`, the RGB frame at `frame_index`. Return None if the hand is absent."""
    settings, state = track.settings, track[frame_index]
    bounds = settings.get_bounds(*image.shape[:2])
    generator = CandidateGenerator(image, bounds, [], FaceTracks(), settings.models.segmenter)
    candidates = {
        hand_state.side: generator.evaluate_box(hand_state.hand.box, settings.to_image_side(hand_state.side), 1.0)
        for hand_state in state.states
        if hand_state.hand
    }
    if side not in candidates:
        return None
    segmentation = candidates[side].segmentation
    prediction = _predict_from_track(track, frame_index, side, candidates[side])
    observation, result = fit_candidate(candidates[side], [candidates.get(side.other)], prediction, bounds, settings)
    prior = prediction.prior if prediction else None
    aligned_image, valid_mask = align_image(observation.image, result.warp, settings.affsam.solver_tensors[0])
    mirror = MIRROR_TO_RIGHT_HAND[segmentation.side]
    return FitDiagnostics(
        segmentation.crop,
        segmentation.visible_mask,
        segmentation.amodal_mask,
        observation.image.values,
        aligned_image,
        valid_mask,
        settings.affsam.reconstruct(result.coefficients),
        result.energies,
        FitState(state.time, result.coefficients, segmentation.crop_to_image @ result.warp),
        FitState(state.time, prior.coefficients, mirror @ prior.warp) if prior else None,
    )


def compute_aligned_image(image: np.ndarray, state: FrameState, side: Side, settings: Settings) -> np.ndarray | None:
    """Return the hand's SA image f(W_p(x)) (S, S) at the warp in `state`, or None if the hand is absent.

    `image` is the RGB frame of `state`. This costs one call of the segmenter, and no fit.
    """
    if (hand := getattr(state, side).hand) is None:
        return None
    segmentation = settings.models.segmenter.segment(image, hand.box, settings.to_image_side(side))
    sa_image = make_sa_image(segmentation.crop, segmentation.visible_mask, segmentation.amodal_mask)
    warp = invert_affine(segmentation.crop_to_image) @ hand.warp
    return align_image(sa_image, warp, settings.affsam.solver_tensors[0])[0]


def predict_coefficients(
    times: Sequence[float] | np.ndarray, coefficients: np.ndarray, settings: Settings
) -> np.ndarray:
    """Return the dynamic prior's forward prediction of each row of `coefficients` (N, N_c) from the rows before it.

    `times` (N,) are in seconds. Rows are NaN where the hand is absent, and so is the prediction that follows one.
    """
    predictions = np.full(np.shape(coefficients), np.nan)
    history: tuple[FitState, ...] = ()
    identity = np.eye(3)  # λ is predicted independently of the warp
    for index, (time, row) in enumerate(zip(times, np.array(coefficients, float), strict=True)):
        if np.isnan(row[0]):
            history = ()
            continue
        if history:
            predictions[index] = settings.dynamics.predict(history, float(time)).coefficients
        history = (*history[-1:], FitState(float(time), row, identity))
    return predictions
