"""The inspector's row and panel of signs, on a synthetic track."""

import csv

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog

from handshape import Frame, Settings, SignDictionary, make_entry, renamed
from handshape.corrections.revisions import Revision
from handshape.media.writer import write_video
from handshape_app.gui.inspector import tracking_controller
from support.gui_driver import (
    LEFT_BUTTON,
    answer_file_dialog,
    click_button,
    grab_pixels,
    open_inspector,
    press_keys,
    select_menu_item,
    wait_for_frame,
    wait_until,
)
from support.sign_tracks import SEPARATE, TAP_CHIN, make_states, states_to_track


@pytest.fixture
def inspector(window, tmp_path, monkeypatch):
    states, _ = make_states([0.3, TAP_CHIN, 0.6, SEPARATE, 0.3])
    image = np.full((480, 640, 3), 90, np.uint8)
    write_video(path := tmp_path / "signs.mp4", (Frame(image, state.frame, state.time) for state in states))
    monkeypatch.setattr(tracking_controller, "build_revision", lambda *_, **__: Revision(states_to_track(states, path)))
    inspector = open_inspector(window, path)
    wait_until(lambda: inspector.signs.signs, 60)
    return inspector


def click_sign(inspector, index):
    row, frames = inspector.signs.row, inspector.signs.signs[index].frames
    QTest.mouseClick(row, LEFT_BUTTON, pos=row.get_frames_rect(frames[0], frames[-1]).center().toPoint())
    wait_for_frame(inspector, inspector.player.frame_index)
    return frames


def test_clicked_sign_is_selected_described_and_its_trajectory_is_drawn(window, inspector):
    frames, panel = click_sign(inspector, 1), inspector.signs.panel
    assert (inspector.timeline.selection, inspector.panels.currentWidget()) == ((frames[0], frames[-1]), panel)
    fields = {title: label.text() for title, label in panel.field_labels.items()}
    assert (fields["Sign type"], fields["Dominant"][-3:]) == ("symmetrical or alternating", ": L")
    with_trajectory = grab_pixels(inspector.canvas)
    inspector.panels.setCurrentIndex(0)
    assert (grab_pixels(inspector.canvas) != with_trajectory).any(axis=2).sum() > 200
    press_keys(window, "Home", "Alt+PgDown")
    assert inspector.player.frame_index == inspector.signs.signs[0].frames.start
    inspector.panels.setCurrentWidget(panel)
    assert panel.field_labels["Location"].text() == "head"
    inspector.set_blind(True)
    assert not panel.match_chart.isVisible()


def test_sign_added_to_the_dictionary_is_glossed_and_exported(window, inspector, monkeypatch, tmp_path):
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("MINE", True))
    click_sign(inspector, 0)
    click_button(inspector, "Add to my dictionary…")
    wait_until(lambda: inspector.signs.panel.gloss_label.text() == "MINE", 60)
    assert inspector.signs.panel.match_chart.bars[0].name == "MINE"
    select_menu_item(window, "File", "Export", "The signs")
    answer_file_dialog(window, path := tmp_path / "signs.csv")
    wait_until(lambda: inspector.banner.text == f"Saved {path}")
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    assert [row["gloss"] == "MINE" for row in rows] == [True, False]


def test_selected_dictionary_replaces_the_shipped_one_and_is_remembered(window, open_window, inspector, tmp_path):
    def open_dictionary(path):
        select_menu_item(window, "Shapes", "Sign dictionary", "Open")
        answer_file_dialog(window, path)

    def get_glosses():
        return [match.gloss for match in inspector.signs.signs[0].matches]

    SignDictionary([make_entry(inspector.track, inspector.signs.signs[0], "книга")]).save(tmp_path / "rsl.signs")
    open_dictionary(tmp_path / "rsl.signs")
    wait_until(lambda: get_glosses() == ["книга"])
    (tmp_path / "notes.signs").write_text("not a dictionary")
    open_dictionary(tmp_path / "notes.signs")
    wait_until(lambda: "notes.signs: not a handshape sign dictionary" in window.banner.text)
    (library := open_window().app_state.sign_library).load()
    assert wait_until(lambda: library.dictionary).glosses == ("книга",)
    select_menu_item(window, "Shapes", "Sign dictionary", "ASL")
    wait_until(lambda: len(get_glosses()) == 10)


def test_relabelling_repeats_no_lookup(window, inspector, monkeypatch):
    earlier_signs = inspector.signs.signs
    monkeypatch.setattr(SignDictionary, "look_up", lambda *_: ())
    relabeled = renamed(inspector.track, Settings(shapes=["A", "B"]))
    monkeypatch.setattr(tracking_controller, "build_revision", lambda *_, **__: Revision(relabeled))
    window.app_state.set_shapes("asl")
    wait_until(lambda: inspector.signs.signs is not earlier_signs)
    assert {sign.dominant.start.label for sign in inspector.signs.signs} <= {"A", "B"}
    assert [sign.matches for sign in inspector.signs.signs] == [sign.matches for sign in earlier_signs]
