"""Sign recognition on the live page, with a mock tracker that replays synthetic states."""

from queue import Empty, SimpleQueue
from threading import Semaphore

import numpy as np
import pytest
from PySide6.QtTest import QTest

from handshape import Frame, Tracker
from handshape.signs.dictionary import SignDictionary, get_user_dictionary_path
from handshape_app.gui.live import sign_enrollment
from handshape_app.gui.live.sources import FrameSource
from support.gui_driver import click_button, press_keys, select_menu_item, wait_until
from support.sign_tracks import SWEEP, TAP_CHIN, make_states

IMAGE = np.random.default_rng(0).integers(0, 255, (480, 640, 3), np.uint8)


@pytest.fixture
def perform_sign(monkeypatch):
    """Returns a function that plays one sign, between rests, on a window's live page. No frame is dropped."""
    pending_states, states, is_tracker_idle = SimpleQueue(), [], Semaphore()

    def iter_frames(stop):
        while not stop.is_set():
            try:
                state = pending_states.get(timeout=0.02)
            except Empty:
                continue
            while not is_tracker_idle.acquire(timeout=0.02):
                if stop.is_set():
                    return
            states.append(state._replace(frame=len(states), time=len(states) / 30))
            yield Frame(IMAGE, states[-1].frame, states[-1].time)

    def perform(window, script=None, seed=0):
        if window.live_page.pipeline is None:
            window.open_source(FrameSource(0, "mock", iter_frames))
            wait_until(lambda: window.app_state.sign_library.dictionary is not None)
        for state in make_states([0.3, script, 0.9] if script else [0.1], seed=seed)[0]:
            pending_states.put(state)
        wait_until(pending_states.empty, 60)

    monkeypatch.setattr(Tracker, "step", lambda _, frame: is_tracker_idle.release() or states[frame.index])
    monkeypatch.setattr(sign_enrollment, "COUNTDOWN_MS", 0)
    return perform


def teach_sign(window, perform_sign, gloss, script):
    perform_sign(window)
    click_button(window, "Teach a sign")
    QTest.keyClicks(window.focusWidget(), gloss)
    press_keys(window, "Return")
    wait_until(lambda: window.live_page.sign_enrollment.request)
    perform_sign(window, script)
    return wait_until(lambda: window.live_page.banner.text)


def test_taught_sign_is_recognized_at_once_saved_and_can_be_forgotten(open_window, perform_sign):
    window = open_window(shapes="all")
    sign_line = window.live_page.sign_line
    assert teach_sign(window, perform_sign, "<b>MINE", TAP_CHIN).startswith("Learned <b>MINE.")
    perform_sign(window, TAP_CHIN, seed=1)
    wait_until(lambda: sign_line.gloss_label.text() == "<b>MINE")
    assert sign_line.description_label.text() == "W/6  ·  one-handed  ·  head"
    perform_sign(window, SWEEP)
    wait_until(lambda: sign_line.description_label.text().startswith("Y"))
    assert sign_line.gloss_label.text() != "<b>MINE"
    assert SignDictionary.load(get_user_dictionary_path()).glosses == ("<b>MINE",)

    select_menu_item(window, "Shapes", "Forget the sign", "<b>MINE")
    wait_until(lambda: "<b>MINE" not in window.app_state.sign_library.dictionary.glosses)
    click_button(window.banner, "Undo")
    window.close()
    assert SignDictionary.load(get_user_dictionary_path()).glosses == ("<b>MINE",)


def test_damaged_user_dictionary_is_reported_and_not_overwritten(open_window, perform_sign):
    (path := get_user_dictionary_path()).parent.mkdir(parents=True)
    path.write_bytes(b"damaged")
    window = open_window()
    assert teach_sign(window, perform_sign, "MINE", SWEEP).startswith("Your signs could not be saved")
    assert (path.name in window.banner.text, path.read_bytes()) == (True, b"damaged")
    path.unlink()
    click_button(window, "Try again")
    wait_until(lambda: "MINE" in window.app_state.sign_library.dictionary.glosses)


def test_invalid_gloss_is_explained_and_a_cancelled_request_stores_nothing(window, perform_sign):
    enrollment = window.live_page.sign_enrollment
    perform_sign(window)
    click_button(window, "Teach a sign")
    QTest.keyClicks(window.focusWidget(), "A|B")
    assert ("'|'" in enrollment.hint_label.text(), enrollment.start_button.isEnabled()) == (True, False)
    enrollment.gloss_edit.setText("A")
    click_button(window, "Start")
    wait_until(lambda: enrollment.request)
    press_keys(window, "Escape")
    perform_sign(window, SWEEP)
    wait_until(window.live_page.sign_line.gloss_label.text)
    window.close()
    assert not get_user_dictionary_path().exists()
