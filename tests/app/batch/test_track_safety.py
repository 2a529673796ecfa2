"""`handshape track` loses no file, applies corrections, and survives any one bad input."""

import csv
import io
import os
import shutil
import stat
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from lxml import etree

import handshape
from handshape import Pin, Region
from handshape.corrections.model import Corrections, get_video_corrections_path
from handshape.corrections.revisions import load_corrected_track
from handshape.media.writer import write_video
from handshape_app.batch import track_tasks
from handshape_app.cli import main
from handshape_app.error_log import log_to_file
from support import scenes

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and symlinks")
OUTPUT_OPTIONS = [
    ("taken.csv", ["-o", "taken.csv"]),
    ("taken.csv", ["s2/video.mp4", "-o", "taken.csv", "--jobs", "2"]),
    ("taken.mp4", ["-o", "new.csv", "--overlay", "taken.mp4"]),
    ("out/video.csv", ["-o", "out/"]),
]


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """Two different videos of one name, size and modification time."""
    directory = tmp_path_factory.mktemp("sessions")
    for name, shape in (("s1", "L"), ("s2", "Y")):
        (directory / name).mkdir()
        write_video(path := directory / name / "video.mp4", scenes.render_static_shape(shape).frames[:10])
        assert path.stat().st_size < 2**18
        os.truncate(path, 2**18)
        os.utime(path, (1, 1))
    return directory


@pytest.fixture(autouse=True)
def _enter_sessions(sessions, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sessions, tmp_path / "work"))
    Path("out").mkdir()


def run_track(*arguments):
    return main(["track", *arguments])


def read_rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_labels(path):
    return {row["label"] for row in read_rows(path)} - {""}


@pytest.mark.parametrize(("name", "options"), OUTPUT_OPTIONS)
def test_an_unrelated_file_needs_overwrite_and_our_own_output_does_not(name, options, capfd):
    content = Path("s2/video.mp4").read_bytes() if name.endswith(".mp4") else b"file,frame,signer\r\n"
    Path(name).write_bytes(content)
    assert run_track("s1/video.mp4", *options) == 1
    assert f"{Path(name)}: exists" in capfd.readouterr().err
    assert (Path(name).read_bytes(), Path("new.csv").exists()) == (content, False)
    options = ["1" if option == "2" else option for option in options]  # spawning is slow
    assert run_track("s1/video.mp4", *options, "--overwrite") == 0
    assert Path(name).read_bytes() != content
    assert run_track("s1/video.mp4", *options, "--mode", "live") == 0


@pytest.mark.parametrize(("name", "options"), [*OUTPUT_OPTIONS, ("taken.eaf", ["-o", "taken.eaf"])])
def test_a_read_only_file_is_refused_even_with_overwrite(name, options, capfd):
    Path(name).write_text("user data")
    Path(name).chmod(0o444)
    assert run_track("s1/video.mp4", *options, "--overwrite") == 1
    assert "read-only" in capfd.readouterr().err
    assert Path(name).read_text() == "user data"


def test_the_camera_and_python_refuse_an_unrelated_file(capfd):
    Path("taken.csv").write_text("signer,age")
    assert run_track("--camera", "0", "-o", "taken.csv") == 1
    assert "--overwrite" in capfd.readouterr().err
    with pytest.raises(handshape.HandshapeError, match="overwrite=True"):
        handshape.write_table("taken.csv", [])
    assert Path("taken.csv").read_text() == "signer,age"
    handshape.write_table("taken.csv", [], overwrite=True)
    handshape.write_table("taken.csv", [])


@pytest.mark.parametrize("output", ["out/", "out/video.csv"])
def test_a_table_that_the_user_extended_is_no_longer_ours(output):
    assert run_track("s1/video.mp4", "-o", output) == 0
    extended = Path("out/video.csv").read_bytes().replace(b"\r\n", b",notes\r\n")
    Path("out/video.csv").write_bytes(extended)
    assert run_track("s1/video.mp4", "-o", output, "--mode", "live") == 1
    assert Path("out/video.csv").read_bytes() == extended


@pytest.mark.parametrize("first_output", ["out/", "out/video.csv"])
@pytest.mark.parametrize("second_output", ["out/", "out/video.csv"])
def test_another_video_of_the_same_name_does_not_replace_a_table(first_output, second_output, capfd):
    assert run_track("s1", "-o", first_output) == 0
    assert run_track("s2", "-o", second_output) == 1
    assert "a different video" in capfd.readouterr().err
    assert read_labels("out/video.csv") == {"L"}
    assert run_track("s2", "-o", second_output, "--overwrite") == 0
    assert read_labels("out/video.csv") == {"Y"}


