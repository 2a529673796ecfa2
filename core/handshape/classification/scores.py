"""A label with its probability."""

from typing import NamedTuple

TOP_LABEL_COUNT = 3


class LabelScore(NamedTuple):
    """A handshape's `label`, and its probability as `confidence`."""

    label: str
    confidence: float
