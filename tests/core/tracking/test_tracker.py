"""The tracker on rendered clips: each test is a common failure mode of hand trackers."""

import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from handshape import Box, Frame, Reason, Settings, Side, Status, track_frames
from handshape.geometry import get_affine_scale
from handshape.tracking import embedding, labeling, offline
from handshape.tracking.hand_fitting import predict_hand
from handshape.tracking.occlusion import estimate_forearm_boxes, separate_boxes
from handshape.tracking.scheduling import LIVE_POLICY
from handshape.tracking.tracker import HandTracker
from recipes.assets.reference_scene import SPELLING_POSITION, make_arm, make_pose
from recipes.render.motion import Keyframe
from support import scenes
from support.scenes import get_labels

both_modes = pytest.mark.parametrize("mode", ["offline", "live"])


def iter_noisy_copies(frame, count):
    noise = np.random.default_rng(0).normal(0, 4, (2 * scenes.HEIGHT, 2 * scenes.WIDTH, 3)).astype(np.float32)
    corners = np.random.default_rng(1).integers(scenes.HEIGHT, size=(count, 2))
    for index, (top, left) in enumerate(corners):
        noise_patch = noise[top : top + scenes.HEIGHT, left : left + scenes.WIDTH]
        yield Frame(cv2.add(frame.picture, noise_patch, dtype=cv2.CV_8U), index, index / 30)


@both_modes
def test_a_still_hand_neither_drifts_nor_jitters_nor_flickers(mode):
    hands = [
        state.right.hand
        for state in track_frames(iter_noisy_copies(scenes.render_static_shape("L").frames[0], 1000), mode)
    ]
    assert {hand.label for hand in hands} == {"L"}
    boxes = np.array([hand.box for hand in hands])
    fits = np.array([(*hand.warp[:2, 2], get_affine_scale(hand.warp)) for hand in hands])
    for series in (boxes, fits):
        first, last = series[:20].mean(0), series[-20:].mean(0)
        assert np.hypot(*(last - first)[:2]) < 0.03 * boxes[0, 2]
        assert abs(last[2] / first[2] - 1) < 0.03
        assert series[:, :2].std(0).max() < 1


@both_modes
def test_a_new_shape_is_classified_within_200_ms(mode):
    keyframes = [
        Keyframe(make_pose(make_arm("L", SPELLING_POSITION)), 0, 1.0),
        Keyframe(make_pose(make_arm("W/6", SPELLING_POSITION)), 0, 0.5),
    ]
    labels = get_labels(scenes.render_clip(keyframes).track(mode))
    assert (set(labels[:24]), set(labels[36:])) == ({"L"}, {"W/6"})


@both_modes
@pytest.mark.parametrize("darkness", [0, 0.5, 1])
def test_a_hand_of_any_tone_is_tracked_across_the_face(mode, darkness):
    clip = scenes.render_hand_over_face(darkness)
    states = clip.track(mode, Settings(shapes="asl"))
    assert clip.compute_errors(states, Side.RIGHT).max() < 0.3
    assert set(get_labels(states)) == {"V/2"}
    assert set(get_labels(states, Side.LEFT)) == {None}


def subsample_unevenly(clip):
    indices = np.cumsum(np.resize([1, 1, 6, 2, 4], 55))
    return scenes.RenderedClip(
        [clip.frames[n] for n in indices], {side: [clip.boxes[side][n] for n in indices] for side in Side}
    )


@both_modes
@pytest.mark.parametrize("rate", [10, 30, 60, "uneven"])
def test_crossing_hands_keep_their_sides_and_labels(mode, rate):
    clip = (
        subsample_unevenly(scenes.render_crossing_hands(60)) if rate == "uneven" else scenes.render_crossing_hands(rate)
    )
    states = clip.track(mode)
    errors = np.array([clip.compute_errors(states, side) for side in Side])
    assert errors.max() < (1 if rate == "uneven" else 0.6)
    are_apart = np.array(list(map(Box.normalized_distance, clip.boxes[Side.LEFT], clip.boxes[Side.RIGHT]))) > 0.8
    assert errors[:, are_apart].max() < 0.3
    assert Reason.HAND in {state.left.reason for state in states}
    assert (states[0].left.status, states[-1].left.status) == (Status.TRACKED, Status.TRACKED)
    assert (get_labels(states)[-1], get_labels(states, Side.LEFT)[-1]) == ("B", "Y")


