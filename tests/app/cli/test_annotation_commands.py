"""`handshape agree` and `handshape export`, and ELAN files in the other commands."""

import csv
import shutil

import cv2

from handshape import Profile
from handshape.annotation import edits
from handshape.annotation.crop_export import make_safe_file_name
from handshape.annotation.document import Document
from handshape.config.profiles import profile_path
from handshape_app.cli import main
from support.eaf_files import assert_valid_eaf, read_tier, write_corpus_eaf, write_simple_eaf

RIGHT, LEFT = "Handshape right", "Handshape left"


def run_command(*arguments):
    return main(list(map(str, arguments)))


def read_rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_agree_matches_by_overlap_on_each_hand_in_the_videos_time(tmp_path, capsys):
    first = {
        RIGHT: [(1000, 2000, "A"), (2000, 3000, "B"), (3000, 4000, "B"), (5000, 6000, "C")],
        LEFT: [(7000, 8000, "A")],
    }
    second = {
        "RH-Handshape": [(0, 900, "A"), (900, 2100, "B"), (2100, 3000, "A"), (4900, 5500, "C"), (6000, 7000, "A")]
    }
    files = write_simple_eaf(tmp_path / "a.eaf", first), write_simple_eaf(tmp_path / "b.eaf", second, origin_ms=1000)
    assert run_command("agree", *files, "--csv", tmp_path / "out.csv") == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:3] == ["Matched pairs: 3", "With the same label: 2 (66.7%)", "Cohen's kappa: 0.400"]
    assert lines[7:12] == ["A \\ B A B C (none)", "A 1 . . 1", "B 1 1 . .", "C . . . 1", "(none) 1 . 1 ."]
    assert lines[13:16] == ["Only in A: 2", "00:00:05.000 00:00:06.000 right C", "00:00:07.000 00:00:08.000 left A"]
    assert {"first": "B", "second": "A", "count": "1", "format": "1"} in read_rows(tmp_path / "out.csv")
    run_command("agree", *files, "--overlap", "0.05")
    assert "Matched pairs: 4" in capsys.readouterr().out


def test_agree_reports_what_it_cannot_compare(tmp_path, capsys):
    valid_path = write_simple_eaf(tmp_path / "a.eaf", {RIGHT: [(0, 9, "A")]})
    for tiers, options, cause in [
        ({"words": [(0, 9, "A")]}, [], "has no handshape tier"),
        ({RIGHT: [(0, 9, " ")]}, [], "has no decided handshapes"),
        ({RIGHT: [(0, 9, "A")]}, ["--overlap", "50"], "from 0 to 1"),
        ({"HandshapeR S1": [(0, 9, "A")], "HandshapeR S2": [(0, 9, "A")]}, [], "choose a participant"),
    ]:
        assert run_command("agree", valid_path, write_simple_eaf(tmp_path / "b.eaf", tiers), *options) == 1
        assert cause in capsys.readouterr().err
    assert (
        run_command("agree", valid_path, write_simple_eaf(tmp_path / "b.eaf", {RIGHT: [(0, 9, "A")]}, "other.mp4")) == 0
    )
    captured = capsys.readouterr()
    assert "undefined" in captured.out
    assert "different videos" in captured.err


def test_export_gives_tables_in_which_text_stays_text(tmp_path, capsys):
    tiers = {RIGHT: [(0, 100, "=1+1"), (200, 500, '<b>&, "é"')], LEFT: [(0, 300, "=1+1")], "gloss": [(0, 160, "@HOME")]}
    write_simple_eaf(tmp_path / "a.eaf", tiers, origin_ms=40)
    (tmp_path / "bad.eaf").write_text("<")
    assert run_command("export", tmp_path, "-o", tmp_path / "all.csv", "--summary", tmp_path / "summary.csv") == 1
    assert "bad.eaf" in capsys.readouterr().err
    columns = "hand", "start_ms", "duration_ms", "offset_ms", "label", "gloss", "format"
    assert [tuple(map(row.get, columns)) for row in read_rows(tmp_path / "all.csv")] == [
        ("left", "0", "300", "40", "'=1+1", "'@HOME", "2"),
        ("right", "0", "100", "40", "'=1+1", "'@HOME", "2"),
        ("right", "200", "300", "40", '<b>&, "é"', "", "2"),
    ]
    most_frequent = read_rows(tmp_path / "summary.csv")[0]
    assert [most_frequent[key] for key in ("count", "share", "left", "total_ms", "mean_ms")] == [
        "2",
        "0.6667",
        "1",
        "400",
        "200",
    ]


def test_export_never_writes_over_an_elan_file(tmp_path, capsys):
    before = (path := write_corpus_eaf(tmp_path)).read_bytes()
    assert run_command("export", path, "-o", path) == 1
    assert ".csv" in capsys.readouterr().err
    assert path.read_bytes() == before


def test_labels_become_distinct_harmless_file_names():
    labels = ["V/2", "V-2", "a", "A", "..", "../../x", "CON", "<b>&", "=1+1", "é" * 100, "-rf"]
    names = [make_safe_file_name(label) for label in labels]
    assert len({name.casefold() for name in names}) == len(labels)
    assert all(name[0].isalnum() and name.replace("_", "").replace("-", "").isalnum() for name in names)
    assert (make_safe_file_name("A"), "CON" in names) == ("A", False)


def test_from_track_through_a_decision_to_crops_and_teaching(clip_path, tmp_path, capsys):
    video, path, crops = shutil.copy(clip_path, tmp_path / "talk.mp4"), tmp_path / "talk.eaf", tmp_path / "crops"
    assert run_command("track", video, "-o", path) == 0
    assert_valid_eaf(path, [RIGHT])
    assert (read_tier(path, RIGHT), read_tier(path, f"{RIGHT} (suggested)")[0][2][:2]) == ([], "L?")
    assert run_command("teach", path) == 1
    document = Document.open(path)
    document.apply(edits.set_label(document, document.annotations.values(), "../gun"))
    document.save()
    assert run_command("export", path, "--crops", crops) == 0
    (row,) = read_rows(crops / "crops.csv")
    assert (row["label"], (crops / row["picture"]).resolve().parents[1]) == ("../gun", crops)
    assert cv2.imread(str(crops / row["picture"])).shape == (224, 224, 3)
    assert run_command("export", path, "--crops", crops) == 1
    assert "not empty" in capsys.readouterr().err
    assert run_command("teach", path) == 0
    assert Profile.load(profile_path()).labels == ("../gun",)
