"""Learns a model: iterated affine registration of the training set to its mean, then PCA."""

from collections.abc import Sequence

import numpy as np

from handshape.affsam.fitting import DynamicPrior, align_image, fit, warp_to_parameters
from handshape.affsam.images import SaImage
from handshape.affsam.model import MODEL_EXTENT, AffSam
from handshape.affsam.sicp import WARP_BASIS
from handshape.errors import HandshapeError
from handshape.geometry import get_affine_scale

REGISTRATION_DEVIATION, REGISTRATION_WEIGHT = 0.15, 0.2
"""The prior on `p` around the initial warps. The mean hand is nearly an ellipse, so unconstrained
registration would rotate and scale every hand to match one."""
UNCONSTRAINED_DEVIATION = 1e12
"""Makes a prior's weight negligible. Infinity would be undefined behaviour in the `fastmath` kernel."""
MIN_DISTORTION_DEVIATION = 0.01


def _register_images(model: AffSam, images: Sequence[SaImage], initial_warps: Sequence[np.ndarray]) -> np.ndarray:
    """Return the warps (N, 3, 3) that register `images` to `model`."""
    coefficients = np.zeros(len(model.standard_deviations))
    deviations = np.repeat([UNCONSTRAINED_DEVIATION, REGISTRATION_DEVIATION], [len(coefficients), 6])
    priors = (DynamicPrior(coefficients, warp, deviations) for warp in initial_warps)
    warps = np.array(
        [
            fit(model, image, prior.warp, prior, dynamic_weight=REGISTRATION_WEIGHT).warp
            for image, prior in zip(images, priors, strict=True)
        ]
    )
    # Removing the mean update keeps the model's coordinates from drifting.
    return warps @ np.linalg.inv(np.mean(np.linalg.inv(initial_warps) @ warps, axis=0))


def train_model(
    images: Sequence[SaImage],
    initial_warps: Sequence[np.ndarray],
    component_count: int = 35,
    image_size: int = 36,
    alignment_rounds: int = 3,
) -> AffSam:
    """Learn `component_count` eigenimages, `image_size` pixels wide, from unoccluded hands and their rough warps."""
    if len(images) <= component_count:
        raise HandshapeError(f"{component_count} eigenimages need more than {len(images)} training images")
    grid = np.linspace(-MODEL_EXTENT, MODEL_EXTENT, image_size, dtype=np.float32)

    def align_images(warps: np.ndarray) -> np.ndarray:
        return np.array([align_image(image, warp, grid)[0] for image, warp in zip(images, warps, strict=True)])

    warps = np.array(initial_warps)
    zero_eigenimage = np.zeros((1, image_size, image_size), np.float32)
    for _ in range(alignment_rounds):
        mean_model = AffSam(align_images(warps).mean(0), zero_eigenimage, np.ones(1), 1.0)
        warps = _register_images(mean_model, images, initial_warps)
    samples = align_images(warps)
    variances, vectors = np.linalg.eigh(np.cov(samples.reshape(len(samples), -1).T))
    leading = slice(None, -component_count - 1, -1)
    eigenimages = vectors[:, leading].T.reshape(component_count, image_size, image_size).astype(np.float32)
    poses = np.array([WARP_BASIS @ warp_to_parameters(warp, unit=get_affine_scale(warp)) for warp in warps])
    distortion_deviation = max(float(np.sqrt(np.mean(poses[:, 2:4] ** 2))), MIN_DISTORTION_DEVIATION)
    return AffSam(samples.mean(0), eigenimages, np.sqrt(variances[leading]), distortion_deviation)
