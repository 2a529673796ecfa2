"""The presenter's head: MakeHuman's mesh with a smile, eyes, a face texture and hair, in the body's bind pose."""

import cv2
import numpy as np
from scipy.sparse import csr_array

from recipes.render import meshes
from recipes.render.meshes import SkinnedMesh
from recipes.render.surfaces import sweep_tube
from recipes.render.transforms import linear_ramp

ANCESTRIES = ("african", "asian", "caucasian")
MORPH_WEIGHTS = {
    **{f"macrodetails/{ancestry}-female-young": 1 / 3 for ancestry in ANCESTRIES},
    "expression/units/caucasian/mouth-corner-puller": 0.62,
    "mouth/mouth-angles-up": 0.45,
}
EYE_CENTER, EYE_RADIUS = np.array([0.284, 7.284, 1.245]), 0.142  # of the left eye
HAIR_COLOR = np.array([0.27, 0.18, 0.13])
SKULL_CENTER, SKULL_RADII = np.array([0, 7.45, 0.6]), np.array([0.8, 0.91, 1.0])
TEXTURE_SIZE = 1024
TEXTURE_SPAN, TEXTURE_TOP = 3.2, 8.7  # decimetres of the frontal projection


def project_to_texture(points: np.ndarray) -> np.ndarray:
    """Return the texture coordinates (..., 2), in [0, 1], of the orthographic frontal projection of `points`."""
    return np.stack([0.5 + points[..., 0] / TEXTURE_SPAN, (TEXTURE_TOP - points[..., 1]) / TEXTURE_SPAN], axis=-1)


def _smooth(mesh: SkinnedMesh) -> SkinnedMesh:
    """Move each vertex to the mean of its neighbors."""
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    matrix = csr_array((1 / np.bincount(starts)[starts], (starts, ends)), shape=(len(mesh.vertices),) * 2)
    return mesh.combine_vertices(matrix, mesh.faces)


def make_head_mesh() -> SkinnedMesh:
    """Return the head and neck. The weights are those of the trunk and the head, and the tint colors the lips."""
    human = meshes.load_makehuman()
    offsets = np.sum([weight * human.read_morph_target(name) for name, weight in MORPH_WEIGHTS.items()], axis=0)
    vertices = human.vertices + offsets - offsets[human.get_group_mask("helper-l-eye")].mean(0) * [0, 1, 1]
    x, y, z = vertices.T
    head_weight = linear_ramp(y + 0.45 * z, 6.1, 6.8)
    tint = 1 - human.read_region_mask("lips")[:, None] * [0.07, 0.22, 0.15]
    mesh = SkinnedMesh(vertices, human.faces, np.column_stack([1 - head_weight, head_weight]), np.empty(0), tint)
    is_head = human.get_group_mask("body") & (y > 5.5) & ((y > 6.2) | (np.hypot(x, z - 0.42) < 0.6))
    return _smooth(meshes.subdivide(mesh.select_vertices(is_head)))


def make_eye(is_left: bool) -> np.ndarray:
    """Return the vertex grid of an eyeball."""
    angles = np.linspace(0.01, np.pi - 0.01, 24)[:, None]
    path = EYE_CENTER * [1 if is_left else -1, 1, 1] - EYE_RADIUS * np.cos(angles) * [0, 0, 1]
    return sweep_tube(path, EYE_RADIUS * np.sin(angles).repeat(24, 1), np.array([1.0, 0, 0]))


def _get_texel_coordinates() -> tuple[np.ndarray, np.ndarray]:
    """Return x (1, W) and y (H, 1) of the texels, in decimetres."""
    steps = np.linspace(0, TEXTURE_SPAN, TEXTURE_SIZE)
    return steps[None] - TEXTURE_SPAN / 2, TEXTURE_TOP - steps[:, None]


def _blend(image: np.ndarray, color: np.ndarray | list[float], alpha: np.ndarray) -> None:
    image += (np.asarray(color) - image) * alpha[..., None]


def draw_eye_texture() -> np.ndarray:
    """Return the RGB texture of both eyeballs: sclera, iris, pupil and a highlight."""
    x, y = _get_texel_coordinates()
    dx, dy = x - np.sign(x) * (EYE_CENTER[0] + 0.012), y - EYE_CENTER[1]
    radius = np.hypot(dx, dy)
    image = np.full((TEXTURE_SIZE, TEXTURE_SIZE, 3), [0.9, 0.87, 0.84])
    for color, outer_radius in (([0.16, 0.1, 0.07], 0.068), ([0.36, 0.22, 0.12], 0.056), ([0.04] * 3, 0.032)):
        _blend(image, color, linear_ramp(radius, outer_radius, outer_radius - 0.008))
    _blend(image, [1.2] * 3, linear_ramp(np.hypot(dx + 0.022, dy - 0.018), 0.016, 0.008))
    return image


def draw_face_texture(skin_color: np.ndarray) -> np.ndarray:
    """Return the RGB texture of the face: cheeks, eyebrows and eyelashes."""
    x, y = _get_texel_coordinates()
    image = np.full((TEXTURE_SIZE, TEXTURE_SIZE, 3), skin_color)
    _blend(image, skin_color * [1.015, 0.955, 0.96], np.exp(-((abs(x) - 0.42) ** 2 + (y - 6.98) ** 2) / 0.04))
    along = (abs(x) - 0.12) / 0.42
    brow_y, half_height = 7.52 - 0.2 * (along - 0.55) ** 2, 0.034 - 0.02 * along
    brow = linear_ramp(abs(y - brow_y) - half_height, 0.008, -0.012) * linear_ramp(abs(along - 0.5), 0.54, 0.4)
    _blend(image, HAIR_COLOR, 0.9 * brow)
    lid_distance = np.hypot((abs(x) - EYE_CENTER[0] - 0.015) / 0.15, (y - EYE_CENTER[1] + 0.005) / 0.068)
    _blend(image, 0.5 * HAIR_COLOR, linear_ramp(lid_distance, 1.12, 0.92) * linear_ramp(y - EYE_CENTER[1], -0.05, 0.01))
    return cv2.GaussianBlur(image, (0, 0), 1)


def make_hair_locks(lock_count: int = 90) -> list[np.ndarray]:
    """Return the vertex grids of a bob with a side parting, with `lock_count` locks on each side of it."""
    rng, locks = np.random.default_rng(0), []
    along = np.linspace(0, 1, 40)[:, None]
    crown_fraction = 0.6  # of a lock's length, which lies on the skull
    for side in (-1, 1):
        for depth in np.linspace(0, 1, lock_count):
            tilt, azimuth = 0.85 - 1.5 * depth, 0.96 + 2.18 * depth**1.2
            root = np.array([0.25, np.cos(tilt), np.sin(tilt)])
            temple = np.array([side * np.sin(azimuth), 0, np.cos(azimuth)])
            directions = root + (temple - root) * np.minimum(along / crown_fraction, 1)
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
            fall = linear_ramp(along, crown_fraction, 1)
            volume = 0.97 + rng.uniform(0.08, 0.11) * np.sqrt(linear_ramp(along, 0, 0.3)) + 0.22 * fall - 0.36 * fall**3
            path = SKULL_CENTER + SKULL_RADII * directions * volume - fall * [0, rng.uniform(1.12, 1.2), 0]
            radii = 0.05 * np.sqrt(linear_ramp(along, -0.001, 0.08) * linear_ramp(along, 1.001, 0.88))
            locks.append(sweep_tube(path, radii.repeat(6, 1), root))
    return locks
