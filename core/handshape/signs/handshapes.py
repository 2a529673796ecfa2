"""Pools a hand's per-frame handshape probabilities over the start and the end of a stroke."""

from dataclasses import dataclass

import numpy as np

from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.scores import LabelScore
from handshape.geometry import Box
from handshape.signs.frames import SIDES, SignFrames, fill_missing_rows, to_slice
from handshape.signs.model import HandshapeEstimate, SignHand

MAX_CLASSIFIED_FRAME_COUNT = 120
EDGE_WEIGHT = 0.3  # of a stroke's first and last frames, which border on transitions
TYPICALITY_SCALE = 4.0  # log weight per unit of cosine similarity, in the choice of a key frame
OTHER_PART_WEIGHT = 0.02  # of a frame in the sign's other part, in that choice


@dataclass(frozen=True, eq=False)
class HandObservation:
    """A hand over `interval`, split in two `parts` at its largest change of shape.

    `evidence` (2, k) is each part's mean probabilities of the classifier's shapes. The other arrays describe the m
    sampled frames: their `indices`, `weights`, `descriptors` (m, d) and `probabilities` (m, k), and the `masks` (2, m)
    of the two parts.
    """

    hand: int
    interval: range
    parts: tuple[range, range]
    evidence: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    descriptors: np.ndarray
    probabilities: np.ndarray
    masks: np.ndarray


def _find_change_point(descriptors: np.ndarray, weights: np.ndarray) -> int:
    """Return the index, from 1 to m - 1, that splits `descriptors` (m, d) with the least weighted variance."""
    totals, sums = np.cumsum(weights, dtype=float), np.cumsum(weights[:, None] * descriptors, axis=0, dtype=float)
    before, after = totals[:-1], totals[-1] - totals[:-1]
    differences = sums[:-1] / before[:, None] - (sums[-1] - sums[:-1]) / after[:, None]
    return int(np.argmax(before * after * ((differences**2).sum(1) + 1e-3))) + 1


def observe_hand(
    frames: SignFrames, interval: range, hand: int, classifier: HandshapeClassifier
) -> HandObservation | None:
    """Classify the hand with index `hand` over `interval`. Return None if it is absent throughout."""
    indices = interval.start + np.flatnonzero(frames.weights[to_slice(interval), hand])
    if not len(indices):
        return None
    indices = indices[:: -(-len(indices) // MAX_CLASSIFIED_FRAME_COUNT)]
    progress = (indices - interval.start + 0.5) / len(interval)
    weights = frames.weights[indices, hand] * (EDGE_WEIGHT + (1 - EDGE_WEIGHT) * np.sin(np.pi * progress))
    descriptors = frames.get_descriptors(indices)[:, hand]
    if len(indices) > 1:
        split = int(indices[_find_change_point(descriptors, weights)])
        masks = np.array([indices < split, indices >= split])
    else:
        split, masks = interval.start + len(interval) // 2, np.ones((2, 1), bool)
    parts = range(interval.start, split) or interval, range(split, interval.stop)
    probabilities = classifier.predict_probabilities(descriptors)[:, :-1]
    evidence = (masks * weights) @ probabilities + 1e-12
    evidence /= evidence.sum(1, keepdims=True)
    return HandObservation(hand, interval, parts, evidence, indices, weights, descriptors, probabilities, masks)


def make_sign_hand(
    frames: SignFrames, observation: HandObservation, pair_posterior: np.ndarray, shapes: tuple[str, ...]
) -> SignHand:
    """Build the record of a hand whose start and end `shapes` have the probabilities `pair_posterior` (k, k)."""
    estimates = []
    marginals = pair_posterior.sum(1), pair_posterior.sum(0)
    for part, mask, probabilities in zip(observation.parts, observation.masks, marginals, strict=True):
        weights = observation.weights * mask
        pooled = weights @ observation.descriptors
        pooled = (pooled / (np.linalg.norm(pooled) or 1)).astype(np.float32)
        # The key frame must show the estimated shape, even if its own part has run into the next sign.
        typicality = (
            observation.weights * (mask + OTHER_PART_WEIGHT) * observation.probabilities[:, probabilities.argmax()] ** 2
        )
        typicality *= np.exp(TYPICALITY_SCALE * observation.descriptors @ pooled)
        key_frame = int(observation.indices[typicality.argmax()])
        ranking = np.argsort(-probabilities, kind="stable").tolist()
        guesses = tuple(LabelScore(shapes[index], float(probabilities[index])) for index in ranking)
        box = Box(*frames.boxes[key_frame, observation.hand].tolist())
        estimates.append(HandshapeEstimate(guesses, part, key_frame, box, pooled))
    trajectory = fill_missing_rows(frames.boxes[to_slice(observation.interval), observation.hand, :2].copy())
    return SignHand(SIDES[observation.hand], estimates[0], estimates[1], trajectory)
