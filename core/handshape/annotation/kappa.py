"""Cohen's kappa (DOI 10.1177/001316446002000104), with a confidence interval."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import NormalDist
from typing import NamedTuple

CONFIDENCE_LEVEL = 0.95
LabelPair = tuple[str | None, str | None]
ConfusionTable = Counter[LabelPair]


class Kappa(NamedTuple):
    """`lower` and `upper` bound the confidence interval. They are None if the data cannot estimate its width."""

    value: float
    lower: float | None
    upper: float | None


def estimate_kappa(pairs: Sequence[LabelPair], clusters: Sequence[Hashable] | None = None) -> Kappa | None:
    """Return kappa, or None if it is undefined: without `pairs`, or when both coders use one label throughout.

    The variance is that of the delta method, summed within `clusters`, one for each pair, since the handshapes of one
    sign are not independent. Without clusters it is the usual large-sample variance.
    """
    pair_count, first_counts, second_counts = len(pairs), *(Counter(pair[index] for pair in pairs) for index in (0, 1))
    chance_count = sum(count * second_counts[label] for label, count in first_counts.items())
    if chance_count == pair_count**2:
        return None
    equal_count = sum(first == second for first, second in pairs)
    value = (pair_count * equal_count - chance_count) / (pair_count**2 - chance_count)
    influences = [
        int(first == second) - (1 - value) * (second_counts[first] + first_counts[second]) / pair_count
        for first, second in pairs
    ]
    mean_influence, cluster_sums = sum(influences) / pair_count, defaultdict[Hashable, float](float)
    for cluster, influence in zip(clusters or range(pair_count), influences, strict=True):
        cluster_sums[cluster] += influence - mean_influence
    standard_error = math.hypot(*cluster_sums.values()) / (pair_count - chance_count / pair_count)
    if standard_error < 1e-9:  # one cluster, or perfect agreement
        return Kappa(value, None, None)
    margin = NormalDist().inv_cdf((1 + CONFIDENCE_LEVEL) / 2) * standard_error
    return Kappa(value, max(value - margin, -1), min(value + margin, 1))
