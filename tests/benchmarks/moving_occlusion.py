"""The moving-occlusion test: an opaque card hides 50 to 100% of a moving hand for 100 to 400 ms.

The card has the frame's median colour, and follows the hand's mask in the unoccluded reference track. A method is
scored on the occluded frames, against its own track of the unoccluded clip. While it reports the hand as absent, its
last reported hand is scored. A static card covers all those positions at once, so its edges do not move with the hand.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from handshape import Frame, FrameState, HandState, Reason, Side, Status, track_frames
from handshape.results.overlay_masks import render_masks

HIDDEN_FRACTION_RANGE, DURATION_RANGE_SECONDS = (0.5, 1.0), (0.1, 0.4)
MIN_SPEED = 1.0  # hand sizes per second, along the path during the occlusion
CONTEXT_SECONDS = 0.3  # tracked before and after the occlusion
HISTORY_FRAMES = 3  # before the occlusion, in which the hand must be tracked
CARD_MARGIN = 0.1  # hand sizes, on the edges that do not cut the hand


class MovingOcclusion(NamedTuple):
    """An excerpt of a clip with the card drawn on it, the hidden hand, and the clip's indices of the hidden frames."""

    frames: list[Frame]
    side: Side
    indices: range
    hidden_fraction: float
    clear_frames: list  # the whole clip, without the card


class FrameScore(NamedTuple):
    position_error: float  # hand sizes
    outline_iou: float
    hidden_fraction: float


def get_hand(state, side):
    return getattr(state, side).hand


def _find_moving_intervals(states, length):
    """Yield the side and the range of each `length` frames in which a hand is unoccluded and moving."""
    for side in Side:
        for start in range(HISTORY_FRAMES, len(states) - length):
            window = states[start - HISTORY_FRAMES : start + length]
            if all(getattr(state, side).status is Status.TRACKED for state in window):
                boxes = [get_hand(state, side).box for state in window[HISTORY_FRAMES - 1 :]]
                distance = sum(before.normalized_distance(after) for before, after in pairwise(boxes))
                if distance > MIN_SPEED * (window[-1].time - window[HISTORY_FRAMES - 1].time):
                    yield side, range(start, start + length)


def _compute_card(frame, state, side, axes, hidden_fraction):
    """Return the corners of a card on the `hidden_fraction` of the hand, starting from the low end of `axes[0]`."""
    points = np.argwhere(render_masks(state, frame.picture)[side])[:, ::-1] @ axes.T
    if not len(points):
        return np.empty((0, 2), np.int32)
    margin = CARD_MARGIN * get_hand(state, side).box.size
    (near, low), high = points.min(0) - margin, points[:, 1].max() + margin
    far = np.quantile(points[:, 0], hidden_fraction) + (margin if hidden_fraction == 1 else 0)
    return np.rint(np.array([[near, low], [far, low], [far, high], [near, high]]) @ axes).astype(np.int32)


def _draw_card(frame, corners):
    if not len(corners):
        return frame
    color = np.median(frame.picture[::8, ::8], axis=(0, 1)).tolist()
    return replace(frame, picture=cv2.fillConvexPoly(frame.picture.copy(), cv2.convexHull(corners), color))


def make_moving_occlusion(frames, reference_states, rng, is_static=False):
    """Return a random `MovingOcclusion` of a clip, or None if no hand moves in clear view for long enough."""
    frame_interval = np.diff([frame.time for frame in frames]).mean()
    length = max(1, round(rng.uniform(*DURATION_RANGE_SECONDS) / frame_interval))
    hidden_fraction, angle = rng.choice(np.linspace(*HIDDEN_FRACTION_RANGE, 6)), rng.uniform(0, 2 * np.pi)
    if not (intervals := list(_find_moving_intervals(reference_states, length))):
        return None
    side, indices = intervals[rng.integers(len(intervals))]
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    context = round(CONTEXT_SECONDS / frame_interval)
    cards = {
        index: _compute_card(frames[index], reference_states[index], side, axes, hidden_fraction) for index in indices
    }
    if is_static:
        cards = dict.fromkeys(cards, np.concatenate(list(cards.values())))
    excerpt = [
        _draw_card(frame, cards.get(frame.index, ()))
        for frame in frames[max(indices.start - context, 0) : indices.stop + context]
    ]
    return MovingOcclusion(excerpt, side, indices, hidden_fraction, frames)


def translate_hand(hand, dx, dy):
    warp = hand.warp.copy()
    warp[:2, 2] += dx, dy
    box = hand.box._replace(x=hand.box.x + dx, y=hand.box.y + dy)
    return replace(hand, box=box, warp=warp, keypoints=hand.keypoints + np.array([dx, dy, 0], np.float32))


def extrapolate_hands(trial, clear_states, velocity_weight):
    """Return the hand last seen, for each hidden frame, moved at `velocity_weight` times its last velocity."""
    second_last, last = (get_hand(clear_states[trial.indices.start - offset], trial.side) for offset in (2, 1))
    if last is None:
        return [None] * len(trial.indices)
    step = velocity_weight * np.subtract(last.box[:2], (second_last or last).box[:2])
    return [translate_hand(last, *(count * step).tolist()) for count in range(1, len(trial.indices) + 1)]


def track_hidden_hand(trial, mode, settings):
    """Return the hand that was last reported, for each hidden frame."""
    hands, last = {}, None
    for state in track_frames(trial.frames, mode, settings):
        hands[state.frame] = last = get_hand(state, trial.side) or last
    return [hands[index] for index in trial.indices]


def _render_mask(hand, image):
    state = FrameState(0, 0.0, HandState(Side.LEFT), HandState(Side.RIGHT, Reason.CLEAR, hand))
    return render_masks(state, image)[Side.RIGHT]


def score_hands(trial, hands, clear_states):
    """Return a `FrameScore` for each hidden frame, or None where `hands` or the unoccluded track has no hand."""
    scores = []
    for index, hand in zip(trial.indices, hands, strict=True):
        if hand is None or (expected := get_hand(clear_states[index], trial.side)) is None:
            scores.append(None)
            continue
        mask = _render_mask(hand, trial.frames[index - trial.frames[0].index].picture)
        expected_mask = _render_mask(expected, trial.clear_frames[index].picture)
        error = np.hypot(hand.box.x - expected.box.x, hand.box.y - expected.box.y) / expected.box.size
        iou = (mask & expected_mask).sum() / max((mask | expected_mask).sum(), 1)
        scores.append(FrameScore(error, iou, trial.hidden_fraction))
    return scores
