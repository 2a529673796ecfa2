"""Augments stored crops, and runs the frozen networks on them once, so that training reads only cached features."""

from pathlib import Path

import cv2
import numpy as np

from handshape.geometry import Box, Side
from handshape.networks.crops import APPEARANCE_CROP_SCALE, APPEARANCE_CROP_SIZE
from handshape.networks.embedder import (
    DESCRIPTOR_SIZE,
    LIVE_CROP_SCALE,
    REGION_CROP_SCALE,
    PoseNetwork,
    compute_palm_region,
)
from handshape.networks.session import OnnxNetwork
from recipes.datasets import augmentation
from recipes.pose.records import STORED_SCALE, STORED_SIZE, Source

# Each input's size in pixels, and in sizes of its box.
FULL_INPUT, LIVE_INPUT = (224, REGION_CROP_SCALE), (96, LIVE_CROP_SCALE)
APPEARANCE_INPUT = APPEARANCE_CROP_SIZE, APPEARANCE_CROP_SCALE
PIXELS_PER_HAND = STORED_SIZE / STORED_SCALE
CENTER = (STORED_SIZE - 1) / 2
# The fraction of the augmented samples from each real source. Renders are the rest.
SOURCE_FRACTIONS = {
    Source.LABELED_PHOTO: 0.085,
    Source.UNLABELED_PHOTO: 0.025,
    Source.LABELED_STROKE: 0.19,
    Source.UNLABELED_FRAME: 0.03,
    Source.SPARSE_FRAME: 0.045,
    Source.BACKGROUND: 0.015,
}
POOLED_SIZE = 512
SAMPLE_RECORD = np.dtype(
    [
        ("pooled", "f2", POOLED_SIZE),  # the full backbone's features
        ("region", "f4", 4),  # its box's x, y, size and angle, in the frame of `keypoints`
        ("image", "u1", (LIVE_INPUT[0], LIVE_INPUT[0], 3)),  # the live network's input
        ("appearance", "f2", DESCRIPTOR_SIZE),
        ("angle", "f4"),
        ("keypoints", "f4", (21, 3)),
        ("real_index", "i8"),  # -1 for a render
        ("class_index", "i8"),  # of a render
        ("is_spelled", "?"),
    ]
)


def _make_rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def cut_input(image: np.ndarray, linear: np.ndarray, shift: np.ndarray, size: int, crop_scale: float) -> np.ndarray:
    """Return a network's input. `linear` (2, 2) and `shift` (2,) map it into the stored `image`, in hand sizes."""
    linear = linear * PIXELS_PER_HAND * crop_scale / size
    matrix = np.column_stack([linear, CENTER + shift * PIXELS_PER_HAND - linear.sum(1) * (size - 1) / 2])
    return cv2.warpAffine(
        image, matrix, (size, size), None, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    )


def cut_region(image: np.ndarray, region: Box, angle: float) -> np.ndarray:
    """Return the full network's input. `region` is in hand sizes from the center of the stored `image`."""
    return cut_input(image, -region.size * _make_rotation(angle), np.array(region[:2]), *FULL_INPUT)


