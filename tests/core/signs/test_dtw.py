import numpy as np
import pytest

from handshape.signs.dtw import compute_dtw_distances, compute_subsequence_distances


def compute_costs(first, second):
    return abs(np.subtract.outer(first, second)).astype(np.float32)


def test_a_time_warp_costs_only_its_penalty():
    costs = compute_costs([0, 1, 1, 2], [0, 0, 1, 2])[None]
    assert compute_dtw_distances(costs, 0.0) == [0]
    assert compute_dtw_distances(costs, 0.4) == pytest.approx([2 * 0.4 / 8])
    assert compute_dtw_distances(costs, 100.0) == pytest.approx([np.diag(costs[0]).mean()])


def test_a_subsequence_is_found_at_another_speed():
    distances, starts = compute_subsequence_distances(compute_costs([9, 9, 1, 1.5, 2, 2.5, 3, 9], [1, 2, 3]), 1.0)
    assert (starts[distances.argmin()], distances.argmin(), distances.min()) == (2, 6, 0)
