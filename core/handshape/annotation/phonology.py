"""The values of the feature tiers, as ASL-LEX 2.0 defines them."""

from collections.abc import Iterable
from itertools import combinations

from handshape.annotation.model import Field
from handshape.inventory import SHAPES, Handshape

FINGERS, THUMB = "imrp", "t"
FEATURE_VALUES = {
    Field.SELECTED_FINGERS: (
        *("".join(fingers) for count in range(1, len(FINGERS) + 1) for fingers in combinations(FINGERS, count)),
        THUMB,
    ),
    Field.FLEXION: ("FullyOpen", "Flat", "Curved", "Bent", "FullyClosed", "Stacked", "Crossed"),
    Field.SPREAD: ("0", "1"),
    Field.THUMB_POSITION: ("Open", "Closed"),
}


def _get_shape_feature(shape: Handshape, field: Field) -> str:
    if field is Field.SPREAD:
        return "" if shape.spread is None else str(int(shape.spread))
    return getattr(shape, field.value)


def get_feature_value(shape_names: Iterable[str], field: Field) -> str:
    """Return the value of the feature `field` that all these shapes have, or "" if they differ or are not shipped."""
    values = {_get_shape_feature(SHAPES[name], field) if name in SHAPES else "" for name in shape_names}
    return values.pop() if len(values) == 1 else ""
