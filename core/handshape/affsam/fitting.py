"""Fits the model to one SA image, under static and dynamic priors."""

from dataclasses import dataclass

import numpy as np

from handshape.affsam import sicp
from handshape.affsam.images import SaImage
from handshape.affsam.model import AffSam

ENERGY_TERMS = ("reconstruction", "static λ", "dynamic λ", "static p", "dynamic p")


@dataclass(frozen=True, eq=False)
class DynamicPrior:
    """The predicted λ (N_c,) and warp (3, 3), and the standard deviations (N_c + 6,) of the errors in (λ, p̃)."""

    coefficients: np.ndarray
    warp: np.ndarray
    standard_deviations: np.ndarray


@dataclass(frozen=True, eq=False)
class FitResult:
    """λ (N_c,), the warp (3, 3) from the model to the SA image's pixels, and the energy per pixel.

    `energies` (iterations + 1, 5) has one column for each of `ENERGY_TERMS`; `energy` is the sum of its last row.
    """

    coefficients: np.ndarray
    warp: np.ndarray
    energies: np.ndarray
    energy: float


def warp_to_parameters(warp: np.ndarray, origin: float = 0.0, unit: float = 1.0) -> np.ndarray:
    """Return `p` (6,) of a warp, in coordinates with their origin at pixel (`origin`, `origin`) and `unit` pixels."""
    (a, c, x), (b, d, y) = warp[:2].tolist()
    return np.array([a / unit - 1, b / unit, c / unit, d / unit - 1, (x - origin) / unit, (y - origin) / unit])


def parameters_to_warp(p: np.ndarray, origin: float = 0.0, unit: float = 1.0) -> np.ndarray:
    """The inverse of `warp_to_parameters`."""
    a, b, c, d, x, y = (p * unit).tolist()
    return np.array([[a + unit, c, x + origin], [b, d + unit, y + origin], [0, 0, 1]])


def align_image(image: SaImage, warp: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Return f(W_p(x)) and its valid mask, (2, S, S), sampled at the model coordinates `grid` (S,) on both axes."""
    aligned = np.empty((2, len(grid) ** 2), np.float32)
    p = warp_to_parameters(warp, (len(image.values) - 1) / 2)
    sicp.sample_warped_image((image.values, image.valid_mask), 1.0, p, grid, aligned)
    return aligned.reshape(2, len(grid), len(grid))


def fit(
    model: AffSam,
    image: SaImage,
    initial_warp: np.ndarray,
    prior: DynamicPrior | None = None,
    *,
    static_weight: float = 0.0,
    dynamic_weight: float = 0.0,
    max_iterations: int = 20,
    tolerance: float = 1e-3,
) -> FitResult:
    """Minimize the energy (8.4), with `static_weight` as w_S and `dynamic_weight` as w_D.

    The solver starts from `initial_warp` (3, 3) or `prior.warp`, whichever has the lower energy.
    `p` is in units of the scale of `initial_warp`, which makes the priors independent of resolution.
    """
    if prior is None:
        component_count, dynamic_weight = len(model.standard_deviations), 0
        prior = DynamicPrior(np.zeros(component_count), initial_warp, np.ones(component_count + 6))
    return FitResult(
        *sicp.solve(
            (image.values, image.valid_mask),
            model.solver_tensors,
            prior.warp,
            initial_warp,
            (prior.coefficients, prior.standard_deviations, model.standard_deviations, model.distortion_deviation),
            (float(static_weight), float(dynamic_weight)),
            max_iterations,
            float(tolerance),
        )
    )
