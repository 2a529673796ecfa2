"""Builds the SA image of one segmentation, with occluded pixels masked out, and measures the visible fraction."""

from typing import NamedTuple

import cv2
import numpy as np

from handshape.affsam.fitting import DynamicPrior
from handshape.affsam.images import SaImage, make_sa_image
from handshape.affsam.model import AffSam
from handshape.config.fitting_parameters import OCCLUSION_PARAMETERS
from handshape.geometry import Region
from handshape.jit import jit_kernel
from handshape.networks.segmenter import SegmentationResult
from handshape.networks.session import sigmoid

MAX_OCCLUDER_DISTANCE = OCCLUSION_PARAMETERS.max_occluder_distance
MIN_OCCLUDER_PROBABILITY, MIN_OCCLUDER_PIXELS = 0.01, 20  # below these, an occluder is not worth the computation


class MaskedObservation(NamedTuple):
    """An SA image, the fraction of the hand's area that is valid in it, and the fraction behind the other hand."""

    image: SaImage
    visible_fraction: float
    hand_occluded_fraction: float


def _estimate_occluder_probability(other: SegmentationResult, segmentation: SegmentationResult) -> float:
    """Return the probability that `other` is a second hand, in front. The front hand has the higher logits."""
    parameters = OCCLUSION_PARAMETERS
    margin = other.combined_logit - segmentation.combined_logit
    return (
        sigmoid(parameters.occluder_logit_slope * (other.handedness_logit - parameters.occluder_handedness_logit))
        * sigmoid(parameters.occluder_logit_slope * (other.presence_logit - parameters.occluder_presence_logit))
        * sigmoid((margin - parameters.occluder_logit_margin) / parameters.occluder_margin_scale)
    )


@jit_kernel
def _mask_pixels(
    valid_mask: np.ndarray,
    weight: float,
    hand_mask: np.ndarray,
    occluder_mask: np.ndarray,
    occluder_weight: float,
    crop_to_image: np.ndarray,
    bounds: tuple[int, int, int, int],
) -> tuple[float, float]:
    """Scale `valid_mask` in place by `weight`, remove the weighted occluder, and zero it outside `bounds`.

    All masks are (S, S). Returns the fractions of `hand_mask` that are valid, and that are behind the occluder.
    """
    left, top, width, height = bounds
    column_weights = np.empty(len(valid_mask), np.float32)
    for j in range(len(valid_mask)):
        column_weights[j] = weight * (0 <= crop_to_image[0, 0] * j + crop_to_image[0, 2] - left < width)
    area, valid_area, occluded_area = np.float32(1), np.float32(0), np.float32(0)
    for i in range(len(valid_mask)):
        row_weight = np.float32(0 <= crop_to_image[1, 1] * i + crop_to_image[1, 2] - top < height)
        for j in range(len(valid_mask)):
            occlusion = np.float32(occluder_weight) * occluder_mask[i, j]
            valid_mask[i, j] *= row_weight * column_weights[j] * (np.float32(1) - occlusion)
            area += hand_mask[i, j]
            valid_area += hand_mask[i, j] * valid_mask[i, j]
            occluded_area += hand_mask[i, j] * occlusion
    return float(valid_area / area), float(occluded_area / area)


def _select_occluder(
    segmentation: SegmentationResult, occluders: list[SegmentationResult]
) -> tuple[SegmentationResult | None, float]:
    """Return the nearest and most probable of `occluders`, if any, with its probability of being in front."""
    best, best_probability, best_score = None, 0.0, 0.0
    for other in occluders:
        if (distance := other.box.normalized_distance(segmentation.box)) < MAX_OCCLUDER_DISTANCE:
            probability = _estimate_occluder_probability(other, segmentation)
            if probability > MIN_OCCLUDER_PROBABILITY and (score := probability / (1 + distance)) > best_score:
                best, best_probability, best_score = other, probability, score
    return best, best_probability


def make_observation(
    segmentation: SegmentationResult,
    occluders: list[SegmentationResult],
    bounds: Region,
    model: AffSam,
    prior: DynamicPrior | None,
    weight: float = 1.0,
) -> MaskedObservation:
    """Return the observation of one hand. `occluders` are candidates for the other hand, tracked or not.

    `weight` scales the valid mask.

    The segmenter's amodal mask rarely includes fully hidden fingers, so the silhouette of `prior`, whose warp
    maps into the crop, is added to it when measuring the area behind an occluder.
    """
    image = make_sa_image(segmentation.crop, segmentation.visible_mask, segmentation.amodal_mask)
    hand_mask = occluder_mask = segmentation.amodal_mask
    occluder, occluder_probability = _select_occluder(segmentation, occluders)
    if occluder:
        occluder_mask = occluder.warp_visible_mask_to(segmentation)
        if prior and cv2.sumElems(occluder_mask)[0] > MIN_OCCLUDER_PIXELS:
            hand_mask = cv2.max(hand_mask, model.render_silhouette(prior.coefficients, prior.warp, len(hand_mask)))
    valid_fraction, hand_occluded_fraction = _mask_pixels(
        image.valid_mask,
        weight * sigmoid(segmentation.presence_logit),
        hand_mask,
        occluder_mask,
        occluder_probability,
        segmentation.crop_to_image,
        tuple(bounds),
    )
    return MaskedObservation(image, min(valid_fraction, 1 - segmentation.occluded_fraction), hand_occluded_fraction)
