"""Collects examples of a handshape while the user holds it."""

from handshape.config.profiles import Example, example_at
from handshape.config.settings import Settings
from handshape.geometry import Box, Side
from handshape.media import Frame
from handshape.results.state import FrameState
from handshape_app.gui.live.fingerspelling import find_raised_hand

CAPTURE_SECONDS = 2.0
SAMPLE_INTERVAL_SECONDS = 0.2
MAX_GAP_SECONDS = 0.5  # for which the hand may be absent
MAX_DISPLACEMENT = 0.7  # hand sizes


class ExampleCollector:
    """Collects `examples` of the raised hand. Restarts if that hand is lost, changes side or moves too far.

    `matching_examples` is the subset in which `label` was already among the classifier's `guesses`.
    """

    def __init__(self, label: str, source: str) -> None:
        self.label, self._source = label, source
        self.examples: list[Example] = []
        self.matching_examples: list[Example] = []
        self.side: Side | None = None
        self._start_box = Box(0, 0, 1)
        self._start_time = self._last_seen_time = 0.0

    @property
    def progress(self) -> float:
        return min((self._last_seen_time - self._start_time) / CAPTURE_SECONDS, 1.0) if self.side else 0.0

    def process_frame(self, frame: Frame, state: FrameState, settings: Settings) -> None:
        hand_state = find_raised_hand(state)
        if not 0 <= frame.time - self._last_seen_time <= MAX_GAP_SECONDS:
            self.side = None
        if hand_state is None or (hand := hand_state.hand) is None:
            return
        if hand_state.side is not self.side or hand.box.normalized_distance(self._start_box) > MAX_DISPLACEMENT:
            self.side, self._start_box, self._start_time = hand_state.side, hand.box, frame.time
            self.examples, self.matching_examples = [], []
        self._last_seen_time = frame.time
        if frame.time - self._start_time >= len(self.examples) * SAMPLE_INTERVAL_SECONDS:
            example = example_at(
                frame.picture, hand.box, settings.to_image_side(hand_state.side), self.label, self._source
            )
            self.examples.append(example)
            if any(guess.label == self.label for guess in hand.guesses):
                self.matching_examples.append(example)