def test_videos_are_distinguished_from_another_working_directory(monkeypatch):
    for directory, expected_status in (("s1", 0), ("../s2", 1)):
        monkeypatch.chdir(directory)
        assert run_track("video.mp4", "-o", "../out/") == expected_status


def test_a_moved_or_edited_video_is_the_same_video(capfd):
    assert run_track("s1", "-o", "out/") == 0
    shutil.copy("s2/video.mp4", "s1/video.mp4")
    assert run_track("s1", "-o", "out/") == 0
    os.rename("s1", "moved")
    assert run_track("moved", "-o", "out/") == 0
    assert "1 already done" in capfd.readouterr().err.splitlines()[-1]
    assert read_labels("out/video.csv") == {"Y"}


def test_a_table_written_during_the_tracking_is_not_replaced(monkeypatch):
    def open_after_other_run(path):
        handshape.write_table("out/video.csv", [handshape.track("s2/video.mp4")])
        return handshape.open_media(path)

    monkeypatch.setattr(track_tasks, "open_media", open_after_other_run)
    assert run_track("s1", "-o", "out/") == 1
    assert read_labels("out/video.csv") == {"Y"}


@pytest.mark.parametrize("output", [["-o", "out/"], ["-o", "out/video.csv", "--overlay", "overlay.mp4"]])
def test_saved_pins_are_applied_reported_and_marked(output, capfd):
    video = Path("s1/video.mp4")
    assert run_track(str(video), *output) == 0
    plain_rows = read_rows("out/video.csv")
    assert {row["correction"] for row in plain_rows} == {""}
    Corrections((Pin(4, "right"),)).save(get_video_corrections_path(video))
    assert run_track(str(video), *output) == 0
    assert "applied the corrections saved in the inspector (pins: 1)" in capfd.readouterr().err
    rows = read_rows("out/video.csv")
    pinned_rows = [(row["frame"], row["hand"], row["status"]) for row in rows if row["correction"] == "pinned"]
    assert pinned_rows == [("4", "right", "absent")]
    assert all(row["correction"] or row == plain for row, plain in zip(rows, plain_rows, strict=True))
    assert {row["correction"] for row in rows if row["hand"] == "left"} == {""}
    for _ in ("tracked", "cached"):
        handshape.write_table("inspector.csv", [load_corrected_track(video, handshape.Settings())])
        assert read_rows("inspector.csv") == rows
    assert run_track(str(video), *output, "--no-corrections") == 0
    assert read_rows("out/video.csv") == plain_rows


def test_saved_mirroring_and_region_reach_worker_processes():
    Corrections(mirrored=True).save(get_video_corrections_path(Path("s1/video.mp4")))
    Corrections(region=Region(0, 0, 16, 16)).save(get_video_corrections_path(Path("s2/video.mp4")))
    assert run_track("s1", "s2", "-o", "all.csv", "--jobs", "2") == 0
    rows = read_rows("all.csv")
    assert {(row["hand"], row["label"]) for row in rows if row["label"]} == {("left", "L")}
    assert {row["correction"] for row in rows} == {"retracked"}


@posix_only
def test_symlinked_directories_are_tracked_once_and_skipped_entries_are_listed(capfd):
    Path("s1/linked").symlink_to("../s2")
    Path("s1/linked again").symlink_to("../s2")
    Path("s1/up").symlink_to("..")
    Path("s1/self").symlink_to(".")
    for name in ("notes.txt", ".hidden.mp4"):
        Path("s1", name).touch()
    assert run_track("s1", "-o", "out/") == 0
    assert sorted(map(str, Path("out").rglob("*.csv"))) == ["out/linked/video.csv", "out/video.csv"]
    messages = capfd.readouterr().err
    assert all(f"s1/{name}" in messages for name in ("linked again", "up", "self", "notes.txt", ".hidden.mp4"))


