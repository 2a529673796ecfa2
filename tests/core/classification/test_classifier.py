import numpy as np
import pytest

from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.dictionary import BACKGROUND_LABEL, Dictionary
from handshape.classification.open_set import LabeledDescriptors

AXES = np.eye(4, dtype=np.float32)
EQUIDISTANT = AXES[None, :3].sum(1) / 3**0.5  # from both shapes and the background


def predict_probabilities(first_prior, examples=(), shapes=("V/2", "flat V")):
    dictionary = Dictionary(AXES[:3], np.array([*shapes, BACKGROUND_LABEL]), 10.0, np.array([first_prior, 1, 1]))
    return HandshapeClassifier(dictionary, shapes, examples).predict_probabilities(EQUIDISTANT)[0]


def test_priors_choose_between_shapes_and_leave_the_background_probability():
    (even_first, even_second, even_background), (first, second, background) = map(predict_probabilities, (1, 0.1))
    assert (even_first / even_second, first / second, background) == pytest.approx((1, 0.1, even_background), rel=1e-3)


def test_priors_do_not_choose_between_shapes_with_user_examples():
    first, second, _ = predict_probabilities(
        0.1, [LabeledDescriptors("V/2", AXES[:1]), LabeledDescriptors("flat V", AXES[1:2])]
    )
    assert first == pytest.approx(second, rel=1e-3)


def test_the_lexical_prior_does_not_apply_to_a_set_of_letters():
    first, second, _ = predict_probabilities(0.1, shapes=("V/2", "K/P"))
    assert first == pytest.approx(second, rel=1e-3)


def test_the_letters_have_their_own_margin():
    dictionary = Dictionary(
        AXES, np.array(["A", "B", "open B", BACKGROUND_LABEL]), 10.0, np.ones(4), 0.3, letter_margin=0.1
    )
    assert HandshapeClassifier(dictionary, ("A", "B")).min_margin == 0.1
    assert HandshapeClassifier(dictionary, ("A", "open B")).min_margin == 0.3
