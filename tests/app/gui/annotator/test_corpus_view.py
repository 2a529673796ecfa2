"""The corpus view, the lexicon, the lab's inventory and adjudication, in the real window."""

import csv
import shutil
from collections import Counter

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTableWidgetItem

from handshape import Side
from handshape.annotation import edits
from handshape.annotation.document import Document
from handshape.annotation.lab_inventory import InventoryEntry, LabInventory
from handshape.annotation.model import Field, TierRole
from handshape_app.gui.annotator import locate_video
from handshape_app.gui.annotator.grouping import GalleryItem
from support.annotator_driver import (
    SIGN_GLOSSES,
    answer_dialogs,
    copy_with_track,
    get_sign_labels,
    open_annotator,
    trigger_menu_item,
    type_text,
    wait_for_file,
    wait_until_idle,
)
from support.eaf_files import write_blank_video, write_simple_eaf
from support.gui_driver import click_button, drop_file, press_keys, wait_until

RIGHT_START = TierRole(Side.RIGHT, Field.START)


@pytest.fixture
def corpus(signs_track, tmp_path):
    """The files a, b and c, each with the glosses PLAY, MEET and FINISH."""
    for name in "abc":
        video = copy_with_track(signs_track, tmp_path / "corpus" / f"{name}.mp4")
        write_simple_eaf(video.with_suffix(".eaf"), {"Gloss": SIGN_GLOSSES}, video.name)
    return tmp_path / "corpus"


def code_starts(path, labels):
    document = Document.open(path)
    for sign, label in zip(document.signs, labels, strict=True):
        document.apply(edits.set_sign_label(document, sign, RIGHT_START, label))
    document.save()


def read_starts(path):
    return [labels[0] for labels in get_sign_labels(Document.open(path))]


def open_corpus(window, directory, first_name="a.eaf"):
    drop_file(window, directory)
    annotator = wait_for_file(window, first_name)
    annotator.menu.learning_action.setChecked(False)
    return annotator


def get_column(table, column):
    return [table.model().index(row, column).data() for row in range(len(table.records))]


def test_the_last_decision_continues_in_the_next_unfinished_file_and_undo_returns(window, corpus):
    code_starts(corpus / "b.eaf", ["Y", "1/Z", "5"])
    (corpus / "broken.eaf").write_text("<ANNOTATION_DOCUMENT>")
    trigger_menu_item(open_corpus(window, corpus), "Review", "Dominant hand, start only")
    table = window.corpus_dock.files_tab.table
    assert get_column(table, 1) == ["0 of 3", "✓", "error", "0 of 3"]
    press_keys(window, "Return", "Return", "Return")
    wait_for_file(window, "c.eaf")
    assert (read_starts(corpus / "a.eaf"), get_column(table, 1)[0]) == (["Y", "1/Z", "5"], "✓")

    press_keys(window, "Ctrl+Z")
    current = wait_for_file(window, "a.eaf").editor.current
    assert (current.sign.gloss, current.label, current.top_label) == ("FINISH", "", "5")
    press_keys(window, "Ctrl+PgDown")
    wait_for_file(window, "b.eaf")
    assert read_starts(corpus / "a.eaf") == ["Y", "1/Z", ""]


def test_a_hit_opens_its_file_at_that_sign(window, corpus):
    code_starts(corpus / "c.eaf", ["Y", "S", "5"])
    open_corpus(window, corpus)
    tab = window.corpus_dock.search_tab
    press_keys(window, "Ctrl+F")
    type_text(window, "me*")
    assert get_column(tab.table, 2) == ["a.eaf", "b.eaf", "c.eaf"]
    tab.query_edits["handshape"].setText("s")
    assert get_column(tab.table, 1) == ["S"]
    press_keys(window, "Return")
    annotator = wait_for_file(window, "c.eaf")
    current = annotator.editor.current
    assert (current.sign.gloss, current.label, read_starts(corpus / "a.eaf")) == ("MEET", "S", [""] * 3)
    assert window.inspector.player.frame_index == annotator.session.features.summarize(current).key_frame

    tab.example_button.click()
    wait_until(lambda: not tab.busy)
    assert {hit.path.name for hit in tab.table.records[:3]} == {"a.eaf", "b.eaf", "c.eaf"}
    press_keys(window, "Ctrl+PgDown")
    assert wait_for_file(window, tab.table.records[0].path.name).editor.sign.gloss == "MEET"


