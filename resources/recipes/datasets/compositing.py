"""Backgrounds, occluders and crop jitter for the datasets of hand crops."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from handshape.geometry import Box, transform_points
from recipes.datasets import augmentation, cutouts, distractors, renders
from recipes.datasets.augmentation import choose_random
from recipes.datasets.photos import Backgrounds, TrainingPhoto
from recipes.datasets.renders import compute_bounding_box


def sample_crop_transform(
    joints: np.ndarray,
    image_size: int,
    crop_scale: float,
    aspect: float,
    jitter: tuple[float, float, float],
    rng: np.random.Generator,
) -> np.ndarray:
    """Sample the transform (2, 3) from `joints` (21, 2) to a crop of `image_size` pixels and `crop_scale` hand sizes.

    A negative `aspect` mirrors. `jitter` is the rotation in radians, and the standard deviations of the translation in
    hand sizes and of the log scale.
    """
    angle, shift_deviation, scale_deviation = jitter
    matrix = augmentation.make_affine(np.zeros(2), np.zeros(2), 1, angle, aspect * np.exp(rng.normal(0, 0.055)))
    x, y, size = compute_bounding_box(transform_points(joints, matrix))
    matrix *= (scale := image_size / crop_scale / size * np.exp(rng.normal(0, scale_deviation)))
    matrix[:, 2] = (
        (image_size - 1) / 2
        + image_size / crop_scale * rng.normal(0, shift_deviation, 2).clip(-0.5, 0.5)
        - scale * np.array([x, y])
    )
    return matrix


def estimate_skin_color(image: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """Return the mean RGB (3,) at `joints` (N, 2), plus an offset that keeps color ratios finite."""
    columns, rows = np.rint(joints).astype(int).clip(0, np.subtract(image.shape[1::-1], 1)).T
    return image[rows, columns, :3].mean(0) + 5


def synthesize_forearm(joints: np.ndarray, skin: np.ndarray, image_size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw a bare forearm of color `skin` for the hand at `joints`, as premultiplied RGBA."""
    palm = joints[0] - joints[9]
    angle, size = (
        np.arctan2(palm[1], palm[0]) + rng.normal(0, 0.25),
        max(1.8 * np.hypot(*palm), compute_bounding_box(joints)[2]),
    )
    return distractors.draw_forearm(image_size, joints[0], size * np.array([np.cos(angle), np.sin(angle)]), skin, rng)


