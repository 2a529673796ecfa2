"""Assigns candidates to the two sides jointly, so that the sides neither share a hand nor swap.

Each frame is a column of a trellis whose states are pairs: a candidate or none for the left hand, and the same for the
right. Live tracking takes each column's best state, and offline tracking backtracks the best path (Viterbi).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from handshape.geometry import Side
from handshape.jit import jit_kernel
from handshape.tracking.candidates import HandCandidate

Options = dict[Side, list[HandCandidate | None]]
"""Each side's candidates in one frame. None stands for an absent hand."""
Assignment = dict[Side, HandCandidate | None]

X, Y, SIZE, SCORE, DETECTOR_SCORE, OPPOSITE_SIDE_SCORE, EDGE_DISTANCE, IS_LOCALIZED = range(8)
ABSENT_ROW = (0.0,) * 8
ADJACENT_DISTANCE = 1.2  # hand sizes, within which two candidates may consist of the same pixels
RESOLVED_DISTANCE = 0.8  # hand sizes, from which the detector gives two hands separate peaks
CERTAIN_DETECTOR_SCORE = 0.55  # from which a second hand may appear in the pixels of the first
FREE_LOG_SIZE_RATIO = 0.6  # between the two hands
MAX_FRAME_WEIGHT = 1.5  # of a frame's scores, after a long interval
INITIAL_COSTS = (0.0, 0.3, 2.0)  # by the number of hands in a shot's first frame, which may be its only one


class TrellisInput(NamedTuple):
    """One frame's options as arrays: a row (8,) per option of each side, and the masks' `overlaps` (left, right).

    The columns are `X` to `IS_LOCALIZED`, and an absent hand's row is zero.
    """

    left: np.ndarray
    right: np.ndarray
    overlaps: np.ndarray


