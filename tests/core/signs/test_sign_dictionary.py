import csv
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import handshape
from handshape import Box, HandshapeError, Side, SignDictionary, find_signs, search_track
from handshape.signs.dictionary import get_user_dictionary_path, load_default_dictionary, update_dictionary_file
from handshape.signs.dictionary_format import write_entries
from handshape.signs.entries import SignEntry
from handshape.signs.search import compute_sign_distances
from support.sign_tracks import (
    SCRIPTS,
    SETTINGS,
    TAP_CHIN,
    TAP_PALM,
    SignScript,
    make_isolated_track,
    make_states,
    make_track,
    states_to_track,
)


def describe(script, dictionary=None, **options):
    (sign,) = find_signs(make_isolated_track(script, **options), dictionary)
    return sign


@pytest.fixture(scope="module")
def dictionary():
    return SignDictionary([SignEntry(gloss, describe(script).template) for gloss, script in SCRIPTS.items()])


@pytest.fixture
def dictionary_path(dictionary, tmp_path):
    dictionary.save(path := tmp_path / "test.signs")
    return path


@pytest.mark.parametrize(
    ("seconds", "options"),
    [(0.8, {"dominant": Side.LEFT}), (0.55, {}), (1.5, {"frame_rate": 25}), (0.8, {"face": Box(1200, 300, 260)})],
)
def test_lookup_is_invariant_to_handedness_speed_and_framing(dictionary, seconds, options):
    signs = [describe(script._replace(seconds=seconds), dictionary, seed=1, **options) for script in SCRIPTS.values()]
    assert [sign.gloss for sign in signs] == list(SCRIPTS)


def test_lookup_tolerates_more_repetitions(dictionary):
    assert describe(SignScript(TAP_CHIN.dominant + TAP_CHIN.dominant[1:], seconds=1.6), dictionary).gloss == "TAP-CHIN"


def test_an_unknown_sign_gets_matches_but_no_gloss(dictionary):
    sign = describe(SignScript([(0.7, -0.4, "C"), (0.7, -0.4, "C"), (-0.4, 0.3, "C"), (-0.4, 0.3, "C")]), dictionary)
    assert (sign.gloss, sign.gloss_confidence, len(sign.matches)) == ("", None, len(SCRIPTS))


def test_a_gloss_with_several_entries_is_listed_once(dictionary):
    extended = dictionary.with_entries([SignEntry("TAP-CHIN", describe(TAP_CHIN._replace(seconds=1)).template)])
    assert (len(extended), len(extended.glosses)) == (6, 5)
    assert sorted(match.gloss for match in describe(TAP_CHIN, extended).matches) == sorted(SCRIPTS)


def test_saving_preserves_ids_and_distances(dictionary, dictionary_path):
    loaded, template = SignDictionary.load(dictionary_path), describe(TAP_PALM, seed=1).template
    assert [entry.id for entry in loaded.entries] == [entry.id for entry in dictionary.entries]
    expected = [match.distance for match in dictionary.look_up(template)]
    assert [match.distance for match in loaded.look_up(template)] == pytest.approx(expected, abs=0.3)


def test_crops_outlive_the_embedder(clip_path, tmp_path):
    track = handshape.track(clip_path)
    entry = handshape.make_entry(track, find_signs(track)[0], "L")
    obsolete = replace(entry, template=replace(entry.template, descriptors=np.ones((12, 2, 7), np.float32)))
    write_entries(path := tmp_path / "old.signs", [obsolete], "another embedder")
    (sign,) = find_signs(track, loaded := SignDictionary.load(path))
    assert (sign.gloss, loaded.entries[0].id) == ("L", entry.id)


def test_a_mismatched_dictionary_without_crops_is_refused(dictionary, tmp_path):
    write_entries(path := tmp_path / "old.signs", dictionary.entries, "0123")
    with pytest.raises(HandshapeError, match=r"old\.signs: was built with another embedder"):
        SignDictionary.load(path)
    with pytest.raises(HandshapeError, match="another embedder"):
        describe(TAP_CHIN, replace(dictionary, embedder_digest="0123"))


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("version", 2, "needs a newer handshape"),
        ("kind", "handshape profile", "holds a handshape profile"),
        ("positions", np.full((5, 12, 2, 2), np.nan), "damaged.*'positions'"),
        ("descriptors", np.zeros((5, 12, 2, 3), np.int8), "damaged.*wrong size"),
        ("keypoints", np.zeros(5), "damaged.*'keypoints'"),
        ("glosses", np.array(["A"]), "damaged"),
        ("glosses", np.array(["a|b"] * 5), "damaged"),
        ("hand_counts", np.zeros(5), "damaged.*'hand_counts'"),
        ("crop_counts", np.ones(5, int), "damaged.*'crop_counts'"),
        ("embedder", None, "'embedder' is missing"),
    ],
)
def test_inconsistent_arrays_are_named(dictionary_path, name, value, message):
    with np.load(dictionary_path) as archive:
        arrays = {key: array for key, array in {**archive, name: value}.items() if array is not None}
    with dictionary_path.open("wb") as file:
        np.savez(file, **arrays)
    with pytest.raises(HandshapeError, match=message):
        SignDictionary.load(dictionary_path)


