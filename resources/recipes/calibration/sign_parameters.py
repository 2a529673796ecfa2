"""Fits the constants of `handshape.signs` on PopSign, and prints them.

    python -m recipes.calibration.sign_parameters TRAIN [--work DIRECTORY]

The matcher's weights are fitted on the glosses that two signers sign, by the cross-entropy of the right gloss among
the other signer's clips. The boundary model is fitted on strokes that are concatenated at random. The location
model uses the symmetry model, so run this again after updating that.
"""

import argparse
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from handshape import Box, Settings, Track
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.articulation import compute_location_features, compute_symmetry_features
from handshape.signs.boundaries import compute_boundary_features
from handshape.signs.dtw import compute_dtw_distances
from handshape.signs.matching import (
    MATCHING_PARAMETERS,
    MatchingParameters,
    augment_block,
    compute_block_costs,
    compute_hand_blocks,
)
from handshape.signs.model import Location, Sign, SignType
from handshape.signs.templates import SignTemplate
from recipes.calibration.sign_dictionary import PopSignClip, describe_clip, load_track, read_clips
from recipes.calibration.sign_locations import LOCATIONS

GALLERY_SIGNER = "s1"
ALIGNMENT_ITERATION_COUNT = 2
WEIGHT_REGULARIZATION = 0.05  # on the squares of the standardized weights
REGRESSION_REGULARIZATION = 0.5
OUTLIER_PROBABILITY = 0.1  # that two clips of one gloss show different signs
SEQUENCE_COUNT, SEQUENCE_LENGTH, MAX_TRANSITION_FRAME_COUNT = 60, 8, 6


class RetrievalTask(NamedTuple):
    """`costs` has an array (queries, gallery, steps, steps) for each block; `is_match` is (queries, gallery)."""

    costs: dict[str, np.ndarray]
    is_match: np.ndarray


def make_retrieval_tasks(
    clips: Sequence[PopSignClip], templates: Sequence[SignTemplate], names: Collection[str]
) -> list[RetrievalTask]:
    """Compare the dominant hands of the gallery signer and the others, in both directions, on the blocks `names`."""
    blocks, glosses = compute_hand_blocks(templates, 0), np.array([clip.gloss for clip in clips])
    is_gallery_signer, tasks = np.array([clip.signer == GALLERY_SIGNER for clip in clips]), []
    for in_gallery in (is_gallery_signer, ~is_gallery_signer):
        is_query = ~in_gallery & np.isin(glosses, glosses[in_gallery])
        costs = {}
        for name in names:
            gallery = augment_block(blocks[name][in_gallery])
            costs[name] = np.array([compute_block_costs(gallery, query) for query in blocks[name][is_query]])
        tasks.append(RetrievalTask(costs, glosses[is_query, None] == glosses[in_gallery]))
    return tasks


def compute_path_costs(task: RetrievalTask, weights: dict[str, float], warp_penalty: float) -> np.ndarray:
    """Return each block's cost (queries, gallery, blocks) along the warping paths that `weights` give.

    That is the derivative of the distance by the block's weight.
    """

    def align(costs: np.ndarray) -> np.ndarray:
        return compute_dtw_distances(costs.reshape(-1, *costs.shape[2:]), warp_penalty).reshape(costs.shape[:2])

    step_costs = {name: costs for name, costs in task.costs.items() if costs.shape[-1] > 1}
    total = np.asarray(sum(np.float32(weights[name]) * costs for name, costs in step_costs.items()))
    distances, delta = align(total), np.float32(0.01)
    columns = [
        (align(total + delta * costs) - distances) / delta if name in step_costs else costs[..., 0, 0]
        for name, costs in task.costs.items()
    ]
    return np.stack(columns, -1)


