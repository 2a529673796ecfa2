"""Keypoints, signers and the model digest in the table and in `.pose` files."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import handshape
from handshape import HandshapeError, Profile, Reason, Settings, Status
from handshape.results import pose_file
from handshape_app.cli import main

KEYPOINTS = np.arange(63, dtype=np.float32).reshape(21, 3) / 2


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def track(clip_path):
    """The right hand has `KEYPOINTS`, except in frame 1, and is occluded in frame 2. The left hand is absent."""
    track = handshape.track(clip_path, "live")
    hands = track.hands.copy()
    hands["keypoints"][:, 1], hands["keypoints"][1, 1] = KEYPOINTS, np.nan
    hands["status"][2, 1], hands["reason"][2, 1] = Status.OCCLUDED, Reason.FACE
    return replace(track, hands=hands)


def read_rows(path="out.csv"):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, restkey="extra", restval="missing"))


def read_pose(path):
    return pytest.importorskip("pose_format").Pose.read(Path(path).read_bytes())


def test_keypoint_columns_are_optional_and_empty_without_a_pose(track):
    handshape.write_table("out.csv", [track])
    assert not {"keypoint0_x", "signer"} & read_rows()[0].keys()
    handshape.write_table("out.csv", [track], keypoints=True)
    left, right, _, right_without_pose = rows = read_rows()[:4]
    columns = [f"keypoint{index}_{axis}" for index in range(21) for axis in "xyz"]
    assert [float(right[column]) for column in columns] == KEYPOINTS.ravel().tolist()
    assert {row[column] for row in (left, right_without_pose) for column in columns} == {""}
    assert [(row["format"], "extra" in row) for row in rows] == [("", False), ("2", False)] * 2


def test_each_row_records_the_model_of_its_own_track(track):
    adapted = replace(track, settings=Settings(profile=Profile(adaptation=np.diag([0.9, 1.1]))))
    handshape.write_table("out.csv", [track, adapted])
    first, last = read_rows()[1]["model"], read_rows()[-1]["model"]
    assert (first, last) == (track.settings.model_digest[:12], adapted.settings.model_digest[:12])
    assert first != last


def test_signers_are_interleaved_by_frame(track):
    handshape.write_table("out.csv", [{1: track, 2: track}])
    assert [row["frame"] + row["signer"] for row in read_rows()[:5]] == ["01", "01", "02", "02", "11"]


def test_pose_format_reads_back_keypoints_confidence_and_video_properties(track):
    pytest.importorskip("pose_format")
    handshape.write_pose("out.pose", {1: track, 2: track})
    pose = read_pose("out.pose")
    height, width = next(handshape.open_media(track.path).frames()).picture.shape[:2]
    assert (pose.header.dimensions.width, pose.header.dimensions.height) == (width, height)
    assert (pose.body.fps, pose.body.data.shape) == (pytest.approx(30), (len(track), 2, 42, 3))
    right = pose.get_components(["RIGHT_HAND_LANDMARKS"]).body
    assert np.array_equal(right.data[0, 1], KEYPOINTS)
    assert right.confidence[:3, 0, 0].tolist() == [1, 0, 0.5]
    assert pose.get_components(["LEFT_HAND_LANDMARKS"]).body.data.mask.all()


def test_command_replaces_only_its_own_pose_file(clip_path, capfd):
    pytest.importorskip("pose_format")
    command = ["track", str(clip_path), "--mode", "live", "-o"]
    Path("out.pose").write_bytes(b"user data")
    assert (main([*command, "out.pose"]), Path("out.pose").read_bytes()) == (1, b"user data")
    assert [main([*command, "out.pose", "--overwrite"]), main([*command, "out.pose"])] == [0, 0]
    assert [main([*command, "poses/", "--format", "pose"]) for _ in range(2)] == [0, 0]
    assert "1 already done" in capfd.readouterr().err
    assert Path("poses", clip_path.with_suffix(".pose").name).read_bytes() == Path("out.pose").read_bytes()
    assert read_pose("out.pose").body.data.shape == (30, 1, 42, 3)


def test_missing_extra_is_named(track, monkeypatch):
    monkeypatch.setattr(pose_file, "find_spec", lambda name: None)
    with pytest.raises(HandshapeError, match=r"handshape\[pose\]"):
        handshape.write_pose("out.pose", track)
