"""The segmenter network: masks, box and handedness from one crop."""

import math
from dataclasses import dataclass, field, replace
from itertools import count

import cv2
import numpy as np

from handshape.geometry import Box, Region, Side, invert_affine
from handshape.jit import jit_kernel
from handshape.networks.crops import SEGMENTER_CROP_SCALE, SEGMENTER_CROP_SIZE, extract_crop, get_crop_to_image
from handshape.networks.session import OnnxNetwork, sigmoid

MASK_TO_BOX_RATIO = 1.2  # the extent of a hand's mask, over that of its joints
MASK_EDGE_THRESHOLD = 0.15  # low, because a thin finger seldom gets a high probability
MAX_OCCLUDED_FRACTION = 0.5  # at which the network's occlusion output saturates
OVERLAP_REGULARIZER_PIXELS = 20  # keeps the overlap of a nearly empty mask small


@jit_kernel
def _measure_masks(masks: np.ndarray) -> tuple[int, int, int, int, float, float]:
    """Return the amodal mask's left, top, width and height, and the visible mask's area and confidence.

    `masks` is (1, 2, S, S).
    """
    visible_mask, amodal_mask, size = masks[0, 0], masks[0, 1], masks.shape[2]
    left, top, right, bottom = size, size, 0, 0
    area, square_total = np.float32(1), np.float32(0)
    for y in range(size):
        for x in range(size):
            area, square_total = area + visible_mask[y, x], square_total + visible_mask[y, x] ** 2
        for x in range(size):
            if amodal_mask[y, x] > MASK_EDGE_THRESHOLD:
                left, top, right, bottom = min(left, x), min(top, y), max(right, x + 1), y + 1
    return left, top, max(right - left, 0), max(bottom - top, 0), float(area) / size**2, float(square_total / area)


def _extract_content_crop(image: np.ndarray, crop_to_image: np.ndarray, content: Region | None) -> np.ndarray:
    """Return the crop, with the edges of `content` replicated outwards."""
    if content:
        left, top, width, height = content
        image, crop_to_image = image[top : top + height, left : left + width], crop_to_image.copy()
        crop_to_image[:2, 2] -= left, top
    return extract_crop(image, crop_to_image, SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SIZE)


@dataclass(frozen=True, eq=False)
class SegmentationResult:
    """The segmenter's output for the hand of one image `side`, in the crop around `input_box`.

    `crop` (64, 64, 3) is mirrored to show a right hand, and `crop_to_image` (3, 3) maps its pixels to the image's.
    `visible_mask` and `amodal_mask` (64, 64) are probabilities; the second includes occluded pixels. `presence_logit`
    is the log odds of a hand, and `handedness_logit` of its being of `side`. `box` is in the image, and `palm_axis`
    points from wrist to knuckles in the crop. `occluded_fraction` is at most `MAX_OCCLUDED_FRACTION`.
    `mask_area` is the fraction of the crop that `visible_mask` covers, and `mask_confidence` the mean probability
    within it. `segmentation_id` is unique to a network call.
    """

    side: Side
    input_box: Box
    crop: np.ndarray
    crop_to_image: np.ndarray
    visible_mask: np.ndarray
    amodal_mask: np.ndarray
    presence_logit: float
    handedness_logit: float
    box: Box
    palm_axis: tuple[float, float]
    occluded_fraction: float
    mask_area: float
    mask_confidence: float
    segmentation_id: int = field(default_factory=count().__next__)

    @property
    def angle(self) -> float:
        """The palm's angle in the crop, in radians clockwise from upright."""
        return math.atan2(self.palm_axis[0], -self.palm_axis[1])

    @property
    def combined_logit(self) -> float:
        """The sum of the presence and handedness logits."""
        return self.presence_logit + self.handedness_logit

    def translate(self, dx: float, dy: float) -> "SegmentationResult":
        """Return this segmentation of a hand that has moved by (`dx`, `dy`) image pixels."""
        crop_to_image = self.crop_to_image.copy()
        crop_to_image[0, 2] += dx
        crop_to_image[1, 2] += dy
        input_box, box = self.input_box.translate(dx, dy), self.box.translate(dx, dy)
        return replace(self, input_box=input_box, crop_to_image=crop_to_image, box=box)

    def warp_visible_mask_to(self, other: "SegmentationResult") -> np.ndarray:
        """Return `visible_mask`, resampled into the crop of `other`."""
        matrix = (invert_affine(other.crop_to_image) @ self.crop_to_image)[:2]
        return cv2.warpAffine(self.visible_mask, matrix, (SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SIZE))

    def compute_mask_overlap(self, other: "SegmentationResult") -> float:
        """Return the fraction of the smaller crop's visible mask that is also in the larger crop's."""
        small, large = (self, other) if self.input_box.size <= other.input_box.size else (other, self)
        intersection = cv2.sumElems(cv2.min(large.warp_visible_mask_to(small), small.visible_mask))[0]
        return intersection / (cv2.sumElems(small.visible_mask)[0] + OVERLAP_REGULARIZER_PIXELS)


class Segmenter(OnnxNetwork):
    def segment(self, image: np.ndarray, box: Box, side: Side, content: Region | None = None) -> SegmentationResult:
        """Segment the hand of one image `side` in the crop around `box`.

        Only pixels within `content` are read, by default those of the whole RGB `image`.
        """
        crop_to_image = get_crop_to_image(box, mirrored=side is Side.LEFT)
        crop = _extract_content_crop(image, crop_to_image, content)
        masks, pose = self._run(crop)
        presence, handedness, offset_x, offset_y, log_size, axis_x, axis_y, occlusion_logit = pose[0].tolist()
        visible_mask, amodal_mask = masks[0, 0], masks[0, 1]
        left, top, width, height, mask_area, mask_confidence = _measure_masks(masks)
        if max(width, height) > SEGMENTER_CROP_SIZE / 4:
            # Average two estimates: the mask includes an outlying finger, and the regression ignores stray pixels.
            box_pixels = SEGMENTER_CROP_SIZE / SEGMENTER_CROP_SCALE
            offset_x = (offset_x + (left + (width - SEGMENTER_CROP_SIZE) / 2) / box_pixels) / 2
            offset_y = (offset_y + (top + (height - SEGMENTER_CROP_SIZE) / 2) / box_pixels) / 2
            log_size = (log_size + math.log(max(width, height) / box_pixels / MASK_TO_BOX_RATIO)) / 2
        offset_x = -offset_x if side is Side.LEFT else offset_x
        return SegmentationResult(
            side,
            box,
            crop,
            crop_to_image,
            visible_mask,
            amodal_mask,
            presence,
            handedness,
            Box(box.x + offset_x * box.size, box.y + offset_y * box.size, box.size * math.exp(log_size)),
            (axis_x, axis_y),
            MAX_OCCLUDED_FRACTION * sigmoid(occlusion_logit),
            mask_area,
            mask_confidence,
        )
