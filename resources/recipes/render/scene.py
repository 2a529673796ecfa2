"""Poses and renders a signer."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from recipes.render import meshes, raster
from recipes.render.poses import SHOULDER, BodyPose
from recipes.render.signer import LEFT_HAND, RIGHT_HAND, TRUNK, Signer
from recipes.render.transforms import MIRROR, make_rotation, normalize_vector

FACE_POINTS = np.array([[0, 0.05, 1.2], [0, 1.85, 1.2]])  # the face's center, and a point one face size above it


@dataclass(frozen=True)
class PosedSigner:
    """World coordinates of the vertices (V, 3), the joints (2, 21, 3), right hand first, and `FACE_POINTS`."""

    signer: Signer
    vertices: np.ndarray
    joints: np.ndarray
    face: np.ndarray


@dataclass(frozen=True)
class Camera:
    """A pinhole camera at `distance` from `target` along its z axis. `span` is the image height at the target."""

    rotation: np.ndarray
    target: np.ndarray
    distance: float
    span: float
    height: int
    width: int

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return the columns, rows and depths (..., 3) of world `points` (..., 3)."""
        camera_points = (points - self.target) @ self.rotation
        depth = self.distance - camera_points[..., 2]
        scale = self.height / self.span * self.distance / np.maximum(depth, 0.5)
        columns, rows = (
            (self.width - 1) / 2 + camera_points[..., 0] * scale,
            (self.height - 1) / 2 - camera_points[..., 1] * scale,
        )
        return np.stack([columns, rows, depth], axis=-1)


@dataclass(frozen=True)
class Lighting:
    """Lights (N, 7) for `raster.compute_vertex_lighting`, and the specular and ambient occlusion strengths."""

    lights: np.ndarray
    gloss: float
    ambient_occlusion: float
    shadow_map_size: int = 144  # pixels


@dataclass(frozen=True)
class RenderResult:
    """Premultiplied float RGBA (H, W, 4), and boolean masks (2, H, W) of the right and the left hand."""

    image: np.ndarray
    visible_masks: np.ndarray
    amodal_masks: np.ndarray


def sample_lighting(rng: np.random.Generator) -> Lighting:
    """Sample a key light, a fill light and an ambient light."""
    key = normalize_vector(rng.normal([0, 0.45, 0.75], [0.6, 0.4, 0.4]))
    fill = normalize_vector(rng.normal([0, 0, 0.6], 0.6))
    power = rng.dirichlet([3, 1.5, 2]) * rng.uniform(1.0, 1.5)
    colors = power[:, None] * np.exp(rng.normal(0, 0.09, (3, 1)) * [1, 0, -1.3])
    wraps = np.array([rng.uniform(0, 0.4), 0.3, 1.2])
    lights = np.column_stack([np.array([key, fill, [0, 0.3, 0.95]]), colors, wraps])
    return Lighting(lights, rng.uniform(0, 0.35) ** 2 * power[0], rng.uniform(0.25, 1.6))


def pose_signer(signer: Signer, pose: BodyPose) -> PosedSigner:
    """Skin the signer's mesh in `pose`."""
    head = meshes.load_body_meshes()[0].frames[1].copy()
    head[:, :3] = Rotation.from_rotvec(pose.head).as_matrix() * signer.head_scale
    arms, hands, joints = [], [], []
    for arm, reflection in ((pose.right, np.eye(3)), (pose.left, MIRROR)):
        limb = np.array([SHOULDER * signer.trunk_scale, arm.elbow, arm.wrist])
        # The palm normal with the wrist flexion removed.
        facing = np.cross(arm.palm_rotation[:, 0], arm.wrist - arm.elbow)
        arms.append(reflection @ meshes.compute_arm_frames(limb, facing, signer.arm_girth))
        points, frames = meshes.compute_hand_frames(arm.angles, signer.finger_lengths, signer.finger_girth)
        palm = reflection @ arm.palm_rotation * signer.hand_scale
        frames = palm @ frames
        frames[:, :, 3] += reflection @ arm.wrist
        hands += [arms[-1][2:], frames]
        joints.append(points @ palm.T + reflection @ arm.wrist)
    frames = np.concatenate([[np.eye(3, 4) * signer.trunk_scale[:, None], head], *arms, *hands])
    vertices = raster.apply_skinning(
        signer.vertices, signer.bones, signer.weights, frames @ signer.inverse_bind_matrices
    )
    return PosedSigner(signer, vertices, np.array(joints), FACE_POINTS @ head[:, :3].T + head[:, 3])


def _compute_ambient_visibility(depth: np.ndarray, pixels_per_dm: float, strength: float) -> np.ndarray:
    """Return the fraction of light (H, W) that screen-space ambient occlusion leaves."""
    occlusion = np.zeros_like(depth)
    for radius in (0.035, 0.12):
        step = max(1, round(radius * pixels_per_dm))
        padded = cv2.copyMakeBorder(depth, step, step, step, step, cv2.BORDER_REPLICATE)
        height, width = depth.shape
        for row, column in ((0, step), (step, 0), (0, 0), (0, 2 * step)):
            near = padded[row : row + height, column : column + width]
            far = padded[2 * step - row :, 2 * step - column :][:height, :width]
            concavity = np.clip(depth - near, -radius, 3 * radius) + np.clip(depth - far, -radius, 3 * radius)
            occlusion += np.clip(concavity / (2 * radius), 0, 1) * (depth - np.minimum(near, far) < 0.8)
    return np.exp(-0.25 * strength * cv2.blur(occlusion, (3, 3)))


def render_signer(posed: PosedSigner, camera: Camera, lighting: Lighting, arms_only: bool = False) -> RenderResult:
    """Render the signer on a transparent background. `arms_only` omits the trunk and the head."""
    signer = posed.signer
    faces, parts = signer.faces, signer.parts
    if arms_only:
        faces, parts = faces[parts != TRUNK], parts[parts != TRUNK]
    light_rotation = camera.rotation @ make_rotation(lighting.lights[0, :3], np.array([0.01, 1, 0]))[:, [2, 0, 1]]
    span, map_size = 1.3 * camera.span, lighting.shadow_map_size
    light_points = Camera(light_rotation, camera.target, 100, span, map_size, map_size).project(posed.vertices)
    shadow_map = raster.rasterize(light_points, faces, map_size, map_size)[0]
    visibility = raster.compute_light_visibility(light_points, shadow_map, 0.02 + 1.5 * span / map_size)
    normals = raster.compute_vertex_normals(posed.vertices, faces) @ camera.rotation
    light = raster.compute_vertex_lighting(normals, visibility, lighting.lights, lighting.gloss)

    points = camera.project(posed.vertices)
    depth, face_indices, barycentric = raster.rasterize(points, faces, camera.height, camera.width)
    ambient_visibility = _compute_ambient_visibility(depth, camera.height / camera.span, lighting.ambient_occlusion)
    image = raster.shade_pixels(
        face_indices, barycentric, faces, signer.vertex_materials, light, signer.textures, ambient_visibility
    )
    part_map = np.where(face_indices >= 0, parts[face_indices], TRUNK)
    hands = RIGHT_HAND, LEFT_HAND
    amodal_masks = [raster.rasterize(points, faces[parts == hand], *part_map.shape)[1] >= 0 for hand in hands]
    return RenderResult(image, np.array([part_map == hand for hand in hands]), np.array(amodal_masks))
