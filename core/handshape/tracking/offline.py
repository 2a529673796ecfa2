"""Offline refinement of the causal tracker's geometry, over a sliding window of frames.

The association is backtracked along the best path. Each hand is then fitted in the Aff-SAM paper's order: from inside
each unoccluded run, forwards and backwards to the middle of the adjacent occlusions. The causal fits serve as the
forward pass, so most frames are fitted once. Each hand's runs are then extended and smoothed. Only one window is held,
so memory does not grow with the video.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from handshape.config.settings import Settings
from handshape.config.tracker_model import load_tracker_model
from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Side
from handshape.intervals import find_true_runs
from handshape.tracking.association import Assignment, TrellisColumn, backtrack_best_states
from handshape.tracking.clutter_removal import remove_static_clutter
from handshape.tracking.gating import continue_hand
from handshape.tracking.hand_fitting import TrackedHand, predict_hand
from handshape.tracking.track_extension import extend_tracks, make_frame_pair
from handshape.tracking.tracker import TrackerFrame
from handshape.tracking.trajectory_smoothing import smooth_trajectories
from handshape.tracking.visibility import is_fully_visible

PARAMETERS = TRACKING_PARAMETERS.offline


class RefinedWindow(NamedTuple):
    """Consecutive frames of one shot, with refined `hands`.

    The first `final_count` frames are final. The rest are look-ahead, and recur at the start of the next window.
    """

    frames: list[TrackerFrame]
    final_count: int


class _Fit(NamedTuple):
    """A fitted hand, and whether it is the causal tracker's own result."""

    hand: TrackedHand
    is_causal: bool


def get_fitting_order(is_visible: list[bool], is_continuation: bool) -> Iterator[tuple[int, int | None]]:
    """Yield each index of a run of frames with the index that it is predicted from, or None for a cold start.

    With `is_continuation`, index 0 is predicted from index -1, the last frame of the previous window.
    """
    runs = find_true_runs([is_continuation, *is_visible]) or [range(1, len(is_visible) + 1)]
    limits = [1, *((first.stop + second.start) // 2 for first, second in pairwise(runs)), len(is_visible) + 1]
    for run, (start, stop) in zip(runs, pairwise(limits), strict=True):
        anchor = run[min(len(run) // 2, PARAMETERS.convergence_frames)] if run.start else 0
        if anchor:
            yield anchor - 1, None
        yield from ((index - 1, index - 2) for index in range(anchor + 1, stop))
        yield from ((index - 1, index) for index in range(anchor - 1, start - 1, -1))


def _propagate_occlusion_backward(hand: TrackedHand, later: TrackedHand) -> TrackedHand:
    """Raise `hand.recent_occlusion` towards that of the next frame: an occlusion starts before it is detected."""
    occlusion = later.compute_recent_occlusion(1 - hand.recent_occlusion, hand.fit_history[-1].time)
    return replace(hand, recent_occlusion=occlusion) if occlusion > hand.recent_occlusion + 0.01 else hand


class OfflineRefiner:
    """Buffers the causal tracker's frames, and returns them refined, a window at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._frames: list[TrackerFrame] = []
        self._model = load_tracker_model(settings.models.directory)
        self._last_frame: TrackerFrame | None = None  # of the previous window, refined
        self._is_last_causal: dict[Side, bool] = {}

    def push(self, frame: TrackerFrame) -> RefinedWindow | None:
        """Buffer `frame`. Return the window before it, if it starts a shot or the buffer is full."""
        window = None
        if frame.starts_shot:
            window = self.flush()
        elif len(self._frames) == PARAMETERS.window_frames:
            window = self._refine(PARAMETERS.window_frames - PARAMETERS.lookahead_frames)
        self._frames.append(frame)
        return window

    def flush(self) -> RefinedWindow | None:
        """End the shot, and return its buffered frames, if there are any."""
        window = self._refine(len(self._frames)) if self._frames else None
        self._last_frame = None
        return window

    def _refine(self, final_count: int) -> RefinedWindow:
        frames, self._frames = self._frames, self._frames[final_count:]
        columns = [frame.trellis_column for frame in frames]
        path = list(map(TrellisColumn.get_assignment, columns, backtrack_best_states(columns)))
        remove_static_clutter(path)
        del path[final_count + PARAMETERS.fitted_lookahead_frames :]
        refined = [replace(frame, hands={}) for frame in frames[: len(path)]]
        for side in Side:
            fits, later = self._refit(frames, path, side), None
            for index in reversed(range(len(path))):
                hand = fits[index].hand if index in fits else None
                later = _propagate_occlusion_backward(hand, later) if hand and later else hand
                if later:
                    refined[index].hands[side] = later
            self._is_last_causal[side] = final_count - 1 in fits and fits[final_count - 1].is_causal
        context = [self._last_frame] if self._last_frame else []
        extend_tracks(context + refined, self._settings)
        self._last_frame = replace(refined[final_count - 1], hands=dict(refined[final_count - 1].hands))
        smooth_trajectories(refined, self._settings.fitting)
        return RefinedWindow(refined, final_count)

    def _refit(self, frames: list[TrackerFrame], path: list[Assignment], side: Side) -> dict[int, _Fit]:
        """Return one side's fits by index in the window.

        A causal fit is kept in place of a cold start, and where it was predicted from the same fit as it would be now.
        """
        fits, last_frame = {}, self._last_frame
        if last_frame and side in last_frame.hands:
            fits[-1] = _Fit(last_frame.hands[side], self._is_last_causal[side])
        for run in find_true_runs([assignment[side] is not None for assignment in path]):
            candidates = [candidate for index in run if (candidate := path[index][side])]
            causal_hands = [
                hand if hand and hand.candidate.candidate_id == candidate.candidate_id else None
                for hand, candidate in zip((frames[index].hands.get(side) for index in run), candidates, strict=True)
            ]
            is_visible = [hand is not None and is_fully_visible(hand) for hand in causal_hands]
            for offset, source_offset in get_fitting_order(is_visible, run.start - 1 in fits):
                frame, candidate, causal = frames[run[offset]], candidates[offset], causal_hands[offset]
                source = None if source_offset is None else fits[run.start + source_offset]
                follows_causal = source is not None and source.is_causal and source_offset == offset - 1
                if causal and (
                    source is None or candidate.is_separated or (follows_causal and len(causal.fit_history) > 1)
                ):
                    fits[run[offset]] = _Fit(causal, is_causal=True)
                    continue
                source_index = run.start + (offset if source_offset is None else source_offset)
                source_frame = last_frame if last_frame and source_index < 0 else frames[source_index]
                prediction = predict_hand(source.hand, frame.time, self._settings) if source else None
                occluders = frame.trellis_column.candidates[side.other]
                pair = make_frame_pair(source_frame, frame, side)
                hand = continue_hand(candidate, occluders, prediction, pair, self._settings, self._model)
                fits[run[offset]] = _Fit(hand, is_causal=False)
        fits.pop(-1, None)
        return fits