@posix_only
@pytest.mark.parametrize("output", ["out/", "all.csv"])
def test_each_bad_input_gives_one_line_and_the_others_finish(output, capfd):
    os.rename("s2/video.mp4", f"s2/{'x' * 251}.mp4")
    Path("s2/loop.mp4").symlink_to("loop.mp4")
    Path("s2/two\nlines.mp4").write_text("not a video" * 99)
    Path("empty").mkdir()
    (damaged_path := get_video_corrections_path(Path("s1/video.mp4"))).parent.mkdir(parents=True)
    damaged_path.write_text("damaged")
    assert run_track("empty", "s1", "s2", "y" * 300, "-o", output) == 1
    lines = capfd.readouterr().err.splitlines()
    causes = ["empty: holds no", "video.mp4: ", "loop.mp4: Too many", r"two\nlines.mp4: cannot", "yyy: File name too"]
    assert [sum(cause in line for line in lines) for cause in causes] == [1] * len(causes)
    assert len(lines) == len(causes) + (output == "out/")
    assert [read_labels(path) for path in Path().rglob("*.csv")] == [{"Y"}]
    assert not list(Path().rglob(".partial-*"))


@pytest.mark.parametrize("output", ["out/", "all.csv"])
def test_an_unexpected_exception_gives_one_line_and_a_private_log(output, monkeypatch, capfd, home_directory):
    monkeypatch.setattr(
        track_tasks, "open_media", lambda path: handshape.open_media(path) if "s2" in path.parts else 1 / 0
    )
    assert run_track("s1", "s2", "-o", output) == 1
    messages, log_path = capfd.readouterr().err, home_directory / "state/handshape/handshape.log"
    assert messages.startswith(f"handshape: {Path('s1/video.mp4')}: unexpected ZeroDivisionError")
    assert ("Traceback" in messages, "Traceback" in log_path.read_text()) == (False, True)
    assert os.name != "posix" or stat.S_IMODE(log_path.stat().st_mode) == 0o600
    assert [read_labels(path) for path in Path().rglob("*.csv")] == [{"Y"}]


def test_an_unwritable_log_does_not_hide_the_message(monkeypatch, capfd, home_directory):
    (home_directory / "state").write_text("not a directory")
    monkeypatch.setattr("handshape_app.cli.commands.shapes.run", lambda options: {}["key"])
    assert main(["shapes"]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert "unexpected KeyError" in line


def test_text_outside_the_output_encoding_is_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    monkeypatch.setattr("handshape_app.cli.commands.shapes.run", lambda options: print("Ж", end="") or 0)
    assert (main(["shapes"]), stream.buffer.getvalue()) == (0, rb"\u0416")


def test_kernels_compile_without_a_writable_cache_directory():
    Path("module.py").write_text("from handshape.jit import jit_kernel\n@jit_kernel\ndef double(x):\n    return 2 * x")
    Path("__pycache__").write_text("not a directory")
    blocked = str(Path("__pycache__").absolute())
    environment = os.environ | {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked}
    command = [sys.executable, "-c", "import module; print(module.double(21))"]
    assert subprocess.check_output(command, env=environment).strip() == b"42"


def test_six_concurrent_runs_keep_each_others_tiers(monkeypatch):
    participants = [f"signer{index}" for index in range(6)]
    barrier, track = Barrier(len(participants)), handshape.track("s1/video.mp4")

    assert run_track("s1/video.mp4", "-o", "out/race.eaf") == 0
    document = etree.parse("out/race.eaf")
    tiers = document.findall("TIER")
    for name in participants:
        attributes = {"TIER_ID": f"Handshape right {name}", "PARTICIPANT": name}
        tiers[0].addprevious(etree.Element("TIER", dict(tiers[0].attrib) | attributes))
    for tier in tiers:
        document.getroot().remove(tier)
    document.write("out/race.eaf")

    def finish_together(*_):
        barrier.wait(60)
        return track

    def run_for(participant):
        return run_track("s1/video.mp4", "-o", "out/race.eaf", "--participant", participant)

    monkeypatch.setattr(track_tasks, "build_track", finish_together)
    # The outer contexts restore the process-wide state that the threads' own calls interleave on.
    with warnings.catch_warnings(), log_to_file(), ThreadPoolExecutor(len(participants)) as pool:
        assert list(pool.map(run_for, participants)) == [0] * len(participants)
    tiers = etree.parse("out/race.eaf").findall("TIER[ANNOTATION]")
    assert {tier.get("PARTICIPANT") for tier in tiers} == set(participants)
    assert os.listdir("out") == ["race.eaf"]


def test_another_video_of_the_same_name_does_not_replace_suggestions(capfd):
    assert run_track("s1/video.mp4", "-o", "out/video.eaf") == 0
    content = Path("out/video.eaf").read_bytes()
    for output in (["out/video.eaf"], ["out/", "--format", "eaf"]):
        assert run_track("s2/video.mp4", "-o", *output) == 1
        assert Path("out/video.eaf").read_bytes() == content