@jit_kernel
def _clamp(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@jit_kernel
def _compute_distance(first: np.ndarray, second: np.ndarray) -> float:
    return 2 * math.hypot(first[X] - second[X], first[Y] - second[Y]) / (first[SIZE] + second[SIZE])


@jit_kernel
def _compute_step_costs(before: np.ndarray, after: np.ndarray, seconds: float, costs: np.ndarray) -> np.ndarray:
    """Return the cost (after, before) of each transition of one side: a Student-t step, or an end and a start."""
    step_deviation, step_deviation_rate, edge_cost, appearance_cost, disappearance_cost = costs[2:7]
    step_costs = np.zeros((len(after), len(before)))
    for new_index, new in enumerate(after):
        for old_index, old in enumerate(before):
            cost = 0.0
            if old[SIZE]:
                cost += edge_cost + (disappearance_cost - edge_cost) * _clamp(old[EDGE_DISTANCE] - 0.5)
            if new[SIZE]:
                cost += edge_cost + (appearance_cost - edge_cost) * _clamp(new[EDGE_DISTANCE] - 0.5)
            if old[SIZE] and new[SIZE]:
                step = math.hypot(_compute_distance(old, new), 0.5 * math.log(old[SIZE] / new[SIZE]))
                cost = min(cost, 3 * math.log1p((step / (step_deviation + step_deviation_rate * seconds)) ** 2 / 3))
            step_costs[new_index, old_index] = cost
    return step_costs


@jit_kernel
def _score_pair(left: np.ndarray, right: np.ndarray, overlap: float, costs: np.ndarray) -> tuple[float, float]:
    """Return a state's score, and the cost of entering it from a state without two localized hands."""
    dead_zone = costs[1]
    split_cost, shared_cost, free_overlap, independent_detector_score, size_ratio_cost, crossing_cost = costs[7:13]
    left_score = left[SCORE] - min(max(left[SCORE], 0.0), dead_zone)
    right_score = right[SCORE] - min(max(right[SCORE], 0.0), dead_zone)
    score, entry_cost = left_score + right_score, 0.0
    if left[SIZE] and right[SIZE]:
        distance = _compute_distance(left, right)
        if distance < ADJACENT_DISTANCE:
            # The weaker of two adjacent candidates may consist of the other's pixels, or of the skin beside it.
            weaker = left if left[SCORE] <= right[SCORE] else right
            detector_score = weaker[DETECTOR_SCORE]
            if distance > RESOLVED_DISTANCE:  # the detector confuses the sides of crossed hands
                detector_score = max(detector_score, weaker[OPPOSITE_SIDE_SCORE])
            dependence = max(2.5 * (overlap - free_overlap), 10 * (independent_detector_score - detector_score))
            score -= (max(min(left_score, right_score), 0.0) + shared_cost) * _clamp(dependence)
            if weaker[DETECTOR_SCORE] < CERTAIN_DETECTOR_SCORE:
                entry_cost = split_cost * _clamp(3 * overlap - 1)
        score -= size_ratio_cost * max(0.0, abs(math.log(left[SIZE] / right[SIZE])) - FREE_LOG_SIZE_RATIO)
        score -= crossing_cost * max(0.0, math.tanh(2 * (right[X] - left[X]) / (left[SIZE] + right[SIZE])))
    return score, entry_cost


@jit_kernel
def _advance(
    old_left: np.ndarray,
    old_right: np.ndarray,
    old_scores: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    overlaps: np.ndarray,
    seconds: float,
    costs: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each state's path score and backpointer, in row-major order. Empty `old_scores` start a shot."""
    left_costs = _compute_step_costs(old_left, left, seconds, costs)
    right_costs = _compute_step_costs(old_right, right, seconds, costs)
    weight = min(seconds * costs[0], MAX_FRAME_WEIGHT)
    scores, backpointers = np.empty(overlaps.size), np.zeros(overlaps.size, np.int64)
    for state in range(overlaps.size):
        row, column = divmod(state, len(right))
        score, entry_cost = _score_pair(left[row], right[column], overlaps[row, column], costs)
        hand_count = int(left[row, SIZE] > 0) + int(right[column, SIZE] > 0)
        scores[state] = score - entry_cost - INITIAL_COSTS[hand_count]
        for old_state in range(len(old_scores)):
            old_row, old_column = divmod(old_state, len(old_right))
            path_score = old_scores[old_state] + weight * score
            path_score -= left_costs[row, old_row] + right_costs[column, old_column]
            if not (old_left[old_row, IS_LOCALIZED] and old_right[old_column, IS_LOCALIZED]):
                path_score -= entry_cost
            if old_state == 0 or path_score > scores[state]:
                scores[state], backpointers[state] = path_score, old_state
    return scores - max(scores), backpointers


def _make_row(candidate: HandCandidate | None) -> tuple[float, ...]:
    if candidate is None:
        return ABSENT_ROW
    features = candidate.features
    detector_scores = features.detector_score, features.opposite_side_score
    return *candidate.box, candidate.score, *detector_scores, features.edge_distance, candidate.is_localized


def make_trellis_input(options: Options) -> TrellisInput:
    """Convert `options` to arrays. Mask overlaps are computed only for adjacent candidates."""
    left_options, right_options = options[Side.LEFT], options[Side.RIGHT]
    overlaps = np.zeros((len(left_options), len(right_options)))
    for row, left in enumerate(left_options):
        for column, right in enumerate(right_options):
            if left and right and left.box.normalized_distance(right.box) < ADJACENT_DISTANCE:
                overlaps[row, column] = left.segmentation.compute_mask_overlap(right.segmentation)
    rows = np.array([_make_row(candidate) for candidate in left_options + right_options], float)
    return TrellisInput(rows[: len(left_options)], rows[len(left_options) :], overlaps)


@dataclass(frozen=True, eq=False)
class TrellisColumn:
    """One frame of the trellis. States are the pairs of `candidates`, in row-major order, the left side first.

    `scores` has each state's best path score relative to the best state's, and `backpointers` the state of that path in
    the previous column.
    """

    candidates: Options
    inputs: TrellisInput
    scores: np.ndarray
    backpointers: np.ndarray
    best_index: int

    def get_assignment(self, index: int) -> Assignment:
        row, column = divmod(index, len(self.inputs.right))
        return {Side.LEFT: self.candidates[Side.LEFT][row], Side.RIGHT: self.candidates[Side.RIGHT][column]}


def viterbi_step(
    previous: TrellisColumn | None, options: Options, inputs: TrellisInput, seconds: float, costs: np.ndarray
) -> TrellisColumn:
    """Return the column of `options`, `seconds` after `previous`. `costs` is `AssociationCosts` as an array."""
    old, old_scores = (previous.inputs, previous.scores) if previous else (inputs, np.empty(0))
    scores, backpointers = _advance(old.left, old.right, old_scores, *inputs, seconds, costs)
    if previous:
        return TrellisColumn(options, inputs, scores, backpointers, int(scores.argmax()))
    # The bonus decides only this frame. In the path scores, it would start a track on weak clutter.
    has_hand = np.add.outer(inputs.left[:, SIZE], inputs.right[:, SIZE]).ravel() > 0
    return TrellisColumn(options, inputs, scores, backpointers, int((scores + costs[13] * has_hand).argmax()))


def backtrack_best_states(columns: list[TrellisColumn]) -> list[int]:
    """Return the state index in each of `columns` along the best path to the last one."""
    index, states = columns[-1].best_index, []
    for column in reversed(columns):
        states.append(index)
        index = column.backpointers.item(index)
    return states[::-1]
