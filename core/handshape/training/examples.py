"""Extracts a profile's examples and its signer adaptation from labelled footage."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from handshape.affsam.adaptation import AdaptationResult, evaluate_adaptation
from handshape.config.profile_model import load_base_affsam, make_unoccluded_sa_images
from handshape.config.profiles import Example, example_at, group_examples
from handshape.config.settings import Settings
from handshape.corrections.revisions import load_corrected_track
from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape.media import Frame, Media, open_media
from handshape.networks.segmenter import SegmentationResult
from handshape.results.state import FrameState, Hand
from handshape.tracking.example_quality import is_sharp, is_unoccluded
from handshape.tracking.pipeline import track_frames
from handshape.tracking.scheduling import LIVE_POLICY
from handshape.tracking.tracker import HandTracker
from handshape.tracking.visibility import is_fully_visible
from handshape.training.clips import LabeledClip


@dataclass(frozen=True)
class ExtractionParameters:
    examples_per_clip: int = 4
    max_height_below_top: float = 1.5  # hand sizes below the clip's highest hand; a lower hand is taken to be at rest
    min_adaptation_hands: int = 20
    max_adaptation_hands: int = 600
    max_adaptation_speed: float = 2.0  # hand sizes per second


EXTRACTION_PARAMETERS = ExtractionParameters()


class _Candidate(NamedTuple):
    frame_index: int
    side: Side
    hand: Hand
    is_unoccluded: bool


def _find_candidate(state: FrameState, side: Side | None) -> _Candidate | None:
    """Return the hand on `side`, or the higher hand if `side` is None."""
    candidates = [
        _Candidate(state.frame, hand_state.side, hand_state.hand, is_unoccluded(hand_state))
        for hand_state in state.states
        if hand_state.hand and side in (None, hand_state.side)
    ]
    return min(candidates, key=lambda candidate: candidate.hand.box.y, default=None)


def _select_typical(candidates: list[_Candidate]) -> list[_Candidate]:
    """Return evenly spaced candidates from the half that is most similar to the weighted mean descriptor."""
    descriptors = np.array([candidate.hand.descriptor * candidate.hand.clarity for candidate in candidates])
    similarities = descriptors @ descriptors.sum(0)
    typical_indices = np.flatnonzero(similarities >= np.median(similarities))
    positions = np.linspace(0, len(typical_indices) - 1, EXTRACTION_PARAMETERS.examples_per_clip).round().astype(int)
    return [candidates[index] for index in typical_indices[positions]]


def _extract_examples(
    clip: LabeledClip, media: Media, states: Iterable[FrameState], settings: Settings
) -> list[Example]:
    candidates = [candidate for state in states if (candidate := _find_candidate(state, clip.side))]
    time_suffix = f" from {clip.start:g} s" if clip.start else ""
    if not candidates:
        raise HandshapeError(f"{clip.path}: no {f'{clip.side} ' if clip.side else ''}hand was found{time_suffix}")
    # A raised hand more probably shows the label than a resting one, however long the rest is.
    boxes = [candidate.hand.box for candidate in candidates]
    max_y = min(box.y + EXTRACTION_PARAMETERS.max_height_below_top * box.size for box in boxes)
    candidates = [candidate for candidate in candidates if candidate.hand.box.y <= max_y and candidate.is_unoccluded]
    if not candidates:
        raise HandshapeError(f"{clip.path}: the hand{time_suffix} is occluded or cut off, so it is not taught")
    selected = {candidate.frame_index: candidate for candidate in _select_typical(candidates)}
    examples = []
    for frame in clip.iter_frames(media):
        if candidate := selected.get(frame.index):
            source = f"{clip.path} at {frame.time:.2f} s" if frame.index else str(clip.path)
            image_side = settings.to_image_side(candidate.side)
            examples.append(example_at(frame.picture, candidate.hand.box, image_side, clip.label, source, clip.key))
    if not (sharp_examples := list(filter(is_sharp, examples))):
        raise HandshapeError(f"{clip.path}: the hand{time_suffix} is blurred, so it is not taught")
    return group_examples(sharp_examples)


class ExampleExtractor:
    """Keeps the latest video open, with its track, since an ELAN file gives many consecutive clips of one video."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._open_media = settings, lru_cache(1)(open_media)
        self._load_track = lru_cache(1)(partial(load_corrected_track, settings=settings))

    def extract_examples(self, clip: LabeledClip) -> list[Example]:
        """Return the hand in a photo, or in a few typical frames of a video clip, which excludes its transitions.

        Raise `HandshapeError` if the hand is absent, or is occluded or blurred throughout.
        """
        media = self._open_media(clip.path)
        if not clip.uses_corrected_track:
            states = track_frames(clip.iter_frames(media), settings=self._settings)
            return _extract_examples(clip, media, states, self._settings)
        track = self._load_track(clip.path)
        indices = [index for index in clip.get_frame_range(media) if index < len(track)]
        return _extract_examples(clip, media, (track[index] for index in indices), track.settings)


def _evaluate_adaptation(segmentations: list[SegmentationResult], settings: Settings) -> AdaptationResult:
    if len(segmentations) < (min_count := EXTRACTION_PARAMETERS.min_adaptation_hands):
        raise HandshapeError(f"adapting needs a clear, still hand in {min_count} frames, not {len(segmentations)}")
    affsam = load_base_affsam(settings.profile, settings.models)
    return evaluate_adaptation(affsam, *make_unoccluded_sa_images(segmentations))


def evaluate_adaptation_from_frames(frames: Iterable[Frame], settings: Settings) -> AdaptationResult:
    """Estimate a profile's `adaptation` and its gain, from some seconds in which a signer shows several shapes."""
    tracked_frames = map(HandTracker(settings, LIVE_POLICY).step, frames)
    segmentations = (
        hand.candidate.segmentation
        for tracked_frame in tracked_frames
        for hand in tracked_frame.hands.values()
        if is_fully_visible(hand) and abs(hand.velocity) < EXTRACTION_PARAMETERS.max_adaptation_speed
    )
    return _evaluate_adaptation(list(islice(segmentations, EXTRACTION_PARAMETERS.max_adaptation_hands)), settings)


def evaluate_adaptation_from_examples(examples: Iterable[Example], settings: Settings) -> AdaptationResult:
    """Estimate a profile's `adaptation` and its gain from one signer's `examples`."""
    segment = settings.models.segmenter.segment
    return _evaluate_adaptation([segment(example.image, example.box, Side.RIGHT) for example in examples], settings)
