"""Finds each sign's stroke and dominant hand.

A run is an interval in which a hand is active. It is split at the boundaries between signs, and each part loses its
preparation, its retraction and its transitions.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from handshape.signs.activity import find_active_hands
from handshape.signs.boundaries import compute_boundary_logits
from handshape.signs.frames import SignFrames, find_runs, to_slice


@dataclass(frozen=True)
class SegmentationParameters:
    """Lengths are in face sizes, and speeds in face sizes per second."""

    max_gap_seconds: float = 0.25
    min_stroke_seconds: float = 0.12
    min_run_seconds: float = 0.3
    min_run_extent: float = 0.25
    # Splitting. A short run between two rests is usually one sign, so it needs stronger evidence.
    min_sign_seconds: float = 0.3
    max_isolated_seconds: float = 3.5
    min_boundary_logit: float = -2.0
    min_isolated_boundary_logit: float = 2.0
    # Trimming.
    max_stroke_edge_speed: float = 1.2  # vertical, at the end of a preparation or the start of a retraction
    min_low_depth: float = 2.0
    low_zone_height: float = 0.3  # above the start of a rise from below `min_low_depth`
    max_transition_seconds: float = 0.15  # on either side of a boundary
    min_transition_speed: float = 1.5
    # Dominance and handedness.
    max_dominance_speed: float = 3.0
    dominance_height_weight: float = 0.8
    dominance_activity_weight: float = 4.0
    dominance_prior: float = 0.5  # in favour of the hand that leads in the rest of the shot, or else the right
    min_nondominant_fraction: float = 0.35
    max_idle_extent: float = 0.15
    min_idle_distance: float = 1.2


SEGMENTATION_PARAMETERS = SegmentationParameters()


class Stroke(NamedTuple):
    """A stroke's frames, the index of its dominant hand (0 is left), and whether the other hand is active."""

    frames: range
    dominant: int
    is_two_handed: bool


def compute_hand_distances(positions: np.ndarray) -> np.ndarray:
    """Return the distance (m,) between the hands, from `positions` (m, 2, 2) in each hand's own coordinates."""
    return np.hypot(positions[:, 0, 0] + positions[:, 1, 0], positions[:, 0, 1] - positions[:, 1, 1])


