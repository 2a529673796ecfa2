"""Parses the tiers of a file, and resolves the times of every annotation, dependent ones included."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape.elan.xml_tree import EafError, Element, get_section, get_text, normalize_text, parse_integer_attribute

ALIGNED_TAG, REFERENCE_TAG = ANNOTATION_TAGS = "ALIGNABLE_ANNOTATION", "REF_ANNOTATION"
SLOT_ATTRIBUTES = "TIME_SLOT_REF1", "TIME_SLOT_REF2"


class Constraint(StrEnum):
    """ELAN's stereotypes: how a dependent tier's annotations relate to their parents."""

    SYMBOLIC_ASSOCIATION = "Symbolic_Association"
    SYMBOLIC_SUBDIVISION = "Symbolic_Subdivision"
    TIME_SUBDIVISION = "Time_Subdivision"
    INCLUDED_IN = "Included_In"


class TierEntry(NamedTuple):
    """An annotation of any tier, in the file's milliseconds. `parent_id` is set on symbolic tiers only."""

    start: int
    end: int
    text: str
    id: str
    parent_id: str = ""


@dataclass(frozen=True)
class Tier:
    """`entries` are in time order. `constraint` is the stereotype of its linguistic type, or ""."""

    name: str
    linguistic_type: str
    parent: str | None
    participant: str
    annotator: str
    constraint: str
    entries: tuple[TierEntry, ...]

    @property
    def is_time_aligned(self) -> bool:
        """Whether its annotations have time slots of their own."""
        return not (self.constraint.startswith("Symbolic") or self._children)

    @cached_property
    def _children(self) -> dict[str, list[TierEntry]]:
        children = defaultdict(list)
        for entry in self.entries:
            if entry.parent_id:
                children[entry.parent_id].append(entry)
        return dict(children)

    def find_children(self, parent: TierEntry) -> list[TierEntry]:
        """Return, in order, the annotations that depend on `parent`, an annotation of the parent tier."""
        if not self.is_time_aligned:
            return self._children.get(parent.id, [])
        first, stop = (bisect_left(self.entries, time, key=lambda entry: entry.start) for time in parent[:2])
        return list(self.entries[first:stop])


def _compute_depth(name: str, parents: dict[str, str | None], path: Path) -> int:
    for depth in range(len(parents)):
        if (parent := parents.get(name)) is None:
            return depth
        name = parent
    raise EafError(f"{path}: the tier {name!r} depends on itself")


def _interpolate_unaligned_slots(annotations: list[Element], times: dict[str | None, int | None]) -> None:
    """Give each slot without a time one evenly spaced between its neighbours', as ELAN draws it."""
    slots = dict.fromkeys(annotation.get(attribute) for annotation in annotations for attribute in SLOT_ATTRIBUTES)
    chain = [slot for slot in slots if slot in times]
    aligned = [(index, time) for index, slot in enumerate(chain) if (time := times[slot]) is not None]
    if len(aligned) < len(chain):
        interpolated = np.interp(range(len(chain)), *np.transpose(aligned or [(0, 0)]))
        times.update(zip(chain, map(round, interpolated.tolist()), strict=True))


class _TierParser:
    def __init__(self, root: Element, path: Path) -> None:
        self._path = path
        self._constraints = {
            element.get("LINGUISTIC_TYPE_ID"): element.get("CONSTRAINTS", "")
            for element in root.iterchildren("LINGUISTIC_TYPE")
        }
        self._entries: dict[str | None, TierEntry] = {}
        self._slot_times: dict[str | None, int | None] = {}
        for slot in get_section(root, "TIME_ORDER").iterchildren("TIME_SLOT"):
            if (slot_id := slot.get("TIME_SLOT_ID")) in self._slot_times:
                raise self._make_error(slot, f"the time slot {slot_id!r} is defined twice")
            is_aligned = "TIME_VALUE" in slot.attrib
            self._slot_times[slot_id] = parse_integer_attribute(slot, "TIME_VALUE", path) if is_aligned else None
        self._has_unaligned_slots = None in self._slot_times.values()

    def _make_error(self, element: Element, problem: str) -> EafError:
        return EafError(f"{self._path}: line {element.sourceline}: {problem}")

    def _parse_entries(self, annotations: list[Element]) -> list[TierEntry]:
        if self._has_unaligned_slots:
            _interpolate_unaligned_slots(annotations, self._slot_times)
        parent_ids = [annotation.get("ANNOTATION_REF") for annotation in annotations]
        sibling_counts, sibling_indices = Counter(parent_ids), dict.fromkeys(parent_ids, 0)
        entries = []
        for element, parent_id in zip(annotations, parent_ids, strict=True):
            entry_id = element.get("ANNOTATION_ID")
            if entry_id is None or entry_id in self._entries:
                raise self._make_error(element, f"the annotation id {entry_id!r} is missing or used twice")
            if parent_id is None:
                start, end = (self._slot_times.get(element.get(attribute)) for attribute in SLOT_ATTRIBUTES)
                if start is None or end is None:
                    problem = f"the annotation {entry_id} refers to a time slot that does not exist"
                    raise self._make_error(element, problem)
                if end < start:
                    raise self._make_error(element, f"the annotation {entry_id} ends before it starts")
            elif parent := self._entries.get(parent_id):
                duration, index = (parent.end - parent.start) / sibling_counts[parent_id], sibling_indices[parent_id]
                start, end = parent.start + round(duration * index), parent.start + round(duration * (index + 1))
                sibling_indices[parent_id] += 1
            else:
                problem = f"the annotation {entry_id} depends on {parent_id}, which does not exist"
                raise self._make_error(element, problem)
            text = normalize_text(get_text(next(element.iterchildren("ANNOTATION_VALUE"), None)))
            self._entries[entry_id] = TierEntry(start, end, text, entry_id, parent_id or "")
            entries.append(self._entries[entry_id])
        return entries

    def parse_tier(self, element: Element) -> Tier:
        """Parse a TIER element, whose parent tier must have been parsed."""
        annotations, linguistic_type = list(element.iter(*ANNOTATION_TAGS)), element.get("LINGUISTIC_TYPE_REF", "")
        return Tier(
            name=element.get("TIER_ID", ""),
            linguistic_type=linguistic_type,
            parent=element.get("PARENT_REF"),
            participant=normalize_text(element.get("PARTICIPANT", "")),
            annotator=normalize_text(element.get("ANNOTATOR", "")),
            constraint=self._constraints.get(linguistic_type, ""),
            entries=tuple(sorted(self._parse_entries(annotations))) if annotations else (),
        )


def read_tiers(root: Element, path: Path) -> dict[str, Tier]:
    """Return the tiers by name, in the file's order."""
    elements = {element.get("TIER_ID", ""): element for element in root.iterchildren("TIER")}
    if len(elements) < len(root.findall("TIER")):
        raise EafError(f"{path}: two tiers have the same name")
    parents = {name: element.get("PARENT_REF") for name, element in elements.items()}
    parser = _TierParser(root, path)
    parents_first = sorted(elements, key=lambda name: _compute_depth(name, parents, path))
    tiers = {name: parser.parse_tier(elements[name]) for name in parents_first}
    return {name: tiers[name] for name in elements}
