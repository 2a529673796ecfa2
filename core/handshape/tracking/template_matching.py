"""Follows a segmented hand into later frames by template matching, at a tenth of the segmenter's cost.

A template is a grid of samples of the green channel over the segmenter's crop, weighted by the hand's mask.
"""

import math
from typing import NamedTuple

import numpy as np

from handshape.config.propagation_parameters import PROPAGATION_PARAMETERS
from handshape.jit import jit_kernel
from handshape.networks.crops import SEGMENTER_CROP_SIZE
from handshape.networks.segmenter import SegmentationResult

GRID_SIZE, SEARCH_RADIUS = 24, 4  # samples; one is a fifteenth of a hand size
CROP_PIXELS_PER_SAMPLE = SEGMENTER_CROP_SIZE / GRID_SIZE
GRADIENT_STEP = 0.25  # samples
CONTRAST_FLOOR = 6.0  # grey levels added to a template's standard deviation


@jit_kernel
def _sample_grid(channel: np.ndarray, x: float, y: float, spacing: float, size: int) -> np.ndarray:
    """Return bilinear samples (size, size) of `channel`, `spacing` pixels apart and centred on (`x`, `y`)."""
    height, width = channel.shape
    samples = np.empty((size, size), np.float32)
    for i in range(size):
        row = min(max(y + (i - (size - 1) / 2) * spacing, 0.0), height - 1)
        upper, lower, v = channel[int(row)], channel[min(int(row) + 1, height - 1)], np.float32(row - int(row))
        for j in range(size):
            column = min(max(x + (j - (size - 1) / 2) * spacing, 0.0), width - 1)
            left, right = np.uintp(column), np.uintp(min(column + 1, width - 1))
            u = np.float32(column - left)
            top = np.float32(upper[left]) + u * (np.float32(upper[right]) - np.float32(upper[left]))
            bottom = np.float32(lower[left]) + u * (np.float32(lower[right]) - np.float32(lower[left]))
            samples[i, j] = top + v * (bottom - top)
    return samples


@jit_kernel
def _sample_weights(mask: np.ndarray, is_mirrored: bool) -> np.ndarray:
    """Return the maximum of `mask` near each grid point, so that the hand's edge counts. The weights sum to 1."""
    weights, total = np.empty((GRID_SIZE, GRID_SIZE), np.float32), np.float32(0)
    for i in range(GRID_SIZE):
        for j in range(GRID_SIZE):
            top, left = int(i * CROP_PIXELS_PER_SAMPLE), int(j * CROP_PIXELS_PER_SAMPLE)
            weight = max(mask[top, left], mask[top, left + 2], mask[top + 2, left], mask[top + 2, left + 2], 1e-6)
            weights[i, GRID_SIZE - 1 - j if is_mirrored else j] = weight
            total += weight
    for i, j in np.ndindex(GRID_SIZE, GRID_SIZE):
        weights[i, j] /= total
    return weights


@jit_kernel
def _compute_squared_error(template: np.ndarray, weights: np.ndarray, window: np.ndarray, top: int, left: int) -> float:
    """Return the weighted mean squared difference between `template` and `window` from (`top`, `left`) on."""
    total = np.float32(0)
    for i in range(len(template)):
        row = window[top + i, left:]
        for j in range(template.shape[1]):
            total += weights[i, j] * (template[i, j] - row[j]) ** 2
    return float(total)


@jit_kernel
def _find_vertex(before: float, minimum: float, after: float) -> float:
    """Return the offset from `minimum` of the vertex of the parabola through three equally spaced values."""
    return (before - after) / (2 * (before + after - 2 * minimum) + 1e-9)


@jit_kernel
def _refine_match(
    channel: np.ndarray, template: np.ndarray, weights: np.ndarray, x: float, y: float, spacing: float
) -> tuple[float, float]:
    """Return (`x`, `y`) after one Gauss-Newton step (Lucas-Kanade), of at most half a sample on each axis."""
    step = GRADIENT_STEP * spacing
    samples = _sample_grid(channel, x, y, spacing, GRID_SIZE)
    right = _sample_grid(channel, x + step, y, spacing, GRID_SIZE)
    below = _sample_grid(channel, x, y + step, spacing, GRID_SIZE)
    xx = yy = 1e-3
    xy = x_error = y_error = 0.0
    for i, j in np.ndindex(GRID_SIZE, GRID_SIZE):
        dx, dy, error = right[i, j] - samples[i, j], below[i, j] - samples[i, j], template[i, j] - samples[i, j]
        weight = weights[i, j]
        xx, xy, yy = xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy
        x_error, y_error = x_error + weight * dx * error, y_error + weight * dy * error
    gain, limit = step / (xx * yy - xy * xy), spacing / 2
    x_update, y_update = gain * (yy * x_error - xy * y_error), gain * (xx * y_error - xy * x_error)
    return x + min(max(x_update, -limit), limit), y + min(max(y_update, -limit), limit)


