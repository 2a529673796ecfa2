import cv2
import numpy as np
import pytest

from handshape import HandshapeError
from handshape.affsam import training
from handshape.affsam.dynamics import FitState, train_dynamics
from handshape.affsam.fitting import fit
from handshape.affsam.images import BACKGROUND_VALUE, estimate_initial_warp, make_sa_image
from handshape.affsam.training import train_model
from support.synthetic_fits import make_warp, synthesize_sa_image


def test_an_sa_image_ignores_exposure_and_background():
    random = np.random.default_rng(0)
    mask = np.zeros((64, 64), np.float32)
    mask[16:48, 20:44] = 1
    crop = random.integers(40, 250, (64, 64, 1), np.uint8).repeat(3, 2)
    dim = np.where(mask[..., None] > 0, crop // 2, 255).astype(np.uint8)
    first, second = (make_sa_image(image, mask, mask).values for image in (crop, dim))
    np.testing.assert_allclose(first, second, atol=0.06)
    assert first[0, 0] == pytest.approx(BACKGROUND_VALUE)


def test_the_cold_start_matches_centroid_area_and_angle():
    mask = np.zeros((64, 64), np.float32)
    mask[10:50, 30:40] = 1
    np.testing.assert_allclose(
        estimate_initial_warp(mask, np.pi / 2), [[0, -20, 34.5], [20, 0, 29.5], [0, 0, 1]], atol=0.25
    )


def test_training_aligns_the_set_and_finds_its_variation(affsam_model):
    random = np.random.default_rng(0)
    varied = np.arange(len(affsam_model.standard_deviations)) < 3
    images = [
        synthesize_sa_image(
            affsam_model, random.normal(0, 0.5 * affsam_model.standard_deviations) * varied, random.normal(0, 0.06, 6)
        )
        for _ in range(80)
    ]
    initial_warps = [make_warp(np.zeros(6))] * len(images)
    unaligned, learned = (
        train_model(images, initial_warps, component_count=8, image_size=24, alignment_rounds=rounds)
        for rounds in (0, 3)
    )
    assert np.sum(learned.standard_deviations**2) < 0.6 * np.sum(unaligned.standard_deviations**2)
    flat = learned.eigenimages.reshape(8, -1)
    np.testing.assert_allclose(flat @ flat.T, np.eye(8), atol=1e-4)
    assert fit(learned, images[0], initial_warps[0]).energy < 0.01


def test_too_few_training_images_are_refused():
    with pytest.raises(HandshapeError, match="35 eigenimages need more than 0"):
        train_model([], [])


def test_registration_passes_only_finite_priors_to_the_kernel(affsam_model, monkeypatch):
    priors = []
    monkeypatch.setattr(training, "fit", lambda model, image, warp, prior, **_: priors.append(prior) or prior)
    training._register_images(affsam_model, ["image"], [np.eye(3)])
    assert [np.isfinite(prior.standard_deviations).all() for prior in priors] == [True]


def make_uniform_motion(speed, unit, times):
    return [
        FitState(t, np.array([np.cos(t)]), np.array([[unit, 0, speed * unit * t], [0, unit, 0], [0, 0, 1]]))
        for t in times
    ]


@pytest.mark.parametrize("times", [(0, 1 / 60, 2 / 60), (0, 0.1, 0.2), (0, 0.04, 0.1), (0.2, 0.16, 0.12)])
@pytest.mark.parametrize("unit", [10, 300])
def test_predictions_hold_at_any_rate_size_and_direction(times, unit):
    dynamics = train_dynamics(
        [make_uniform_motion(speed, 40, np.arange(100) / 60) for speed in (-3, 1, 5)], (1, 2, 4, 8)
    )
    *history, expected = make_uniform_motion(2, unit, times)
    np.testing.assert_allclose(dynamics.predict(history, expected.time).warp, expected.warp, atol=0.01 * unit)


def test_an_sa_image_is_smoothed_as_by_opencv():
    mask = np.random.default_rng(0).random((64, 64), np.float32)
    expected = cv2.GaussianBlur(BACKGROUND_VALUE * (1 - mask), (5, 5), 1.0)
    np.testing.assert_allclose(make_sa_image(np.zeros((64, 64, 3), np.uint8), mask, mask).values, expected, atol=1e-4)
