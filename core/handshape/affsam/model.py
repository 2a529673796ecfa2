"""The model: a mean SA image and eigenimages, over a square domain in which a hand has unit area."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from handshape.affsam.images import BACKGROUND_VALUE
from handshape.storage.files import load_arrays, save_arrays

MODEL_EXTENT = 1.25
"""The domain is [-MODEL_EXTENT, MODEL_EXTENT] on both axes, with the fingers towards -y."""
MODEL_CORNERS = MODEL_EXTENT * np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]])
SILHOUETTE_THRESHOLD = 0.4  # on a scale from 0 for the background to 1 for the hand's mean grey level
FORMAT_KIND, FORMAT_VERSION = "handshape Aff-SAM", 1


def get_grid_to_model(image_size: int) -> np.ndarray:
    """Return the affine (3, 3) from the pixels of an image of the domain to model coordinates."""
    step = 2 * MODEL_EXTENT / (image_size - 1)
    return np.array([[step, 0, -MODEL_EXTENT], [0, step, -MODEL_EXTENT], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class AffSam:
    """`mean` is A_0 (S, S), and `eigenimages` are the orthonormal A_i (N_c, S, S).

    `standard_deviations` (N_c,) are those of λ, and `distortion_deviation` is that of the aspect and shear in `p`.
    """

    mean: np.ndarray
    eigenimages: np.ndarray
    standard_deviations: np.ndarray
    distortion_deviation: float

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "AffSam":
        return cls(arrays["mean"], arrays["eigenimages"], arrays["spreads"], float(arrays["distortion"]))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "mean": self.mean,
            "eigenimages": self.eigenimages,
            "spreads": self.standard_deviations,
            "distortion": np.asarray(self.distortion_deviation),
        }

    @classmethod
    def load(cls, path: Path) -> "AffSam":
        return cls.from_arrays(load_arrays(path, FORMAT_KIND, FORMAT_VERSION))

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT_KIND, FORMAT_VERSION, **self.to_arrays())

    @cached_property
    def total_deviation(self) -> float:
        """The root mean square norm of λ."""
        return float(np.linalg.norm(self.standard_deviations))

    def reconstruct(self, coefficients: np.ndarray) -> np.ndarray:
        """Return A_0 + Σ λ_i A_i, (S, S)."""
        return self.mean + (coefficients.astype(np.float32) @ self.solver_tensors[1][1:]).reshape(self.mean.shape)

    def render_silhouette(self, coefficients: np.ndarray, warp: np.ndarray, image_size: int) -> np.ndarray:
        """Return the reconstruction's binary float32 mask, in the square image that `warp` (3, 3) maps the model to."""
        grid_to_image = (warp @ get_grid_to_model(len(self.mean)))[:2]
        foreground = self.reconstruct(coefficients) - BACKGROUND_VALUE
        warped = cv2.warpAffine(foreground, grid_to_image, (image_size, image_size))
        return (warped > -SILHOUETTE_THRESHOLD * BACKGROUND_VALUE).astype(np.float32)

    @cached_property
    def solver_tensors(self) -> tuple[np.ndarray, ...]:
        """The precomputed float32 inputs of `sicp.solve`. With K = N_c + 1 images of M pixels, they are:

        the grid's coordinates (S,); the images (K, M); the inner products of the steepest-descent images
        with the eigenimages (K, 6 N_c); and their inner products with each other (K K, 36). The steepest-descent
        images are linear in λ, so these give the Hessian at any λ without a pass over the pixels.
        """
        images = np.concatenate([self.mean[None], self.eigenimages]).astype(float)
        grid = np.linspace(-MODEL_EXTENT, MODEL_EXTENT, len(self.mean))
        x, y = np.meshgrid(grid, grid)
        dy, dx = np.gradient(images, grid[1] - grid[0], axis=(1, 2))
        descent_images = np.stack([dx * x, dy * x, dx * y, dy * y, dx, dy], axis=1)
        image_count = len(images)
        images, descent_images = images.reshape(image_count, -1), descent_images.reshape(image_count * 6, -1)
        cross_products = (descent_images @ images[1:].T).reshape(image_count, -1)
        gram = (descent_images @ descent_images.T).reshape(image_count, 6, image_count, 6)
        gram = gram.transpose(0, 2, 1, 3).reshape(-1, 36)
        return tuple(np.ascontiguousarray(array, np.float32) for array in (grid, images, cross_products, gram))
