import numpy as np
import pytest

from handshape.classification.smoothing import LabelSmoother, Observations

LABELS = ["A", "S", "T", "B", ""]
A, S, RELAXED = np.array([[0.9, 0.06, 0.02, 0.01, 0.01], [0.06, 0.9, 0.02, 0.01, 0.01], [0.1, 0.1, 0.05, 0.05, 0.7]])
BLURRED = [0.3, 0.25, 0.1, 0.1, 0.25]
MIN_MARGIN = 0.15


def observe(probabilities, quality=1.0, coefficient=None, velocity=0.0):
    """By default, the fitted shape follows the most probable class."""
    return probabilities, quality, np.argmax(probabilities) if coefficient is None else coefficient, velocity


def stack_observations(frames, rate):
    probabilities, qualities, coefficients, velocities = (np.array(field, float) for field in zip(*frames, strict=True))
    motion = np.column_stack([qualities, probabilities.any(1) / rate, velocities, 0 * velocities])
    return probabilities, coefficients[:, None], motion, np.arange(len(frames)) == 0


def smooth_labels(frames, rate=30, other_frames=None, is_offline=False, height_difference=0.0):
    hands = [stack_observations(hand, rate) for hand in (frames, other_frames or [observe(np.zeros(5))] * len(frames))]
    smoother = LabelSmoother(np.full(5, 0.2), 1, MIN_MARGIN)
    fields = (np.stack(pair, axis=1) for pair in zip(*hands, strict=True))
    observations = Observations(*fields, np.full(len(frames), height_difference))
    decisions, _ = smoother.update(observations, len(frames) if is_offline else None)
    assert ((decisions.labels == -1) | (decisions.labels == decisions.rankings[:, 0])).all()
    np.testing.assert_allclose(decisions.probabilities.sum(1), 1)
    return [LABELS[index] for index in decisions.labels]


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_a_change_of_shape_shows_within_200_ms(rate):
    labels = smooth_labels([observe(A)] * 5 * rate + [observe(S)] * (rate // 5), rate)
    assert (labels[5 * rate - 1], labels[-1]) == ("A", "S")


def test_nearly_tied_frames_do_not_flicker():
    nearly_tied = [observe([0.55, 0.4, 0.05, 0, 0]), observe([0.45, 0.5, 0.05, 0, 0])]
    assert set(smooth_labels([observe(A), *nearly_tied * 40])) == {"A"}


def test_a_margin_below_the_threshold_gives_no_label():
    assert set(smooth_labels([observe([0.5, 0.45, 0.05, 0, 0])] * 30)) == {""}


def test_a_contradiction_changes_the_label_at_once_only_if_the_fit_has_changed():
    held = [observe(A, coefficient=0)] * 60
    assert set(smooth_labels(held + [observe(S, coefficient=0)] * 6)) == {"A"}
    assert smooth_labels(held + [observe(S, coefficient=1)] * 6)[-1] == "S"
    assert smooth_labels(held + [observe(S, coefficient=0)] * 30)[-1] == "S"


def test_the_label_persists_through_an_occlusion():
    assert set(smooth_labels([observe(A)] * 15 + [observe(S, 0.01)] * 60)) == {"A"}


def test_the_label_expires_as_a_blurred_hand_travels():
    assert smooth_labels([observe(A)] * 15 + [observe(BLURRED, 0.05, velocity=6)] * 10)[-1] == ""
    assert set(smooth_labels([observe(A)] * 15 + [observe(BLURRED, 0.05, velocity=0.5)] * 8)) == {"A"}


def test_box_jitter_is_not_travel():
    jitter = [observe(BLURRED, 0.01, velocity=6), observe(BLURRED, 0.01, velocity=-6)]
    assert set(smooth_labels([observe(A)] * 15 + jitter * 15)) == {"A"}


def test_a_moving_hand_is_labelled_like_a_still_one():
    assert set(smooth_labels([observe([0.45, 0.2, 0.15, 0.1, 0.1], velocity=3)] * 10)) == {"A"}


def test_a_relaxed_hand_gets_no_label():
    assert set(smooth_labels([observe(RELAXED)] * 10)) == {""}


def test_offline_smoothing_labels_blurred_frames_from_later_ones():
    frames = [observe(BLURRED, 0.1)] * 5 + [observe(A)] * 10
    assert (smooth_labels(frames)[0], smooth_labels(frames, is_offline=True)[0]) == ("", "A")


@pytest.mark.parametrize(("other_velocity", "height_difference", "expected"), [(-3, 0, "S"), (0, 0, ""), (-3, 6, "")])
def test_only_a_symmetric_hand_resolves_a_tie(other_velocity, height_difference, expected):
    tied, other = [observe([0.46, 0.44, 0.05, 0.05, 0], velocity=3)] * 15, [observe(S, velocity=other_velocity)] * 15
    assert smooth_labels(tied, other_frames=other, height_difference=height_difference)[-1] == expected
