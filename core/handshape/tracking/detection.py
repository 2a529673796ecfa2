"""Chooses the window and scale at which the detector runs."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Box, Region
from handshape.networks.detector import DetectionHeatmap, Detector
from handshape.tracking.signer_selection import FaceTracker

PARAMETERS = TRACKING_PARAMETERS.detection


class DetectionView(NamedTuple):
    """A window of the image, and the factor by which it is scaled for the detector."""

    window: Region
    zoom: float


def get_sweep_views(bounds: Region) -> list[DetectionView]:
    """Return the views of all of `bounds`: at the default scale, then for near and for far signers."""
    # A very long strip is scaled down further, to bound the input's longer side.
    elongation = max(1.0, math.sqrt(max(bounds[2:]) / min(bounds[2:])) / 4)
    side = math.sqrt(bounds.width * bounds.height) * elongation
    return [DetectionView(bounds, input_size / side) for input_size in PARAMETERS.sweep_input_sizes]


def get_signer_view(bounds: Region, face: Box | None, hands: list[Box]) -> DetectionView:
    """Return the view of the signing space around `face`, or of all of `bounds` if it misses one of `hands`."""
    default, near, _ = get_sweep_views(bounds)
    if face is None:
        zoom = min([default.zoom, *(PARAMETERS.max_hand_pixels / hand.size for hand in hands)])
        return DetectionView(bounds, max(zoom, near.zoom))
    side = round(PARAMETERS.signing_space_faces * face.size)
    top = round(face.y - PARAMETERS.headroom_faces * face.size)
    window = Region(round(face.x - side / 2), top, side, side).intersect(bounds)
    if 0 in window[2:] or any(window.edge_distance(hand) < 0 <= bounds.edge_distance(hand) for hand in hands):
        return default
    min_zoom = min(default.zoom, PARAMETERS.min_signing_space_pixels / window.height)
    return DetectionView(window, max(PARAMETERS.face_pixels / face.size, min_zoom))


def select_views(
    detection_index: int, bounds: Region, face: Box | None, hands: list[Box], input_scale: float
) -> list[DetectionView]:
    """Return the views for a shot's detection number `detection_index`, given the predicted `hands`.

    The first is at every scale. Later ones show the signer, scaled by `input_scale`, except for a periodic sweep while
    no hand is tracked.
    """
    sweep_index, phase = divmod(detection_index, PARAMETERS.sweep_interval)
    if detection_index and (hands or phase):
        window, zoom = get_signer_view(bounds, face, hands)
        return [DetectionView(window, input_scale * zoom)]
    views = get_sweep_views(bounds)
    return [views[sweep_index % len(views)]] if detection_index else views


def find_signer_regions(image: np.ndarray, detector: Detector) -> list[Region]:
    """Return a vertical strip of `image` for each face, from left to right, divided halfway between faces."""
    height, width = image.shape[:2]
    bounds, tracker = Region(0, 0, width, height), FaceTracker()
    heatmaps: list[DetectionHeatmap] = [detector.detect(image, *view) for view in get_sweep_views(bounds)]
    tracker.update(heatmaps, 0.0, bounds, [], None)
    centres = sorted(face.x for face in (tracker.faces.signer, *tracker.faces.bystanders) if face)
    edges = [0, *(round((left + right) / 2) for left, right in pairwise(centres)), width]
    return [Region(left, 0, right - left, height) for left, right in pairwise(edges) if centres and right > left]