@jit_kernel
def _match_template(
    channel: np.ndarray, template: np.ndarray, weights: np.ndarray, x: float, y: float, spacing: float
) -> tuple[float, float, float]:
    """Return the centre of the best match near (`x`, `y`), and its relative residual: 1 at the search range's edge."""
    span = 2 * SEARCH_RADIUS + 1
    window, errors = _sample_grid(channel, x, y, spacing, GRID_SIZE + span - 1), np.empty((span, span))
    row = column = 0
    for i, j in np.ndindex(span, span):
        errors[i, j] = _compute_squared_error(template, weights, window, i, j)
        if errors[i, j] < errors[row, column]:
            row, column = i, j
    if not (0 < row < span - 1 and 0 < column < span - 1):
        return x, y, 1.0
    minimum = errors[row, column]
    x += spacing * (column - SEARCH_RADIUS + _find_vertex(errors[row, column - 1], minimum, errors[row, column + 1]))
    y += spacing * (row - SEARCH_RADIUS + _find_vertex(errors[row - 1, column], minimum, errors[row + 1, column]))
    x, y = _refine_match(channel, template, weights, x, y, spacing)
    error = _compute_squared_error(template, weights, _sample_grid(channel, x, y, spacing, GRID_SIZE), 0, 0)
    mean = mean_square = 0.0
    for i, j in np.ndindex(GRID_SIZE, GRID_SIZE):
        mean, mean_square = mean + weights[i, j] * template[i, j], mean_square + weights[i, j] * template[i, j] ** 2
    return x, y, math.sqrt(error) / (math.sqrt(abs(mean_square - mean**2)) + CONTRAST_FLOOR)


@jit_kernel
def _compute_changed_fraction(
    channel: np.ndarray, template: np.ndarray, x: float, y: float, spacing: float, max_noise: tuple[float, float]
) -> float:
    """Return the fraction of `template` that differs by more than `max_noise`: in levels, and in its contrast."""
    samples, total, square_total, changed_count = _sample_grid(channel, x, y, spacing, GRID_SIZE), 0.0, 0.0, 0
    for value in template.flat:
        total, square_total = total + value, square_total + value**2
    contrast = math.sqrt(abs(square_total / template.size - (total / template.size) ** 2))
    noise = min(max_noise[0], max_noise[1] * contrast)
    for i, j in np.ndindex(GRID_SIZE, GRID_SIZE):
        changed_count += abs(samples[i, j] - template[i, j]) > noise
    return changed_count / template.size


class HandTemplate(NamedTuple):
    """The `values` and `weights` (24, 24) of a crop, sampled `spacing` pixels apart, `age_seconds` ago."""

    values: np.ndarray
    weights: np.ndarray
    spacing: float
    age_seconds: float = 0.0

    @classmethod
    def from_segmentation(cls, image: np.ndarray, segmentation: SegmentationResult) -> "HandTemplate":
        x, y, _ = segmentation.input_box
        x_scale = segmentation.crop_to_image.item(0)
        spacing = abs(x_scale) * CROP_PIXELS_PER_SAMPLE
        values = _sample_grid(image[..., 1], float(x), float(y), spacing, GRID_SIZE)
        return cls(values, _sample_weights(segmentation.visible_mask, x_scale < 0), spacing)

    def add_age(self, seconds: float) -> "HandTemplate":
        return HandTemplate(self.values, self.weights, self.spacing, self.age_seconds + seconds)

    def is_unchanged_at(self, image: np.ndarray, x: float, y: float) -> bool:
        """Return whether the crop of `image` that is centred on (`x`, `y`) differs from this one only by noise."""
        parameters = PROPAGATION_PARAMETERS
        max_noise = parameters.max_noise_levels, parameters.max_noise_to_contrast
        fraction = _compute_changed_fraction(image[..., 1], self.values, float(x), float(y), self.spacing, max_noise)
        return fraction < parameters.max_changed_fraction

    def find_match(self, image: np.ndarray, x: float, y: float) -> tuple[float, float] | None:
        """Return the crop's centre in `image`, near (`x`, `y`), or None if the residual is too high for its age."""
        parameters = PROPAGATION_PARAMETERS
        if self.age_seconds > parameters.max_seconds:
            return None
        x, y, residual = _match_template(image[..., 1], self.values, self.weights, float(x), float(y), self.spacing)
        return (x, y) if residual < 1 and residual * self.age_seconds < parameters.max_residual_seconds else None
