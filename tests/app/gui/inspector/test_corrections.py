"""Corrections, the cache, and exports."""

import csv
import os
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from handshape import Pin, Settings, Side, open_media
from handshape.config.manifest import write_manifest
from handshape.config.models import Models
from handshape.corrections import revisions, track_cache
from handshape.corrections.model import Corrections, get_video_corrections_path
from handshape.media.writer import write_video
from handshape.results import overlay
from handshape.results.overlay import HAND_COLORS
from handshape.storage.files import save_arrays
from handshape_app.gui.inspector import exporter
from support import scenes
from support.gui_driver import (
    LEFT_BUTTON,
    answer_file_dialog,
    click_button,
    drag_mouse,
    open_inspector,
    press_keys,
    select_menu_item,
    wait_for_frame,
    wait_until,
)


@pytest.fixture
def inspector(window, clip_path, tmp_path):
    return open_inspector(window, shutil.copy(clip_path, tmp_path / "signing.mp4"))


def wait_for_track(inspector):
    wait_until(lambda: inspector.tracking.is_up_to_date)
    return inspector.track


def map_to_canvas(inspector, x, y):
    return inspector.canvas.image_to_view.map(QPointF(x, y))


def test_dragging_a_hand_adds_a_pin_that_undo_reverts_exactly(window, inspector):
    press_keys(window, "Right", "Right")
    wait_for_frame(inspector, 2)
    before = inspector.track
    x, y, size = before[2].right.hand.box
    drag_mouse(inspector.canvas, map_to_canvas(inspector, x, y), map_to_canvas(inspector, x + 9, y - 6))
    assert wait_for_track(inspector)[2].right.hand.box == pytest.approx((x + 9, y - 6, size), abs=1.5)
    corner = np.array([x + 9, y - 6]) + size / 2
    drag_mouse(inspector.canvas, map_to_canvas(inspector, *corner), map_to_canvas(inspector, *corner + 5))
    assert wait_for_track(inspector)[2].right.hand.box.size == pytest.approx(size + 10, abs=3)
    assert (inspector.status_rows[Side.RIGHT].pinned_intervals, inspector.undo_stack.count()) == ([range(2, 3)], 2)
    press_keys(window, "End", "Ctrl+Z", "Ctrl+Z")
    for name in ("x", "size", "coefficients", "label"):
        np.testing.assert_array_equal(wait_for_track(inspector).right[name], before.right[name])
    assert (inspector.player.frame_index, Corrections.load(get_video_corrections_path(inspector.media.path))) == (
        2,
        Corrections(),
    )
    press_keys(window, "Ctrl+Shift+Z")
    assert wait_for_track(inspector)[2].right.hand.box.x == pytest.approx(x + 9, abs=1.5)


def test_a_click_on_a_hand_pins_nothing(inspector):
    QTest.mouseClick(
        inspector.canvas, LEFT_BUTTON, pos=map_to_canvas(inspector, *inspector.track[0].right.hand.box[:2]).toPoint()
    )
    assert inspector.undo_stack.count() == 0


def test_swapped_sides_propagate_and_survive_cache_deletion(window, inspector, home_directory):
    click_button(window, "Swap sides")
    assert all(state.left.hand and not state.right.hand for state in wait_for_track(inspector))
    wait_until(lambda: inspector.diagnostics.diagnostics and inspector.diagnostics.diagnostics.state.side is Side.LEFT)
    press_keys(window, "Ctrl+W")
    shutil.rmtree(home_directory / "cache")
    reopened = open_inspector(window, inspector.media.path)
    assert all(state.left.hand and not state.right.hand for state in reopened.track)
    select_menu_item(window, "Edit", "Remove this frame's pins")
    assert all(state.right.hand and not state.left.hand for state in wait_for_track(reopened))


def test_context_menu_places_a_hand_or_marks_it_absent(inspector):
    point = map_to_canvas(inspector, 300, 200).toPoint()
    for entry in ("Put the left hand here", "Mark the right hand absent"):
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, inspector.canvas.mapToGlobal(point))
        QApplication.sendEvent(inspector.canvas, event)
        select_menu_item(wait_until(QApplication.activePopupWidget), entry)
    state = wait_for_track(inspector)[0]
    assert (state.left.hand.box[:2], state.right.hand) == (pytest.approx((300, 200), abs=1), None)


