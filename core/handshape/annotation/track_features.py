"""What a track shows during an annotation: a pooled descriptor, a key frame, and a sign's stroke and handshapes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from handshape.annotation.model import Annotation, Field, Sign
from handshape.config.settings import Settings
from handshape.elan.time_map import FrameTimeMap
from handshape.geometry import Box, Side
from handshape.media import Media
from handshape.media.frame_cache import FrameCache
from handshape.networks.crops import extract_crop, get_crop_to_image
from handshape.results.track import Track
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.model import HandshapeEstimate, SignHand
from handshape.temporal.hand_features import HandFeatures, extract_hand_features

CROP_SPAN = 1.5  # hand sizes


@dataclass(frozen=True)
class KeyFrameParameters:
    """A key frame maximizes a product of typicality, quality, sharpness and centrality.

    typicality_scale: log score per unit of cosine similarity to the pooled descriptor.
    min_quality: added to `clarity`, under a square root. A user can read a partly occluded hand, but not a blurred one.
    half_score_speed: the mean keypoint speed, in hand sizes per second, at which motion blur halves the score.
    edge_weight: the score of an interval's first and last frames, which border on transitions.
    stroke_fraction: the part of a stroke, from its start or its end, that is searched if the handshape does not change.
    """

    typicality_scale: float = 4.0
    min_quality: float = 0.05
    half_score_speed: float = 1.5
    edge_weight: float = 0.8
    stroke_fraction: float = 0.6


KEY_FRAME_PARAMETERS = KeyFrameParameters()


class SegmentSummary(NamedTuple):
    """A hand's pooled unit descriptor (d,), its sharpest and most typical frame, and its box in that frame."""

    descriptor: np.ndarray
    key_frame: int
    box: Box


class SignEstimate(NamedTuple):
    """The frames of a sign's `stroke`, and its active `hands`, the dominant one first."""

    stroke: range
    hands: dict[Side, SignHand]


class SignEstimator:
    """Finds the stroke inside each gloss, and classifies it with `settings`. Threads may share it."""

    def __init__(self, track: Track, time_map: FrameTimeMap, settings: Settings) -> None:
        self.settings, self._time_map = settings, time_map
        self._analyzer = SignAnalyzer(replace(track, settings=settings))
        self._estimates: dict[Sign, SignEstimate] = {}

    def estimate_sign(self, sign: Sign) -> SignEstimate:
        if sign not in self._estimates:
            self._estimates[sign] = self._compute_estimate(sign)
        return self._estimates[sign]

    def _compute_estimate(self, sign: Sign) -> SignEstimate:
        frames = self._time_map.get_frame_range(sign.start, sign.end)
        if sign.left == sign.right:
            if (stroke := self._analyzer.describe_interval(frames)) is None:
                return SignEstimate(frames, {})
            return SignEstimate(
                stroke.frames, {hand.side: hand for hand in (stroke.dominant, stroke.nondominant) if hand}
            )
        # A hand with a gloss of its own is active by definition.
        parents = [(side, parent) for side in Side if (parent := sign.get_parent(side))]
        strokes = [
            stroke
            for side, parent in sorted(parents, key=lambda pair: pair[1].id != sign.id)
            if (stroke := self._analyzer.describe_interval(self._time_map.get_frame_range(*parent[:2]), side))
        ]
        hands = {stroke.dominant.side: stroke.dominant for stroke in strokes}
        return SignEstimate(strokes[0].frames if strokes else frames, hands)

    def estimate_hand(self, annotation: Annotation) -> SignHand | None:
        """Return the hand of a START or END annotation, even an inactive one, or None if it is not in view."""
        if annotation.sign is None or annotation.is_feature:
            return None
        stroke, hands = self.estimate_sign(annotation.sign)
        return hands.get(annotation.side) or self._analyzer.describe_hand(stroke, annotation.side)


def get_handshape_estimate(hand: SignHand, position: Field) -> HandshapeEstimate:
    return hand.start if position is Field.START else hand.end


