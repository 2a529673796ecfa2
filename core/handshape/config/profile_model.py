"""The Aff-SAM and dynamic prior that apply under a profile: trained from its examples, and adapted to its signer."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from platformdirs import user_cache_path

from handshape.affsam.adaptation import adapt_model
from handshape.affsam.dynamics import Dynamics
from handshape.affsam.images import SaImage, estimate_initial_warp, make_sa_image
from handshape.affsam.model import AffSam
from handshape.affsam.training import train_model
from handshape.config.models import Models
from handshape.config.profiles import Example, Profile
from handshape.errors import HandshapeError
from handshape.geometry import Box, Side
from handshape.networks.segmenter import SegmentationResult
from handshape.storage.digests import compute_digest

MIN_EXAMPLE_COUNT = 6
MIN_CROP_COUNT, MAX_CROP_COUNT = 200, 3000  # examples are repeated or subsampled to lie in this range
BOX_JITTER = 0.03  # the standard deviation of a training crop's position and size, in hand sizes


def make_unoccluded_sa_images(segmentations: Sequence[SegmentationResult]) -> tuple[list[SaImage], list[np.ndarray]]:
    """Return the SA images of unoccluded hands, and the initial warps (3, 3) for fitting them."""
    images = [make_sa_image(result.crop, result.visible_mask, result.amodal_mask) for result in segmentations]
    return images, [estimate_initial_warp(result.amodal_mask, result.angle) for result in segmentations]


def train_affsam(examples: Sequence[Example], models: Models) -> AffSam:
    """Train an Aff-SAM on the masks that `models.segmenter` gives for `examples`. Deterministic."""
    if len(examples) < MIN_EXAMPLE_COUNT:
        raise HandshapeError(f"training needs {MIN_EXAMPLE_COUNT} hands or more, and {len(examples)} were found")
    generator = np.random.default_rng(0)
    sampled = list(examples[:: math.ceil(len(examples) / MAX_CROP_COUNT)]) * math.ceil(MIN_CROP_COUNT / len(examples))
    segmentations = []
    for example in sampled:
        box = Box(*np.array(example.box) + generator.normal(0, BOX_JITTER * example.box.size, 3))
        segmentations.append(models.segmenter.segment(example.image, box, Side.RIGHT))
    return train_model(*make_unoccluded_sa_images(segmentations), len(models.affsam.standard_deviations))


def _get_retraining_examples(profile: Profile, models: Models) -> list[Example]:
    """Return the examples to retrain the profile's Aff-SAM from, or none if it is current or too few remain."""
    if profile.affsam is None or profile.segmentation_digest == models.segmentation_digest:
        return []
    examples = [example for example in profile.examples if example.id in profile.training_ids]
    return examples if len(examples) >= MIN_EXAMPLE_COUNT else []


def load_base_affsam(profile: Profile, models: Models) -> AffSam:
    """Return the profile's Aff-SAM, or else the shipped one, without adaptation.

    One that was trained on another segmenter's masks is retrained from the profile's stored images. The result is kept
    in the user's cache directory, and the profile is not modified.
    """
    if not (examples := _get_retraining_examples(profile, models)):
        return profile.affsam or models.affsam
    key = compute_digest((models.segmentation_digest, [example.id for example in examples]))
    cache_path = user_cache_path("handshape", appauthor=False) / "affsam" / f"{key}.npz"
    with suppress(OSError, HandshapeError):
        return AffSam.load(cache_path)
    affsam = train_affsam(examples, models)
    with suppress(HandshapeError):  # an unwritable cache only costs time
        affsam.save(cache_path)
    return affsam


def load_adapted_affsam(profile: Profile, models: Models) -> AffSam:
    affsam = load_base_affsam(profile, models)
    return affsam if profile.adaptation is None else adapt_model(affsam, profile.adaptation)


def compute_affsam_digest(profile: Profile, models: Models) -> str:
    """Return a digest of the inputs of `load_adapted_affsam`. Unlike its result, they are equal on every machine."""
    stored_mean = profile.affsam and profile.affsam.mean.tobytes()
    adaptation = None if profile.adaptation is None else profile.adaptation.tolist()
    example_ids = [example.id for example in _get_retraining_examples(profile, models)]
    return compute_digest((models.segmentation_digest, stored_mean, adaptation, example_ids))


def scale_dynamics(models: Models, affsam: AffSam) -> Dynamics:
    """Return the shipped dynamic prior, scaled to `affsam`. Components beyond the shipped ones use the last one's."""
    dynamics, deviations = models.dynamics, models.affsam.standard_deviations
    components = np.minimum(np.arange(len(affsam.standard_deviations)), len(deviations) - 1)
    columns = np.r_[components, len(deviations) : dynamics.predictors.shape[-1]]
    resized = replace(dynamics, predictors=dynamics.predictors[..., columns])
    return resized.rescale(affsam.standard_deviations / deviations[components])
