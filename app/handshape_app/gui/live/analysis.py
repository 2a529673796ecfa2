"""Everything that the live page computes from a frame. It runs on the tracking thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from handshape.config.settings import Settings
from handshape.geometry import Side
from handshape.media import Frame
from handshape.results.overlay import HandOverlay, Layer, build_overlays
from handshape.results.state import FrameState
from handshape.signs.dictionary import SignDictionary
from handshape.signs.entries import SignEntry
from handshape.signs.live import LiveSignRecognizer
from handshape.signs.model import Sign
from handshape.tracking.diagnostics import compute_aligned_image
from handshape.tracking.labeling import FrameLabeler
from handshape.tracking.pipeline import Tracker

LETTER_SHAPE_SET = "asl"
SIGN_SOURCE = "live: taught"  # the value of SignEntry.source
ALIGNED_IMAGE_INTERVAL_SECONDS = 0.1  # each SA image costs one call of the segmenter


@dataclass(frozen=True, eq=False)
class SignRequest:
    """Asks for the next sign as a dictionary entry with this `gloss`."""

    gloss: str


@dataclass(frozen=True, eq=False)
class AnalysisOptions:
    """An immutable snapshot of the GUI's state, for the tracking thread."""

    settings: Settings
    layers: frozenset[Layer]
    dictionary: SignDictionary | None = None
    sign_request: SignRequest | None = None


@dataclass(frozen=True, eq=False)
class SignEvent:
    """A `sign` that has just ended. If it answers a `request`, `entry` is its dictionary entry."""

    sign: Sign
    request: SignRequest | None = None
    entry: SignEntry | None = None


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    """A frame with its monotonic `arrival_time` and its results. `state` is None while the tracker stalls.

    `letter_state` is `state` classified among the letters. `aligned_images` holds the SA images that were computed
    for this frame, which for most frames is none.
    """

    frame: Frame
    arrival_time: float
    state: FrameState | None = None
    letter_state: FrameState | None = None
    overlays: Sequence[HandOverlay] = ()
    aligned_images: Mapping[Side, np.ndarray] = field(default_factory=dict)
    sign_events: Sequence[SignEvent] = ()


class FrameAnalyzer:
    """Analyzes consecutive frames with constant `settings`. The other options may change from frame to frame."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._tracker = settings, Tracker(settings)
        uses_letters = settings.shapes == LETTER_SHAPE_SET
        self._letter_labeler = None if uses_letters else FrameLabeler(replace(settings, shapes=LETTER_SHAPE_SET))
        self._aligned_image_times = dict.fromkeys(Side, -np.inf)
        self._recognizer = LiveSignRecognizer(settings)
        self._sign_request: SignRequest | None = None

    def analyze_frame(self, frame: Frame, arrival_time: float, options: AnalysisOptions) -> TrackedFrame:
        state = self._tracker.step(frame)
        letter_state = self._letter_labeler.update(state) if self._letter_labeler else state
        overlays = build_overlays(frame.picture, state, self.settings.affsam, layers=options.layers)
        aligned_images, sign_events = self._align_next_hand(frame, state), self._recognize_signs(frame, state, options)
        return TrackedFrame(frame, arrival_time, state, letter_state, overlays, aligned_images, sign_events)

    def _recognize_signs(self, frame: Frame, state: FrameState, options: AnalysisOptions) -> list[SignEvent]:
        recognizer, request = self._recognizer, options.sign_request
        if request and request is not self._sign_request:
            recognizer.reset()  # the buffered frames precede the request, and have no images
        recognizer.dictionary, self._sign_request = options.dictionary, request
        signs = recognizer.update(state, frame.picture if request else None)
        if not (request and signs):
            return [SignEvent(sign) for sign in signs]
        sign = max(signs, key=lambda sign: len(sign.frames))
        return [SignEvent(sign, request, recognizer.make_entry(sign, request.gloss, SIGN_SOURCE))]

    def _align_next_hand(self, frame: Frame, state: FrameState) -> dict[Side, np.ndarray]:
        """Return the SA image of at most one hand, so that no frame pays for both."""
        for side in sorted(Side, key=self._aligned_image_times.__getitem__):
            is_due = frame.time - self._aligned_image_times[side] >= ALIGNED_IMAGE_INTERVAL_SECONDS
            if is_due and (image := compute_aligned_image(frame.picture, state, side, self.settings)) is not None:
                self._aligned_image_times[side] = frame.time
                return {side: image}
        return {}
