"""Signer adaptation: one area-preserving linear transform of the model, for a thinner hand or longer fingers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from handshape.affsam.fitting import align_image, fit
from handshape.affsam.images import SaImage
from handshape.affsam.model import AffSam, get_grid_to_model

ITERATION_COUNT = 8
STATIC_WEIGHT = 0.002  # w_S: regularizes λ, yet leaves aspect and shear nearly free
EVALUATION_STATIC_WEIGHT = 0.02  # as in tracking, where the prior limits aspect and shear
MIN_RELATIVE_GAIN = 0.02  # of the mean energy


class FitExample(NamedTuple):
    """One hand's aligned SA image and the model's reconstruction of it, both (S, S)."""

    aligned_image: np.ndarray
    reconstruction: np.ndarray


@dataclass(frozen=True, eq=False)
class AdaptationResult:
    """An adaptation `matrix` (2, 2), with the mean energy per pixel and one typical fit, without and with it.

    `energy_after` is cross-validated, so a matrix that only fits noise shows no gain.
    """

    matrix: np.ndarray
    energy_before: float
    energy_after: float
    before: FitExample
    after: FitExample

    @property
    def has_gain(self) -> bool:
        return self.energy_after < (1 - MIN_RELATIVE_GAIN) * self.energy_before

    def describe(self) -> str:
        """Return a summary for the user."""
        energies = f"the mean fit energy went from {self.energy_before:.4f} to {self.energy_after:.4f}"
        energies += f" ({self.energy_after / self.energy_before - 1:+.1%})"
        if not self.has_gain:
            return f"Adapting gained nothing: {energies}, so the model is left as it is."
        ratio = self.matrix[1, 1] / self.matrix[0, 0]
        return f"Adapted: {energies}. For its width, this hand is {ratio:.2f} times as long as the model's."


def _extract_distortion(linear: np.ndarray) -> np.ndarray:
    """Return the symmetric factor of the polar decomposition of a (2, 2) matrix, scaled to determinant 1."""
    _, scales, axes = np.linalg.svd(linear)
    return axes.T * (scales / np.sqrt(scales.prod())) @ axes


def adapt_model(model: AffSam, adaptation_matrix: np.ndarray) -> AffSam:
    """Return the model with its images warped by `adaptation_matrix` (2, 2), and its eigenimages reorthonormalized."""
    image_size, warp = len(model.mean), np.eye(3)
    warp[:2, :2] = adaptation_matrix
    grid_to_model = get_grid_to_model(image_size)
    warp = np.linalg.solve(grid_to_model, warp @ grid_to_model)[:2]
    mean, *images = (
        cv2.warpAffine(image, warp, (image_size, image_size), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
        for image in (model.mean, *model.eigenimages)
    )
    left, _, right = np.linalg.svd(np.reshape(images, (len(images), -1)), full_matrices=False)
    return replace(model, mean=mean, eigenimages=(left @ right).reshape(model.eigenimages.shape))


def estimate_adaptation_matrix(
    model: AffSam, images: Sequence[SaImage], initial_warps: Sequence[np.ndarray]
) -> np.ndarray:
    """Return the matrix (2, 2) under which the median aspect and shear of the fits to a signer's `images` is zero."""
    matrix = np.eye(2)
    for _ in range(ITERATION_COUNT):
        adapted = adapt_model(model, matrix)
        distortions = [
            _extract_distortion(fit(adapted, image, warp, static_weight=STATIC_WEIGHT).warp[:2, :2])
            for image, warp in zip(images, initial_warps, strict=True)
        ]
        matrix = _extract_distortion(np.median(distortions, axis=0) @ matrix)
    return matrix


def _compute_energies(model: AffSam, images: Sequence[SaImage], initial_warps: Sequence[np.ndarray]) -> list[float]:
    return [
        fit(model, image, warp, static_weight=EVALUATION_STATIC_WEIGHT).energy
        for image, warp in zip(images, initial_warps, strict=True)
    ]


def _make_fit_example(model: AffSam, image: SaImage, initial_warp: np.ndarray) -> FitExample:
    result = fit(model, image, initial_warp, static_weight=EVALUATION_STATIC_WEIGHT)
    return FitExample(
        align_image(image, result.warp, model.solver_tensors[0])[0], model.reconstruct(result.coefficients)
    )


def evaluate_adaptation(
    model: AffSam, images: Sequence[SaImage], initial_warps: Sequence[np.ndarray]
) -> AdaptationResult:
    """Estimate the adaptation to two or more `images` of a signer, in recording order, and measure its gain.

    Each half of `images` is evaluated under the matrix of the other half, because adjacent frames are nearly equal.
    """
    halves = slice(len(images) // 2), slice(len(images) // 2, None)
    energies_before, energies_after = _compute_energies(model, images, initial_warps), []
    for test, training in (halves, halves[::-1]):
        adapted = adapt_model(model, estimate_adaptation_matrix(model, images[training], initial_warps[training]))
        energies_after += _compute_energies(adapted, images[test], initial_warps[test])
    matrix = estimate_adaptation_matrix(model, images, initial_warps)
    median_index = int(np.argsort(np.subtract(energies_after, energies_before))[len(images) // 2])
    before, after = (
        _make_fit_example(variant, images[median_index], initial_warps[median_index])
        for variant in (model, adapt_model(model, matrix))
    )
    return AdaptationResult(matrix, float(np.mean(energies_before)), float(np.mean(energies_after)), before, after)
