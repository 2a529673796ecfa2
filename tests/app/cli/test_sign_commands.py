import csv
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

import handshape
from handshape import SignDictionary
from handshape.media.writer import write_video
from handshape_app.cli import main
from handshape_resources import DEMO_CLIP_PATH
from support.eaf_files import assert_valid_eaf, read_tier, write_simple_eaf

FIRST_FRAME, SIGN_FRAMES = 398, {"MEET": range(402, 432), "FINISH": range(447, 480)}  # of the demo clip


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def get_interval_ms(gloss):
    return [round((frame - FIRST_FRAME) * 1000 / 30) for frame in (SIGN_FRAMES[gloss].start, SIGN_FRAMES[gloss].stop)]


def is_during(row, gloss):
    start, end = get_interval_ms(gloss)
    return start < (int(row["start_ms"]) + int(row["end_ms"])) / 2 < end


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """clips/MEET.mp4 and clips/FINISH_2.mp4, and corpus/talk.mp4 with both signs."""
    directory = tmp_path_factory.mktemp("signs")
    frames = list(islice(handshape.open_media(DEMO_CLIP_PATH).frames(FIRST_FRAME), 85))
    parts = {"clips/MEET": SIGN_FRAMES["MEET"], "clips/FINISH_2": SIGN_FRAMES["FINISH"], "corpus/talk": range(398, 483)}
    for name, interval in parts.items():
        (directory / name).parent.mkdir(exist_ok=True)
        selected = enumerate(frame for frame in frames if frame.index in interval)
        write_video(
            directory / f"{name}.mp4", (replace(frame, index=n, time=n / 30) for n, frame in selected), fast_preset=True
        )
    return directory


@pytest.fixture(autouse=True)
def _change_directory(tmp_path, monkeypatch, videos):
    shutil.copytree(videos, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def write_glosses():
    tokens = [(*get_interval_ms(gloss), gloss.lower()) for gloss in SIGN_FRAMES]
    write_simple_eaf(Path("corpus/talk.eaf"), {"Gloss": tokens})


def test_a_dictionary_of_clips_glosses_a_video(capsys):
    assert main(["dictionary", "clips", "-o", "my.signs", "--jobs", "2"]) == 0
    assert SignDictionary.load("my.signs").glosses == ("FINISH", "MEET")
    assert main(["search", "clips", "--gloss", "fin*", "--dictionary", "my.signs", "-o", "hits.csv"]) == 0
    assert [row["gloss"] for row in read_rows("hits.csv")] == ["FINISH"]
    Path("bad.mp4").write_text("not a video")
    assert main(["signs", "bad.mp4", "clips/MEET.mp4", "-o", "signs.csv", "--dictionary", "my.signs"]) == 1
    assert "bad.mp4" in capsys.readouterr().err
    (row,) = read_rows("signs.csv")
    assert (row["file"], row["gloss"], row["glosses"]) == ("clips/MEET.mp4", "MEET", "MEET|FINISH")

    assert main(["signs", "clips/MEET.mp4", "-o", "meet.eaf", "--dictionary", "my.signs"]) == 0
    assert_valid_eaf(Path("meet.eaf"))
    ((start, end, text),) = read_tier(Path("meet.eaf"), "Gloss (suggested)")
    assert (start, end) == (int(row["start_ms"]), int(row["end_ms"]))
    assert "MEET" in text


def test_a_dictionary_keeps_entries_of_other_sources_unless_told_otherwise(capsys):
    write_glosses()
    assert main(["dictionary", "corpus", "-o", "my.signs"]) == 0
    assert main(["dictionary", "corpus/talk.eaf", "-o", "my.signs"]) == 0
    assert main(["dictionary", "clips/MEET.mp4", "-o", "my.signs"]) == 1
    assert "would lose 2 entries" in capsys.readouterr().err
    assert main(["dictionary", "clips/MEET.mp4", "-o", "my.signs", "--add", "--gloss-from", "directory"]) == 0
    assert SignDictionary.load("my.signs").glosses == ("meet", "finish", "clips")


def test_search_by_example_and_by_annotation():
    assert main(["search", "corpus", "--like", "clips/FINISH_2.mp4", "-o", "hits.csv"]) == 0
    best = read_rows("hits.csv")[0]
    assert (best["file"], best["basis"], is_during(best, "FINISH")) == ("corpus/talk.mp4", "model", True)
    assert main(["search", "clips", "--handshape", "1", "-o", "hits.csv"]) == 0
    assert [row["file"] for row in read_rows("hits.csv")] == ["clips/MEET.mp4"]

    write_glosses()
    assert main(["search", "corpus", "--gloss", "MEET", "-o", "hits.csv"]) == 0
    (row,) = read_rows("hits.csv")
    assert (Path(row["file"]).name, row["gloss"], row["basis"]) == ("talk.eaf", "meet", "annotation")
    assert row["dominant_hand"] == ""  # nobody has coded it
    assert main(["search", "corpus/talk.eaf", "--like", "clips/FINISH_2.mp4", "-o", "hits.csv"]) == 0
    assert [row["gloss"] for row in read_rows("hits.csv")] == ["finish", "meet"]


@pytest.fixture
def dask_address():
    """The address of a local cluster with one worker thread, in a process of its own."""
    pytest.importorskip("distributed")
    script = """
import distributed
options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options)
print(cluster.scheduler_address, flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process.stdout.readline().decode().strip()
        process.kill()


def test_dask_and_worker_processes_give_the_outputs_of_one_process(dask_address):
    def run_command(command, *options):
        assert main([*command.split(), *options]) == 0
        return read_rows("out.csv") if "out.csv" in command else [e.id for e in SignDictionary.load("my.signs").entries]

    write_glosses()
    for command in "dictionary clips corpus -o my.signs", "search corpus --gloss * --like clips/MEET.mp4 -o out.csv":
        assert run_command(command, "--dask", dask_address) == run_command(command) != []
    for command in "signs clips -o out.csv", "search clips --like corpus/talk.mp4 --at 0.6 -o out.csv":
        Path("out.csv").unlink()
        expected = run_command(command)
        assert run_command(command, "--dask", dask_address) == run_command(command, "--jobs", "2") == expected != []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("signs clips -o notes.csv", "--overwrite"),
        ("signs clips -o signs.txt", "must end in .csv or .eaf"),
        ("signs clips -o signs.eaf", "one input, not 2"),
        ("signs missing.mp4 -o signs.csv", "missing.mp4"),
        ("signs clips -o signs.csv --dictionary notes.csv", "notes.csv: not a handshape sign dictionary"),
        ("signs clips -o signs.csv --dictionary missing.signs", "missing.signs: cannot be read"),
        ("dictionary clips -o notes.csv", "--overwrite"),
        ("dictionary missing.eaf -o my.signs", "missing.eaf"),
        ("search corpus -o hits.csv", "give a criterion"),
        ("search missing --gloss A -o hits.csv", "missing: does not exist"),
        ("search corpus --gloss A -o notes.csv", "--overwrite"),
        ("search corpus --handshape nonsense -o hits.csv", "no shape is called"),
        ("search corpus --gloss nonsense -o hits.csv", "has no gloss 'nonsense'"),
        ("search corpus --like missing.mp4 -o hits.csv", "missing.mp4"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(arguments, message, capsys):
    Path("notes.csv").write_text("my notes")
    before = set(Path().iterdir())
    assert main(arguments.split()) == 1
    assert message in capsys.readouterr().err
    assert (set(Path().iterdir()), Path("notes.csv").read_text()) == (before, "my notes")