def test_declaring_a_mirror_changes_the_sides_and_keeps_a_pin_on_its_hand(window, inspector):
    box = inspector.track[0].right.hand.box
    inspector.corrector.add_pin(Side.RIGHT, box)
    select_menu_item(window, "Edit", "Recorded as in a mirror")
    assert all(state.left.hand and not state.right.hand for state in wait_for_track(inspector))
    assert inspector.track.pins == (Pin(0, Side.LEFT, box),)


def test_hand_is_marked_absent_in_the_selection_until_that_pin_is_removed(window, inspector):
    assert not inspector.corrector.absent_range_actions[Side.RIGHT].isEnabled()
    inspector.timeline.select((5, 12))
    select_menu_item(window, "Edit", "In the selection, mark the right hand absent")
    assert [state.frame for state in wait_for_track(inspector) if not state.right.hand] == list(range(5, 13))
    press_keys(window, "Ctrl+W")
    reopened = open_inspector(window, inspector.media.path)
    assert reopened.status_rows[Side.RIGHT].pinned_intervals == [range(5, 13)]
    reopened.player.seek(9)
    wait_for_frame(reopened, 9)
    select_menu_item(window, "Edit", "Remove this frame's pins")
    assert all(state.right.hand for state in wait_for_track(reopened))


@pytest.fixture
def dialogue_path(tmp_path):
    """Signer 1 holds an L, and signer 2 a V."""
    pairs = zip(scenes.render_static_shape("L").frames[:8], scenes.render_static_shape("V/2", 0.3).frames, strict=False)
    write_video(path := tmp_path / "two.mp4", (replace(a, picture=np.hstack([a.picture, b.picture])) for a, b in pairs))
    return path


def test_each_person_is_followed_and_keeps_their_own_pins(window, dialogue_path):
    inspector = open_inspector(window, dialogue_path)
    selector = inspector.signers.selector
    wait_until(selector.isVisible, 60)
    for _ in range(2):
        QTest.keyClick(selector, Qt.Key.Key_Down)
    assert (selector.currentText(), set(wait_for_track(inspector).right["label"])) == ("Signer 2", {"V/2"})
    assert [overlay.caption for overlay in inspector.canvas.overlays] == ["signer 1, right: L", "right: V/2"]
    select_menu_item(window, "Edit", "Mark the right hand absent")
    QTest.keyClick(selector, Qt.Key.Key_Up)
    assert set(wait_for_track(inspector).right["label"]) == {"L"}
    wait_until(lambda: [overlay.caption for overlay in inspector.canvas.overlays] == ["right: L"], 60)
    press_keys(window, "Ctrl+Z", "Ctrl+W")
    reopened = open_inspector(window, dialogue_path)
    assert (reopened.signers.selector.currentText(), reopened.track[0].right.hand) == ("Signer 2", None)


def test_one_of_two_signers_is_chosen_by_region(window, dialogue_path):
    inspector = open_inspector(window, dialogue_path)
    click_button(window, "Signer")
    assert len(inspector.canvas.region_candidates) == 2
    QTest.mouseClick(inspector.canvas, LEFT_BUTTON, pos=map_to_canvas(inspector, 600, 100).toPoint())
    assert set(wait_for_track(inspector).right["label"]) == {"V/2"}
    click_button(window, "Signer")
    drag_mouse(inspector.canvas, map_to_canvas(inspector, 380, 298), map_to_canvas(inspector, 5, 2))
    assert set(wait_for_track(inspector).right["label"]) == {"L"}
    press_keys(window, "Ctrl+Z", "Ctrl+W")
    assert set(open_inspector(window, dialogue_path).track.right["label"]) == {"V/2"}


def test_corrections_of_a_newer_format_are_not_overwritten(window, clip_path):
    path = get_video_corrections_path(clip_path)
    path.parent.mkdir(parents=True)
    save_arrays(path, "handshape corrections", 99)
    before, inspector = path.read_bytes(), open_inspector(window, clip_path)
    assert "needs a newer handshape" in inspector.banner.text
    click_button(window, "Swap sides")
    assert path.read_bytes() == before


