import numpy as np

from handshape import Settings, Side
from handshape.affsam.dynamics import FitState
from handshape.tracking.diagnostics import compute_aligned_image, predict_coefficients
from support import scenes


def test_predictions_restart_after_an_absent_frame():
    settings, times = Settings(), np.arange(6) / 30
    coefficients = np.random.default_rng(0).normal(0, settings.affsam.standard_deviations, (6, 35))
    coefficients[3] = np.nan
    predictions = predict_coefficients(times, coefficients, settings)
    assert np.isnan(predictions[:, 0]).tolist() == [True, False, False, True, True, False]
    history = [FitState(times[index], coefficients[index], 40 * np.eye(3)) for index in (0, 1)]
    np.testing.assert_allclose(predictions[2], settings.dynamics.predict(history, times[2]).coefficients)


def test_the_aligned_image_matches_the_reconstruction():
    settings, clip = Settings(), scenes.render_static_shape("L", seconds=0.1)
    state, image = clip.track("live")[-1], clip.frames[-1].picture
    aligned = compute_aligned_image(image, state, Side.RIGHT, settings)
    reconstruction = settings.affsam.reconstruct(state.right.hand.coefficients)
    assert np.corrcoef(aligned.ravel(), reconstruction.ravel())[0, 1] > 0.95
    assert compute_aligned_image(image, state, Side.LEFT, settings) is None
