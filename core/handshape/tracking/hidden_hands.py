"""Carries a hand that has no candidate by block matching: a hand neither vanishes nor appears in mid-image."""

from dataclasses import replace

from handshape.affsam.dynamics import FitState
from handshape.config.fitting_parameters import HIDDEN_HAND_PARAMETERS as PARAMETERS
from handshape.config.settings import Settings
from handshape.tracking.gating import MAX_OTHER_DISTANCE, FramePair, apply_block_matching, get_other_distance
from handshape.tracking.hand_fitting import HandPrediction, TrackedHand, compute_velocity, translate_warp


def carry_hand(prediction: HandPrediction, pair: FramePair) -> TrackedHand | None:
    """Return the predicted hand as hidden, with its last shape and candidate. Return None if it may have left view."""
    previous, time, bounds = prediction.previous, pair.target.time, pair.bounds
    box = apply_block_matching(prediction, pair)[0].box
    if min(bounds.edge_distance(box), bounds.edge_distance(prediction.box)) < PARAMETERS.min_edge_distance:
        return None
    dx, dy, state = box.x - previous.box.x, box.y - previous.box.y, previous.fit_history[-1]
    return replace(
        previous,
        candidate=replace(
            previous.candidate,
            segmentation=previous.candidate.segmentation.translate(dx, dy),
            box=previous.candidate.box.translate(dx, dy),
            template=None,
            pinned=False,
            is_separated=False,
        ),
        fit_history=(state, FitState(time, state.coefficients, translate_warp(state.warp, previous.side, dx, dy))),
        box=box,
        visible_fraction=0.0,
        velocity=compute_velocity(previous.box, box, time - state.time),
        recent_occlusion=1.0,
        unobserved_seconds=previous.unobserved_seconds + abs(time - state.time),
        measurement_weight=0.0,
    )


def has_changed_side(hand: TrackedHand, pair: FramePair) -> bool:
    """Return whether the other side's track jumps onto `hand`, which is then no second hand."""
    before, after = (get_other_distance(hand.box, box) for box in (pair.source_other_box, pair.target_other_box))
    return before == MAX_OTHER_DISTANCE and after < PARAMETERS.support_distance


def coast_hand(prediction: HandPrediction, pair: FramePair, settings: Settings) -> TrackedHand | None:
    """Return the causal state of a hand without a candidate, or None if its track ends."""
    hand = prediction.previous
    if (
        settings.fitting.uses_block_matching
        and hand.is_established
        and pair.bounds.edge_distance(prediction.box) > PARAMETERS.min_coasting_edge_distance
        and hand.unobserved_seconds + pair.target.time - pair.source.time < PARAMETERS.timeout_seconds
        and not has_changed_side(hand, pair)
    ):
        return carry_hand(prediction, pair)
    return None
