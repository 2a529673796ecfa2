"""Ranks a tier's labels for an annotation, from the video and the lexicon."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from handshape.annotation.label_index import LabelIndex
from handshape.annotation.lexicon import EMPTY_LEXICON, Lexicon, LexiconCheck, apply_lexicon_prior
from handshape.annotation.model import Annotation, Field
from handshape.annotation.phonology import get_feature_value
from handshape.annotation.track_features import SignEstimator, TrackFeatures, get_handshape_estimate
from handshape.classification.classifier import HandshapeClassifier
from handshape.classification.scores import LabelScore
from handshape.config.settings import Settings
from handshape.geometry import Side
from handshape.inventory import SHAPES

SUGGESTED_LABEL_COUNT = 5
MIN_CLOSED_PROBABILITY = 0.02  # below it, the best label of a closed vocabulary is no guess
MIN_SIGN_COUNT = 10  # of ASL-LEX, in the base rate of a rare or new shape
BATCH_SIZE = 500


def _get_class_names(label: str, index: LabelIndex, settings: Settings) -> set[str]:
    """Return the classes that `label` means: the shapes that the lab maps it to, and its own learned examples."""
    if (entry := index.inventory.find_entry(label)) and entry.shapes:
        return {*entry.shapes, *({entry.name} - SHAPES.keys())}
    return {settings.resolve_label(label)}


class _LabelSpace:
    """One hand's `labels`. `weights` (classes, labels) divides each class's probability among its labels."""

    def __init__(self, index: LabelIndex, settings: Settings) -> None:
        self.index, self._settings, classes = index, settings, settings.classifier.shapes
        labels_by_class: dict[str, list[str]] = defaultdict(list)
        for label in index.labels:
            for name in _get_class_names(label, index, settings):
                labels_by_class[name].append(label)
        class_labels = [
            # The lab's name for a shape replaces any other.
            list(filter(index.inventory.find_entry, labels_by_class[name]))
            or labels_by_class[name]
            or ([] if index.is_closed or index.inventory.find_entry(name) else [name])
            for name in classes
        ]
        self._class_labels = dict(zip(classes, class_labels, strict=True))
        self.labels = list(dict.fromkeys(label for labels in class_labels for label in labels))
        self.weights = np.zeros((len(classes), len(self.labels)))
        for row, labels in zip(self.weights, class_labels, strict=True):
            row[list(map(self.labels.index, labels))] = 1 / max(len(labels), 1)
        counts = np.array([max(SHAPES[name].sign_count if name in SHAPES else 0, MIN_SIGN_COUNT) for name in classes])
        self._base_rates = counts / counts.sum() @ self.weights
        self._finger_groups = [
            get_feature_value(index.inventory.get_shapes(label), Field.SELECTED_FINGERS) or f"unknown {label}"
            for label in self.labels
        ]

    def translate(self, text: str) -> str:
        """Return the label of this hand's tier that means the same as `text`, or else `text`."""
        if entry := self.index.inventory.find_entry(text):
            return entry.name
        labels = self._class_labels.get(self._settings.resolve_label(text), [])
        return labels[0] if labels and text not in labels else text

    def translate_entry(self, text: str) -> set[str]:
        """Like `translate`, for a lexicon's label. An ASL-LEX code means every shape that it covers."""
        is_own_name = text in self.labels or self.index.inventory.find_entry(text)
        names = [] if is_own_name else [shape.name for shape in SHAPES.values() if text in shape.asl_lex]
        return set(map(self.translate, names or [text]))

    def apply_prior(self, probabilities: np.ndarray, counts: Counter[str]) -> tuple[list[str], np.ndarray, bool]:
        """Return labels, their posterior given the gloss's label `counts`, and whether the video contradicts those."""
        unknown = [label for label in counts if label not in self.labels]
        labels, padding = [*self.labels, *unknown], (0, len(unknown))
        return labels, *apply_lexicon_prior(
            np.pad(probabilities, padding),
            np.pad(self._base_rates, padding),
            np.array([*self._finger_groups, *(f"unknown {label}" for label in unknown)]),
            np.array([counts[label] for label in labels]) / counts.total(),
        )


