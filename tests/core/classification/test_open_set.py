"""Open-set rejection, on synthetic descriptors and on rendered hands."""

import numpy as np
import pytest

from handshape import Profile, Settings, Side, example_at
from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.dictionary import BACKGROUND_LABEL, Dictionary
from handshape.classification.open_set import LabeledDescriptors
from support import scenes

AXES = np.eye(12, dtype=np.float32)
DICTIONARY = Dictionary(AXES[:4], np.array(["V", "W", "L", BACKGROUND_LABEL]), 80.0, np.ones(4))


def make_descriptor(**weights):
    """Return (1, d): the unit vector with the given weight on each axis, named as in `a4=0.5`."""
    vector = sum(weight * AXES[int(name[1:])] for name, weight in weights.items())
    return (vector / np.linalg.norm(vector))[None]


def classify(classifier, descriptor):
    return classifier.rank_labels(descriptor)[0].label


def test_one_example_accepts_only_its_neighbourhood():
    classifier = HandshapeClassifier(DICTIONARY, ["V", "W", "L", "new"], [LabeledDescriptors("new", AXES[4:5])])
    assert classify(classifier, make_descriptor(a4=1, a5=0.4)) == "new"
    unrelated = make_descriptor(a4=1, a5=1.7, a0=0.5)
    untaught = HandshapeClassifier(DICTIONARY, ["V", "W", "L"]).predict_probabilities(unrelated)[0]
    assert classifier.predict_probabilities(unrelated)[0] == pytest.approx(np.insert(untaught, 3, 0), abs=1e-4)


def test_varied_examples_widen_the_radius_and_duplicates_do_not():
    varied = [LabeledDescriptors("new", make_descriptor(a4=1, **{f"a{axis}": 0.9})) for axis in range(5, 10)]
    query = make_descriptor(a4=1, a10=1.1)
    assert classify(HandshapeClassifier(DICTIONARY, ["V", "new"], varied), query) == "new"
    assert classify(HandshapeClassifier(DICTIONARY, ["V", "new"], varied[:1] * 5), query) != "new"
    one_segment = [example._replace(group="hold") for example in varied]
    assert classify(HandshapeClassifier(DICTIONARY, ["V", "new"], one_segment), query) != "new"
    scattered_annotations = [example._replace(is_posed=False) for example in varied]
    assert classify(HandshapeClassifier(DICTIONARY, ["V", "new"], scattered_annotations), query) != "new"


@pytest.mark.parametrize("label", ["peace", "W"])
def test_a_trained_class_competes_with_the_shipped_ones_whatever_its_label(label):
    classifier = HandshapeClassifier(
        DICTIONARY, [label], [LabeledDescriptors(label, make_descriptor(a0=1, a4=1))], user_shapes_only=True
    )
    assert classify(classifier, make_descriptor(a0=1, a5=1)) == label
    assert classify(classifier, make_descriptor(a1=1, a0=0.3, a4=1)) == BACKGROUND_LABEL
    assert set(classifier.compute_residuals(AXES[1])) == {label, BACKGROUND_LABEL}


@pytest.mark.parametrize("is_trained", [True, False])
def test_a_profile_of_five_letters_gives_other_letters_no_label(affsam_model, is_trained):
    examples = []
    for shape in ("A", "B", "L", "V/2", "Y"):
        clip = scenes.render_static_shape(shape, 0.04)
        examples.append(example_at(clip.frames[0].picture, clip.boxes[Side.RIGHT][0], Side.RIGHT, f"my {shape}"))
    settings = Settings(profile=Profile(tuple(examples), affsam=affsam_model if is_trained else None), shapes="taught")
    for shape, expected in (
        ("V/2", "my V/2"),
        ("W/6", BACKGROUND_LABEL),
        ("C", BACKGROUND_LABEL),
        ("horns", BACKGROUND_LABEL),
    ):
        assert set(scenes.get_labels(scenes.render_static_shape(shape, 0.04, 0.3).track("live", settings))) == {
            expected
        }, shape
