"""The appearance network's dataset: well-centered hand crops with handshape labels."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from handshape.geometry import transform_points
from handshape.networks.crops import APPEARANCE_CROP_SCALE, APPEARANCE_CROP_SIZE
from recipes.datasets import augmentation, cutouts, renders
from recipes.datasets.augmentation import choose_random
from recipes.datasets.compositing import Compositor, estimate_skin_color, sample_crop_transform
from recipes.datasets.photos import SHAPE_INDICES, UNKNOWN_SHAPE

ORIENTATION_DEPENDENT = {SHAPE_INDICES[name] for name in "1DGKL"}  # a horizontal 1 resembles a G
CLASS_COUNT = renders.BACKGROUND_CLASS + 1
CONFUSABLE_SHAPES = {SHAPE_INDICES[name] for name in "ADEFGKMNRSTUVX1"}  # oversampled
# Photos of V and 1 far outnumber those of K and D, which are excluded from their softmax. Otherwise the network would
# separate each pair by domain, real or rendered.
RARE_NEIGHBORS = {SHAPE_INDICES[name]: SHAPE_INDICES[neighbor] for name, neighbor in ("VK", "1D")}
EXCLUDED_LOG_PRIOR = np.float32(-20)
REAL_FRACTION = 0.22
HEAD_BACKGROUND_FRACTION = 0.3
REAL_PRIOR_EXPONENT = 1.5  # above 1, because frequent classes are also learned better


@dataclass
class AppearanceExample:
    """A crop with its joints (21, 2) in pixels and its class index.

    `log_priors` are the log class frequencies in the example's domain, real or rendered. The loss adds them to the
    logits (logit adjustment), so that the network does not learn the domain as a cue to the class.
    """

    image: np.ndarray
    joints: np.ndarray
    shape: int
    log_priors: np.ndarray


def _compute_log_priors(shapes: list[int], weights: np.ndarray | None, floor: float) -> np.ndarray:
    counts = np.bincount(np.add(shapes, 1), weights, CLASS_COUNT + 1)[1:]
    return np.log(counts / counts.mean() + floor).astype(np.float32)


class AppearanceDataset:
    """Samples rendered and real hands."""

    def __init__(self, work_directory: Path, compositor: Compositor) -> None:
        self.compositor, self.embedding_crops = compositor, renders.load_shards(work_directory, renders.EMBEDDING_CROPS)
        self._oversampled_crops = self.embedding_crops + [
            record for record in self.embedding_crops if record["spelled"] and record["shape"] in CONFUSABLE_SHAPES
        ]
        self._real_log_priors = REAL_PRIOR_EXPONENT * _compute_log_priors(
            [hand.shape for _, hand in compositor.hands], compositor.weights, 0.05
        )
        self._rendered_log_priors = _compute_log_priors(
            [record["shape"] for record in self._oversampled_crops], None, 0.05
        )

    def _crop_hand(
        self, layers: np.ndarray, joints: np.ndarray, rotation: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        shift, scale = (0.04, 0.075) if rng.random() < 0.8 else (0.1, 0.17)
        matrix = sample_crop_transform(
            joints, APPEARANCE_CROP_SIZE, APPEARANCE_CROP_SCALE, 1, (rng.normal(rotation, 0.18), shift, scale), rng
        )
        return augmentation.warp_image(np.ascontiguousarray(layers), matrix, APPEARANCE_CROP_SIZE), transform_points(
            joints, matrix
        )

    def _add_background(self, layer: np.ndarray, joints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Composite over a scene, or over a head of similar skin color, whose cheek or nose resembles a finger."""
        if rng.random() > HEAD_BACKGROUND_FRACTION:
            return self.compositor.composite_on_background(layer, rng)
        image, skin = self.compositor.sample_head(APPEARANCE_CROP_SIZE, APPEARANCE_CROP_SCALE, rng)
        tint = (skin / estimate_skin_color(layer, joints)).clip(0.3, 3) ** 0.5
        image = cv2.transform(image, np.diag(1 / tint))
        return augmentation.alpha_composite(cv2.transform(layer, np.diag([*tint, 1])), image)

    def make_rendered_example(self, record: np.void, rng: np.random.Generator) -> AppearanceExample:
        rotation = rng.normal(0, 0.6) if rng.random() < 0.12 else 0
        layer, joints = self._crop_hand(record["layers"], record["joints"], rotation, rng)
        return AppearanceExample(
            self._add_background(layer, joints, rng), joints, int(record["shape"]), self._rendered_log_priors
        )

    def make_real_example(self, cutout: np.void, rng: np.random.Generator, rotation: float = 0) -> AppearanceExample:
        if rng.random() < 0.45:
            layer, joints = self._crop_hand(
                cutouts.cutout_to_rgba(cutout, include_arm=True), cutout["joints"], rotation, rng
            )
            image = self._add_background(layer, joints, rng)
        else:
            image, joints = self._crop_hand(cutout["layers"][..., :3], cutout["joints"], rotation, rng)
        if rng.random() < 0.25:
            image = augmentation.darken_skin(image, joints, rng)
        shape = UNKNOWN_SHAPE if rotation and cutout["shape"] in ORIENTATION_DEPENDENT else int(cutout["shape"])
        log_priors = np.where(
            np.arange(CLASS_COUNT) == RARE_NEIGHBORS.get(shape), EXCLUDED_LOG_PRIOR, self._real_log_priors
        )
        return AppearanceExample(image, joints, shape, log_priors)

    def __call__(self, rng: np.random.Generator) -> AppearanceExample:
        if rng.random() < REAL_FRACTION:
            rotation = rng.normal(0.7, 1.0) if rng.random() < 0.2 else 0
            example = self.make_real_example(
                self.compositor.cutouts[self.compositor.sample_real_index(rng)], rng, rotation
            )
        else:
            example = self.make_rendered_example(choose_random(self._oversampled_crops, rng), rng)
        if rng.random() < 0.13:
            occluder = self.compositor.sample_occluder(
                estimate_skin_color(example.image, example.joints), example.joints, 0.4, APPEARANCE_CROP_SIZE, rng
            )
            example.image = augmentation.alpha_composite(occluder, example.image)
        if (draw := rng.random()) < 0.14:
            example.image = augmentation.apply_motion_blur(
                example.image, augmentation.sample_log_uniform(2, 14, rng), rng
            )
        elif draw < 0.15:  # too blurred to classify
            example.image = augmentation.apply_motion_blur(
                example.image, augmentation.sample_log_uniform(28, 50, rng), rng
            )
            example.shape = renders.BACKGROUND_CLASS
        example.image = augmentation.simulate_camera(example.image, 0.35, rng)
        return example
