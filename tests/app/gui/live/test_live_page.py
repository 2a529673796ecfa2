import itertools
import threading
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from handshape import Box, Profile, Settings, Side, Tracker, open_media, track_frames
from handshape.affsam.adaptation import AdaptationResult
from handshape.config.profiles import profile_path
from handshape_app.gui.live import enrollment, example_collector, page, pipeline, source_box
from handshape_app.gui.live.fingerspelling import FingerspellingDecoder
from handshape_app.gui.live.sources import make_file_source
from handshape_resources import DEMO_CLIP_PATH
from support import scenes
from support.gui_driver import (
    FakeCapture,
    click_button,
    find_overlay_x,
    grab_pixels,
    press_keys,
    select_menu_item,
    wait_until,
)


@pytest.fixture
def connect_camera(monkeypatch):
    """Connects a mock camera that shows a static L for `count` frames (None: forever), or that is `refused`."""

    def connect(count=None, refused=False):
        image = scenes.render_static_shape("L").frames[0].picture
        camera = FakeCapture(None if refused else itertools.islice(itertools.repeat(image), count))
        monkeypatch.setattr(cv2, "VideoCapture", lambda number, _: setattr(camera, "number", number) or camera)
        return camera

    return connect


@pytest.fixture
def live_window(window, connect_camera):
    """A window whose camera shows an L."""
    connect_camera()
    press_keys(window, "Ctrl+1")
    wait_for_label(window, "L")
    return window


def wait_for_label(window, name):
    wait_until(lambda: window.live_page.panels[Side.RIGHT].card.name_label.text() == name)


def test_hand_is_overlaid_labeled_plotted_and_spelled(live_window):
    live, right = live_window.live_page, live_window.live_page.panels[Side.RIGHT]
    wait_until(lambda: live.transcript_label.text() == "L" and "frames per second" in live.frame_rate_label.text())
    assert "ms latency" in live.frame_rate_label.text()
    assert not right.card.icon_label.pixmap().isNull()
    assert [bar.highlighted for bar in right.card.score_chart.bars] == [True, False, False]
    assert np.isfinite(right.history).all(axis=1).sum() > 3
    assert all(grab_pixels(tile).std() > 10 for tile in (right.sa_image_tile, right.reconstruction_tile))
    assert all(np.isfinite(curve.yData).any() for curve in (right.plot.fit_curve, right.plot.prediction_curve))
    assert live.panels[Side.LEFT].status_label.text() == "not in view"
    click_button(live, "Copy")
    assert QGuiApplication.clipboard().text() == "L"
    press_keys(live_window, "Backspace")
    assert live.transcript_label.text() == ""


def test_spelling_uses_the_letters_whatever_the_shape_set(open_window, connect_camera):
    window = open_window(shapes=["B", "5"])
    connect_camera()
    press_keys(window, "Ctrl+1")
    wait_until(lambda: window.live_page.transcript_label.text() == "L")
    assert {bar.name for bar in window.live_page.panels[Side.RIGHT].card.score_chart.bars} == {"B", "5"}


def test_the_mirror_changes_no_side_and_no_recording(live_window, home_directory):
    live = live_window.live_page
    assert find_overlay_x(live.view, Side.RIGHT) > 0.55
    assert not (home_directory / "videos").exists()
    press_keys(live_window, "Ctrl+R")
    wait_until(lambda: live.view.recording_time_text == "0:01")
    select_menu_item(live_window, "View", "Show the camera as in a mirror")
    wait_until(lambda: find_overlay_x(live.view, Side.RIGHT) < 0.45)
    click_button(live_window, "Stop and inspect")
    inspector = wait_until(lambda: live_window.inspector)
    assert [inspector.media.path] == list(home_directory.glob("videos/**/*.*"))
    assert str(inspector.media.path) in inspector.banner.text
    assert live.pipeline is None
    wait_until(lambda: inspector.track)
    assert set(inspector.track.right["label"]) == {"L"}
    assert np.all(inspector.track.right["x"] < 0.45 * scenes.WIDTH)


@pytest.mark.parametrize("ending", ["unplugged", "closed"])
def test_an_interrupted_recording_is_kept(live_window, home_directory, ending):
    click_button(live_window, "Record")
    wait_until(lambda: live_window.live_page._recorder.duration_seconds > 0.2)
    if ending == "closed":
        live_window.close()
    else:
        cv2.VideoCapture(0, 0).images = iter([])
        wait_until(lambda: "is saved as" in live_window.banner.text)
    (path,) = home_directory.glob("videos/**/*.*")
    assert open_media(path).times[-1] > 0.2


