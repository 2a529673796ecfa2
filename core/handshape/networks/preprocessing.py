"""Converts an image to the networks' input: standardized, quantized, and packed in blocks of 2 x 2 pixels.

ONNX Runtime is slow both at standardizing and at a convolution over only three channels. Over blocks, the same first
layer is a convolution of half the width and stride over twelve channels.
"""

import numpy as np

from handshape.jit import jit_kernel

CONTRAST_FLOOR = 6  # gray levels added to the contrast, so that the noise of a blank image is not amplified
QUANTIZATION_SCALE, QUANTIZATION_ZERO_POINT = 28, 128  # the byte values of one unit of contrast, and of the mean


@jit_kernel
def space_to_depth(image: np.ndarray) -> np.ndarray:
    """Return bytes (1, H/2 + 1, W/2 + 1, 12) for a contiguous RGB `image` (H, W, 3) of even sides, with padding."""
    height, width, _ = image.shape
    rows, total, deviation = image.reshape(height, -1), np.float32(0), np.float32(0)
    for y in range(height):
        for x in range(3 * width):
            total += rows[y, x]
    mean = total / np.float32(rows.size)
    for y in range(height):
        for x in range(3 * width):
            deviation += abs(rows[y, x] - mean)
    gain = np.float32(QUANTIZATION_SCALE / (deviation / rows.size + CONTRAST_FLOOR))
    offset = np.float32(QUANTIZATION_ZERO_POINT + 0.5 - mean * gain)

    blocks = np.full((1, height // 2 + 1, width // 2 + 1, 12), QUANTIZATION_ZERO_POINT, np.uint8)
    padded_row = np.full(3 * (width + 2), QUANTIZATION_ZERO_POINT, np.uint8)
    row, byte_pairs = padded_row[3:-3], padded_row.view(np.uint16)
    for y in range(height):
        for x in range(3 * width):
            row[x] = min(max(np.int32(rows[y, x] * gain + offset), np.int32(0)), np.int32(255))
        target = blocks[0, (y + 1) // 2].reshape(-1).view(np.uint16)[3 * ((y + 1) % 2) :]
        for x in range(width // 2 + 1):
            for pair in range(3):
                target[np.uintp(6 * x + pair)] = byte_pairs[np.uintp(3 * x + pair)]
    return blocks
