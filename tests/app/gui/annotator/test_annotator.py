"""The annotator in the real window, driven by keyboard and mouse."""

import csv
import errno
import os
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

import handshape
from handshape import Profile, Side, open_media
from handshape.annotation import edits
from handshape.annotation.autosave import get_autosave_directory
from handshape.annotation.document import Document
from handshape.annotation.model import AnnotationStatus
from handshape.config.profiles import profile_path
from handshape.media.writer import write_video
from handshape_app.gui.annotator import find_recoverable_files, locate_video
from handshape_app.gui.annotator.grouping import GalleryGroup, GalleryItem
from handshape_resources import DEMO_CLIP_PATH
from support.annotator_driver import (
    answer_dialogs,
    copy_with_track,
    get_frame_position,
    open_annotator,
    trigger_menu_item,
    type_text,
    wait_until_idle,
)
from support.eaf_files import assert_valid_eaf, read_tier, write_blank_video, write_corpus_eaf, write_simple_eaf
from support.gui_driver import LEFT_BUTTON, NO_MODIFIER, click_button, drag_mouse, press_keys, wait_until

RIGHT, LEFT = Side.RIGHT, Side.LEFT
TIER = "Handshape right"


@pytest.fixture(scope="module")
def letters_track(tmp_path_factory):
    """The track of the demo's first three letters: H, E and L."""
    path = tmp_path_factory.mktemp("letters") / "talk.mp4"
    write_video(path, islice(open_media(DEMO_CLIP_PATH).frames(), 108))
    return handshape.track(path)


@pytest.fixture
def video(letters_track, tmp_path):
    return copy_with_track(letters_track, tmp_path / "talk.mp4")


@pytest.fixture
def annotator(window, video):
    annotator = open_annotator(window, video)
    assert [annotation.top_label for annotation in annotator.session.get_all_visible_annotations()] == ["U/H", "E", "L"]
    return annotator


def get_labels(annotator, side=RIGHT):
    return [annotation.label for annotation in annotator.session.get_visible_annotations(side)]


def get_frame_bounds(annotator, annotation=None):
    annotation = annotation or annotator.editor.current
    frames = annotator.session.time_map.get_frame_range(annotation.start, annotation.end)
    return frames[0], frames[-1]


def get_enrolled_labels(window):
    return [example.label for example in window.app_state.settings.profile.examples]


def test_a_video_is_labelled_by_keyboard_and_saved(window, annotator, video):
    annotator.menu.learning_action.setChecked(False)
    first, second, third = annotator.session.get_visible_annotations(RIGHT)
    assert (
        get_frame_bounds(annotator, first)[0]
        <= window.inspector.player.frame_index
        <= get_frame_bounds(annotator, first)[1]
    )
    press_keys(window, "Return")
    type_text(window, "2")
    assert annotator.editor.current == third
    type_text(window, "claw")
    press_keys(window, "Return")
    assert get_labels(annotator) == ["U/H", second.guesses[1].label, "curved 5"]
    path = video.with_suffix(".eaf")
    assert not path.exists()
    press_keys(window, "Ctrl+S")
    assert_valid_eaf(path, [TIER])
    assert read_tier(path, TIER) == [
        (annotation.start, annotation.end, annotation.label)
        for annotation in annotator.session.get_visible_annotations(RIGHT)
    ]
    press_keys(window, "Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert (annotator.session.get_visible_annotations(RIGHT), get_enrolled_labels(window)) == (
        [first, second, third],
        [],
    )


def test_the_label_picker_is_navigated_by_arrows_and_closed_by_escape(window, annotator):
    picker = annotator.panel.label_picker
    type_text(window, "/5")
    assert picker.grid.currentItem().text() == "5"
    press_keys(window, "Backspace", "Escape")
    assert (get_labels(annotator), picker.search_box.hasFocus()) == (["", "", ""], False)
    type_text(window, "flat")
    expected = picker.grid.item(1).text()
    press_keys(window, "Right", "Return")
    wait_until(lambda: picker.grid.item(0).text() == "A")
    QTest.mouseClick(
        picker.grid.viewport(), LEFT_BUTTON, NO_MODIFIER, picker.grid.visualItemRect(picker.grid.item(1)).center()
    )
    assert get_labels(annotator) == [expected, "B", ""]


