"""The guarantees of `handshape.storage.files`, which every output relies on."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from handshape import HandshapeError, Pin, Profile, Region, Side
from handshape.corrections.model import Corrections, get_corrections_path
from handshape.storage.files import atomic_write, load_arrays, lock_file, save_arrays, write_bytes

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and signals")
WRITER_COUNT = 6


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o755])
def test_replacement_preserves_the_mode_and_symlinks(tmp_path, mode):
    (path := tmp_path / "file").write_text("old")
    path.chmod(mode)
    (link := tmp_path / "link").symlink_to(path)
    write_bytes(link, b"new")
    assert (path.read_bytes(), get_mode(path), link.is_symlink()) == (b"new", mode, True)


@posix_only
@pytest.mark.parametrize("kind", ["data", "state", "cache"])
def test_files_in_user_directories_are_private(home_directory, kind):
    root = home_directory / kind / "handshape"
    root.mkdir(0o755, parents=True)
    (root / "world-readable").touch(0o644)
    for path in (root / "world-readable", root / "a/b/new"):
        write_bytes(path, b"x")
    assert {(path.is_dir(), get_mode(path)) for path in (root, *root.rglob("*"))} == {(True, 0o700), (False, 0o600)}


@posix_only
@pytest.mark.parametrize(
    ("create", "cause"),
    [
        (lambda path: path.touch(0o444), "read-only"),
        (Path.mkdir, "is a directory"),
        (lambda path: os.mkfifo(path), "not a regular file"),
        (lambda path: path.symlink_to(path), "symbolic links"),
    ],
)
def test_unwritable_targets_are_refused(tmp_path, create, cause):
    create(path := tmp_path / "target")
    with pytest.raises(HandshapeError, match=f"target: .*{cause}"):
        write_bytes(path, b"x")
    assert list(tmp_path.iterdir()) == [path]


def test_the_longest_file_name_can_be_locked_and_written(tmp_path):
    with lock_file(path := tmp_path / f"a.{'x' * 253}"):
        write_bytes(path, b"x")
    assert list(tmp_path.iterdir()) == [path]


def test_overlapping_writes_use_separate_temporary_files(tmp_path):
    with atomic_write(path := tmp_path / "file") as outer:
        outer.write_text("outer")
        write_bytes(path, b"inner")
        assert path.read_text() == "inner"
    assert path.read_text() == "outer"


def test_the_content_is_synced_before_it_replaces_the_file(tmp_path, monkeypatch):
    path, synced = tmp_path / "file", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_size, path.exists())))
    write_bytes(path, b"12345")
    assert synced[0] == (5, False)


@posix_only
def test_a_killed_writer_leaves_no_partial_file_or_lock_after_the_next_write(tmp_path):
    script = """
import os, pathlib, signal
from handshape.storage.files import lock_file, atomic_write
with lock_file(pathlib.Path("file")), atomic_write(pathlib.Path("file")):
    os.kill(os.getpid(), signal.SIGKILL)
"""
    (tmp_path / ".partial-notes").write_text("the user's own")
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == -signal.SIGKILL
    assert len(list(tmp_path.iterdir())) == 3
    with lock_file(tmp_path / "file"):
        write_bytes(tmp_path / "file", b"x")
    assert sorted(os.listdir(tmp_path)) == [".partial-notes", "file"]


def test_six_processes_lose_no_update(tmp_path):
    script = """
import pathlib, sys
from handshape.storage.files import lock_file, write_bytes
path = pathlib.Path("count")
print(flush=True)
sys.stdin.read()
for _ in range(25):
    with lock_file(path), lock_file(path):
        write_bytes(path, b"%d" % (int(path.read_bytes()) + 1))
"""
    (tmp_path / "count").write_text("0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) for _ in range(WRITER_COUNT)]
    for process in processes:
        with process.stdout:
            process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait(120) for process in processes] == [0] * WRITER_COUNT
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("count", "150")]


def test_a_lock_timeout_names_the_file(tmp_path):
    def acquire():
        with lock_file(tmp_path / "file", timeout=0.05):
            pass

    with lock_file(tmp_path / "file"), ThreadPoolExecutor(1) as pool:
        assert "file: is still locked" in str(pool.submit(acquire).exception())


def test_six_inspectors_keep_each_others_corrections():
    path, base = get_corrections_path("digest"), Corrections((Pin(90, "left"), Pin(91, "left")))
    base.save(path)
    edits = [base.with_pin(Pin(frame, "right")) for frame in range(3)]
    edits += [base.without_pins(90, Side.LEFT), base.with_region(Region(0, 0, 9, 9)), base.with_mirrored(True)]
    with ThreadPoolExecutor(WRITER_COUNT) as pool:
        list(pool.map(lambda edit: edit.save_changes(path, base), edits))
    merged = Corrections.load(path)
    assert set(merged.with_region(None).pins) == {Pin(91, "right"), *(Pin(frame, "left") for frame in range(3))}
    assert (merged.region, merged.mirrored) == (Region(0, 0, 9, 9), True)


def test_any_damage_to_an_archive_is_harmless_or_a_handshape_error(tmp_path):
    save_arrays(path := tmp_path / "archive.npz", "kind", 1, values=np.arange(5))
    data, outcomes = path.read_bytes(), set()
    for index in range(len(data)):
        for damaged in (data[:index], data[:index] + bytes([data[index] ^ 0x61]) + data[index + 1 :]):
            path.write_bytes(damaged)
            try:
                outcomes.add(tuple(load_arrays(path, "kind", 1)["values"].tolist()))
            except HandshapeError as error:
                outcomes.add(str(error).split(": ")[0])
    assert outcomes == {str(path), (0, 1, 2, 3, 4)}


@pytest.mark.parametrize(("kind", "load"), [("profile", Profile.load), ("corrections", Corrections.load)])
def test_a_missing_array_is_a_handshape_error(tmp_path, kind, load):
    save_arrays(tmp_path / "empty.npz", f"handshape {kind}", 1)
    with pytest.raises(HandshapeError, match=r"empty\.npz: .*damaged"):
        load(tmp_path / "empty.npz")