def test_a_track_is_cached_until_the_video_or_the_models_change(clip_path, tmp_path, home_directory, monkeypatch):
    def is_tracked(settings):
        reports = []
        track = revisions.load_corrected_track(path, settings, lambda *report: reports.append(report))
        assert track[3].right.hand.label == "L"
        return bool(reports)

    settings, path = Settings(), tmp_path / "short.mp4"
    write_video(path, scenes.render_static_shape("L").frames[:5])
    assert [is_tracked(settings), is_tracked(settings), is_tracked(replace(settings, shapes="all"))] == [1, 0, 0]
    os.utime(path, (1, 1))
    assert is_tracked(settings)
    (entry,) = home_directory.glob("cache/**/*.npz")
    entry.write_bytes(entry.read_bytes()[:500])
    assert is_tracked(settings)
    directory = shutil.copytree(settings.models.directory, tmp_path / "models")
    replace(settings.models.affsam, distortion_deviation=0.2).save(directory / "affsam.npz")
    write_manifest(directory, accepted_names=["dynamics.npz"])
    assert is_tracked(replace(settings, models=Models.load(directory)))
    assert not entry.exists()
    monkeypatch.setattr(track_cache, "MAX_CACHE_BYTES", 1)
    monkeypatch.setattr(track_cache, "EVICTION_INTERVAL_SECONDS", 0)
    write_video(path, scenes.render_static_shape("L").frames[:6])
    assert is_tracked(settings)
    assert len(list(home_directory.glob("cache/**/*.npz"))) == 1


def export_file(window, entry, path):
    window.inspector.banner.hide()
    select_menu_item(window, "File", "Export", entry)
    answer_file_dialog(window, path)
    return wait_until(lambda: window.inspector.banner.text)


def test_table_overlay_and_images_are_exported(window, inspector, tmp_path):
    select_menu_item(window, "Edit", "Mark the right hand absent")
    frames = len(wait_for_track(inspector))
    assert export_file(window, "The table", tmp_path / "hands") == f"Saved {tmp_path / 'hands.csv'}"
    rows = list(csv.DictReader((tmp_path / "hands.csv").read_text("utf-8").splitlines()))
    assert (len(rows), rows[1]["status"], rows[-1]["label"]) == (2 * frames, "absent", "L")

    export_file(window, "An overlay video", tmp_path / "overlay.mp4")
    overlay = list(open_media(tmp_path / "overlay.mp4").frames())
    marked = [(np.abs(frame.picture - np.array(HAND_COLORS[Side.RIGHT])).sum(2) < 60).sum() for frame in overlay]
    assert (len(marked), marked[0], marked[-1] > 100) == (frames, 0, True)

    press_keys(window, "End")
    wait_for_frame(inspector, frames - 1)
    wait_until(lambda: inspector.diagnostics.diagnostics.frame == frames - 1)
    for entry in ("this frame", "the timeline", "the panel"):
        export_file(window, f"An image of {entry}", tmp_path / f"{entry}.png")
        assert cv2.imread(tmp_path / f"{entry}.png").std() > 10
    frame = cv2.imread(tmp_path / "this frame.png", cv2.IMREAD_COLOR_RGB)
    assert frame.shape == (scenes.HEIGHT, scenes.WIDTH, 3)
    assert (frame == HAND_COLORS[Side.RIGHT]).all(2).any()


def test_export_never_overwrites_the_video_or_leaves_a_partial_file(window, inspector, tmp_path, monkeypatch):
    video, before = inspector.media.path, inspector.media.path.read_bytes()
    monkeypatch.setattr(exporter, "ask_for_file", lambda *arguments, saving: arguments[-1](target))
    target = video
    select_menu_item(window, "File", "Export", "An overlay video")
    assert ("is the file that is open" in inspector.banner.text, video.read_bytes()) == (True, before)

    target, draw = tmp_path / "overlay.mp4", overlay.draw_overlays
    monkeypatch.setattr(
        overlay, "draw_overlays", lambda *arguments: inspector.exporter._task.cancelled.wait(9) and draw(*arguments)
    )
    select_menu_item(window, "File", "Export", "An overlay video")
    click_button(inspector, "Cancel")
    wait_until(lambda: list(tmp_path.iterdir()) == [video])