def test_times_are_edited_by_key(window, annotator):
    before, (first, last) = annotator.session.get_all_visible_annotations(), get_frame_bounds(annotator)
    press_keys(window, "Ctrl+U", "Ctrl+U", "Ctrl+Shift+J", "Alt+Shift+Left")
    assert (get_frame_bounds(annotator), annotator.editor.current.status) == (
        (first + 1, last - 2),
        AnnotationStatus.ADJUSTED,
    )
    window.inspector.player.seek(first + 9)
    press_keys(window, "Ctrl+K")
    assert [
        get_frame_bounds(annotator, annotation) for annotation in annotator.session.get_visible_annotations(RIGHT)[:2]
    ] == [
        (first + 1, first + 8),
        (first + 9, last - 2),
    ]
    press_keys(window, "Ctrl+M")
    assert get_frame_bounds(annotator) == (first + 1, last - 2)
    press_keys(window, "[", "Right", "Right", "]", "Ctrl+Shift+H")
    assert (get_frame_bounds(annotator), annotator.editor.current.side) == ((first + 9, first + 11), LEFT)
    press_keys(window, "Backspace", "Ctrl+Down", "Home", "Alt+N")
    assert (get_frame_bounds(annotator)[0], get_labels(annotator, LEFT)) == (0, [""])
    while window.inspector.undo_stack.canUndo():
        press_keys(window, "Ctrl+Z")
    assert [annotation.content for annotation in annotator.session.get_all_visible_annotations()] == [
        annotation.content for annotation in before
    ]
    assert not annotator.session.document.modified


def test_times_are_edited_by_mouse_with_one_undo_step_per_gesture(window, annotator):
    row = annotator.hand_rows[LEFT]
    drag_mouse(row, get_frame_position(row, 40), get_frame_position(row, 20))
    assert get_frame_bounds(annotator) == (20, 40)
    drag_mouse(row, get_frame_position(row, 30), get_frame_position(row, 35))
    assert get_frame_bounds(annotator) == (25, 45)
    drag_mouse(
        row, QPointF(row.get_frames_rect(45, 45).right() - 1, 9), QPointF(row.get_frames_rect(60, 60).right() + 2, 9)
    )
    assert get_frame_bounds(annotator) == (25, 60)
    drag_mouse(row, get_frame_position(row, 70), get_frame_position(row, 80), Qt.KeyboardModifier.ShiftModifier)
    type_text(window, "b")
    press_keys(window, "Return")
    assert (get_frame_bounds(annotator), get_labels(annotator, LEFT), window.inspector.undo_stack.count()) == (
        (70, 80),
        ["", "B"],
        4,
    )
    drag_mouse(row, get_frame_position(row, 75), get_frame_position(row, 5))
    assert get_frame_bounds(annotator) == (61, 71)


def test_the_least_certain_comes_first(window, annotator):
    press_keys(window, "Ctrl+Shift+L")
    for _ in range(3):
        pending = [
            annotation for annotation in annotator.session.get_all_visible_annotations() if annotation.is_pending
        ]
        assert annotator.editor.current.margin == min(annotation.margin for annotation in pending)
        press_keys(window, "Backspace")
    assert annotator.session.get_all_visible_annotations() == []
    trigger_menu_item(annotator, "Suggest again")
    wait_until(lambda: get_labels(annotator) == ["", "", ""])


