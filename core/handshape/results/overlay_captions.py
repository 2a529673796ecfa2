"""Positions captions so that they cover neither a hand nor each other."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from handshape.geometry import clamp

MARGIN_RATIO = 0.25  # the gap between a caption and a hand, in caption heights


class Rectangle(NamedTuple):
    """An axis-aligned rectangle, with y downwards."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_points(cls, points: np.ndarray) -> "Rectangle":
        """Return the bounding rectangle of `points` (N, 2)."""
        return cls(*points.min(0).tolist(), *points.max(0).tolist())

    def overlaps(self, other: "Rectangle") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


def _generate_positions(
    hand: Rectangle, size: tuple[float, float], obstacles: Sequence[Rectangle], canvas: Rectangle
) -> Iterator[Rectangle]:
    """Yield the positions in `canvas` that are centred on `hand` or adjacent to an obstacle, best first."""
    width, height = size
    margin = MARGIN_RATIO * height
    preferred_left, preferred_top = (hand.left + hand.right - width) / 2, hand.top - margin - height
    lefts, tops = [preferred_left], [(hand.top + hand.bottom - height) / 2]
    for obstacle in obstacles:
        lefts += [obstacle.left - margin - width, obstacle.right + margin]
        tops += [obstacle.top - margin - height, obstacle.bottom + margin]
    corners = product(
        (clamp(left, canvas.left, canvas.right - width) for left in lefts),
        (clamp(top, canvas.top, canvas.bottom - height) for top in tops),
    )
    for left, top in sorted(corners, key=lambda corner: abs(complex(*corner) - complex(preferred_left, preferred_top))):
        yield Rectangle(left, top, left + width, top + height)


def position_captions(
    hand_bounds: Sequence[Rectangle], caption_sizes: Sequence[tuple[float, float]], canvas: Rectangle
) -> list[Rectangle | None]:
    """Return each hand's caption rectangle: the free position in `canvas` nearest to the one above the hand.

    `caption_sizes` are (width, height). All arguments share one coordinate system. The result is None for a hand that
    is outside `canvas`, or if no position is free.
    """
    obstacles, captions = list(hand_bounds), []
    for hand, size in zip(hand_bounds, caption_sizes, strict=True):
        positions = _generate_positions(hand, size, obstacles, canvas) if hand.overlaps(canvas) else ()
        caption = next((position for position in positions if not any(map(position.overlaps, obstacles))), None)
        captions.append(caption)
        if caption:
            obstacles.append(caption)
    return captions
