"""The dynamic prior: linear predictors of λ and `p` from the frames already fitted.

There is one predictor for each window length (one or two frames) and for each of several frame
intervals; other intervals are interpolated. Signing is assumed to be time-reversible, so one set
of predictors serves both directions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape.affsam.fitting import DynamicPrior
from handshape.affsam.sicp import WARP_BASIS
from handshape.geometry import get_affine_scale
from handshape.jit import jit_kernel
from handshape.storage.files import load_arrays, save_arrays

FORMAT_KIND, FORMAT_VERSION = "handshape dynamic prior", 1
MAX_INTERVAL_RATIO = 2.0  # limits extrapolation after a dropped frame
MIN_ERROR_DEVIATION = 1e-3


class FitState(NamedTuple):
    """One fitted frame: its time in seconds, λ (N_c,), and the warp (3, 3) from the model to the image."""

    time: float
    coefficients: np.ndarray
    warp: np.ndarray


@jit_kernel
def _pack_state(coefficients: np.ndarray, warp: np.ndarray, unit: float) -> np.ndarray:
    """Return (λ, p̃) (N_c + 6,), up to a constant offset, with `unit` pixels as the unit of length."""
    vector = np.zeros(len(coefficients) + 6)
    for i in range(len(coefficients)):
        vector[i] = coefficients[i]
    for i, j in np.ndindex(6, 6):
        vector[len(coefficients) + i] += WARP_BASIS[i, j] * warp[j % 2, j // 2] / unit
    return vector


@jit_kernel
def _extrapolate_state(
    coefficients: np.ndarray,
    last_warp: np.ndarray,
    earlier_coefficients: np.ndarray,
    earlier_warp: np.ndarray,
    predictor: np.ndarray,
    interval_ratio: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the next λ and warp. `interval_ratio` is the next frame interval divided by the last one."""
    unit = np.sqrt(abs(last_warp[0, 0] * last_warp[1, 1] - last_warp[0, 1] * last_warp[1, 0]))
    state = _pack_state(coefficients, last_warp, unit)
    earlier_state = _pack_state(earlier_coefficients, earlier_warp, unit)
    for i in range(len(state)):
        state[i] = predictor[0, i] * state[i] + predictor[1, i] * (state[i] - earlier_state[i]) * interval_ratio
    warp = np.zeros((3, 3))
    warp[2, 2] = 1
    for i, j in np.ndindex(6, 6):
        warp[j % 2, j // 2] += unit * state[i - 6] * WARP_BASIS[i, j]
    return state[:-6], warp


@dataclass(frozen=True, eq=False)
class Dynamics:
    """Predictors for T frame `intervals`, in seconds.

    `predictors` (T, 2, 3, N_c + 6) holds, by interval and window length, three rows over (λ, p̃): the weight of the
    last value, the weight of the last difference, and the standard deviation of the prediction error.
    """

    intervals: np.ndarray
    predictors: np.ndarray

    @classmethod
    def load(cls, path: Path) -> "Dynamics":
        arrays = load_arrays(path, FORMAT_KIND, FORMAT_VERSION)
        return cls(arrays["intervals"], arrays["table"])

    def save(self, path: Path) -> None:
        save_arrays(path, FORMAT_KIND, FORMAT_VERSION, intervals=self.intervals, table=self.predictors)

    def rescale(self, ratios: np.ndarray) -> "Dynamics":
        """Return the prior for a model whose standard deviations of λ are `ratios` (N_c,) times this one's."""
        predictors = self.predictors.copy()
        predictors[:, :, 2, : len(ratios)] *= ratios
        return Dynamics(self.intervals, predictors)

    @cached_property
    def _get_predictor(self) -> Callable[[float, bool], np.ndarray]:
        """A memoized function from a frame interval and a window length to the predictor (3, N_c + 6)."""

        @lru_cache(256)
        def interpolate_predictor(interval: float, has_two_frames: bool) -> np.ndarray:
            position = float(np.interp(interval, self.intervals, np.arange(len(self.intervals))))
            index = min(int(position), len(self.intervals) - 2)
            lower, upper = self.predictors[index : index + 2, int(has_two_frames)]
            return lower + (position - index) * (upper - lower)

        return interpolate_predictor

    def predict(self, history: Sequence[FitState], time: float) -> DynamicPrior:
        """Return the prior at `time`, from the last one or two states of `history`, which is in fitting order.

        Warps must be those of a right hand: mirror a left hand's image first.
        """
        last, second_last = history[-1], history[-2:][0]
        interval, last_interval = abs(time - last.time), abs(last.time - second_last.time)
        predictor = self._get_predictor(round(interval, 3), last_interval > 0)
        interval_ratio = min(interval / last_interval, MAX_INTERVAL_RATIO) if last_interval else 0.0
        coefficients, warp = _extrapolate_state(
            last.coefficients, last.warp, second_last.coefficients, second_last.warp, predictor, interval_ratio
        )
        return DynamicPrior(coefficients, warp, predictor[2])


def make_kinematic_dynamics(standard_deviations: np.ndarray, velocity_weight: float) -> Dynamics:
    """Return an unlearned prior that holds λ, and extrapolates position with `velocity_weight` times its velocity.

    Its errors have the `standard_deviations` (N_c,) of λ, and one hand size in p̃.
    """
    predictors = np.zeros((2, 2, 3, len(standard_deviations) + 6))
    predictors[:, :, 0] = 1
    predictors[:, 1, 1, -2:] = velocity_weight
    predictors[:, :, 2] = np.concatenate([standard_deviations, np.ones(6)])
    return Dynamics(np.array([0.0, 1.0]), predictors)


def _fit_predictor(triples: np.ndarray, window_length: int) -> np.ndarray:
    """Return the predictor (3, N_c + 6) that least squares gives on states of three frames (N, 3, N_c + 6)."""
    predictor = np.zeros((3, triples.shape[2]))
    component_count = triples.shape[2] - 6
    # A rotation of the image mixes the components of p̃ in pairs, so each pair shares its weights.
    pose_pairs = [[i, i + 1] for i in range(component_count, component_count + 6, 2)]
    for group in [[i] for i in range(component_count)] + pose_pairs:
        second_last, last, current = triples[:, :, group].transpose(1, 0, 2).reshape(3, -1)
        # λ reverts to the mean shape; position and angle have no mean to revert to.
        level = np.zeros_like(last) if group in pose_pairs else last
        inputs = np.column_stack([level, (window_length - 1) * (last - second_last)])
        weights = np.linalg.lstsq(inputs, current - last)[0]
        deviation = np.std(current - last - inputs @ weights) + MIN_ERROR_DEVIATION
        predictor[:, group] = np.array([1 + weights[0], weights[1], deviation])[:, None]
    return predictor


def train_dynamics(sequences: Sequence[Sequence[FitState]], strides: Sequence[int]) -> Dynamics:
    """Learn from right-hand sequences of one nominal frame rate, subsampled by each of `strides`."""
    predictors = []
    for stride in strides:
        windows = [
            window
            for states in sequences
            for window in zip(states, states[stride:], states[2 * stride :], strict=False)
        ]
        triples = np.array(
            [[_pack_state(*state[1:], get_affine_scale(window[1].warp)) for state in window] for window in windows]
        )
        bidirectional = np.concatenate([triples, triples[:, ::-1]])
        predictors.append([_fit_predictor(bidirectional, window_length) for window_length in (1, 2)])
    frame_interval = np.mean([later.time - state.time for states in sequences for state, later in pairwise(states)])
    return Dynamics(frame_interval * np.array(strides), np.array(predictors))
