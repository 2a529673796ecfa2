"""Restricts a frame's candidates to those that its pins allow."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Box, Side, transform_points
from handshape.tracking.association import Options
from handshape.tracking.candidates import CandidateGenerator, HandCandidate, is_duplicate

PARAMETERS = TRACKING_PARAMETERS.pins

PinnedBoxes = Mapping[Side, Box | None]
"""One frame's pins by image side: the hand's box, or None for an absent hand."""


def _separate_masks(candidate: HandCandidate, other_box: Box) -> HandCandidate:
    """Return `candidate` without the mask pixels that are nearer to `other_box`, in units of each box's size.

    The segmenter often gives two touching hands one mask, which is wrong for both.
    """
    segmentation = candidate.segmentation
    pixels = np.indices(segmentation.visible_mask.shape)[::-1].transpose(1, 2, 0)
    points = transform_points(pixels, segmentation.crop_to_image)
    own, other = (np.linalg.norm(points - box[:2], axis=2) / box.size for box in (candidate.box, other_box))
    weights = np.clip(0.5 + (other - own) / (2 * PARAMETERS.boundary_width), 0, 1).astype(np.float32)
    masks = {"visible_mask": segmentation.visible_mask * weights, "amodal_mask": segmentation.amodal_mask * weights}
    return replace(candidate, segmentation=replace(segmentation, **masks), is_separated=True)


def constrain_candidates(options: Options, pins: PinnedBoxes, generator: CandidateGenerator) -> Options:
    """Return `options` with each pinned side reduced to its pin, and without that hand on the other side.

    Two pinned hands that touch get disjoint masks.
    """
    options = dict(options)
    for side, box in pins.items():
        if box is None:
            options[side] = [None]
            continue
        candidate = replace(generator.evaluate_box(box, side), box=box, pinned=True)
        other_box = pins.get(side.other)
        if other_box and 0 < box.normalized_distance(other_box) < PARAMETERS.touching_distance:
            candidate = _separate_masks(candidate, other_box)
        options[side] = [candidate]
        if side.other not in pins:
            options[side.other] = [
                other for other in options[side.other] if not (other and is_duplicate(other.box, box))
            ]
    return options
