from types import SimpleNamespace

import pytest

from handshape import Box, Side
from handshape.tracking.clutter_removal import remove_static_clutter


def make_candidate(x=100.0, score=3.0, edge_distance=4.0, pinned=False):
    return SimpleNamespace(box=Box(x, 100, 20), score=score, edge_distance=edge_distance, pinned=pinned)


def count_remaining(candidates, other=None):
    path = [{Side.LEFT: candidate, Side.RIGHT: other} for candidate in candidates]
    remove_static_clutter(path)
    return sum(assignment[Side.LEFT] is not None for assignment in path)


STATIC_TRACK = [make_candidate()] * 5


def test_a_static_track_with_isolated_ends_is_removed():
    assert count_remaining([None, *STATIC_TRACK, None]) == 0


def test_clutter_directly_after_a_hand_elsewhere_is_removed_without_that_hand():
    assert count_remaining([make_candidate(300), make_candidate(300), *STATIC_TRACK, None]) == 2


@pytest.mark.parametrize("changes", [{"x": 120}, {"score": 7}, {"edge_distance": 0.5}, {"pinned": True}])
def test_a_track_that_moves_is_confident_ends_at_the_edge_or_is_pinned_is_kept(changes):
    assert count_remaining([None, *STATIC_TRACK, make_candidate(**changes), None]) == 6


def test_a_track_beside_the_other_hand_or_at_an_end_of_the_path_is_kept():
    assert count_remaining([None, *STATIC_TRACK, None], other=make_candidate(115)) == 5
    assert count_remaining([*STATIC_TRACK, None]) == count_remaining([None, *STATIC_TRACK]) == 5
