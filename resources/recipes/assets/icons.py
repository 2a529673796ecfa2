"""Renders an icon of each shape in the inventory."""

from pathlib import Path

import cv2
import numpy as np

from handshape.inventory import SHAPES
from recipes.assets.reference_scene import make_reference_signer
from recipes.render import handshapes, poses
from recipes.render.scene import Camera, Lighting, pose_signer, render_signer
from recipes.render.transforms import linear_ramp, make_rotation

ICON_SIZE, SUPERSAMPLING = 128, 3  # pixels, and samples per pixel along each axis
WRIST = np.array([-3.0, 5, 3])
LIGHTING = Lighting(np.array([[-0.35, 0.55, 0.76, 0.75, 0.72, 0.7, 0.2], [0, 0, 1, 0.55, 0.55, 0.55, 1]]), 0.02, 1.3)
PROFILE_SHAPES = ("C", "O/0", "G/Q", "X", "baby O", "flat O", "flat B", "curved L", "curved 1", "flat 1")
THREE_QUARTER_PREFIXES = ("D", "F/9", "open F", "open 8", "flat", "curved", "stacked", "bent")
VARIANT_INDICES = {"K/P": 1}  # where variant 0 resembles another handshape


def render_icon(name: str) -> np.ndarray:
    """Return the uint8 RGBA icon of the handshape `name`."""
    yaw = -1.15 if name in PROFILE_SHAPES else 0.6 if name.startswith(THREE_QUARTER_PREFIXES) else 0.08
    palm = make_rotation(np.array([0, 1.0, 0]), np.array([np.sin(yaw), 0, np.cos(yaw)]))
    arm = poses.ArmPose(
        WRIST - [0, 2.4, 0], WRIST, palm, handshapes.get_canonical_angles(name, VARIANT_INDICES.get(name, 0))
    )
    posed = pose_signer(
        make_reference_signer(0.45),
        poses.BodyPose(arm, poses.sample_resting_arm(np.random.default_rng(0)), np.zeros(3)),
    )
    center = (posed.joints[0].min(0) + posed.joints[0].max(0)) / 2
    camera = Camera(np.eye(3), center, 12, 2.2, ICON_SIZE * SUPERSAMPLING, ICON_SIZE * SUPERSAMPLING)
    result = render_signer(posed, camera, LIGHTING, arms_only=True)
    image, wrist = result.image.clip(0, 1), camera.project(WRIST)[1]
    alpha = result.visible_masks[0] * linear_ramp(np.arange(len(image))[:, None], wrist, wrist - 0.05 * len(image))
    layer = cv2.convertScaleAbs(image * alpha[..., None], alpha=255)
    return cv2.cvtColor(cv2.resize(layer, (ICON_SIZE, ICON_SIZE), interpolation=cv2.INTER_AREA), cv2.COLOR_mRGBA2RGBA)


def write_icons(directory: Path) -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, shape in SHAPES.items():
        image = cv2.cvtColor(render_icon(name), cv2.COLOR_RGBA2BGRA)
        cv2.imwrite(str(directory / shape.icon_path.name), image, [cv2.IMWRITE_PNG_COMPRESSION, 9])
