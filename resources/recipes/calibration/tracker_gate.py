"""Fits the tracker's gate, on real clips with synthetic occluders. The track of each clean clip is the reference."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from handshape.config.settings import Settings
from handshape.config.tracker_model import GateFeatures, TrackerModel
from handshape.geometry import Box, Side
from handshape.media import open_media
from handshape.tracking.gating import apply_block_matching, compute_gate_features, is_clearly_visible
from handshape.tracking.hand_fitting import predict_hand
from handshape.tracking.scheduling import LIVE_POLICY, OFFLINE_POLICY
from handshape.tracking.track_extension import make_frame_pair
from handshape.tracking.tracker import HandTracker
from recipes.calibration.tracker_sequences import HandLabel, LabeledSequence, augment_sequence, resize_and_mirror
from recipes.effort import select_evenly

CLIP_STRIDE, REFERENCE_HEIGHT = 7, 300
ROUND_COUNT = 3  # the gate moves the crops that it is fitted to, so it is fitted again to its own tracks
MIN_REFERENCE_SCORE = 1.5
OCCLUSION_SECONDS, PAUSE_SECONDS = (0.05, 0.5), (0.25, 0.9)
STATIC_OCCLUDER_PROBABILITY, TEXTURED_OCCLUDER_PROBABILITY = 0.2, 0.3
HIDDEN_MARGIN, VISIBLE_MARGIN, MAX_SAMPLE_WEIGHT = 0.35, 0.15, 1.0  # hand sizes
UNIT_COUNT, WEIGHT_DECAY = 10, 1.5


class GateSample(NamedTuple):
    """The gate's input, whether to accept the candidate (1) or not (0), and the sample's weight."""

    features: GateFeatures
    target: float
    weight: float


def iter_reference_sequences(
    train_directory: Path, settings: Settings, model: TrackerModel, effort: float
) -> Iterator[LabeledSequence]:
    """Yield PopSign clips, labelled with the hands that the networks find with confidence."""
    ungated = replace(settings, fitting=replace(settings.fitting, uses_gate=False, uses_block_matching=False))
    for path in select_evenly(sorted(train_directory.glob("video/popsign/*/*.mp4"))[::CLIP_STRIDE], effort):
        frames = list(open_media(path).frames())
        scale = min(1.0, REFERENCE_HEIGHT / len(frames[0].picture))
        sequence = resize_and_mirror(LabeledSequence(frames, {}), scale, is_mirrored=False)
        for tracked in map(HandTracker(ungated, OFFLINE_POLICY, model).step, sequence.frames):
            sequence.labels[tracked.frame] = {
                side: HandLabel(hand.box, hand.candidate.score > MIN_REFERENCE_SCORE)
                for side, hand in tracked.hands.items()
            }
        yield sequence


def _draw_occluder(images: list[np.ndarray], boxes: list[Box], rng: np.random.Generator) -> None:
    """Cover half to all of each of `boxes` by one flat or textured polygon, which follows them or stands still."""
    height, width, _ = images[0].shape
    if rng.random() < TEXTURED_OCCLUDER_PROBABILITY:
        texture = cv2.resize(images[0][: height // 2, : width // 4], (width, height))
    else:
        texture = np.full_like(images[0], images[0][rng.integers(height), rng.integers(width)])
    radius, cut = rng.uniform(0.5, 0.75), rng.uniform(0, 0.7)
    corners = np.array([-radius - 1j * radius, cut - 1j * radius, cut + 1j * radius, -radius + 1j * radius])
    corners = (corners + rng.normal(0, 0.05, 4)) * np.exp(2j * np.pi * rng.random())
    is_static = rng.random() < STATIC_OCCLUDER_PROBABILITY
    for image, box in zip(images, boxes, strict=True):
        x, y, size = boxes[len(boxes) // 2] if is_static else box
        points = np.rint((complex(x, y) + size * corners).view(float).reshape(-1, 2)).astype(np.int32)
        cv2.copyTo(texture, cv2.fillPoly(np.zeros((height, width), np.uint8), [points], (1,)), image)


def occlude_hands(sequence: LabeledSequence, rng: np.random.Generator) -> set[tuple[int, Side]]:
    """Draw occluders on the frames in place, at random intervals. Return each hidden hand's frame and side."""
    hidden = set()
    for side in Side:
        start = rng.uniform(0, PAUSE_SECONDS[1])
        while start < sequence.frames[-1].time:
            stop = start + rng.uniform(*OCCLUSION_SECONDS)
            frames = [frame for frame in sequence.frames if start <= frame.time < stop]
            if frames and all(side in sequence.labels[frame.index] for frame in frames):
                boxes = [sequence.labels[frame.index][side].box for frame in frames]
                _draw_occluder([frame.picture for frame in frames], boxes, rng)
                hidden |= {(frame.index, side) for frame in frames}
            start = stop + rng.uniform(*PAUSE_SECONDS)
    return hidden


