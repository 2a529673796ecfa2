"""Coding by sign, on dependent tiers of a gloss, in the real window."""

import pytest
from PySide6.QtTest import QTest

from handshape import Side
from handshape.annotation.document import Document
from handshape.annotation.model import Field, TierRole
from support.annotator_driver import (
    SIGN_GLOSSES,
    answer_dialogs,
    copy_with_track,
    get_frame_position,
    get_sign_labels,
    open_annotator,
    trigger_menu_item,
    type_text,
    wait_until_idle,
)
from support.eaf_files import assert_valid_eaf, read_tier, read_with_pympi, write_simple_eaf
from support.gui_driver import LEFT_BUTTON, NO_MODIFIER, drag_mouse, press_keys, wait_until

RIGHT, LEFT = Side.RIGHT, Side.LEFT


@pytest.fixture
def path(signs_track, tmp_path):
    copy_with_track(signs_track, tmp_path / "talk.mp4")
    return write_simple_eaf(tmp_path / "talk.eaf", {"Gloss": SIGN_GLOSSES})


@pytest.fixture
def annotator(window, path):
    annotator = open_annotator(window, path.with_suffix(".mp4"))
    annotator.menu.learning_action.setChecked(False)
    return annotator


def get_position(annotator):
    current = annotator.editor.current
    return current.sign.gloss, current.side, current.field


def test_signs_are_coded_on_dependent_tiers_and_every_edit_is_undone(window, annotator, path):
    document = annotator.session.document
    initial = {annotation.content for annotation in document.annotations.values()}
    assert get_position(annotator) == ("PLAY", RIGHT, Field.START)
    type_text(window, "s")
    press_keys(window, "Return")
    assert get_position(annotator) == ("PLAY", RIGHT, Field.END)
    type_text(window, "=")
    assert get_position(annotator) == ("PLAY", LEFT, Field.START)
    type_text(window, "+")
    assert get_position(annotator) == ("MEET", RIGHT, Field.START)
    wait_until_idle(annotator)
    slots = [slot for side in (RIGHT, LEFT) for slot in annotator.session.get_slots(annotator.editor.sign, side)]
    assert slots[0].top_label == "1/Z"
    press_keys(window, "Shift+Return", "Return", "Return", "Backspace", "Backspace", "Ctrl+S")
    expected = [["S"] * 4, [slot.top_label for slot in slots], ["5", "5", "", ""]]
    assert get_sign_labels(Document.open(path)) == expected
    assert_valid_eaf(path)
    tier_name = document.tier_mapping.sign_tiers[TierRole(LEFT, Field.END)]
    assert read_with_pympi(path).get_parameters_for_tier(tier_name)["PARENT_REF"] == "Gloss"
    assert read_tier(path, "Gloss") == SIGN_GLOSSES

    assert window.inspector.undo_stack.count() == 8
    press_keys(window, *["Ctrl+Z"] * 8)
    assert {annotation.content for annotation in document.annotations.values()} == initial
    assert get_position(annotator) == ("PLAY", RIGHT, Field.START)
    press_keys(window, *["Ctrl+Y"] * 8)
    assert get_sign_labels(document) == expected


def test_learning_does_not_change_the_suggestions_of_the_sign_being_coded(window, annotator):
    annotator.menu.learning_action.setChecked(True)
    sign, session = annotator.editor.sign, annotator.session
    expected = [slot.guesses for slot in session.get_slots(sign, LEFT)]
    type_text(window, "s")
    press_keys(window, "Return")
    wait_until_idle(annotator)
    assert [slot.guesses for slot in session.get_slots(sign, LEFT)] == expected
    press_keys(window, "Shift+Return", "Return")
    wait_until_idle(annotator)
    assert "S" in window.app_state.settings.profile.labels


def test_the_key_frame_and_the_filmstrip_show_the_sign_without_the_overlay(window, annotator):
    editor, filmstrip = annotator.editor, annotator.filmstrips[RIGHT]
    key_frame = editor.player.frame_index
    assert key_frame in annotator.session.features.get_stroke(editor.sign)
    frames = [cell.frame_index for cell in filmstrip.get_cells(editor.sign, {key_frame})]
    assert key_frame in frames
    assert frames == sorted(set(frames))
    assert len(frames) >= 5
    empty = filmstrip.grab().toImage()
    wait_until(lambda: filmstrip.grab().toImage() != empty)
    assert not window.inspector.layers
    press_keys(window, "Ctrl+Shift+Y")
    assert window.inspector.layers


def test_a_drag_selects_a_slot_and_leaves_its_times(window, annotator):
    row = annotator.hand_rows[LEFT]
    row.axis.set_range(0, 6)
    drag_mouse(row, get_frame_position(row, 100), get_frame_position(row, 110))
    assert (get_position(annotator), window.inspector.undo_stack.count()) == (("MEET", LEFT, Field.END), 0)
    press_keys(window, "Alt+Up", "Alt+Left")
    assert get_position(annotator) == ("MEET", RIGHT, Field.START)
    row.axis.set_range(0, 6)  # selecting a sign has zoomed to it
    QTest.mouseClick(row, LEFT_BUTTON, NO_MODIFIER, get_frame_position(row, 15).toPoint())
    assert get_position(annotator) == ("PLAY", LEFT, Field.START)


def test_the_review_can_be_limited_to_the_dominant_start(window, annotator, path):
    trigger_menu_item(annotator, "Review", "Dominant hand, start only")
    press_keys(window, "Return", "Ctrl+S")
    annotator = open_annotator(window, path.with_suffix(".mp4"))
    press_keys(window, "Return", "Return")
    assert get_sign_labels(annotator.session.document) == [[label, "", "", ""] for label in ("Y", "1/Z", "5")]
    assert annotator.panel.hint_label.text() == "Nothing is pending in this file."


def test_features_follow_the_handshape_and_can_be_edited(window, annotator, path):
    press_keys(window, "Return")
    trigger_menu_item(annotator, "Feature tiers")
    box = annotator.panel.feature_bar.boxes[Field.SELECTED_FINGERS]
    wait_until(lambda: box.isVisible() and box.currentText() == "p")
    box.activated.emit(box.findText("im"))
    press_keys(window, "Ctrl+S")
    saved, role = Document.open(path), TierRole(RIGHT, Field.SELECTED_FINGERS)
    assert saved.get_sign_annotation(saved.signs[0], role).label == "im"
    press_keys(window, "Ctrl+Z")
    wait_until(lambda: box.currentText() == "p")
    press_keys(window, "Ctrl+Z")
    wait_until(lambda: box.currentText() == "")


def test_a_blind_coder_fills_empty_slots_and_no_key_reveals_a_suggestion(window, annotator):
    press_keys(window, "Ctrl+Shift+B", "Return", "Shift+Return")
    type_text(window, "=+")
    assert window.inspector.undo_stack.count() == 0
    type_text(window, "b")
    press_keys(window, "Return")
    type_text(window, "=+")
    assert get_sign_labels(annotator.session.document) == [["B"] * 4, [""] * 4, [""] * 4]
    assert get_position(annotator) == ("MEET", RIGHT, Field.START)


def test_a_glossed_file_can_be_coded_by_segment_instead(window, annotator):
    def code_by_segment(dialog):
        dialog.by_sign_checkbox.setChecked(False)
        dialog.accept()

    with answer_dialogs(code_by_segment):
        trigger_menu_item(annotator, "Tiers")
    wait_until_idle(annotator)
    assert {annotation.field for annotation in annotator.session.get_all_visible_annotations()} == {Field.SEGMENT}
    assert not annotator.filmstrips