def test_a_decision_is_a_prior_in_other_files_and_blind_mode_shows_no_lexicon(window, corpus):
    annotator = open_corpus(window, corpus)
    type_text(window, "s")  # PLAY is made with a Y
    press_keys(window, "Return", "Ctrl+PgDown")
    annotator = wait_for_file(window, "b.eaf")
    current, label = annotator.editor.current, annotator.panel.lexicon_label
    assert (current.top_label, annotator.session.is_flagged(current)) == ("Y", True)
    wait_until(lambda: label.text() == "This gloss usually has S, but the video disagrees.")
    press_keys(window, "Shift+Return", "Ctrl+Shift+F")
    wait_until(lambda: label.text() == "This gloss usually has S, unlike this decision.")
    press_keys(window, "Ctrl+Shift+B")
    wait_until(label.isHidden)
    assert not any(map(annotator.session.is_flagged, annotator.session.document.annotations.values()))


def test_a_lexicon_is_imported_in_a_legacy_encoding_and_exported(window, corpus, tmp_path):
    (table := tmp_path / "signbank.csv").write_bytes("gloss;handshape\nPLAY;y\nдым;B\n".encode("cp1251"))
    annotator = open_corpus(window, corpus)
    with answer_dialogs(table, lambda dialog: (dialog.setTextValue("cp1251"), dialog.accept())):
        trigger_menu_item(annotator, "Corpus", "Import a lexicon")
    wait_until(lambda: annotator.panel.lexicon_label.text() == "This gloss usually has Y.")
    with answer_dialogs(output := tmp_path / "out.csv"):
        trigger_menu_item(annotator, "Corpus", "Export the lexicon")
    assert {row["gloss"] for row in csv.DictReader(output.read_text("utf-8-sig").splitlines())} == {"PLAY", "дым"}


def test_a_new_name_is_mapped_to_a_shipped_shape_for_the_whole_corpus(window, corpus):
    def map_to_first_suggestion(dialog):
        dialog.shape_list.item(0).setSelected(True)
        dialog.accept()

    annotator = open_corpus(window, corpus)
    annotator.search_labels("вилы")
    with answer_dialogs(map_to_first_suggestion):
        press_keys(window, "Return")
    press_keys(window, "Ctrl+PgDown")
    guesses = [score.label for score in wait_for_file(window, "b.eaf").editor.current.guesses]
    assert (guesses[0], "Y" in guesses, read_starts(corpus / "a.eaf")[0]) == ("вилы", False, "вилы")


def test_the_inventory_is_edited_imported_and_exported(window, corpus, tmp_path):
    LabInventory((InventoryEntry("<b>кулак", ("S", "A")),)).write(source := tmp_path / "lab.ecv")
    annotator, messages = open_corpus(window, corpus), []

    def edit_inventory(dialog):
        with answer_dialogs(source, tmp_path / "out.csv", ignored=dialog):
            click_button(dialog, "Import…")
            click_button(dialog, "Export CSV…")
        dialog.table.setItem(1, 0, QTableWidgetItem("=rock"))
        for shapes in "no such shape", "y":
            dialog.table.setItem(1, 1, QTableWidgetItem(shapes))
            click_button(dialog, "Save")
            messages.append(dialog.message_label.text())

    with answer_dialogs(edit_inventory):
        trigger_menu_item(annotator, "Corpus", "Inventory")
    wait_until_idle(annotator)
    assert ("no such shape" in messages[0], messages[1]) == (True, "")
    assert LabInventory.read(tmp_path / "out.csv") == LabInventory.read(source)
    assert [entry.name for entry in LabInventory.load(corpus).entries] == ["<b>кулак", "=rock"]
    assert annotator.editor.current.top_label == "=rock"


