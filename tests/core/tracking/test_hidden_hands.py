"""Block matching, the gate and the carrying of hands that have no candidate."""

import cv2
import numpy as np
import pytest

from handshape import Box, Settings, Side, Status
from handshape.geometry import Region
from handshape.tracking.block_matching import MotionImage, match_block
from handshape.tracking.offline import OfflineRefiner
from handshape.tracking.scheduling import OFFLINE_POLICY
from handshape.tracking.tracker import HandTracker
from recipes.assets.reference_scene import make_arm, make_pose
from recipes.render.motion import Keyframe
from support import scenes

BOX, HIDDEN_FRAMES = Box(100, 100, 40), range(9, 19)


def make_texture(seed):
    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (25, 25, 3), np.uint8), (200, 200))


def make_motion_image(time, step, center=(100, 100)):
    """A textured disc, displaced from `center` by `step`, on a static textured background."""
    mask = cv2.circle(np.zeros((200, 200), np.uint8), center, 20, 1, cv2.FILLED)
    shifted = (np.roll(layer, (int(step.imag), int(step.real)), (0, 1)) for layer in (make_texture(1), mask))
    pixels = cv2.resize(cv2.copyTo(*shifted, make_texture(0)), (100, 100), interpolation=cv2.INTER_AREA)
    return MotionImage(time, pixels, Region(0, 0, 200, 200))


@pytest.mark.parametrize("step", [0j, 8 + 0j, -4 + 12j])
@pytest.mark.parametrize("interval", [1 / 30, -1 / 15])
def test_block_matching_follows_the_moving_layer_and_not_the_background(step, interval):
    match = match_block(make_motion_image(0, 0j), make_motion_image(interval, step), BOX, 0j, None)
    assert abs(match.step - step) < 1.5


def test_block_matching_keeps_the_expected_step_in_a_uniform_image():
    before, after = (MotionImage(time, np.zeros((72, 72, 3), np.uint8), Region(0, 0, 200, 200)) for time in (0, 0.03))
    assert match_block(before, after, BOX, 3 - 2j, None) == pytest.approx((3 - 2j, 0))


def test_block_matching_ignores_the_other_hand():
    before, after = (make_motion_image(time, step, (112, 100)) for time, step in [(0, 0j), (1 / 30, 8j)])
    assert abs(match_block(before, after, BOX, 0j, None).step) > 6
    assert abs(match_block(before, after, BOX, 0j, Box(112, 100, 40)).step) < 2


@pytest.fixture(scope="module")
def moving_clip():
    start, end = (make_pose(make_arm("L", (x, 4.2, 3.0))) for x in (-2.2, -0.9))
    return scenes.render_clip([Keyframe(start, 0, 0.2), Keyframe(end, 0.5, 0.3)])


def hide_hand(clip, indices):
    def draw_disc(image, index):
        x, y, size = clip.boxes[Side.RIGHT][index]
        disc = cv2.circle(image.copy(), (round(x), round(y)), round(0.65 * size), (90, 120, 90), cv2.FILLED)
        return disc if index in indices else image

    return clip.map_images(draw_disc)


@pytest.mark.parametrize("mode", ["offline", "live"])
@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_hidden_moving_hand_is_followed_with_its_keypoints(moving_clip, mode, is_mirrored):
    def track_hands(clip):
        clip = clip.map_images(lambda image, _: image[:, ::-1] if is_mirrored else image)
        states = clip.track(mode, Settings(mirrored=is_mirrored))
        return [states[index].right for index in HIDDEN_FRAMES]

    clear, hidden = track_hands(moving_clip), track_hands(hide_hand(moving_clip, HIDDEN_FRAMES))
    assert clear[0].hand.box.normalized_distance(clear[-1].hand.box) > 0.6
    for expected, state in zip(clear, hidden, strict=True):
        assert state.status is Status.OCCLUDED
        assert state.hand.box.normalized_distance(expected.hand.box) < 0.25
        errors = np.linalg.norm((state.hand.keypoints - expected.hand.keypoints)[:, :2], axis=1)
        assert errors.mean() < 0.3 * expected.hand.box.size


@pytest.mark.parametrize("mode", ["offline", "live"])
def test_a_hand_that_never_reappears_is_absent_after_the_timeout(mode):
    clip = scenes.render_static_shape("L")
    x, y, size = clip.boxes[Side.RIGHT][0]
    corners = (round(x - size), round(y - size)), (round(x + size), scenes.HEIGHT)
    covered = cv2.rectangle(clip.frames[0].picture.copy(), *corners, (90, 120, 90), cv2.FILLED)
    states = clip.map_images(lambda image, index: covered if index >= 8 else image).track(mode)
    assert states[7].right.status is Status.TRACKED
    assert {state.right.status for state in states[24:]} == {Status.ABSENT}


def test_offline_mode_recovers_a_hand_that_starts_behind_the_other():
    behind = make_arm("S", (-0.1, 4.0, 2.5))
    over, apart = (make_pose(make_arm("B", (x, 3.9, 3.3)), behind) for x in (0.1, -2.0))
    clip = scenes.render_clip([Keyframe(over, 0, 0.3), Keyframe(apart, 0.4, 0.3)])
    assert clip.compute_errors(clip.track("offline"), Side.LEFT).max() < 0.6


def test_a_hand_that_is_pinned_as_absent_is_not_carried(moving_clip):
    tracker, refiner = HandTracker(Settings(), OFFLINE_POLICY), OfflineRefiner(Settings())
    causal = [
        tracker.step(frame, {Side.RIGHT: None} if frame.index in HIDDEN_FRAMES else None)
        for frame in moving_clip.frames
    ]
    for frame in causal:
        refiner.push(frame)
    for frames in (causal, refiner.flush().frames):
        assert not any(Side.RIGHT in frames[index].hands for index in HIDDEN_FRAMES)
        assert Side.RIGHT in frames[HIDDEN_FRAMES.start - 1].hands