class Compositor:
    """Holds the rendered crops, real hands and backgrounds, and samples layers from them."""

    def __init__(self, work_directory: Path, photos: list[TrainingPhoto], backgrounds: Backgrounds) -> None:
        self.backgrounds = backgrounds
        self.signing_crops = renders.load_shards(work_directory, "crops-signing") + renders.load_shards(
            work_directory, "crops-awkward"
        )
        self.spelling_crops = renders.load_shards(work_directory, "crops-spelling")
        self.cutouts = renders.load_shards(work_directory, "cutouts")
        self.hands = [(photo, hand) for photo in photos for hand in photo.hands]
        self._heads = [(photo, photo.body.face) for photo in photos if photo.body and photo.body.is_only_person]
        # Downweight frequent (source, handshape) pairs.
        counts = Counter((photo.source, hand.shape) for photo, hand in self.hands)
        self.weights = np.array([counts[photo.source, hand.shape] ** -0.45 for photo, hand in self.hands])
        self._cumulative = np.cumsum(self.weights) / np.sum(self.weights)

    def sample_real_index(self, rng: np.random.Generator) -> int:
        """Sample an index into `hands` and `cutouts`, in proportion to `weights`."""
        return int(np.searchsorted(self._cumulative, rng.random()))

    def sample_background(self, image_size: int, rng: np.random.Generator) -> np.ndarray:
        draw, backgrounds = rng.random(), self.backgrounds
        if draw < 0.25:
            return augmentation.make_plain_background(image_size, rng)
        return augmentation.sample_background(
            backgrounds.faces if draw < 0.4 else backgrounds.scenes if draw < 0.55 else backgrounds.with_people,
            image_size,
            rng,
        )

    def composite_on_background(self, layer: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Composite the premultiplied RGBA `layer` over a random background, sometimes with a drop shadow."""
        background = self.sample_background(len(layer), rng)
        if rng.random() < 0.25:
            shadow = cv2.blur(np.roll(layer[..., 3], rng.integers(-9, 10, 2), (0, 1)), (5, 5))
            background = (background * (1 - shadow[..., None] * np.float32(rng.random() / 450))).astype(np.uint8)
        return augmentation.alpha_composite(layer, background)

    def sample_head(
        self, image_size: int, crop_scale: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Sample a hand-free crop of a real chin, hair or neck, `crop_scale` hand sizes wide, and its skin color."""
        while True:
            photo, (x, y, size) = choose_random(self._heads, rng)
            box = Box(*size * rng.uniform([-0.8, -0.5, 0.6], [0.8, 1.3, 1.2]) + [x, y, 0])
            if photo.is_hand_free(box):
                break
        center, scale = np.full(2, (image_size - 1) / 2), image_size / crop_scale / box.size
        matrix = augmentation.make_affine(np.array(box[:2]), center, scale, 0, choose_random([-1, 1], rng))
        cheeks = estimate_skin_color(photo.image, rng.normal([x, y], 0.12 * size, (12, 2)))
        return augmentation.warp_image(photo.image, matrix, image_size), cheeks * rng.uniform(0.9, 1.15)

    def _sample_occluding_hand(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Sample a real or rendered right hand as premultiplied RGBA, with its joints (21, 2)."""
        if self.cutouts and rng.random() < 0.6:
            cutout = self.cutouts[self.sample_real_index(rng)]
            return cutouts.cutout_to_rgba(cutout, rng.random() < 0.5), cutout["joints"]
        record = choose_random(choose_random([self.signing_crops, self.spelling_crops], rng), rng)
        colors, alpha = record["layers"][..., :3], record["layers"][..., 4]
        if record["layers"][..., 3].mean() < 100:  # the render has no trunk, so include the arm
            return np.ascontiguousarray(record["layers"][..., :4]), record["joints"]
        return cv2.cvtColor(np.dstack([colors, alpha]), cv2.COLOR_RGBA2mRGBA), record["joints"]

    def sample_occluder(
        self, skin: np.ndarray, joints: np.ndarray, min_distance: float, image_size: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Sample a premultiplied RGBA layer that overlaps the hand at `joints`: mostly a left hand of color `skin`.

        Its center is `min_distance` to `min_distance` + 0.5 hand sizes from the hand. If the hand is off center, the
        occluder is often at the crop's center, where it causes identity switches.
        """
        (x, y, size), angle = compute_bounding_box(joints), rng.uniform(0, 2 * np.pi)
        direction = size * np.array([np.cos(angle), np.sin(angle)])
        if rng.random() < 0.1:  # an ellipse for a head, an elbow or an object
            alpha, radius = np.zeros((image_size, image_size), np.uint8), rng.uniform(0.4, 1.2)
            center = np.array([x, y]) + (radius + rng.uniform(min_distance - 0.25, 0.3)) * direction
            outline = center.tolist(), (2 * radius * size, rng.uniform(1, 4) * radius * size), np.degrees(angle)
            cv2.ellipse(alpha, outline, (255,), cv2.FILLED, cv2.LINE_AA)
            return cv2.cvtColor(np.dstack([self.sample_background(image_size, rng), alpha]), cv2.COLOR_RGBA2mRGBA)
        source, source_joints = self._sample_occluding_hand(rng)
        position = np.array([x, y]) + rng.uniform(min_distance, min_distance + 0.5) * direction
        if 0 < min_distance < np.hypot(x - image_size / 2, y - image_size / 2) / size < 0.7 and rng.random() < 0.7:
            position = image_size / 2 + rng.normal(0, 0.07 * size, 2)
        scale = size / compute_bounding_box(source_joints)[2] * augmentation.sample_log_uniform(0.75, 1.5, rng)
        rotation, mirror = rng.normal(0, choose_random([0.2, 1.0], rng)), -1 if rng.random() < 0.9 else 1
        matrix = augmentation.make_affine(compute_bounding_box(source_joints)[:2], position, scale, rotation, mirror)
        layer = augmentation.warp_image(source, matrix, image_size, cv2.BORDER_CONSTANT)
        tint = (skin / estimate_skin_color(source, source_joints)) ** rng.uniform(0.6, 1)
        return cv2.transform(layer, np.diag([*tint * rng.uniform(0.85, 1.15), 1]))
