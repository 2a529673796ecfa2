"""Handshapes and features on the dependent tiers of a gloss: edits, undo, saves, merges and suggestions."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from handshape import Side
from handshape.annotation import edits
from handshape.annotation.autosave import read_autosave, write_autosave
from handshape.annotation.copies import create_second_coding, remap_tiers
from handshape.annotation.document import Document
from handshape.annotation.merging import reopen_document, replay_change, save_conflicts
from handshape.annotation.model import (
    FEATURE_FIELDS,
    SIGN_FIELDS,
    AnnotationStatus,
    EditError,
    Field,
    TierRole,
    make_sign_annotation,
)
from handshape.annotation.selection import Selection
from handshape.annotation.sign_suggestions import write_sign_suggestions
from handshape.annotation.suggestions import plan_suggestion_update, write_suggestions
from handshape.annotation.tier_mapping import with_sign_tiers
from handshape.annotation.track_features import TrackFeatures
from handshape.annotation.training_labels import load_training_annotations
from handshape.classification.scores import LabelScore
from handshape.elan.time_map import FrameTimeMap
from handshape.signs.analysis import find_signs
from support import sign_tracks
from support.eaf_files import (
    SAMPLES_DIRECTORY,
    TIME_MAP,
    assert_valid_eaf,
    find_lost_content,
    read_children,
    read_tier,
    write_blank_video,
    write_glossed_eaf,
)

RIGHT, LEFT = Side.RIGHT, Side.LEFT
START, END = (TierRole(RIGHT, field) for field in SIGN_FIELDS)
GLOSSES = {"Gloss": [(0, 1000, "HOUSE"), (1000, 1801, "ДОМ"), (2400, 3000, "HOUSE")]}
SUBDIVISIONS = "Symbolic_Subdivision", "Time_Subdivision", "Included_In"
LAYOUTS = [
    {"glosses": GLOSSES},
    {"glosses": GLOSSES, "version": "2.7"},
    {"glosses": {"RH-Gloss": GLOSSES["Gloss"], "LH-Gloss": [(100, 900, "HOUSE"), (2000, 2400, "BUOY")]}},
    {"glosses": GLOSSES, "version": "2.8", "dependents": {("Handshape", "Symbolic_Association"): [["B"], [""], []]}},
    *({"glosses": GLOSSES, "dependents": {("HS", kind): [["A", "B", "C"], ["S"], []]}} for kind in SUBDIVISIONS),
]
EDITS = "label", "label", "feature", "accept", "delete", "copy start", "copy hand", "other hand"
LABELS = st.sampled_from(["V/2", "S", "<b>&", "=1+1", "кулак", "a? 5%"])


def make_step_lists(*more, max_size=16):
    step = st.tuples(st.sampled_from([*EDITS, *more]), st.integers(0, 99), LABELS)
    return st.lists(step, min_size=max_size // 2, max_size=max_size)


def update_suggestions(document, seed=0):
    proposals = [
        make_sign_annotation(sign, TierRole(side, field), AnnotationStatus.SUGGESTED, "", (LabelScore("L", 0.5),))
        for index, sign in enumerate(document.signs)
        for side in Side
        for field in SIGN_FIELDS
        if sign.get_parent(side) and (side is RIGHT or (index + seed) % 2 == 0)
    ]
    document.apply(plan_suggestion_update(document, proposals))


def plan_step(document, name, number, text):
    """Return the change that a step requests, or None if it is refused."""
    sign, side = document.signs[number % len(document.signs)], list(Side)[number // 4 % 2]
    try:
        annotation = make_sign_annotation(sign, TierRole(side, SIGN_FIELDS[number // 8 % 2]))
        annotation = document.annotations.get(annotation.id, annotation)
        return {
            "label": lambda: edits.set_label(document, [annotation], text),
            "feature": lambda: edits.set_sign_label(document, sign, TierRole(side, FEATURE_FIELDS[number % 4]), text),
            "accept": lambda: edits.accept_sign(document, sign),
            "delete": lambda: edits.delete_annotations(document, [annotation]),
            "copy start": lambda: edits.copy_from_start(document, annotation),
            "copy hand": lambda: edits.copy_from_other_hand(document, annotation),
            "other hand": lambda: edits.move_to_other_hand(document, annotation),
        }[name]()
    except EditError:
        return None


def apply_steps(document, steps):
    for step in steps:
        if change := plan_step(document, *step):
            document.apply(change)


def get_contents(annotations):
    return {annotation.content for annotation in annotations}


def open_with_features(path):
    (document := Document.open(path)).add_feature_tiers()
    return document


def set_label(document, sign_index, role, text):
    document.apply(change := edits.set_sign_label(document, document.signs[sign_index], role, text))
    return change


def get_labels(document, sign_index, side=RIGHT, fields=SIGN_FIELDS):
    annotations = (document.get_sign_annotation(document.signs[sign_index], TierRole(side, field)) for field in fields)
    return [annotation and annotation.top_label for annotation in annotations]


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=6)
@given(steps=make_step_lists("undo", "undo", "redo", "save", "track", "track"))
def test_any_edit_sequence_keeps_the_file_valid_and_can_be_undone(tmp_path_factory, layout, steps):
    original, path = (write_glossed_eaf(tmp_path_factory.mktemp("any") / "a.eaf", **layout) for _ in range(2))
    document, undo_stack, redo_stack = open_with_features(path), [], []
    for step in [*steps, ("save",)]:
        before = document.get_manual_annotations()
        if step[0] == "undo" and undo_stack:
            redo_stack.append(undo_stack.pop())
            document.apply(redo_stack[-1][0].inverse)
            assert document.get_manual_annotations() == redo_stack[-1][1]
        elif step[0] == "redo" and redo_stack:
            undo_stack.append(redo_stack.pop())
            document.apply(undo_stack[-1][0])
        elif step[0] == "track":
            update_suggestions(document, step[1])
            assert document.get_manual_annotations() == before
        elif step[0] == "save":
            document.save()
            assert_valid_eaf(path)
            assert Document.open(path).annotations == document.annotations
            edited_tier = document.tier_mapping.sign_tiers[START]
            assert all(("TIME_ORDER",) in node for node in find_lost_content(original, path, edited_tier))
        elif step[0] in EDITS and (change := plan_step(document, *step)):
            document.apply(change)
            undo_stack, redo_stack = [*undo_stack, (change, before)], []
    for change, _ in reversed(undo_stack):
        document.apply(change.inverse)
    document.apply(plan_suggestion_update(document, []))
    document.save()
    assert path.read_bytes() == original.read_bytes()


@settings(max_examples=20)
@given(st.sampled_from(LAYOUTS), make_step_lists(max_size=8), make_step_lists(max_size=8))
def test_a_merge_of_an_autosave_loses_neither_copys_labels(tmp_path_factory, layout, local_steps, remote_steps):
    path = write_glossed_eaf(tmp_path_factory.mktemp("merge") / "a.eaf", **layout)
    local, remote = open_with_features(path), open_with_features(path)
    for document, steps in (local, [("label", 4, "Y"), *local_steps]), (remote, remote_steps):
        update_suggestions(document)
        apply_steps(document, steps)
    write_autosave(autosave_path := path.with_suffix(".json"), local)
    local_change, remote_change = read_autosave(autosave_path).change, remote.get_unsaved_change()

    recovered = Document.open(path)
    recovered.apply((replay := replay_change(local_change, recovered)).change)
    assert (recovered.get_manual_annotations(), replay.conflicts) == (local.get_manual_annotations(), ())

    remote.save()
    merged = reopen_document(path, local.tier_mapping, None)
    merged.apply((replay := replay_change(local_change, merged)).change)
    merged.save()
    assert_valid_eaf(path)
    saved = get_contents(Document.open(path).annotations.values())
    assert get_contents(remote_change.added) <= saved
    assert get_contents(local_change.added) <= saved | get_contents(replay.conflicts)


def test_new_tiers_depend_on_the_gloss_and_have_its_times(tmp_path):
    document = Document.open(path := write_glossed_eaf(tmp_path / "a.eaf", GLOSSES))
    set_label(document, 1, START, "S")
    document.apply(edits.create_annotation(document, TIME_MAP, RIGHT, 40, 99, "5"))
    document.save()
    assert read_tier(path, "Handshape right start") == [(1000, 1801, "S", "ДОМ")]
    assert read_tier(path, "Handshape right end") == [(1000, 1801, "5", "ДОМ")]
    with pytest.raises(EditError, match="times of its gloss"):
        edits.move_annotation(document, TIME_MAP, document.get_annotations(RIGHT)[0], 1)
    with pytest.raises(EditError, match="no gloss here"):
        edits.create_annotation(document, TIME_MAP, RIGHT, 50, 55, "5")


@pytest.mark.parametrize(
    "names",
    [
        ("RH start handshape", "RH end handshape"),
        ("InitialHandshape", "FinalHandshape"),
        ("H1 HS onset", "H1 HS offset"),
    ],
)
def test_existing_dependent_tiers_are_edited_in_place(names, tmp_path):
    dependents = {(name, "Symbolic_Association"): [["B"], [""], []] for name in names}
    document = Document.open(path := write_glossed_eaf(tmp_path / "a.eaf", GLOSSES, dependents))
    update_suggestions(document)
    assert [get_labels(document, index) for index in range(3)] == [["B", "B"], ["L", "L"], ["L", "L"]]
    for index, text in enumerate("ACD"):
        set_label(document, index, END, text)
    document.save()
    assert [read_children(path, name) for name in names] == [["B", ""], ["A", "C", "D"]]


@pytest.mark.parametrize("stereotype", SUBDIVISIONS)
def test_a_subdivision_holds_the_start_first_and_the_end_last(stereotype, tmp_path):
    path = write_glossed_eaf(tmp_path / "a.eaf", GLOSSES, {("Handshape", stereotype): [["A", "B", "C"], ["S"], []]})
    document = Document.open(path)
    assert [get_labels(document, index) for index in range(3)] == [["A", "C"], ["S", None], [None, None]]
    for index in range(3):
        set_label(document, index, END, "5")
    document.save()
    assert read_children(path, "Handshape") == ["A", "B", "5", "S", "5", "", "5"]
    assert read_children(create_saved_second_coding(document), "Handshape") == [""] * 7


def create_saved_second_coding(document):
    create_second_coding(document, path := document.path.with_name("second.eaf"), keep_times=True).save()
    return path


def test_features_follow_the_start_handshape_until_they_are_edited(tmp_path):
    document = Document.open(path := write_glossed_eaf(tmp_path / "a.eaf", GLOSSES))
    set_label(document, 0, START, "V/2")
    document.add_feature_tiers()
    document.apply(edits.fill_features(document))
    assert get_labels(document, 0, fields=FEATURE_FIELDS) == ["im", "FullyOpen", "1", "Closed"]
    set_label(document, 0, TierRole(RIGHT, Field.FLEXION), "Flat")
    change = set_label(document, 0, START, "Y")
    assert get_labels(document, 0, fields=FEATURE_FIELDS) == ["p", "Flat", None, "Open"]
    document.apply(change.inverse)
    document.save()
    assert read_tier(path, "Selected fingers right") == [(0, 1000, "im", "HOUSE")]
    assert Document.open(path).has_feature_tiers
    assert not Document.open(create_saved_second_coding(document)).annotations


def test_copies_confirm_their_source_but_never_use_a_hidden_guess(tmp_path):
    document = Document.open(write_glossed_eaf(tmp_path / "a.eaf", GLOSSES))
    update_suggestions(document)
    empty = make_sign_annotation(document.signs[1], TierRole(LEFT, Field.START))
    document.blind = True
    with pytest.raises(EditError, match="no handshape to copy"):
        edits.copy_from_other_hand(document, empty)
    document.blind = False
    set_label(document, 1, START, "S")
    document.apply(edits.copy_from_other_hand(document, empty))
    assert [annotation.label for annotation in document.find_overlapping(LEFT, 1000, 1801)] == ["S", "L"]
    document.apply(edits.copy_from_start(document, empty))
    assert get_labels(document, 1, LEFT) == ["S", "S"]


def test_edits_made_in_elan_are_respected(tmp_path):
    document = Document.open(path := write_glossed_eaf(tmp_path / "a.eaf", GLOSSES))
    update_suggestions(document)
    document.save()
    set_label(document, 2, START, "B")
    set_label(document, 1, END, "C")
    tree = etree.parse(path)
    tier = tree.find("TIER[@TIER_ID='Handshape right start (suggested)']")
    tier[1].find(".//ANNOTATION_VALUE").text = "S"
    tier.remove(tier[0])
    tree.find("TIME_ORDER/TIME_SLOT[@TIME_VALUE='2400']").set("TIME_VALUE", "2200")
    tree.find("TIER[@TIER_ID='Handshape right end (suggested)']")[1].find(".//ANNOTATION_VALUE").text = "O"
    tree.write(path, encoding="UTF-8")
    merged = reopen_document(path, document.tier_mapping, None)
    merged.apply((replay := replay_change(document.get_unsaved_change(), merged)).change)
    update_suggestions(merged)
    merged.save()
    assert [get_labels(Document.open(path), index) for index in range(3)] == [[None, "L"], ["S", "O"], ["B", "L"]]
    assert read_tier(save_conflicts(merged, replay.conflicts), "Handshape right end") == [(1401, 1801, "C")]


def test_a_file_with_segment_tiers_stays_by_segment_until_the_user_changes_it(tmp_path):
    path = write_glossed_eaf(tmp_path / "a.eaf", GLOSSES | {"Handshape right": [(0, 400, "B")]})
    document = Document.open(path)
    assert (document.is_by_sign, document.get_gloss(document.get_annotations(RIGHT)[0])) == (False, "HOUSE")
    segment_change = edits.create_annotation(document, TIME_MAP, LEFT, 0, 5, "S")
    mapping = with_sign_tiers(document.tier_mapping, document.eaf.tiers, document.eaf.metadata)
    remap_tiers(document, mapping, rename=False).save()
    by_sign = Document.open(path)
    assert (by_sign.is_by_sign, read_tier(path, "Handshape right")) == (True, [(0, 400, "B")])
    with pytest.raises(EditError, match="coded by segment"):
        replay_change(segment_change, by_sign)
    assert not Document.open(path, None, Selection(right_tiers=("Handshape right",))).is_by_sign
    remap_tiers(by_sign, document.tier_mapping, rename=False).save()
    assert [annotation.label for annotation in Document.open(path).annotations.values()] == ["B"]


def test_training_uses_half_of_a_gloss_only_if_the_shape_changes(tmp_path):
    write_blank_video(tmp_path / "talk.mp4")
    document = Document.open(path := write_glossed_eaf(tmp_path / "a.eaf", GLOSSES))
    for index, role, text in (0, START, "5"), (0, END, "S"), (2, START, "B"), (2, END, "B"):
        set_label(document, index, role, text)
    document.save()
    assert [label[2:5] for label in load_training_annotations(path)] == [(0, 0.5, "5"), (0.5, 1, "S"), (2.4, 3, "B")]


def make_signing(directory, dominant=RIGHT):
    """Return a track of three signs, a stand-in for its video, and gloss intervals that include rest."""
    items = [1.0, sign_tracks.CLOSE, 1.0, sign_tracks.TAP_PALM, 1.0, sign_tracks.SWEEP, 1.0]
    states, strokes = sign_tracks.make_states(items, dominant)
    (video := directory / "talk.mp4").touch()
    track = sign_tracks.states_to_track(states, video)
    glosses = [(round(1000 * start) - 700, round(1000 * end) + 700, "SIGN") for start, end in strokes]
    return track, SimpleNamespace(times=track.times, start_offset=0), glosses


@pytest.mark.parametrize("dominant", list(Side))
def test_suggestions_come_from_the_stroke_and_cover_an_active_weak_hand(dominant, tmp_path):
    track, media, glosses = make_signing(tmp_path, dominant)
    path = write_glossed_eaf(tmp_path / "a.eaf", {"Gloss": [*glosses, (90000, 91000, "AFTER")]})
    assert write_suggestions(track, media, path) == 8
    assert_valid_eaf(path)
    document = Document.open(path)
    assert document.dominant is dominant
    assert [get_labels(document, index, dominant) for index in range(3)] == [["5", "S"], ["V/2"] * 2, ["Y"] * 2]
    assert [get_labels(document, index, dominant.other)[0] for index in range(3)] == [None, "open B", None]
    features = TrackFeatures(track, FrameTimeMap(track.times))
    for annotation in document.get_annotations(dominant):
        key_ms = 1000 * track.times[features.summarize(annotation).key_frame]
        assert annotation.sign.start + 550 < key_ms < annotation.sign.end - 550
    first_bytes = path.read_bytes()
    write_suggestions(track, media, path)
    assert path.read_bytes() == first_bytes


def test_the_key_frame_is_where_the_keypoints_are_still(tmp_path):
    track, _, glosses = make_signing(tmp_path)
    document = Document.open(write_glossed_eaf(tmp_path / "a.eaf", {"Gloss": glosses}))
    time_map, hands = FrameTimeMap(track.times), track.hands.copy()
    still_frame = TrackFeatures(track, time_map).get_stroke(document.signs[2])[8]
    distances = np.maximum(abs(np.arange(len(track)) - still_frame) - 1, 0)
    hands["keypoints"] = (20 * np.cumsum(distances > 0))[:, None, None, None]
    features = TrackFeatures(replace(track, hands=hands), time_map)
    assert abs(features.summarize(make_sign_annotation(document.signs[2], START)).key_frame - still_frame) <= 1


def test_glosses_guide_the_suggestions_of_a_file_coded_by_segment(tmp_path):
    track, media, glosses = make_signing(tmp_path)
    write_suggestions(track, media, path := write_glossed_eaf(tmp_path / "a.eaf", {"Gloss": glosses, "HS right": []}))
    segments = Document.open(path).get_annotations(RIGHT)
    assert [segment.top_label for segment in segments] == ["5", "S", "V/2", "V/2", "Y", "Y"]
    assert glosses[0][0] + 400 < segments[0].start < segments[1].end < glosses[0][1] - 400


def test_detected_signs_become_a_gloss_tier_whose_guesses_are_not_glosses(tmp_path):
    track, media, _ = make_signing(tmp_path)
    signs, path = find_signs(track), tmp_path / "a.eaf"
    assert write_sign_suggestions(track, media, signs, path) == 3
    assert_valid_eaf(path)
    document = Document.open(path)
    assert (document.is_by_sign, [sign.gloss for sign in document.signs]) == (True, [""] * 3)
    set_label(document, 0, START, "B")
    document.save()
    path.write_text(path.read_text().replace("no guess?", "MINE", 1))
    named = [SimpleNamespace(frames=sign.frames, gloss="HOUSE", gloss_confidence=0.8) for sign in signs]
    assert write_sign_suggestions(track, media, named, path) == 3
    assert read_children(path, "Gloss (suggested)") == ["MINE", "HOUSE? 80%", "HOUSE? 80%"]
    assert get_labels(Document.open(path), 0) == ["B", "S"]


def test_real_glossed_files_open_by_sign_and_keep_their_annotations(shared_directory, tmp_path):
    sources = sorted((shared_directory / "data/eval/russian").glob("*.eaf"))
    assert all(Document.open(source).eaf.find_video() for source in sources)
    for source in *sources[::20], SAMPLES_DIRECTORY / "ncslgr_sample.eaf":
        document = open_with_features(path := shutil.copyfile(source, tmp_path / source.name))
        update_suggestions(document)
        set_label(document, 0, START, "S")
        document.save()
        assert_valid_eaf(path)
        repaired = [("REF_ANNOTATION", "a17")] if source.stem == "5331" else []  # its PREVIOUS_ANNOTATION dangles
        assert [node[-3] for node in find_lost_content(source, path)] == repaired
