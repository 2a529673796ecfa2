"""The right hand's skeleton, in the palm frame: x towards the thumb, y towards the fingers, z out of the palm.

The 21 joints are in MediaPipe's order: the wrist, then four per digit, starting with the thumb. A pose is 22 angles in
degrees: six for the thumb (radial abduction, palmar abduction, twist, MCP flexion, MCP abduction, IP flexion) and four
per finger (MCP, PIP and DIP flexion, abduction towards the thumb).
"""

import numpy as np
from numba import njit
from scipy.optimize import least_squares

FINGER_ROOTS = np.array(
    [[0.2, 0.2, 0.1], [0.25, 0.84, 0.0], [0.04, 0.86, -0.02], [-0.16, 0.81, 0.0], [-0.34, 0.72, 0.04]]
)
BONE_LENGTHS = np.array(
    [[0.45, 0.35, 0.29], [0.42, 0.25, 0.22], [0.46, 0.28, 0.23], [0.43, 0.27, 0.23], [0.34, 0.2, 0.21]]
)
THUMB_MIN_ANGLES = np.array([-25.0, 0, -25, -12, -25, -20])
THUMB_MAX_ANGLES = np.array([55.0, 55, 25, 65, 25, 85])
THUMB_REST_ANGLES = np.array([15.0, 25, 0, 20, 0, 20])
THUMB_STIFFNESS = np.array([3, 3, 15, 6, 15, 5]) * 1e-4
# Each keypoint's offset from its joint, in multiples of the palm's length, the palm's width and the preceding bone.
# They are rounded least-squares fits to MediaPipe's output on renders, whose fingertips lie inside the finger.
KEYPOINT_OFFSETS = np.array(
    [
        (0.02, 0, 0),
        *((0.03, 0.12, 0), (0.06, 0.11, -0.2), (0.06, 0, -0.3), (0.04, 0, -0.4)),
        *((0, 0, 0), (0.05, 0, -0.1), (0, 0, -0.15), (0, 0, -0.3)) * 4,
    ]
)


@njit(cache=True)
def _make_axis_rotation(axis: int, degrees: float) -> np.ndarray:
    i, j = (axis + 1) % 3, (axis + 2) % 3
    rotation = np.eye(3)
    rotation[i, i] = rotation[j, j] = np.cos(np.radians(degrees))
    rotation[j, i] = np.sin(np.radians(degrees))
    rotation[i, j] = -rotation[j, i]
    return rotation


@njit(cache=True)
def compute_forward_kinematics(angles: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the joints (21, 3) and the phalanges' rotations (15, 3, 3) for `angles` (22,) and `lengths` (5, 3)."""
    joints, rotations = np.zeros((21, 3)), np.empty((15, 3, 3))
    radial, palmar, twist, mcp_flexion, mcp_abduction, ip_flexion = angles[:6]
    # Opposition rotates the thumb's pad towards the fingers.
    twist += -70 - 0.5 * palmar + 0.45 * radial
    rotations[0] = _make_axis_rotation(2, -radial) @ _make_axis_rotation(0, palmar) @ _make_axis_rotation(1, twist)
    rotations[1] = rotations[0] @ _make_axis_rotation(0, mcp_flexion) @ _make_axis_rotation(2, mcp_abduction)
    rotations[2] = rotations[1] @ _make_axis_rotation(0, ip_flexion)
    for digit in range(1, 5):
        mcp, pip, dip, abduction = angles[2 + 4 * digit : 6 + 4 * digit]
        # Flexed fingers converge on the base of the thumb.
        convergence = (digit - 1.7) * 0.055 * max(mcp, 0.0)
        rotations[3 * digit] = (
            _make_axis_rotation(1, convergence) @ _make_axis_rotation(0, mcp) @ _make_axis_rotation(2, -abduction)
        )
        rotations[3 * digit + 1] = rotations[3 * digit] @ _make_axis_rotation(0, pip)
        rotations[3 * digit + 2] = rotations[3 * digit + 1] @ _make_axis_rotation(0, dip)
    for digit in range(5):
        joints[4 * digit + 1] = FINGER_ROOTS[digit]
        for k in range(3):
            step = rotations[3 * digit + k, :, 1] * lengths[digit, k]
            joints[4 * digit + k + 2] = joints[4 * digit + k + 1] + step
    return joints, rotations


def solve_thumb_angles(fingers: np.ndarray, tip: np.ndarray, ip_joint: np.ndarray | None) -> np.ndarray:
    """Return the pose (22,) with `fingers` (16,) whose thumb is solved by inverse kinematics.

    `tip` and the optional `ip_joint` are target positions (3,) in the palm frame.
    """

    def compute_residuals(thumb: np.ndarray) -> np.ndarray:
        joints, _ = compute_forward_kinematics(np.concatenate([thumb, fingers]), BONE_LENGTHS)
        joint_residual = np.zeros(3) if ip_joint is None else 0.6 * (joints[3] - ip_joint)
        return np.concatenate([joints[4] - tip, joint_residual, THUMB_STIFFNESS * (thumb - THUMB_REST_ANGLES)])

    solution = least_squares(
        compute_residuals, THUMB_REST_ANGLES, bounds=(THUMB_MIN_ANGLES, THUMB_MAX_ANGLES), ftol=1e-2
    )
    return np.concatenate([solution.x, fingers])


def convert_joints_to_keypoints(joints: np.ndarray) -> np.ndarray:
    """Return the keypoints (21, 3) of `joints` (21, 3), in the convention of the real hands' labels."""
    length, width, bone = KEYPOINT_OFFSETS.T[..., None]
    bones = np.diff(joints, axis=0, prepend=joints[:1])
    return joints + length * (joints[5::4].mean(0) - joints[0]) + width * (joints[5] - joints[17]) + bone * bones
