from pathlib import Path

import numpy as np
import pytest

from recipes.assets.reference_scene import SPELLING_POSITION, make_arm, make_pose, make_reference_signer
from recipes.calibration.sign_dictionary import PopSignClip
from recipes.pose import real_crops
from recipes.pose.classes import CLASS_NAMES, compute_lexical_frequencies, get_asl_lex_mask
from recipes.pose.records import STORED_SCALE, STORED_SIZE, Source, compute_palm_axis
from recipes.pose.renders import render_crop
from recipes.pose.tracks import DETECTION_RECORD

IMAGE_HEIGHT, FRAME_COUNT = 200, 45


def make_detections(is_left=False, top=60):
    """A hand that rises for 10 frames, is held at y = `top` for 25, and falls for 10."""
    heights = np.interp(np.arange(FRAME_COUNT), [0, 10, 34, 44], [IMAGE_HEIGHT, top, top, IMAGE_HEIGHT])
    return np.array(
        [(index, index / 30, is_left, (100, y, 30), 0) for index, y in enumerate(heights)], DETECTION_RECORD
    )


def make_clip(signer="s1", sign_type="OneHanded", handshape_changes="0"):
    return PopSignClip(Path("clip.mp4"), signer, "PLAY", ["y"], handshape_changes, sign_type)


def test_an_asl_lex_code_selects_every_class_that_it_covers():
    assert [CLASS_NAMES[index] for index in np.flatnonzero(get_asl_lex_mask(["a"]))] == ["A", "open A"]
    assert not get_asl_lex_mask([]).any()


def test_lexical_frequencies_are_a_distribution_over_the_shapes():
    *frequencies, background = compute_lexical_frequencies()
    assert (sum(frequencies), background) == (pytest.approx(1), 0)
    assert frequencies[CLASS_NAMES.index("open B")] > frequencies[CLASS_NAMES.index("M")] > 0


@pytest.mark.parametrize("is_left", [False, True])
def test_a_crop_is_upright_and_shows_a_right_hand(is_left):
    image = np.zeros((200, 200, 3), np.uint8)
    image[98:103, 118:123, 0] = 255  # in the direction of the fingers
    image[108:113, 98:103, 1] = 255  # 90 degrees clockwise from them
    crop, angle = real_crops.cut_crop(image, np.array([100, 100, 40.0]), np.pi / 2, is_left)
    red, green = (np.argwhere(crop[..., channel] > 127).mean(0) - (STORED_SIZE - 1) / 2 for channel in (0, 1))
    pixels_per_hand, sign = STORED_SIZE / STORED_SCALE, -1 if is_left else 1
    assert red == pytest.approx([-pixels_per_hand / 2, 0], abs=1)
    assert green == pytest.approx([0, sign * pixels_per_hand / 4], abs=1)
    assert angle == sign * np.pi / 2


def test_a_stroke_excludes_the_preparation_and_the_retraction():
    frames = np.flatnonzero(real_crops.find_stroke_frames(make_detections(), IMAGE_HEIGHT))
    assert frames.tolist() == list(range(11, 31))


@pytest.mark.parametrize(
    ("sign_type", "expected"), [("SymmetricalOrAlternating", [False, True]), ("AsymmetricalDifferentHandshape", [True])]
)
def test_the_nondominant_hand_is_labeled_only_if_it_shares_the_handshape(sign_type, expected):
    detections = np.concatenate([make_detections(top=130), make_detections(is_left=True)])
    hands = real_crops.iter_labeled_hands(detections, make_clip(sign_type=sign_type), IMAGE_HEIGHT)
    assert [detections["is_left"][stroke[0]] for _, stroke in hands] == expected


@pytest.mark.parametrize(("signer", "is_trained_on"), [("s1", True), (real_crops.HELD_OUT_SIGNER, False)])
def test_strokes_get_weak_labels_and_the_held_out_signer_has_no_weight(signer, is_trained_on):
    images = [np.zeros((IMAGE_HEIGHT, 200, 3), np.uint8)] * FRAME_COUNT
    records = real_crops.cut_video_crops(images, make_detections(), make_clip(signer), 0)
    strokes = records[records["source"] == Source.LABELED_STROKE]
    assert len(strokes) == 7
    assert (strokes["candidates"] == get_asl_lex_mask(["y"])).all()
    assert records["weight"][records["source"] != Source.BACKGROUND].any() == is_trained_on


def test_a_rendered_crop_is_upright_with_keypoints_on_the_hand():
    pose = make_pose(make_arm("5", SPELLING_POSITION, ((0.7, 0.7, 0), (0, 0, 1))))
    image, angle, keypoints, class_index, _, _ = render_crop(
        make_reference_signer(), pose, True, np.random.default_rng(0)
    )
    x, y, _ = compute_palm_axis(keypoints)
    columns, rows = np.rint((keypoints[:, :2] / STORED_SCALE + 0.5) * STORED_SIZE - 0.5).astype(int).T
    assert CLASS_NAMES[class_index] == "5"
    assert angle == pytest.approx(np.pi / 4, abs=0.3)
    assert abs(x) < -0.25 * y
    assert np.mean(image[rows, columns, 3] > 127) > 0.9