def test_disagreements_are_adjudicated_across_files(window, corpus, tmp_path):
    second = shutil.copytree(corpus, tmp_path / "second")
    for name, first_labels, second_labels in ("a", "YDB", "YLB"), ("b", "YDB", "YDB"), ("c", "YDB", "ADC"):
        code_starts(corpus / f"{name}.eaf", first_labels)
        code_starts(second / f"{name}.eaf", second_labels)
    annotator, tab = open_corpus(window, corpus), window.corpus_dock.adjudication_tab
    trigger_menu_item(annotator, "Corpus", "Compare")
    with answer_dialogs(second):
        click_button(tab, "Directory…")
    wait_until(lambda: tab.table.records)
    assert (get_column(tab.table, 2), annotator.editor.sign.gloss) == (["L", "A", "C"], "MEET")
    press_keys(window, "Alt+2")
    assert wait_for_file(window, "c.eaf").editor.sign.gloss == "PLAY"
    press_keys(window, "Alt+1", "Alt+2", "Ctrl+S")
    assert ["".join(read_starts(corpus / f"{name}.eaf")) for name in "abc"] == ["YLB", "YDB", "YDC"]
    assert "".join(read_starts(second / "c.eaf")) == "ADC"


def test_the_gallery_filters_by_gloss_and_opens_another_file(window, corpus):
    annotator = open_corpus(window, corpus)
    gallery = annotator.show_gallery()
    annotator.pool.add_directory(corpus)
    wait_until_idle(annotator)
    gallery.filter_edit.setText("meet left end")
    gallery.refresh()
    items = [cell for cell in gallery.grid.cells if isinstance(cell, GalleryItem)]
    assert [item.gloss for item in items] == ["MEET"] * 3
    assert "MEET" in gallery.grid.model().index(1).data(Qt.ItemDataRole.ToolTipRole)
    gallery.item_activated.emit(next(item for item in items if item.session.document.path.name == "c.eaf"))
    current = wait_for_file(window, "c.eaf").editor.current
    assert (current.sign.gloss, current.role) == ("MEET", (Side.LEFT, Field.END))


def test_one_same_stem_relink_applies_to_the_directory(window, tmp_path):
    paths = [write_simple_eaf(tmp_path / f"{name}.eaf", {}, f"{name}.mpg") for name in "ab"]
    videos = [write_blank_video(path.with_suffix(".mp4")) for path in paths]
    with answer_dialogs("Use a.mp4", "Relink them", "OK") as messages:
        assert locate_video(window, paths[0]) == videos[0]
    assert messages[-1] == "Relinked 2 files."
    assert locate_video(window, paths[1]) == videos[1]


def test_no_numbered_file_is_created_unasked(window, tmp_path):
    write_simple_eaf(tmp_path / "talk.eaf", {}, write_blank_video(tmp_path / "other.mp4", brightness=99).name)
    video = write_blank_video(tmp_path / "talk.mp4")
    with answer_dialogs("Cancel", "Create it"):
        assert open_annotator(window, video, wait_for_track=False) is None
        assert open_annotator(window, video, wait_for_track=False).session.document.path.name == "talk 2.eaf"


def test_no_shortcut_of_the_annotator_is_ambiguous(window, corpus):
    open_corpus(window, corpus)
    actions = [action for action in (*window.actions(), *window.inspector.actions()) if action.isEnabled()]
    key_counts = Counter(shortcut.toString() for action in actions for shortcut in action.shortcuts())
    assert [key for key, count in key_counts.items() if count > 1] == []
