"""The presenter's loose sweater: a lofted torso with a ribbed collar, and sleeves swept along the arms."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d

from recipes.render.poses import SHOULDER, ArmPose
from recipes.render.surfaces import sweep_tube
from recipes.render.transforms import MIRROR, linear_ramp, normalize_vector

# Horizontal sections from the hem to the inside of the collar: y, half width, half depth, z of the center.
TORSO_SECTIONS = np.array(
    [
        [0.8, 1.58, 1.1, 0.45],
        [2.6, 1.5, 1.1, 0.45],
        [4.1, 1.52, 1.1, 0.44],
        [4.9, 1.62, 0.95, 0.35],
        [5.38, 1.55, 0.75, 0.3],
        [5.68, 1.05, 0.66, 0.34],
        [5.84, 0.66, 0.62, 0.38],
        [5.87, 0.65, 0.63, 0.39],
        [6.02, 0.57, 0.57, 0.42],
        [5.98, 0.42, 0.42, 0.42],
    ]
)
COLLAR_SECTION = 6
ROWS_PER_SECTION, TORSO_COLUMNS = 10, 160
SLEEVE_ROWS, SLEEVE_COLUMNS = 110, 48
CUFF_START = 0.91  # fraction of the sleeve's length
SLEEVE_RADII = PchipInterpolator(
    [0, 0.2, 0.55, 0.8, 0.88, CUFF_START, 0.99, 1], [0.3, 0.47, 0.46, 0.42, 0.38, 0.31, 0.29, 0.16]
)
WRIST_GAP = 0.14  # decimetres between the cuff and the wrist joint


def make_torso() -> tuple[np.ndarray, np.ndarray]:
    """Return the torso's vertex grid (rows, columns, 3), and a mask (rows, columns) of the collar."""
    section_indices = np.arange(len(TORSO_SECTIONS))
    rows = np.linspace(0, section_indices[-1], ROWS_PER_SECTION * section_indices[-1] + 1)[:, None]
    y, half_width, half_depth, center_z = np.moveaxis(PchipInterpolator(section_indices, TORSO_SECTIONS)(rows), -1, 0)
    angles = np.linspace(0, 2 * np.pi, TORSO_COLUMNS, endpoint=False)
    is_collar = np.broadcast_to(rows > COLLAR_SECTION, (len(rows), TORSO_COLUMNS))
    drape = np.sin(9 * angles + 0.9 * y) + 0.6 * np.sin(17 * angles - 1.3 * y + 1)
    radius = 1 + 0.012 * drape * linear_ramp(y, 4.9, 2.5) + 0.005 * is_collar * np.cos(TORSO_COLUMNS / 2 * angles)
    front_drop = 0.16 * linear_ramp(y, 5.0, 5.85) * np.cos(angles)
    coordinates = [
        radius * half_width * np.sin(angles),
        y - front_drop,
        center_z + radius * half_depth * np.cos(angles),
    ]
    return np.stack(coordinates, axis=-1), is_collar


def get_cuff_mask() -> np.ndarray:
    """Return a mask (rows, columns) of the cuff in a sleeve's grid."""
    return np.broadcast_to(np.linspace(0, 1, SLEEVE_ROWS)[:, None] > CUFF_START, (SLEEVE_ROWS, SLEEVE_COLUMNS))


def make_sleeve(arm: ArmPose, is_left: bool) -> np.ndarray:
    """Return the vertex grid (rows, columns, 3) of the sleeve on `arm`, from inside the torso to the wrist."""
    cuff = arm.wrist + WRIST_GAP * normalize_vector(arm.elbow - arm.wrist)
    joints = np.array([[-0.6, 5.42, 0.25], SHOULDER + np.array([0.05, -0.02, 0.1]), arm.elbow, cuff])
    fractions = np.linspace(0, 1, SLEEVE_ROWS)
    path = np.column_stack([np.interp(fractions, [0, 0.18, 0.58, 1], axis) for axis in joints.T])
    # Round the shoulder and the elbow, but keep the cuff on the forearm.
    path += (gaussian_filter1d(path, 6, axis=0, mode="nearest") - path) * linear_ramp(fractions, 0.85, 0.75)[:, None]
    along, angles = fractions[:, None], np.linspace(0, 2 * np.pi, SLEEVE_COLUMNS, endpoint=False)
    folds = np.sin(55 * along + 2.5 * np.sin(angles + 9 * along)) * linear_ramp(along, 0.3, 0.6)
    ribs = np.cos(SLEEVE_COLUMNS / 2 * angles)
    radii = SLEEVE_RADII(along) + np.where(get_cuff_mask(), 0.003 * ribs, 0.012 * folds)
    return sweep_tube(path @ MIRROR if is_left else path, radii, np.array([0.0, 0, 1]))
