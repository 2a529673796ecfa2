"""`export --by sign`, `agree` on directories, `lexicon` and `inventory`."""

import csv
import io
import shutil

import pytest

from handshape import HandshapeError
from handshape_app.cli import main
from handshape_app.cli.commands import train
from support.eaf_files import write_glossed_eaf, write_simple_eaf

GLOSSES = {("Gloss", "S1"): [(0, 1000, "=GRAB"), (1000, 2000, "HOUSE")]}
HANDSHAPE_COLUMNS = "dominant_hand", "dominant_start", "dominant_end", "nondominant_start", "nondominant_end"


@pytest.fixture
def run_command(capsys):
    """Return the exit status, standard output and standard error."""
    return lambda *arguments: (main(list(map(str, arguments))), *capsys.readouterr())


def select_columns(text, *columns):
    return [tuple(map(row.get, columns)) for row in csv.DictReader(io.StringIO(text))]


def write_coding(path, video="talk.mp4", **labels):
    """`labels` has, for names such as `right_start`, one label or space for each gloss."""
    path.parent.mkdir(parents=True, exist_ok=True)
    dependents = {
        (f"Handshape {name}", "Symbolic_Association"): [label.split() for label in text]
        for name, text in labels.items()
    }
    return write_glossed_eaf(path, GLOSSES, dependents, video)


def test_export_by_sign_has_a_row_for_every_gloss_however_it_is_coded(tmp_path, run_command):
    write_coding(tmp_path / "a.eaf", "a.mp4", right_start="5 ", right_end="S ", left_start="BY")
    write_coding(tmp_path / "b.eaf", "b.mp4")
    segments = [(0, 300, "5"), (300, 600, "C"), (600, 1000, "S"), (1600, 2000, "B"), (3000, 4000, "Y")]
    write_simple_eaf(tmp_path / "c.eaf", GLOSSES | {("Handshape right", "S1", "AB"): segments}, "c.mp4", origin_ms=40)
    status, output, errors = run_command("export", tmp_path, "--by", "sign")
    assert (status, errors) == (0, "")
    assert select_columns(output, *HANDSHAPE_COLUMNS) == [
        ("right", "5", "S", "B", ""),
        ("left", "Y", "", "", ""),
        *[("",) * 5] * 2,
        ("right", "5", "S", "", ""),
        ("right", "", "B", "", ""),
    ]
    columns = "video", "sign", "gloss", "signer", "coder", "duration_ms", "offset_ms", "selected_fingers"
    assert select_columns(output, *columns)[::2] == [
        ("a.mp4", "a1", "'=GRAB", "S1", "coding 1", "1000", "0", "imrp"),
        ("b.mp4", "a1", "'=GRAB", "S1", "coding 1", "1000", "0", ""),
        ("c.mp4", "a1", "'=GRAB", "S1", "AB", "1000", "40", "imrp"),
    ]
    assert len(select_columns(run_command("export", tmp_path, "--by", "sign", "--coder", "AB")[1])) == 2


def test_export_by_sign_keeps_signers_apart_and_joins_the_hands_of_one_sign(tmp_path, run_command):
    tiers = {
        ("GlossR S1", "S1"): [(0, 1000, "HOUSE")],
        ("GlossL S1", "S1"): [(100, 900, "HOUSE"), (2000, 3000, "BUOY")],
        ("HandshapeL S1", "S1"): [(100, 900, "B")],
        ("HandshapeR S1", "S1"): [(0, 1000, "5")],
        ("Gloss S2", "S2"): [(500, 1500, "YES")],
    }
    _, output, _ = run_command("export", write_simple_eaf(tmp_path / "a.eaf", tiers), "--by", "sign")
    assert select_columns(output, "signer", "gloss", "dominant_end", "nondominant_start") == [
        ("S1", "HOUSE", "5", "B"),
        ("S2", "YES", "", ""),
        ("S1", "BUOY", "", ""),
    ]


