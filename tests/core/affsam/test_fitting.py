import numpy as np
import pytest

from handshape.affsam.fitting import DynamicPrior, fit
from handshape.affsam.images import SaImage
from support.synthetic_fits import get_warp_parameters, make_fitting_problem, make_warp, synthesize_sa_image

UPRIGHT = make_warp(np.zeros(6))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("static", "dynamic"), [(0, 0), (0.05, 0), (0.02, 0.1)])
def test_each_iteration_matches_the_appendix(affsam_model, seed, static, dynamic):
    image, prior, oracle = make_fitting_problem(affsam_model, seed, static, dynamic)
    state, delta = oracle.expected, 0.1
    for iterations in range(1, 4):
        state, delta = oracle.iterate(state, delta)
        result = fit(
            affsam_model,
            image,
            UPRIGHT,
            prior,
            static_weight=static,
            dynamic_weight=dynamic,
            max_iterations=iterations,
            tolerance=0,
        )
        np.testing.assert_allclose(result.coefficients, state[:-6], atol=2e-3)
        np.testing.assert_allclose(get_warp_parameters(result.warp), state[-6:], atol=2e-4)
        assert result.energy * affsam_model.mean.size == pytest.approx(oracle.compute_energy(state), rel=1e-3)


@pytest.mark.parametrize("seed", range(6))
def test_known_coefficients_and_pose_are_recovered(affsam_model, seed):
    random = np.random.default_rng(seed)
    coefficients, p = random.normal(0, 0.6 * affsam_model.standard_deviations), random.normal(0, 0.04, 6)
    result = fit(
        affsam_model, synthesize_sa_image(affsam_model, coefficients, p), UPRIGHT, max_iterations=50, tolerance=1e-5
    )
    np.testing.assert_allclose(get_warp_parameters(result.warp), p, atol=0.015)
    assert np.linalg.norm(result.coefficients - coefficients) < 0.12 * np.linalg.norm(coefficients)
    assert np.all(np.diff(result.energies.sum(1)) < 0)


def test_hidden_pixels_are_excluded(affsam_model):
    coefficients = np.random.default_rng(1).normal(0, 0.6 * affsam_model.standard_deviations)
    image = synthesize_sa_image(affsam_model, coefficients, np.zeros(6))
    values, valid_mask = image.values.copy(), image.valid_mask.copy()
    values[:, :58], valid_mask[:, :60] = 2.5, 0
    prior = DynamicPrior(
        coefficients,
        make_warp([0, 0, 0, 0, 0.08, -0.08]),
        np.concatenate([affsam_model.standard_deviations, np.ones(6)]),
    )
    masked, unmasked = (
        fit(affsam_model, SaImage(values, mask), prior.warp, prior, dynamic_weight=0.1)
        for mask in (valid_mask, image.valid_mask)
    )
    masked_error, unmasked_error = (np.linalg.norm(result.coefficients - coefficients) for result in (masked, unmasked))
    assert np.abs(get_warp_parameters(masked.warp)).max() < 0.08
    assert masked_error < 0.25 * unmasked_error


def test_the_dynamic_prior_determines_the_fit_when_no_pixel_is_valid(affsam_model):
    image, prior, _ = make_fitting_problem(affsam_model, 0)
    result = fit(
        affsam_model,
        SaImage(image.values, 0 * image.valid_mask),
        make_warp([0.1, 0, 0, 0.1, 0.3, 0]),
        prior,
        dynamic_weight=1,
    )
    np.testing.assert_allclose(result.warp, prior.warp, atol=1e-6)
    np.testing.assert_allclose(result.coefficients, prior.coefficients, atol=1e-6)


def test_an_empty_image_cannot_collapse_the_warp(affsam_model):
    blank = np.full((64, 64), -3, np.float32)
    result = fit(affsam_model, SaImage(blank, np.ones_like(blank)), UPRIGHT, max_iterations=100)
    singular_values = np.linalg.svd(result.warp[:2, :2] / UPRIGHT[0, 0], compute_uv=False)
    assert 0.4 < singular_values.min() <= singular_values.max() < 2.2
