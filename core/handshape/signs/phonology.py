"""Start and end handshapes and their features, under the constraints of sign phonology.

A sign has a joint distribution over pairs of start and end handshapes. The prior favours one handshape throughout,
then a change that keeps the selected fingers (Mandel's finger position constraint). Both hands of a symmetrical sign
have the same handshapes, and a passive hand has the dominant hand's or an unmarked one (Battison's symmetry and
dominance conditions). All the constraints are soft.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from handshape.inventory import SHAPES

UNMARKED_SHAPES = ("A", "open A", "S", "B", "open B", "5", "1/Z", "C", "O/0")
FIST_SHAPES = ("S", "A")  # the closed end of a change of aperture, for any selected fingers


@dataclass(frozen=True)
class PhonologyParameters:
    """Weights of a pair of shapes are relative to that of an unchanged shape."""

    evidence_exponent: float = 0.8  # below 1, because the start's and the end's errors are correlated
    min_probability: float = 1e-4
    aperture_change_weight: float = 0.1
    fist_change_weight: float = 0.04
    finger_change_weight: float = 0.01
    other_hand_exponent: float = 0.6
    asymmetry_probability: float = 0.1
    marked_passive_weight: float = 0.1


PHONOLOGY_PARAMETERS = PhonologyParameters()


class HandshapeFeatures(NamedTuple):
    """ASL-LEX's values, or "" where one is unknown or does not apply."""

    selected_fingers: str = ""
    flexion: str = ""
    spread: str = ""
    thumb_position: str = ""


class Phonology:
    """The constraints over the k `shapes`. Evidence is an array (2, k): probabilities at the start and the end."""

    def __init__(self, shapes: Sequence[str], parameters: PhonologyParameters = PHONOLOGY_PARAMETERS) -> None:
        self._parameters = parameters
        self._shapes = [SHAPES.get(name) for name in shapes]
        fingers = np.array([shape.selected_fingers if shape else "" for shape in self._shapes])
        is_fist = np.isin(shapes, FIST_SHAPES)
        self._pair_prior = np.select(
            [np.eye(len(shapes), dtype=bool), fingers[:, None] == fingers, is_fist[:, None] | is_fist],
            [1, parameters.aperture_change_weight, parameters.fist_change_weight],
            parameters.finger_change_weight,
        )
        self._pair_fingers = np.where(is_fist[:, None] & ~is_fist, fingers, fingers[:, None])
        is_unmarked = np.isin(shapes, UNMARKED_SHAPES) | (fingers == "")
        self._passive_prior = np.where(is_unmarked, 1, parameters.marked_passive_weight)

    def compute_pair_posterior(self, evidence: np.ndarray) -> np.ndarray:
        """Return the probabilities (k, k) of each start and end shape."""
        start, end = (evidence + self._parameters.min_probability) ** self._parameters.evidence_exponent
        posterior = start[:, None] * self._pair_prior * end
        return posterior / posterior.sum()

    def fuse_hands(self, evidence: np.ndarray, other_evidence: np.ndarray) -> np.ndarray:
        """Return one hand's evidence, given that the other hand very probably has the same shapes."""
        parameters = self._parameters
        support = other_evidence + parameters.asymmetry_probability / other_evidence.shape[1]
        fused = evidence * support**parameters.other_hand_exponent
        return fused / fused.sum(1, keepdims=True)

    def constrain_passive_hand(self, evidence: np.ndarray) -> np.ndarray:
        """Return the evidence of a passive hand whose shape differs from the dominant hand's, and does not change."""
        constrained = evidence.mean(0) * self._passive_prior
        return np.tile(constrained / constrained.sum(), (2, 1))

    def compute_same_shape_probability(self, evidence: np.ndarray, passive_evidence: np.ndarray) -> float:
        """Return the probability, at even prior odds, that a passive hand has the dominant hand's shape."""
        passive = passive_evidence.mean(0)
        same = evidence.mean(0) @ passive
        different = passive @ self._passive_prior / self._passive_prior.sum()
        return float(same / (same + different))

    def get_features(self, pair_posterior: np.ndarray) -> HandshapeFeatures:
        """Return the most probable selected fingers, and the other features of the start shape that has them."""
        values, indices = np.unique(self._pair_fingers, return_inverse=True)
        fingers = str(values[np.bincount(indices.ravel(), pair_posterior.ravel()).argmax()])
        shape = self._shapes[(pair_posterior * (self._pair_fingers == fingers)).sum(1).argmax()]
        if shape is None:
            return HandshapeFeatures(fingers)
        spread = "" if shape.spread is None else str(int(shape.spread))
        return HandshapeFeatures(fingers, shape.flexion, spread, shape.thumb_position)


@lru_cache(maxsize=8)
def get_phonology(shapes: tuple[str, ...]) -> Phonology:
    return Phonology(shapes)
