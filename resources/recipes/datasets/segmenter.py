"""The segmenter's dataset: hand crops with the position and scale errors that tracking produces."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from handshape.geometry import Box, transform_points
from handshape.networks.crops import SEGMENTER_CROP_SCALE, SEGMENTER_CROP_SIZE
from recipes.datasets import augmentation, cutouts, distractors, renders
from recipes.datasets.augmentation import choose_random
from recipes.datasets.compositing import Compositor, estimate_skin_color, sample_crop_transform, synthesize_forearm
from recipes.datasets.hard_negatives import load_hard_negatives
from recipes.datasets.photos import BONES, LabeledHand, TrainingPhoto
from recipes.datasets.renders import compute_bounding_box

HAND_SIZE_PIXELS = SEGMENTER_CROP_SIZE / SEGMENTER_CROP_SCALE
CROP_CENTER = np.full(2, (SEGMENTER_CROP_SIZE - 1) / 2)
MAX_TRAINING_OCCLUSION = 0.7  # above this, the network predicts a right hand behind every left hand


@dataclass
class SegmenterExample:
    """A crop and the segmenter's targets.

    `masks` (H, W, 3), uint8, holds the visible mask, the amodal mask and each pixel's loss weight. `joints` (21, 2) are
    in crop pixels.
    """

    image: np.ndarray
    masks: np.ndarray
    joints: np.ndarray
    present: float = 1.0
    is_right: float = 1.0
    occluded_fraction: float = 0.0

    def mirror(self) -> "SegmenterExample":
        joints = self.joints * [-1, 1] + [SEGMENTER_CROP_SIZE - 1, 0]
        return replace(self, image=cv2.flip(self.image, 1), masks=cv2.flip(self.masks, 1), joints=joints, is_right=0.0)


def _compute_occluded_fraction(masks: np.ndarray) -> float:
    visible, amodal, *_ = cv2.sumElems(masks)
    return 1 - (visible + 1) / (amodal + 1)


def _sample_jittered_transform(
    joints: np.ndarray, aspect: float, rotation: float, large_jitter_probability: float, rng: np.random.Generator
) -> np.ndarray:
    """Sample an image-to-crop transform. The large jitter simulates fast motion."""
    shift, scale = (0.18, 0.26) if rng.random() < large_jitter_probability else (0.045, 0.085)
    angle = rng.normal(rotation, 0.12 if rng.random() < 0.85 else 0.5)
    return sample_crop_transform(joints, SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SCALE, aspect, (angle, shift, scale), rng)


def _make_weak_masks(joints: np.ndarray) -> np.ndarray:
    """Derive masks from `joints`: the skeleton is foreground, and a margin around it has zero loss weight."""
    points, size = np.rint(joints).astype(np.int32), compute_bounding_box(joints)[2]
    masks = np.full((SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SIZE, 3), (0, 0, 255), np.uint8)
    palm = points[[0, 1, 2, 5, 9, 13, 17]]
    girth = max(0.2 * size, 0.55 * np.linalg.norm(joints[9] - joints[0]))
    cv2.polylines(masks, [points[bone] for bone in BONES], False, (0, 0, 0), max(1, int(girth * 0.75)))
    cv2.polylines(masks, [palm], True, (0, 0, 0), max(1, int(girth * 1.1)))
    cv2.fillPoly(masks, [palm], (255, 255, 255))
    cv2.polylines(masks, [points[bone] for bone in BONES], False, (255, 255, 255), 1)
    return masks


def _is_off_both_hands(record: np.void) -> bool:
    own, other = (
        np.hypot(*box[:2] - renders.RENDERED_CROP_SIZE / 2)
        for box in (compute_bounding_box(record["joints"]), record["other"])
    )
    return bool(min(own / 0.75, other / 0.45) > renders.RENDERED_CROP_SIZE / renders.RENDERED_CROP_SCALE)


class SegmenterDataset:
    """Samples rendered hands, real hands and negative crops."""

    def __init__(self, work_directory: Path, photos: list[TrainingPhoto], compositor: Compositor) -> None:
        self.compositor, self.scenes = compositor, renders.load_shards(work_directory, "scenes")
        self.forearms = list(filter(_is_off_both_hands, renders.load_shards(work_directory, "forearms")))
        negatives = load_hard_negatives(photos, compositor.backgrounds, work_directory)
        self.hard_negatives, self.arm_negatives = (
            [negative for negative in negatives if negative.on_arm is on_arm] for on_arm in (False, True)
        )

    def make_rendered_example(
        self, record: np.void, large_jitter_probability: float, rng: np.random.Generator
    ) -> SegmenterExample:
        matrix = _sample_jittered_transform(record["joints"], 1, 0, large_jitter_probability, rng)
        layer = augmentation.warp_image(np.ascontiguousarray(record["layers"][..., :4]), matrix, SEGMENTER_CROP_SIZE)
        masks = augmentation.warp_image(
            np.ascontiguousarray(record["layers"][..., 3:]), matrix, SEGMENTER_CROP_SIZE, cv2.BORDER_CONSTANT
        )
        if rng.random() < 0.04:  # no visible arm, as with a dark sleeve
            layer = cv2.bitwise_and(layer, layer, mask=cv2.dilate(masks[..., 1], np.ones((5, 5), np.uint8)))
        masks = np.dstack([masks[..., 1:], np.full((SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SIZE), 255, np.uint8)])
        return SegmenterExample(
            self.compositor.composite_on_background(layer, rng), masks, transform_points(record["joints"], matrix)
        )

    def make_real_example(
        self,
        photo: TrainingPhoto,
        hand: LabeledHand,
        large_jitter_probability: float,
        rng: np.random.Generator,
        rotation: float = 0,
    ) -> SegmenterExample:
        matrix = _sample_jittered_transform(
            hand.joints, 1 if hand.is_right else -1, rotation, large_jitter_probability, rng
        )
        joints = transform_points(hand.joints, matrix)
        image = augmentation.warp_image(photo.image, matrix, SEGMENTER_CROP_SIZE)
        if rng.random() < 0.25:
            image = augmentation.darken_skin(image, joints, rng)
        return SegmenterExample(image, _make_weak_masks(joints), joints)

    def make_hand_on_head_example(self, rng: np.random.Generator) -> SegmenterExample:
        """Composite a real hand over a real chin, hair or neck, which also occur as negatives."""
        image, skin = self.compositor.sample_head(SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SCALE, rng)
        cutout = self.compositor.cutouts[self.compositor.sample_real_index(rng)]
        matrix = _sample_jittered_transform(cutout["joints"], 1, rng.normal(0.6, 0.7), 0.5, rng)
        source, joints = (
            cutouts.cutout_to_rgba(cutout, include_arm=rng.random() < 0.6),
            transform_points(cutout["joints"], matrix),
        )
        layer = augmentation.warp_image(source, matrix, SEGMENTER_CROP_SIZE, cv2.BORDER_CONSTANT)
        layer = cv2.transform(layer, np.diag([*skin / estimate_skin_color(source, cutout["joints"]), 1]))
        if rng.random() < 0.4:
            image = augmentation.alpha_composite(synthesize_forearm(joints, skin, SEGMENTER_CROP_SIZE, rng), image)
        return SegmenterExample(augmentation.alpha_composite(layer, image), _make_weak_masks(joints), joints)

    def _sample_negative_region(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float] | None:
        """Sample an image, a center and a size: a hard negative, a single finger, or part of a rendered body."""
        draw = rng.random()
        if draw < 0.55 and self.hard_negatives:
            negative = choose_random(self.hard_negatives, rng)
            size = negative.box[2] * np.exp(rng.normal(0, 0.25))
            return negative.photo.image, negative.box[:2] + rng.normal(0, 0.12 * size, 2), size
        if draw < 0.7:
            photo, hand = self.sample_real_hand(rng)
            return (
                photo.image,
                hand.joints[rng.integers(2, 21)],
                compute_bounding_box(hand.joints)[2] * rng.uniform(0.18, 0.38),
            )
        scene = choose_random(self.scenes, rng)
        hands, face = scene["boxes"][:2], scene["boxes"][2]
        position, size = face[:2] + face[2] * rng.normal([0, 1.4], [0.7, 1.1]), face[2] * rng.uniform(0.5, 1.3)
        if draw < 0.9:  # on the arm, below or beside a hand
            position = choose_random(hands, rng)[:2] + face[2] * rng.normal([0, 0.4], [0.9, 0.5])
        is_distant = abs(hands[:, :2] - position).max(1) > 0.8 * np.maximum(size, hands[:, 2])
        return (scene["layers"], position, size) if is_distant.all() else None

    def _sample_forearm_image(self, rng: np.random.Generator) -> np.ndarray:
        """Sample a crop of a real or synthetic forearm whose hand is at the border and often occluded."""
        negative, rotation, mirror = (
            choose_random(self.arm_negatives, rng),
            rng.normal(0.9, 1.1),
            choose_random([1, 1, -1], rng),
        )
        hand = min(
            negative.photo.hands,
            key=lambda hand: Box(*compute_bounding_box(hand.joints)).normalized_distance(Box(*negative.box)),
        )
        scale = HAND_SIZE_PIXELS / negative.box[2] * augmentation.sample_log_uniform(0.8, 1.3, rng)
        matrix = augmentation.make_affine(
            negative.box[:2], CROP_CENTER, scale, mirror * rotation, mirror if hand.is_right else -mirror
        )
        image, joints = (
            augmentation.warp_image(negative.photo.image, matrix, SEGMENTER_CROP_SIZE),
            transform_points(hand.joints, matrix),
        )
        skin = estimate_skin_color(negative.photo.image, hand.joints)
        if rng.random() < 0.3:
            image = augmentation.alpha_composite(
                synthesize_forearm(joints, skin, SEGMENTER_CROP_SIZE, rng),
                self.compositor.sample_background(SEGMENTER_CROP_SIZE, rng),
            )
        if rng.random() < 0.6:
            image = augmentation.alpha_composite(
                self.compositor.sample_occluder(skin, joints, -0.3, SEGMENTER_CROP_SIZE, rng), image
            )
        return image

    def make_negative_example(self, rng: np.random.Generator) -> SegmenterExample:
        image, draw = self.compositor.sample_background(SEGMENTER_CROP_SIZE, rng), rng.random()
        if draw < 0.12:
            distractors.draw_distractors(image, int(rng.integers(2, 14)), rng)
        elif draw < 0.22 and self.forearms:
            scale = (
                HAND_SIZE_PIXELS
                * renders.RENDERED_CROP_SCALE
                / renders.RENDERED_CROP_SIZE
                * augmentation.sample_log_uniform(0.8, 1.3, rng)
            )
            matrix = augmentation.make_affine(
                np.full(2, renders.RENDERED_CROP_SIZE / 2), CROP_CENTER, scale, rng.normal(0, 0.2), 1
            )
            layers = np.ascontiguousarray(choose_random(self.forearms, rng)["layers"][..., :4])
            image = augmentation.alpha_composite(augmentation.warp_image(layers, matrix, SEGMENTER_CROP_SIZE), image)
        elif draw < 0.42 and self.arm_negatives:
            image = self._sample_forearm_image(rng)
        elif draw < 0.97 and (region := self._sample_negative_region(rng)):
            source, position, size = region
            matrix = augmentation.make_affine(
                position, CROP_CENTER, HAND_SIZE_PIXELS / size, rng.normal(0, 0.3), choose_random([-1, 1], rng)
            )
            layer = augmentation.warp_image(source, matrix, SEGMENTER_CROP_SIZE)
            image = augmentation.alpha_composite(layer, image) if layer.shape[2] == 4 else layer
        return SegmenterExample(
            image,
            np.full((SEGMENTER_CROP_SIZE, SEGMENTER_CROP_SIZE, 3), (0, 0, 128), np.uint8),
            np.zeros((21, 2)),
            present=0.0,
        )

    def sample_real_hand(self, rng: np.random.Generator) -> tuple[TrainingPhoto, LabeledHand]:
        return self.compositor.hands[self.compositor.sample_real_index(rng)]

    def add_occluder(self, example: SegmenterExample, rng: np.random.Generator) -> None:
        """Composite an occluder in front of the hand, or sometimes behind it if its mask is exact."""
        skin, masks = estimate_skin_color(example.image, example.joints), example.masks.copy()
        layer = self.compositor.sample_occluder(skin, example.joints, 0.15, SEGMENTER_CROP_SIZE, rng)
        if masks[..., 2].all() and rng.random() < 0.25:
            layer = cv2.multiply(layer, cv2.merge([255 - masks[..., 0]] * 4), scale=1 / 255)
        else:
            masks[..., 0] = cv2.multiply(masks[..., 0], 255 - layer[..., 3], scale=1 / 255)
        if _compute_occluded_fraction(masks) < MAX_TRAINING_OCCLUSION:
            example.image, example.masks = augmentation.alpha_composite(layer, example.image), masks

    def __call__(self, rng: np.random.Generator) -> SegmenterExample:
        draw, is_occluded = rng.random(), rng.random() < 0.42
        if draw < 0.23:
            example, is_isolated, is_signing = self.make_negative_example(rng), False, rng.random() < 0.4
        elif draw < 0.32 and self.compositor.cutouts:
            example, is_isolated, is_signing, is_occluded = (
                self.make_hand_on_head_example(rng),
                True,
                rng.random() < 0.6,
                False,
            )
        elif draw < 0.57:
            photo, hand = self.sample_real_hand(rng)
            # Nearly all photos show an upright, sharp hand, so rotate and blur them to resemble signing.
            is_signing = rng.random() < (0.3 if is_occluded else 0.5)
            rotation = rng.normal(0.9, 1.1) if is_signing else 0
            example = self.make_real_example(photo, hand, 0.5 if is_signing or is_occluded else 0.2, rng, rotation)
            boxes = [Box(*compute_bounding_box(hand.joints)) for hand in photo.hands]
            is_isolated = len(boxes) == 1 or boxes[0].normalized_distance(boxes[1]) > 1.5
        else:
            record = choose_random(self.compositor.spelling_crops if draw < 0.7 else self.compositor.signing_crops, rng)
            example = self.make_rendered_example(record, 0.2 if record["spelled"] and not is_occluded else 0.5, rng)
            is_signing = not record["spelled"]
            is_isolated = (
                abs(record["other"][:2] - renders.RENDERED_CROP_SIZE / 2).max() > renders.RENDERED_CROP_SIZE / 2
            )
        # A left hand is the target only when no right hand is near: the crop's mirroring selects the side.
        if is_isolated and is_occluded:
            self.add_occluder(example, rng)
        elif is_isolated and rng.random() < 0.27:
            example = example.mirror()
        example.occluded_fraction = _compute_occluded_fraction(example.masks)
        if rng.random() < 0.06:  # a crop at the image border, with replicated padding
            rotated = np.rot90(example.image, choose_random([0, 0, 0, 1, 2, 3], rng))
            edge = rng.integers(SEGMENTER_CROP_SIZE // 2, SEGMENTER_CROP_SIZE - 6)
            rotated[edge:] = rotated[edge]
        if rng.random() < (0.45 if is_signing else 0.08):
            example.image = augmentation.apply_motion_blur(
                example.image, augmentation.sample_log_uniform(2, 24 if is_signing else 8, rng), rng
            )
        example.image = augmentation.simulate_camera(example.image, 0.3 if is_signing else 0.5, rng)
        return example
