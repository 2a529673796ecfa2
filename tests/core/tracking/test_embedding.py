from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from handshape import Settings, Side, open_media, renamed, track, track_frames
from handshape.networks.embedder import Embedder, compute_palm_region
from handshape_resources import DEMO_CLIP_PATH
from recipes.assets.reference_scene import make_arm, make_pose, make_reference_signer, render_frames
from recipes.render.motion import Keyframe
from support import scenes


@pytest.fixture(scope="module")
def moving_hands():
    """Return a clip of a right 5 and a left L that rise and stop, and its joints (frames, 2, 21, 2), right first."""
    low, high = (make_pose(make_arm("5", (-1.9, y, 3.0)), make_arm("L", (-1.9, y, 3.0))) for y in (3.6, 4.6))
    keyframes = [Keyframe(low, 0, 0.2), Keyframe(high, 0.4, 0.6)]
    frames, _, joints = zip(*render_frames(make_reference_signer(0.55), keyframes, 30, 300, 400), strict=True)
    return scenes.RenderedClip(list(frames), {}), np.array(joints)


@pytest.mark.parametrize(("mode", "min_fraction"), [("offline", 0.9), ("live", 0.8)])
def test_keypoints_follow_both_hands(moving_hands, mode, min_fraction):
    clip, joints = moving_hands
    keypoints = np.array([[state.right.hand.keypoints, state.left.hand.keypoints] for state in clip.track(mode)])
    errors = np.linalg.norm(keypoints[..., :2] - joints, axis=3) / np.ptp(joints, axis=2).max(2, keepdims=True)
    assert ((errors < 0.1).mean((0, 2)) >= min_fraction).all()
    assert not keypoints[:, :, 0, 2].any()


@pytest.mark.parametrize("mode", ["offline", "live"])
def test_keypoints_are_steady_on_a_still_hand_in_noisy_video(mode):
    random = np.random.default_rng(0)
    clip = scenes.render_static_shape("L").map_images(
        lambda image, _: (image + random.normal(0, 3, image.shape)).clip(0, 255).astype(np.uint8)
    )
    hands = [state.right.hand for state in clip.track(mode)[10:]]
    steps = np.linalg.norm(np.diff([hand.keypoints[:, :2] for hand in hands], axis=0), axis=2)
    assert steps.mean() < 0.01 * hands[0].box.size


def test_a_still_hand_is_embedded_at_growing_intervals(monkeypatch):
    boxes, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda *arguments: boxes.append(arguments[2]) or embed(*arguments))
    clip = scenes.render_static_shape("L")
    states = clip.track("live")
    hand_count = sum(side.hand is not None for side in states[-1].states)
    assert 3 * hand_count <= len(boxes) <= 6 * hand_count


def test_a_mirrored_image_gives_the_same_descriptor_and_mirrored_keypoints():
    clip, embedder = scenes.render_static_shape("L"), Settings().models.embedder
    image, box = clip.frames[0].picture, clip.boxes[Side.RIGHT][0]
    right = embedder.embed(image, box, Side.RIGHT, 0.2)
    left = embedder.embed(image[:, ::-1].copy(), box._replace(x=scenes.WIDTH - 1 - box.x), Side.LEFT, -0.2)
    assert right.descriptor @ left.descriptor > 0.99
    np.testing.assert_allclose(
        left.keypoints * [-1, 1, 1] + [scenes.WIDTH - 1, 0, 0], right.keypoints, atol=0.03 * box.size
    )


def test_renaming_with_the_same_settings_changes_nothing():
    original = track(DEMO_CLIP_PATH)
    again = renamed(renamed(original, replace(original.settings, shapes="asl")), original.settings)
    assert len(set(original.right["label"])) > 5
    for field in ("label", "guesses", "confidences", "keypoints"):
        np.testing.assert_array_equal(again.hands[field], original.hands[field])


@pytest.mark.parametrize("angle", [0.0, 1.0, -2.5])
def test_the_palm_region_follows_the_keypoints(angle):
    keypoints = np.array([0, *(complex(x, -y) for x in (-20, -10, 0, 10, 20) for y in (40, 60, 70, 80))])
    keypoints = keypoints * np.exp(1j * angle) + (200 + 100j)
    region, region_angle = compute_palm_region(np.column_stack([keypoints.real, keypoints.imag]), 80)
    assert region_angle == pytest.approx(angle)
    assert region.size == pytest.approx(70)  # from the wrist to the thumb's last joint
    assert complex(region.x, region.y) == pytest.approx(-42j * np.exp(1j * angle) + (200 + 100j))


def test_a_hand_of_ambiguous_handedness_does_not_occlude_itself():
    """In the demo's sign PLAY, the back of each Y is also a candidate for the other hand."""
    states = list(track_frames(islice(open_media(DEMO_CLIP_PATH).frames(), 325, 400)))
    assert {state.right.hand.label for state in states if 348 <= state.frame < 380} == {"Y"}
