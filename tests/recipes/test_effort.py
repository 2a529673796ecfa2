import pytest

from recipes.effort import scale_count, select_evenly, split_into_shards


@pytest.mark.parametrize(("effort", "expected"), [(1, 1000), (3, 3000), (0.01, 10), (1e-9, 4)])
def test_scale_count_is_proportional_above_the_minimum(effort, expected):
    assert scale_count(1000, effort, minimum=4) == expected


@pytest.mark.parametrize(
    ("effort", "minimum", "expected"), [(0.5, 1, "aceg"), (0.001, 2, "ae"), (3, 1, "abcdefgh"), (0.1, 99, "abcdefgh")]
)
def test_select_evenly_spans_the_items_without_repeats(effort, minimum, expected):
    assert select_evenly("abcdefgh", effort, minimum) == list(expected)


@pytest.mark.parametrize(("count", "expected"), [(0, []), (3, [3]), (20, [10, 10]), (21, [10, 10, 1])])
def test_shard_sizes_sum_to_the_count(count, expected):
    assert split_into_shards(count, 10) == expected
