import cv2
import numpy as np
import pytest

from handshape import Frame, Settings, Side
from handshape.networks.segmenter import Segmenter
from handshape.tracking.scheduling import LIVE_POLICY
from handshape.tracking.template_matching import HandTemplate
from handshape.tracking.tracker import HandTracker
from support import scenes

FRAME_SECONDS = 1 / 30


def translate_image(image, dx, dy):
    matrix = np.array([[1, 0, dx], [0, 1, dy]], float)
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def make_template(side):
    """Return an image of an L of `side`, the hand's box, and its template after one frame."""
    clip = scenes.render_static_shape("L")
    image, box = clip.frames[0].picture, clip.boxes[Side.RIGHT][0]
    if side is Side.LEFT:
        image, box = image[:, ::-1].copy(), box._replace(x=scenes.WIDTH - 1 - box.x)
    segmentation = Settings().models.segmenter.segment(image, box, side)
    return image, box, HandTemplate.from_segmentation(image, segmentation).add_age(FRAME_SECONDS)


@pytest.mark.parametrize("side", Side)
def test_a_translation_is_recovered(side):
    image, (x, y, size), template = make_template(side)
    dx, dy = 0.17 * size, -0.09 * size
    moved = translate_image(image, dx, dy)
    assert template.is_unchanged_at(image, x, y)
    assert not template.is_unchanged_at(moved, x, y)
    assert template.find_match(moved, x, y) == pytest.approx((x + dx, y + dy), abs=0.02 * size)


def test_a_distant_hand_an_occluded_hand_and_an_old_template_do_not_match():
    image, (x, y, size), template = make_template(Side.RIGHT)
    occluded = cv2.circle(image.copy(), (round(x), round(y)), round(size / 3), (20, 20, 20), cv2.FILLED)
    assert template.find_match(translate_image(image, 0.6 * size, 0), x, y) is None
    assert template.find_match(occluded, x, y) is None
    assert template.add_age(0.3).find_match(image, x, y) is None


def test_a_translating_hand_is_followed_with_few_segmentations(monkeypatch):
    image, box, _ = make_template(Side.RIGHT)
    sides, segment, step = [], Segmenter.segment, 0.04 * box.size
    tracker = HandTracker(Settings(), LIVE_POLICY)
    first_box = tracker.step(Frame(image)).hands[Side.RIGHT].box
    monkeypatch.setattr(Segmenter, "segment", lambda *arguments: sides.append(arguments[3]) or segment(*arguments))
    for index in range(1, 16):
        frame = Frame(translate_image(image, index * step, 0), index, index * FRAME_SECONDS)
        hand = tracker.step(frame).hands[Side.RIGHT]
        assert hand.box.normalized_distance(first_box.translate(index * step, 0)) < 0.1
    assert 2 <= sides.count(Side.RIGHT) <= 6