def test_only_an_occluded_hand_has_a_forearm_box():
    settings = Settings()
    forearm_offsets = {}
    for step in map(HandTracker(settings, LIVE_POLICY).step, scenes.render_crossing_hands().frames):
        forearms = estimate_forearm_boxes(
            {side: predict_hand(hand, step.time, settings) for side, hand in step.hands.items()}
        )
        if Side.LEFT in forearms:
            forearm_offsets[step.frame] = np.subtract(forearms[Side.LEFT][:2], step.hands[Side.LEFT].box[:2])
    assert min(forearm_offsets) > 12
    assert (np.median(list(forearm_offsets.values()), axis=0) > 0).all()  # below the upright hand, and towards its side


@both_modes
def test_a_label_outlasts_a_hand_that_comes_to_rest_in_front(mode):
    behind = make_arm("V/2", (-0.4, 4.1, 2.5))
    apart, over = (make_pose(make_arm("5", (x, 3.9, 3.3)), behind) for x in (-2.0, -0.1))
    states = scenes.render_clip([Keyframe(apart, 0, 0.4), Keyframe(over, 0.4, 1.0)]).track(mode)
    assert states[-1].left.reason is Reason.HAND
    assert set(get_labels(states, Side.LEFT)) == {"V/2"}


def test_offline_quality_drops_before_an_occlusion_is_detected(monkeypatch):
    # Live mode uses the distilled network earlier, and that lowers the quality without any occlusion.
    monkeypatch.setattr(embedding, "EMBEDDING_PARAMETERS", replace(embedding.EMBEDDING_PARAMETERS, distilled_weight=1))
    behind = make_arm("V/2", (-0.4, 4.1, 2.5))
    apart, over = (make_pose(make_arm("5", (x, 3.9, 3.3)), behind) for x in (-2.0, -0.1))
    clip = scenes.render_clip([Keyframe(apart, 0, 0.6), Keyframe(over, 0.3, 0.4)])
    live, offline = (np.array([state.left.hand.clarity for state in clip.track(mode)]) for mode in ("live", "offline"))
    assert offline[0] > 0.8
    assert (offline < 0.5).argmax() < (live < 0.5).argmax()


def test_two_hands_at_one_position_are_separated_towards_their_arms():
    hand = HandTracker(Settings(), LIVE_POLICY).step(scenes.render_static_shape("B").frames[0]).hands[Side.RIGHT]
    left = replace(
        hand, candidate=replace(hand.candidate, segmentation=replace(hand.candidate.segmentation, side=Side.LEFT))
    )
    assert separate_boxes(left, hand).x - separate_boxes(hand, left).x == pytest.approx(0.4 * hand.box.size)
    assert (
        separate_boxes(hand, None)
        == separate_boxes(replace(hand, candidate=replace(hand.candidate, pinned=True)), left)
        == hand.box
    )


def test_the_hand_behind_is_displaced_further_than_the_one_in_front():
    front = HandTracker(Settings(), LIVE_POLICY).step(scenes.render_static_shape("B").frames[0]).hands[Side.RIGHT]
    weak = replace(front.candidate.segmentation, side=Side.LEFT, presence_logit=0.0, handedness_logit=0.0)
    behind = replace(front, candidate=replace(front.candidate, segmentation=weak))
    assert (
        separate_boxes(behind, front).normalized_distance(front.box)
        > 2 * separate_boxes(front, behind).normalized_distance(front.box)
        > 0
    )


def test_a_mirrored_recording_gives_the_same_hands_once_declared():
    clip = scenes.render_crossing_hands()
    flipped = clip.map_images(lambda image, _: image[:, ::-1])
    plain, declared = clip.track()[5], flipped.track(settings=Settings(mirrored=True))[5]
    for state, mirrored_state in zip(plain.states, declared.states, strict=True):
        assert state.hand.label == mirrored_state.hand.label
        assert scenes.WIDTH - 1 - mirrored_state.hand.box.x == pytest.approx(state.hand.box.x, abs=3)
    assert flipped.track()[5].left.hand.label == plain.right.hand.label


