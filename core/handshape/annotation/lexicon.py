"""The usual handshapes of each gloss, from a table and from a corpus's confirmed labels, as a prior."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from handshape.annotation.model import Field
from handshape.geometry import Side


class Handshapes(NamedTuple):
    """A sign's four handshapes. Each is "" if unknown or absent."""

    dominant_start: str = ""
    dominant_end: str = ""
    nondominant_start: str = ""
    nondominant_end: str = ""

    def get_label(self, is_dominant: bool, position: Field) -> str:
        start, end = self[:2] if is_dominant else self[2:]
        return start if position is Field.START else end


class LexiconEntry(NamedTuple):
    gloss: str
    handshapes: Handshapes


class LexiconCheck(NamedTuple):
    """The most common label of a token's gloss, and whether the token departs from it."""

    usual_label: str
    is_flagged: bool


@dataclass(frozen=True)
class LexiconParameters:
    """departure_probability: the prior probability that a token does not have its gloss's usual shape.
    finger_weight: the weight of the selected fingers, against that of the exact shape, in the log likelihood ratio.
    min_likelihood_ratio: a token is flagged below this ratio of the video's likelihood under the usual shape to its
        likelihood under any shape.
    """

    departure_probability: float = 0.2
    finger_weight: float = 0.5
    min_likelihood_ratio: float = 0.25


LEXICON_PARAMETERS = LexiconParameters()
HandshapesByGloss = Mapping[str, Sequence[Handshapes]]


@lru_cache(maxsize=2**16)
def make_gloss_key(gloss: str) -> str:
    """Return `gloss` without differences of case, accent encoding, or spaces, hyphens and underscores."""
    return " ".join(re.split(r"[\s_-]+", normalize("NFC", gloss).casefold())).strip()


def index_entries(entries: Iterable[LexiconEntry]) -> dict[str, list[Handshapes]]:
    """Group a table by gloss key. Numbered variants, such as `about_1`, also stand for a gloss that has no entry."""
    exact, variants = defaultdict(list), defaultdict(list)
    for gloss, handshapes in entries:
        exact[key := make_gloss_key(gloss)].append(handshapes)
        if match := re.fullmatch(r"(.+) [0-9]{1,2}", key):
            variants[match[1]].append(handshapes)
    return dict(variants) | exact


@dataclass(frozen=True)
class Lexicon:
    """`table` and `tokens` are by gloss key. `dominant` is the dominant hand of the signer to whom it is applied."""

    table: HandshapesByGloss = field(default_factory=dict)
    tokens: HandshapesByGloss = field(default_factory=dict)
    dominant: Side = Side.RIGHT

    def count_labels(self, gloss: str, is_dominant: bool, position: Field) -> Counter[str]:
        """Count the labels at `position`, START or END. A table row and a confirmed token each count once."""
        if not (key := make_gloss_key(gloss)):
            return Counter()
        sources = *self.table.get(key, ()), *self.tokens.get(key, ())
        return Counter(filter(None, (handshapes.get_label(is_dominant, position) for handshapes in sources)))


EMPTY_LEXICON = Lexicon()


def apply_lexicon_prior(
    probabilities: np.ndarray,
    base_rates: np.ndarray,
    finger_groups: np.ndarray,
    usual_rates: np.ndarray,
    parameters: LexiconParameters = LEXICON_PARAMETERS,
) -> tuple[np.ndarray, bool]:
    """Return the posterior (k,) over labels, and whether the video contradicts the lexicon.

    `probabilities` (k,) are the classifier's, under the prior `base_rates` (k,). `usual_rates` (k,) is the gloss's
    distribution. Labels with equal `finger_groups` (k,) have the same selected fingers. A label with a base rate of 0
    is unknown to the classifier, so the video is no evidence about it. The posterior of a flagged token is the video's.
    """
    is_known = base_rates > 0
    is_same_group = finger_groups[:, None] == finger_groups
    shape_ratios, finger_ratios = (
        np.where(is_known, observed / np.maximum(expected, 1e-12), 1)
        for observed, expected in (
            (probabilities, base_rates),
            (is_same_group @ probabilities, is_same_group @ base_rates),
        )
    )
    ratios = shape_ratios ** (1 - parameters.finger_weight) * finger_ratios**parameters.finger_weight
    if usual_rates @ ratios < parameters.min_likelihood_ratio:
        return probabilities, True
    departure = parameters.departure_probability
    posterior = departure * probabilities + (1 - departure) * usual_rates * ratios
    return posterior / posterior.sum(), False
