"""ESRC's shipped dictionary: prototype descriptors of each handshape, with their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from handshape.inventory import SHAPE_SETS
from handshape.storage.files import load_arrays, save_arrays

FORMAT_KIND, FORMAT_VERSION = "handshape dictionary", 4
BACKGROUND_LABEL = ""
"""The label of prototypes that are none of the shapes: relaxed hands, and transitions."""


@dataclass(frozen=True, eq=False)
class Dictionary:
    """Prototype `descriptors` (n, d) with their `labels` (n,).

    `class_priors` (n,) is the prior odds of each prototype's class in natural signing, with a mean of 1 over the
    classes. `inverse_temperature` converts ESRC's residuals to log likelihoods. A label is withheld unless its
    probability exceeds every other's by `min_margin`. `letter_priors` are the odds in fingerspelling, 1 by default;
    they offset the embedder's bias towards the letters that had many training photos. `letter_margin` replaces
    `min_margin` in fingerspelling, where fewer shapes compete.
    """

    descriptors: np.ndarray
    labels: np.ndarray
    inverse_temperature: float
    class_priors: np.ndarray
    min_margin: float = 0.0
    letter_priors: dict[str, float] = field(default_factory=dict)
    letter_margin: float = 0.0

    @classmethod
    def load(cls, path: Path) -> "Dictionary":
        arrays = load_arrays(path, FORMAT_KIND, FORMAT_VERSION)
        return cls(
            descriptors=arrays["descriptors"].astype(np.float32),
            labels=arrays["labels"],
            inverse_temperature=float(arrays["inverse_temperature"]),
            class_priors=arrays["class_priors"],
            min_margin=float(arrays["min_margin"]),
            letter_priors=dict(zip(arrays["letters"].tolist(), arrays["letter_priors"].tolist(), strict=True)),
            letter_margin=float(arrays["letter_margin"]),
        )

    def save(self, path: Path) -> None:
        save_arrays(
            path,
            FORMAT_KIND,
            FORMAT_VERSION,
            descriptors=self.descriptors.astype(np.float16),
            labels=self.labels,
            inverse_temperature=self.inverse_temperature,
            class_priors=self.class_priors,
            min_margin=self.min_margin,
            letters=np.array(list(self.letter_priors), str),
            letter_priors=np.array(list(self.letter_priors.values())),
            letter_margin=self.letter_margin,
        )

    def _is_fingerspelling(self, shapes: Sequence[str]) -> bool:
        return set(self.labels.tolist()) & set(shapes) <= set(SHAPE_SETS["asl"])

    def get_priors(self, shapes: Sequence[str]) -> dict[str, float]:
        """Return the odds by label: `letter_priors` if the shipped `shapes` are all letters, else `class_priors`."""
        priors = dict(zip(self.labels.tolist(), self.class_priors.tolist(), strict=True))
        return self.letter_priors if self._is_fingerspelling(shapes) else priors

    def get_min_margin(self, shapes: Sequence[str]) -> float:
        return self.letter_margin if self._is_fingerspelling(shapes) else self.min_margin

    def select_labels(self, labels: list[str]) -> "Dictionary":
        """Return the dictionary of only the classes in `labels`."""
        kept = np.isin(self.labels, labels)
        return replace(
            self, descriptors=self.descriptors[kept], labels=self.labels[kept], class_priors=self.class_priors[kept]
        )
