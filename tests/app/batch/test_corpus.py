"""`handshape track` on many files, in other processes, and on a camera."""

import csv
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import pytest

from handshape import Frame, open_media
from handshape.media import camera
from handshape.media.writer import write_video
from handshape_app.cli import main
from support import scenes


@pytest.fixture(autouse=True)
def _make_corpus(tmp_path, monkeypatch, clip_path):
    monkeypatch.chdir(tmp_path)
    for name in ("a.mp4", "deep/er/B.MP4", "deep/same.mp4", "deep/same.mov"):
        Path("corpus", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip_path, Path("corpus", name))


def read_outputs(directory="out"):
    files = (path for path in Path(directory).rglob("*") if path.is_file() and ".handshape" not in path.parts)
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}


def wait_until(predicate, timeout_seconds=90):
    deadline = time.monotonic() + timeout_seconds
    while not predicate():
        assert time.monotonic() < deadline, f"{predicate!r} is still false after {timeout_seconds=}"
        time.sleep(0.02)


def test_a_tree_is_mirrored_and_a_rerun_does_only_what_changed(capfd):
    def run_and_get_summary(*options):
        main(["track", "corpus", "-o", "out/", *options])
        return capfd.readouterr().err.splitlines()[-1].removeprefix("handshape: ")

    assert run_and_get_summary() == "4 tracked, 0 already done, 0 failed"
    assert set(read_outputs()) == {"a.csv", "deep/er/B.csv", "deep/same.mp4.csv", "deep/same.mov.csv"}
    assert run_and_get_summary() == "0 tracked, 4 already done, 0 failed"
    Path("out/a.csv").unlink()
    os.utime("corpus/deep/same.mov", (1, 1))
    assert run_and_get_summary() == "2 tracked, 2 already done, 0 failed"
    assert run_and_get_summary("--keypoints") == "4 tracked, 0 already done, 0 failed"


def test_jobs_give_the_same_files_and_a_bad_one_stops_no_other(capfd):
    Path("corpus/bad.mp4").write_text("not a video" * 99)
    for jobs in "12":
        for output in (f"out{jobs}/", f"all{jobs}.csv"):
            assert main(["track", "corpus", "-o", output, "--jobs", jobs]) == 1
            assert "bad.mp4: cannot be decoded" in capfd.readouterr().err
    assert (len(read_outputs("out1")), read_outputs("out1")) == (4, read_outputs("out2"))
    assert Path("all1.csv").read_bytes() == Path("all2.csv").read_bytes()
    assert not list(Path().glob(".partial*"))


def test_a_table_that_is_not_ours_is_never_overwritten(capfd):
    Path("corpus/a.csv").write_text("signer,age")
    assert main(["track", "corpus", "-o", "corpus"]) == 1
    assert "a.csv: exists, and is not an earlier output" in capfd.readouterr().err
    assert Path("corpus/a.csv").read_text() == "signer,age"


def test_inputs_that_would_share_an_output_are_refused(capfd):
    shutil.copy("corpus/a.mp4", "a.mp4")
    assert main(["track", "a.mp4", "corpus/a.mp4", "-o", "out/"]) == 1
    assert "would both be written" in capfd.readouterr().err


def test_make_corpus_gets_elan_files_that_teach_can_read(capfd):
    assert main(["track", "corpus/deep/er", "-o", "out/", "--format", "eaf"]) == 0
    assert b"ANNOTATION_VALUE" in read_outputs()["B.eaf"]
    assert main(["track", "corpus/deep/er/B.MP4", "-o", "out/B.eaf"]) == 0
    assert main(["teach", "out/B.eaf"]) == 1
    assert "holds no labelled" in capfd.readouterr().err  # suggestions are not confirmed annotations


@pytest.fixture(scope="module")
def long_clip(tmp_path_factory):
    image, path = scenes.render_static_shape("L").frames[0].picture, tmp_path_factory.mktemp("long") / "long.mp4"
    write_video(path, (Frame(image, index, index / 30) for index in range(900)))
    return path


