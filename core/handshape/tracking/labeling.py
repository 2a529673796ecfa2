"""The labelling stage. It reads only frame states, so `renamed` reproduces the labels of offline tracking exactly."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from handshape.classification.scores import LabelScore
from handshape.classification.smoothing import Decisions, LabelSmoother, Observations
from handshape.config.settings import Settings
from handshape.media.timing import DEFAULT_FRAME_INTERVAL
from handshape.results.state import FrameState, Hand, HandState, Reason
from handshape.results.track import Track, states_to_records
from handshape.tracking.hand_fitting import compute_velocity

BATCH_FRAMES, LOOKAHEAD_FRAMES = 120, 60


def _compute_height_difference(state: FrameState) -> float:
    left, right = state.left.hand, state.right.hand
    return 2 * (left.box.y - right.box.y) / (left.box.size + right.box.size) if left and right else 0.0


class FrameLabeler:
    """Gives one signer's frame states their `label` and `guesses`. States must be passed in order.

    Use either `update`, which is causal, or `push` and `flush`, which also use the frames that follow.
    """

    def __init__(self, settings: Settings) -> None:
        self._classifier, self._coefficient_scale = settings.classifier, 1 / settings.affsam.total_deviation
        coefficient_count, capacity = len(settings.affsam.standard_deviations), BATCH_FRAMES + LOOKAHEAD_FRAMES
        self._smoother = LabelSmoother(self._classifier.priors, coefficient_count, self._classifier.min_margin)
        widths = len(self._classifier.labels), coefficient_count, 4
        probabilities, coefficients, motion = (np.zeros((capacity, 2, width)) for width in widths)
        self._buffer = Observations(
            probabilities, coefficients, motion, np.ones((capacity, 2), bool), np.zeros(capacity)
        )
        self._first_row = self._get_rows(1)
        self._buffered_states: list[FrameState] = []
        self._previous: FrameState | None = None
        self._classified: list[tuple[bytes, np.ndarray]] = [(b"", np.empty(0))] * 2

    def _get_rows(self, count: int) -> Observations:
        return Observations(*(field[:count] for field in self._buffer))

    def _classify(self, hand: Hand, column: int) -> np.ndarray:
        """Return the class probabilities of `hand`. A descriptor usually lasts for several frames."""
        if (key := hand.descriptor.tobytes()) != self._classified[column][0]:
            self._classified[column] = key, self._classifier.predict_probabilities(hand.descriptor[None])[0]
        return self._classified[column][1]

    def _observe(self, state: FrameState, row: int) -> None:
        """Write `state` to a `row` of the buffer."""
        previous, self._previous = None if state.starts_shot else self._previous, state
        seconds = state.time - previous.time if previous and state.time > previous.time else DEFAULT_FRAME_INTERVAL
        probabilities, coefficients, motion, restarts, height_differences = self._buffer
        height_differences[row] = _compute_height_difference(state)
        for column, hand_state in enumerate(state.states):
            hand, earlier = hand_state.hand, previous.states[column].hand if previous else None
            restarts[row, column] = hand is None or earlier is None
            if hand is None:
                motion[row, column] = 0
                continue
            velocity = 0j
            if earlier and hand_state.reason is not Reason.HAND:  # an occluding hand drags the box along
                velocity = compute_velocity(earlier.box, hand.box, seconds)
            motion[row, column] = hand.clarity, seconds, velocity.real, velocity.imag
            probabilities[row, column] = self._classify(hand, column)
            np.multiply(hand.coefficients, self._coefficient_scale, coefficients[row, column])

    def _apply_decision(self, state: HandState, decisions: Decisions, index: int) -> HandState:
        if state.hand is None:
            return state
        labels, probabilities = self._classifier.labels, decisions.probabilities
        ranking = decisions.rankings[index].tolist()
        guesses = tuple([LabelScore(labels[column], probabilities.item(index, column)) for column in ranking])
        # NO_LABEL indexes the background class, whose label is empty.
        hand = state.hand.with_label(labels[decisions.labels.item(index)], guesses)
        return HandState(state.side, state.reason, hand, state.correction)

    def _apply_decisions(self, state: FrameState, decisions: tuple[Decisions, Decisions], index: int) -> FrameState:
        left = self._apply_decision(state.left, decisions[0], index)
        right = self._apply_decision(state.right, decisions[1], index)
        return FrameState(state.frame, state.time, left, right, state.face, state.starts_shot)

    def update(self, state: FrameState) -> FrameState:
        """Return `state`, labelled from it and the past frames."""
        self._observe(state, 0)
        return self._apply_decisions(state, self._smoother.update(self._first_row), 0)

    def push(self, state: FrameState) -> list[FrameState]:
        """Buffer `state`, and return the earlier states whose labels became final."""
        self._observe(state, len(self._buffered_states))
        self._buffered_states.append(state)
        return self._release(BATCH_FRAMES) if len(self._buffered_states) == len(self._buffer.restarts) else []

    def flush(self) -> list[FrameState]:
        """Return all buffered states, labelled."""
        return self._release(len(self._buffered_states)) if self._buffered_states else []

    def _release(self, count: int) -> list[FrameState]:
        states, self._buffered_states = self._buffered_states, self._buffered_states[count:]
        decisions = self._smoother.update(self._get_rows(len(states)), count)
        for field in self._buffer:
            field[: len(states) - count] = field[count : len(states)]
        return [self._apply_decisions(state, decisions, index) for index, state in enumerate(states[:count])]


def label_offline(states: Iterable[FrameState], settings: Settings) -> Iterator[FrameState]:
    """Yield `states`, each labelled from the frames before and after it."""
    labeler = FrameLabeler(settings)
    for state in states:
        yield from labeler.push(state)
    yield from labeler.flush()


def renamed(track: Track, settings: Settings) -> Track:
    """Return `track` with the labels that offline mode gives under `settings`. Nothing else in it changes."""
    return replace(track, hands=states_to_records(label_offline(track, settings), track.settings), settings=settings)
