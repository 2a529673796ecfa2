import numpy as np

from handshape import Settings, Side
from handshape.tracking.scheduling import OFFLINE_POLICY
from handshape.tracking.tracker import HandTracker
from support import scenes


def test_two_pinned_hands_that_touch_get_disjoint_masks():
    clip = scenes.render_crossing_hands()
    distances = [left.normalized_distance(right) for left, right in zip(*map(clip.boxes.get, Side), strict=True)]
    index = int(np.argmin(np.abs(np.array(distances[:25]) - 0.35)))
    pins = {side: clip.boxes[side][index] for side in Side}
    hands = HandTracker(Settings(), OFFLINE_POLICY).step(clip.frames[index], pins).hands
    left, right = (hands[side].candidate.segmentation for side in Side)
    assert {side: hand.box for side, hand in hands.items()} == pins
    assert left.compute_mask_overlap(right) < 0.03
    assert min(left.visible_mask.sum(), right.visible_mask.sum()) > 100
