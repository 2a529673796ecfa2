"""The embedders: pose networks that give a hand's 21 keypoints, and the descriptor that ESRC classifies."""

import cmath
import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape.geometry import Box, Side
from handshape.networks.appearance import AppearanceNetwork
from handshape.networks.crops import extract_crop, get_crop_to_image
from handshape.networks.segmenter import Segmenter
from handshape.networks.session import OnnxNetwork, sigmoid

DESCRIPTOR_SIZE = 128
LIVE_CROP_SCALE = 1.4  # hand sizes
# MediaPipe's landmark network was trained on twice the bounding box of these keypoints, shifted towards the fingers.
REGION_KEYPOINTS, REGION_CROP_SCALE, REGION_SHIFT = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18], 2.0, 0.1
MIN_REGION_SIZE, MAX_REGION_SIZE = 0.5, 1.3  # hand sizes


class View(NamedTuple):
    """A perturbation of a crop: a shift in hand sizes, a scale, and a rotation in radians."""

    x: float = 0.0
    y: float = 0.0
    scale: float = 1.0
    rotation: float = 0.0

    def apply(self, box: Box, angle: float) -> tuple[Box, float]:
        return Box(box.x + self.x * box.size, box.y + self.y * box.size, self.scale * box.size), angle + self.rotation


VIEWS = (
    View(),
    View(0.0, 0.0, 0.88, 0.0),
    View(0.04, -0.03, 0.97, 0.2),
    View(-0.04, 0.03, 0.97, -0.2),
    View(-0.03, -0.04, 1.1, 0.1),
    View(0.03, 0.04, 1.05, -0.1),
)


class Embedding(NamedTuple):
    """The embedder's output for one hand.

    `descriptor` (128,) has unit length. `keypoints` (21, 3) are in image pixels, with z from the wrist and away from
    the camera. `quality` is the probability that the descriptor is classified correctly, and `presence_logit` the log
    odds that the crop shows a hand.
    """

    descriptor: np.ndarray
    keypoints: np.ndarray
    quality: float
    presence_logit: float


def average_embeddings(embeddings: list[Embedding]) -> Embedding:
    descriptor, keypoints, quality, presence_logit = (np.mean(field, 0) for field in zip(*embeddings, strict=True))
    return Embedding(descriptor / np.linalg.norm(descriptor), keypoints, float(quality), float(presence_logit))


def compute_palm_region(keypoints: np.ndarray, hand_size: float) -> tuple[Box, float]:
    """Return the box that the full network reads around `keypoints` (21, 2 or 3), and its clockwise angle from up."""
    points = keypoints[:, 0] + 1j * keypoints[:, 1]
    angle = cmath.phase(1j * (points[[5, 9, 9, 13]].mean() - points[0]))
    upright = points[REGION_KEYPOINTS] * cmath.rect(1, -angle)
    x, y = upright.real.tolist(), upright.imag.tolist()
    width, height = max(x) - min(x), max(y) - min(y)
    centre = complex(min(x) + width / 2, min(y) + (0.5 - REGION_SHIFT) * height) * cmath.rect(1, angle)
    size = min(max(width, height, MIN_REGION_SIZE * hand_size), MAX_REGION_SIZE * hand_size)
    return Box(centre.real, centre.imag, size), angle


class PoseNetwork(OnnxNetwork):
    """A pose network whose crop is `crop_scale` box sizes wide."""

    def __init__(self, path: Path, crop_scale: float) -> None:
        super().__init__(path)
        self._crop_size, self._crop_scale = self._get_input_size(), crop_scale

    def embed(
        self, image: np.ndarray, box: Box, side: Side, angle: float, view: View = VIEWS[0], **inputs: np.ndarray
    ) -> Embedding:
        """Embed the hand in `box`, which appears to be of `side`, and points `angle` radians clockwise from up."""
        (box, angle), is_left, size = view.apply(box, angle), side is Side.LEFT, self._crop_size
        # The backbone takes hands that point down. Its keypoints refer to the upright crop.
        crop_to_image = get_crop_to_image(box, is_left, size, self._crop_scale, angle + math.pi)
        descriptor, keypoints, scores = self._run(
            extract_crop(image, crop_to_image, size, size),
            direction=np.array([[-math.sin(angle) if is_left else math.sin(angle), math.cos(angle)]], np.float32),
            **inputs,
        )
        cos, sin, sign = box.size * math.cos(angle), box.size * math.sin(angle), -1 if is_left else 1
        to_image = np.array([[sign * cos, sign * sin, 0], [-sin, cos, 0], [0, 0, box.size]], np.float32)
        keypoints = keypoints[0] @ to_image
        keypoints += np.array([box.x, box.y, -keypoints.item(0, 2)], np.float32)
        quality_logit, presence_logit = scores[0].tolist()
        return Embedding(descriptor[0], keypoints, sigmoid(quality_logit), presence_logit)


@dataclass(frozen=True, eq=False)
class Embedder:
    """Runs the `full` pose network on the region that the `live` one locates, with the `appearance` vector.

    Descriptors can be mixed only if the embedders' `digest` is equal. `segmenter` orients hands of unknown angle.
    """

    full: PoseNetwork
    live: PoseNetwork
    appearance: AppearanceNetwork
    segmenter: Segmenter
    digest: str

    def embed(self, image: np.ndarray, box: Box, side: Side, angle: float, view: View = VIEWS[0]) -> Embedding:
        """Like `PoseNetwork.embed`. Where the full network sees no hand, the keypoints are the live one's."""
        estimate = self.live.embed(image, box, side, angle, view).keypoints
        region, region_angle = compute_palm_region(estimate, box.size)
        appearance = self.appearance.embed(image, view.apply(box, angle)[0], side)
        embedding = self.full.embed(image, region, side, region_angle, view, appearance=appearance)
        weight = np.float32(sigmoid(embedding.presence_logit))
        return embedding._replace(keypoints=estimate + weight * (embedding.keypoints - estimate))

    def embed_views(self, image: np.ndarray, box: Box, side: Side) -> list[Embedding]:
        """Embed all the `VIEWS` of a hand whose angle is unknown."""
        angle = self.segmenter.segment(image, box, side).angle
        return [self.embed(image, box, side, -angle if side is Side.LEFT else angle, view) for view in VIEWS]