class SignSegmenter:
    """Intervals are ranges of frame indices. `active` is the mask (n, 2) of `find_active_hands`."""

    def __init__(self, frames: SignFrames, parameters: SegmentationParameters = SEGMENTATION_PARAMETERS) -> None:
        self._frames, self._parameters = frames, parameters
        self.active = find_active_hands(frames)
        self._is_any_active = self.active[:, 0] | self.active[:, 1]
        self._cuts = np.array([shot.start for shot in frames.shots[1:]], int)
        self._speeds = np.linalg.norm(frames.velocities, axis=-1)
        self._preferred_hands = np.ones(len(frames), int)
        for shot in frames.shots:
            is_active = self.active[to_slice(shot)]
            left_only, right_only = (is_active & ~is_active[:, ::-1]).sum(0)
            if left_only > 2 * right_only + frames.frame_rate:
                self._preferred_hands[to_slice(shot)] = 0

    def find_runs(self, interval: range) -> list[range]:
        """Return the parts of `interval` in which a hand is active. None crosses a cut."""
        max_gap, runs = self._frames.count_frames(self._parameters.max_gap_seconds), []
        first, last = self._cuts.searchsorted([interval.start, interval.stop], "right")
        for shot in self._frames.shots[first : last + 1]:
            if overlap := range(max(shot.start, interval.start), min(shot.stop, interval.stop)):
                runs += find_runs(self._is_any_active[to_slice(overlap)], max_gap, overlap.start)
        return runs

    def find_strokes(self) -> list[Stroke]:
        """Return the strokes of the whole track, in time order."""
        runs = self.find_runs(range(len(self._frames)))
        strokes = [stroke for run in runs for stroke in self.split_run(run)]
        if not strokes and runs:  # a clip of one static or very short sign
            run = max(runs, key=len)
            if 2 * len(run) > len(self._frames) or self._frames.get_duration(run) >= self._parameters.min_run_seconds:
                strokes = [self.make_stroke(self._trim(run) or run)]
        return strokes

    def split_run(self, run: range) -> list[Stroke]:
        """Return the strokes in one of the results of `find_runs`."""
        frames, parameters = self._frames, self._parameters
        after_cut, before_cut = self._find_cuts(run)
        extent = max(self._compute_extent(run, hand, self.active) for hand in range(2))
        is_substantial = frames.get_duration(run) >= parameters.min_run_seconds and extent >= parameters.min_run_extent
        if not (is_substantial or after_cut or before_cut):
            return []
        trimmed = self._trim(run)
        if not trimmed:
            return []
        is_isolated = not (after_cut or before_cut) and frames.get_duration(trimmed) <= parameters.max_isolated_seconds
        threshold = parameters.min_isolated_boundary_logit if is_isolated else parameters.min_boundary_logit
        boundaries = [trimmed.start, *self._find_boundaries(trimmed, threshold), trimmed.stop]
        parts = [self._trim_transitions(range(*pair), trimmed) for pair in pairwise(boundaries)]
        return [self.make_stroke(part) for part in parts if frames.weights[to_slice(part)].any()]

    def find_stroke(self, interval: range, dominant: int | None = None) -> Stroke | None:
        """Return the stroke of an `interval` that holds one sign, or None if no hand, or not `dominant`, is in view."""
        frames = self._frames
        hands = [0, 1] if dominant is None else [dominant]
        is_tracked = frames.weights[to_slice(interval)][:, hands].max(1) > 0
        candidates = [trimmed for run in self.find_runs(interval) if (trimmed := self._trim(run, dominant))]
        candidates = [part for part in candidates if frames.weights[to_slice(part)][:, hands].any()]
        if not (candidates := candidates or find_runs(is_tracked, len(interval), interval.start)):
            return None
        return self.make_stroke(max(candidates, key=len), dominant)

    def make_stroke(self, interval: range, dominant: int | None = None) -> Stroke:
        """Return `interval` as a stroke. The `dominant` hand, or else either hand, must be tracked in it."""
        frames, parameters, window = self._frames, self._parameters, to_slice(interval)
        dominant = self._find_dominant(interval) if dominant is None else dominant
        other = 1 - dominant
        is_active = self.active[window, other]
        if is_active.mean() < parameters.min_nondominant_fraction or not frames.weights[window, other].any():
            return Stroke(interval, dominant, False)
        margin = frames.count_frames(parameters.min_run_seconds)
        context = range(max(interval.start - margin, 0), min(interval.stop + margin, len(frames)))
        is_idle = (
            self._compute_extent(context, other, frames.present) < parameters.max_idle_extent
            and self._compute_extent(context, dominant, frames.present) > 2 * parameters.max_idle_extent
            and compute_hand_distances(frames.positions[window])[is_active].min() > parameters.min_idle_distance
        )
        return Stroke(interval, dominant, not is_idle)

    def _find_cuts(self, run: range) -> tuple[bool, bool]:
        """Return whether `run` starts at a cut, and whether it ends at one."""
        margin = self._frames.count_frames(self._parameters.min_stroke_seconds)
        after_cut, before_cut = (bool((abs(self._cuts - frame) <= margin).any()) for frame in (run.start, run.stop))
        return after_cut, before_cut

    def _compute_extent(self, interval: range, hand: int, mask: np.ndarray) -> float:
        """Return the diagonal of the bounding box of a hand's positions, in the frames of `mask` (n, 2)."""
        positions = self._frames.positions[to_slice(interval), hand][mask[to_slice(interval), hand]]
        return float(np.linalg.norm(np.ptp(positions, axis=0))) if len(positions) else 0.0

    def _find_boundaries(self, interval: range, min_logit: float) -> list[int]:
        """Return the frames at which the boundary logit has a local maximum above `min_logit`."""
        min_length = self._frames.count_frames(self._parameters.min_sign_seconds)
        if len(interval) <= 2 * min_length:
            return []
        logits = ndimage.gaussian_filter1d(compute_boundary_logits(self._frames, self.active, interval), min_length / 9)
        is_peak = (logits == ndimage.maximum_filter1d(logits, 2 * min_length + 1)) & (logits > min_logit)
        peaks = find_runs(is_peak[min_length:-min_length], min_length, interval.start + min_length)
        return [peak[len(peak) // 2] for peak in peaks]

    def _count_preparation_frames(self, depths: np.ndarray, upward_speeds: np.ndarray, is_active: np.ndarray) -> int:
        """Return the number of frames before a hand first stops rising, outside the lowest part of its rise."""
        parameters = self._parameters
        low_depth = max(depths[is_active][0] - parameters.low_zone_height, parameters.min_low_depth)
        upward_speeds = (upward_speeds + np.append(upward_speeds[1:], upward_speeds[-1])) / 2  # towards the next frame
        is_stroke = is_active & (upward_speeds < parameters.max_stroke_edge_speed) & (depths <= low_depth)
        return int(is_stroke.argmax()) if is_stroke.any() else len(depths)

    def _trim(self, run: range, hand: int | None = None) -> range | None:
        """Return `run` without the leading hand's preparation and retraction, or None if it has nothing else."""
        frames, window = self._frames, to_slice(run)
        hand = self._find_dominant(run) if hand is None else hand
        depths, downward_speeds = frames.positions[window, hand, 1], frames.velocities[window, hand, 1]
        is_active = self.active[window, hand]
        if not is_active.any():
            return None
        if frames.get_duration(run) > self._parameters.max_isolated_seconds:  # either hand may lead at each end
            higher = np.where(self.active[window], frames.positions[window, :, 1], np.inf).argmin(1)
            depths, downward_speeds = frames.positions[run, higher, 1], frames.velocities[run, higher, 1]
            is_active = self._is_any_active[window]
        start = run.start + self._count_preparation_frames(depths, -downward_speeds, is_active)
        stop = run.stop - self._count_preparation_frames(depths[::-1], downward_speeds[::-1], is_active[::-1])
        missing_count = frames.count_frames(self._parameters.min_stroke_seconds) - (stop - start)
        if missing_count <= 0:
            return range(start, stop)
        if start == run.start or stop == run.stop or start == run.stop or stop == run.start:
            return None  # only a rise or only a fall
        padding = (missing_count + 1) // 2
        return range(max(start - padding, run.start), min(stop + padding, run.stop))

    def _trim_transitions(self, part: range, run: range) -> range:
        """Return `part` without the fast frames next to the boundaries that it has inside `run`."""
        parameters, window = self._parameters, to_slice(part)
        is_slow = (self._speeds[window] * self.active[window]).max(1) < parameters.min_transition_speed
        limit = min(self._frames.count_frames(parameters.max_transition_seconds), len(part) // 4)
        start_count = np.append(is_slow[:limit], True).argmax() if part.start > run.start else 0
        end_count = np.append(is_slow[::-1][:limit], True).argmax() if part.stop < run.stop else 0
        return range(part.start + int(start_count), part.stop - int(end_count))

    def _find_dominant(self, interval: range) -> int:
        """Return the index of the hand that is active for longer, moves more, and is higher."""
        frames, parameters, window = self._frames, self._parameters, to_slice(interval)
        is_tracked = frames.weights[window] > 0
        mask = self.active[window] if (self.active[window] & is_tracked).any() else is_tracked
        counts = np.maximum(mask.sum(0), 1)
        scores = (
            parameters.dominance_activity_weight * mask.mean(0)
            + (np.minimum(self._speeds[window], parameters.max_dominance_speed) * mask).sum(0) / counts
            - parameters.dominance_height_weight * (frames.positions[window, :, 1] * mask).sum(0) / counts
        )
        scores[self._preferred_hands[interval.start]] += parameters.dominance_prior
        return int(np.where((mask & is_tracked).any(0), scores, -np.inf).argmax())
