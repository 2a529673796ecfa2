"""The mask that a hand's outline is fitted to: the keypoints' silhouette as the image refines it."""

from functools import cache

import cv2
import numpy as np

from handshape.affsam.outline import GRID_TO_MODEL, compute_skeleton_depths
from handshape.geometry import clamp
from handshape.networks.silhouette import FILE_NAME, SilhouetteNetwork
from handshape_resources import MODELS_DIRECTORY

# The IoU of the keypoints' silhouette with λ's, at which the keypoints are ignored, and at which they are trusted.
MIN_AGREEMENT, FULL_AGREEMENT = 0.25, 0.35


@cache
def _load_network() -> SilhouetteNetwork:
    return SilhouetteNetwork(MODELS_DIRECTORY / FILE_NAME)


def compute_evidence(
    image: np.ndarray, coarse_field: np.ndarray, keypoints: np.ndarray, warp: np.ndarray
) -> np.ndarray:
    """Return the field that `image` shows around `keypoints` (21, 3).

    It is `coarse_field` if the keypoints are NaN or contradict that field.
    """
    if not np.isfinite(keypoints).all():
        return coarse_field
    depths = compute_skeleton_depths(keypoints, warp)
    inside, coarse_inside = depths.max(0) > 0, coarse_field > 0
    agreement = np.count_nonzero(inside & coarse_inside) / (np.count_nonzero(inside | coarse_inside) + 1)
    weight = clamp((agreement - MIN_AGREEMENT) / (FULL_AGREEMENT - MIN_AGREEMENT))
    field = np.tanh(_load_network().segment(image, warp @ GRID_TO_MODEL, depths) / 2)
    return cv2.addWeighted(field, weight, coarse_field, 1 - weight, 0)
