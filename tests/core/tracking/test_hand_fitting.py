from dataclasses import replace

import cv2
import numpy as np
import pytest

from handshape import Settings, Side, Status
from handshape.config.fitting_parameters import NULL_FITTER, FittingParameters, SmoothingParameters
from handshape.tracking.scheduling import OFFLINE_POLICY
from handshape.tracking.tracker import HandTracker
from handshape.tracking.trajectory_smoothing import smooth_series, smooth_trajectories
from support import scenes

HIDDEN_FRAMES = range(8, 12)


@pytest.fixture(scope="module")
def clip():
    return scenes.render_static_shape("L", seconds=0.5)


def track_hands(clip, parameters):
    return [frame.hands for frame in map(HandTracker(Settings(fitting=parameters), OFFLINE_POLICY).step, clip.frames)]


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_the_box_stays_on_a_hand_that_is_briefly_hidden(clip, is_mirrored):
    x, y, size = clip.boxes[Side.RIGHT][0]

    def hide_hand(image, index):
        if index in HIDDEN_FRAMES:
            image = cv2.circle(image.copy(), (round(x), round(y)), round(0.65 * size), (90, 120, 90), cv2.FILLED)
        return image[:, ::-1] if is_mirrored else image

    states = clip.map_images(hide_hand).track("live", Settings(mirrored=is_mirrored))
    before = states[HIDDEN_FRAMES.start - 1].right.hand.box
    for index in HIDDEN_FRAMES[:2]:
        assert states[index].right.status is Status.OCCLUDED
        assert states[index].right.hand.box.box_distance(before) < 0.1
    assert states[-1].right.status is Status.TRACKED


def test_the_null_fitter_reports_the_candidates_unchanged(clip):
    for hands in track_hands(clip, NULL_FITTER):
        assert hands[Side.RIGHT].box == hands[Side.RIGHT].candidate.box
        assert not hands[Side.RIGHT].fit_history[-1].coefficients.any()


@pytest.mark.parametrize("frame_rate", [15, 60])
def test_smoothing_bridges_frames_of_low_weight_and_keeps_the_others(frame_rate):
    times = np.arange(frame_rate) / frame_rate
    expected, is_hidden = np.sin(3 * times)[:, None], (times > 0.2) & (times < 0.45)
    values, weights = expected + is_hidden[:, None], np.where(is_hidden, 1e-4, 1e3)
    errors = abs(smooth_series(times, values, weights, SmoothingParameters()) - expected)
    assert errors[is_hidden].max() < 0.05
    assert errors[~is_hidden].max() < 1e-3


@pytest.mark.parametrize("is_pinned", [False, True])
def test_an_uncertain_outlier_is_moved_back_unless_it_is_pinned(clip, is_pinned):
    frames = list(map(HandTracker(Settings(), OFFLINE_POLICY).step, clip.frames))
    earlier, hand = (frame.hands[Side.RIGHT] for frame in frames[6:8])
    segmentation = replace(hand.candidate.segmentation, presence_logit=-3.0)
    candidate = replace(hand.candidate, segmentation=segmentation, pinned=is_pinned)
    outlier = frames[7].hands[Side.RIGHT] = replace(hand, candidate=candidate, box=hand.box.translate(40, 0))
    smooth_trajectories(frames, FittingParameters())
    assert frames[7].hands[Side.RIGHT].box.box_distance((outlier if is_pinned else hand).box) < 0.03
    assert frames[6].hands[Side.RIGHT] is earlier
