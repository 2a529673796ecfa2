"""Causal sign recognition: the offline analysis, run on a buffer of recent frames whenever a sign may have ended."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.results.state import FrameState
from handshape.results.track import Track, states_to_arrays
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.dictionary import SignDictionary
from handshape.signs.entries import SignEntry, collect_crops, extract_hand_image
from handshape.signs.frames import SignFrames
from handshape.signs.model import Sign, SignHand
from handshape.signs.segmentation import Stroke


@dataclass(frozen=True)
class LiveParameters:
    """Durations in seconds."""

    buffer_seconds: float = 8.0
    context_seconds: float = 1.5  # kept before the current run, for the rest position and the face
    check_interval: float = 0.15
    moving_check_interval: float = 0.6
    min_moving_displacement: float = 0.05  # hand sizes per frame
    min_rest_seconds: float = 0.28
    max_latency: float = 4.5  # after which continuous signing is reported without waiting for a rest


LIVE_PARAMETERS = LiveParameters()

HandImages = list[np.ndarray | None]


def _shift_range(frames: range, indices: list[int]) -> range:
    return range(indices[frames.start], indices[frames.stop - 1] + 1)


def _shift_hand(hand: SignHand, indices: list[int], frames: range) -> SignHand:
    """Return `hand` with the frame numbers `indices`, which may skip dropped frames, in place of buffer indices."""
    start, end = (
        replace(estimate, frames=_shift_range(estimate.frames, indices), key_frame=indices[estimate.key_frame])
        for estimate in (hand.start, hand.end)
    )
    known = indices[frames.start : frames.stop]
    trajectory = np.column_stack([np.interp(_shift_range(frames, indices), known, axis) for axis in hand.trajectory.T])
    return SignHand(hand.side, start, end, trajectory)


class LiveSignRecognizer:
    """Reports each sign once, from past frames only. For one thread.

    `settings` and `dictionary` may be reassigned between calls. `is_signing` is whether a hand was active at the
    last check.
    """

    def __init__(
        self, settings: Settings, dictionary: SignDictionary | None = None, parameters: LiveParameters = LIVE_PARAMETERS
    ) -> None:
        self.settings, self.dictionary, self._parameters = settings, dictionary, parameters
        self._reported: dict[Sign, tuple[SignFrames, Stroke, list[HandImages]]] = {}
        self.reset()

    def reset(self) -> None:
        """Forget the buffered frames."""
        self._states: list[FrameState] = []
        self._images: list[HandImages] = []
        self._arrays: list[np.ndarray] = []  # of the first states, converted at earlier checks
        self._check_time = self._reported_until = -np.inf
        self.is_signing = False

    def update(self, state: FrameState, image: np.ndarray | None = None) -> list[Sign]:
        """Add a frame, and return the signs that have ended. `make_entry` needs each frame's RGB `image`."""
        if self._states and not (self._states[-1].frame < state.frame and self._states[-1].time < state.time):
            self.reset()  # the source restarted
        is_moving = bool(self._states) and self._has_moved(self._states[-1], state)
        self._states.append(state)
        self._images.append(
            [
                extract_hand_image(image, hand_state.hand.box, self.settings.to_image_side(hand_state.side))
                if image is not None and hand_state.hand
                else None
                for hand_state in state.states
            ]
        )
        interval = self._parameters.moving_check_interval if is_moving else self._parameters.check_interval
        if state.time - self._check_time < interval:
            return []
        self._check_time = state.time
        return self._report_signs(is_final=False)

    def flush(self) -> list[Sign]:
        """Return the signs that are still in progress at the end of a stream, and reset."""
        signs = self._report_signs(is_final=True) if self._states else []
        self.reset()
        return signs

    def make_entry(self, sign: Sign, gloss: str, source: str = "") -> SignEntry:
        """Return a dictionary entry for one of the signs that were reported last."""
        if sign not in self._reported:
            raise HandshapeError("the images of this sign are no longer available")
        frames, stroke, images = self._reported[sign]
        return SignEntry(gloss, sign.template, source, collect_crops(frames, stroke, lambda n, hand: images[n][hand]))

    def _has_moved(self, previous: FrameState, current: FrameState) -> bool:
        return any(
            before.hand.box.normalized_distance(after.hand.box) > self._parameters.min_moving_displacement
            for before, after in zip(previous.states, current.states, strict=True)
            if before.hand and after.hand
        )

    def _make_track(self) -> Track:
        converted_count = len(self._arrays[0]) if self._arrays else 0
        new = states_to_arrays(self._states[converted_count:], self.settings)
        pairs = zip(self._arrays, new, strict=True)
        self._arrays = [np.concatenate(pair) for pair in pairs] if self._arrays else list(new)
        hands, faces, shot_starts = self._arrays
        times = np.array([state.time for state in self._states])
        return Track(Path(), times, hands, self.settings, faces=faces, shot_starts=shot_starts)

    def _drop_frames_before(self, time: float) -> None:
        count = sum(state.time < time for state in self._states)
        self._states, self._images = self._states[count:], self._images[count:]
        self._arrays = [array[count:] for array in self._arrays]

    def _report_signs(self, is_final: bool) -> list[Sign]:
        parameters, now = self._parameters, self._states[-1].time
        if not any(state.left.hand or state.right.hand for state in self._states if state.time >= self._reported_until):
            self.is_signing = False
            self._drop_frames_before(now - parameters.context_seconds)
            return []
        analyzer = SignAnalyzer(self._make_track(), self.dictionary)
        times, segmenter = analyzer.frames.boundaries, analyzer.segmenter
        self.is_signing = bool(segmenter.active[-1].any())
        if is_final and self._reported_until == -np.inf:  # a short stream gets the offline result
            return self._describe_strokes(analyzer, segmenter.find_strokes())
        strokes: list[Stroke] = []
        pending_time = now
        for run in segmenter.find_runs(range(len(analyzer.frames))):
            if times[run.stop] <= self._reported_until:
                continue
            if is_final or times[-1] - times[run.stop] >= parameters.min_rest_seconds:
                strokes += self._drop_reported(segmenter.split_run(run), times)
                self._reported_until = times[run.stop]
                continue
            pending_time = times[run.start]
            if now - max(pending_time, self._reported_until) > parameters.max_latency:
                finished = self._drop_reported(segmenter.split_run(run), times)[:-1]
                strokes += finished
                self._reported_until = times[finished[-1].frames.stop] if finished else self._reported_until
        signs = self._describe_strokes(analyzer, strokes)
        oldest_time = max(now - parameters.buffer_seconds, pending_time - parameters.context_seconds)
        self._drop_frames_before(oldest_time)
        return signs

    def _drop_reported(self, strokes: list[Stroke], times: np.ndarray) -> list[Stroke]:
        return [stroke for stroke in strokes if times[stroke.frames[len(stroke.frames) // 2]] >= self._reported_until]

    def _describe_strokes(self, analyzer: SignAnalyzer, strokes: list[Stroke]) -> list[Sign]:
        indices, reported = [state.frame for state in self._states], {}
        for stroke in strokes:
            if sign := analyzer.describe_stroke(stroke):
                shifted = replace(
                    sign,
                    frames=_shift_range(sign.frames, indices),
                    dominant=_shift_hand(sign.dominant, indices, sign.frames),
                    nondominant=sign.nondominant and _shift_hand(sign.nondominant, indices, sign.frames),
                )
                reported[shifted] = analyzer.frames, stroke, self._images
        self._reported = reported or self._reported
        return list(reported)