class LabelRanker:
    """Ranks the labels of each hand's `label_indexes`. Threads may share it."""

    def __init__(
        self,
        features: TrackFeatures,
        settings: Settings,
        label_indexes: dict[Side, LabelIndex],
        lexicon: Lexicon = EMPTY_LEXICON,
    ) -> None:
        self.features, self._user_settings, self._label_indexes = features, settings, label_indexes
        self._lexicon = lexicon

    @cached_property
    def _settings(self) -> Settings:
        """The user's settings, with any further shipped shapes that the corpus's vocabulary or inventory has."""
        settings = self._user_settings
        requested = {
            name
            for index in self._label_indexes.values()
            for label in (index.labels if index.is_closed else (entry.name for entry in index.inventory.entries))
            for name in _get_class_names(label, index, settings)
        }
        shipped = set() if settings.profile.affsam else set(settings.models.dictionary.labels.tolist())
        additional = sorted(requested & shipped - set(settings.classifier.shapes))
        return replace(settings, shapes=(*settings.classifier.shapes, *additional)) if additional else settings

    @property
    def classifier(self) -> HandshapeClassifier:
        return self._settings.classifier

    @cached_property
    def estimator(self) -> SignEstimator:
        return self.features.get_estimator(self._settings)

    @cached_property
    def _spaces(self) -> dict[Side, _LabelSpace]:
        return {side: _LabelSpace(index, self._settings) for side, index in self._label_indexes.items()}

    def _iter_probabilities(self, annotations: Sequence[Annotation]) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the index of each annotation whose hand is in view, and the video's probabilities of its labels."""
        classes, descriptors = self.classifier.shapes, {}
        for index, annotation in enumerate(annotations):
            if annotation.sign is None:
                if summary := self.features.summarize(annotation):
                    descriptors[index] = summary.descriptor
            elif hand := self.estimator.estimate_hand(annotation):
                by_class = dict(get_handshape_estimate(hand, annotation.field).guesses)
                yield index, np.array([by_class[name] for name in classes]) @ self._spaces[annotation.side].weights
        indices = list(descriptors)
        for batch in (indices[start : start + BATCH_SIZE] for start in range(0, len(indices), BATCH_SIZE)):
            rows = self.classifier.predict_probabilities(np.array([descriptors[index] for index in batch]))
            for index, row in zip(batch, rows[:, : len(classes)], strict=True):
                yield index, row @ self._spaces[annotations[index].side].weights

    def _count_usual_labels(self, annotation: Annotation) -> Counter[str]:
        """Count the lexicon's labels for the annotation's gloss, hand and position, except its own."""
        counts, sign = Counter[str](), annotation.sign
        if sign is None or annotation.is_feature:
            return counts
        space, active_sides = self._spaces[annotation.side], self.estimator.estimate_sign(sign).hands.keys()
        is_dominant = annotation.side is self._lexicon.dominant or active_sides == {annotation.side}
        is_dominant &= annotation.side in active_sides or not active_sides
        for label, count in self._lexicon.count_labels(sign.gloss, is_dominant, annotation.field).items():
            counts.update(dict.fromkeys(sorted(space.translate_entry(label)), count))
        return counts - Counter([space.translate(annotation.label)] if annotation.label else [])

    def rank_labels(self, annotations: Sequence[Annotation]) -> list[tuple[LabelScore, ...]]:
        """Return each annotation's most probable labels, with probabilities rounded to hundredths, as they are saved.

        Where the video contradicts the lexicon, the video's label is first and the usual one is second.
        """
        rankings: list[tuple[LabelScore, ...]] = [()] * len(annotations)
        for index, probabilities in self._iter_probabilities(annotations):
            space, counts = self._spaces[annotations[index].side], self._count_usual_labels(annotations[index])
            labels, is_flagged = space.labels, False
            if counts:
                labels, probabilities, is_flagged = space.apply_prior(probabilities, counts)
            order = np.argsort(-probabilities, kind="stable").tolist()
            if is_flagged:
                order = list(dict.fromkeys([order[0], max(order, key=lambda i: counts[labels[i]]), *order]))
            scores = [LabelScore(labels[i], round(float(probabilities[i]), 2)) for i in order[:SUGGESTED_LABEL_COUNT]]
            if scores and (scores[0].confidence >= MIN_CLOSED_PROBABILITY or not space.index.is_closed):
                rankings[index] = tuple(scores)
        return rankings

    def check_lexicon(self, annotation: Annotation) -> LexiconCheck | None:
        """Compare a token with the other tokens and the table. Return None if they have nothing for its gloss.

        A confirmed token is flagged if its label is less than half as common as the usual one. Any other is flagged
        if the video contradicts the lexicon.
        """
        if not (counts := self._count_usual_labels(annotation)):
            return None
        space, rows = self._spaces[annotation.side], [row for _, row in self._iter_probabilities([annotation])]
        video_probabilities = dict(zip(space.labels, rows[0], strict=True)) if rows else {}
        usual_label = max(counts, key=lambda label: (counts[label], video_probabilities.get(label, 0)))
        if annotation.label:
            return LexiconCheck(usual_label, 2 * counts[space.translate(annotation.label)] < counts[usual_label])
        return LexiconCheck(usual_label, any(space.apply_prior(row, counts)[2] for row in rows))
