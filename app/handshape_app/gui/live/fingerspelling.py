"""Decodes the static handshapes of the raised hand into fingerspelled text."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from handshape.geometry import Box
from handshape.inventory import letter
from handshape.results.state import FrameState, HandState, Status

MAX_TEXT_LENGTH = 200  # characters


@dataclass(frozen=True)
class FingerspellingParameters:
    """Distances are in hand sizes."""

    min_height_difference: float = 0.6  # by which the raised hand is above the other
    min_letter_seconds: float = 0.25  # for which the label must stay constant
    max_letter_displacement: float = 0.12  # during min_letter_seconds
    min_slide_distance: float = 0.18  # a sideways slide doubles a letter
    max_slide_distance: float = 0.8
    max_slide_seconds: float = 1.5
    word_gap_seconds: float = 1.2  # without a letter, before a space is appended


PARAMETERS = FingerspellingParameters()


class _LetterSample(NamedTuple):
    letter: str
    time: float
    box: Box


def find_raised_hand(state: FrameState) -> HandState | None:
    """Return the only hand or the clearly higher one, unless it is occluded."""
    boxes = {hand_state: hand_state.hand.box for hand_state in state.states if hand_state.hand}
    highest = min(boxes, key=lambda hand_state: boxes[hand_state].y, default=None)
    if highest is None or highest.status is not Status.TRACKED:
        return None
    raised_count = sum(box.y - boxes[highest].y < PARAMETERS.min_height_difference * box.size for box in boxes.values())
    return highest if raised_count == 1 else None


class FingerspellingDecoder:
    """Call `update` on every frame. `text` is the transcript, with multi-character labels in brackets."""

    def __init__(self) -> None:
        self.text = ""
        self._samples: deque[_LetterSample] = deque()  # recent consecutive frames with one letter
        self._last_appended: _LetterSample | None = None
        self._last_letter_time = 0.0

    def update(self, state: FrameState) -> None:
        hand_state = find_raised_hand(state)
        hand = hand_state.hand if hand_state else None
        if not (hand and hand.label):
            self._samples.clear()
            if abs(state.time - self._last_letter_time) > PARAMETERS.word_gap_seconds and self._last_appended:
                self.text, self._last_appended = f"{self.text} ", None
            return
        sample, samples = _LetterSample(letter(hand.label, hand.angle), state.time, hand.box), self._samples
        self._last_letter_time = sample.time
        if samples and samples[-1].letter != sample.letter:
            samples.clear()
        samples.append(sample)
        while len(samples) > 1 and sample.time - samples[1].time >= PARAMETERS.min_letter_seconds:
            samples.popleft()
        is_still = samples[0].box.normalized_distance(sample.box) < PARAMETERS.max_letter_displacement
        if is_still and sample.time - samples[0].time >= PARAMETERS.min_letter_seconds:
            self._append_letter(sample)

    def _append_letter(self, sample: _LetterSample) -> None:
        if (previous := self._last_appended) and previous.letter == sample.letter:
            dx = abs(sample.box.x - previous.box.x) / sample.box.size
            dy = abs(sample.box.y - previous.box.y) / sample.box.size
            is_slide = PARAMETERS.min_slide_distance < dx < PARAMETERS.max_slide_distance and dy < dx
            is_recent = sample.time - previous.time < PARAMETERS.max_slide_seconds
            if not (is_slide and is_recent) or self.text.endswith(2 * sample.letter):
                return
        self._last_appended = sample
        text = sample.letter if len(sample.letter) == 1 else f"[{sample.letter}]"
        self.text = (self.text + text)[-MAX_TEXT_LENGTH:]