def fit_linear_weights(
    features: Sequence[np.ndarray], matches: Sequence[np.ndarray], regularization: float = WEIGHT_REGULARIZATION
) -> np.ndarray:
    """Return the non-negative weights of `features` (queries, gallery, blocks) that best predict the `matches`."""
    scales, query_count = features[0].std((0, 1)) + 1e-6, sum(map(len, features))

    def compute_loss(standardized: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = regularization * standardized @ standardized, 2 * regularization * standardized
        for values, is_match in zip(features, matches, strict=True):
            probabilities = special.softmax(
                -(values @ (standardized / scales).astype(np.float32)).astype(float), axis=1
            )
            inlier = (1 - OUTLIER_PROBABILITY) * probabilities * is_match
            likelihoods = inlier.sum(1, keepdims=True) + OUTLIER_PROBABILITY / is_match.shape[1]
            residuals = (inlier - probabilities * inlier.sum(1, keepdims=True)) / likelihoods
            loss -= np.log(likelihoods).sum() / query_count
            gradient += np.tensordot(residuals.astype(np.float32), values, 2) / scales / query_count
        return loss, gradient

    start, bounds = np.full(len(scales), 2 / len(scales)), [(0, None)] * len(scales)
    return optimize.minimize(compute_loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6}).x / scales


def fit_matching_parameters(tasks: Sequence[RetrievalTask]) -> MatchingParameters:
    """Alternate between aligning the templates and fitting the weights."""
    weights = {name: 2 / len(tasks[0].costs) / (float(costs[0].std()) + 1e-6) for name, costs in tasks[0].costs.items()}
    for _ in range(ALIGNMENT_ITERATION_COUNT):
        features = [compute_path_costs(task, weights, MATCHING_PARAMETERS.warp_penalty) for task in tasks]
        fitted = fit_linear_weights(features, [task.is_match for task in tasks])
        weights = dict(zip(weights, fitted.round(2).tolist(), strict=True))
    # The distance at which a pair is as likely to be one sign as two is the soft minimum over the other signs.
    distances = np.where(tasks[0].is_match, np.inf, features[0] @ fitted)
    neutral_distance = np.median(np.log(distances.shape[1]) - special.logsumexp(-distances, axis=1))
    return replace(MATCHING_PARAMETERS, block_weights=weights, neutral_distance=round(float(neutral_distance), 1))


def concatenate_strokes(
    strokes: Sequence[tuple[Track, Sign]], transition_counts: Sequence[int]
) -> tuple[Track, list[range]]:
    """Return a track of the strokes, joined by `transition_counts` interpolated frames, and their intervals."""
    hands: list[np.ndarray] = []
    faces, intervals, position = [], [], 0
    for (track, sign), count in zip(strokes, [0, *transition_counts], strict=True):
        records = track.hands[sign.frames]
        if count:
            first, last = hands[-1][-1:], records[:1]
            fractions = (1 - np.cos(np.pi * np.arange(1, count + 1) / (count + 1)))[:, None] / 2
            transition = np.where(fractions < 0.5, first, last)
            for name in Box._fields:
                blend = (1 - fractions) * first[name] + fractions * last[name]
                transition[name] = np.where(np.isnan(blend), transition[name], blend)
            hands.append(transition)
        hands.append(records)
        faces += [track.faces[sign.frames.start : sign.frames.start + 1]] * count + [track.faces[sign.frames]]
        intervals.append(range(position + count, position := position + count + len(records)))
    times, settings = np.arange(position) / 30, strokes[0][0].settings
    return Track(Path(), times, np.concatenate(hands), settings, faces=np.concatenate(faces)), intervals


def sample_sequences(strokes: Sequence[tuple[Track, Sign]], seed: int) -> list[tuple[Track, list[range]]]:
    """Return tracks of continuous signing. A third of their transitions are edits, with no frames."""
    rng, sequences = np.random.default_rng(seed), []
    for _ in range(SEQUENCE_COUNT):
        chosen = [strokes[index] for index in rng.choice(len(strokes), SEQUENCE_LENGTH, replace=False)]
        counts = rng.integers(3, MAX_TRANSITION_FRAME_COUNT + 1, SEQUENCE_LENGTH - 1) * (
            rng.random(SEQUENCE_LENGTH - 1) > 1 / 3
        )
        sequences.append(concatenate_strokes(chosen, counts.tolist()))
    return sequences


