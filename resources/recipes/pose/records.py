"""The stored form of the pose networks' training crops.

A crop is a square around a right hand, rotated so that the palm points up. `angle` is that rotation, in radians
clockwise. Keypoints (21, 3) are in hand sizes: x and y from the crop's center, and z from the wrist, away from the
camera.
"""

from enum import IntEnum

import numpy as np

from recipes.pose.classes import CLASS_COUNT

STORED_SIZE, STORED_SCALE = 160, 1.85  # pixels, and hand sizes: wider than the network's input, for augmentation


class Source(IntEnum):
    """The kind of a real sample, which sets its sampling rate and its class prior."""

    LABELED_PHOTO = 0
    UNLABELED_PHOTO = 1
    LABELED_STROKE = 2  # a frame of a sign whose gloss has handshapes in ASL-LEX
    UNLABELED_FRAME = 3
    SPARSE_FRAME = 4
    BACKGROUND = 5  # no hand


RENDER_RECORD = np.dtype(
    [
        ("image", "u1", (STORED_SIZE, STORED_SIZE, 4)),  # premultiplied RGBA
        ("angle", "f4"),
        ("keypoints", "f4", (21, 3)),
        ("class_index", "i8"),
        ("is_spelled", "?"),
        ("mask", "u1", (STORED_SIZE, STORED_SIZE)),  # the hand's silhouette, hidden parts included
    ]
)
REAL_RECORD = np.dtype(
    [
        ("image", "u1", (STORED_SIZE, STORED_SIZE, 3)),
        ("angle", "f4"),
        ("source", "i8"),
        ("candidates", "?", CLASS_COUNT),  # the classes that the sample's label allows
        ("label_odds", "f4"),  # likelihood ratio of a candidate class to any other; 1 where the label says nothing
        ("weight", "f4"),  # sampling weight within the source; 0 for held-out signers
        ("sequence", "i8"),  # shared by the consecutive samples of one hand in one clip; otherwise -1
    ]
)


LANDMARK_RECORD = np.dtype([("keypoints", "f4", (21, 3)), ("is_confident", "?")])


def compute_palm_axis(keypoints: np.ndarray) -> np.ndarray:
    """Return the vector from the wrist to the mean of the finger knuckles."""
    return keypoints[5::4].mean(0) - keypoints[0]
