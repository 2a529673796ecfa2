"""`handshape track --signers all`, and a signer that was chosen in the inspector."""

import csv
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import handshape
from handshape import Pin
from handshape.corrections.model import Corrections, get_video_corrections_path
from handshape.media.writer import write_video
from handshape_app.cli import main
from support import scenes

FRAME_COUNT = 12


@pytest.fixture(scope="module")
def dialogue_path(tmp_path_factory):
    """Two signers side by side: the left one holds an L, and the right one a Y."""
    pairs = zip(*(scenes.render_static_shape(shape).frames[:FRAME_COUNT] for shape in "LY"), strict=True)
    path = tmp_path_factory.mktemp("dialogue") / "dialogue.mp4"
    write_video(path, (replace(left, picture=np.hstack([left.picture, right.picture])) for left, right in pairs))
    return path


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def track_rows(path, *options):
    assert main(["track", str(path), "-o", "out.csv", *options]) == 0
    return read_rows("out.csv")


def test_each_signer_has_rows_and_an_overlay_and_python_agrees(dialogue_path):
    rows = track_rows(dialogue_path, "--signers", "all", "--overlay", "overlay.mp4")
    assert len(rows) == 4 * FRAME_COUNT
    assert {(row["signer"], row["label"]) for row in rows if row["label"]} == {("1", "L"), ("2", "Y")}
    plain, drawn = (next(handshape.open_media(path).frames(5)).picture for path in (dialogue_path, "overlay.mp4"))
    assert all(half.sum() > 200 for half in np.hsplit(cv2.absdiff(plain, drawn).max(2) > 70, 2))
    handshape.write_table("python.csv", [handshape.track_signers(dialogue_path)])
    assert read_rows("python.csv") == rows


def test_a_pose_file_has_one_person_per_signer(dialogue_path):
    pose_format = pytest.importorskip("pose_format")
    assert main(["track", str(dialogue_path), "-o", "out.pose", "--signers", "all"]) == 0
    assert pose_format.Pose.read(Path("out.pose").read_bytes()).body.data.shape == (FRAME_COUNT, 2, 42, 3)


def test_pins_apply_only_to_their_own_signer(dialogue_path, capfd):
    corrections = Corrections((Pin(2, "right"),)).with_signer(2).with_pin(Pin(5, "right"))
    corrections.save(get_video_corrections_path(dialogue_path))
    rows = track_rows(dialogue_path, "--signers", "all")
    pinned_rows = [(row["signer"], row["frame"], row["status"]) for row in rows if row["correction"] == "pinned"]
    assert pinned_rows == [("2", "5", "absent")]
    messages = capfd.readouterr().err
    assert "belong to no numbered signer (1)" in messages
    assert "(pins: 1)" in messages

    rows = track_rows(dialogue_path)
    assert {row["label"] for row in rows} == {"", "Y"}
    assert [row["frame"] for row in rows if row["correction"] == "pinned"] == ["5"]
    assert "(pins: 1; signer 2)" in capfd.readouterr().err


def test_elan_output_is_refused(dialogue_path, capfd):
    assert main(["track", str(dialogue_path), "-o", "out.eaf", "--signers", "all"]) == 1
    assert "--region" in capfd.readouterr().err


def test_signs_follow_the_saved_signer_and_leave_the_cached_tracks_of_others(dialogue_path):
    def get_shapes(*options):
        assert main(["signs", str(dialogue_path), "-o", "signs.csv", "--shapes", "L,Y", *options]) == 0
        return {row["dominant_start"] for row in read_rows("signs.csv")}

    (default_shape,) = get_shapes()
    for signer, shape in (2, "Y"), (1, "L"):
        Corrections().with_signer(signer).save(get_video_corrections_path(dialogue_path))
        assert get_shapes() == {shape}
        assert get_shapes("--no-corrections") == {default_shape}