def test_a_new_handshape_is_learned_at_once_and_undo_removes_its_example(window, annotator, video):
    press_keys(window, "Up", "Ctrl+K")
    wait_until_idle(annotator)
    with answer_dialogs(lambda dialog: click_button(dialog, "None of these")):
        type_text(window, "<b>&=1+1")
        press_keys(window, "Return")
    wait_until_idle(annotator)
    assert (get_enrolled_labels(window), annotator.editor.current.top_label) == (["<b>&=1+1"], "<b>&=1+1")
    wait_until(lambda: annotator.panel.suggestion_buttons[0].text().startswith("<b>&&=1+1"))
    window.app_state.flush()
    assert [Profile.load(path).labels for path in profile_path().parent.glob("corpus-*")] == [("<b>&=1+1",)]
    press_keys(window, "Ctrl+Z")
    wait_until_idle(annotator)
    assert (get_enrolled_labels(window), annotator.session.get_visible_annotations(RIGHT)[-1].top_label) == ([], "L")
    assert [entry.name for entry in annotator.session.document.inventory.entries] == ["<b>&=1+1"]


def test_a_corpus_file_keeps_its_time_origin_vocabulary_and_decisions(window, video):
    annotator = open_annotator(window, video, path := write_corpus_eaf(video.parent))
    assert [row.tier.name for row in annotator.context_rows] == ["remark", "phrase", "parts"]
    assert {
        score.label for annotation in annotator.session.get_all_visible_annotations() for score in annotation.guesses
    } <= {
        "v",
        "l",
        "open_b",
    }
    annotator.editor.select(annotator.session.document.annotations["a1"])
    assert open_media(video).times[window.inspector.timeline.selection[0]] == pytest.approx(1.4)
    type_text(window, "L")
    press_keys(window, "Return", "Ctrl+S")
    assert read_tier(path, "RH-Handshape") == [(400, 800, "l"), (800, 1200, "l"), (2000, 2400, "v")]
    wait_until_idle(annotator)
    assert get_enrolled_labels(window) == ["L"]
    press_keys(window, "Ctrl+Z")
    wait_until_idle(annotator)
    assert get_enrolled_labels(window) == []


def test_blind_mode_shows_nothing_of_the_model_and_is_remembered(window, annotator, video):
    press_keys(window, "Return")
    with answer_dialogs("Keep the times", second := video.with_name("second.eaf")):
        trigger_menu_item(annotator, "Start a second coding")
    wait_until_idle(annotator)
    assert (window.inspector.blind, get_labels(annotator)) == (True, [""])
    press_keys(window, "Return", "Return")
    wait_until_idle(annotator)
    assert get_labels(annotator) == [""]
    assert not any(button.isVisible() for button in annotator.panel.suggestion_buttons)
    type_text(window, "1")
    press_keys(window, "Return", "Ctrl+S")
    assert [label for path in (video.with_suffix(".eaf"), second) for *_, label in read_tier(path, TIER)] == [
        "U/H",
        "1/Z",
    ]
    assert read_tier(second, f"{TIER} (suggested)") == []
    reopened = open_annotator(window, video, second)
    assert window.inspector.blind
    press_keys(window, "Ctrl+Shift+B")
    assert get_labels(reopened) == ["1/Z", "", ""]


def test_the_gallery_labels_a_directory_in_one_step(window, annotator, letters_track, tmp_path):
    other = copy_with_track(letters_track, tmp_path / "more/other.mp4")
    other.with_name("broken.mp4").write_text("not a video")
    press_keys(window, "Ctrl+Shift+G")
    gallery = annotator.gallery
    grid = gallery.grid
    with answer_dialogs(tmp_path):
        click_button(gallery, "Add a directory")
    wait_until(lambda: len(grid.cells) == 9)
    wait_until(lambda: "broken.mp4" in gallery.banner.text)
    assert [(cell.name, len(cell.items)) for cell in grid.cells if isinstance(cell, GalleryGroup)] == [
        (name, 2) for name in ("E", "L", "U/H")
    ]
    wait_until(lambda: grid.get_thumbnail(grid.cells[1]))

    def click_cell(row):
        QTest.mouseClick(grid.viewport(), LEFT_BUTTON, NO_MODIFIER, grid.visualRect(grid.model().index(row)).center())

    click_cell(4)
    press_keys(gallery, "Ctrl+F")
    assert [cell.annotation.top_label for cell in grid.cells[1:3]] == ["L", "L"]
    gallery.grouping_box.setCurrentText("Group by similarity")
    assert all(
        len({item.annotation.start for item in cell.items}) == 1
        for cell in grid.cells
        if isinstance(cell, GalleryGroup)
    )
    click_cell(0)
    type_text(gallery, "y")
    press_keys(gallery, "Return", "Ctrl+S")
    paths = tmp_path / "talk.eaf", other.with_suffix(".eaf")
    assert [label for path in paths for *_, label in read_tier(path, TIER)] == ["Y", "Y"]
    press_keys(gallery, "Ctrl+Z")
    wait_until(lambda: all(cell.annotation.is_pending for cell in grid.cells if isinstance(cell, GalleryItem)))


