"""Measures the motion around a hand between two frames, without recognizing the hand.

It follows whatever moves there: the visible part of an occluded hand, its forearm, or a blur. Each pixel is explained
either by a static background or by one moving layer, and its residual is truncated, so that neither the background
nor a newly appeared occluder biases the result.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from handshape.config.fitting_parameters import BLOCK_MATCHING_PARAMETERS as PARAMETERS
from handshape.geometry import Box, Region
from handshape.jit import jit_kernel

PIXELS_PER_HAND, BLOCK_SIZE = 10, 24
MAX_RADIUS = 8  # block pixels
WINDOW_DEVIATION, OTHER_HAND_RADIUS = 7.0, 5.5  # block pixels


class MotionImage(NamedTuple):
    """A frame's `time` in seconds, and the low-resolution RGB `pixels` that span its region `extent`."""

    time: float
    pixels: np.ndarray
    extent: Region

    def extract_block(self, box: Box, size: int) -> np.ndarray:
        """Return the uint8 block (size, size, 3) around `box`, at `PIXELS_PER_HAND`."""
        left, top, width, height = self.extent
        scale_x, scale_y = self.pixels.shape[1] / width, self.pixels.shape[0] / height
        step = box.size / PIXELS_PER_HAND
        margin = step * (size - 1) / 2 - 0.5
        matrix = np.array(
            [
                [step * scale_x, 0, (box.x - left - margin) * scale_x - 0.5],
                [0, step * scale_y, (box.y - top - margin) * scale_y - 0.5],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.pixels, matrix, (size, size), None, flags, cv2.BORDER_REPLICATE)


class BlockMatch(NamedTuple):
    """A hand's `step` x + iy in image pixels. `residual` is the fraction of the block that no step explains."""

    step: complex
    residual: float


@jit_kernel
def _compute_window(other_hand: complex) -> np.ndarray:
    """Return Gaussian weights (S, S) that sum to at most 1, less a disc at the offset `other_hand` in block pixels."""
    window = np.empty((BLOCK_SIZE, BLOCK_SIZE), np.float32)
    for i, j in np.ndindex(BLOCK_SIZE, BLOCK_SIZE):
        x, y = j - (BLOCK_SIZE - 1) / 2, i - (BLOCK_SIZE - 1) / 2
        is_free = (x - other_hand.real) ** 2 + (y - other_hand.imag) ** 2 > OTHER_HAND_RADIUS**2
        window[i, j] = is_free * math.exp(-(x * x + y * y) / (2 * WINDOW_DEVIATION**2))
    return window / np.float32(2 * math.pi * WINDOW_DEVIATION**2)


@jit_kernel
def _compute_match_costs(
    before: np.ndarray,
    after: np.ndarray,
    search_area: np.ndarray,
    other_hand: complex,
    max_residual: int,
    static_cost: int,
) -> np.ndarray:
    """Return the cost of each position of the block `before` in `search_area`. `after` is that block a frame later."""
    window, shift_count = _compute_window(other_hand), len(search_area) - BLOCK_SIZE + 1
    planes = np.ascontiguousarray(search_area.transpose(2, 0, 1)).astype(np.float32).reshape(3, -1)
    # The costs have the row stride of `search_area`, so that the innermost loop is long and contiguous.
    costs = np.zeros(shift_count * len(search_area), np.float32)
    for i, j in np.ndindex(BLOCK_SIZE, BLOCK_SIZE):
        red, green, blue = np.float32(before[i, j, 0]), np.float32(before[i, j, 1]), np.float32(before[i, j, 2])
        change = abs(red - after[i, j, 0]) + abs(green - after[i, j, 1]) + abs(blue - after[i, j, 2])
        limit, weight = np.float32(min(max_residual, static_cost + change)), window[i, j]
        start = i * len(search_area) + j
        reds, greens, blues = planes[0, start:], planes[1, start:], planes[2, start:]
        for k in range(len(costs) - BLOCK_SIZE + 1):
            costs[k] += weight * min(limit, abs(red - reds[k]) + abs(green - greens[k]) + abs(blue - blues[k]))
    return costs.reshape(shift_count, -1)[:, :shift_count] / max_residual


@jit_kernel
def _compute_posterior_mean(costs: np.ndarray, prior_scale: float, prior_exponent: float) -> complex:
    """Return the mean offset from the centre of the negative log likelihoods `costs`, under a Student-t prior."""
    total, moment, min_cost = 0.0, 0j, costs.min()
    for i, j in np.ndindex(costs.shape):
        offset = complex(j - len(costs) // 2, i - len(costs) // 2)
        log_prior = -prior_exponent * math.log1p((offset.real**2 + offset.imag**2) / prior_scale**2)
        probability = math.exp(min_cost - costs[i, j] + log_prior)
        total, moment = total + probability, moment + probability * offset
    return moment / total


def match_block(before: MotionImage, after: MotionImage, box: Box, expected: complex, other: Box | None) -> BlockMatch:
    """Return the motion of the hand at `box` in `before`.

    The step tends to `expected` where the images give no evidence. The `other` hand's pixels are ignored.
    """
    scale = PIXELS_PER_HAND / box.size
    interval = max(abs(after.time - before.time), 0.01)
    prior_scale = PIXELS_PER_HAND * PARAMETERS.velocity_deviation * interval
    radius = min(round(PARAMETERS.search_radius * math.sqrt(prior_scale)), MAX_RADIUS)
    prior_scale *= min(PARAMETERS.rest_deviation_ratio + scale * abs(expected) / prior_scale, 1.0)
    expected_box = box.translate(expected.real, expected.imag)
    costs = _compute_match_costs(
        before.extract_block(box, BLOCK_SIZE),
        after.extract_block(box, BLOCK_SIZE),
        after.extract_block(expected_box, BLOCK_SIZE + 2 * radius),
        scale * complex(other.x - box.x, other.y - box.y) if other else complex(2 * BLOCK_SIZE),
        PARAMETERS.max_residual,
        PARAMETERS.static_cost,
    )
    offset = _compute_posterior_mean(costs / PARAMETERS.temperature, prior_scale, PARAMETERS.prior_exponent)
    return BlockMatch(expected + offset / scale, float(costs.min()))
