"""Both hands' per-frame features in body coordinates.

The origin is the centre of the signer's face, and the unit is the face's size, about 23 cm. y points down. x points
to the hand's own side of the body, so a left hand is the mirror image of a right one, and exchanging the two hands
turns a left-handed sign into a right-handed one. The hand axis has the left hand first.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from handshape.geometry import Box, Side
from handshape.media.timing import get_frame_end_times
from handshape.results.track import Track

SIDES = tuple(Side)
FACE_WINDOW_SECONDS = 2.5
HAND_TO_FACE_RATIO = 0.75
FACELESS_TOP_DEPTH = 0.7  # face sizes; the y of the hands' highest positions in a shot without a face
SMOOTHING_SECONDS = 0.035  # standard deviation
MAX_DROPOUT_SECONDS = 0.25
HALF_WEIGHT_SPEED = 2.5  # face sizes per second
MIN_WEIGHT = 0.01


@dataclass(frozen=True, eq=False)
class SignFrames:
    """Arrays over the n frames of a track.

    boundaries: (n + 1,) seconds; each frame's start, and the last frame's end.
    frame_rate: the median number of frames per second.
    shots: the frame ranges between cuts.
    faces: (n, 3) the smoothed face box in pixels.
    x_signs: (2,) the sign of the image's x axis in each hand's coordinates.
    boxes: (n, 2, 3) the tracked boxes in pixels; NaN where a hand is absent.
    present: (n, 2) whether a hand is tracked, or within a short dropout.
    positions, velocities: (n, 2, 2) smoothed, in face sizes and per second; 0 where a hand is not `present`.
    weights: (n, 2) the reliability of a descriptor, from 0 to 1; 0 where a hand is absent.
    descriptors: (n, 2, d), and keypoints: (n, 2, 21, 3) in pixels; as tracked, and NaN where a hand is absent.
    """

    boundaries: np.ndarray
    frame_rate: float
    shots: list[range]
    faces: np.ndarray
    x_signs: np.ndarray
    boxes: np.ndarray
    present: np.ndarray
    positions: np.ndarray
    velocities: np.ndarray
    weights: np.ndarray
    descriptors: np.ndarray
    keypoints: np.ndarray

    def __len__(self) -> int:
        return len(self.present)

    def count_frames(self, seconds: float) -> int:
        """Return the number of frames in `seconds`, at least 1."""
        return max(round(seconds * self.frame_rate), 1)

    def get_duration(self, interval: range) -> float:
        """Return the duration of `interval` in seconds."""
        return float(self.boundaries[interval.stop] - self.boundaries[interval.start])

    def get_descriptors(self, indices: slice | np.ndarray) -> np.ndarray:
        """Return float32 descriptors (m, 2, d) of the frames at `indices`; 0 where a hand is absent."""
        return np.nan_to_num(self.descriptors[indices].astype(np.float32), copy=False)

    def get_keypoints(self, indices: slice | np.ndarray) -> np.ndarray:
        """Return keypoints (m, 2, 21, 3) in face sizes from each hand's centre; 0 where there are none."""
        keypoints = self.keypoints[indices].astype(np.float32)
        keypoints[..., :2] -= self.boxes[indices][:, :, None, :2]
        keypoints[..., 0] *= self.x_signs[:, None]
        keypoints /= self.faces[indices][:, 2, None, None, None]
        return np.nan_to_num(keypoints, copy=False)


def to_slice(interval: range) -> slice:
    return slice(interval.start, interval.stop)


def find_runs(mask: np.ndarray, max_gap: int = 0, offset: int = 0) -> list[range]:
    """Return the runs of true values in `mask` (n,), joined across at most `max_gap` false ones, plus `offset`."""
    indices = np.flatnonzero(mask) + offset
    breaks = np.flatnonzero(np.diff(indices) > max_gap + 1)
    starts, ends = np.append(indices[:1], indices[breaks + 1]), np.append(indices[breaks], indices[-1:])
    return list(map(range, starts.tolist(), (ends + 1).tolist()))


def fill_missing_rows(values: np.ndarray) -> np.ndarray:
    """Return `values` (n, k) with NaN rows interpolated linearly. At least one row must be finite."""
    known = np.flatnonzero(np.isfinite(values[:, 0]))
    if len(known) == len(values):
        return values
    return np.column_stack([np.interp(np.arange(len(values)), known, column) for column in values[known].T])


def _estimate_faces(faces: np.ndarray, boxes: np.ndarray, window_size: int) -> np.ndarray:
    """Return a face box (m, 3) for every frame of a shot. Without any face, it is inferred from the hands' `boxes`."""
    if np.isfinite(faces).any():
        size = min(window_size, len(faces)) | 1
        return np.column_stack([ndimage.median_filter(column, size) for column in fill_missing_rows(faces).T])
    x, y, sizes = boxes[np.isfinite(boxes[..., 0])].T
    if not len(x):
        return np.ones_like(faces)
    face_size = np.median(sizes) / HAND_TO_FACE_RATIO
    return np.tile([np.median(x), np.percentile(y, 10) - FACELESS_TOP_DEPTH * face_size, face_size], (len(faces), 1))


def extract_sign_frames(track: Track) -> SignFrames:
    """Convert a track of at least one frame to body coordinates."""
    times, hands = track.times, track.hands
    boundaries = np.append(times[0], get_frame_end_times(times))
    frame_rate = 1 / max(float(np.median(np.diff(boundaries))), 1e-3)
    boxes = np.stack([hands[name] for name in Box._fields], axis=-1)
    shots = [range(*pair) for pair in pairwise([0, *(np.flatnonzero(track.shot_starts[1:]) + 1).tolist(), len(times)])]
    window_size = round(FACE_WINDOW_SECONDS * frame_rate)
    faces = np.concatenate(
        [_estimate_faces(track.faces[to_slice(shot)], boxes[to_slice(shot)], window_size) for shot in shots]
    )
    x_signs = np.array([1 if track.settings.to_image_side(side) is Side.LEFT else -1 for side in SIDES], np.float32)
    raw_positions = (boxes[..., :2] - faces[:, None, :2]) / faces[:, None, 2:]
    raw_positions[..., 0] *= x_signs
    is_tracked = np.isfinite(boxes[..., 0])

    present, motion = np.zeros_like(is_tracked), np.zeros((len(times), 2, 4), np.float32)
    for shot in shots:
        for hand in range(2):
            for run in find_runs(is_tracked[to_slice(shot), hand], round(MAX_DROPOUT_SECONDS * frame_rate), shot.start):
                positions = fill_missing_rows(raw_positions[to_slice(run), hand])
                velocities = np.gradient(positions, axis=0) * frame_rate if len(run) > 1 else np.zeros((1, 2))
                present[to_slice(run), hand] = True
                motion[to_slice(run), hand] = ndimage.gaussian_filter1d(
                    np.hstack([positions, velocities]), SMOOTHING_SECONDS * frame_rate, axis=0, mode="nearest"
                )
    speeds = np.linalg.norm(motion[..., 2:], axis=-1)
    weights = is_tracked * (np.nan_to_num(hands["clarity"]) + MIN_WEIGHT) / (1 + (speeds / HALF_WEIGHT_SPEED) ** 2)
    return SignFrames(
        boundaries=boundaries,
        frame_rate=frame_rate,
        shots=shots,
        faces=faces,
        x_signs=x_signs,
        boxes=boxes,
        present=present,
        positions=motion[..., :2],
        velocities=motion[..., 2:],
        weights=weights.astype(np.float32),
        descriptors=hands["descriptor"],
        keypoints=hands["keypoints"],
    )
