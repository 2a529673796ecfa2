"""The detector's dataset: whole images with heatmaps of right hands, left hands and faces."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from handshape.geometry import Box, get_affine_scale, transform_points
from recipes.datasets import augmentation, cutouts, distractors, renders
from recipes.datasets.augmentation import choose_random, sample_log_uniform
from recipes.datasets.bodies import BodyLabels
from recipes.datasets.compositing import estimate_skin_color, synthesize_forearm
from recipes.datasets.hard_negatives import load_hard_negatives
from recipes.datasets.photos import BONES, Backgrounds, TrainingPhoto
from recipes.datasets.renders import compute_bounding_box

IMAGE_SIZE, STRIDE = 128, 8
GRID_SIZE = IMAGE_SIZE // STRIDE
CELL_CENTERS = np.arange(GRID_SIZE) * STRIDE + (STRIDE - 1) / 2
RIGHT, LEFT, FACE = range(3)


@dataclass
class DetectorExample:
    """An image and its targets, with one (GRID_SIZE, GRID_SIZE) map for each of RIGHT, LEFT and FACE.

    `heatmaps` peak at the object centers. `boxes` hold the offset to the center and the log size, both in cells.
    `negative_weights` weight the loss of the cells without an object.
    """

    image: np.ndarray
    heatmaps: np.ndarray = field(default_factory=lambda: np.zeros((3, GRID_SIZE, GRID_SIZE), np.float32))
    boxes: np.ndarray = field(default_factory=lambda: np.zeros((3, 3, GRID_SIZE, GRID_SIZE), np.float32))
    negative_weights: np.ndarray = field(default_factory=lambda: np.ones((3, GRID_SIZE, GRID_SIZE), np.float32))

    def add_target(self, channel: int, x: float, y: float, size: float) -> None:
        """Add a Gaussian at (`x`, `y`) pixels. One just outside the image only lowers the negative weights."""
        dx, dy = np.meshgrid(x - CELL_CENTERS, y - CELL_CENTERS)
        heatmap = np.exp(-(dx**2 + dy**2) / (2 * max(0.2 * size, 0.55 * STRIDE) ** 2))
        if min(x, y) > -1 and max(x, y) < IMAGE_SIZE:
            heatmap /= heatmap.max()
        elif heatmap.max() > 0.2:
            self.negative_weights[channel] *= 1 - heatmap / heatmap.max()
            return
        is_stronger = heatmap > self.heatmaps[channel]
        self.heatmaps[channel][is_stronger] = heatmap[is_stronger]
        self.boxes[channel][:, is_stronger] = (
            np.array([dx, dy, np.log(size / STRIDE) * STRIDE + 0 * dy])[:, is_stronger] / STRIDE
        )

    def add_hand(self, is_right: bool, box: np.ndarray, blur_probability: float, rng: np.random.Generator) -> None:
        """Add a hand target at `box` (x, y, size), and blur its pixels with `blur_probability`."""
        x, y, size = box
        self.add_target(RIGHT if is_right else LEFT, x, y, size)
        left, top, right, bottom = np.clip([x - size, y - size, x + size, y + size], 0, IMAGE_SIZE).astype(int)
        if rng.random() < blur_probability and min(right - left, bottom - top) > 4:
            patch = self.image[top:bottom, left:right]
            columns, rows = np.meshgrid(np.arange(left, right) - x, np.arange(top, bottom) - y)
            weight = np.clip(2.5 - 2.5 * np.hypot(columns, rows) / size, 0, 1).astype(np.float32)
            blurred = augmentation.apply_motion_blur(patch, min(size * rng.uniform(0.1, 0.7), 18), rng)
            patch[:] = cv2.blendLinear(blurred, patch, weight, 1 - weight)


def _sample_transform(
    size: float, target_size: float, source: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Sample a jittered, possibly mirrored transform that maps `source` to `target` and `size` to `target_size`."""
    aspect = choose_random([-1, 1], rng) * np.exp(rng.normal(0, 0.05))
    return augmentation.make_affine(source, target, target_size / size, rng.normal(0, 0.07), aspect)


