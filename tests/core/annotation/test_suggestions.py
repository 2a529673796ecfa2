"""Suggested segments, on synthetic tracks with known ground truth."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from handshape import Box, Settings, Side, Track
from handshape.annotation import edits
from handshape.annotation.document import Document
from handshape.annotation.selection import NO_SELECTION
from handshape.annotation.suggestions import write_suggestions
from handshape.classification.scores import LabelScore
from handshape.elan.xml_tree import EafError
from handshape.results.state import FrameState, Hand, HandState, Reason
from handshape.results.track import states_to_records
from handshape.temporal.clustering import cluster_descriptors, compute_leave_one_out_distances, find_outliers
from support.eaf_files import assert_valid_eaf, find_lost_content, read_tier, write_corpus_eaf

RIGHT, LEFT = Side.RIGHT, Side.LEFT
SETTINGS = Settings()
UP, DOWN = np.eye(3), np.diag([-1.0, -1.0, 1.0])


def make_descriptors(label, count, noise=0.02):
    """Return unit descriptors scattered around the mean of a shape's prototypes."""
    dictionary = SETTINGS.models.dictionary
    mean = dictionary.descriptors[dictionary.labels == label].mean(0)
    vectors = mean / np.linalg.norm(mean) + np.random.default_rng(count).normal(0, noise, (count, len(mean)))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def make_scripted_track(video, script, rate=25, resting=False):
    """`script` gives the right hand's shapes, or None, with their seconds and the pixels a second that it travels."""
    states, x, coefficients = [], 300.0, np.zeros(len(SETTINGS.affsam.standard_deviations))

    def state(side, box, warp, descriptor):
        return HandState(
            side, Reason.CLEAR, Hand(box, warp, coefficients, 0, "", (LabelScore("", 1),), descriptor, 1.0)
        )

    left = state(LEFT, Box(400, 600, 100), DOWN, make_descriptors("5", 1)[0]) if resting else HandState(LEFT)
    for label, seconds, speed in script:
        for descriptor in make_descriptors(label or "A", round(seconds * rate)):
            x += speed / rate
            right = state(RIGHT, Box(x, 200, 100), UP, descriptor) if label else HandState(RIGHT)
            states.append(FrameState(len(states), len(states) / rate, left, right))
    video.touch()
    return Track(video, np.arange(len(states)) / rate, states_to_records(states, SETTINGS), SETTINGS)


def add_suggestions(track, path, selection=NO_SELECTION):
    """The track's video is an empty file, so its frame times stand in for the media."""
    return write_suggestions(track, SimpleNamespace(times=track.times, start_offset=0), path, selection)


def get_suggestions(track, side=RIGHT):
    add_suggestions(track, path := track.path.with_suffix(".eaf"))
    return [
        (annotation.start, annotation.end, annotation.top_label)
        for annotation in Document.open(path).get_annotations(side)
    ]


@pytest.mark.parametrize("rate", [25, 50, 100])
def test_segments_are_split_where_the_shape_changes_at_any_rate(rate, tmp_path):
    script = [("L", 1, 0), ("5", 0.08, 0), ("Y", 0.6, 0), ("Y", 0.4, 300), (None, 1, 0), ("Y", 0.4, 0), ("B", 0.4, 0)]
    track = make_scripted_track(tmp_path / "talk.mp4", script, rate, resting=True)
    assert get_suggestions(track) == [(0, 1000, "L"), (1080, 2080, "Y"), (3080, 3480, "Y"), (3480, 3880, "B")]
    assert get_suggestions(track, LEFT) == []


def test_quick_fingerspelling_keeps_its_letters(tmp_path):
    track = make_scripted_track(tmp_path / "talk.mp4", [(letter, 0.16, 0) for letter in "BALD"])
    assert [label for _, _, label in get_suggestions(track)] == list("BALD")


def test_a_flicker_or_a_brief_dropout_does_not_split_a_segment(tmp_path):
    script = [("L", 0.6, 0), ("B", 0.04, 0), ("L", 0.6, 0), (None, 0.12, 0), ("L", 0.64, 0)]
    assert get_suggestions(make_scripted_track(tmp_path / "talk.mp4", script)) == [(0, 2000, "L")]


def test_a_photo_and_an_empty_scene_are_handled(tmp_path):
    assert get_suggestions(make_scripted_track(tmp_path / "photo.jpg", [("L", 0.04, 0)])) == [(0, 40, "L")]
    assert get_suggestions(make_scripted_track(tmp_path / "empty.mp4", [(None, 1, 0)])) == []
    assert_valid_eaf(tmp_path / "empty.eaf")


def test_suggestions_use_the_files_vocabulary_and_never_displace_a_label(tmp_path):
    (tmp_path / "before").mkdir()
    original, path = write_corpus_eaf(tmp_path / "before"), write_corpus_eaf(tmp_path)
    track = make_scripted_track(tmp_path / "talk.mp4", [("V/2", 2.2, 0), ("L", 0.8, 0), ("B", 1.4, 0)])
    assert add_suggestions(track, path) == 2
    assert_valid_eaf(path, ["RH-Handshape", "RH-Handshape (suggested)"])
    assert find_lost_content(original, path) == []
    first, second = read_tier(path, "RH-Handshape (suggested)")
    assert (first[:2], first[2][:2], second[:2]) == ((1200, 2000), "l?", (2400, 3400))
    assert second[2].startswith(("no guess?", "open_b?"))
    first_bytes = path.read_bytes()
    add_suggestions(track, path)
    assert path.read_bytes() == first_bytes

    document = Document.open(path)
    document.apply(edits.set_label(document, document.find_overlapping(RIGHT, 1200, 2000), "v"))
    document.save()
    assert add_suggestions(track, path) == 1
    assert (1200, 2000, "v") in read_tier(path, "RH-Handshape")


def test_another_videos_file_and_a_blind_coding_take_no_suggestions(tmp_path):
    track = make_scripted_track(tmp_path / "talk.mp4", [("L", 1, 0)])
    document = Document.open(path := write_corpus_eaf(tmp_path))
    with pytest.raises(EafError, match=r"annotates .*talk\.mp4, not .*other\.mp4"):
        add_suggestions(replace(track, path=tmp_path / "other.mp4"), path)
    document.blind = True
    document.save()
    with pytest.raises(EafError, match="blind"):
        add_suggestions(track, path)
    assert path.read_bytes() == document.saved_bytes


def test_clustering_separates_shapes_and_finds_the_outlier():
    groups = cluster_descriptors(np.concatenate([make_descriptors(label, 8) for label in "LBY"])).reshape(3, 8)
    assert sum(len(set(row)) for row in groups) == len(set(groups.flat))
    mislabelled = np.concatenate([make_descriptors("L", 7), make_descriptors("B", 1)])
    assert find_outliers(compute_leave_one_out_distances(mislabelled)).tolist() == [False] * 7 + [True]
