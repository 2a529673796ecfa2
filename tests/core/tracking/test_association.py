from types import SimpleNamespace

import numpy as np
import pytest

from handshape import Box, Side
from handshape.config.tracker_model import CandidateFeatures, load_tracker_model
from handshape.tracking.association import backtrack_best_states, make_trellis_input, viterbi_step
from handshape.tracking.candidates import HandCandidate

ZERO_FEATURES = CandidateFeatures(*[0.0] * len(CandidateFeatures._fields))


def make_candidate(x, score, detector_score=0.5, edge_distance=3.0, overlap=0.0):
    segmentation = SimpleNamespace(presence_logit=5.0, compute_mask_overlap=lambda _: overlap)
    features = ZERO_FEATURES._replace(detector_score=detector_score, edge_distance=edge_distance)
    return HandCandidate(segmentation, Box(x, 100, 40), score, features)


def associate(frames):
    """Return the live and the offline (left x, right x) for each frame's (left candidates, right candidates)."""
    columns, costs = [], np.array(load_tracker_model().costs)
    for left, right in frames:
        options = {Side.LEFT: [None, *left], Side.RIGHT: [None, *right]}
        previous = columns[-1] if columns else None
        columns.append(viterbi_step(previous, options, make_trellis_input(options), 1 / 30, costs))
    return [
        [
            tuple(candidate and candidate.box.x for candidate in column.get_assignment(state).values())
            for column, state in zip(columns, states, strict=True)
        ]
        for states in ([column.best_index for column in columns], backtrack_best_states(columns))
    ]


def test_one_hand_is_never_assigned_to_both_sides():
    frames = [([make_candidate(100, 3, 0.3, overlap=1)], [make_candidate(100, 6)])] * 20
    assert associate(frames) == [[(None, 100)] * 20] * 2


def test_two_separate_hands_are_both_assigned():
    assert associate([([make_candidate(200, 4)], [make_candidate(100, 4)])] * 3) == [[(200, 100)] * 3] * 2


def test_a_hand_survives_a_few_weak_frames():
    frames = [([], [make_candidate(100, score)]) for score in (5, 5, -1, -1, -1, 5)]
    assert associate(frames) == [[(None, 100)] * 6] * 2


def test_a_track_does_not_jump_to_a_briefly_better_candidate():
    steady = [], [make_candidate(100, 3)]
    frames = [steady] * 3 + [([], [make_candidate(100, 3), make_candidate(300, 5)])] + [steady] * 3
    assert associate(frames) == [[(None, 100)] * 7] * 2


def test_weak_clutter_never_accumulates_to_a_hand():
    score = 0.9 * load_tracker_model().costs.dead_zone
    live, offline = associate([([], [make_candidate(100, score)])] * 300)
    assert offline == [(None, None)] * 300
    assert live == [(None, 100)] + [(None, None)] * 299  # a first frame may be a photo, and gets `initial_bonus`


@pytest.mark.parametrize(("edge_distance", "is_delayed"), [(0.3, False), (3.0, True)])
def test_live_delays_a_hand_that_appears_away_from_the_edge_and_offline_does_not(edge_distance, is_delayed):
    live, offline = associate([([], [])] + [([], [make_candidate(100, 3, edge_distance=edge_distance)])] * 8)
    assert offline[1:] == [(None, 100)] * 8
    assert (live[1], live[-1]) == ((None, None if is_delayed else 100), (None, 100))
