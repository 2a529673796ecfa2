"""Renders single right hands with their exact silhouettes, to train and to evaluate the outline."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from recipes.datasets import augmentation
from recipes.datasets.renders import load_signer_assets, make_hand_camera
from recipes.images import read_image
from recipes.render import handshapes, poses, raster
from recipes.render.scene import Camera, PosedSigner, pose_signer, render_signer, sample_lighting
from recipes.render.signer import RIGHT_HAND, sample_signer

IMAGE_SIZE, IMAGE_SPAN = 192, 2.4  # pixels, and hand sizes
POSES_PER_SIGNER = 25
SPELLING_FRACTION = 0.5
BACKGROUND_COUNT = 40


class HandRender(NamedTuple):
    """An RGB `image`, the hand's bool amodal `mask`, and its `keypoints` (21, 2) in pixels.

    `depths` (21,) are the keypoints' distances behind the visible surface, in decimetres.
    """

    image: np.ndarray
    mask: np.ndarray
    keypoints: np.ndarray
    depths: np.ndarray
    shape: str


def sample_posed_hands(
    train_directory: Path, count: int, rng: np.random.Generator, shapes: tuple[str, ...] = handshapes.SHAPE_NAMES
) -> Iterator[tuple[PosedSigner, str]]:
    """Yield `count` signers whose right hand shows one of `shapes`, to the camera or in any reachable orientation."""
    assets = load_signer_assets(train_directory)
    for index in range(count):
        if index % POSES_PER_SIGNER == 0:
            signer, resting_arm = sample_signer(assets, rng), poses.sample_resting_arm(rng)
        shape = str(rng.choice(shapes))
        arm = poses.sample_spelling_arm(shape, rng)
        if rng.random() > SPELLING_FRACTION:
            reaching_arm = poses.sample_reaching_arm(poses.sample_signing_position(rng), rng, labeled_probability=1)
            arm = poses.ArmPose(reaching_arm.elbow, reaching_arm.wrist, reaching_arm.palm_rotation, arm.angles, shape)
        yield pose_signer(signer, poses.BodyPose(arm, resting_arm, np.zeros(3))), shape


def sample_camera(posed: PosedSigner, rng: np.random.Generator, rotation_noise: float = 0.15) -> Camera:
    rotation = Rotation.from_rotvec(rng.normal(0, [rotation_noise, rotation_noise, 0.03])).as_matrix()
    return make_hand_camera(posed, 0, rotation, np.exp(rng.uniform(1.5, 3)), IMAGE_SIZE, IMAGE_SPAN)


def rasterize_hand(posed: PosedSigner, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Return the right hand's depth map and bool mask, without shading."""
    faces = posed.signer.faces[posed.signer.parts == RIGHT_HAND]
    depth, face_indices, _ = raster.rasterize(camera.project(posed.vertices), faces, camera.height, camera.width)
    return depth, face_indices >= 0


def render_hands(
    train_directory: Path, count: int, rng: np.random.Generator, shapes: tuple[str, ...] = handshapes.SHAPE_NAMES
) -> Iterator[HandRender]:
    """Yield `count` hands with their arms, on photos of rooms and textures, degraded as by a camera."""
    paths = sorted(train_directory.glob("no-hands/[st]*/*.jpg"))
    backgrounds = [
        cv2.resize(read_image(paths[index]), (IMAGE_SIZE, IMAGE_SIZE), interpolation=cv2.INTER_AREA)
        for index in rng.integers(len(paths), size=min(count, BACKGROUND_COUNT))
    ]
    for posed, shape in sample_posed_hands(train_directory, count, rng, shapes):
        camera = sample_camera(posed, rng)
        layer = cv2.convertScaleAbs(render_signer(posed, camera, sample_lighting(rng), arms_only=True).image, alpha=255)
        image = augmentation.alpha_composite(layer, augmentation.sample_background(backgrounds, IMAGE_SIZE, rng))
        (depth, mask), points = rasterize_hand(posed, camera), camera.project(posed.joints[0])
        columns, rows = np.rint(points[:, :2]).astype(int).T
        depths = points[:, 2] - depth[rows, columns]
        yield HandRender(augmentation.simulate_camera(image, 0.5, rng), mask, points[:, :2], depths, shape)
