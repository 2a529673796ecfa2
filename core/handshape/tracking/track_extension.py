"""Extends each hand's runs offline, forwards and backwards, into the frames in which no candidate was assigned.

That bridges a short occlusion, and recovers a hand that was behind the other one, or at the head, from the start.
"""

from dataclasses import replace
from itertools import pairwise

from handshape.config.fitting_parameters import HIDDEN_HAND_PARAMETERS as PARAMETERS
from handshape.config.settings import Settings
from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Box, Side
from handshape.intervals import find_true_runs
from handshape.tracking.gating import FramePair
from handshape.tracking.hand_fitting import TrackedHand, predict_hand
from handshape.tracking.hidden_hands import carry_hand, has_changed_side
from handshape.tracking.tracker import TrackerFrame


def _get_box(frame: TrackerFrame, side: Side) -> Box | None:
    return hand.box if (hand := frame.hands.get(side)) else None


def make_frame_pair(source: TrackerFrame, target: TrackerFrame, side: Side) -> FramePair:
    """Return the pair of frames for predicting the hand of `side`."""
    other_boxes = _get_box(source, side.other), _get_box(target, side.other)
    return FramePair(source.motion_image, target.motion_image, *other_boxes, target.bounds)


def _is_supported(hand: TrackedHand, frame: TrackerFrame) -> bool:
    """Return whether the other hand covers `hand` in `frame`, or the detector responds near it."""
    min_score = TRACKING_PARAMETERS.candidates.min_peak_score
    boxes = [
        candidate.box
        for candidate in frame.trellis_column.candidates[hand.side]
        if candidate and candidate.detector_score > min_score
    ]
    return any(
        box and box.normalized_distance(hand.box) < PARAMETERS.support_distance
        for box in (*boxes, _get_box(frame, hand.side.other))
    )


def _extend_run(frames: list[TrackerFrame], side: Side, settings: Settings) -> list[TrackedHand]:
    """Return the hands of `frames[1:]`, carried from that of `frames[0]`, up to the last one that is supported.

    If they reach another run, they are returned only if they meet its hand.
    """
    hand, support_time = frames[0].hands[side], frames[0].time
    carried: list[TrackedHand] = []
    supported_count = 0
    for source, target in pairwise(frames):
        pair = make_frame_pair(source, target, side)
        if side in target.absent_sides or has_changed_side(hand, pair):
            break
        if next_box := _get_box(target, side):
            return carried if next_box.normalized_distance(hand.box) < PARAMETERS.max_bridge_distance else []
        next_hand = carry_hand(predict_hand(hand, target.time, settings), pair)
        if next_hand is None or abs(target.time - support_time) > PARAMETERS.timeout_seconds:
            break
        carried.append(hand := next_hand)
        if _is_supported(hand, target):
            supported_count, support_time = len(carried), target.time
    return carried[:supported_count]


def extend_tracks(frames: list[TrackerFrame], settings: Settings) -> None:
    """Add the carried hands to the `hands` of consecutive `frames`, in place."""
    for side in Side if settings.fitting.uses_block_matching else ():
        for run in find_true_runs([side in frame.hands for frame in frames]):
            if any(frames[index].hands[side].is_established for index in run):
                for sequence in (frames[run.start :: -1], frames[run.stop - 1 :]):
                    for frame, hand in zip(sequence[1:], _extend_run(sequence, side, settings), strict=False):
                        frame.hands[side] = replace(hand, is_established=True)