def test_the_exports_hold_decisions_only(window, annotator, tmp_path):
    trigger_menu_item(annotator, "Export", "Annotations")
    assert "Nothing has been decided" in window.inspector.banner.text
    press_keys(window, "Return")
    with answer_dialogs(tmp_path / "table", tmp_path / "summary.csv", tmp_path):
        for name in "Annotations", "Frequency", "Labelled crops":
            trigger_menu_item(annotator, "Export", name)
    wait_until(lambda: "Exported 1 crop" in window.inspector.banner.text)
    for name in "table.csv", "summary.csv", "talk crops/crops.csv":
        assert [row["label"] for row in csv.DictReader((tmp_path / name).read_text().splitlines())] == ["U/H"]


def test_tiers_are_chosen_when_ambiguous_and_can_be_renamed(window, video):
    path = write_simple_eaf(
        video.with_suffix(".eaf"), {f"HandshapeR {signer}": [(0, 90, signer)] for signer in ("S1", "S2")}
    )

    def choose_second_signer(dialog):
        dialog.tier_boxes[RIGHT].setCurrentText("HandshapeR S2")
        dialog.accept()

    def name_by_dominance(dialog):
        press_keys(dialog.name_scheme_box, "Down", "Down")
        dialog.accept()

    with answer_dialogs(choose_second_signer):
        annotator = open_annotator(window, video)
    assert get_labels(annotator)[0] == "S2"
    with answer_dialogs(name_by_dominance):
        trigger_menu_item(annotator, "Tiers")
    assert (read_tier(path, "Handshape dominant"), read_tier(path, "HandshapeR S1")) == (
        [(0, 90, "S2")],
        [(0, 90, "S1")],
    )
    with answer_dialogs(lambda dialog: (click_button(dialog, "Make the other hand the dominant one"), dialog.accept())):
        trigger_menu_item(annotator, "Tiers")
    wait_until_idle(annotator)
    assert (get_labels(annotator, LEFT), Document.open(path).tier_mapping.tiers[LEFT]) == (["S2"], "Handshape dominant")


def test_a_moved_video_is_asked_for_and_a_bad_file_is_refused(window, letters_track, tmp_path):
    path = write_simple_eaf(tmp_path / "a.eaf", {}, "<i>old.mp4")
    video = copy_with_track(letters_track, tmp_path / "elsewhere/new.mp4")
    with answer_dialogs("Find the video…", video) as messages:
        assert locate_video(window, path) == video
    assert "<i>old.mp4" in messages[0]
    open_annotator(window, video, path).save()
    assert locate_video(window, path) == video
    path.write_text("<ANNOTATION_DOCUMENT>")
    with answer_dialogs("Close") as messages:
        assert locate_video(window, path) is None
    assert "not well-formed" in messages[0]
    assert open_annotator(window, video, path, wait_for_track=False) is None
    assert "not well-formed" in window.inspector.banner.text


def test_one_of_several_videos_is_asked_for_until_it_is_stored(window, video):
    other = write_blank_video(video.with_name("a&b.mp4"))
    path = write_simple_eaf(video.with_suffix(".eaf"), {TIER: []}, {other.name: 0, video.name: 0})
    with answer_dialogs("Cancel", "a&&b.mp4", video.name):
        assert [locate_video(window, path) for _ in range(3)] == [None, other, video]
    open_annotator(window, video, path, wait_for_track=False).save()
    assert locate_video(window, path) == video


