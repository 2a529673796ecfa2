"""A fixed reference signer, camera and background, for the icons and for test scenes with ground truth.

The face is drawn and the background is synthetic, so neither occurs in a training photo.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.sparse import csr_array

from handshape.media import Frame
from recipes.render import handshapes, poses
from recipes.render.motion import Keyframe, animate
from recipes.render.poses import ArmPose, BodyPose
from recipes.render.scene import Camera, Lighting, pose_signer, render_signer
from recipes.render.signer import Signer, SignerAssets, sample_signer
from recipes.render.transforms import make_rotation, normalize_vector

SIGNER_SEED = 3
LIGHTS = [
    [*normalize_vector(np.array([-0.45, 0.5, 0.75])), 0.62, 0.58, 0.54, 0.25],
    [0.6, 0, 0.8, 0.2, 0.22, 0.25, 0.3],
    [0, 0.3, 0.95, 0.36, 0.36, 0.36, 1.2],
]
LIGHTING = Lighting(np.array(LIGHTS), gloss=0.02, ambient_occlusion=1.0)
SHIRT = np.array([0.17, 0.25, 0.36])
SPELLING_POSITION = (-2.1, 4.7, 2.8)


def make_arm(shape: str, wrist: tuple[float, float, float], view: poses.PalmOrientation = poses.FRONT) -> ArmPose:
    """Return an arm with the canonical pose of `shape`, its wrist at `wrist` and its palm oriented as `view`."""
    position = np.array(wrist, float)
    angles = handshapes.get_canonical_angles(shape)
    return ArmPose(poses.solve_elbow(position, 0.12), position, make_rotation(*np.array(view, float)), angles, shape)


def make_pose(right: ArmPose, left: ArmPose | None = None) -> BodyPose:
    """Return a pose with the head facing forward. The left arm rests unless it is given."""
    return BodyPose(right, left or poses.sample_resting_arm(np.random.default_rng(0)), np.zeros(3))


def draw_background(height: int, width: int) -> np.ndarray:
    """Draw a defocused wall with a window and a bookshelf, as float RGB (H, W, 3) in [0, 1]."""
    image = cv2.resize(
        np.array([[[214, 220, 222], [186, 196, 204]], [[196, 202, 204], [164, 174, 184]]], np.uint8), (400, 300)
    )
    cv2.rectangle(image, (14, 22), (84, 150), (236, 242, 248), cv2.FILLED)
    for corner in ((84, 150), (49, 150), (84, 86)):
        cv2.rectangle(image, (14, 22), corner, (150, 158, 166), 3)
    rng = np.random.default_rng(2)
    for left in range(312, 392, 9):
        cv2.rectangle(
            image,
            (left, int(rng.integers(72, 88))),
            (left + 7, 116),
            rng.integers(70, 180, 3).tolist(),
            cv2.FILLED,
        )
    cv2.rectangle(image, (302, 116), (400, 122), (120, 98, 78), cv2.FILLED)
    return cv2.resize(cv2.GaussianBlur(image, (0, 0), 1.6), (width, height)).astype(np.float32) / 255


def make_reference_signer(darkness: float = 0.55) -> Signer:
    """Return the reference signer, with skin tone `darkness` in [0, 1] and a plain blue shirt."""
    signer = sample_signer(SignerAssets(), np.random.default_rng(SIGNER_SEED), darkness)
    starts, ends = signer.faces.ravel(), np.roll(signer.faces, 1, axis=1).ravel()
    neighbors = csr_array((1 / np.bincount(starts)[starts], (starts, ends)), shape=(len(signer.vertices),) * 2)
    vertices, textures = signer.vertices.copy(), signer.textures.copy()
    front = (signer.vertex_materials[:, 6] > 0) & (signer.bones[:, 0] == 0) & (vertices[:, 2] > 0.7)
    for _ in range(40):
        vertices[front, 2] = (neighbors @ vertices[:, 2])[front]
    textures[1] = SHIRT**2
    return replace(signer, vertices=vertices, textures=textures)


def render_frames(
    signer: Signer, keyframes: list[Keyframe], rate: float, height: int, width: int
) -> Iterator[tuple[Frame, BodyPose, np.ndarray]]:
    """Yield each frame at `rate` Hz, with its pose and the joints (2, 21, 2) in pixels, right hand first."""
    camera = Camera(np.eye(3), np.array([0, 5.45, 1.5]), 16, 7.2, 2 * height, 2 * width)
    background = draw_background(height, width)
    for index, (time, pose) in enumerate(animate(keyframes, rate)):
        posed = pose_signer(signer, pose)
        layer = cv2.resize(render_signer(posed, camera, LIGHTING).image, (width, height), interpolation=cv2.INTER_AREA)
        image = cv2.convertScaleAbs(layer[..., :3] + (1 - layer[..., 3:]) * background, alpha=255)
        yield Frame(image, index, time), pose, camera.project(posed.joints)[..., :2] / 2 - 0.25
