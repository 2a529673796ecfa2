"""Files written by release 0.3.0 open whole, and its documented examples run unchanged."""

import csv
import shutil
from pathlib import Path

import numpy as np
import platformdirs
import pytest

import handshape
from handshape import Box, Pin, Profile, Region, Settings, Side
from handshape.annotation.autosave import read_autosave
from handshape.annotation.document import Document
from handshape.corrections.model import Corrections, get_video_corrections_path
from handshape.corrections.revisions import load_corrected_track
from handshape_app.cli import main

FIXTURES = Path(__file__).parent / "0.3.0"
TIERS = {Side.LEFT: "Handshape dominant", Side.RIGHT: "Handshape non-dominant"}
FRAME_COUNT = 12


@pytest.fixture(autouse=True)
def _copy_fixtures(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "corpus"))


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8").splitlines()))


def get_contents(annotations):
    return sorted((span.side, span.start, span.end, span.status, span.label) for span in annotations)


@pytest.mark.parametrize("name", ["readme-examples.txt", "python-examples.txt"])
def test_documented_examples_run(name, clip_path, capsys):
    shutil.copy(clip_path, "signing.mp4")
    exec(Path(name).read_text("utf-8"), {})
    assert " L" in capsys.readouterr().out


@pytest.mark.parametrize(("name", "example_count"), [("plain.profile", 3), ("trained.profile", 6)])
def test_profile_keeps_every_example_through_load_and_save(name, example_count):
    Profile.load(name).save("saved.profile")
    with np.load(name) as stored:
        for profile in map(Profile.load, (name, "saved.profile")):
            assert len(profile.examples) == example_count
            assert [example.label for example in profile.examples] == stored["labels"].tolist()
            assert [example.source for example in profile.examples] == stored["sources"].tolist()
            assert b"".join(example.jpeg for example in profile.examples) == stored["jpegs"].tobytes()


def test_plain_profile_keeps_its_adaptation():
    profile = Profile.load("plain.profile")
    np.testing.assert_allclose(profile.adaptation, np.diag([0.95, 1 / 0.95]))
    assert profile.affsam is None


def test_trained_profile_tracks_with_its_own_model_and_labels():
    profile = Profile.load("trained.profile")
    with np.load("trained.profile") as stored:
        for key, array in profile.affsam.to_arrays().items():
            np.testing.assert_array_equal(array, stored[key])
    hand = handshape.track("signing.mp4", settings=Settings(profile=profile))[0].right.hand
    assert {guess.label for guess in hand.guesses} == {"phone", "руль", "open hand"}


def test_corrections_are_found_by_the_video_content():
    shutil.copytree("corrections", platformdirs.user_data_path("handshape", appauthor=False) / "corrections")
    corrections = Corrections.load(get_video_corrections_path(Path("signing.mp4")))
    assert corrections.pins == (Pin(3, "left", Box(120.5, 110.25, 64)), Pin(7, "right"))
    assert (corrections.region, corrections.mirrored) == (Region(10, 20, 300, 250), True)


def test_track_cache_is_used_or_rebuilt():
    shutil.copytree("tracks", platformdirs.user_cache_path("handshape", appauthor=False) / "tracks")
    assert load_corrected_track(Path("signing.mp4"), Settings()).right["label"].tolist() == ["L"] * FRAME_COUNT


def test_table_and_stamp_are_recognised_and_columns_remain():
    expected_rows = read_rows("tracked/signing.csv")
    assert main(["track", "signing.mp4", "-o", "tracked/"]) == 0
    rows = read_rows("tracked/signing.csv")
    assert set(expected_rows[0]) <= set(rows[0])
    for column in ("file", "frame", "time_ms", "hand", "status", "label"):
        assert [row[column] for row in rows] == [row[column] for row in expected_rows]


def test_eaf_keeps_annotations_suggestions_and_metadata():
    document = Document.open(Path("signing.eaf"))
    assert (document.tier_mapping.tiers, document.tier_mapping.dominant, document.blind) == (TIERS, Side.LEFT, False)
    assert get_contents(document.annotations.values()) == [
        ("left", 0, 200, "decided", "руль"),
        ("left", 200, 400, "suggested", ""),
        ("right", 0, 100, "decided", "L"),
        ("right", 100, 200, "suggested", ""),
        ("right", 200, 300, "adjusted", ""),
        ("right", 300, 400, "dismissed", ""),
    ]
    guesses = [span.guesses for span in document.get_annotations(Side.RIGHT)]
    assert guesses == [(), (("V/2", 0.82), ("U/H", 0.1)), (("V/2", 0.82),)]


def test_blind_eaf_opens_blind():
    document = Document.open(Path("blind.eaf"))
    assert document.blind
    assert {span.label for span in document.annotations.values()} == {"L", "руль", ""}


def test_autosave_keeps_every_edit():
    autosave = read_autosave(Path("autosave.json"))
    assert (autosave.eaf_path.name, autosave.tiers) == ("signing.eaf", TIERS)
    assert get_contents(autosave.change.removed) == [
        ("left", 0, 200, "decided", "руль"),
        ("right", 0, 100, "decided", "L"),
    ]
    assert get_contents(autosave.change.added) == [("left", 0, 200, "dismissed", ""), ("right", 0, 100, "decided", "B")]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("annotations.csv", ["export", "signing.eaf", "-o"]),
        ("summary.csv", ["export", "signing.eaf", "--summary"]),
        ("agreement.csv", ["agree", "signing.eaf", "blind.eaf", "--csv"]),
    ],
)
def test_exports_are_recognised_and_keep_their_columns(name, arguments):
    expected_rows = read_rows(name)
    assert main([*arguments, name]) == 0
    for row, expected in zip(read_rows(name), expected_rows, strict=True):
        del expected["format"]
        assert expected.items() <= row.items()


def test_crop_index_keeps_its_columns():
    main(["export", "signing.eaf", "--crops", "crops"])
    assert set(read_rows("crops.csv")[0]) <= set(read_rows("crops/crops.csv")[0])
