"""The signer of the demo clip, assembled from the reference signer's hands, a detailed head and a sweater.

The presenter appears in no training data.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recipes.assets import head, sweater
from recipes.assets.reference_scene import make_pose, make_reference_signer
from recipes.render import poses
from recipes.render.poses import BodyPose
from recipes.render.scene import PosedSigner, pose_signer
from recipes.render.signer import ARMS, TRUNK, Signer
from recipes.render.surfaces import triangulate_grid
from recipes.render.transforms import linear_ramp

TRUNK_BONE, HEAD_BONE, FIRST_HAND_BONE = 0, 1, 8
FACE_TEXTURE, EYE_TEXTURE = 5, 6  # columns of the materials that weight the textures
SWEATER_COLOR = np.array([0.24, 0.42, 0.48])
RIB_SHADE = 0.88


@dataclass(frozen=True)
class _Component:
    """Part of a `Signer`'s mesh. Its `faces` index its own `vertices`."""

    vertices: np.ndarray
    faces: np.ndarray
    parts: np.ndarray
    bones: np.ndarray
    weights: np.ndarray
    vertex_materials: np.ndarray


def _make_component(
    vertices: np.ndarray, faces: np.ndarray, colors: np.ndarray, head_weight: np.ndarray | float, part: int = TRUNK
) -> _Component:
    """Return an untextured component that is bound to the head by `head_weight`, and otherwise to the trunk."""
    weights, materials = np.zeros((len(vertices), 3)), np.zeros((len(vertices), 7))
    weights[:, 0], weights[:, 1] = 1 - head_weight, head_weight
    materials[:, :3], materials[:, 3:5] = colors**2, head.project_to_texture(vertices)
    bones = np.tile([TRUNK_BONE, HEAD_BONE, TRUNK_BONE], (len(vertices), 1))
    return _Component(vertices, faces, np.full(len(faces), part), bones, weights, materials)


def _make_grid_component(grid: np.ndarray, colors: np.ndarray, head_weight: float, part: int = TRUNK) -> _Component:
    return _make_component(grid.reshape(-1, 3), triangulate_grid(*grid.shape[:2]), colors, head_weight, part)


def _make_knit_component(grid: np.ndarray, is_ribbed: np.ndarray, part: int) -> _Component:
    return _make_grid_component(grid, SWEATER_COLOR * np.where(is_ribbed.reshape(-1, 1), RIB_SHADE, 1), 0, part)


def _extract_hands(signer: Signer) -> _Component:
    start = np.argmax(signer.bones[:, 0] >= FIRST_HAND_BONE)
    is_hand = signer.faces[:, 0] >= start
    materials = signer.vertex_materials[start:] * [1, 1, 1, 0, 0, 0, 0]
    faces, parts = signer.faces[is_hand] - start, signer.parts[is_hand]
    vertices = signer.vertices[start:].copy()
    vertices[:, [0, 2]] *= 1 - 0.6 * linear_ramp(vertices[:, 1:2], -0.2, -0.35)  # taper the forearm inside the cuff
    return _Component(vertices, faces, parts, signer.bones[start:], signer.weights[start:], materials)


def _make_head_components(skin_color: np.ndarray) -> list[_Component]:
    mesh = head.make_head_mesh()
    _, y, z = mesh.vertices.T
    scalp_weight = linear_ramp(y - 0.9 * z, 6.8, 6.95) * (y > 6.9)
    colors = skin_color * mesh.tint + (head.HAIR_COLOR - skin_color) * scalp_weight[:, None]
    skin = _make_component(mesh.vertices, mesh.faces, colors, mesh.weights[:, 1])
    skin.vertex_materials[:, FACE_TEXTURE] = linear_ramp(z, 0.9, 1.1) * linear_ramp(abs(y - 7.3), 0.5, 0.38)
    eyes = [_make_grid_component(head.make_eye(is_left), np.zeros(3), 1) for is_left in (False, True)]
    for eye in eyes:
        eye.vertex_materials[:, EYE_TEXTURE] = 1
    rng = np.random.default_rng(0)
    hair = [_make_grid_component(lock, head.HAIR_COLOR * rng.uniform(0.9, 1.2), 1) for lock in head.make_hair_locks()]
    return [skin, *eyes, *hair]


def _make_sleeves(pose: BodyPose) -> list[np.ndarray]:
    return [sweater.make_sleeve(pose.right, is_left=False), sweater.make_sleeve(pose.left, is_left=True)]


def make_presenter() -> Signer:
    """Return the presenter, to be posed by `pose_presenter`. The sleeves are the last vertices."""
    reference = make_reference_signer()
    hands = _extract_hands(reference)
    skin_color = np.sqrt(np.median(hands.vertex_materials[:, :3], axis=0))
    sleeves = _make_sleeves(make_pose(poses.sample_resting_arm(np.random.default_rng(0))))
    components = [
        hands,
        *_make_head_components(skin_color),
        _make_knit_component(*sweater.make_torso(), TRUNK),
        *(_make_knit_component(sleeve, sweater.get_cuff_mask(), ARMS) for sleeve in sleeves),
    ]
    starts = np.cumsum([0, *(len(component.vertices) for component in components[:-1])])
    components = [replace(part, faces=part.faces + start) for part, start in zip(components, starts, strict=True)]
    arrays: dict[str, Any] = {name: np.concatenate([vars(part)[name] for part in components]) for name in vars(hands)}
    textures = np.stack([head.draw_face_texture(skin_color), head.draw_eye_texture()]) ** 2
    return replace(reference, **arrays, textures=textures, trunk_scale=np.ones(3), head_scale=1.06)


def pose_presenter(presenter: Signer, pose: BodyPose) -> PosedSigner:
    """Skin the presenter in `pose`. The sleeves are swept instead, since skinning collapses a flexed elbow."""
    posed, sleeves = pose_signer(presenter, pose), np.reshape(_make_sleeves(pose), (-1, 3))
    posed.vertices[-len(sleeves) :] = sleeves
    return posed
