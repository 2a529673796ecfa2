"""Geometric and photometric augmentation. Images are uint8 RGB (H, W, 3)."""

from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

Item = TypeVar("Item")
NOISE = np.random.default_rng(0).normal(0, 1, (320, 320, 4)).astype(np.float32)
NOISE = np.ascontiguousarray(0.8 * NOISE[..., :1] + 0.6 * NOISE[..., 1:])
LEVELS = np.linspace(0, 1, 256)[:, None]


def choose_random(items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def sample_log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * (high / low) ** rng.random()


def make_affine(source: np.ndarray, target: np.ndarray, scale: float, angle: float, aspect: float) -> np.ndarray:
    """Return the affine transform (2, 3) that maps the point `source` to `target`.

    It scales x by `aspect` and y by 1 / |`aspect`|, so a negative value mirrors. Then it rotates by `angle` radians and
    scales by `scale`.
    """
    cos, sin = np.cos(angle), np.sin(angle)
    linear = scale * np.array([[cos, -sin], [sin, cos]]) * [aspect, 1 / abs(aspect)]
    return np.column_stack([linear, target - linear @ source])


def warp_image(image: np.ndarray, matrix: np.ndarray, size: int, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """Warp `image` by `matrix` (2, 3) to a square of `size` pixels, with supersampling when it downscales."""
    if abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]) > 0.45:
        return cv2.warpAffine(image, matrix, (size, size), borderMode=border)
    doubled = cv2.warpAffine(image, 2 * matrix + [0, 0, 0.5], (2 * size, 2 * size), borderMode=border)
    return cv2.resize(doubled, (size, size), interpolation=cv2.INTER_AREA)


def alpha_composite(layer: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Composite the premultiplied RGBA `layer` over `background`."""
    transparency = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
    return cv2.add(cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB), cv2.multiply(background, transparency, scale=1 / 255))


def make_plain_background(size: int, rng: np.random.Generator) -> np.ndarray:
    """Sample a uniform square background with uneven lighting, often near white or black."""
    gray = choose_random([rng.uniform(215, 280), rng.uniform(-20, 40), rng.uniform(40, 220)], rng)
    color = gray + rng.normal(0, choose_random([3, 12, 50], rng), 3)
    corners = color + rng.normal(0, rng.uniform(0, 18), (3, 3, 1))
    return cv2.resize(corners.clip(0, 255).astype(np.uint8), (size, size))


def sample_background(images: Sequence[np.ndarray], size: int, rng: np.random.Generator) -> np.ndarray:
    """Sample a square of `size` pixels from one of the square `images`, with a random flip and gain."""
    image = choose_random(images, rng)
    crop_size = int(len(image) * rng.uniform(0.6, 1))
    top, left = rng.integers(len(image) - crop_size + 1, size=2)
    patch = cv2.resize(image[top : top + crop_size, left : left + crop_size], (size, size))
    patch = cv2.flip(patch, 1) if rng.random() < 0.5 else patch
    return cv2.convertScaleAbs(patch, alpha=rng.uniform(0.6, 1.3))


def apply_motion_blur(image: np.ndarray, length: float, rng: np.random.Generator) -> np.ndarray:
    """Apply a linear motion blur of `length` pixels in a random direction."""
    half = int(length / 2) + 1
    angle = rng.uniform(0, np.pi)
    steps = np.linspace(-0.5, 0.5, 2 * half + 1)[:, None] * length * [np.sin(angle), np.cos(angle)]
    kernel = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    np.add.at(kernel, tuple(np.rint(steps + half).astype(int).T), 1 / len(steps))
    return cv2.filter2D(image, -1, kernel)


def darken_skin(image: np.ndarray, joints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Darken the pixels whose chromaticity matches the hand at `joints` (N, 2).

    Few training photos show dark skin. Backgrounds and clothes keep their brightness.
    """
    columns, rows = np.rint(joints).astype(int).clip(0, len(image) - 1).T
    smooth = cv2.blur(image, (2, 2)).astype(np.float32) + 8
    hues = cv2.transform(cv2.log(smooth), np.array([[1.0, -1, 0], [-0.25, 0.75, -0.5]]))
    skin = np.median(hues[rows, columns], axis=0)
    if skin[0] < 0.08:  # too desaturated to separate from the background
        return image
    distance = cv2.transform(np.square(hues - skin), np.ones((1, 2))) / (0.8 * skin[0]) ** 2
    weight = cv2.blur(np.exp(-(distance**2)), (2, 2))[..., None]
    gain = (rng.uniform(0.3, 0.7) ** np.array([1, 1.05, rng.uniform(0.9, 1.15)])).astype(np.float32)
    return (image * (1 + weight * (gain - 1))).astype(np.uint8)


def jitter_color(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Randomize exposure, gamma, white balance and saturation, and occasionally the hue, to simulate gloves."""
    saturation = 0 if rng.random() < 0.05 else sample_log_uniform(0.5, 1.8, rng)
    mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.55, 0.15])
    image = cv2.transform(image, rng.permutation(mix) if rng.random() < 0.04 else mix)
    gain = np.exp(rng.normal(0.03, 0.2) + rng.normal(0, 0.06, 3))
    gain *= rng.uniform(1.2, 1.8) if rng.random() < 0.1 else 1  # overexposure
    haze = rng.uniform(0, 0.55) ** 3
    curve = haze + (1 - haze) * (LEVELS * gain) ** sample_log_uniform(0.65, 1.7, rng)
    return cv2.LUT(image, (255 * curve.clip(0, 1)).astype(np.uint8)[None])


def simulate_camera(image: np.ndarray, min_resolution: float, rng: np.random.Generator) -> np.ndarray:
    """Apply color jitter, noise, JPEG compression, and sharpening or downscaling by at most `min_resolution`."""
    size = len(image)
    image = jitter_color(image, rng)
    if rng.random() < 0.25:  # uneven illumination
        shade = cv2.resize(np.exp(rng.normal(0, 0.25, (3, 3, 1))).repeat(3, 2).astype(np.float32), (size, size))
        image = cv2.multiply(image, shade, dtype=cv2.CV_8U)
    draw = rng.random()
    if draw < 0.35:
        reduced_size = int(size * rng.uniform(min_resolution, 0.95))
        image = cv2.resize(image, (reduced_size, reduced_size), interpolation=cv2.INTER_AREA)
    elif draw < 0.6:
        amount = rng.uniform(0.2, 1.2)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
    if rng.random() < 0.5:
        top, left = rng.integers(len(NOISE) - len(image), size=2)
        noise = NOISE[top : top + len(image), left : left + len(image)]
        image = cv2.addWeighted(image, 1, noise, sample_log_uniform(1, 7, rng), 0, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        _, encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])
        image = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return cv2.resize(image, (size, size))
