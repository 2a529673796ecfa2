"""The distance between sign templates, scaled so that a difference of distances is a log likelihood ratio.

Each feature block contributes its Euclidean distance times a weight. Blocks with a value at each step are summed into
one cost matrix and aligned by dynamic time warping; blocks of the whole sign are added to the result. The two hands
are aligned separately, so that an alternating sign matches in either phase.
recipes/calibration/sign_parameters.py fits the weights.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from handshape.signs.dtw import compute_dtw_distances
from handshape.signs.features import compute_feature_blocks
from handshape.signs.templates import SignTemplate

BLOCK_WEIGHTS = {
    "descriptor": 4.12,
    "mean_descriptor": 3.39,
    "position": 1.2,
    "trajectory": 1.25,
    "direction": 1.54,
    "extent": 0.37,
    "path_length": 0.38,
    "tip_position": 0.95,
    "tip_mean_x": 1.14,
    "tip_top_y": 0.67,
    "tip_direction": 3.02,
    "palm_normal": 0.6,
    "fingertips": 0.32,
    "pose_variation": 0.41,
}
UNKNOWN_COUNT_MISMATCH = 0.3  # the fraction of the penalty at which the number of hands is no evidence
BATCH_SIZE = 256  # templates whose cost matrices fit in the processor's cache


@dataclass(frozen=True, eq=False)
class MatchingParameters:
    """All values but the weights are in units of distance."""

    block_weights: Mapping[str, float] = field(default_factory=lambda: BLOCK_WEIGHTS)
    warp_penalty: float = 0.5
    nondominant_weight: float = 0.35
    neutral_distance: float = 13.4  # at which two hands are no evidence for or against being one sign
    hand_count_penalty: float = 1.7
    hand_swap_penalty: float = 0.5


MATCHING_PARAMETERS = MatchingParameters()


def compute_hand_blocks(templates: Sequence[SignTemplate], role: int) -> dict[str, np.ndarray]:
    """Return the feature blocks of the dominant hands (`role` 0) or the nondominant ones (1)."""
    return compute_feature_blocks(
        np.array([template.positions[:, role] for template in templates]),
        np.array([template.keypoints[:, role] for template in templates]),
        np.array([template.descriptors[:, role] for template in templates]),
    )


def augment_block(block: np.ndarray) -> np.ndarray:
    """Append each vector's squared norm and 1, so that one matrix product gives squared distances."""
    norms = (block**2).sum(-1, keepdims=True)
    return np.concatenate([block, norms, np.ones_like(norms)], -1)


def compute_block_costs(augmented: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Return the Euclidean distances (n, steps, m) from an `augmented` block (n, steps, k + 2) to `query` (m, k)."""
    factors = np.column_stack([-2 * query, np.ones(len(query), np.float32), (query**2).sum(1)])
    squares = augmented.reshape(-1, augmented.shape[-1]) @ factors.T
    return np.sqrt(np.abs(squares, out=squares), out=squares).reshape(*augmented.shape[:2], len(query))


class _HandIndex:
    """The weighted feature blocks of one role's hands."""

    def __init__(self, templates: Sequence[SignTemplate], role: int, parameters: MatchingParameters) -> None:
        self._warp_penalty, self._batches = parameters.warp_penalty, []
        for start in range(0, len(templates), BATCH_SIZE):
            blocks = _weight_blocks(templates[start : start + BATCH_SIZE], role, parameters)
            self._batches.append([augment_block(block) for block in blocks])

    def compute_distances(self, query: Sequence[np.ndarray]) -> np.ndarray:
        distances = [np.empty(0, np.float32)]
        for batch in self._batches:
            totals: dict[int, np.ndarray] = {}  # by the number of steps
            for block, query_block in zip(batch, query, strict=True):
                costs = compute_block_costs(block, query_block[0])
                if (total := totals.setdefault(block.shape[1], costs)) is not costs:
                    total += costs
            distances.append(np.sum([compute_dtw_distances(total, self._warp_penalty) for total in totals.values()], 0))
        return np.concatenate(distances)


def _weight_blocks(templates: Sequence[SignTemplate], role: int, parameters: MatchingParameters) -> list[np.ndarray]:
    blocks = compute_hand_blocks(templates, role)
    return [np.float32(weight) * blocks[name] for name, weight in parameters.block_weights.items()]


class TemplateMatcher:
    """Compares a query with each of `templates`. Immutable, and safe to share between threads."""

    def __init__(self, templates: Sequence[SignTemplate], parameters: MatchingParameters = MATCHING_PARAMETERS) -> None:
        self._parameters = parameters
        self._is_two_handed = np.array([template.hand_count == 2 for template in templates], bool)
        self._is_hand_count_known = np.array([template.is_hand_count_known for template in templates], bool)
        self._dominant = _HandIndex(templates, 0, parameters)
        self._nondominant = _HandIndex([template for template in templates if template.hand_count == 2], 1, parameters)

    def compute_distances(self, query: SignTemplate) -> np.ndarray:
        """Return the distance (n,) to each template. Either hand of a two-handed `query` may be the dominant one."""
        parameters = self._parameters
        hands = [_weight_blocks([query], role, parameters) for role in range(query.hand_count)]
        distances = np.array([self._dominant.compute_distances(hand) for hand in hands])
        if query.hand_count == 2:
            other_distances = np.array([self._nondominant.compute_distances(hand) for hand in reversed(hands)])
            evidence = parameters.nondominant_weight * (other_distances - parameters.neutral_distance)
            distances[:, self._is_two_handed] += evidence
            distances[1] += parameters.hand_swap_penalty
        mismatches = np.where(
            self._is_hand_count_known, self._is_two_handed != (query.hand_count == 2), UNKNOWN_COUNT_MISMATCH
        )
        return distances.min(0) + parameters.hand_count_penalty * mismatches
