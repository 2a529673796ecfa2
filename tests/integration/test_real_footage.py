"""The shipped models on a sample of real signers. The floors allow for the sample's size; the benchmarks measure."""

import csv
from itertools import groupby

import numpy as np

import handshape
from handshape_resources import DEMO_CLIP_PATH


def read_reference(shared_directory, suite):
    with (shared_directory / "data/eval" / f"{suite}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_real_letters_are_classified(shared_directory):
    settings, is_correct = handshape.Settings(shapes="asl"), []
    for row in read_reference(shared_directory, "letter-stills")[::9]:
        (state,) = handshape.track(shared_directory / "data/eval" / row["file"], settings=settings)
        labels = [hand_state.hand.label for hand_state in state.states if hand_state.hand]
        is_correct.append(any(row["handshape"] in label.split("/") for label in labels))
    assert np.mean(is_correct) > 0.83


def test_real_hands_are_tracked(shared_directory):
    rows = [row for row in read_reference(shared_directory, "signing") if row["context"] != "absent"]
    names = sorted({row["file"] for row in rows})[::7]
    tracks = {name: handshape.track(shared_directory / "data/eval" / name) for name in names}
    is_tracked = []
    for row in rows:
        if row["file"] in tracks:
            hand = getattr(tracks[row["file"]][int(row["frame"])], row["hand"]).hand
            expected_box = handshape.Box(*(float(row[column]) for column in ("x", "y", "size")))
            is_tracked.append(bool(hand) and hand.box.normalized_distance(expected_box) < 0.6)
    assert np.mean(is_tracked) > 0.94


def test_a_fist_under_the_other_hand_does_not_drift_along_its_arm(shared_directory):
    track = handshape.track(shared_directory / "data/eval/signing/asl-62458.mp4")
    box_before = track[38].left.hand.box
    assert max(track[index].left.hand.box.normalized_distance(box_before) for index in range(41, 50)) < 0.6


def test_the_demo_clips_letters_and_digits_are_classified_in_order():
    labels = handshape.track(DEMO_CLIP_PATH, "live", handshape.Settings(shapes="asl")).right["label"]
    stable_labels = [label for label, run in groupby(labels) if label and len(list(run)) >= 8]
    assert list(dict.fromkeys(stable_labels)) == ["U/H", "E", "L", "O/0", "V/2", "B", "Y", "1/Z", "5", "3", "4"]
