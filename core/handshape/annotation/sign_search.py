"""Filters sign records by gloss, handshape, feature and signer."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.lexicon import make_gloss_key
from handshape.annotation.model import FEATURE_FIELDS, SIGN_FIELDS, Field, TierRole
from handshape.annotation.phonology import FEATURE_VALUES, get_feature_value
from handshape.annotation.sign_records import SignRecord
from handshape.errors import HandshapeError


def compile_gloss_pattern(query: str) -> Callable[[str], bool]:
    """Return a predicate that compares whole texts as gloss keys. `*` matches any text."""
    first, *others = map(re.escape, make_gloss_key(query).split("*"))
    # Atomic groups keep many wildcards from backtracking exponentially.
    middle = "".join(f"(?>.*?{part})" for part in others[:-1])
    pattern = re.compile(f"{first}{middle}.*{others[-1]}" if others else first)
    return cache(lambda text: bool(pattern.fullmatch(make_gloss_key(text))))


def _parse_feature(query: str) -> tuple[Field, str]:
    """Parse `NAME=VALUE`, or a value that only one feature has. The value is returned in lower case."""
    name, _, value = (part.strip().casefold() for part in query.rpartition("="))
    for field in FEATURE_FIELDS:
        if make_gloss_key(name) == make_gloss_key(field) if name else value in map(str.casefold, FEATURE_VALUES[field]):
            return field, value
    names = ", ".join(FEATURE_FIELDS)
    raise HandshapeError(f"the feature {query!r} must be NAME=VALUE, such as flexion=Curved; the names are {names}")


def search_records(
    records: Iterable[SignRecord],
    inventory: LabInventory,
    gloss: str = "",
    handshape: str = "",
    feature: str = "",
    signer: str = "",
    include_suggestions: bool = False,
) -> list[SignRecord]:
    """Return the records that meet every non-empty criterion, on either hand.

    A shipped shape's name also finds the lab's names for it. A feature is its tier's value, or else the start
    handshape's. With `include_suggestions`, first guesses count as labels.
    """

    def get_labels(record: SignRecord) -> dict[TierRole, str]:
        return record.suggestions | record.labels if include_suggestions else record.labels

    if gloss.strip():
        matches_gloss = compile_gloss_pattern(gloss)
        records = (record for record in records if matches_gloss(record.gloss))
    if signer.strip():
        matches_signer = compile_gloss_pattern(signer)
        records = (record for record in records if matches_signer(record.participant))
    if handshape := handshape.strip():
        entry, shapes = inventory.find_entry(handshape), {shape.casefold() for shape in inventory.get_shapes(handshape)}

        @cache
        def matches_label(label: str) -> bool:
            if entry and (other := inventory.find_entry(label)):
                return other == entry
            return any(shape.casefold() in shapes for shape in inventory.get_shapes(label))

        records = (
            record
            for record in records
            if any(role.field in SIGN_FIELDS and matches_label(label) for role, label in get_labels(record).items())
        )
    if feature.strip():
        field, value = _parse_feature(feature)
        derive_value = cache(lambda label: get_feature_value(inventory.get_shapes(label), field))

        def has_feature(labels: dict[TierRole, str]) -> bool:
            return any(
                (labels.get(TierRole(role.side, field)) or derive_value(label)).casefold() == value
                for role, label in labels.items()
                if role.field in (Field.START, field)
            )

        records = (record for record in records if has_feature(get_labels(record)))
    return list(records)
