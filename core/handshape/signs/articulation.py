"""A sign's symmetry and major location, by logistic regression on the geometry of its template.

recipes/calibration/sign_parameters.py fits the coefficients. The last of each row is the intercept.
"""

import numpy as np

from handshape.signs.features import compute_palm_orientation, compute_tip_positions
from handshape.signs.model import Location
from handshape.signs.segmentation import compute_hand_distances
from handshape.signs.templates import SignTemplate

MAX_DISTANCE = 1.5  # face sizes
PATH_SOFTENING = 0.25  # face sizes
SYMMETRY_COEFFICIENTS = np.array([-0.74, -1.17, 0.2, -0.51, -1.63, 0.09, -3.98, 2.98, 0.26])
LOCATION_COEFFICIENTS = np.array(
    [
        [-1.4, 0.2, -1.7, -1.2, 0.7, -1.7, 0.4, -0.9, 1.6, 0.7, -1.1, -0.3, -1.0, 0.2, -1.5, -0.6, 0.4, 4.5],
        [1.0, -0.8, 0.9, 0.9, -0.4, -0.2, -1.4, 0.5, 1.1, -1.1, 0.8, 0.0, -0.5, -0.9, -0.5, -1.3, 0.2, 0.4],
        [0.9, 1.4, -0.1, -0.2, -1.6, -0.1, 1.1, -0.1, 0.6, -0.4, 0.1, -0.6, 0.8, 0.6, 0.4, 1.9, -1.8, -3.9],
        [-0.7, -0.6, 0.9, 0.0, 0.7, 0.2, -0.4, 0.7, -0.9, 0.9, -0.1, 0.7, 1.5, 1.2, 2.2, 0.9, 1.1, -1.8],
        [0.1, -0.2, 0.1, 0.5, 0.5, 1.9, 0.2, -0.2, -2.5, -0.1, 0.3, 0.2, -0.8, -1.1, -0.7, -1.0, 0.1, 0.7],
    ]
)


def _compute_path_lengths(points: np.ndarray) -> np.ndarray:
    """Return each hand's log path length (2,), from `points` (steps, 2, k)."""
    return np.log(np.linalg.norm(np.diff(points, axis=0), axis=-1).sum(0) + PATH_SOFTENING)


def compute_symmetry_features(template: SignTemplate) -> np.ndarray:
    """Return the differences between the hands of a two-handed template, and their distance."""
    positions, descriptors = template.positions, template.descriptors.mean(0)
    tip_paths = _compute_path_lengths(compute_tip_positions(positions, template.keypoints))
    orientations = np.concatenate(compute_palm_orientation(template.keypoints), axis=-1).mean(0)
    return np.array(
        [
            *abs(np.diff(_compute_path_lengths(positions))),
            *abs(np.diff(tip_paths)),
            tip_paths.min(),
            *np.minimum(abs(positions[:, 0].mean(0) - positions[:, 1].mean(0)), MAX_DISTANCE),
            np.linalg.norm(orientations[0] - orientations[1]),
            np.linalg.norm(descriptors[0] - descriptors[1]),
            min(compute_hand_distances(positions).max(), MAX_DISTANCE),
        ]
    )


def is_symmetrical(template: SignTemplate) -> bool:
    """Return whether a template has two hands that move alike, in phase or alternately."""
    return template.hand_count == 2 and bool(
        np.append(compute_symmetry_features(template), 1) @ SYMMETRY_COEFFICIENTS > 0
    )


def compute_location_features(template: SignTemplate) -> np.ndarray:
    """Return the dominant hand's position and orientation, and its relation to a passive hand."""
    positions, keypoints = template.positions[:, 0], template.keypoints[:, 0]
    tips, (axis, normal) = compute_tip_positions(positions, keypoints), compute_palm_orientation(keypoints)
    face_distances = np.minimum(np.linalg.norm(tips, axis=-1), MAX_DISTANCE)
    is_two_handed = template.hand_count == 2
    has_passive_hand = is_two_handed and not is_symmetrical(template)
    hand_distances = np.minimum(compute_hand_distances(template.positions), MAX_DISTANCE)
    return np.array(
        [
            face_distances.min(),
            face_distances.mean(),
            np.clip(tips[:, 1].min(), 0, MAX_DISTANCE),
            np.clip(positions[:, 1].mean(), 0, 2 * MAX_DISTANCE),
            *np.clip([tips[:, 0].min(), positions[:, 0].mean()], -MAX_DISTANCE, MAX_DISTANCE),
            *axis.mean(0),
            *normal.mean(0),
            is_two_handed,
            has_passive_hand,
            is_two_handed * (MAX_DISTANCE - hand_distances.min()),
            has_passive_hand * hand_distances.mean(),
            has_passive_hand * template.positions[:, 1, 0].mean(),
        ]
    )


def classify_location(template: SignTemplate) -> Location:
    """Return the most probable major location. Only a two-handed sign can be on the hand or the arm."""
    logits = dict(zip(Location, LOCATION_COEFFICIENTS @ np.append(compute_location_features(template), 1), strict=True))
    possible = Location if template.hand_count == 2 else (Location.HEAD, Location.BODY, Location.NEUTRAL)
    return max(possible, key=logits.__getitem__)
