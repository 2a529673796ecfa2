"""The pose networks' classes, and their correspondence with ASL-LEX's handshapes."""

from collections.abc import Collection

import numpy as np

from handshape.inventory import SHAPES

CLASS_NAMES = tuple(SHAPES)
NO_SHAPE_INDEX = len(CLASS_NAMES)
CLASS_COUNT = len(CLASS_NAMES) + 1


def get_asl_lex_mask(asl_lex_codes: Collection[str]) -> np.ndarray:
    """Return a boolean array (CLASS_COUNT,) of the classes that ASL-LEX codes as one of `asl_lex_codes`."""
    return np.array([*(not set(shape.asl_lex).isdisjoint(asl_lex_codes) for shape in SHAPES.values()), False])


def compute_lexical_frequencies() -> np.ndarray:
    """Return each class's fraction (CLASS_COUNT,) of ASL-LEX's signs, with add-one smoothing."""
    counts = np.array([*(shape.sign_count + 1 for shape in SHAPES.values()), 0])
    return counts / counts.sum()