class TrackFeatures:
    """Threads may share it."""

    def __init__(self, track: Track, time_map: FrameTimeMap) -> None:
        self.track, self.time_map = track, time_map
        self.hands: dict[Side, HandFeatures] = {side: extract_hand_features(track, side) for side in Side}
        self._summaries: dict[tuple[tuple[Side, int, int], Field], SegmentSummary | None] = {}
        self._estimator: SignEstimator | None = None

    def matches_track(self, track: Track) -> bool:
        """Return whether `track` has the same boxes as this one."""
        return all(np.array_equal(track.hands[name], self.track.hands[name], equal_nan=True) for name in Box._fields)

    def get_estimator(self, settings: Settings | None = None) -> SignEstimator:
        """Return an estimator for `settings`, or by default the latest one. Strokes do not depend on the settings."""
        estimator = self._estimator
        if estimator is None or (settings and settings.fingerprint != estimator.settings.fingerprint):
            self._estimator = estimator = SignEstimator(self.track, self.time_map, settings or self.track.settings)
        return estimator

    def get_stroke(self, sign: Sign) -> range:
        """Return the frames of `sign` without rest and transitions, or all its frames if no hand is in view."""
        return self.get_estimator().estimate_sign(sign).stroke

    def summarize(self, annotation: Annotation) -> SegmentSummary | None:
        """Summarize a segment, or the start or end of a sign's stroke. Return None if the hand is not in view."""
        key = annotation.extent, annotation.field
        if key not in self._summaries:
            summarize = self._summarize_sign if annotation.sign else self._summarize_segment
            self._summaries[key] = summarize(annotation)
        return self._summaries[key]

    def _summarize_segment(self, segment: Annotation) -> SegmentSummary | None:
        hand, frames = self.hands[segment.side], self.time_map.get_frame_range(segment.start, segment.end)
        frames = range(frames.start, min(frames.stop, len(self.track)))
        descriptor = hand.pool_descriptors(frames)
        return self._select_key_frame(segment.side, frames, descriptor) if descriptor.any() else None

    def _summarize_sign(self, annotation: Annotation) -> SegmentSummary | None:
        if (hand := self.get_estimator().estimate_hand(annotation)) is None:
            return None
        estimate, stroke = (
            get_handshape_estimate(hand, annotation.field),
            range(hand.start.frames.start, hand.end.frames.stop),
        )
        frames = estimate.frames
        if hand.start.label == hand.end.label:  # the two parts then differ only in blur or viewpoint
            count = max(len(frames), round(KEY_FRAME_PARAMETERS.stroke_fraction * len(stroke)))
            frames = stroke[:count] if annotation.field is Field.START else stroke[-count:]
        return self._select_key_frame(annotation.side, frames, estimate.descriptor)

    def _select_key_frame(self, side: Side, frames: range, descriptor: np.ndarray) -> SegmentSummary:
        """Return the summary with the best of `frames`, in at least one of which the hand must be present."""
        parameters, hand, records = KEY_FRAME_PARAMETERS, self.hands[side], getattr(self.track, side)
        indices, times = np.array(frames), self.track.times
        previous, following = np.maximum(indices - 1, 0), np.minimum(indices + 1, len(times) - 1)
        steps = records["keypoints"][following, :, :2] - records["keypoints"][previous, :, :2]
        speeds = np.linalg.norm(steps, axis=-1).mean(1) / hand.boxes[indices, 2]
        speeds /= np.maximum(times[following] - times[previous], 1e-3)
        speeds = np.where(np.isfinite(speeds), speeds, hand.speeds[indices])
        scores = (
            np.exp(parameters.typicality_scale * hand.descriptors[indices] @ descriptor)
            * np.sqrt(records["clarity"][indices] + parameters.min_quality)
            / (1 + (speeds / parameters.half_score_speed) ** 2)
            * (1 - (1 - parameters.edge_weight) * np.linspace(-1, 1, len(indices)) ** 2)
        )
        key_frame = frames[int(np.nanargmax(scores))]  # NaN where the hand is absent
        return SegmentSummary(descriptor, key_frame, Box(*hand.boxes[key_frame].tolist()))

    def iter_key_frames(
        self, annotations: Iterable[Annotation], media: Media
    ) -> Iterator[tuple[Annotation, SegmentSummary, np.ndarray]]:
        """Yield, in frame order, each annotation whose hand is in view, its summary, and its key frame (H, W, 3)."""
        frame_cache = FrameCache(media)
        summaries = [(annotation, summary) for annotation in annotations if (summary := self.summarize(annotation))]
        for annotation, summary in sorted(summaries, key=lambda pair: pair[1].key_frame):
            if frame := frame_cache.get_frame(summary.key_frame):
                yield annotation, summary, frame.picture


def crop_hand(image: np.ndarray, box: Box, size: int) -> np.ndarray:
    """Return an unmirrored crop (size, size, 3) around a hand."""
    return extract_crop(image, get_crop_to_image(box, False, size, CROP_SPAN), size, size)
