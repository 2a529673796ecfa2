"""Hand-on-hand occlusion: forearm boxes, and the separation of overlapping hand boxes."""

import math

import cv2
import numpy as np

from handshape.config.fitting_parameters import OCCLUSION_PARAMETERS
from handshape.geometry import Box, Side
from handshape.tracking.hand_fitting import HandPrediction, TrackedHand

LATERAL_DIRECTION = {Side.LEFT: 1, Side.RIGHT: -1}
"""The sign of x towards each hand's own shoulder, for a signer who faces the camera."""


def _estimate_forearm_box(prediction: HandPrediction) -> Box:
    """Return the box one hand size from the predicted one, beyond the wrist."""
    (x, y, size), hand = prediction.box, prediction.previous
    dx, dy = hand.warp[:2, 1].tolist()
    dx += math.hypot(dx, dy) * OCCLUSION_PARAMETERS.forearm_lateral_bias * LATERAL_DIRECTION[hand.side]
    scale = size / math.hypot(dx, dy)
    return Box(x + scale * dx, y + scale * dy, size)


def estimate_forearm_boxes(predictions: dict[Side, HandPrediction]) -> dict[Side, Box]:
    """Return the forearm box of each hand that is near the other hand and was recently occluded."""
    if len(predictions) < len(Side):
        return {}
    distance = predictions[Side.LEFT].box.normalized_distance(predictions[Side.RIGHT].box)
    if distance >= OCCLUSION_PARAMETERS.max_forearm_distance:
        return {}
    return {
        side: _estimate_forearm_box(prediction)
        for side, prediction in predictions.items()
        if prediction.previous.recent_occlusion >= OCCLUSION_PARAMETERS.min_forearm_occlusion
    }


def separate_boxes(hand: TrackedHand, other: TrackedHand | None) -> Box:
    """Return the box to report for `hand`.

    The segmenter biases overlapping hands towards each other. So a box that overlaps `other`'s is shifted away from
    it, towards the pixels that only `hand` claims, and towards its own arm. A pinned box is never shifted.
    """
    if other is None or hand.candidate.pinned:
        return hand.box
    parameters = OCCLUSION_PARAMETERS
    weight = 1 - hand.box.normalized_distance(other.box) / parameters.max_separation_distance
    if weight <= 0:
        return hand.box
    (x, y, size), segmentation, other_segmentation = hand.box, hand.candidate.segmentation, other.candidate.segmentation
    margin = segmentation.combined_logit - other_segmentation.combined_logit
    weight *= 1 - parameters.rear_hand_bias * math.tanh(margin / parameters.rear_hand_logit_scale)
    moments = cv2.moments(segmentation.visible_mask * (1 - other_segmentation.warp_visible_mask_to(segmentation)))
    crop_moments = np.array([moments["m10"], moments["m01"], moments["m00"]])
    x_sum, y_sum, area = (segmentation.crop_to_image @ crop_moments).tolist()
    centroid_gain = parameters.centroid_gain / (area + parameters.centroid_half_weight_pixels)
    lateral_shift = parameters.lateral_shift * size * LATERAL_DIRECTION[hand.side]
    dx = parameters.repulsion_gain * (x - other.box.x) + centroid_gain * (x_sum - x * area) + lateral_shift
    dy = parameters.repulsion_gain * (y - other.box.y) + centroid_gain * (y_sum - y * area)
    weight = min(weight, parameters.max_separation_shift * size / (math.hypot(dx, dy) + 1e-9))
    return Box(x + weight * dx, y + weight * dy, size)
