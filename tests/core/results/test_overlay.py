from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handshape import Box, FrameState, Hand, HandshapeError, HandState, Reason, Side
from handshape.results.overlay import HAND_COLORS, Layer, build_overlays, draw_overlays, parse_layers
from handshape.results.overlay_captions import Rectangle, position_captions
from handshape.results.overlay_masks import render_masks

IMAGE_SHAPE = (200, 300, 3)
BLACK_IMAGE = np.zeros(IMAGE_SHAPE, np.uint8)


def make_hand_state(model, side, x, y=100, reason=Reason.CLEAR):
    """Return the mean hand, 30 pixels to the model's unit, at (x, y)."""
    warp = np.array([[30.0 if side is Side.RIGHT else -30.0, 0, x], [0, 30, y], [0, 0, 1]])
    coefficients = np.zeros(len(model.standard_deviations))
    return HandState(side, reason, Hand(Box(x, y, 45), warp, coefficients, 0.0, "S", (), np.zeros(128), 1.0))


def make_frame_state(model, left_x=220, right_x=80, y=100, left_reason=Reason.CLEAR):
    left = make_hand_state(model, Side.LEFT, left_x, y, left_reason)
    return FrameState(0, 0.0, left, make_hand_state(model, Side.RIGHT, right_x, y))


def add_keypoints(hand_state):
    offsets = np.random.default_rng(0).uniform(-12, 12, (21, 3))
    keypoints = np.add(offsets, [*hand_state.hand.box[:2], 0]).astype(np.float32)
    return replace(hand_state, hand=replace(hand_state.hand, keypoints=keypoints))


@pytest.mark.parametrize("layer", Layer)
def test_each_layer_is_built_and_drawn_alone(affsam_model, layer):
    state = make_frame_state(affsam_model)
    state = state._replace(left=add_keypoints(state.left))
    overlay = build_overlays(BLACK_IMAGE, state, affsam_model, layers={layer})[0]
    assert [other for other in Layer if getattr(overlay, other.name.lower())] == [layer]
    assert draw_overlays(BLACK_IMAGE, state, affsam_model, layers={layer})[:, 150:].any()


def test_no_layers_leave_the_image_unchanged(affsam_model):
    assert not draw_overlays(BLACK_IMAGE, make_frame_state(affsam_model), affsam_model, layers=()).any()


def test_missing_keypoints_give_no_skeleton(affsam_model):
    assert not any(
        overlay.skeleton
        for overlay in build_overlays(BLACK_IMAGE, make_frame_state(affsam_model), affsam_model, True, Layer)
    )


def test_hands_outside_the_image_draw_nothing(affsam_model):
    assert not draw_overlays(BLACK_IMAGE, make_frame_state(affsam_model, 900, -400), affsam_model, layers=Layer).any()


def test_layer_names_are_parsed():
    assert parse_layers("Outline, frame") == {Layer.OUTLINE, Layer.AFFINE_FRAME}
    assert parse_layers("all") == set(Layer)
    with pytest.raises(HandshapeError, match="'bones' is not an overlay layer; choose from frame, outline"):
        parse_layers("outline,bones")


@pytest.mark.parametrize(("left_x", "y"), [(220, 100), (100, 100), (100, 15)])
def test_captions_do_not_cover_either_hand(affsam_model, left_x, y):
    state = make_frame_state(affsam_model, left_x, y=y)
    image = draw_overlays(BLACK_IMAGE, state, affsam_model, layers={Layer.CAPTION})
    for side, mask in render_masks(state, BLACK_IMAGE).items():
        assert not image[mask].any()
        assert (image == HAND_COLORS[side]).all(2).sum() > 200


def test_lines_do_not_cross_a_caption(affsam_model):
    state = make_frame_state(affsam_model, 100)
    captions = draw_overlays(BLACK_IMAGE, state, affsam_model, layers={Layer.CAPTION})
    np.testing.assert_array_equal(
        draw_overlays(BLACK_IMAGE, state, affsam_model)[captions.any(2)], captions[captions.any(2)]
    )


@given(st.lists(st.tuples(st.integers(0, 299), st.integers(0, 199), st.integers(5, 120)), min_size=1, max_size=4))
def test_a_caption_is_inside_the_canvas_and_overlaps_nothing(squares):
    hands = [Rectangle(x - radius, y - radius, x + radius, y + radius) for x, y, radius in squares]
    captions = list(filter(None, position_captions(hands, [(60, 16)] * len(hands), Rectangle(0, 0, 300, 200))))
    for index, caption in enumerate(captions):
        assert 0 <= caption.left <= 240
        assert 0 <= caption.top <= 184
        assert not any(map(caption.overlaps, [*hands, *captions[:index]]))


def test_a_caption_is_above_its_hand_if_there_is_room():
    (caption,) = position_captions([Rectangle(100, 80, 140, 120)], [(60, 16)], Rectangle(0, 0, 300, 200))
    assert caption == (90, 60, 150, 76)


def test_visible_masks_are_disjoint_and_the_occluded_hand_loses_the_overlap(affsam_model):
    state = make_frame_state(affsam_model, 95, left_reason=Reason.HAND)
    amodal, visible = (render_masks(state, BLACK_IMAGE, visible_only=flag) for flag in (False, True))
    assert (amodal[Side.LEFT] & amodal[Side.RIGHT]).any()
    np.testing.assert_array_equal(visible[Side.RIGHT], amodal[Side.RIGHT])
    np.testing.assert_array_equal(visible[Side.LEFT], amodal[Side.LEFT] & ~amodal[Side.RIGHT])
    assert amodal[Side.RIGHT].sum() == pytest.approx(30**2, rel=0.15)


def test_several_signers_get_numbered_captions_that_cover_no_hand(affsam_model):
    states = {1: make_frame_state(affsam_model, y=60), 2: make_frame_state(affsam_model, y=120)}
    image, unnumbered = (
        draw_overlays(BLACK_IMAGE, state, affsam_model, layers={Layer.CAPTION}) for state in (states, states[1])
    )
    assert image.any(2).sum() > 2 * unnumbered.any(2).sum()
    assert not any(image[mask].any() for state in states.values() for mask in render_masks(state, BLACK_IMAGE).values())
    assert not draw_overlays(BLACK_IMAGE, {}, affsam_model).any()