def fit_logistic_regression(features: np.ndarray, labels: np.ndarray, regularization: float) -> np.ndarray:
    """Return, for each class index in `labels` (n,), the coefficients of `features` (n, k) and then the intercept."""
    design, targets = np.column_stack([features, np.ones(len(features))]), np.eye(labels.max() + 1)[labels]
    penalties = np.append(np.full(features.shape[1], regularization), 0)

    def compute_loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = flat.reshape(targets.shape[1], -1)
        log_probabilities = special.log_softmax(design @ coefficients.T, axis=1)
        loss = (penalties * coefficients**2).sum() / 2 - (targets * log_probabilities).sum()
        return loss, ((np.exp(log_probabilities) - targets).T @ design + penalties * coefficients).ravel()

    start = np.zeros(targets.shape[1] * design.shape[1])
    return optimize.minimize(compute_loss, start, jac=True, method="L-BFGS-B").x.reshape(targets.shape[1], -1)


def fit_binary_regression(features: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the coefficients of the log odds of true `labels`, and then the intercept."""
    negative, positive = fit_logistic_regression(features, labels.astype(int), REGRESSION_REGULARIZATION)
    return positive - negative


def fit_symmetry_model(clips: Sequence[PopSignClip], templates: Sequence[SignTemplate]) -> np.ndarray:
    """Fit on the two-handed clips whose gloss has one two-handed sign type in ASL-LEX."""
    samples = [
        (compute_symmetry_features(template), clip.sign_type == SignType.SYMMETRICAL)
        for clip, template in zip(clips, templates, strict=True)
        if template.hand_count == 2 and clip.sign_type in set(SignType) - {SignType.ONE_HANDED}
    ]
    return fit_binary_regression(*map(np.array, zip(*samples, strict=True)))


def fit_location_model(clips: Sequence[PopSignClip], templates: Sequence[SignTemplate]) -> np.ndarray:
    """Fit on the labelled clips, except one-handed renditions of signs on the other hand or arm."""
    samples = [
        (compute_location_features(template), list(Location).index(location))
        for clip, template in zip(clips, templates, strict=True)
        if (location := LOCATIONS.get(clip.gloss))
        and (template.hand_count == 2 or location not in (Location.HAND, Location.ARM))
    ]
    features, labels = map(np.array, zip(*samples, strict=True))
    return fit_logistic_regression(features, labels, REGRESSION_REGULARIZATION)


def fit_boundary_model(sequences: Sequence[tuple[Track, list[range]]]) -> np.ndarray:
    """Return the coefficients and the intercept. Frames near a boundary, but not at it, are left out."""
    features, labels = [], []
    for track, intervals in sequences:
        analyzer = SignAnalyzer(track)
        centres = [(first.stop + second.start) / 2 for first, second in pairwise(intervals)]
        distances = abs(np.arange(len(track))[:, None] - centres).min(1)
        is_used = (distances <= 1) | (distances > MAX_TRANSITION_FRAME_COUNT)
        features.append(
            compute_boundary_features(analyzer.frames, analyzer.segmenter.active, range(len(track)))[is_used]
        )
        labels.append(distances[is_used] <= 1)
    return fit_binary_regression(np.concatenate(features), np.concatenate(labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path, help="the directory of training data")
    parser.add_argument("--work", type=Path, default=Path("build/recipes"), help="the directory of cached tracks")
    options, settings = parser.parse_args(), Settings()
    clips = read_clips(options.train)
    tracks = [load_track(options.train, clip.path, options.work, settings) for clip in clips]
    signs = {index: sign for index, track in enumerate(tracks) if (sign := describe_clip(track))}
    signed_clips, templates = [clips[index] for index in signs], [sign.template for sign in signs.values()]
    print(fit_matching_parameters(make_retrieval_tasks(signed_clips, templates, MATCHING_PARAMETERS.block_weights)))
    strokes = [(tracks[index], sign) for index, sign in signs.items() if clips[index].signer == GALLERY_SIGNER]
    print("BOUNDARY_COEFFICIENTS =", fit_boundary_model(sample_sequences(strokes, seed=0)).round(2).tolist())
    print("SYMMETRY_COEFFICIENTS =", fit_symmetry_model(signed_clips, templates).round(2).tolist())
    print("LOCATION_COEFFICIENTS =", fit_location_model(signed_clips, templates).round(1).tolist())


if __name__ == "__main__":
    main()