def test_agree_pools_two_directories_and_lists_each_disagreement(tmp_path, run_command):
    first, second = tmp_path, tmp_path / "second"
    write_coding(first / "a.eaf", "a.mp4", right_start="5B", right_end="SB")
    write_coding(second / "a.eaf", "a.mp4", right_start="5B", right_end="AB", left_start=" B")
    write_coding(first / "b.eaf", "b.mp4", right_start="5B")
    write_coding(second / "b CD.eaf", "b.mp4", right_start="55")
    write_coding(first / "only.eaf", "c.mp4", right_start="5B")
    status, output, errors = run_command("agree", first, second, "--disagreements", table := tmp_path / "out.csv")
    assert (status, ["only.eaf" in line for line in errors.splitlines()]) == (0, [True])
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert lines[:4] == [
        "Files coded by both: 2",
        "Matched pairs: 6",
        "With the same label: 4 (66.7%)",
        "Cohen's kappa: 0.500",
    ]
    assert f"{first / 'a.eaf'} 00:00:00.000 00:00:01.000 right end S ≠ A (=GRAB)" in lines
    assert lines[5].startswith("95% confidence interval of kappa: 0.")
    assert select_columns(table.read_text(), "gloss", "hand", "position", "first", "second") == [
        ("'=GRAB", "right", "end", "S", "A"),
        ("HOUSE", "left", "start", "", "B"),
        ("HOUSE", "right", "start", "B", "5"),
    ]
    (second / "bad.eaf").write_text("<")
    status, output, errors = run_command("agree", first, second)
    assert (status, "Matched pairs: 6" in output, "bad.eaf" in errors) == (1, True, True)


def test_agree_refuses_inputs_that_cannot_be_paired(tmp_path, run_command):
    path = write_coding(tmp_path / "a/a.eaf", right_start="5B")
    write_coding(tmp_path / "b/b.eaf", "other.mp4", right_start="5B")
    for second, cause in (path, "two directories"), (path.parent, "given twice"), (tmp_path / "b", "coded in both"):
        status, _, errors = run_command("agree", path.parent, second)
        assert (status, cause in errors) == (1, True)


def test_lexicon_and_inventory_are_loaded_printed_and_exported(tmp_path, run_command):
    corpus = write_coding(tmp_path / "corpus/a.eaf", right_start="5B").parent
    (table := tmp_path / "table.csv").write_bytes("\n".join(["name;shapes", "кулак;fist"]).encode("cp1251"))
    assert run_command("inventory", corpus, "--load", table)[0] == 1
    assert run_command("inventory", corpus, "--load", table, "--encoding", "cp1251", "-o", tmp_path / "a.ecv")[0] == 0
    _, output, _ = run_command("inventory", tmp_path, "--load", tmp_path / "a.ecv")
    assert select_columns(output, "name", "shapes") == [("кулак", "S")]
    table.write_text("gloss,handshape\nhouse,кулак", "utf-8")
    status, output, errors = run_command("lexicon", corpus, "--load", table)
    assert (status, errors) == (0, "")
    assert select_columns(output, "gloss", "dominant_start") == [("house", "кулак"), ("'=GRAB", "5")]


def test_train_takes_weak_labels_for_clips_and_uncoded_glosses(clip_path, tmp_path, run_command, monkeypatch):
    clips = []

    def record_clips(found, _):
        clips.extend(found)
        raise HandshapeError("stopped before training")

    monkeypatch.setattr(train, "extract_clip_examples", record_clips)
    (directory := tmp_path / "S2").mkdir()
    for name in "loser_1.mp4", "unknown.mp4":
        shutil.copy(clip_path, directory / name)
    tiers = {("Gloss", "S1"): [(0, 500, "LOSER"), (500, 1000, "LOSER")], ("Handshape right", "S1"): [(0, 500, "G")]}
    path = write_simple_eaf(tmp_path / "a.eaf", tiers, shutil.copy(clip_path, tmp_path / "talk.mp4").name)
    for text, cause in ("other,l", "labels no sign"), ("loser,l", "stopped"):
        (table := tmp_path / "table.csv").write_text(f"gloss,handshape\n{text}")
        inputs = [directory, path] if cause == "stopped" else [directory]
        assert cause in run_command("train", *inputs, "--lexicon", table, "--profile", "lab")[2]
    assert [(clip.signer, clip.label, clip.start >= 0.5) for clip in clips] == [
        ("S2", "L", False),
        ("S1", "G/Q", False),
        ("S1", "L", True),
    ]
