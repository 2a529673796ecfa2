"""Calibrates the dictionary's probabilities and its abstention threshold, on a signer that no network trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from handshape import SHAPES, Settings, Side, Track, renamed
from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.dictionary import BACKGROUND_LABEL, Dictionary
from handshape.inventory import SHAPE_SETS

LABEL_NOISE = 0.25  # the fraction of clips that show another variant of the sign than ASL-LEX describes
TARGET_PRECISION = 0.9  # of the labels, among the other clips; the held-out signer is filmed better than most
TYPICAL_PHOTO_COUNT, PHOTO_COUNT_EXPONENT = 35, 0.75
MARGINS = np.arange(0.02, 0.5, 0.02)


class Stroke(NamedTuple):
    """The `frames` of `track` in which the hand on `side` has one of the handshapes `labels`, by a weak label."""

    track: Track
    side: Side
    frames: np.ndarray
    labels: list[str]


def compute_class_priors(labels: np.ndarray, exponent: float) -> np.ndarray:
    """Return the prior odds of `labels`: their smoothed counts in ASL-LEX to the power `exponent`, with a mean of 1."""
    counts = np.array([shape.sign_count for shape in SHAPES.values()], float)
    odds = (counts / counts.mean() + 0.04) ** exponent
    by_label = dict(zip(SHAPES, odds / odds.mean(), strict=True)) | {BACKGROUND_LABEL: 1.0}
    return np.array([by_label[label] for label in labels.tolist()])


def compute_letter_priors(photo_counts: np.ndarray) -> dict[str, float]:
    """Return each letter's odds, which fall with its number of training photos. `photo_counts` are in inventory order.

    The networks take an unfamiliar signer's K for the V of which they have seen many.
    """
    odds = (TYPICAL_PHOTO_COUNT / np.maximum(photo_counts, TYPICAL_PHOTO_COUNT)) ** PHOTO_COUNT_EXPONENT
    return dict(zip(SHAPE_SETS["asl"], odds.tolist(), strict=False))


def _compute_loss(dictionary: Dictionary, strokes: Sequence[Stroke]) -> float:
    """Return the mean negative log likelihood of the weak labels, under each stroke's pooled probabilities."""
    classifier, likelihoods = HandshapeClassifier(dictionary, tuple(SHAPES)), []
    for stroke in strokes:
        records, is_label = getattr(stroke.track, stroke.side)[stroke.frames], np.isin(classifier.labels, stroke.labels)
        pooled = np.average(classifier.predict_probabilities(records["descriptor"]), 0, records["clarity"])
        likelihoods.append((1 - LABEL_NOISE) * pooled[is_label].sum() + LABEL_NOISE * classifier.priors[is_label].sum())
    return -float(np.log(likelihoods).mean())


def measure_precision(settings: Settings, strokes: Sequence[Stroke]) -> tuple[float, float]:
    """Return the fraction of labelled stroke frames that agree with the weak label, and the fraction labelled."""
    correct, labeled = 0.0, 0.0
    for stroke in strokes:
        labels = getattr(renamed(stroke.track, settings), stroke.side)["label"][stroke.frames]
        correct += np.isin(labels, stroke.labels).mean()
        labeled += (labels != BACKGROUND_LABEL).mean()
    return correct / max(labeled, 1e-9), labeled / len(strokes)


def _find_margin(settings: Settings, dictionary: Dictionary, strokes: Sequence[Stroke]) -> float:
    """Return the smallest margin at which the labels of `strokes` reach `TARGET_PRECISION`, or else the largest."""
    for margin in MARGINS.tolist():
        models = replace(settings.models, dictionary=replace(dictionary, min_margin=margin, letter_margin=margin))
        if measure_precision(replace(settings, models=models), strokes)[0] >= TARGET_PRECISION * (1 - LABEL_NOISE):
            break
    return margin


def calibrate_dictionary(settings: Settings, strokes: Sequence[Stroke]) -> Dictionary:
    """Return the dictionary of `settings` with the temperature, prior and margins that suit the held-out `strokes`."""
    initial = settings.models.dictionary

    def build_dictionary(values: np.ndarray) -> Dictionary:
        inverse_temperature, priors = (
            initial.inverse_temperature * values[0],
            compute_class_priors(initial.labels, values[1]),
        )
        return replace(initial, inverse_temperature=inverse_temperature, class_priors=priors)

    result = minimize(
        lambda values: _compute_loss(build_dictionary(values), strokes),
        [1.0, 0.7],
        method="Nelder-Mead",
        bounds=[(0.3, 3), (0, 1)],
        options={"xatol": 0.02, "fatol": 1e-3},
    )
    dictionary = build_dictionary(result.x)
    letter_strokes = [stroke for stroke in strokes if not set(stroke.labels).isdisjoint(SHAPE_SETS["asl"])]
    return replace(
        dictionary,
        min_margin=_find_margin(settings, dictionary, strokes),
        letter_margin=_find_margin(replace(settings, shapes="asl"), dictionary, letter_strokes or strokes),
    )