def test_empty_truncated_and_missing_files_are_named(dictionary_path):
    dictionary_path.write_bytes(dictionary_path.read_bytes()[:-200])
    with pytest.raises(HandshapeError, match="damaged"):
        SignDictionary.load(dictionary_path)
    with pytest.raises(HandshapeError, match="--overwrite"):
        SignDictionary().save(dictionary_path)
    SignDictionary().save(dictionary_path, overwrite=True)
    with pytest.raises(HandshapeError, match="is empty"):
        SignDictionary.load(dictionary_path)
    with pytest.raises(HandshapeError, match="cannot be read"):
        SignDictionary.load(dictionary_path.with_name("missing.signs"))


def test_recorded_signs_join_the_default_dictionary(dictionary):
    first, second, *_ = dictionary.entries
    shipped_count = len(load_default_dictionary())
    update_dictionary_file(get_user_dictionary_path(), SETTINGS, [first])
    update_dictionary_file(get_user_dictionary_path(), SETTINGS, [second])
    assert load_default_dictionary().glosses[-2:] == (first.gloss, second.gloss)
    update_dictionary_file(get_user_dictionary_path(), SETTINGS, removed_ids=[first.id, second.id])
    assert len(load_default_dictionary()) == shipped_count


def test_the_table_has_a_row_per_sign_and_escapes_formulas(dictionary, tmp_path):
    hostile = SignDictionary([replace(entry, gloss=f"={entry.gloss}") for entry in dictionary.entries])
    signs = find_signs(make_track([0.5, TAP_CHIN, 0.5, TAP_PALM, 0.5]), hostile)
    handshape.write_sign_table(path := tmp_path / "signs.csv", [("=a.mp4", signs)])
    first, second = csv.DictReader(path.read_text("utf-8").splitlines())
    assert (first["file"], first["sign"], first["gloss"], first["nondominant_start"]) == (
        "./=a.mp4",
        "0",
        "'=TAP-CHIN",
        "",
    )
    assert (second["dominant_end"], second["nondominant_end"], second["selected_fingers"]) == ("V/2", "open B", "im")
    assert second["glosses"].startswith("'=TAP-PALM|=")


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("gloss", SCRIPTS)
def test_search_finds_both_occurrences_in_continuous_signing(gloss, side):
    slow = [script._replace(seconds=1.2) for script in SCRIPTS.values()]
    states, intervals = make_states([0.5, *SCRIPTS.values(), *slow, 0.5], side, transition_seconds=0.15, seed=1)
    hits = search_track(states_to_track(states), describe(SCRIPTS[gloss]), 3)
    expected = np.array(intervals)[list(SCRIPTS).index(gloss) :: len(SCRIPTS)]
    assert np.array(sorted((hit.start_time, hit.end_time) for hit in hits[:2])) == pytest.approx(expected, abs=0.3)
    assert hits[2].distance > hits[1].distance + 2


def test_search_in_an_empty_scene_finds_nothing():
    assert search_track(make_track([1.0]), describe(TAP_CHIN)) == []
    assert len(compute_sign_distances(describe(TAP_CHIN), [])) == 0


def test_a_stored_dictionary_of_format_1_opens_whole():
    directory = Path(__file__).parents[2] / "formats"
    loaded = SignDictionary.load(directory / "1.signs")
    assert [(entry.gloss, entry.source, len(entry.crops)) for entry in loaded.entries] == [("книга", "signing.mp4", 6)]
    assert [sign.gloss for sign in find_signs(handshape.track(directory / "0.3.0/signing.mp4"), loaded)] == ["книга"]


def test_the_shipped_dictionary_matches_the_embedder_and_has_no_images():
    shipped = load_default_dictionary()
    assert len(shipped.glosses) == 598
    assert not {"penguin", "rabbit"} & set(shipped.glosses)  # their clips show no sign
    assert not any(entry.crops for entry in shipped.entries)


def test_the_documented_example_runs(clip_path, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/signs.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip_path, "signing.mp4")
    exec(page.partition("```python\n")[2].partition("```")[0], {})
    assert capsys.readouterr().out.split()[-1] == "['HELLO']"