def _transform_box(box: Box, matrix: np.ndarray) -> np.ndarray:
    return np.array([*transform_points(np.array(box[:2]), matrix), box.size * get_affine_scale(matrix)])


def _preserves_handedness(matrix: np.ndarray) -> bool:
    return bool(np.linalg.det(matrix[:, :2]) > 0)


class DetectorDataset:
    """Samples rendered signers, real photos, close-ups and hand-free images."""

    def __init__(self, work_directory: Path, photos: list[TrainingPhoto], backgrounds: Backgrounds) -> None:
        self.scenes = renders.load_shards(work_directory, "scenes")
        self.crops = renders.load_shards(work_directory, "crops")
        self.cutouts = renders.load_shards(work_directory, "cutouts")
        self.photos, self.backgrounds = photos, backgrounds
        self.hard_negatives = load_hard_negatives(photos, backgrounds, work_directory)
        counts = Counter(photo.source for photo in photos)
        weights = [
            counts[photo.source] ** -0.25
            * (0.2 if photo.source.startswith("digits") else 0.6 if photo.has_no_face else 1)
            for photo in photos
        ]
        self.cumulative_weights = np.cumsum(weights) / np.sum(weights)

    def make_background_example(self, rng: np.random.Generator) -> DetectorExample:
        draw = rng.random()
        if draw < 0.3:
            example = DetectorExample(augmentation.make_plain_background(IMAGE_SIZE, rng))
        else:
            images = self.backgrounds.scenes if draw < 0.6 else self.backgrounds.with_people
            example = DetectorExample(augmentation.sample_background(images, IMAGE_SIZE, rng))
        example.negative_weights[FACE] = draw < 0.6
        if rng.random() < 0.3:
            distractors.draw_distractors(example.image, int(rng.integers(1, 5)), rng)
        return example

    def composite_layer(self, example: DetectorExample, layers: np.ndarray, matrix: np.ndarray, border: int) -> None:
        """Composite `layers`, warped by `matrix`, over the example, and suppress the targets that it occludes."""
        layer = augmentation.warp_image(np.ascontiguousarray(layers[..., :4]), matrix, IMAGE_SIZE, border)
        example.image = augmentation.alpha_composite(layer, example.image)
        alpha = cv2.resize(layer[..., 3], (GRID_SIZE, GRID_SIZE), interpolation=cv2.INTER_AREA) / np.float32(255)
        example.heatmaps *= 1 - alpha
        example.negative_weights[:] = np.maximum(example.negative_weights, alpha)

    def add_signer(self, example: DetectorExample, x_offset: float, rng: np.random.Generator) -> None:
        scene = choose_random(self.scenes, rng)
        boxes = scene["boxes"]
        size = sample_log_uniform(17, 36, rng) if rng.random() < 0.8 else sample_log_uniform(28, 55, rng)
        focus = boxes[:, :2].T @ rng.dirichlet([1, 0.6, 1])
        matrix = _sample_transform(boxes[FACE, 2], size, focus, IMAGE_SIZE / 2 + rng.normal([x_offset, 0], 16), rng)
        # The body is cut off at the bottom of its render, so usually move that edge out of the image.
        bottom = transform_points(np.array([renders.SCENE_SIZE / 2, renders.SCENE_SIZE - 1]), matrix)[1]
        matrix[1, 2] += max(0, IMAGE_SIZE - bottom) * (rng.random() < 0.7)
        self.composite_layer(example, scene["layers"], matrix, cv2.BORDER_CONSTANT)
        inside = ((boxes[:, :2] > 0) & (boxes[:, :2] < renders.SCENE_SIZE)).all(1)
        boxes = np.column_stack([transform_points(boxes[:, :2], matrix), boxes[:, 2] * size / boxes[FACE, 2]])
        example.add_target(FACE, *boxes[FACE])
        for hand in np.flatnonzero(inside[:2]):
            example.add_hand((hand == RIGHT) == _preserves_handedness(matrix), boxes[hand], 0.3, rng)

    def add_close_up(self, example: DetectorExample, rng: np.random.Generator) -> None:
        crop = choose_random(self.crops, rng)
        box, size = compute_bounding_box(crop["joints"]), sample_log_uniform(40, 100, rng)
        matrix = _sample_transform(box[2], size, box[:2], IMAGE_SIZE / 2 + rng.normal(0, 14, 2), rng)
        self.composite_layer(example, crop["layers"], matrix, cv2.BORDER_CONSTANT)
        example.negative_weights[FACE] = 0
        example.add_hand(
            _preserves_handedness(matrix), compute_bounding_box(transform_points(crop["joints"], matrix)), 0.1, rng
        )
        if abs(crop["other"][:2] - renders.RENDERED_CROP_SIZE / 2).max() < renders.RENDERED_CROP_SIZE / 2:
            x, y = transform_points(crop["other"][:2], matrix)
            example.add_target(LEFT if _preserves_handedness(matrix) else RIGHT, x, y, crop["other"][2] * size / box[2])

    def add_body(
        self,
        example: DetectorExample,
        photo: TrainingPhoto,
        body: BodyLabels,
        matrix: np.ndarray,
        joints: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Add the targets of a real person's face and unlabelled hand, and sometimes replace the background."""
        if rng.random() < 0.5:
            mask_scale = np.array([*photo.image.shape[1::-1], len(body.mask)]) / len(body.mask)
            mask = augmentation.warp_image(body.mask, matrix * mask_scale, IMAGE_SIZE, cv2.BORDER_CONSTANT)
            for hand in joints:  # the mask often lacks the fingers
                bones = [np.rint(hand[bone]).astype(np.int32) for bone in BONES]
                cv2.polylines(
                    mask, bones, False, (255,), max(2, round(0.15 * compute_bounding_box(hand)[2])), cv2.LINE_AA
                )
            background = (
                augmentation.make_plain_background(IMAGE_SIZE, rng)
                if rng.random() < 0.75
                else augmentation.sample_background(self.backgrounds.scenes, IMAGE_SIZE, rng)
            )
            weight = mask / np.float32(255)
            example.image = cv2.blendLinear(example.image, background, weight, 1 - weight)
        example.negative_weights[FACE] = 0.5
        example.add_target(FACE, *_transform_box(body.face, matrix))
        for x, y, size in (_transform_box(box, matrix) for box in body.uncertain_hands):
            example.negative_weights[:FACE, np.hypot(x - CELL_CENTERS, y - CELL_CENTERS[:, None]) < 1.2 * size] = 0.05
        for is_right, hand in body.unlabeled_hands:
            example.add_hand(is_right == _preserves_handedness(matrix), _transform_box(hand, matrix), 0.1, rng)

    def add_cutout_hands(self, example: DetectorExample, face: np.ndarray, rng: np.random.Generator) -> None:
        """Composite one or two real hands near the chin, neck or chest of the person with `face` (x, y, size)."""
        skin = estimate_skin_color(example.image, face[:2] + rng.normal(0, 0.12 * face[2], (12, 2)))
        near_head = rng.random() < 0.55
        position = face[:2] + face[2] * (rng.normal([0, 0.6], 0.35) if near_head else rng.normal([0, 1.7], 0.55))
        for is_right in rng.permutation([True, False])[: 1 + (rng.random() < 0.5)].tolist():
            cutout, mirror = choose_random(self.cutouts, rng), 1 if is_right else -1
            joints, layer = cutout["joints"], cutouts.cutout_to_rgba(cutout, include_arm=rng.random() < 0.5)
            dx, dy = joints[9] - joints[0]
            rotation = mirror * (rng.normal(0.7, 0.65) - np.arctan2(dx, -dy))  # the forearm enters from its own side
            scale = face[2] * rng.uniform(0.42, 0.58) / max(np.hypot(dx, dy), 0.45 * compute_bounding_box(joints)[2])
            box = position + face[2] * rng.normal([-0.25 * mirror, 0], 0.25)
            matrix = augmentation.make_affine(compute_bounding_box(joints)[:2], box, scale, rotation, mirror)
            tint = skin / estimate_skin_color(layer, joints) * rng.uniform(0.85, 1.2)
            heatmaps = example.heatmaps.copy()
            if rng.random() < 0.6:
                forearm = synthesize_forearm(
                    transform_points(joints, matrix), tint * estimate_skin_color(layer, joints), IMAGE_SIZE, rng
                )
                example.image = augmentation.alpha_composite(forearm, example.image)
            self.composite_layer(example, cv2.transform(layer, np.diag([*tint, 1])), matrix, cv2.BORDER_CONSTANT)
            example.heatmaps = heatmaps  # occluded faces and hands remain targets
            example.add_hand(is_right, compute_bounding_box(transform_points(joints, matrix)), 0.3, rng)

    def make_real_example(self, rng: np.random.Generator) -> DetectorExample:
        if self.hard_negatives and rng.random() < 0.25:
            negative = choose_random(self.hard_negatives, rng)
            photo, box, focus = negative.photo, negative.box, negative.box[:2]
            size, rotation_probability = sample_log_uniform(14, 45, rng), 0.8 if negative.on_arm else 0.15
        else:
            photo = self.photos[np.searchsorted(self.cumulative_weights, rng.random())]
            photo_size, box = (
                np.array(photo.image.shape[1::-1]),
                compute_bounding_box(choose_random(photo.hands, rng).joints),
            )
            size = np.clip(box[2] * sample_log_uniform(100, 260, rng) / np.sqrt(photo_size.prod()), 11, 100)
            focus, rotation_probability = (box[:2] + photo_size / 2) / 2, 0.25
        matrix = _sample_transform(box[2], size, focus, IMAGE_SIZE / 2 + rng.normal(0, 14, 2), rng)
        if rng.random() < rotation_probability:  # signing has more varied orientations than the photos
            center = np.full(2, IMAGE_SIZE / 2)
            matrix = augmentation.make_affine(center, center, 1, rng.normal(0, 1.2), 1) @ np.vstack([matrix, [0, 0, 1]])
        border = choose_random([cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE], rng)
        example = DetectorExample(augmentation.warp_image(photo.image, matrix, IMAGE_SIZE, border))
        example.negative_weights[FACE] = photo.has_no_face
        joints = transform_points(np.reshape([hand.joints for hand in photo.hands], (-1, 21, 2)), matrix)
        boxes = compute_bounding_box(joints)
        if len(joints) and abs(boxes[0, :2] - IMAGE_SIZE / 2).max() < IMAGE_SIZE / 2 and rng.random() < 0.35:
            example.image = augmentation.darken_skin(example.image, joints[0], rng)
        if photo.body and photo.body.is_only_person:
            self.add_body(example, photo, photo.body, matrix, joints, rng)
        elif not photo.has_no_face and len(boxes) == 1:  # the other hand may be unlabelled
            example.negative_weights[:FACE] = 0.25
            example.negative_weights[:FACE, boxes[0, 1] + boxes[0, 2] < CELL_CENTERS] = 0.1
        for hand, box in zip(photo.hands, boxes, strict=True):
            example.add_hand(hand.is_right == _preserves_handedness(matrix), box, 0.25, rng)
        if self.cutouts and photo.body and not photo.has_no_face and rng.random() < 0.7:
            face = _transform_box(photo.body.face, matrix)
            if abs(face[:2] - IMAGE_SIZE / 2).max() < 0.4 * IMAGE_SIZE and 14 < face[2] < 60:
                self.add_cutout_hands(example, face, rng)
        return example

    def __call__(self, rng: np.random.Generator) -> DetectorExample:
        draw = rng.random()
        if draw < 0.5:
            example = self.make_real_example(rng)
        elif draw < 0.51:
            example = DetectorExample(augmentation.sample_background(self.backgrounds.faces, IMAGE_SIZE, rng))
            example.negative_weights[FACE] = 0
        else:
            example = self.make_background_example(rng)
            if draw < 0.54:
                self.add_close_up(example, rng)
            elif draw < 0.57:
                self.add_signer(example, x_offset := choose_random([-38, 38], rng), rng)
                self.add_signer(example, -x_offset, rng)
            elif draw < 0.95:
                self.add_signer(example, 0, rng)
            elif draw < 0.99:
                distractors.draw_distractors(example.image, int(rng.integers(4, 24)), rng)
        example.image = augmentation.simulate_camera(example.image, 0.75, rng)
        return example