def test_ctrl_c_interrupts_even_if_a_library_discards_it(monkeypatch):
    def open_and_discard_interrupt(path):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return open_media(path)

    monkeypatch.setattr("handshape_app.batch.track_tasks.open_media", open_and_discard_interrupt)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    status = main(["track", "corpus", "-o", "out/"])
    signal.signal(signal.SIGINT, previous_handler)
    assert (status, list(Path("out").rglob("*.csv"))) == (130, [])


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_leaves_no_partial_file(jobs, long_clip):
    for name in ("0.mp4", "1.mp4"):
        shutil.copy(long_clip, Path("corpus", name))
    command = [sys.executable, "-m", "handshape_app", "track", "corpus", "-o", "out/", "--jobs", jobs]
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, start_new_session=True, preexec_fn=restore_sigint
    ) as process:
        wait_until(lambda: len(list(Path("out").glob(".partial*"))) == int(jobs))
        os.killpg(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
    assert read_outputs() == {}


@pytest.fixture
def start_process(tmp_path):
    """Starts Python processes that do not inherit the telemetry switch, and kills them after the test."""
    processes = []

    def start(*arguments, stderr=subprocess.DEVNULL):
        environment = {name: value for name, value in os.environ.items() if name not in ("ORT_DISABLE_TELEMETRY", "CI")}
        processes.append(subprocess.Popen([sys.executable, "-m", *arguments], stderr=stderr, env=environment))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def start_dask_run(start_process, long_clip, worker_count):
    """Return the scheduler, first worker and command processes, once that worker is writing a table."""
    pytest.importorskip("distributed")
    for name in ("0.mp4", "1.mp4"):
        shutil.copy(long_clip, Path("corpus", name))
    local = ["--host", "127.0.0.1", "--scheduler-file", "scheduler.json", "--dashboard-address", "127.0.0.1:0"]
    scheduler = start_process("dask", "scheduler", *local, "--port", "0", "--no-dashboard")
    wait_until(lambda: Path("scheduler.json").exists() and Path("scheduler.json").read_text().endswith("}"))
    address = Path("scheduler.json").read_text().split('"address": "')[1].split('"')[0]
    worker_options = [*local, "--no-nanny", "--nthreads", "1", "--local-directory", Path.cwd()]
    workers = [start_process("dask", "worker", *worker_options) for _ in range(worker_count)]
    command = start_process("handshape_app", "track", "corpus", "-o", "out/", "--dask", address, stderr=subprocess.PIPE)
    wait_until(lambda: list(Path("out").rglob(f".partial-{workers[0].pid}-*")))
    return scheduler, workers[0], command


def test_a_dask_cluster_finishes_though_a_worker_dies(start_process, long_clip, home_directory):
    _, worker, command = start_dask_run(start_process, long_clip, 2)
    worker.kill()
    worker.wait()
    assert command.wait(120) == 0
    assert sorted(len(table.splitlines()) for table in read_outputs().values()) == [61] * 4 + [1801] * 2
    assert not list(home_directory.rglob("Microsoft"))


def test_a_stopped_dask_scheduler_gives_one_line(start_process, long_clip):
    scheduler, _, command = start_dask_run(start_process, long_clip, 1)
    scheduler.kill()
    (line,) = command.communicate(timeout=90)[1].decode().splitlines()
    assert (command.returncode, line.endswith("stopped; run again to resume")) == (1, True)


def test_a_camera_streams_each_frame_before_the_next_and_keeps_its_rows_after_a_failure(monkeypatch, capfd):
    printed = []

    class Capture:
        def __init__(self, *_):
            self.frames = iter(scenes.render_static_shape("L").frames[:3])

        def read(self):
            printed.append(capfd.readouterr().out)
            frame = next(self.frames, None)
            return frame is not None, frame and cv2.cvtColor(frame.picture, cv2.COLOR_RGB2BGR)

        isOpened = set = release = lambda *_: True

    monkeypatch.setattr(camera.cv2, "VideoCapture", Capture)
    assert main(["track", "--camera", "0", "-o", "-"]) == 1
    assert [len(text.splitlines()) for text in printed[:4]] == [0, 3, 2, 2]
    assert [row["label"] for row in csv.DictReader("".join(printed).splitlines())] == ["", "L"] * 3
    assert main(["track", "--camera", "0", "-o", "kept.csv"]) == 1
    assert len(Path("kept.csv").read_text().splitlines()) == 7
