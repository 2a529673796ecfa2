import numpy as np
import pytest

from recipes.assets import demo_clip
from recipes.assets.presenter import make_presenter, pose_presenter
from recipes.assets.reference_scene import make_arm, make_pose
from recipes.render.motion import Keyframe, animate
from recipes.render.raster import compute_vertex_normals
from recipes.render.scene import render_signer
from recipes.render.surfaces import sweep_tube, triangulate_grid


def test_animation_holds_its_keyframes_and_has_no_label_between_handshapes():
    first, second = make_pose(make_arm("A", (-2, 4, 3))), make_pose(make_arm("B", (0, 4, 3)))
    times, poses = zip(*animate([Keyframe(first, 0, 0.5), Keyframe(second, 1, 0.5)], 4, sway=0), strict=True)
    assert times == pytest.approx(np.arange(8) / 4)
    assert [pose.right.shape for pose in poses] == ["A", "A", "", "", "", "", "B", "B"]
    assert [pose.right.wrist[0] for pose in poses[::2]] == pytest.approx([-2, -2, -1, 0])


def test_a_swept_tube_has_its_radius_and_faces_outwards():
    angles = np.linspace(0, 2, 20)
    path = np.column_stack([np.cos(angles), np.sin(angles), angles])
    grid = sweep_tube(path, np.full((20, 12), 0.1), np.array([0.0, 0, 1]))
    offsets = (grid - path[:, None]).reshape(-1, 3)
    normals = compute_vertex_normals(grid.reshape(-1, 3), triangulate_grid(20, 12))
    assert np.linalg.norm(offsets, axis=1) == pytest.approx(0.1)
    assert ((normals * offsets).sum(1) > 0.09).all()


def test_the_presenters_hands_are_in_view_and_in_front_of_the_sweater():
    keyframes = demo_clip.make_demo_keyframes()
    presenter, camera = make_presenter(), demo_clip.CAMERA
    for keyframe in keyframes:
        arms = keyframe.pose.right, keyframe.pose.left
        points = camera.project(pose_presenter(presenter, keyframe.pose).joints)[
            [bool(arm.shape) for arm in arms], :, :2
        ]
        assert ((points > 0) & (points < [camera.width, camera.height])).all()
    symmetric_pose = next(keyframe.pose for keyframe in keyframes if keyframe.pose.left.shape == "5")
    result = render_signer(pose_presenter(presenter, symmetric_pose), camera, demo_clip.LIGHTING)
    assert (result.visible_masks.sum((1, 2)) > 0.97 * result.amodal_masks.sum((1, 2))).all()
