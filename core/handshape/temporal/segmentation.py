"""Segments one hand's track into intervals of constant handshape, whether or not the hand moves.

Adjacent intervals are merged bottom-up while their descriptors are close. Intervals separated by a short gap are
then merged under a looser threshold if they are short and have the same top label. An interval that is short
relative to its neighbours is a transition, and a low, idle hand is at rest; both are dropped. A handshape that is
repeated immediately gives one segment.
"""

import heapq
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.dictionary import Dictionary
from handshape.temporal.hand_features import HandFeatures


@dataclass(frozen=True)
class HandshapeSegmentationParameters:
    # Cosine distances, in units of the median distance between a class mean and the nearest other.
    min_boundary_distance: float = 0.05
    max_merge_distance: float = 0.5
    max_merge_distance_across_jump: float = 0.15
    same_label_distance_bonus: float = 3.0
    # Durations.
    min_segment_seconds: float = 0.1
    max_transition_seconds: float = 0.35
    max_gap_seconds: float = 0.5
    min_idle_seconds: float = 2.0
    transition_duration_ratio: float = 2.5  # of a neighbour's duration to a transition's
    # A jump is a video edit: a displacement in one frame, in hand sizes and relative to nearby displacements.
    min_jump_displacement: float = 0.08
    min_jump_ratio: float = 3.0
    # Mean sample weights.
    min_short_segment_weight: float = 0.05
    min_lowered_hand_weight: float = 0.25
    # Rest, in hand sizes below the signing height or the other hand, and in hand sizes per second.
    lowered_drop: float = 2.0
    rest_drop: float = 4.0
    idle_distance_below_other: float = 0.7
    max_idle_speed: float = 1.0


HANDSHAPE_SEGMENTATION_PARAMETERS = HandshapeSegmentationParameters()


@cache
def _compute_class_mean_spacing(dictionary: Dictionary) -> float:
    """Return the median cosine distance between a class mean and the nearest other."""
    labels = np.unique(dictionary.labels)
    means = np.array([dictionary.descriptors[dictionary.labels == label].mean(0) for label in labels])
    means /= np.linalg.norm(means, axis=1, keepdims=True)
    return float(np.median(np.sort(1 - means @ means.T, axis=1)[:, 1]))


def find_jumps(boxes: np.ndarray, min_displacement: float, min_ratio: float) -> np.ndarray:
    """Return a mask (n,) of the frames in which `boxes` (n, 3) move discontinuously, as at a video edit.

    The displacement from the previous frame must exceed `min_displacement` box sizes, and `min_ratio` times
    every displacement two to four frames away.
    """
    steps = np.nan_to_num(np.linalg.norm(np.diff(boxes, axis=0, prepend=np.nan), axis=1) / boxes[:, 2])
    nearby = np.max([np.pad(steps, 4)[shift : shift + len(steps)] for shift in (0, 1, 2, 6, 7, 8)], axis=0)
    return steps > np.maximum(min_displacement, min_ratio * nearby)


