import csv
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import handshape
from handshape_app.cli import main
from support import scenes


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch, clip_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip_path, "clip.mp4")


@pytest.mark.parametrize("mode", ["offline", "live"])
def test_the_table_has_a_row_for_every_frame_and_hand(mode):
    cv2.imwrite("photo.png", scenes.render_static_shape("Y").frames[0].picture[..., ::-1])
    assert main(["track", "clip.mp4", "-o", "out.csv", "photo.png", "--mode", mode]) == 0
    table = read_rows("out.csv")
    expected = [("clip.mp4", n) for n in range(30)] + [("photo.png", 0)]
    assert [(r["file"], int(r["frame"]), r["hand"]) for r in table] == [
        (*e, h) for e in expected for h in ("left", "right")
    ]
    left, right = table[2:4]
    assert (right["time_ms"], right["status"], right["label"], table[-1]["label"]) == ("34", "tracked", "L", "Y")
    expected_box = scenes.render_static_shape("L").boxes[handshape.Side.RIGHT][1]
    assert expected_box.box_distance(handshape.Box(*(float(right[name]) for name in ("x", "y", "size")))) < 0.15
    cells = list(left.values())
    assert set(cells[cells.index("absent") + 1 :]) == {""}


def test_python_writes_the_same_table_as_the_command():
    main(["track", "clip.mp4", "-o", "command.csv"])
    handshape.write_table("python.csv", [handshape.track("clip.mp4")])
    assert read_rows("python.csv") == read_rows("command.csv")


def test_the_overlay_marks_the_hand_and_nothing_else():
    assert main(["track", "clip.mp4", "-o", "out.csv", "--overlay", "overlay.mp4"]) == 0
    plain, marked = (list(handshape.open_media(name).frames()) for name in ("clip.mp4", "overlay.mp4"))
    assert [frame.time for frame in marked] == pytest.approx([frame.time for frame in plain])
    changed = np.argwhere(cv2.absdiff(plain[9].picture, marked[9].picture).max(2) > 70)
    x, y, size = scenes.render_static_shape("L").boxes[handshape.Side.RIGHT][9]
    assert len(changed) > 300
    assert np.abs(changed - [y, x]).max() < 1.4 * size


def test_overlay_layers_select_what_is_drawn():
    def count_changed_pixels(layers):
        options = ["--mode", "live", "--overlay", "overlay.mp4", "--overlay-layers", layers]
        assert main(["track", "clip.mp4", "-o", "out.csv", *options]) == 0
        plain, drawn = (next(handshape.open_media(name).frames()).picture for name in ("clip.mp4", "overlay.mp4"))
        return (cv2.absdiff(plain, drawn).max(2) > 70).sum()

    assert 0 < 2 * count_changed_pixels("outline") < count_changed_pixels("all")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("missing.mp4", None, "No such file"),
        ("empty.mp4", b"", "is empty"),
        ("noise.mp4", b"not a video" * 99, "cannot be decoded as a video"),
        ("noise.jpg", b"not a photo" * 99, "cannot be decoded as a photo"),
        ("notes.txt", b"some notes\n" * 999, "holds no video"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(name, content, cause, capfd):
    if content is not None:
        Path(name).write_bytes(content)
    handshape.write_table("out.csv", [])
    earlier_table = Path("out.csv").read_bytes()
    assert main(["track", name, "-o", "out.csv"]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith(f"handshape: {name}: {cause}")
    assert Path("out.csv").read_bytes() == earlier_table
    assert main(["track", name, "clip.mp4", "-o", "out.csv"]) == 1
    assert len(read_rows("out.csv")) == 60


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "clip.mp4"], "would be overwritten"),
        (["-o", "out.txt"], "must end in .csv"),
        (["-o", "out.csv", "--shapes", "A,nonesuch"], "no shape is called 'nonesuch'"),
        (["-o", "out.csv", "--profile", "nobody"], "no such profile"),
        (["-o", "out.csv", "--format", "eaf"], "for a directory"),
        (["-o", "nowhere/out.csv"], "does not exist"),
        (["-o", "out.csv", "--overlay", "./clip.mp4"], "would be overwritten"),
        (["-o", "out.csv", "--overlay", "nowhere/o.mp4"], "does not exist"),
        (["clip.mp4", "-o", "out.csv", "--overlay", "o.mp4"], "takes one input"),
        (["clip.mp4", "-o", "out.pose"], "takes one input"),
        (["-o", "out.eaf", "--keypoints"], "is for tables"),
        (["-o", "out.csv", "--overlay-layers", "outline"], "needs --overlay"),
        (["-o", "out.csv", "--overlay", "o.mp4", "--overlay-layers", "bones"], "not an overlay layer"),
        (["-o", "out.csv", "--region", "900,0,9,9"], "clip.mp4: the region"),
    ],
)
def test_bad_outputs_and_options_are_refused(options, cause, clip_path, capfd):
    assert main(["track", "clip.mp4", *options]) == 1
    assert cause in capfd.readouterr().err
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("clip.mp4", clip_path.read_bytes())]


def test_a_directory_is_walked_and_file_names_stay_text():
    Path("=1+1/deep").mkdir(parents=True)
    shutil.move("clip.mp4", '=1+1/deep/手形, "a".MP4')
    Path("=1+1/notes.txt").write_text("not footage")
    assert main(["track", "=1+1", "-o", "out.csv"]) == 0
    assert {row["file"] for row in read_rows("out.csv")} == {'./=1+1/deep/手形, "a".MP4'}


def test_the_command_prints_rows_without_loading_qt():
    script = "import sys; from handshape_app.cli import main; main(); assert 'PySide6' not in sys.modules"
    result = subprocess.run(
        [sys.executable, "-c", script, "track", "clip.mp4", "-o", "-"], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr, len(result.stdout.splitlines())) == (0, "", 61)


@pytest.mark.parametrize("mode", ["offline", "live"])
def test_keypoints_lie_on_the_hand(mode):
    assert main(["track", "clip.mp4", "-o", "out.csv", "--keypoints", "--mode", mode]) == 0
    row = read_rows("out.csv")[19]
    keypoints = np.array([[float(row[f"keypoint{index}_{axis}"]) for axis in "xyz"] for index in range(21)])
    x, y, size = scenes.render_static_shape("L").boxes[handshape.Side.RIGHT][9]
    assert np.abs(keypoints[:, :2] - [x, y]).max() < 0.65 * size
    assert (keypoints[:, 1].argmin(), keypoints[0, 2]) == (8, 0)  # the index fingertip is highest, and z is the wrist's
