import numpy as np
import pytest

from handshape.annotation.kappa import estimate_kappa

PAIRS = [("y", "y")] * 20 + [("y", "n")] * 5 + [("n", "y")] * 10 + [("n", "n")] * 15


def test_kappa_matches_textbook_values():
    assert estimate_kappa(PAIRS) == pytest.approx((0.4, 0.151, 0.649), abs=1e-3)
    assert estimate_kappa([("y", "n"), ("n", "y")] * 3).value == -1
    assert estimate_kappa([("y", "y"), ("n", "n")]) == (1, None, None)
    assert estimate_kappa([("y", "y")] * 9) is estimate_kappa([]) is None


def test_repeating_each_label_within_its_sign_does_not_narrow_the_interval():
    assert estimate_kappa(PAIRS * 4, list(range(50)) * 4) == pytest.approx(estimate_kappa(PAIRS))


def test_the_interval_covers_the_true_kappa_in_95_percent_of_samples():
    rng, covered_count = np.random.default_rng(0), 0
    for _ in range(300):
        first, other = rng.choice(4, (2, 150), p=[0.5, 0.3, 0.1, 0.1])
        second = np.where(rng.random(150) < 0.6, first, other)  # the true kappa is the probability of copying
        kappa = estimate_kappa(list(zip(first.tolist(), second.tolist(), strict=True)))
        covered_count += kappa.lower < 0.6 < kappa.upper
    assert 0.91 < covered_count / 300 < 0.98
