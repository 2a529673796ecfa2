"""Edits, undo and saves of segments, in any order; merges, and failed saves."""

import errno
import os
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handshape import Side
from handshape.annotation import edits
from handshape.annotation.autosave import make_autosave_path, read_autosave, write_autosave
from handshape.annotation.document import ChangedOnDiskError, Document
from handshape.annotation.merging import reopen_document, replay_change, save_conflicts
from handshape.annotation.model import Annotation, AnnotationStatus, EditError
from handshape.annotation.suggestions import plan_suggestion_update
from handshape.classification.scores import LabelScore
from handshape.elan.xml_tree import EafError
from handshape.errors import WriteError
from support.eaf_files import TIME_MAP, assert_valid_eaf, find_lost_content, read_tier, write_corpus_eaf

RIGHT, LEFT = Side.RIGHT, Side.LEFT
EDITS = "create", "label", "accept", "delete", "trim", "move", "split", "merge", "other hand"
LABELS = st.sampled_from(["v", "<b>&", "=1+1", "é", "a? 5%", "]]>"])


def make_step_lists(*more, max_size=30):
    step = st.tuples(st.sampled_from([*EDITS, *more]), st.integers(0, 99), st.integers(-20, 20), LABELS)
    return st.lists(step, min_size=max_size // 2, max_size=max_size)


def update_suggestions(document, seed):
    times = [TIME_MAP.frame_to_ms(frame) for frame in range(seed % 7, 110, 6 + seed % 9)]
    proposals = [
        Annotation("", side, *pair, AnnotationStatus.SUGGESTED, "", (LabelScore("l", 0.5),))
        for side in Side
        for pair in pairwise(times)
    ]
    document.apply(plan_suggestion_update(document, proposals))


def plan_step(document, name, index, frames, text):
    """Return the change that a step requests, or None if it is refused."""
    side = list(Side)[index % 2]
    row = document.get_annotations(side)
    try:
        if name == "create" or not row:
            return edits.create_annotation(document, TIME_MAP, side, index, index + frames, text)
        annotation, following = row[index % len(row)], row[(index + 1) % len(row)]
        first = TIME_MAP.ms_to_frame(annotation.start)
        return {
            "label": lambda: edits.set_label(document, [annotation], text),
            "accept": lambda: edits.accept_suggestions(document, row[index % 3 :: 3]),
            "delete": lambda: edits.delete_annotations(document, [annotation]),
            "trim": lambda: edits.trim_annotation(document, TIME_MAP, annotation, first - frames % 4, first + frames),
            "move": lambda: edits.move_annotation(document, TIME_MAP, annotation, frames),
            "split": lambda: edits.split_annotation(document, TIME_MAP, annotation, first + frames % 6),
            "merge": lambda: edits.merge_annotations(document, annotation, following),
            "other hand": lambda: edits.move_to_other_hand(document, annotation),
        }[name]()
    except EditError:
        return None


def get_contents(annotations):
    return {annotation.content for annotation in annotations}


def apply_steps(document, actions):
    for action in actions:
        if change := plan_step(document, *action):
            document.apply(change)


@settings(max_examples=30)
@given(make_step_lists("undo", "undo", "redo", "save", "track", "track"))
def test_any_edit_sequence_keeps_the_file_valid_and_can_be_undone(tmp_path_factory, actions):
    original, path = (write_corpus_eaf(tmp_path_factory.mktemp("any")) for _ in range(2))
    document, undo_stack, redo_stack = Document.open(path), [], []
    for action in [*actions, ("save",)]:
        before = document.get_manual_annotations()
        if action[0] == "undo" and undo_stack:
            redo_stack.append(undo_stack.pop())
            document.apply(redo_stack[-1][0].inverse)
            assert document.get_manual_annotations() == redo_stack[-1][1]
        elif action[0] == "redo" and redo_stack:
            undo_stack.append(redo_stack.pop())
            document.apply(undo_stack[-1][0])
        elif action[0] == "track":
            update_suggestions(document, action[1])
            assert document.get_manual_annotations() == before
        elif action[0] == "save":
            document.save()
            assert_valid_eaf(
                path, [*document.tier_mapping.tiers.values(), "RH-Handshape (suggested)", "Handshape left (suggested)"]
            )
            assert get_contents(Document.open(path).annotations.values()) == get_contents(document.annotations.values())
            assert all(
                ("TIME_ORDER",) in node_record for node_record in find_lost_content(original, path, "RH-Handshape")
            )
        elif action[0] in EDITS and (change := plan_step(document, *action)):
            document.apply(change)
            undo_stack, redo_stack = [*undo_stack, (change, before)], []
        assert all(
            first.end <= second.start for side in Side for first, second in pairwise(document.get_annotations(side))
        )
    for change, _ in reversed(undo_stack):
        document.apply(change.inverse)
    document.apply(plan_suggestion_update(document, []))
    document.save()
    assert path.read_bytes() == original.read_bytes()


@given(make_step_lists(max_size=12), make_step_lists(max_size=12))
def test_a_merge_loses_neither_sides_decisions(tmp_path_factory, local_actions, remote_actions):
    start = Document.open(path := write_corpus_eaf(tmp_path_factory.mktemp("merge")))
    update_suggestions(start, 0)
    start.save()
    local, remote = Document.open(path), Document.open(path)
    apply_steps(local, local_actions)
    apply_steps(remote, remote_actions)
    remote_change, local_change = remote.get_unsaved_change(), local.get_unsaved_change()
    remote.save()
    merged = reopen_document(path, local.tier_mapping, None)
    replay = replay_change(local_change, merged)
    merged.apply(replay.change)
    merged.save()
    assert_valid_eaf(path, merged.tier_mapping.tiers.values())
    saved = get_contents(Document.open(path).annotations.values())
    assert get_contents(remote_change.added) <= saved
    assert get_contents(local_change.added) <= saved | get_contents(replay.conflicts)
    assert get_contents(local.get_manual_annotations()) & get_contents(remote.get_manual_annotations()) <= saved


@given(make_step_lists(max_size=12))
def test_an_autosave_restores_every_manual_annotation(tmp_path_factory, actions):
    document = Document.open(path := write_corpus_eaf(tmp_path_factory.mktemp("crash")))
    update_suggestions(document, 3)
    apply_steps(document, [("create", 90, 3, "v"), *actions])
    write_autosave(autosave := path.with_suffix(".json"), document)
    reopened = Document.open(path)
    replay = replay_change(read_autosave(autosave).change, reopened)
    reopened.apply(replay.change)
    assert (get_contents(reopened.get_manual_annotations()), replay.conflicts) == (
        get_contents(document.get_manual_annotations()),
        (),
    )


def test_edits_snap_to_frames_and_stop_at_decisions(tmp_path):
    document = Document.open(write_corpus_eaf(tmp_path))
    second = document.annotations["a2"]

    def times(change):
        return [(annotation.start, annotation.end, annotation.label) for annotation in change.added]

    assert times(edits.move_annotation(document, TIME_MAP, second, 100)) == [(1600, 2000, "l")]
    assert not edits.move_annotation(document, TIME_MAP, second, -1)
    assert times(edits.trim_annotation(document, TIME_MAP, second, 0, 200)) == [(800, 2000, "l")]
    assert times(edits.split_annotation(document, TIME_MAP, second, 22)) == [(800, 880, "l"), (880, 1200, "l")]
    assert times(edits.merge_annotations(document, document.annotations["a1"], second)) == [(400, 1200, "v")]
    assert times(edits.create_annotation(document, TIME_MAP, RIGHT, 240, 900)) == [(9600, 10000, "")]
    with pytest.raises(EditError, match="overlap"):
        edits.create_annotation(document, TIME_MAP, RIGHT, 12, 14)
    for text in "", "two\nlines", "\0", "x" * 101:
        with pytest.raises(EditError, match="name"):
            edits.set_label(document, [second], text)


def test_an_overlapped_suggestion_is_trimmed_minimally(tmp_path):
    document = Document.open(write_corpus_eaf(tmp_path))
    update_suggestions(document, 0)
    document.apply(edits.trim_annotation(document, TIME_MAP, document.get_annotations(LEFT)[0], last_frame=13))
    assert [(annotation.start, annotation.end) for annotation in document.get_annotations(LEFT)[:3]] == [
        (0, 560),
        (560, 720),
        (720, 960),
    ]


def test_new_suggestions_avoid_manual_annotations(tmp_path):
    document = Document.open(path := write_corpus_eaf(tmp_path))
    update_suggestions(document, 0)
    first, second, third = document.get_annotations(LEFT)[:3]
    document.apply(edits.accept_suggestions(document, [first]))
    document.apply(edits.delete_annotations(document, [second]))
    document.apply(edits.trim_annotation(document, TIME_MAP, third, last_frame=14))
    document.save()
    reopened = Document.open(path)
    update_suggestions(reopened, 1)
    assert [
        (annotation.start, annotation.end, annotation.status) for annotation in reopened.find_overlapping(LEFT, 0, 600)
    ] == [
        (0, 240, AnnotationStatus.CONFIRMED),
        (480, 600, AnnotationStatus.ADJUSTED),
    ]


def test_a_file_changed_meanwhile_is_not_overwritten_and_conflicts_are_saved_separately(tmp_path):
    path = write_corpus_eaf(tmp_path)
    local, remote = Document.open(path), Document.open(path)
    for document, text, frame in (local, "l", 100), (remote, "open_b", 120):
        document.apply(edits.set_label(document, [document.annotations["a1"]], text))
        document.apply(edits.create_annotation(document, TIME_MAP, RIGHT, frame, frame, text))
    remote.save()
    with pytest.raises(ChangedOnDiskError):
        local.save()
    assert path.read_bytes() == remote.saved_bytes
    merged = reopen_document(path, local.tier_mapping, None)
    replay = replay_change(local.get_unsaved_change(), merged)
    merged.apply(replay.change)
    assert [annotation.label for annotation in merged.get_annotations(RIGHT)] == ["open_b", "l", "v", "l", "open_b"]
    assert read_tier(save_conflicts(merged, replay.conflicts), "RH-Handshape") == [(1400, 1800, "l")]


@pytest.mark.parametrize("failure", [errno.ENOSPC, errno.EROFS, "read-only file"])
def test_a_save_that_fails_leaves_the_file_and_the_work(failure, tmp_path, monkeypatch):
    document = Document.open(path := write_corpus_eaf(tmp_path))
    document.apply(edits.create_annotation(document, TIME_MAP, LEFT, 0, 5, "v"))

    def fail(_):
        raise OSError(failure, os.strerror(failure))

    with monkeypatch.context() as patch:
        if failure == "read-only file":
            patch.setattr(os, "access", lambda *_: False)  # permissions do not bind the superuser
        else:
            patch.setattr(os, "fsync", fail)
        with pytest.raises(WriteError, match=r"talk\.eaf: .*(space|[Rr]ead-only)"):
            document.save()
    assert (path.read_bytes(), list(tmp_path.iterdir()), document.modified) == (document.eaf.data, [path], True)
    document.save()
    assert read_tier(path, "Handshape left") == [(0, 240, "v")]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and permissions")
def test_a_save_keeps_links_and_permissions(tmp_path):
    (path := write_corpus_eaf(tmp_path)).chmod(0o640)
    (link := tmp_path / "link.eaf").symlink_to(path)
    document = Document.open(link)
    document.apply(edits.create_annotation(document, TIME_MAP, LEFT, 0, 5, "v"))
    document.save()
    assert (link.is_symlink(), path.stat().st_mode & 0o777, path.read_bytes()) == (True, 0o640, document.saved_bytes)


@pytest.mark.parametrize(("text", "cause"), [('{"version": 3}', "newer"), ('{"vers', "cannot be read")])
def test_an_unreadable_autosave_is_named(text, cause, tmp_path):
    path = make_autosave_path(Document.open(write_corpus_eaf(tmp_path)))
    path.parent.mkdir(parents=True)
    path.write_text(text)
    with pytest.raises(EafError, match=cause):
        read_autosave(path)
