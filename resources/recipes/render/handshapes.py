"""Joint angles (22,) of the hand: the defined handshapes with natural variation, and poses outside the inventory."""

from functools import cache

import numpy as np

from recipes.render.letters import LETTER_VARIANTS
from recipes.render.signs import SIGN_VARIANTS
from recipes.render.skeleton import (
    BONE_LENGTHS,
    THUMB_MAX_ANGLES,
    THUMB_MIN_ANGLES,
    compute_forward_kinematics,
    solve_thumb_angles,
)
from recipes.render.variants import ShapeVariant

SHAPE_VARIANTS = LETTER_VARIANTS | SIGN_VARIANTS
SHAPE_NAMES = tuple(SHAPE_VARIANTS)
SAMPLE_COUNTS = {name: 200 + 60 * len(variants) for name, variants in SHAPE_VARIANTS.items()}
MIN_BACKGROUND_DISTANCE = 0.3  # decimetres, for the joint farthest from its position in any handshape
NOISE_SCALE_RANGES = {False: (0.9, 1.2), True: (0.8, 1.7)}  # keyed by is_letter: learners form letters loosely
MAX_SAG_DEGREES = np.array([18, 32, 22])  # flexion of an extended finger per unit of noise scale above 1
FLEXION_GRADIENT = np.array([[-1.5], [-0.5], [0.5], [1.5]])  # flexion increases from index to little finger


def _blend_variants(
    variant: ShapeVariant, other: ShapeVariant, fraction: float, noise_scale: float, rng: np.random.Generator
) -> np.ndarray:
    """Interpolate by `fraction` from `variant` to `other` and add noise, solving the thumb last to keep contacts."""
    fingers = (1 - fraction) * np.array(variant.fingers, float) + fraction * np.array(other.fingers)
    is_flexed = fingers[:, 1:2] > 20
    fingers[:, :3] += noise_scale * (rng.normal(0, 6, 3) * np.where(is_flexed, 1, 0.5) + rng.normal(0, 3.2, (4, 3)))
    fingers[:, :1] += noise_scale * np.where(is_flexed, rng.normal(1.5, 2.5) * FLEXION_GRADIENT, rng.normal(0, 6))
    fingers[:, 3] += noise_scale * (fingers[:, 3] * rng.uniform(-0.25, 0.3) + rng.normal(0, 1.2, 4))
    fingers[:, :3] += (
        max(0.0, noise_scale - 1) * ~is_flexed * rng.uniform(0, 1) * rng.uniform(0.4, 1, (4, 1)) * MAX_SAG_DEGREES
    )
    joints, _ = compute_forward_kinematics(np.concatenate([np.zeros(6), fingers.ravel()]), BONE_LENGTHS)
    tip = (1 - fraction) * variant.thumb_tip.resolve(joints) + fraction * other.thumb_tip.resolve(joints)
    tip += noise_scale * rng.normal(0, 0.08 if variant.thumb_tip.joints == (0,) else 0.032, 3)
    return solve_thumb_angles(
        fingers.ravel(), tip, variant.thumb_joint.resolve(joints) if variant.thumb_joint else None
    )


@cache
def get_canonical_angles(name: str, variant_index: int = 0) -> np.ndarray:
    """Return the noise-free angles (22,) of one variant of the handshape `name`."""
    return _blend_variants(
        SHAPE_VARIANTS[name][variant_index], SHAPE_VARIANTS[name][variant_index], 0, 0, np.random.default_rng(0)
    )


@cache
def _get_sample(name: str, sample_index: int, variation_seed: int) -> np.ndarray:
    """Return one of `SAMPLE_COUNTS[name]` noisy poses. They are cached because solving the thumb is slow."""
    rng = np.random.default_rng([SHAPE_NAMES.index(name), sample_index, variation_seed])
    variants = SHAPE_VARIANTS[name]
    other, fraction = variants[rng.integers(len(variants))], max(0.0, rng.uniform(-0.4, 0.5))
    noise_scale = rng.uniform(*NOISE_SCALE_RANGES[name in LETTER_VARIANTS])
    return _blend_variants(variants[sample_index % len(variants)], other, fraction, noise_scale, rng)


def sample_shape_angles(name: str, rng: np.random.Generator, variation_seed: int = 0) -> np.ndarray:
    """Sample the angles (22,) of the handshape `name`. Each `variation_seed` has a separate set of poses."""
    return _get_sample(name, int(rng.integers(SAMPLE_COUNTS[name])), variation_seed)


def sample_relaxed_angles(rng: np.random.Generator) -> np.ndarray:
    """Sample a relaxed hand, or a flat hand with the thumb alongside the fingers."""
    curl = rng.uniform(0, 1) ** 1.3
    flexion = curl * np.outer([0.8, 1, 1.1, 1.2], [45, 55, 30]) + rng.normal(3, 3, (4, 3))
    if rng.random() < 0.2:
        flexion[:, 0], flexion[:, 1:] = rng.uniform(25, 80), flexion[:, 1:] * 0.3
    abduction = np.array([8, 0, -6, -14]) * rng.uniform(-0.2, 0.5 + curl)
    thumb = rng.uniform([5, 8, -8, 0, -8, -5], [35, 35, 8, 25, 8, 25])
    return np.concatenate([thumb, np.column_stack([flexion, abduction]).ravel()])


def sample_unlabeled_angles(rng: np.random.Generator) -> np.ndarray:
    """Sample a relaxed hand, an interpolation of two handshapes, or a per-digit mix of two."""
    draw = rng.random()
    if draw < 0.55:
        return sample_relaxed_angles(rng)
    first, second = (get_canonical_angles(name) for name in rng.choice(SHAPE_NAMES, 2))
    if draw < 0.8:
        return first + rng.uniform(0.3, 0.7) * (second - first)
    mixed = np.where(np.repeat(rng.random(5) < 0.5, [6, 4, 4, 4, 4]), first, second)
    mixed[:6] = np.clip(mixed[:6] + rng.normal(0, 8, 6), THUMB_MIN_ANGLES, THUMB_MAX_ANGLES)
    return mixed


def _compute_joints(angles: np.ndarray) -> np.ndarray:
    return compute_forward_kinematics(angles, BONE_LENGTHS)[0]


@cache
def _get_canonical_joints() -> np.ndarray:
    """Return the joints (variants, 21, 3) of every variant of every handshape."""
    variants = [(name, index) for name in SHAPE_NAMES for index in range(len(SHAPE_VARIANTS[name]))]
    return np.array([_compute_joints(get_canonical_angles(*variant)) for variant in variants])


def sample_background_angles(rng: np.random.Generator) -> np.ndarray:
    """Sample a pose of the background class: farther than `MIN_BACKGROUND_DISTANCE` from every handshape."""
    while True:
        angles = sample_unlabeled_angles(rng)
        distances = np.linalg.norm(_get_canonical_joints() - _compute_joints(angles), axis=2)
        if distances.max(1).min() > MIN_BACKGROUND_DISTANCE:
            return angles
