"""The embedding stage: each tracked hand's descriptor and keypoints.

The networks run only as often as a hand changes. Between their samples, the keypoints move with the fit. Offline, they
are also interpolated. The distilled embedder takes a fast or peripheral hand, and most live samples of a changing one.
"""

import math
from typing import NamedTuple

import numpy as np

from handshape.config.embedding_parameters import EMBEDDING_PARAMETERS
from handshape.config.settings import Settings
from handshape.geometry import Box, Side, invert_affine, transform_points
from handshape.intervals import find_true_runs
from handshape.networks.embedder import VIEWS, Embedding, View, average_embeddings
from handshape.networks.session import sigmoid
from handshape.tracking.hand_fitting import TrackedHand
from handshape.tracking.tracker import TrackerFrame
from handshape.tracking.visibility import MIN_EDGE_DISTANCE, is_fully_visible


class EmbeddingSample(NamedTuple):
    """An `embedding` of `hand`, after `repeat_count` earlier samples since it last changed.

    `innovation` (21, 3) is the difference of its keypoints from those that the previous sample predicted.
    """

    embedding: Embedding
    hand: TrackedHand
    repeat_count: int = 0
    innovation: np.ndarray | None = None

    @property
    def time(self) -> float:
        return self.hand.fit_history[-1].time

    def predict_keypoints(self, hand: TrackedHand) -> np.ndarray:
        """Return the keypoints, translated as the fit has moved from the sampled hand to `hand`."""
        shift = hand.box.x - self.hand.box.x, hand.box.y - self.hand.box.y, 0
        return self.embedding.keypoints + np.array(shift, np.float32)


class HandFeatures(NamedTuple):
    """The `keypoints` (21, 3) of `hand` in one frame, and the `sample` that is current there."""

    hand: TrackedHand
    sample: EmbeddingSample
    keypoints: np.ndarray

    @property
    def quality(self) -> float:
        """The descriptor's weight in this frame, from 0 to 1."""
        visibility = min(compute_visibility_weight(self.hand), compute_visibility_weight(self.sample.hand))
        return self.sample.embedding.quality * visibility


FrameFeatures = dict[Side, HandFeatures]


def compute_visibility_weight(hand: TrackedHand) -> float:
    """Return a weight from 0 to 1 that falls with `hand.recent_occlusion` and rises with the handedness logit."""
    handedness = sigmoid(hand.candidate.segmentation.handedness_logit - EMBEDDING_PARAMETERS.half_weight_handedness)
    return 2 ** -((hand.recent_occlusion / EMBEDDING_PARAMETERS.half_weight_occlusion) ** 2) * handedness + 1e-6


def _compute_angle(warp: np.ndarray) -> float:
    return math.atan2(-warp.item(0, 1), warp.item(1, 1))


def _is_peripheral(hand: TrackedHand, face: Box | None) -> bool:
    """Return whether `hand` is truncated by the image's edge, or is below the signing space of `face`."""
    is_low = face is not None and hand.box.y - face.y > EMBEDDING_PARAMETERS.max_signing_depth * face.size
    return is_low or hand.candidate.edge_distance < MIN_EDGE_DISTANCE


def _discount_quality(embedding: Embedding) -> Embedding:
    """Return an `embedding` of the distilled network, with a weight that the full network's samples outweigh."""
    return embedding._replace(quality=EMBEDDING_PARAMETERS.distilled_weight * embedding.quality)


def _create_features(embedding: Embedding, hand: TrackedHand) -> HandFeatures:
    return HandFeatures(hand, EmbeddingSample(embedding, hand), embedding.keypoints)


