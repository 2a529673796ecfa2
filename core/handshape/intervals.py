"""Intervals of consecutive indices."""

import numpy as np
from numpy.typing import ArrayLike


def find_true_intervals(flags: ArrayLike) -> np.ndarray:
    """Return (n, 2): the start and exclusive stop index of each run of true values in the vector `flags`."""
    return np.flatnonzero(np.diff(np.asarray(flags, bool), prepend=False, append=False)).reshape(-1, 2)


def find_true_runs(flags: ArrayLike) -> list[range]:
    """Return the intervals of `find_true_intervals` as ranges."""
    return [range(start, stop) for start, stop in find_true_intervals(flags).tolist()]
