"""Random signers: proportions, skin, face, hair and clothes on one skinned mesh."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from recipes.images import read_image
from recipes.render import meshes
from recipes.render.raster import compute_vertex_normals
from recipes.render.skeleton import BONE_LENGTHS
from recipes.render.transforms import invert_frames, linear_ramp

TEXTURE_SIZE = 128
SKIN_TONES = np.array([[240, 205, 190], [225, 175, 145], [190, 135, 100], [130, 85, 62], [68, 46, 38]]) / 255
TRUNK, ARMS, RIGHT_HAND, LEFT_HAND = range(4)


@dataclass(frozen=True)
class SignerAssets:
    """LibHand's directory and texture images. Without them, faces are drawn and cloth is plain or striped."""

    libhand: Path | None = None
    face_textures: tuple[Path, ...] = ()
    cloth_textures: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Signer:
    """A mesh in its bind pose, with materials and proportions.

    `parts` (F,) is each triangle's body part. `bones` and `weights` are (V, 3). `vertex_materials` (V, 7) and the face
    and cloth `textures` (2, H, W, 3) are as in `raster.shade_pixels`.
    """

    vertices: np.ndarray
    faces: np.ndarray
    parts: np.ndarray
    bones: np.ndarray
    weights: np.ndarray
    inverse_bind_matrices: np.ndarray
    vertex_materials: np.ndarray
    textures: np.ndarray
    finger_lengths: np.ndarray
    finger_girth: float
    hand_scale: np.ndarray
    arm_girth: float
    trunk_scale: np.ndarray
    head_scale: float


@dataclass(frozen=True)
class _BaseMesh:
    """The data common to all signers with one hand mesh. `wrist_distance` is positive towards the elbow."""

    vertices: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    parts: np.ndarray
    bones: np.ndarray
    weights: np.ndarray
    inverse_bind_matrices: np.ndarray
    tint: np.ndarray
    wrist_distance: np.ndarray
    is_hand: np.ndarray
    is_hair: np.ndarray
    is_arm: np.ndarray
    nail_weight: np.ndarray


@cache
def _build_base_mesh(libhand: Path | None, hand_index: int) -> _BaseMesh:
    """Concatenate the body, the hair and two copies of the hand mesh `hand_index`."""
    (body, hair), hand = meshes.load_body_meshes(), meshes.load_hand_meshes(libhand)[hand_index]
    components = [body, hair, hand, hand]
    starts = np.cumsum([0, *(len(component.vertices) for component in components)])
    component_index = np.repeat(np.arange(4), np.diff(starts))
    vertices = np.concatenate([component.vertices for component in components])
    faces = [component.faces + start for component, start in zip(components, starts, strict=False)]
    normals = compute_vertex_normals(vertices, np.concatenate(faces))
    faces[3] = faces[3][:, ::-1]  # the left hand's frames are mirrored, which reverses the winding
    bones, weights = (
        np.concatenate(x) for x in zip(*(component.get_bone_influences() for component in components), strict=True)
    )
    bones += np.array([0, 0, 8, 25])[component_index, None]
    inverse_bind_matrices = invert_frames(np.concatenate([body.frames, hand.frames, hand.frames]))
    is_hand = component_index >= 2
    is_arm = is_hand | (bones[:, 0] >= 2)
    wrist = np.abs(body.frames[4, :, 3])
    wrist_distance = np.where(is_hand, -vertices[:, 1], np.linalg.norm(np.abs(vertices) - wrist, axis=1))
    part = np.where(is_hand & (wrist_distance < 0.03), component_index, is_arm)
    local = np.einsum(
        "vij,vj->vi", inverse_bind_matrices[bones[:, 0], :3], np.column_stack([vertices, component_index * 0 + 1])
    )
    is_distal = is_hand & np.isin((bones[:, 0] - 8) % 17, [4, 7, 10, 13, 16])
    nail_weight = (
        is_distal * linear_ramp(local[:, 1], 0.4, 0.5) * linear_ramp(local[:, 2] + 0.7 * abs(local[:, 0]), 0.0, -0.015)
    )
    tint = np.concatenate([component.tint for component in components])
    tint = 1 + (tint - 1) * linear_ramp(wrist_distance, 0.3, 0)[:, None]
    triangles = np.concatenate(faces)
    return _BaseMesh(
        vertices, normals, triangles, part[triangles[:, 0]], bones, weights, inverse_bind_matrices, tint,
        wrist_distance, is_hand, component_index == 1, is_arm, nail_weight,
    )  # fmt: skip


