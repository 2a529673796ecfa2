import numpy as np
import pytest

from handshape import HandshapeError
from handshape.signs.analysis import find_signs
from handshape.signs.dictionary import SignDictionary
from handshape.signs.live import LiveSignRecognizer
from support.sign_tracks import SCRIPTS, SEPARATE, SETTINGS, SWEEP, TAP_CHIN, SignScript, make_states, states_to_track

IMAGE = np.zeros((480, 640, 3), np.uint8)


def run_recognizer(recognizer, states, image=None):
    """Return each sign with the time at which it was reported."""
    return [(sign, state.time) for state in states for sign in recognizer.update(state, image)]


@pytest.mark.parametrize("rest", [(0.7, 3.2, "5"), (0.1, 2.2, "5")])
def test_signs_are_reported_once_as_the_hands_come_to_rest(rest):
    states, _ = make_states([0.5, TAP_CHIN, 1.0, SEPARATE, 12.0, SWEEP, 1.0], rest=rest)
    reports = run_recognizer(LiveSignRecognizer(SETTINGS), states)
    assert [sign.frames for sign, _ in reports] == [sign.frames for sign in find_signs(states_to_track(states))]
    assert len(reports) == 3
    assert all(time - sign.end_time < 0.8 for sign, time in reports)


def test_a_hand_that_stays_raised_is_reported_once():
    states, _ = make_states([0.5, SignScript([(1, 1, "L")] * 2, seconds=10), 1.0])
    ((sign, time),) = run_recognizer(LiveSignRecognizer(SETTINGS), states)
    assert sign.dominant.start.label == "L"
    assert time < 3.2


def test_continuous_signing_is_reported_before_it_ends():
    states, expected = make_states([0.5, *SCRIPTS.values(), *SCRIPTS.values()], transition_seconds=0.15)
    recognizer = LiveSignRecognizer(SETTINGS)
    signs = [sign for sign, _ in run_recognizer(recognizer, states)]
    assert len(signs) >= 4
    assert recognizer.is_signing
    intervals = [(sign.start_time, sign.end_time) for sign in signs + recognizer.flush()]
    assert np.array(intervals) == pytest.approx(np.array(expected), abs=0.2)


def test_dropped_frames_keep_their_numbers():
    states, ((start, end),) = make_states([0.5, SWEEP, 1.0])
    ((sign, _),) = run_recognizer(LiveSignRecognizer(SETTINGS), states[::2])
    assert (sign.frames.start, sign.frames.stop) == pytest.approx((30 * start, 30 * end), abs=3)
    assert len(sign.dominant.trajectory) == len(sign.frames)
    assert sign.dominant.start.key_frame in sign.frames


def test_a_recorded_sign_is_recognized_at_once():
    recognizer = LiveSignRecognizer(SETTINGS, SignDictionary())
    ((sign, _),) = run_recognizer(recognizer, make_states([0.5, SEPARATE, 1.0])[0], IMAGE)
    recognizer.dictionary = recognizer.dictionary.with_entries([recognizer.make_entry(sign, "mine")])
    reports = run_recognizer(recognizer, make_states([0.5, TAP_CHIN, 1.0, SEPARATE, 1.0], seed=1)[0])
    assert [sign.gloss for sign, _ in reports] == ["", "mine"]
    with pytest.raises(HandshapeError, match="not available"):
        recognizer.make_entry(reports[-1][0], "without images")
