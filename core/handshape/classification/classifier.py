"""Handshape probabilities of descriptors, by ESRC on the shipped dictionary and the user's examples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from handshape.classification.dictionary import BACKGROUND_LABEL, Dictionary
from handshape.classification.esrc import Esrc
from handshape.classification.open_set import (
    OPEN_SET_PARAMETERS,
    AcceptanceRegions,
    LabeledDescriptors,
    OpenSetParameters,
    compute_class_spacing,
    compute_example_descriptors,
    group_by_label,
    normalize_rows,
)
from handshape.classification.scores import LabelScore

BACKGROUND_PREFIX = "\t"  # marks a shipped class that counts as background; `validate_label` forbids it in labels


@dataclass(frozen=True)
class ClassifierParameters:
    """`gamma`, `lambda_` and `ridge` are ESRC's γ, λ and ε.

    `background_odds` is the prior odds of the background class, which is so varied that it explains any unusual hand.
    `unselected_odds` is that of a shape outside the selected set, which is more often a selected one made loosely.

    A class's user examples together weigh as much as `new_class_weight` prototypes. Those of a shipped class weigh
    `shipped_class_weight`, rising up to tenfold as more of the selected shapes have examples: all examples share
    the signer's hand and room, so heavier ones would attract the signer's other shapes. Between such classes, the
    cosine with the nearest example adds `example_inverse_temperature` log odds per unit, after a whitening that is
    shrunk by `whitening_shrinkage` times the mean variance.
    """

    gamma: float = 0.001
    lambda_: float = 0.03
    ridge: float = 0.3
    background_odds: float = 0.2
    unselected_odds: float = 0.005
    shipped_class_weight: float = 0.05
    new_class_weight: float = 0.9
    example_inverse_temperature: float = 20.0
    whitening_shrinkage: float = 0.5


CLASSIFIER_PARAMETERS = ClassifierParameters()


class Neighbor(NamedTuple):
    """A prototype or example near a query. `example_index` is None for a prototype."""

    label: str
    cosine_similarity: float
    example_index: int | None


def _softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


class _NearestExample:
    """Compares descriptors with the user's examples. `columns` are the indices of their labels in `classes`.

    Whitening by the examples' own scatter discounts what they all share, such as the signer's hand and room.
    """

    def __init__(self, examples: Sequence[LabeledDescriptors], classes: Sequence[str]) -> None:
        ordered = sorted(examples, key=lambda example: classes.index(example.label))
        views = np.concatenate([example.descriptors for example in ordered], dtype=np.float32)
        self.columns, self._starts = np.unique([classes.index(example.label) for example in ordered], return_index=True)
        variances, directions = np.linalg.eigh(views.T @ views)
        self._whitening = directions / np.sqrt(variances + CLASSIFIER_PARAMETERS.whitening_shrinkage * variances.mean())
        self._examples = normalize_rows(compute_example_descriptors(ordered) @ self._whitening)

    def compute_similarities(self, descriptors: np.ndarray) -> np.ndarray:
        """Return the cosine (n, len(columns)) of each descriptor with the nearest example of each class."""
        cosines = normalize_rows(descriptors @ self._whitening) @ self._examples.T
        return np.maximum.reduceat(cosines, self._starts, axis=1)


def _fit_esrc(dictionary: Dictionary, shapes: Sequence[str], examples: Sequence[LabeledDescriptors]) -> Esrc[str]:
    parameters = CLASSIFIER_PARAMETERS
    esrc = Esrc[str](parameters.gamma, parameters.lambda_, parameters.ridge)
    esrc.fit(dictionary.descriptors, dictionary.labels.tolist())
    if not examples:
        return esrc
    labels = [example.label for example in examples for _ in example.descriptors]
    view_counts, shipped = Counter(labels), set(esrc.classes)
    fraction_without_examples = sum(shape not in view_counts for shape in shapes) / len(shapes)
    shipped_weight = parameters.shipped_class_weight / max(fraction_without_examples, 0.1)
    counts = [
        (shipped_weight if label in shipped else parameters.new_class_weight) / view_counts[label] for label in labels
    ]
    return esrc.partial_fit(np.concatenate([example.descriptors for example in examples]), labels, counts)


class _ClosedSetClassifier:
    """Distributes probability over `shapes` and the background, which includes the dictionary's other shapes.

    `priors` are the prior odds of shapes; the default is 1. They choose among `shapes`, and not against the background.
    Among classes with user examples, the nearest example takes their place, and such classes are more probable together
    the more of them there are.
    """

    def __init__(
        self,
        dictionary: Dictionary,
        shapes: Sequence[str],
        priors: dict[str, float],
        examples: Sequence[LabeledDescriptors] = (),
    ) -> None:
        self._inverse_temperature = dictionary.inverse_temperature
        self.esrc = _fit_esrc(dictionary, shapes, examples)
        classes = self.esrc.classes
        self._selected = np.flatnonzero([label in shapes for label in classes])
        self._log_priors = np.log([priors.get(classes[index], 1) for index in self._selected])
        has_competing_examples = len({example.label for example in examples}) > 1
        self._nearest_example = _NearestExample(examples, classes) if has_competing_examples else None
        self._class_to_label = np.zeros((len(classes), len(shapes) + 1))
        for row, label in zip(self._class_to_label, classes, strict=True):
            if label in shapes:
                row[shapes.index(label)] = 1
            elif label == BACKGROUND_LABEL or label.startswith(BACKGROUND_PREFIX):
                row[-1] = CLASSIFIER_PARAMETERS.background_odds
            else:
                row[-1] = CLASSIFIER_PARAMETERS.unselected_odds

    def predict_probabilities(self, descriptors: np.ndarray) -> np.ndarray:
        logits = -self._inverse_temperature * self.esrc.compute_residuals(descriptors)
        odds = _softmax(logits)
        if len(selected := self._selected):
            odds[:, selected] = odds[:, selected].sum(1, keepdims=True) * _softmax(
                logits[:, selected] + self._log_priors
            )
        if self._nearest_example:
            columns, similarities = (
                self._nearest_example.columns,
                self._nearest_example.compute_similarities(descriptors),
            )
            total = odds[:, columns].sum(1, keepdims=True) * len(columns) ** 0.5
            example_logits = CLASSIFIER_PARAMETERS.example_inverse_temperature * similarities
            odds[:, columns] = total * _softmax(logits[:, columns] + example_logits)
        odds = odds @ self._class_to_label
        return odds / odds.sum(1, keepdims=True)


def _relabel_dictionary(
    dictionary: Dictionary, classes: dict[str, list[LabeledDescriptors]], parameters: OpenSetParameters
) -> Dictionary:
    """Return the dictionary for a trained profile, whose labels need not mean what the shipped ones do.

    A shipped class joins the one trained class that shows it, is dropped if that is unclear, and is background if
    no trained class resembles it.
    """
    shapes = [label for label in dict.fromkeys(dictionary.labels.tolist()) if label != BACKGROUND_LABEL]
    classifier, trained_labels = _ClosedSetClassifier(dictionary, shapes, {}), list(classes)
    examples = map(compute_example_descriptors, classes.values())
    overlaps = np.array([classifier.predict_probabilities(descriptors).mean(0)[:-1] for descriptors in examples])
    new_labels = {BACKGROUND_LABEL: BACKGROUND_LABEL}
    for shape, column in zip(shapes, overlaps.T, strict=True):
        overlap_count = np.count_nonzero(column >= parameters.min_overlap)
        if overlap_count == 0:
            new_labels[shape] = BACKGROUND_PREFIX + shape
        elif overlap_count == 1 and column.max() >= parameters.min_alias_overlap:
            new_labels[shape] = trained_labels[column.argmax()]
    kept = dictionary.select_labels(list(new_labels))
    return replace(kept, labels=np.array([new_labels[label] for label in kept.labels.tolist()]))


class HandshapeClassifier:
    """Gives the probabilities of `labels`: the selected `shapes`, then the background. It is immutable.

    `priors` (len(labels),) are their prior probabilities.

    A class with user `examples` keeps its probability only within its acceptance region. The rest is distributed as if
    there were no examples. With `user_shapes_only`, as in a trained profile, the dictionary's labels are never given:
    its classes compete with the user's as background.
    """

    def __init__(
        self,
        dictionary: Dictionary,
        shapes: Sequence[str],
        examples: Sequence[LabeledDescriptors] = (),
        user_shapes_only: bool = False,
        parameters: OpenSetParameters = OPEN_SET_PARAMETERS,
    ) -> None:
        self.shapes = tuple(shapes)
        self.labels = [*shapes, BACKGROUND_LABEL]
        self.min_margin = dictionary.min_margin if user_shapes_only else dictionary.get_min_margin(shapes)
        priors = {} if user_shapes_only else dictionary.get_priors(shapes)
        odds = np.array([*(priors.get(shape, 1.0) for shape in shapes), 1.0])
        self.priors = odds / odds.sum()

        classes, spacing = group_by_label(examples), compute_class_spacing(dictionary) if examples else 0.0
        if user_shapes_only and classes:
            dictionary = _relabel_dictionary(dictionary, classes, parameters)
            parameters = replace(parameters, max_shipped_radius=parameters.max_alias_radius)
        self._dictionary, self._examples = dictionary, examples
        self._classifier = _ClosedSetClassifier(dictionary, shapes, priors, examples)
        self._fallback = _ClosedSetClassifier(dictionary, shapes, priors) if examples else self._classifier
        self._regions = AcceptanceRegions(classes, set(dictionary.labels), spacing, parameters) if examples else None
        self._region_indices = [index for index, label in enumerate(classes) if label in self.shapes]
        self._region_columns = [self.shapes.index(label) for label in classes if label in self.shapes]

    def predict_probabilities(self, descriptors: np.ndarray) -> np.ndarray:
        """Return the probabilities (n, len(labels)) of `descriptors` (n, d)."""
        probabilities = self._classifier.predict_probabilities(descriptors)
        if self._regions:
            acceptance = self._regions.compute_acceptance(descriptors)
            probabilities[:, self._region_columns] *= acceptance[:, self._region_indices]
            rejected = np.maximum(1 - probabilities.sum(1, keepdims=True), 0)
            probabilities += rejected * self._fallback.predict_probabilities(descriptors)
        return probabilities

    def rank_labels(self, descriptors: np.ndarray) -> list[LabelScore]:
        """Return all `labels`, in descending order of their mean probability over `descriptors` (n, d)."""
        scores = map(LabelScore, self.labels, self.predict_probabilities(descriptors).mean(0).tolist())
        return sorted(scores, key=lambda score: -score.confidence)

    def compute_residuals(self, descriptor: np.ndarray) -> dict[str, float]:
        """Return ESRC's residual for each of its classes, in ascending order."""
        esrc = self._classifier.esrc
        pairs = sorted(zip(esrc.compute_residuals(descriptor[None])[0].tolist(), esrc.classes, strict=True))
        return {label: residual for residual, label in pairs if not label.startswith(BACKGROUND_PREFIX)}

    def find_neighbors(self, descriptor: np.ndarray, count: int) -> list[Neighbor]:
        """Return the `count` prototypes and examples that are most similar to `descriptor` (d,)."""
        similarities, labels = self._dictionary.descriptors @ descriptor, self._dictionary.labels
        prototypes = (
            Neighbor(str(labels[index]).removeprefix(BACKGROUND_PREFIX), float(similarities[index]), None)
            for index in similarities.argsort()[-count:]
        )
        examples = (
            Neighbor(example.label, float((example.descriptors @ descriptor).max()), index)
            for index, example in enumerate(self._examples)
        )
        return sorted((*prototypes, *examples), key=lambda neighbor: -neighbor.cosine_similarity)[:count]
