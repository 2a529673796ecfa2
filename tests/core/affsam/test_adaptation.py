import numpy as np
import pytest

from handshape.affsam.adaptation import evaluate_adaptation
from support.synthetic_fits import make_warp, synthesize_sa_image


def adapt_to_elongation(model, elongation):
    """Return the adaptation to noisy hands that are `elongation` times as long, for their width, as the model's."""
    rng, scale = np.random.default_rng(0), elongation**0.5
    p = [1 / scale - 1, 0, 0, scale - 1, 0, 0]
    images = [synthesize_sa_image(model, rng.normal(0, 0.5 * model.standard_deviations), p) for _ in range(16)]
    for image in images:
        image.values[:] += rng.normal(0, 0.2, image.values.shape)
    return evaluate_adaptation(model, images, [make_warp(np.zeros(6))] * len(images))


def test_a_longer_hand_gains_from_adaptation(affsam_model):
    result = adapt_to_elongation(affsam_model, 1.25)
    assert result.has_gain
    assert result.matrix[1, 1] / result.matrix[0, 0] == pytest.approx(1.25, abs=0.06)
    assert result.describe().startswith(f"Adapted: the mean fit energy went from {result.energy_before:.4f} to")
    assert result.after.aligned_image.shape == result.before.reconstruction.shape == affsam_model.mean.shape


def test_a_hand_with_the_models_proportions_gains_nothing(affsam_model):
    result = adapt_to_elongation(affsam_model, 1.0)
    assert not result.has_gain
    assert result.describe().startswith("Adapting gained nothing")