def _compress(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate low-resolution video: 22 to 65 pixels for a hand, with subsampled chroma and block artifacts."""
    size = round(STORED_SCALE * augmentation.sample_log_uniform(22, 65, rng))
    small = cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])
    return cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), image.shape[:2])


def _occlude(image: np.ndarray, texture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Occlude one side of the hand with an ellipse of `texture`, or cut it off as the frame's edge does."""
    if rng.random() < 0.4:
        image, edge = np.rot90(image, turns := int(rng.integers(4))).copy(), int(rng.uniform(0.58, 0.85) * STORED_SIZE)
        image[edge:] = image[edge]
        return np.ascontiguousarray(np.rot90(image, -turns))
    center = CENTER + _make_rotation(rng.uniform(0, 7))[0] * rng.uniform(0.35, 0.7) * PIXELS_PER_HAND
    axes = rng.uniform([0.4, 0.8], [0.7, 1.6]) * PIXELS_PER_HAND
    mask = cv2.ellipse(np.zeros(image.shape[:2], np.uint8), (center, axes.tolist(), rng.uniform(0, 180)), 1, -1)
    return cv2.copyTo(texture, mask, image.copy())


class _FrozenNetwork(OnnxNetwork):
    def run(self, crop: np.ndarray) -> list[np.ndarray]:
        return self._run(crop)


class SampleGenerator:
    """Makes `SAMPLE_RECORD` rows from rendered and real crops, with the ONNX file `backbone`.

    `models_directory` has the appearance network, and the live network that locates the backbone's region.
    """

    def __init__(
        self, renders: list[np.void], real: list[np.void], landmarks: np.ndarray, backbone: Path, models_directory: Path
    ) -> None:
        self._renders, self._real, self._landmarks = renders, real, landmarks
        sources, weights = (np.array([record[name] for record in real]) for name in ("source", "weight"))
        self._cumulative_weights = {source: np.cumsum(weights * (sources == source), dtype=float) for source in Source}
        self._backgrounds = [real[index]["image"] for index in np.flatnonzero(sources == Source.BACKGROUND)]
        self._backbone, self._appearance = (
            _FrozenNetwork(backbone),
            _FrozenNetwork(models_directory / "appearance.onnx"),
        )
        self._live = PoseNetwork(models_directory / "pose-live.onnx", LIVE_CROP_SCALE)

    def _sample_background(self, rng: np.random.Generator) -> np.ndarray:
        if rng.random() < 0.3:
            return augmentation.make_plain_background(STORED_SIZE, rng)
        return augmentation.sample_background(self._backgrounds, STORED_SIZE, rng)

    def _degrade(
        self, image: np.ndarray, keypoints: np.ndarray, is_spelled: bool, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the RGB image that a camera would record of a stored real crop or RGBA render."""
        if rng.random() < (0.1 if is_spelled else 0.3):
            image = augmentation.apply_motion_blur(image, augmentation.sample_log_uniform(3, 22, rng), rng)
        if image.shape[2] == 4:
            image = augmentation.alpha_composite(image, self._sample_background(rng))
        elif rng.random() < 0.25:
            image = augmentation.darken_skin(image, CENTER + PIXELS_PER_HAND * keypoints[:, :2], rng)
        if rng.random() < 0.12:
            image = _occlude(image, self._sample_background(rng), rng)
        image = augmentation.simulate_camera(image, 0.5, rng)
        return _compress(image, rng) if rng.random() < (0.25 if is_spelled else 0.55) else image

    def _extract(
        self, image: np.ndarray, angle: float, keypoints: np.ndarray, jitter: tuple[float, float, np.ndarray]
    ) -> tuple:
        """Return a sample's fields up to `keypoints`, given the error of its box: rotation, scale and shift."""
        rotation, scale, shift = jitter
        x, y = (CENTER + PIXELS_PER_HAND * shift).tolist()
        box = Box(x, y, PIXELS_PER_HAND * scale)
        estimate = (self._live.embed(image, box, Side.RIGHT, rotation).keypoints - CENTER) / PIXELS_PER_HAND
        region, region_angle = compute_palm_region(estimate, scale)
        pooled = self._backbone.run(cut_region(image, region, region_angle))[-1].ravel()
        appearance = self._appearance.run(cut_input(image, scale * _make_rotation(-angle), shift, *APPEARANCE_INPUT))
        to_crop = _make_rotation(rotation) / scale
        return (
            pooled,
            (*(region[:2] - shift) @ to_crop, region.size / scale, region_angle - rotation),
            cut_input(image, -scale * _make_rotation(rotation), shift, *LIVE_INPUT),
            appearance[0][0],
            angle + rotation,
            np.column_stack([(keypoints[:, :2] - shift) @ to_crop, keypoints[:, 2] / scale]),
        )

    def extract_real(self, index: int) -> tuple:
        """Return the sample of a real record, without augmentation."""
        record, keypoints = self._real[index], self._landmarks["keypoints"][index]
        return *self._extract(record["image"], record["angle"], keypoints, (0, 1, np.zeros(2))), index, -1, False

    def sample_augmented(self, rng: np.random.Generator) -> tuple:
        """Return a random sample, with a box error like the tracker's: mostly small, with a heavy tail."""
        source = int(np.searchsorted(np.cumsum(list(SOURCE_FRACTIONS.values())), rng.random()))
        if source < len(Source):
            cumulative = self._cumulative_weights[Source(source)]
            index = int(np.searchsorted(cumulative, rng.random() * cumulative[-1]))
            record, keypoints = self._real[index], self._landmarks["keypoints"][index]
            is_spelled, labels = source == Source.LABELED_PHOTO, (index, -1, False)
        else:
            record = augmentation.choose_random(self._renders, rng)
            keypoints, is_spelled = record["keypoints"], record["is_spelled"]
            labels = -1, record["class_index"], is_spelled
        jitter_scale = 2.2 if rng.random() < 0.15 else 1
        rotation = rng.normal(0, 0.7 if rng.random() < 0.1 else 0.17)
        jitter = rotation, np.exp(rng.normal(0, 0.07 * jitter_scale)), rng.normal(0, 0.04 * jitter_scale, 2)
        image = self._degrade(record["image"], keypoints, is_spelled, rng)
        return *self._extract(image, record["angle"], keypoints, jitter), *labels
