"""Learns the Aff-SAM from the trained segmenter's masks, then the models that depend on it."""

import numpy as np

from handshape.affsam import outline
from handshape.affsam.model import AffSam
from handshape.affsam.training import train_model
from handshape.config.profile_model import make_unoccluded_sa_images
from handshape.geometry import Box, Side
from handshape.networks.crops import SEGMENTER_CROP_SCALE, SEGMENTER_CROP_SIZE
from handshape.networks.segmenter import SegmentationResult, Segmenter
from handshape.networks.session import sigmoid
from recipes.build import Build
from recipes.calibration.affsam_dynamics import train_dynamic_prior
from recipes.calibration.affsam_outline import train_outline_model
from recipes.datasets.augmentation import choose_random
from recipes.datasets.segmenter import SegmenterDataset
from recipes.effort import scale_count

CROP_CENTER = (SEGMENTER_CROP_SIZE - 1) / 2
CROP_BOX = Box(CROP_CENTER, CROP_CENTER, SEGMENTER_CROP_SIZE / SEGMENTER_CROP_SCALE)
HAND_COUNT, MIN_HAND_COUNT = 4000, 100
RETAINED_FRACTION = 0.7  # of the segmented hands: those with the least occlusion and the highest presence
REAL_FRACTION, SPELLING_FRACTION = 0.4, 0.3  # the rest are rendered signing poses


def train_affsam(segmenter: Segmenter, dataset: SegmenterDataset, hand_count: int = HAND_COUNT) -> AffSam:
    """Learn the model from `hand_count` unoccluded hands: real ones, and rendered ones in every view."""
    rng, compositor = np.random.default_rng(0), dataset.compositor
    segmentations: list[SegmentationResult] = []
    for _ in range(round(hand_count / RETAINED_FRACTION)):
        draw = rng.random()
        if draw < REAL_FRACTION:
            example = dataset.make_real_example(*dataset.sample_real_hand(rng), 0, rng)
        else:
            crops = compositor.spelling_crops if draw < REAL_FRACTION + SPELLING_FRACTION else compositor.signing_crops
            example = dataset.make_rendered_example(choose_random(crops, rng), 0, rng)
        segmentations.append(segmenter.segment(example.image, CROP_BOX, Side.RIGHT))
    segmentations.sort(key=lambda result: result.occluded_fraction - sigmoid(result.presence_logit))
    return train_model(*make_unoccluded_sa_images(segmentations[:hand_count]))


def build_affsam_models(build: Build) -> None:
    """Write affsam.npz, dynamics.npz and outline.npz to `build.models_directory`, which must hold the segmenter."""
    directory = build.models_directory
    dataset = SegmenterDataset(build.work_directory, *build.load_photos())
    hand_count = scale_count(HAND_COUNT, build.effort, MIN_HAND_COUNT)
    model = train_affsam(Segmenter(directory / "segmenter.onnx"), dataset, hand_count)
    model.save(directory / "affsam.npz")
    train_dynamic_prior(build.train_directory, model, build.effort).save(directory / "dynamics.npz")
    train_outline_model(build.train_directory, build.effort).save(directory / outline.FILE_NAME)
