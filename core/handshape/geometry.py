"""Image geometry. x runs right and y down, in pixels, from the centre of the top left pixel."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np


class Side(StrEnum):
    """The signer's own left or right."""

    LEFT = "left"
    RIGHT = "right"

    @property
    def other(self) -> "Side":
        return Side.RIGHT if self is Side.LEFT else Side.LEFT


class Box(NamedTuple):
    """The centre and the longer side of a box: for a hand, the one from wrist to fingertips."""

    x: float
    y: float
    size: float

    def normalized_distance(self, other: "Box") -> float:
        """Return the distance between the centres, divided by the mean size."""
        return 2 * math.hypot(self.x - other.x, self.y - other.y) / (self.size + other.size)

    def box_distance(self, other: "Box") -> float:
        """Return the Euclidean norm of `normalized_distance` and half the log ratio of the sizes."""
        return math.hypot(self.normalized_distance(other), 0.5 * math.log(self.size / other.size))

    def translate(self, dx: float, dy: float) -> "Box":
        return Box(self.x + dx, self.y + dy, self.size)

    def interpolate(self, other: "Box", fraction: float) -> "Box":
        """Return the linear interpolation, which is this box at `fraction` 0 and `other` at 1."""
        x, y, size = self
        return Box(x + fraction * (other.x - x), y + fraction * (other.y - y), size + fraction * (other.size - size))


class Region(NamedTuple):
    """A rectangle in integer pixels."""

    left: int
    top: int
    width: int
    height: int

    def intersect(self, other: "Region") -> "Region":
        """Return the intersection, whose width or height is 0 if there is none."""
        left, top = max(self.left, other.left), max(self.top, other.top)
        right = min(self.left + self.width, other.left + other.width)
        bottom = min(self.top + self.height, other.top + other.height)
        return Region(left, top, max(0, right - left), max(0, bottom - top))

    def edge_distance(self, box: Box) -> float:
        """Return the distance from the centre of `box` to the nearest edge, in box sizes; negative outside."""
        x, y = box.x - self.left, box.y - self.top
        return min(x, y, self.width - 1 - x, self.height - 1 - y) / box.size


def clamp(value: float, low: float = 0.0, high: float = 1.0) -> float:
    return low if value < low else high if value > high else value


def get_affine_scale(warp: np.ndarray) -> float:
    """Return the geometric mean of the singular values of the linear part of `warp`."""
    return math.sqrt(abs(warp.item(0, 0) * warp.item(1, 1) - warp.item(0, 1) * warp.item(1, 0)))


def invert_affine(warp: np.ndarray) -> np.ndarray:
    """Return the inverse of an affine matrix (3, 3). Faster than `np.linalg.inv` at this size."""
    (a, b, x), (c, d, y), _ = warp.tolist()
    a, b, c, d = (value / (a * d - b * c) for value in (d, -b, -c, a))
    return np.array([[a, b, -a * x - b * y], [c, d, -c * x - d * y], [0, 0, 1]])


def transform_points(points: np.ndarray, warp: np.ndarray) -> np.ndarray:
    """Apply the affine matrix `warp`, (2, 3) or (3, 3), to `points` (..., 2)."""
    return points @ warp[:2, :2].T + warp[:2, 2]
