"""Cuts the networks' inputs from an image. A hand's crop is a square, mirrored so that every hand is a right hand."""

import math

import cv2
import numpy as np

from handshape.geometry import Box, Region

# Each crop's side in pixels, and in sizes of the hand.
SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SCALE = 64, 1.6
APPEARANCE_CROP_SIZE, APPEARANCE_CROP_SCALE = 96, 1.3
MAX_OVERSAMPLING = 6


def get_crop_to_image(
    box: Box, mirrored: bool, size: int = SEGMENTER_CROP_SIZE, scale: float = SEGMENTER_CROP_SCALE, angle: float = 0.0
) -> np.ndarray:
    """Return the similarity (3, 3) from the pixels of a crop around `box` to the image's.

    The crop is `size` pixels and `scale` box sizes wide. Its upward axis is `angle` radians clockwise from the image's.
    """
    step, centre = box.size * scale / size, (size - 1) / 2
    cos, sin, sign = step * math.cos(angle), step * math.sin(angle), -1 if mirrored else 1
    return np.array(
        [
            [sign * cos, -sin, box.x - (sign * cos - sin) * centre],
            [sign * sin, cos, box.y - (sign * sin + cos) * centre],
            [0, 0, 1],
        ]
    )


def extract_crop(image: np.ndarray, crop_to_image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Return the crop whose pixels the similarity `crop_to_image` (3, 3) maps into `image`, with replicated borders.

    Each pixel averages enough samples not to alias, and the cost does not depend on the size of `image`.
    """
    (a, b, x), (c, d, y), _ = crop_to_image.tolist()
    factor = min(math.ceil(math.hypot(b, d) / 1.5), MAX_OVERSAMPLING)
    shift = (1 / factor - 1) / 2
    matrix = np.array([[a / factor, b / factor, x + (a + b) * shift], [c / factor, d / factor, y + (c + d) * shift]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(image, matrix, (width * factor, height * factor), None, flags, cv2.BORDER_REPLICATE)
    return crop if factor == 1 else cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA)


def resize_region(
    image: np.ndarray, region: Region, scale: float, width: int, height: int
) -> tuple[np.ndarray, tuple[float, float], float]:
    """Scale `image` by `scale`, and cut `width` x `height` pixels around `region`, with replicated borders.

    Return the result, the position in `image` of its top left corner, and the size in `image` of one of its pixels.
    """
    source_width, source_height = math.ceil(width / scale), math.ceil(height / scale)
    requested = Region(
        region.left + (region.width - source_width) // 2,
        region.top + (region.height - source_height) // 2,
        source_width,
        source_height,
    )
    left, top, source_width, source_height = requested.intersect(Region(0, 0, *image.shape[1::-1]))
    size = min(width, max(1, round(source_width * scale))), min(height, max(1, round(source_height * scale)))
    resized = image[top : top + source_height, left : left + source_width]
    if scale < 0.5:  # one bilinear step would alias
        resized = cv2.resize(resized, (2 * size[0], 2 * size[1]))
    resized = cv2.resize(resized, size)
    left_margin = min(round((left - requested.left) * scale), width - size[0])
    top_margin = min(round((top - requested.top) * scale), height - size[1])
    margins = top_margin, height - size[1] - top_margin, left_margin, width - size[0] - left_margin
    corner = left - left_margin / scale, top - top_margin / scale
    return cv2.copyMakeBorder(resized, *margins, cv2.BORDER_REPLICATE), corner, 1 / scale
