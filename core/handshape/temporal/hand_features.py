"""Per-frame features of one hand in a track: descriptors, sample weights, speed and height."""

from dataclasses import dataclass

import numpy as np

from handshape.geometry import Side
from handshape.media.timing import get_frame_end_times
from handshape.results.track import Track

HALF_WEIGHT_SPEED = 2.0  # hand sizes per second at which motion blur halves a frame's weight
HEIGHT_BLOCK_SECONDS = 5.0
HEIGHT_WINDOW_RADIUS = 6  # blocks
HEIGHT_PERCENTILE = 25


@dataclass(frozen=True, eq=False)
class HandFeatures:
    """Arrays over the n frames of a track.

    frame_boundaries: (n + 1,) seconds; each frame's start, and the last frame's end.
    present: (n,) whether the hand is tracked.
    boxes: (n, 3) x, y and size in pixels; NaN where the hand is absent.
    descriptors: (n, d); 0 where the hand is absent.
    weights: (n,) sample quality from 0 to 1, reduced by speed; 0 where the hand is absent.
    speeds: (n,) hand sizes per second.
    vertical_drops: (n,) hand sizes below the signing height.
    distance_below_other: (n,) hand sizes below the other hand; 0 if either is absent.
    points_down: (n,) whether the direction from wrist to knuckles is downward.
    """

    frame_boundaries: np.ndarray
    present: np.ndarray
    boxes: np.ndarray
    descriptors: np.ndarray
    weights: np.ndarray
    speeds: np.ndarray
    vertical_drops: np.ndarray
    distance_below_other: np.ndarray
    points_down: np.ndarray

    def get_duration(self, frames: range) -> float:
        """Return the duration of `frames` in seconds."""
        return float(self.frame_boundaries[frames.stop] - self.frame_boundaries[frames.start])

    def pool_descriptors(self, frames: range) -> np.ndarray:
        """Return the normalized weighted mean (d,) of the descriptors, or zeros if the hand is absent."""
        total = self.weights[frames.start : frames.stop] @ self.descriptors[frames.start : frames.stop]
        return total / (np.linalg.norm(total) or 1)


def _estimate_signing_heights(track: Track) -> np.ndarray:
    """Return each frame's signing height (n,): the higher hand's y in the highest block within the window."""
    top_y, frame_blocks = np.fmin(track.left["y"], track.right["y"]), (track.times // HEIGHT_BLOCK_SECONDS).astype(int)
    blocks, starts, inverse = np.unique(frame_blocks, return_index=True, return_inverse=True)
    samples = (values[np.isfinite(values)] for values in np.split(top_y, starts[1:]))
    heights = np.array([np.percentile(values, HEIGHT_PERCENTILE) if len(values) else np.inf for values in samples])
    return np.array([heights[abs(blocks - block) <= HEIGHT_WINDOW_RADIUS].min() for block in blocks])[inverse]


def extract_hand_features(track: Track, side: Side) -> HandFeatures:
    """Return the features of the signer's hand on `side`."""
    records, other_records = getattr(track, side), getattr(track, side.other)
    boxes = np.column_stack([records[name] for name in ("x", "y", "size")])
    frames = np.arange(len(records))
    previous, following = np.maximum(frames - 1, 0), np.minimum(frames + 1, len(frames) - 1)
    displacements = np.linalg.norm(boxes[following, :2] - boxes[previous, :2], axis=1) / records["size"]
    intervals = np.maximum(track.times[following] - track.times[previous], 1e-3)
    speeds = np.nan_to_num(displacements / intervals, nan=HALF_WEIGHT_SPEED)
    return HandFeatures(
        frame_boundaries=np.append(track.times[0], get_frame_end_times(track.times)),
        present=np.isfinite(records["x"]),
        boxes=boxes,
        descriptors=np.nan_to_num(records["descriptor"].astype(np.float32)),
        weights=(np.nan_to_num(records["clarity"]) / (1 + (speeds / HALF_WEIGHT_SPEED) ** 2)).astype(np.float32),
        speeds=speeds,
        vertical_drops=np.nan_to_num((records["y"] - _estimate_signing_heights(track)) / records["size"]),
        distance_below_other=np.nan_to_num((records["y"] - other_records["y"]) / records["size"]),
        points_down=records["warp"][:, 1, 1] < -0.5 * abs(records["warp"][:, 0, 1]),
    )