class EmbeddingStage:
    """Embeds one signer's tracked hands. Frames must be passed in order."""

    def __init__(self, settings: Settings, is_live: bool) -> None:
        parameters, self._models = EMBEDDING_PARAMETERS, settings.models
        self._interval_seconds = parameters.live_interval_seconds if is_live else parameters.offline_interval_seconds
        self._changing_interval_seconds = parameters.live_full_interval_seconds if is_live else 0.0
        self._full_times = dict.fromkeys(Side, -math.inf)  # of each hand's last sample by the full embedder
        self._max_speed = parameters.max_live_speed if is_live else parameters.max_offline_speed
        self._min_coefficient_distance = parameters.min_coefficient_distance * settings.affsam.total_deviation
        self._previous: FrameFeatures = {}

    def _has_changed(self, hand: TrackedHand, sampled: TrackedHand) -> bool:
        if hand.candidate.segmentation.segmentation_id == sampled.candidate.segmentation.segmentation_id:
            return False
        coefficients = (each.fit_history[-1].coefficients.tolist() for each in (hand, sampled))
        return (
            hand.box.normalized_distance(sampled.box) > EMBEDDING_PARAMETERS.min_displacement
            or math.dist(*coefficients) > self._min_coefficient_distance
        )

    def _embed_hand(
        self, image: np.ndarray, hand: TrackedHand, is_peripheral: bool, is_changing: bool, view: View = VIEWS[0]
    ) -> Embedding:
        """Use the full embedder if the sample is likely to decide a label, or else the distilled one."""
        arguments = image, hand.box, hand.side, _compute_angle(hand.warp), view
        time = hand.fit_history[-1].time
        is_due = not is_changing or time - self._full_times[hand.side] >= self._changing_interval_seconds
        if is_due and abs(hand.velocity) < self._max_speed and not is_peripheral:
            self._full_times[hand.side] = time
            return self._models.embedder.embed(*arguments)
        return _discount_quality(self._models.live_embedder.embed(*arguments))

    def _update_sample(
        self, image: np.ndarray, hand: TrackedHand, sample: EmbeddingSample, is_peripheral: bool
    ) -> EmbeddingSample:
        """Return `sample`, or a new one if that is due."""
        parameters, elapsed = EMBEDDING_PARAMETERS, hand.fit_history[-1].time - sample.time
        if is_peripheral:
            elapsed /= parameters.peripheral_interval_ratio
        is_newly_occluded = hand.visible_fraction < parameters.min_visible_fraction <= sample.hand.visible_fraction
        if hand.is_hidden or elapsed < (parameters.occlusion_seconds if is_newly_occluded else self._interval_seconds):
            return sample
        repeat_count = 0
        if not self._has_changed(hand, sample.hand):
            growth = parameters.refresh_growth ** min(sample.repeat_count, parameters.max_averaged_samples)
            if elapsed < min(parameters.refresh_seconds * growth, parameters.max_refresh_seconds):
                return sample
            repeat_count = sample.repeat_count + 1
        # Each sample of an unchanged hand takes another view, so that their errors average out.
        view = VIEWS[max(repeat_count - 1, 0) % len(VIEWS)]
        embedding = self._embed_hand(image, hand, is_peripheral, not repeat_count, view)
        predicted = sample.predict_keypoints(hand)
        innovation = (embedding.keypoints - predicted) / min(max(repeat_count, 1), parameters.max_averaged_samples)
        return EmbeddingSample(embedding._replace(keypoints=predicted + innovation), hand, repeat_count, innovation)

    def embed_frame(self, image: np.ndarray, frame: TrackerFrame) -> FrameFeatures:
        """Return the features of each hand of a causal `frame`."""
        features = {}
        for side, hand in frame.hands.items():
            is_peripheral = _is_peripheral(hand, frame.face)
            if frame.starts_shot or side not in self._previous or len(hand.fit_history) == 1:
                embedding = self._embed_hand(image, hand, is_peripheral, is_changing=not frame.starts_shot)
                features[side] = _create_features(embedding, hand)
            else:
                sample = self._update_sample(image, hand, self._previous[side].sample, is_peripheral)
                features[side] = HandFeatures(hand, sample, sample.predict_keypoints(hand))
        self._previous = features
        return features

    def embed_still(self, image: np.ndarray, frame: TrackerFrame) -> FrameFeatures:
        """Return the features of a `frame` that has no neighbours to be pooled with, as the mean of several views."""
        return {
            side: _create_features(average_embeddings(self._models.embedder.embed_views(image, hand.box, side)), hand)
            for side, hand in frame.hands.items()
        }

    def _embed_segmenter_crop(self, hand: TrackedHand) -> Embedding:
        """Embed a hand whose image is gone. The segmenter's crop is too small for the full embedder to gain on it."""
        segmentation = hand.candidate.segmentation
        image_to_crop, scale = invert_affine(segmentation.crop_to_image), segmentation.crop_to_image[1, 1]
        x, y = transform_points(np.array(hand.box[:2]), image_to_crop).tolist()
        box = Box(x, y, hand.box.size / scale)
        angle = _compute_angle(image_to_crop @ hand.warp)
        embedding = self._models.live_embedder.embed(segmentation.crop, box, Side.RIGHT, angle)
        planar = transform_points(embedding.keypoints[:, :2], segmentation.crop_to_image)
        keypoints = np.column_stack([planar, scale * embedding.keypoints[:, 2]]).astype(np.float32)
        return _discount_quality(embedding._replace(keypoints=keypoints))

    def refine_features(self, frames: list[TrackerFrame], causal: list[FrameFeatures]) -> list[FrameFeatures]:
        """Return the features of refined `frames`, given the `causal` features of the same frames.

        Keypoints are interpolated towards the next sample. A hand for which the refinement chose another candidate is
        embedded again. A hidden hand is never embedded.
        """
        refined: list[FrameFeatures] = [{} for _ in frames]
        for side in Side:
            next_sample = later_sample = None
            for index in reversed(range(len(frames))):
                features = causal[index].get(side)
                if features is None or features.sample is not later_sample:
                    next_sample, later_sample = later_sample, features and features.sample
                if (hand := frames[index].hands.get(side)) is None or hand.is_hidden:
                    continue
                if features is None or features.hand.candidate.candidate_id != hand.candidate.candidate_id:
                    refined[index][side] = _create_features(self._embed_segmenter_crop(hand), hand)
                    continue
                causal_hand, sample, keypoints = features
                if not is_fully_visible(hand):  # the refinement moves an occluded hand
                    keypoints = keypoints + np.array([*(hand.warp - causal_hand.warp)[:2, 2], 0], np.float32)
                if next_sample and next_sample.innovation is not None:
                    fraction = (frames[index].time - sample.time) / (next_sample.time - sample.time)
                    keypoints = keypoints + np.float32(fraction) * next_sample.innovation
                refined[index][side] = HandFeatures(hand, sample, keypoints)
            self._fill_hidden_hands(frames, refined, side)
        return refined

    def _fill_hidden_hands(self, frames: list[TrackerFrame], refined: list[FrameFeatures], side: Side) -> None:
        """Add each hidden hand of `side` to `refined`, with the features of the nearest frame on either side."""
        for run in find_true_runs([side in frame.hands and frame.hands[side].is_hidden for frame in frames]):
            neighbours = {
                index: refined[index][side]
                for index in (run.start - 1, run.stop)
                if 0 <= index < len(frames) and side in refined[index]
            }
            if not neighbours:
                hand = frames[run.start].hands[side]
                neighbours[run.start] = _create_features(self._embed_segmenter_crop(hand), hand)
            for index in run:
                source = neighbours[min((abs(neighbour - index), neighbour) for neighbour in neighbours)[1]]
                hand = frames[index].hands[side]
                shift = np.array([hand.box.x - source.hand.box.x, hand.box.y - source.hand.box.y, 0], np.float32)
                refined[index][side] = HandFeatures(hand, source.sample, source.keypoints + shift)
