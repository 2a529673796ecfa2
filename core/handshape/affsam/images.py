"""Shape-appearance (SA) images: standardized grey levels inside the hand's mask, and a constant outside."""

import math
from dataclasses import dataclass

import numpy as np

from handshape.jit import jit_kernel

BACKGROUND_VALUE = -3.0
"""The paper's `-c`. A larger magnitude weights the silhouette more against the texture."""
INTENSITY_LIMIT = 2.5  # standard deviations
INTENSITY_WEIGHT = 0.5
CONTRAST_FLOOR = 4  # grey levels added to the standard deviation, so that noise on a flat hand stays small
SMOOTHING_KERNEL = np.exp(-0.5 * np.arange(-2, 3, dtype=np.float32) ** 2)  # widens the solver's basin of convergence
SMOOTHING_KERNEL /= SMOOTHING_KERNEL.sum()
LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)
CENTER_PRIOR_FRACTION = 0.002  # of the mask's pixels: a pseudo-count at the centre keeps an empty mask's warp finite


@dataclass(frozen=True, eq=False)
class SaImage:
    """The image `f` and each pixel's weight, from 0 (hidden) to 1 (observed). Both are square and float32."""

    values: np.ndarray
    valid_mask: np.ndarray


@jit_kernel
def _smooth_in_place(image: np.ndarray) -> None:
    """Convolve a square `image` with `SMOOTHING_KERNEL` on both axes, reflecting it at the border."""
    size, radius = len(image), len(SMOOTHING_KERNEL) // 2
    padded = np.zeros((size, size + 2 * radius), np.float32)
    for i in range(size):
        row = padded[i, radius:]
        for k in range(2 * radius + 1):
            source = image[size - 1 - abs(size - 1 - abs(i + k - radius))]
            for j in range(size):
                row[j] += SMOOTHING_KERNEL[k] * source[j]
        for k in range(1, radius + 1):
            padded[i, radius - k], row[size - 1 + k] = row[k], row[size - 1 - k]
    image[:] = 0
    for i in range(size):
        for k in range(2 * radius + 1):
            source = padded[i, k:]
            for j in range(size):
                image[i, j] += SMOOTHING_KERNEL[k] * source[j]


@jit_kernel
def _compose_sa_image(
    crop: np.ndarray, visible_mask: np.ndarray, amodal_mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values and the valid mask, both (S, S)."""
    values, valid_mask = np.empty_like(amodal_mask), np.empty_like(amodal_mask)
    red_weight, green_weight, blue_weight = LUMA_WEIGHTS
    pixel_count = total = square_total = np.float32(1e-6)
    for i in range(len(values)):
        for j in range(len(values)):
            grey = red_weight * crop[i, j, 0] + green_weight * crop[i, j, 1] + blue_weight * crop[i, j, 2]
            weight = np.float32(visible_mask[i, j] > 0.5)
            values[i, j] = grey
            pixel_count += weight
            total += weight * grey
            square_total += weight * grey * grey
    mean = total / pixel_count
    gain = np.float32(INTENSITY_WEIGHT / (np.sqrt(abs(square_total / pixel_count - mean**2)) + CONTRAST_FLOOR))
    limit, background, unity = (
        np.float32(INTENSITY_LIMIT * INTENSITY_WEIGHT),
        np.float32(BACKGROUND_VALUE),
        np.float32(1),
    )
    for i in range(len(values)):
        for j in range(len(values)):
            intensity = min(max((values[i, j] - mean) * gain, -limit), limit)
            values[i, j] = (intensity - background) * amodal_mask[i, j] + background
            valid_mask[i, j] = min(unity - amodal_mask[i, j] + visible_mask[i, j], unity)
    _smooth_in_place(values)
    return values, valid_mask


def make_sa_image(crop: np.ndarray, visible_mask: np.ndarray, amodal_mask: np.ndarray) -> SaImage:
    """Return the SA image of an RGB `crop` (S, S, 3), given the hand's soft masks (S, S), from 0 to 1."""
    return SaImage(*_compose_sa_image(crop, visible_mask, amodal_mask))


@jit_kernel
def estimate_initial_warp(mask: np.ndarray, angle: float) -> np.ndarray:
    """Return the similarity (3, 3) from the model to the pixels of `mask` (S, S) that matches its centroid and area.

    `angle` is the palm's, in radians clockwise from upright. In model coordinates a hand has unit area.
    """
    area = np.float32(CENTER_PRIOR_FRACTION * mask.size)
    x = y = area * np.float32((len(mask) - 1) / 2)
    for i in range(len(mask)):
        for j in range(len(mask)):
            area, x, y = area + mask[i, j], x + mask[i, j] * np.float32(j), y + mask[i, j] * np.float32(i)
    cos, sin = math.sqrt(area) * math.cos(angle), math.sqrt(area) * math.sin(angle)
    return np.array(((cos, -sin, float(x) / area), (sin, cos, float(y) / area), (0.0, 0.0, 1.0)), np.float64)
