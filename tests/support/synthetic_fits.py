"""SA images whose λ and p are known."""

import cv2
import numpy as np

from handshape.affsam.fitting import DynamicPrior, parameters_to_warp, warp_to_parameters
from handshape.affsam.images import SaImage
from handshape.affsam.model import get_grid_to_model
from handshape.affsam.sicp import WARP_BASIS
from support.reference_sicp import ReferenceSicp

SIDE, UNIT = 128, 30.0
CENTER = (SIDE - 1) / 2


def make_warp(p):
    return parameters_to_warp(np.array(p, float), CENTER, UNIT)


def get_warp_parameters(matrix):
    return warp_to_parameters(matrix, CENTER, UNIT)


def synthesize_sa_image(model, coefficients, p):
    to_image = make_warp(p) @ get_grid_to_model(len(model.mean))
    values = cv2.warpAffine(
        model.reconstruct(coefficients),
        to_image[:2],
        (SIDE, SIDE),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return SaImage(values, np.ones_like(values))


def make_fitting_problem(model, seed, static=0.02, dynamic=0.05):
    """Return a noisy SA image, a perturbed `DynamicPrior`, and the `ReferenceSicp` for both."""
    rng = np.random.default_rng(seed)
    coefficients = rng.normal(0, 0.7 * model.standard_deviations)
    image = synthesize_sa_image(model, coefficients, rng.normal(0, 0.06, 6))
    image = SaImage(image.values + rng.normal(0, 0.05, image.values.shape).astype(np.float32), image.valid_mask)
    error_deviations = np.concatenate([model.standard_deviations / 2, rng.uniform(0.05, 0.3, 6)])
    prior = DynamicPrior(
        coefficients + rng.normal(0, model.standard_deviations / 3), make_warp(np.zeros(6)), error_deviations
    )
    reference = ReferenceSicp(
        np.concatenate([model.mean[None], model.eigenimages]).astype(float),
        model.solver_tensors[0].astype(float),
        image.values.astype(float),
        UNIT,
        WARP_BASIS.T,
        static,
        dynamic,
        np.concatenate(
            [
                model.standard_deviations,
                [np.inf, np.inf, model.distortion_deviation, model.distortion_deviation, np.inf, np.inf],
            ]
        ),
        error_deviations,
        np.concatenate([prior.coefficients, np.zeros(6)]),
    )
    return image, prior, reference