def test_closing_asks_and_discarding_removes_the_examples(window, annotator, video):
    press_keys(window, "Return")
    wait_until_idle(annotator)
    wait_until(lambda: list(get_autosave_directory().glob("*.json")))
    with answer_dialogs("Cancel", "Discard"):
        assert (window.close_file(), window.close_file()) == (False, True)
    assert (
        get_enrolled_labels(window),
        list(get_autosave_directory().iterdir()),
        video.with_suffix(".eaf").exists(),
    ) == (
        [],
        [],
        False,
    )


def test_unsaved_work_is_offered_once_its_window_is_gone(open_window, window, annotator, video):
    press_keys(window, "Return", "Backspace")
    wait_until(lambda: list(get_autosave_directory().glob("*.json")))
    other = open_window()
    assert get_labels(open_annotator(other, video)) == ["", "", ""]
    assert find_recoverable_files() is None
    window.inspector.close_guards.clear()
    window.close_file()
    assert find_recoverable_files() == (video.with_suffix(".eaf"), video)
    with answer_dialogs("Not now", "Recover"):
        assert get_labels(open_annotator(other, video)) == ["", "", ""]
        assert get_labels(open_annotator(other, video)) == ["U/H", ""]
    press_keys(other, "Ctrl+S")
    assert list(get_autosave_directory().iterdir()) == []


def test_a_file_changed_on_disk_is_merged(window, annotator, video):
    press_keys(window, "Ctrl+S", "Return", "Return")
    external = Document.open(path := video.with_suffix(".eaf"))
    external.apply(edits.set_label(external, external.get_annotations(RIGHT)[1:], "S"))
    external.save()
    with answer_dialogs("Merge"):
        press_keys(window, "Ctrl+S")
    assert [label for *_, label in read_tier(path, TIER)] == get_labels(annotator) == ["U/H", "S", "S"]
    assert [label for *_, label in read_tier(path.with_name("talk conflicts.eaf"), TIER)] == ["E"]
    assert "talk conflicts.eaf" in window.inspector.banner.text


def test_work_that_cannot_be_saved_here_is_saved_elsewhere(window, annotator, video, tmp_path_factory, monkeypatch):
    press_keys(window, "Ctrl+S", "Return")
    before, replace = (path := video.with_suffix(".eaf")).read_bytes(), Path.replace

    def fail_on_full_disk(self, target):
        if target.parent == path.parent:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", fail_on_full_disk)
    with answer_dialogs("Try again", "Save as…", elsewhere := tmp_path_factory.mktemp("disk") / "copy.eaf") as messages:
        press_keys(window, "Ctrl+S")
    assert "No space left" in messages[0]
    assert (path.read_bytes(), [label for *_, label in read_tier(elsewhere, TIER)]) == (before, ["U/H"])
    assert locate_video(window, elsewhere) == video


KILL_PROGRAM = """
import pathlib, sys
from support import annotator_driver, eaf_files

video, glosses = pathlib.Path(sys.argv[1]), [(index * 10, index * 10 + 8, "kept") for index in range(200)]
for tier in "words", "Gloss":
    for number, (delay, save_probability) in enumerate([(0.2, 1), (0.33, 1), (2, 0)]):
        path = eaf_files.write_simple_eaf(video.with_name(f"{tier}{number}.eaf"), {tier: glosses})
        lost_seconds = annotator_driver.kill_during_editing(video, path, delay, save_probability)
        print(lost_seconds < delay or save_probability == 1)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_during_or_between_saves_leaves_a_valid_file_and_an_autosave(video):
    """On independent tiers, and on dependent tiers of a gloss. The benchmark repeats this, and bounds the loss."""
    command = [sys.executable, "-c", KILL_PROGRAM, video]
    result = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert result.stdout.split() == ["True"] * 6, result.stderr
    for tier, edited_tiers in ("words", ["Handshape left"]), ("Gloss", []):
        for number in range(3):
            assert_valid_eaf(path := video.with_name(f"{tier}{number}.eaf"), edited_tiers)
            assert [text for *_, text in read_tier(path, tier)] == ["kept"] * 200
            assert Document.open(path).is_by_sign is (tier == "Gloss")
