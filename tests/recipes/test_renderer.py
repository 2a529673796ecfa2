import numpy as np
import pytest

from recipes.assets.reference_scene import LIGHTING, make_arm, make_pose, make_reference_signer
from recipes.render import handshapes
from recipes.render.scene import Camera, pose_signer, render_signer
from recipes.render.skeleton import BONE_LENGTHS, compute_forward_kinematics

EXTENDED_FINGERS = {
    "B": "1111",
    "D": "1000",
    "F/9": "0111",
    "I/J": "0001",
    "S": "0000",
    "V/2": "1100",
    "W/6": "1110",
    "7": "1101",
}


def sample_joints(name):
    rng = np.random.default_rng(0)
    return [compute_forward_kinematics(handshapes.sample_shape_angles(name, rng), BONE_LENGTHS)[0] for _ in range(8)]


@pytest.mark.parametrize(("name", "expected"), EXTENDED_FINGERS.items())
def test_sampled_shapes_extend_the_expected_fingers(name, expected):
    for joints in sample_joints(name):
        heights = (joints[8::4, 1] - joints[5::4, 1]) / BONE_LENGTHS[1:].sum(1)
        assert "".join(str(int(height > 1 / 3)) for height in heights) == expected


@pytest.mark.parametrize(("name", "fingertip"), [("F/9", 8), ("8", 12), ("7", 16)])
def test_the_thumb_touches_its_finger(name, fingertip):
    for joints in sample_joints(name):
        gaps = np.linalg.norm(joints[8::4] - joints[4], axis=1)
        assert 8 + 4 * gaps.argmin() == fingertip
        assert gaps.min() < 0.25  # decimetres between the bones' ends: about a thumb's width


def test_visible_mask_excludes_occluded_pixels():
    posed = pose_signer(
        make_reference_signer(), make_pose(make_arm("B", (-0.3, 4, 3.5)), make_arm("5", (-0.3, 4, 2.4)))
    )
    camera = Camera(np.eye(3), np.array([0, 4.8, 3]), 15, 3.5, 96, 96)
    result = render_signer(posed, camera, LIGHTING)
    front, behind = result.visible_masks.sum((1, 2)) / result.amodal_masks.sum((1, 2))
    assert front > 0.97
    assert 0.3 < behind < 0.9
    columns, rows = np.rint(camera.project(posed.joints[0, 5:20:4])[:, :2]).astype(int).T
    assert result.amodal_masks[0, rows, columns].all()