def _sample_texture(paths: tuple[Path, ...], rng: np.random.Generator) -> np.ndarray:
    image = read_image(paths[rng.integers(len(paths))])
    return cv2.resize(image, (TEXTURE_SIZE, TEXTURE_SIZE), interpolation=cv2.INTER_AREA) / 255


def _sample_cloth_color(rng: np.random.Generator) -> np.ndarray:
    """Sample an RGB color in [0, 1], often near black or white."""
    gray = rng.choice([rng.uniform(0.04, 0.2), rng.uniform(0.75, 0.95), rng.random()])
    return gray + (rng.random(3) - gray) * rng.choice([0.08, 0.3, 0.9])


def _sample_cloth_texture(assets: SignerAssets, rng: np.random.Generator) -> np.ndarray:
    """Sample a plain, striped, patterned or printed texture (H, W, 3)."""
    cloth = np.tile(_sample_cloth_color(rng), (TEXTURE_SIZE, TEXTURE_SIZE, 1))
    draw = rng.random()
    if draw < 0.15:
        cloth[np.arange(TEXTURE_SIZE) // rng.integers(2, 12) % 2 == 0] = _sample_cloth_color(rng)
    elif draw < 0.35 and assets.cloth_textures:
        cloth += (_sample_texture(assets.cloth_textures, rng) - cloth) * rng.uniform(0.4, 1)
    elif draw < 0.5:
        cloth[:, 64 - (half := rng.integers(2, 18)) : 64 + half] = _sample_cloth_color(rng)
    elif draw < 0.65 and assets.cloth_textures:
        (row, column), size = rng.integers(30, 70, 2), int(rng.integers(8, 36))
        cloth[row : row + size, column : column + size] = cv2.resize(
            _sample_texture(assets.cloth_textures, rng), (size, size)
        )
    return cloth.transpose(1, 0, 2) if draw < 0.05 else cloth


def _draw_face_texture(skin: np.ndarray, hair: np.ndarray) -> np.ndarray:
    face = np.tile(skin * 255, (TEXTURE_SIZE, TEXTURE_SIZE, 1)).astype(np.uint8)
    for x in (41, 87):
        cv2.ellipse(face, (x, 39), (11, 5), 0, 0, 360, (225, 220, 215), -1, cv2.LINE_AA)
        cv2.circle(face, (x, 38), 5, (45, 32, 25), -1, cv2.LINE_AA)
        cv2.ellipse(face, (x, 28), (16, 5), 0, 195, 345, (hair * 255).tolist(), 3, cv2.LINE_AA)
    cv2.ellipse(face, (64, 92), (18, 6), 0, 0, 360, (skin * [230, 170, 175]).tolist(), -1, cv2.LINE_AA)
    return face / 255


def _interpolate_skin_tone(darkness: float) -> np.ndarray:
    return np.array([np.interp(darkness, np.linspace(0, 1, len(SKIN_TONES)), tone) for tone in SKIN_TONES.T])


def _sample_skin_colors(mesh: _BaseMesh, skin: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sample the skin's vertex colors (V, 3). Palms and nails contrast more with darker `skin`."""
    pale = skin + (np.array([0.85, 0.64, 0.56]) - skin) * rng.uniform(0.05, 0.55)
    palm = mesh.is_hand * linear_ramp(mesh.normals[:, 2], -0.2, 0.5) * linear_ramp(mesh.wrist_distance, 0.1, -0.15)
    color = (skin + (pale - skin) * palm[:, None]) * mesh.tint ** rng.uniform(0.1, 0.9)
    # Low-frequency redness, stronger at the fingertips, and high-frequency noise for creases, veins and hair.
    flush, mottle = (
        np.sin(mesh.vertices @ rng.normal(0, frequency, (3, 4)) + rng.uniform(0, 7, 4)).sum(1) for frequency in (6, 30)
    )
    flush = rng.uniform(0, 0.035) * flush + rng.uniform(-0.03, 0.14) * mesh.is_hand * linear_ramp(
        mesh.wrist_distance, -0.7, -1.6
    )
    color *= np.exp(flush[:, None] * [-0.1, -1, -0.9] + rng.uniform(0, 0.025) * mottle[:, None])
    nail_color = pale * [1.05, 1.05, 1.15] + rng.uniform(0, 0.12) if rng.random() < 0.92 else _sample_cloth_color(rng)
    return color + (nail_color - color) * mesh.nail_weight[:, None]


def sample_signer(assets: SignerAssets, rng: np.random.Generator, darkness: float | None = None) -> Signer:
    """Sample a signer. `darkness` in [0, 1] selects the skin tone, which is random if it is None."""
    mesh = _build_base_mesh(assets.libhand, int(rng.integers(len(meshes.load_hand_meshes(assets.libhand)))))
    x, y, z = mesh.vertices.T
    hair = np.array([1, 0.8, 0.6]) ** rng.uniform(0, 1.6) * rng.choice([0.08, 0.15, 0.3, 0.7])
    skin = _interpolate_skin_tone(rng.random() if darkness is None else darkness) * rng.normal(1, 0.025, 3)
    if assets.face_textures and rng.random() < 0.92:
        face = _sample_texture(assets.face_textures, rng)
        cheeks = np.median(face[45:85, 35:93], axis=(0, 1)) + 0.02
        skin = (skin * 2 + cheeks * skin.mean() / cheeks.mean()) / 3
        face = np.minimum(face / cheeks, 1.35) * skin
    else:
        face = _draw_face_texture(skin, hair)
    color = _sample_skin_colors(mesh, skin, rng)

    is_head = ~mesh.is_arm & (y > 5.9)
    hair_weight = np.maximum(is_head * linear_ramp(y - 0.8 * z, 6.45, 6.65) * (y > 6.5), mesh.is_hair)
    color += (hair - color) * hair_weight[:, None]
    sleeve = rng.choice([rng.uniform(0.02, 0.35), rng.uniform(0.9, 2.3), rng.uniform(2.7, 3.6), 5])
    neckline = (
        5.85 - 0.2 * z - rng.uniform(0, 1.2) * linear_ramp(z, 0.2, 0.7) * np.exp(-((x / rng.uniform(0.6, 1.4)) ** 2))
    )
    clothed = np.where(mesh.is_arm, mesh.wrist_distance > sleeve, (y < neckline) & ~mesh.is_hair)
    trousers = ~mesh.is_arm & (y < rng.uniform(0.2, 1.5))
    color[trousers] = _sample_cloth_color(rng)
    if rng.random() < 0.15:
        color[mesh.is_arm & (abs(mesh.wrist_distance - 0.25) < rng.uniform(0.04, 0.14))] = _sample_cloth_color(rng)

    folds = sum(np.sin(mesh.vertices @ rng.normal(0, 3.5, 3) + rng.uniform(0, 7)) for _ in range(4))
    displacement = clothed * (rng.uniform(0.02, 0.09) + 0.014 * folds) + hair_weight * rng.uniform(0.02, 0.2)
    displacement += (
        ~mesh.is_arm * ~mesh.is_hair * linear_ramp(abs(y - 2.3), 2.4, 0.5) * rng.uniform(0.1, 0.5)
    )  # the waist
    face_weight = (
        is_head
        * (1 - hair_weight)
        * linear_ramp(z, 0.55, 0.9)
        * linear_ramp(np.hypot(x / 0.8, (y - 6.9) / 0.85), 1, 0.8)
    )
    uv = np.where(is_head, [0.5 + x / 1.72, 0.3 + (7.28 - y) * 0.63], [0.5 + x / 7, 0.9 - y / 7])
    materials = np.column_stack([color**2, *uv, face_weight, clothed & ~trousers])
    is_cut_hair = mesh.is_hair & ((y < rng.choice([9, 9, rng.uniform(4, 6.5)])) | ((z > 0.5) & (abs(x) < 0.8)))
    keep = ~is_cut_hair[mesh.faces[:, 0]]
    girth = rng.uniform(0.88, 1.3)
    return Signer(
        mesh.vertices + mesh.normals * displacement[:, None],
        mesh.faces[keep],
        mesh.parts[keep],
        mesh.bones,
        mesh.weights,
        mesh.inverse_bind_matrices,
        materials,
        np.stack([face, _sample_cloth_texture(assets, rng)]) ** 2,
        finger_lengths=BONE_LENGTHS * rng.normal(1, 0.055) * rng.normal(1, 0.028, (5, 1)),
        finger_girth=girth,
        hand_scale=rng.uniform(0.9, 1.12) * np.array([rng.uniform(0.86, 1.03) * girth**0.6, 1, 1]),
        arm_girth=rng.uniform(0.95, 1.4),
        trunk_scale=np.array([rng.uniform(0.95, 1.25), 1, rng.uniform(0.95, 1.15)]),
        head_scale=rng.uniform(0.98, 1.15),
    )