@both_modes
def test_a_hand_that_leaves_is_truncated_then_absent_and_returns_as_itself(mode):
    here, away = make_pose(make_arm("5", SPELLING_POSITION)), make_pose(make_arm("5", (-5.6, 4.7, 2.8)))
    clip = scenes.render_clip([Keyframe(here, 0, 0.2), Keyframe(away, 0.8, 0.4), Keyframe(here, 0.8, 0.3)])
    states = clip.track(mode)
    outside_indices = [n for n, box in enumerate(clip.boxes[Side.RIGHT]) if box.x < 0]
    assert {states[n].right.reason for n in outside_indices[3:-1]} == {Reason.NOT_FOUND}
    assert Reason.EDGE in {state.right.reason for state in states[: outside_indices[0]]}
    assert clip.compute_errors(states, Side.RIGHT)[outside_indices[-1] + 8 :].max() < 0.3
    assert {state.left.status for state in states} == {Status.ABSENT}


LIGHTING_TRANSFORMS = {
    "dimmed and warmed mid-clip": lambda image, n: image if n < 15 else (image * [0.55, 0.45, 0.33]).astype(np.uint8),
    "blue gloves": lambda image, _: image[..., ::-1],
    "dark room": lambda image, _: image // 6,
    "glare": lambda image, _: cv2.convertScaleAbs(image, alpha=1.1, beta=50),
    "grey": lambda image, _: cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB),
}


@pytest.mark.parametrize("light", LIGHTING_TRANSFORMS)
def test_light_and_colour_do_not_matter(light):
    clip = scenes.render_static_shape("Y").map_images(LIGHTING_TRANSFORMS[light])
    states = clip.track("live")
    assert clip.compute_errors(states, Side.RIGHT).max() < 0.3
    assert set(get_labels(states)) == {"Y"}


def render_dim_shot(shift=60):
    return scenes.render_static_shape("Y").map_images(lambda image, _: np.roll(image[:, ::-1] // 2, shift, axis=1))


@both_modes
def test_a_cut_resets_the_tracker(mode):
    first, second = scenes.render_static_shape("L").frames, render_dim_shot().frames
    states = list(
        track_frames([*first, *(Frame(frame.picture, 30 + frame.index, 1 + frame.time) for frame in second)], mode)
    )
    assert (get_labels(states[:30]), get_labels(states[:30], Side.LEFT)) == (["L"] * 30, [None] * 30)
    assert (states[30].right.hand, states[30].left.hand.label) == (None, "Y")
    alone = render_dim_shot().track(mode)
    assert [get_labels(states[30:], side) for side in Side] == [get_labels(alone, side) for side in Side]


@both_modes
@pytest.mark.parametrize("shift", [0, 15, 30, 45, 60, 75, 90, 105, 120])
def test_a_dim_shelf_of_books_is_no_hand(mode, shift):
    assert set(get_labels(render_dim_shot(shift).track(mode))) == {None}


@both_modes
def test_black_bars_do_not_change_the_track(mode):
    clip = scenes.render_hand_over_face()
    letterboxed = clip.map_images(lambda image, _: np.pad(image, [(400, 420), (60, 50), (0, 0)]))
    plain_boxes, shifted_boxes = (
        np.array([state.right.hand.box for state in item.track(mode)]) for item in (clip, letterboxed)
    )
    np.testing.assert_allclose(shifted_boxes - [60, 400, 0], plain_boxes, atol=1)


@both_modes
@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (700, 3), (240, 320)])
def test_images_without_hands_have_none(mode, shape):
    images = [np.zeros((*shape, 3), np.uint8), np.random.default_rng(0).integers(0, 255, (*shape, 3), np.uint8)]
    states = list(track_frames([Frame(images[n // 3], n, n / 30) for n in range(6)], mode))
    assert [hand_state.reason for state in states for hand_state in state.states] == [Reason.NOT_FOUND] * 12


def test_offline_memory_does_not_grow_with_the_video(monkeypatch):
    monkeypatch.setattr(offline, "PARAMETERS", replace(offline.PARAMETERS, window_frames=24, lookahead_frames=8))
    monkeypatch.setattr(labeling, "BATCH_FRAMES", 16)
    monkeypatch.setattr(labeling, "LOOKAHEAD_FRAMES", 8)
    frame, peaks = scenes.render_static_shape("L").frames[0], []
    for count in (2, 50, 300):
        tracemalloc.start()
        frames = (replace(frame, index=n, time=n / 30) for n in range(count))
        assert [(state.frame, state.right.hand.label) for state in track_frames(frames)] == [
            (n, "L") for n in range(count)
        ]
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_live_states_do_not_depend_on_later_frames():
    clip = scenes.render_crossing_hands()
    early, whole = list(track_frames(clip.frames[:25], "live")), clip.track("live")
    assert [state.left.hand.box for state in early] == [state.left.hand.box for state in whole[:25]]