class HandshapeSegmenter:
    """Intervals are ranges of frame indices. `dictionary` only sets the unit of descriptor distances."""

    def __init__(
        self,
        hand: HandFeatures,
        classifier: HandshapeClassifier,
        dictionary: Dictionary,
        parameters: HandshapeSegmentationParameters = HANDSHAPE_SEGMENTATION_PARAMETERS,
    ) -> None:
        self._hand, self._classifier, self._parameters = hand, classifier, parameters
        self._distance_unit = _compute_class_mean_spacing(dictionary)
        self._jumps = find_jumps(hand.boxes, parameters.min_jump_displacement, parameters.min_jump_ratio)

    def find_segments(self) -> list[range]:
        """Return the intervals of constant handshape, without transitions and rest."""
        stable = list(filter(self._is_stable, self._merge_bottom_up()))
        signing = [interval for interval in self._merge_across_gaps(stable) if self.is_signing(interval)]
        segments = [
            interval
            for index, interval in enumerate(signing)
            if not self._is_transition(interval, signing[max(index - 1, 0) : index + 2])
        ]
        return self._merge_across_gaps(segments)  # a dropped transition may have separated two halves

    def is_signing(self, frames: range) -> bool:
        """Return whether the hand is present in most of `frames`, and not at rest."""
        hand, parameters = self._hand, self._parameters
        present = frames.start + np.flatnonzero(hand.present[frames.start : frames.stop])
        if 2 * len(present) <= len(frames):
            return False
        drop = np.median(hand.vertical_drops[present])
        is_lowered = drop > parameters.lowered_drop
        is_idle = (
            np.median(hand.speeds[present]) < parameters.max_idle_speed
            and hand.get_duration(frames) > parameters.min_idle_seconds
            and (is_lowered or np.median(hand.distance_below_other[present]) > parameters.idle_distance_below_other)
        )
        is_relaxed = (
            hand.points_down[present].mean() > 0.5 or hand.weights[present].mean() < parameters.min_lowered_hand_weight
        )
        return not (is_idle or drop > parameters.rest_drop or (is_lowered and is_relaxed))

    def _compute_distance(self, first: np.ndarray, second: np.ndarray) -> float:
        norm_product = float(np.sqrt((first @ first) * (second @ second))) or 1
        return (1 - float(first @ second) / norm_product) / self._distance_unit

    def _merge_bottom_up(self) -> list[range]:
        """Partition the frames in which the hand is present into intervals of similar descriptors, split at jumps."""
        descriptors, present, parameters = self._hand.descriptors, self._hand.present, self._parameters
        fixed_boundaries = {0, len(present), *(np.flatnonzero(np.diff(present) | self._jumps[1:]) + 1).tolist()}
        distances = 1 - np.einsum("ij,ij->i", descriptors[1:], descriptors[:-1])
        changes = distances > parameters.min_boundary_distance * self._distance_unit
        boundaries = sorted(fixed_boundaries.union((np.flatnonzero(changes & present[1:]) + 1).tolist()))
        stops, starts = dict(pairwise(boundaries)), dict(pairwise(reversed(boundaries)))
        sums = {start: descriptors[start:stop].sum(0) for start, stop in stops.items()}
        heap: list[tuple[float, int, int, int]] = []

        def push_merge(boundary: int) -> None:
            if boundary not in fixed_boundaries:
                distance = self._compute_distance(sums[starts[boundary]], sums[boundary])
                if distance < parameters.max_merge_distance:
                    heapq.heappush(heap, (distance, starts[boundary], boundary, stops[boundary]))

        for boundary in boundaries:
            push_merge(boundary)
        while heap:
            _, start, boundary, stop = heapq.heappop(heap)
            if stops.get(start) == boundary and stops.get(boundary) == stop:
                del stops[boundary]
                stops[start], starts[stop], sums[start] = stop, start, sums[start] + sums.pop(boundary)
                push_merge(start)
                push_merge(stop)
        return [range(start, stop) for start, stop in stops.items() if present[start]]

    def _is_stable(self, frames: range) -> bool:
        hand, parameters = self._hand, self._parameters
        duration = hand.get_duration(frames)
        if duration > parameters.max_gap_seconds:  # a coder can often read a long interval despite low weights
            return True
        is_long_enough = duration >= parameters.min_segment_seconds - 1e-6 or len(frames) == len(hand.present)
        return is_long_enough and hand.weights[frames].mean() > parameters.min_short_segment_weight

    def _merge_across_gaps(self, intervals: list[range]) -> list[range]:
        merged: list[range] = []
        for interval in intervals:
            if merged and self._is_continuation(merged[-1], interval):
                interval = range(merged.pop().start, interval.stop)
            merged.append(interval)
        return merged

    def _is_continuation(self, first: range, second: range) -> bool:
        """Return whether `second` continues the handshape of `first`, as after a bounce or a wrist rotation."""
        hand, parameters = self._hand, self._parameters
        if (gap_seconds := hand.get_duration(range(first.stop, second.start))) > parameters.max_gap_seconds:
            return False
        descriptors = np.array([hand.pool_descriptors(first), hand.pool_descriptors(second)])
        distance = self._compute_distance(*descriptors)
        is_adjacent = gap_seconds < parameters.max_transition_seconds / 2
        min_duration = min(map(hand.get_duration, (first, second)))
        if (
            is_adjacent
            and min_duration > parameters.max_gap_seconds
            and self._jumps[first[-1] : second.start + 1].any()
        ):
            return distance < parameters.max_merge_distance_across_jump
        probabilities = self._classifier.predict_probabilities(descriptors)
        label_agreement = (probabilities / probabilities.max(1, keepdims=True)).min(0).max()  # 1 for one top label
        # Pooled descriptors of longer intervals are less noisy, so they get less tolerance.
        tolerance = label_agreement * min(1, parameters.max_gap_seconds / min_duration) ** 2
        return bool(distance < parameters.max_merge_distance + parameters.same_label_distance_bonus * tolerance)

    def _is_transition(self, frames: range, neighbors: list[range]) -> bool:
        duration, parameters = self._hand.get_duration(frames), self._parameters
        return duration < parameters.max_transition_seconds and any(
            self._hand.get_duration(neighbor) > parameters.transition_duration_ratio * duration
            for neighbor in neighbors
        )