def test_camera_is_selected_by_name_and_released_for_the_inspector(open_window, connect_camera, monkeypatch):
    monkeypatch.setattr(source_box, "list_cameras", lambda: {0: "Built-in", 2: "<b>Desk</b>"})
    window, camera = open_window(), connect_camera()
    box = window.live_page.source_box
    wait_until(lambda: box.count() == 3)
    box.setCurrentIndex(0)
    QTest.keyClick(box, Qt.Key.Key_Down)
    wait_for_label(window, "L")
    assert (camera.number, window.live_page.caption_label.text()) == (2, "<b>Desk</b>")
    assert window.live_page.caption_label.textFormat() == Qt.TextFormat.PlainText
    click_button(window, "Inspector")
    wait_until(lambda: camera.released)
    window.close()
    reopened, camera = open_window(), connect_camera()
    reopened.live_page.open_camera(demo_if_none=True)
    wait_for_label(reopened, "L")
    wait_until(lambda: (camera.number, reopened.live_page.caption_label.text()) == (2, "<b>Desk</b>"))


def test_camera_is_released_before_it_is_reopened(live_window, monkeypatch):
    first, was_free = cv2.VideoCapture(0, 0), []
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: was_free.append(first.released) or FakeCapture(first.images))
    press_keys(live_window, "Ctrl+1")
    assert wait_until(lambda: was_free) == [True]


def test_without_a_camera_the_demo_plays(window, connect_camera):
    connect_camera(refused=True)
    window.live_page.open_camera(demo_if_none=True)
    wait_until(lambda: window.live_page.view.overlays)
    assert "demo clip" in window.live_page.caption_label.text()


@pytest.mark.parametrize(
    ("failure", "expected_message"),
    [({"refused": True}, "plugged in"), ({"count": 0}, "other program"), ({"count": 3}, "cable")],
)
def test_refused_busy_or_unplugged_camera_shows_the_cause(window, connect_camera, failure, expected_message):
    connect_camera(**failure)
    press_keys(window, "Ctrl+1")
    wait_until(lambda: expected_message in window.live_page.view.message)
    connect_camera()
    click_button(window, "Try again")
    wait_for_label(window, "L")


def test_unresponsive_camera_shows_a_message_and_blocks_nothing(window, connect_camera, monkeypatch):
    monkeypatch.setattr(page, "SLOW_SOURCE_SECONDS", 0.3)
    camera = connect_camera()
    camera.ready.clear()
    press_keys(window, "Ctrl+1")
    wait_until(lambda: "is not responding" in window.live_page.view.message)
    press_keys(window, "Ctrl+2")
    wait_until(lambda: window.live_page.view.overlays)
    camera.ready.set()
    wait_until(lambda: camera.released)
    assert window.live_page.caption_label.text() == "Demo clip"


def test_a_slow_tracker_is_always_given_the_newest_frame(window, clip_path, monkeypatch):
    read, lags, step = [], [], Tracker.step

    def step_slowly(tracker, frame):
        lags.append((frame.index, read[-1] - frame.index))
        time.sleep(0.1)
        return step(tracker, frame)

    def iter_logged_frames(stop):
        for frame in make_file_source(clip_path).frames(stop):
            read.append(frame.index)
            yield frame

    monkeypatch.setattr(Tracker, "step", step_slowly)
    window.open_source(replace(make_file_source(clip_path), frames=iter_logged_frames))
    wait_until(lambda: len(lags) > 12)
    assert lags[-1][0] > 30  # the clip has looped, and most frames were dropped
    assert np.median([lag for _, lag in lags[-5:]]) <= 1


