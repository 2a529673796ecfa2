"""Synthetic negatives that networks confuse with hands: bare forearms, logos and test patterns."""

import math

import cv2
import numpy as np

from recipes.datasets.augmentation import choose_random, sample_log_uniform


def draw_forearm(
    image_size: int, wrist: np.ndarray, axis: np.ndarray, skin: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw a shaded forearm as premultiplied RGBA. `axis` (2,) points to the elbow and is one hand size long."""
    size, steps = math.hypot(*axis), np.arange(image_size, dtype=np.float32)
    (x, y), (right, down) = wrist.tolist(), (axis / size**2).tolist()
    columns, rows = steps - x, steps[:, None] - y
    along, across = columns * right + rows * down, columns * down - rows * right
    length, wrist_radius = rng.uniform(0.8, 1.8), rng.uniform(0.16, 0.26)
    radius = wrist_radius * (1 + rng.uniform(0.2, 0.9) * np.sin(1.8 * np.clip(along / length, 0, 1)))
    radial_distance = cv2.magnitude(across, along - np.clip(along, 0, length)) / radius
    alpha = np.clip((1 - radial_distance) * radius * size + 0.5, 0, 1) * np.clip(5 * along + 0.7, 0, 1)
    light = 1.08 - rng.uniform(0.1, 0.5) * radial_distance**2 + rng.normal(0, 0.2) * across / radius
    light += cv2.resize(rng.normal(0, 0.05, (9, 9)).astype(np.float32), (image_size, image_size))
    colors = (np.clip(light * level, 0, 255) * alpha for level in skin.tolist())
    return cv2.convertScaleAbs(cv2.merge([*colors, 255 * alpha]))


def _sample_color(rng: np.random.Generator) -> list[int]:
    return choose_random([255 * rng.integers(2, size=3), rng.integers(256, size=3)], rng).tolist()


def _draw_logo(image: np.ndarray, center: np.ndarray, radius: float, rng: np.random.Generator) -> None:
    """Draw rays, a polygon or a polyline on `image`, sometimes inside a circle."""
    color, width = _sample_color(rng), int(rng.integers(1, 3 + int(radius) // 8))
    count, draw = rng.integers(3, 12), rng.random()
    if rng.random() < 0.5:
        cv2.circle(
            image,
            center.tolist(),
            int(radius),
            _sample_color(rng),
            choose_random([cv2.FILLED, width], rng),
            cv2.LINE_AA,
        )
    angles = rng.uniform(0, 7) + np.linspace(0, rng.uniform(1, 6.3), count)
    tips = (center + radius * rng.uniform(0.6, 1, (count, 1)) * np.c_[np.cos(angles), np.sin(angles)]).astype(np.int32)
    if draw < 0.4:
        cv2.polylines(image, [np.array([center, tip], np.int32) for tip in tips], False, color, width, cv2.LINE_AA)
    elif draw < 0.7:
        cv2.fillPoly(image, [rng.permutation(tips)], color, cv2.LINE_AA)
    else:
        cv2.polylines(image, [rng.permutation(tips)], False, color, width, cv2.LINE_AA)


def draw_distractors(image: np.ndarray, count: int, rng: np.random.Generator) -> None:
    """Draw `count` color bars, checkerboards, lines, texts and logos on the square `image`, in place."""
    image_size = len(image)
    for draw in np.sort(rng.random(count)):
        start, end = rng.integers(-image_size // 4, image_size + image_size // 4, (2, 2))
        radius = image_size * sample_log_uniform(0.04, 0.35, rng)
        if draw < 0.35:
            left, top = rng.integers(image_size - 8, size=2) * (rng.random(2) < 0.7)
            patch = image[top : top + rng.integers(8, image_size), left : left + rng.integers(8, 2 * image_size)]
            cells = [choose_random([1, 1, 2, int(rng.integers(2, 16))], rng), int(rng.integers(1, 12))]
            colors = np.array([_sample_color(rng) for _ in range(choose_random([2, 6], rng))], np.uint8)
            tiles = colors[rng.integers(len(colors), size=rng.permutation(cells))]
            patch[:] = cv2.resize(tiles, patch.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        elif draw < 0.55:
            cv2.line(
                image, start.tolist(), end.tolist(), _sample_color(rng), int(sample_log_uniform(1, 9, rng)), cv2.LINE_AA
            )
        elif draw < 0.75:
            text = "".join(map(chr, rng.integers(48, 123, rng.integers(1, 10))))
            scale, width = sample_log_uniform(0.3, 1.6, rng), int(rng.integers(1, 4))
            cv2.putText(image, text, start.tolist(), 0, scale, _sample_color(rng), width, cv2.LINE_AA)
        else:
            _draw_logo(image, rng.integers(image_size, size=2), radius, rng)
