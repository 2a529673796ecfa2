"""The demo clip: the presenter spells HELLO, occludes the face and the other hand, signs, and counts to five."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from handshape.media import Frame
from handshape.media.writer import write_video
from recipes.assets.presenter import make_presenter, pose_presenter
from recipes.assets.reference_scene import SPELLING_POSITION, draw_background, make_arm, make_pose
from recipes.render import poses
from recipes.render.motion import Keyframe, animate
from recipes.render.poses import BodyPose, PalmOrientation
from recipes.render.scene import Camera, Lighting, render_signer
from recipes.render.variants import Vector

FRAME_RATE = 30
WIDTH, HEIGHT = 640, 480
CAMERA = Camera(np.eye(3), np.array([0, 5.85, 1.5]), 16, 6.0, 2 * HEIGHT, 2 * WIDTH)  # supersampled
LIGHTS = [
    [-0.3, 0.35, 0.89, 0.14, 0.13, 0.12, 0.3],  # only the first light casts shadows, so it is dim
    [-0.45, 0.45, 0.77, 0.36, 0.34, 0.32, 0.3],
    [0.6, 0, 0.8, 0.27, 0.28, 0.3, 0.3],
    [0, 0.3, 0.95, 0.52, 0.52, 0.52, 1.2],
]
LIGHTING = Lighting(np.array(LIGHTS), gloss=0.015, ambient_occlusion=0.8, shadow_map_size=288)


def _make_symmetric_pose(shape: str, wrist: Vector, view: PalmOrientation) -> BodyPose:
    arm = make_arm(shape, wrist, view)
    return make_pose(arm, arm)


def _make_spelling_keyframes() -> list[Keyframe]:
    letter_h = make_arm("U/H", (-1.9, 4.8, 2.8), poses.ACROSS)
    letters = [
        replace(letter_h, elbow=poses.solve_elbow(letter_h.wrist, 0.5)),
        make_arm("E", SPELLING_POSITION),
        make_arm("L", SPELLING_POSITION),
        make_arm("L", (-2.6, 4.7, 2.8)),
        make_arm("O/0", SPELLING_POSITION, poses.TURNED),
    ]
    return [Keyframe(make_pose(letter), 0.3 if index else 0.6, 0.65) for index, letter in enumerate(letters)]


def _make_occlusion_keyframes() -> list[Keyframe]:
    """A V passes over the face, then a B passes over the other hand's Y and back."""
    behind = make_arm("Y", (-0.7, 3.9, 2.4))
    return [
        Keyframe(make_pose(make_arm("V/2", (-1.7, 5.7, 2.7))), 0.4, 0.4),
        Keyframe(make_pose(make_arm("V/2", (0.7, 5.7, 2.7))), 1.2, 0.1),
        Keyframe(make_pose(make_arm("B", (-1.7, 3.7, 3.3)), behind), 0.8, 0.6),
        Keyframe(make_pose(make_arm("B", (1.7, 3.5, 3.3)), behind), 1.1, 0.1),
        Keyframe(make_pose(make_arm("B", (-1.7, 3.7, 3.3)), behind), 0.9, 0.3),
    ]


def _make_sign_keyframes() -> list[Keyframe]:
    """The two-handed ASL signs PLAY, MEET and FINISH."""
    twists = [((0.1, 1, 0), (x, 0, -1)) for x in (0.35, -0.45)]
    play = [_make_symmetric_pose("Y", (-1.6, 4.1, 2.9), view) for view in twists]
    meet = [_make_symmetric_pose("1/Z", (x, 4.0, 2.9), ((0, 1, 0.1), (1, 0, 0.6))) for x in (-1.9, -0.62)]
    finish = [
        _make_symmetric_pose("5", (-1.6, 4.1, 2.9), poses.BACK),
        _make_symmetric_pose("5", (-1.9, 4.1, 3.0), ((-0.15, 1, 0.15), (0.25, 0, 1))),
    ]
    return [
        Keyframe(play[0], 0.45, 0.15),
        *(Keyframe(play[index % 2], 0.2, 0.03) for index in range(1, 5)),
        Keyframe(meet[0], 0.45, 0.25),
        Keyframe(meet[1], 0.5, 0.35),
        Keyframe(finish[0], 0.45, 0.25),
        Keyframe(finish[1], 0.35, 0.5),
    ]


def _make_counting_keyframes() -> list[Keyframe]:
    arms = [make_arm(digit, SPELLING_POSITION) for digit in ("1/Z", "V/2", "3", "4", "5")]
    return [Keyframe(make_pose(arm), 0.25 if index else 0.6, 0.5) for index, arm in enumerate(arms)]


def make_demo_keyframes() -> list[Keyframe]:
    rest = make_pose(poses.sample_resting_arm(np.random.default_rng(0)))
    return [
        Keyframe(rest, 0, 0.3),
        *_make_spelling_keyframes(),
        *_make_occlusion_keyframes(),
        *_make_sign_keyframes(),
        *_make_counting_keyframes(),
        Keyframe(rest, 0.6, 0.2),
    ]


def render_demo_frames(timed_poses: Iterable[tuple[float, BodyPose]]) -> Iterator[Frame]:
    """Render the presenter at each time in seconds and pose, with a slow head movement added."""
    presenter, background = make_presenter(), draw_background(HEIGHT, WIDTH)
    for index, (time, pose) in enumerate(timed_poses):
        head_rotation = np.array([0.025, 0.04, 0.035]) * np.sin(time * np.array([1.3, 0.7, 0.9]))
        posed = pose_presenter(presenter, replace(pose, head=head_rotation))
        layer = cv2.resize(render_signer(posed, CAMERA, LIGHTING).image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        yield Frame(cv2.convertScaleAbs(layer[..., :3] + (1 - layer[..., 3:]) * background, alpha=255), index, time)


def write_demo_clip(path: Path, frame_rate: float = FRAME_RATE) -> None:
    write_video(path, render_demo_frames(animate(make_demo_keyframes(), frame_rate)), crf=23)