def test_video_continues_while_the_tracker_compiles(window, clip_path, monkeypatch):
    compiled, step = threading.Event(), Tracker.step
    monkeypatch.setattr(pipeline, "STALL_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(Tracker, "step", lambda *arguments: compiled.wait(20) and step(*arguments))
    window.open_source(make_file_source(clip_path))
    view = window.live_page.view
    wait_until(lambda: view.status_text == page.WARM_UP_MESSAGE)
    assert window.live_page.panels[Side.RIGHT].status_label.text() == ""
    first = view.image
    wait_until(lambda: view.image is not first)
    compiled.set()
    wait_for_label(window, "L")


def test_a_shape_is_taught_by_holding_it_and_can_be_forgotten(live_window, open_window):
    press_keys(live_window, "Ctrl+T")
    assert not live_window.live_page.wizard.start_button.isEnabled()
    QTest.keyClicks(live_window.focusWidget(), "<i>gun & co")
    press_keys(live_window, "Return")
    (collector,) = live_window.live_page.wizard._pending
    wait_for_label(live_window, "<i>gun & co")
    assert not live_window.live_page.panels[Side.RIGHT].card.icon_label.pixmap().isNull()
    live_window.close()
    taught = Profile.load(profile_path())
    assert (taught.labels, len(collector.examples) > 3) == (("<i>gun & co",), True)
    # The mock camera repeats one image, and a profile stores identical examples once.
    distinct_images = {example.image.tobytes() for example in collector.examples}
    assert {example.image.tobytes() for example in taught.examples} == distinct_images

    reopened = open_window()
    select_menu_item(reopened, "Shapes", "Forget the examples of", "<i>gun")
    reopened.app_state.flush()
    assert not Profile.load(profile_path()).examples
    click_button(reopened, "Undo")
    reopened.app_state.flush()
    assert len(Profile.load(profile_path()).examples) == len(taught.examples)


def test_cancelled_enrollment_stores_nothing(live_window):
    click_button(live_window, "Teach a shape")
    QTest.keyClicks(live_window.focusWidget(), "mine")
    click_button(live_window, "Start")
    press_keys(live_window, "Escape")
    assert live_window.live_page.wizard.isHidden()
    live_window.close()
    assert not profile_path().exists()


@pytest.mark.parametrize("has_gain", [True, False])
def test_adaptation_is_reported_and_stores_no_wrongly_made_shape(live_window, monkeypatch, has_gain):
    monkeypatch.setattr(AdaptationResult, "has_gain", has_gain)
    live_window.live_page.wizard.adaptation_evaluated.connect((results := []).append)
    monkeypatch.setattr(enrollment, "COUNTDOWN_SECONDS", 0)
    monkeypatch.setattr(example_collector, "CAPTURE_SECONDS", 1.0)
    monkeypatch.setattr(example_collector, "SAMPLE_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(enrollment, "ADAPTATION_SHAPES", ("C", "L", "5", "L"))
    click_button(live_window, "Adapt to me")
    assert live_window.live_page.wizard.title_label.text() == "1 of 4:  Make C"
    click_button(live_window, "Skip")
    wait_until(lambda: live_window.live_page.banner.text, timeout_seconds=60)  # it competes with the live tracker
    (result,), report = results, live_window.live_page.adaptation_report
    assert (live_window.live_page.banner.text, report.isVisible()) == (result.describe(), True)
    assert ("gained nothing" in result.describe(), "no gain" in report.title_labels[1].text()) == (not has_gain,) * 2
    assert all(grab_pixels(tile).std() > 5 for tiles in report.tiles for tile in tiles)
    live_window.app_state.flush()
    profile = Profile.load(profile_path())
    assert profile.labels == ("L",)
    assert np.linalg.det(profile.adaptation) == pytest.approx(1) if has_gain else profile.adaptation is None
    select_menu_item(live_window, "Shapes", "Forget the adaptation")
    assert (live_window.app_state.settings.profile.adaptation, live_window.app_state.settings.profile.examples) == (
        None,
        (),
    )


def test_collector_restarts_when_the_hand_is_lost_or_moves():
    frame, settings = scenes.render_static_shape("L").frames[0], Settings()
    state, collector = Tracker().step(frame), example_collector.ExampleCollector("L", "")
    moved = replace(state.right, hand=replace(state.right.hand, box=Box(300, 100, 50)))
    progress = []
    for timestamp, right in ((0, state.right), (0.4, state.right), (1.5, state.right), (1.9, state.right), (2, moved)):
        collector.process_frame(replace(frame, time=timestamp), state._replace(right=right), settings)
        progress.append(collector.progress)
    assert progress == pytest.approx([0, 0.2, 0, 0.2, 0])
    assert len(collector.examples) == 1


def test_the_demo_spells_hello_and_two_raised_hands_spell_nothing():
    for start, stop, text in ((0, 165, "HELLO"), (250, 280, "")):
        decoder = FingerspellingDecoder()
        for state in track_frames(itertools.islice(open_media(DEMO_CLIP_PATH).frames(start), stop - start), "live"):
            decoder.update(state)
        assert decoder.text == text
