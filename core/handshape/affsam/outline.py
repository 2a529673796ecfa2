"""The outline model: many silhouette eigenimages on a fine grid, in the Aff-SAM's coordinates.

Tracking fits only λ, whose 35 eigenimages cannot resolve fingers, and neither can the segmenter's mask. The outline's
coefficients are therefore one projection, after tracking, of the keypoints' silhouette as the image refines it.
A *field* is a float32 image (S, S) of this model's domain, from -1 outside the hand to 1 inside.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from handshape.affsam.images import BACKGROUND_VALUE
from handshape.affsam.model import SILHOUETTE_THRESHOLD, AffSam, get_grid_to_model
from handshape.geometry import get_affine_scale, invert_affine, transform_points
from handshape.jit import jit_kernel
from handshape.storage.files import load_arrays, save_arrays
from handshape_resources import MODELS_DIRECTORY

FILE_NAME, FORMAT_KIND, FORMAT_VERSION = "outline.npz", "handshape outline model", 1
GRID_SIZE, GRID_EXTENT = 72, 1.5  # wider than the Aff-SAM's domain, which cuts off a single extended finger
GRID_STEP = 2 * GRID_EXTENT / (GRID_SIZE - 1)
GRID_TO_MODEL = np.array([[GRID_STEP, 0, -GRID_EXTENT], [0, GRID_STEP, -GRID_EXTENT], [0, 0, 1]])
FINGER_BONES = np.array([(start, start + 1) for start in range(2, 20) if start % 4])
PALM_BONES = np.array([(0, 1), (1, 2), (0, 5), (0, 9), (0, 13), (0, 17), (1, 5), (5, 9), (9, 13), (13, 17)])
WRIST_INSET = 0.25  # of the palm's length: the capsule at the wrist should end there, not be centred on it
BONES = np.concatenate([FINGER_BONES, PALM_BONES])
# The hand's radius at each keypoint, in mean bone lengths.
RADII = np.array([0.68, 0.46, 0.38, 0.27, 0.22, *(0.32, 0.25, 0.23, 0.21) * 3, 0.3, 0.21, 0.19, 0.18])


@jit_kernel
def _compute_capsule_depths(points: np.ndarray, radii: np.ndarray, bones: np.ndarray) -> np.ndarray:
    """Return each grid pixel's depth (S, S) inside the union of tapered capsules, negative outside.

    `points` (N, 2) and `radii` (N,) are float32, in grid pixels, and `bones` (B, 2) index them.
    """
    depths = np.full((GRID_SIZE, GRID_SIZE), -GRID_SIZE, np.float32)
    for n in range(len(bones)):
        start, end = bones[n, 0], bones[n, 1]
        dx, dy = points[end, 0] - points[start, 0], points[end, 1] - points[start, 1]
        inverse_square_length = np.float32(1 / (dx * dx + dy * dy + 1e-6))
        radius, taper = radii[start], radii[end] - radii[start]
        for i in range(GRID_SIZE):
            y = np.float32(i) - points[start, 1]
            for j in range(GRID_SIZE):
                x = np.float32(j) - points[start, 0]
                t = min(max((x * dx + y * dy) * inverse_square_length, np.float32(0)), np.float32(1))
                offset_x, offset_y = x - t * dx, y - t * dy
                depth = radius + t * taper - np.sqrt(offset_x * offset_x + offset_y * offset_y)
                depths[i, j] = max(depths[i, j], depth)
    return depths


def compute_skeleton_depths(keypoints: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Return the depths (2, S, S), in grid pixels, inside the fingers and inside the palm.

    `keypoints` (21, 3) are in the pixels that `warp` (3, 3) maps the model to. Bone lengths are measured in 3D, so that
    the radii depend on neither the handshape nor the view.
    """
    grid_to_image = warp @ GRID_TO_MODEL
    points = transform_points(keypoints[:, :2], invert_affine(grid_to_image)).astype(np.float32)
    points[0] += WRIST_INSET * (points[5::4].mean(0) - points[0])
    bone_length = np.linalg.norm(keypoints[BONES[:, 0]] - keypoints[BONES[:, 1]], axis=1).mean()
    radii = (RADII * bone_length / get_affine_scale(grid_to_image)).astype(np.float32)
    return np.array([_compute_capsule_depths(points, radii, bones) for bones in (FINGER_BONES, PALM_BONES)])


def compute_coarse_field(model: AffSam, coefficients: np.ndarray) -> np.ndarray:
    """Return the field of the Aff-SAM's reconstruction from λ, whose zero level is its silhouette."""
    foreground = 1 - model.reconstruct(coefficients) / BACKGROUND_VALUE
    to_grid = invert_affine(GRID_TO_MODEL) @ get_grid_to_model(len(foreground))
    foreground = cv2.warpAffine(foreground, to_grid[:2], (GRID_SIZE, GRID_SIZE), flags=cv2.INTER_CUBIC)
    return (foreground / SILHOUETTE_THRESHOLD - 1).clip(-1, 1)


@dataclass(frozen=True, eq=False)
class OutlineModel:
    """The `mean` field (S, S), and orthonormal `eigenimages` (K, S S)."""

    mean: np.ndarray
    eigenimages: np.ndarray

    @classmethod
    def load(cls, path: Path) -> "OutlineModel":
        arrays = load_arrays(path, FORMAT_KIND, FORMAT_VERSION)
        return cls(arrays["mean"], np.ascontiguousarray(arrays["eigenimages"]) * arrays["scale"])

    def save(self, path: Path) -> None:
        """Write the model, with the eigenimages quantized to 8 bits."""
        scale = np.float32(abs(self.eigenimages).max() / 127)
        eigenimages = np.rint(self.eigenimages / scale).astype(np.int8)
        save_arrays(path, FORMAT_KIND, FORMAT_VERSION, mean=self.mean, eigenimages=eigenimages, scale=scale)

    def project(self, field: np.ndarray) -> np.ndarray:
        """Return the model's nearest field to `field`."""
        coefficients = self.eigenimages @ (field - self.mean).ravel()
        return self.mean + (coefficients @ self.eigenimages).reshape(field.shape)


@cache
def load_outline_model() -> OutlineModel:
    """Return the shipped model. It is read on first use, because tracking does not need it."""
    return OutlineModel.load(MODELS_DIRECTORY / FILE_NAME)