def _compute_target(candidate: Box, predicted: Box, expected: Box, is_hidden: bool) -> tuple[float, float]:
    """Return whether to accept `candidate`, and the sample's weight.

    Accepting part of a hidden hand biases every later frame, so it must gain `HIDDEN_MARGIN` on `predicted`.
    """
    gain = predicted.normalized_distance(expected) - candidate.normalized_distance(expected)
    gain += -HIDDEN_MARGIN if is_hidden else VISIBLE_MARGIN
    return float(gain > 0), min(abs(gain), MAX_SAMPLE_WEIGHT)


def record_gate_samples(
    references: Iterable[LabeledSequence], settings: Settings, model: TrackerModel, rng: np.random.Generator
) -> Iterator[GateSample]:
    """Track an occluded and degraded copy of each of `references` with `model`, and yield the gate's samples."""
    for reference in references:
        frames = reference.frames[:: rng.choice([1, 1, 1, 2, 2])]
        sequence = augment_sequence(LabeledSequence(frames, reference.labels), rng)
        hidden = occlude_hands(sequence, rng)
        tracker = HandTracker(settings, LIVE_POLICY if rng.random() < 0.6 else OFFLINE_POLICY, model)
        for before, after in pairwise(map(tracker.step, sequence.frames)):
            matches = after.trellis_column.get_assignment(after.trellis_column.best_index)
            for side, hand in before.hands.items():
                label = sequence.labels[after.frame].get(side)
                if (
                    label
                    and label.is_certain
                    and (match := matches[side])
                    and not (after.starts_shot or is_clearly_visible(match, hand))
                ):
                    pair = make_frame_pair(before, after, side)
                    prediction, residual = apply_block_matching(predict_hand(hand, after.time, settings), pair)
                    target = _compute_target(match.box, prediction.box, label.box, (after.frame, side) in hidden)
                    yield GateSample(compute_gate_features(match, prediction, residual, pair), *target)


def fit_perceptron(features: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the `TrackerModel.gate_weights` that minimize the weighted cross-entropy, with weight decay."""
    mean = features.mean(0)
    inputs = np.column_stack([features - mean, np.ones(len(features))])

    def compute_loss(vector: np.ndarray) -> tuple[float, np.ndarray]:
        units = vector.reshape(UNIT_COUNT, -1)
        activations = np.tanh(inputs @ units[:, :-1].T)
        logits = activations @ units[:, -1]
        errors = weights * (expit(logits) - targets)
        input_gradient = (errors[:, None] * units[:, -1] * (1 - activations**2)).T @ inputs
        gradient = np.column_stack([input_gradient, errors @ activations]).ravel()
        loss = weights @ (np.logaddexp(0, logits) - targets * logits)
        return loss + WEIGHT_DECAY * vector @ vector, gradient + 2 * WEIGHT_DECAY * vector

    start = np.random.default_rng(0).normal(0, 0.2, UNIT_COUNT * (inputs.shape[1] + 1))
    units = minimize(compute_loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 300}).x.reshape(
        UNIT_COUNT, -1
    )
    units[:, -2] -= units[:, :-2] @ mean
    return units


def fit_gate(references: list[LabeledSequence], settings: Settings, model: TrackerModel) -> TrackerModel:
    """Return `model` with its gate fitted to all rounds' samples, or unchanged if there are none."""
    samples: list[GateSample] = []
    rng = np.random.default_rng(0)
    for _ in range(ROUND_COUNT):
        samples += record_gate_samples(references, settings, model, rng)
        if samples:
            model = replace(model, gate_weights=fit_perceptron(*map(np.array, zip(*samples, strict=True))))
    return model
