from dataclasses import replace

import numpy as np
import pytest

from handshape import Box, Side
from handshape.signs.analysis import SignAnalyzer, find_signs
from handshape.signs.handshapes import SIDES, make_sign_hand, observe_hand
from handshape.signs.model import Location, SignType
from support.sign_tracks import (
    CLOSE,
    SCRIPTS,
    SEPARATE,
    SWEEP,
    TAP_CHIN,
    TAP_PALM,
    SignScript,
    make_isolated_track,
    make_states,
    make_track,
    states_to_track,
)

CLASPED = (0.1, 2.2, "5")


def get_intervals(signs):
    return np.array([(sign.start_time, sign.end_time) for sign in signs])


@pytest.mark.parametrize("options", [{}, {"frame_rate": 15}, {"frame_rate": 60}, {"rest": CLASPED}])
def test_strokes_exclude_rest_preparation_and_retraction(options):
    states, expected = make_states([0.5, TAP_CHIN, 0.9, SEPARATE, 0.9, SWEEP, 0.5], **options)
    signs = find_signs(states_to_track(states))
    assert get_intervals(signs) == pytest.approx(np.array(expected), abs=0.1)
    assert [sign.nondominant is not None for sign in signs] == [False, True, False]


def test_continuous_signing_is_split_at_transitions():
    states, expected = make_states([0.5, *SCRIPTS.values(), 0.5], transition_seconds=0.15)
    assert get_intervals(find_signs(states_to_track(states))) == pytest.approx(np.array(expected), abs=0.2)


def test_a_cut_separates_signs():
    states, _ = make_states([SWEEP, SWEEP], transition_seconds=0)
    states[24] = states[24]._replace(starts_shot=True)
    assert [sign.frames for sign in find_signs(states_to_track(states))] == [range(24), range(24, 48)]


@pytest.mark.parametrize("side", Side)
def test_the_dominant_hand_is_detected(side):
    (sign,) = find_signs(make_isolated_track(TAP_PALM, dominant=side))
    assert (sign.dominant.side, sign.nondominant.side) == (side, side.other)
    assert (sign.dominant.start.label, sign.nondominant.end.label) == ("V/2", "open B")
    assert sign.nondominant.side is side.other
    assert (sign.sign_type, sign.location) == (SignType.ASYMMETRICAL_DIFFERENT_HANDSHAPE, Location.HAND)
    assert (sign.selected_fingers, sign.flexion, sign.spread, sign.thumb_position) == ("im", "FullyOpen", "1", "Closed")


def test_a_handshape_change_has_its_own_frames_and_keeps_the_selected_fingers():
    (sign,) = find_signs(make_isolated_track(CLOSE))
    start, end = sign.dominant.start, sign.dominant.end
    assert (start.label, end.label, sign.selected_fingers) == ("5", "S", "imrp")
    assert start.frames.stop == end.frames.start == pytest.approx(1.2 * 30, abs=1)
    assert start.key_frame in start.frames
    assert end.key_frame in end.frames
    assert sign.dominant.trajectory.shape == (len(sign.frames), 2)


def test_a_key_frame_shows_the_estimated_shape_even_if_its_part_shows_another():
    analyzer = SignAnalyzer(track := make_isolated_track(CLOSE))
    (sign,), classifier = find_signs(track), track.settings.classifier
    observation = observe_hand(analyzer.frames, sign.frames, SIDES.index(sign.dominant.side), classifier)
    always_spread = np.diag([float(shape == "5") for shape in classifier.shapes])
    hand = make_sign_hand(analyzer.frames, observation, always_spread, classifier.shapes)
    assert hand.end.label == "5"
    assert hand.end.key_frame in sign.dominant.start.frames


def test_sign_type_and_location():
    signs = find_signs(make_track([0.5, TAP_CHIN, 0.5, SEPARATE, 0.5]))
    assert [(sign.sign_type, sign.location) for sign in signs] == [
        (SignType.ONE_HANDED, Location.HEAD),
        (SignType.SYMMETRICAL, Location.NEUTRAL),
    ]


def test_a_long_hold_is_one_sign_and_its_retraction_is_none():
    (sign,) = find_signs(make_isolated_track(SignScript([(1, 1, "L")] * 2, seconds=6)))
    assert sign.start_time == pytest.approx(0.8, abs=0.1)
    assert sign.dominant.start.label == "L"


def test_empty_scenes_photos_and_faceless_videos():
    assert find_signs(make_track([1.0])) == []
    states, expected = make_states([0.5, SWEEP, 0.5])
    (photo_sign,) = find_signs(states_to_track([states[30]._replace(frame=0, time=0.0)]))
    assert (photo_sign.frames, photo_sign.dominant.end.label) == (range(1), "Y")
    faceless = replace(states_to_track(states), faces=np.empty((0, 3)))
    assert get_intervals(find_signs(faceless)) == pytest.approx(np.array(expected), abs=0.1)


def test_an_interval_with_rest_gives_its_stroke():
    track = make_track([0.5, TAP_PALM, 2.0], face=Box(900, 300, 240))
    analyzer = SignAnalyzer(track)
    assert analyzer.describe_interval(range(-5, 999)).frames == analyzer.find_signs()[0].frames
    assert analyzer.describe_interval(range(70), Side.LEFT).dominant.start.label == "open B"
    assert analyzer.describe_hand(range(30, 31), Side.LEFT).end.frames == range(30, 31)
    assert analyzer.describe_interval(range(80, 100)) is None
    assert analyzer.describe_interval(range(900, 999)) is None
    assert analyzer.describe_hand(range(80, 100), Side.RIGHT) is None


def test_a_clip_trimmed_to_its_stroke_has_no_rest():
    (sign,) = find_signs(make_track([TAP_PALM]))
    assert sign.nondominant.start.label == "open B"
    descent = SignScript([(0.8, y, "Y") for y in (1.1, 1.1, 1.9, 1.9)])
    assert [sign.frames for sign in find_signs(make_track([descent]))] == [range(24)]


def test_a_motionless_raised_hand_is_idle():
    states, expected = make_states([0.5, SWEEP, 0.5])
    chin_states, _ = make_states([SignScript([(0.2, 0.5, "S")] * 2, seconds=3)], Side.LEFT)
    (sign,) = find_signs(states_to_track([a._replace(left=b.left) for a, b in zip(states, chin_states, strict=False)]))
    assert (sign.dominant.side, sign.nondominant) == (Side.RIGHT, None)
    assert get_intervals([sign]) == pytest.approx(np.array(expected), abs=0.1)
