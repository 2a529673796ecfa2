"""Open-set rejection: a taught class applies only to descriptors near its own examples."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from handshape.classification.dictionary import BACKGROUND_LABEL, Dictionary


class LabeledDescriptors(NamedTuple):
    """A taught example's label, and the descriptors (n, d) of some views of it.

    Examples with the same non-empty `group` are frames of one segment, so they are not independent samples.
    An example `is_posed` if the hand was shown in order to teach it, and was not annotated in natural signing.
    """

    label: str
    descriptors: np.ndarray
    group: str = ""
    is_posed: bool = True


@dataclass(frozen=True)
class OpenSetParameters:
    """Distances are cosine distances, in units of `compute_class_spacing`, so that they follow the embedder.

    A new class's radius is `min_radius` plus `spread_gain` times the spread of its independent examples; fewer than
    `full_sample_count` of them earn only a part. Annotations share the blur and viewpoints of natural signing with
    other shapes, so their radius is at most `max_annotation_radius`. A descriptor is accepted if its distance to one
    example is within that radius and `max_example_radius`, or its mean distance to them all is within that radius and
    `max_mean_radius`. Acceptance is 0.5 at the radius, and falls from 1 to 0 over `ramp_width`.

    Examples of a shipped class weigh less in ESRC, and have `min_shipped_radius`. If they are posed, it grows to
    `max_shipped_radius` as up to `full_sample_count` classes are taught, since those compete with each other.

    The overlap of a trained class with a shipped one is the mean probability that its examples get for it. From
    `min_overlap`, the shipped class is not background. From `min_alias_overlap`, its prototypes join the trained class,
    and `max_alias_radius` replaces `max_shipped_radius`, since unknown shapes have no class of their own to compete.

    `tests/benchmarks/open_set.py train` measures other values.
    """

    min_radius: float = 0.18
    max_example_radius: float = 0.48
    max_mean_radius: float = 0.78
    spread_gain: float = 30.0
    max_annotation_radius: float = 0.18
    full_sample_count: int = 5
    min_shipped_radius: float = 0.3
    max_shipped_radius: float = 1.3
    ramp_width: float = 0.06
    min_overlap: float = 0.15
    min_alias_overlap: float = 0.6
    max_alias_radius: float = 0.5


OPEN_SET_PARAMETERS = OpenSetParameters()


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def compute_example_descriptors(examples: Sequence[LabeledDescriptors]) -> np.ndarray:
    """Return the unit mean (n, d) of each example's views."""
    return normalize_rows(np.array([example.descriptors.mean(0, np.float32) for example in examples]))


def group_by_label(examples: Sequence[LabeledDescriptors]) -> dict[str, list[LabeledDescriptors]]:
    classes = defaultdict(list)
    for example in examples:
        classes[example.label].append(example)
    return dict(classes)


def compute_class_spacing(dictionary: Dictionary) -> float:
    """Return the median cosine distance from a shipped prototype to the nearest prototype of another class."""
    prototypes, labels = normalize_rows(dictionary.descriptors), dictionary.labels
    cosines = np.where(labels[:, None] == labels, 0, prototypes @ prototypes.T)
    return 1 - float(np.median(cosines.max(1)[labels != BACKGROUND_LABEL]))


def _compute_radius(examples: Sequence[LabeledDescriptors], spacing: float, parameters: OpenSetParameters) -> float:
    """Return a new class's radius. Its spread is the median distance from a group to the centroid of the others."""
    descriptors = compute_example_descriptors(examples)
    groups = defaultdict(list)
    for index, example in enumerate(examples):
        groups[example.group or index].append(index)
    samples = normalize_rows(np.array([descriptors[indices].sum(0) for indices in groups.values()]))
    spread = (1 - float(np.median(np.vecdot(samples, normalize_rows(samples.sum(0) - samples))))) / spacing
    sample_fraction = min(1, (len(samples) - 1) / (parameters.full_sample_count - 1))
    radius = parameters.min_radius + parameters.spread_gain * spread * sample_fraction**2
    return radius if all(example.is_posed for example in examples) else min(radius, parameters.max_annotation_radius)


class AcceptanceRegions:
    """The region of descriptors in which each taught class may be given.

    One segment says little about how a class varies, so its region is small. Independent examples widen it. Only the
    mean distance may be large: if the examples are unlike each other, no descriptor is near them on average.
    """

    def __init__(
        self,
        classes: dict[str, list[LabeledDescriptors]],
        shipped_labels: Container[str],
        spacing: float,
        parameters: OpenSetParameters,
    ) -> None:
        """`spacing` is from `compute_class_spacing`."""
        centres, radii = [], []
        shipped_radii = parameters.min_shipped_radius, parameters.max_shipped_radius
        posed_radius = float(np.interp(len(classes), [1, parameters.full_sample_count], shipped_radii))
        for label, examples in classes.items():
            descriptors = compute_example_descriptors(examples)
            centres.append(np.vstack([descriptors, descriptors.mean(0)]))  # the mean stays unnormalized
            if label in shipped_labels:
                example_radii = [
                    posed_radius if example.is_posed else parameters.min_shipped_radius for example in examples
                ]
                radii += [*example_radii, min(example_radii)]
            else:
                radius = _compute_radius(examples, spacing, parameters)
                radii += [min(radius, parameters.max_example_radius)] * len(examples)
                radii.append(min(radius, parameters.max_mean_radius))
        self._centres = np.concatenate(centres, dtype=np.float32)
        self._starts = np.cumsum([0, *map(len, centres)])[:-1]
        self._radii, self._ramp_width = spacing * np.array(radii), spacing * parameters.ramp_width

    def compute_acceptance(self, descriptors: np.ndarray) -> np.ndarray:
        """Return the acceptance (n, classes), from 0 to 1, of (n, d) descriptors."""
        distances = 1 - normalize_rows(descriptors.astype(np.float32)) @ self._centres.T
        margins = np.maximum.reduceat(self._radii - distances, self._starts, axis=1)
        return np.clip(0.5 + margins / self._ramp_width, 0, 1)
