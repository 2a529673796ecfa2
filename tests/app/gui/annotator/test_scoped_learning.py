"""What the annotator learns belongs to one corpus and one coder."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from lxml import etree

import handshape
from handshape import Profile, Settings, Side, open_media, profile_path
from handshape.annotation import edits
from handshape.annotation.copies import create_second_coding
from handshape.annotation.document import Document
from handshape.annotation.example_requests import ExampleRequest, extract_requested_examples
from handshape.annotation.model import Annotation
from handshape.annotation.track_features import TrackFeatures
from handshape.elan.time_map import FrameTimeMap
from handshape.media.writer import write_video
from handshape.results.state import Reason
from handshape_app.cli import main
from support.annotator_driver import open_annotator, wait_until_idle


def copy_clip(clip_path, path):
    path.parent.mkdir(exist_ok=True)
    return shutil.copy(clip_path, path)


def label_first_annotation(annotator, label):
    session = annotator.session
    session.apply(edits.set_label(session.document, session.document.get_annotations(Side.RIGHT)[:1], label))
    wait_until_idle(annotator)


def get_stored_labels(window):
    window.app_state.flush()
    return sorted(sorted(Profile.load(path).labels) for path in profile_path().parent.glob("*.profile"))


def test_a_decision_teaches_its_own_corpus_only(window, clip_path, tmp_path):
    annotator = open_annotator(window, copy_clip(clip_path, tmp_path / "corpus" / "a.mp4"))
    label_first_annotation(annotator, "می\u200cرود")
    window.app_state.set_profile(replace(window.app_state.profile, adaptation=np.eye(2)))
    assert annotator.save()
    assert get_stored_labels(window) == [[], ["می\u200cرود"]]
    assert Profile.load(profile_path()).examples == ()
    for path, expected in ("elsewhere/a.mp4", "L"), ("corpus/b.mp4", "می\u200cرود"):
        annotator = open_annotator(window, copy_clip(clip_path, tmp_path / path))
        assert annotator.session.get_visible_annotations(Side.RIGHT)[0].top_label == expected
    assert window.close_file()
    assert window.app_state.settings.profile.examples == ()


def test_a_second_coder_neither_sees_nor_replaces_the_first_coders_examples(window, clip_path, tmp_path):
    annotator = open_annotator(window, copy_clip(clip_path, tmp_path / "a.mp4"))
    label_first_annotation(annotator, "first")
    assert annotator.save()
    second = create_second_coding(annotator.session.document, tmp_path / "a second coding.eaf", keep_times=True)
    annotator.session.replace_document(second)
    wait_until_idle(annotator)
    assert window.app_state.settings.profile.labels == ()
    label_first_annotation(annotator, "second")
    assert get_stored_labels(window) == [["first"], ["second"]]

    assert annotator.save()
    for name in "a.eaf", "a second coding.eaf", "a.eaf":
        assert main(["teach", str(tmp_path / name), "--profile", "both"]) == 0
    labels = [example.label for example in Profile.load(profile_path("both")).examples]
    assert labels.count("first") == labels.count("second") > 0


def test_unsaved_examples_follow_a_document_to_its_new_name(window, clip_path, tmp_path):
    annotator = open_annotator(window, copy_clip(clip_path, tmp_path / "a.mp4"))
    label_first_annotation(annotator, "old")
    assert annotator.saver.save(annotator.session, tmp_path / "renamed.eaf")
    wait_until_idle(annotator)
    label_first_annotation(annotator, "new")
    assert get_stored_labels(window) == [["new"]]


@pytest.mark.parametrize("defect", ["none", "blur", "occlusion"])
def test_only_a_clear_hand_with_a_valid_label_is_enrolled(clip_path, tmp_path, defect):
    track, media = handshape.track(clip_path), open_media(clip_path)
    if defect == "blur":
        frames = (replace(frame, picture=cv2.blur(frame.picture, (13, 1))) for frame in media.frames())
        write_video(tmp_path / "blurred.mp4", frames)
        media = open_media(tmp_path / "blurred.mp4")
    elif defect == "occlusion":
        hands = track.hands.copy()
        hands["reason"][:, 1] = Reason.HAND
        track = replace(track, hands=hands)
    annotations = Annotation("", Side.RIGHT, 0, 400, label="x" * 101), Annotation("", Side.RIGHT, 500, 900, label="ell")
    requests = [ExampleRequest(annotation, annotation.label) for annotation in annotations]
    batches = extract_requested_examples(
        requests, media, TrackFeatures(track, FrameTimeMap(track.times, 0)), Settings()
    )
    labels = [example and example.label for batch in batches for example in batch.values()]
    assert labels == [None, "ell" if defect == "none" else None]


def test_teach_asks_for_an_ambiguous_hand_and_finishes_the_other_inputs(clip_path, tmp_path, capfd):
    document = Document.open(tmp_path / "a.eaf", copy_clip(clip_path, tmp_path / "a.mp4"))
    document.apply(
        edits.create_annotation(document, FrameTimeMap(open_media(clip_path).times, 0), Side.RIGHT, 2, 20, "ell")
    )
    document.save()
    tree = etree.parse(document.path)
    etree.strip_elements(tree, "PROPERTY")
    for tier in tree.iter("TIER"):
        tier.set("TIER_ID", "Handshape one" if len(tier) else "Handshape two")
    tree.write(ambiguous := str(tmp_path / "ambiguous.eaf"))
    assert main(["teach", ambiguous, str(document.path), "--profile", "one"]) == 1
    assert "--right-tier" in capfd.readouterr().err
    assert Profile.load(profile_path("one")).labels == ("ell",)
    sides = ["--right-tier", "Handshape one", "--left-tier", "Handshape two"]
    assert main(["teach", ambiguous, *sides, "--profile", "two"]) == 0
    assert Profile.load(profile_path("two")).labels == ("ell",)
