"""Edits a copy of a file's XML. Everything that is not edited keeps its ids, order, references and comments."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate, count

from lxml import etree

from handshape.elan.file import LAST_ID_PROPERTY, EafFile
from handshape.elan.references import ReferenceWriter
from handshape.elan.tiers import ALIGNED_TAG, ANNOTATION_TAGS, REFERENCE_TAG, SLOT_ATTRIBUTES, Constraint, TierEntry
from handshape.elan.vocabulary import Vocabulary, VocabularyEntry, add_vocabulary_entries, read_tier_vocabulary
from handshape.elan.xml_tree import Element, find_child, get_section, insert_child, parse_xml, set_property

TimedElement = tuple[int, Element]


def _insert_in_time_order(parent: Element, child_times: Iterable[int], new_children: list[TimedElement]) -> None:
    """Insert `new_children` among those of `parent`, which have `child_times`, so that time never decreases."""
    children, running_maxima = list(parent), list(accumulate(child_times, max))
    for time, element in sorted(new_children, key=lambda pair: pair[0]):
        if (index := bisect_right(running_maxima, time)) < len(children):
            children[index].addprevious(element)
        else:
            parent.append(element)


def _get_parent(element: Element) -> Element:
    return next(element.iterancestors())


class EafEditor:
    """Times are the file's milliseconds. `root` is complete after `finish`.

    New annotations get ids above both the file's and `reserved_id_number`.
    """

    def __init__(self, file: EafFile, reserved_id_number: int = 0) -> None:
        self._file = file
        self.root = parse_xml(file.data, file.path)
        self._last_id = max(file.last_id, reserved_id_number)
        self._annotations = {element.get("ANNOTATION_ID"): element for element in self.root.iter(*ANNOTATION_TAGS)}
        self._entries = {entry.id: (tier.name, entry) for tier in file.tiers.values() for entry in tier.entries}
        used_ids = {slot.get("TIME_SLOT_ID") for slot in self.root.iter("TIME_SLOT")}
        self._slot_ids = (name for number in count(len(used_ids) + 1) if (name := f"ts{number}") not in used_ids)
        self._new_slots: list[TimedElement] = []
        self._released_slots: set[str | None] = set()
        self._new_annotations: dict[str, list[TimedElement]] = defaultdict(list)
        self._references = ReferenceWriter(self.root)

    def allocate_id(self) -> str:
        self._last_id += 1
        return f"a{self._last_id}"

    def has_tier(self, name: str) -> bool:
        return find_child(self.root, "TIER", "TIER_ID", name) is not None

    def _add_type(self, name: str, vocabulary: str | None, is_dependent: bool) -> str:
        """Return the name of a matching linguistic type, which is added if missing. A name in use gets a suffix."""
        constraint = Constraint.SYMBOLIC_ASSOCIATION.value if is_dependent else None
        required = {"CONSTRAINTS": constraint, "CONTROLLED_VOCABULARY_REF": vocabulary}
        element = find_child(self.root, "LINGUISTIC_TYPE", "LINGUISTIC_TYPE_ID", name)
        if element is None:
            insert_child(
                self.root,
                "LINGUISTIC_TYPE",
                **{key: value for key, value in required.items() if value},
                GRAPHIC_REFERENCES="false",
                LINGUISTIC_TYPE_ID=name,
                TIME_ALIGNABLE="false" if is_dependent else "true",
            )
        elif any((element.get(key) or None) != value for key, value in required.items()):
            return self._add_type(f"{name}+", vocabulary, is_dependent)
        if constraint and find_child(self.root, "CONSTRAINT", "STEREOTYPE", constraint) is None:
            description = "1-1 association with a parent annotation"
            insert_child(self.root, "CONSTRAINT", DESCRIPTION=description, STEREOTYPE=constraint)
        return name

    def add_tier(
        self,
        name: str,
        linguistic_type: str,
        vocabulary: str | None = None,
        parent: str | None = None,
        participant: str = "",
        annotator: str = "",
    ) -> None:
        """Add an independent tier or, with a `parent`, a symbolic association."""
        type_name = self._add_type(linguistic_type, vocabulary, parent is not None)
        optional = {"ANNOTATOR": annotator, "PARENT_REF": parent, "PARTICIPANT": participant}
        attributes = {key: value for key, value in optional.items() if value}
        insert_child(self.root, "TIER", LINGUISTIC_TYPE_REF=type_name, TIER_ID=name, **attributes)

    def add_vocabulary(self, name: str, entries: Iterable[VocabularyEntry]) -> None:
        """Add a controlled vocabulary, unless the file has one of this `name`."""
        if find_child(self.root, "CONTROLLED_VOCABULARY", "CV_ID", name) is None:
            add_vocabulary_entries(self.root, name, entries)

    def extend_vocabulary(self, tier_name: str, texts: Iterable[str]) -> Vocabulary | None:
        """Return the tier's vocabulary, after adding the `texts` that it lacks. An external one is not changed."""
        directory = self._file.path.parent
        vocabulary = read_tier_vocabulary(self.root, tier_name, directory)
        if vocabulary and not vocabulary.external_ref and (missing := set(texts) - {"", *vocabulary.entries}):
            new_entries = [VocabularyEntry(None, text) for text in sorted(missing)]
            add_vocabulary_entries(self.root, vocabulary.name, new_entries)
            return read_tier_vocabulary(self.root, tier_name, directory)
        return vocabulary

    def _create_element(self, tag: str, annotation_id: str) -> Element:
        element = etree.SubElement(etree.Element("ANNOTATION"), tag, ANNOTATION_ID=annotation_id)
        etree.SubElement(element, "ANNOTATION_VALUE")
        self._annotations[annotation_id] = element
        return element

    def _add_slot(self, time: int) -> str:
        slot_id = next(self._slot_ids)
        self._new_slots.append((time, etree.Element("TIME_SLOT", TIME_SLOT_ID=slot_id, TIME_VALUE=str(time))))
        return slot_id

    def remove_annotation(self, annotation_id: str) -> None:
        element = self._annotations[annotation_id]
        self._released_slots.update(map(element.get, SLOT_ATTRIBUTES))
        _get_parent(wrapper := _get_parent(element)).remove(wrapper)

    def put_aligned_annotation(self, annotation_id: str, tier_name: str, start: int, end: int) -> None:
        """Create a time-aligned annotation, or move one of the file's to this tier and interval."""
        old_tier_name, old_entry = self._entries.get(annotation_id, (None, None))
        old_times = (old_entry.start, old_entry.end) if old_entry else (None, None)
        if (old_tier_name, old_times) == (tier_name, (start, end)):
            return
        if old_entry:
            self.remove_annotation(annotation_id)
        element = self._annotations[annotation_id] if old_entry else self._create_element(ALIGNED_TAG, annotation_id)
        self._new_annotations[tier_name].append((start, _get_parent(element)))
        # A slot may be shared with a neighbour, so a new time always gets a new slot.
        for attribute, time, old_time in zip(SLOT_ATTRIBUTES, (start, end), old_times, strict=True):
            if time != old_time:
                element.set(attribute, self._add_slot(time))

    def add_child(self, tier_name: str, parent: TierEntry, previous: TierEntry | None = None) -> TierEntry:
        """Add and return an empty annotation under `parent`, after `previous`, its last child so far.

        On a time-aligned tier it fills the rest of `parent`, or takes half of `previous` if no time remains.
        """
        tier, child_id = self._file.tiers.get(tier_name), self.allocate_id()
        start, end = (previous or parent).start, parent.end
        if tier is None or not tier.is_time_aligned:
            element = self._create_element(REFERENCE_TAG, child_id)
            element.set("ANNOTATION_REF", parent.id)
            if previous:
                element.set("PREVIOUS_ANNOTATION", previous.id)
        else:
            element, source = self._create_element(ALIGNED_TAG, child_id), self._annotations[(previous or parent).id]
            if previous:
                start = previous.end if previous.end < end else (previous.start + end) // 2
            # A time subdivision shares its slots with its parent and its neighbours.
            shares_slots = tier.constraint == Constraint.TIME_SUBDIVISION
            start_slot, end_slot = (source.get(attribute, "") for attribute in SLOT_ATTRIBUTES)
            element.set("TIME_SLOT_REF1", start_slot if shares_slots and not previous else self._add_slot(start))
            element.set("TIME_SLOT_REF2", end_slot if shares_slots else self._add_slot(end))
            if previous and start < previous.end:
                self._released_slots.add(end_slot)
                source.set(
                    "TIME_SLOT_REF2", element.get("TIME_SLOT_REF1", "") if shares_slots else self._add_slot(start)
                )
        self._new_annotations[tier_name].append((start, _get_parent(element)))
        return TierEntry(start, end, "", child_id)

    def set_text(self, annotation_id: str, text: str, vocabulary: Vocabulary | None = None) -> None:
        """Set an annotation's value, and its reference to the entry of `vocabulary` that has this `text`."""
        element, entry = self._annotations[annotation_id], vocabulary.entries.get(text) if vocabulary else None
        element[:] = []
        etree.SubElement(element, "ANNOTATION_VALUE").text = entry.text if entry else text
        self._references.set_entry(element, entry, vocabulary)

    def repair_references(self, tier_name: str) -> None:
        """Make the references to a tier's external vocabulary agree with the annotations' texts."""
        vocabulary = read_tier_vocabulary(self.root, tier_name, self._file.path.parent)
        if vocabulary and vocabulary.external_ref:
            for annotation in self._file.tiers[tier_name].entries:
                element, entry = self._annotations[annotation.id], vocabulary.entries.get(annotation.text)
                if self._references.is_stale(element, entry):
                    self._references.set_entry(element, entry, vocabulary)

    def _repair_sibling_links(self) -> None:
        """Point each dangling PREVIOUS_ANNOTATION, which the schema forbids, at the preceding sibling."""
        for tier in self.root.iterchildren("TIER"):
            last_children: dict[str | None, str] = {}
            for element in tier.iter(REFERENCE_TAG):
                parent_id, previous_id = element.get("ANNOTATION_REF"), element.get("PREVIOUS_ANNOTATION")
                if previous_id and previous_id not in self._entries and element.get("ANNOTATION_ID") in self._entries:
                    del element.attrib["PREVIOUS_ANNOTATION"]
                    if parent_id in last_children:
                        element.set("PREVIOUS_ANNOTATION", last_children[parent_id])
                last_children[parent_id] = element.get("ANNOTATION_ID", "")

    def finish(self) -> Element:
        """Insert the new annotations and time slots, delete the slots that became unused, and return the root."""
        self._repair_sibling_links()
        start_times = {annotation_id: entry.start for annotation_id, (_, entry) in self._entries.items()}
        for tier in self.root.iterchildren("TIER"):
            if new_annotations := self._new_annotations.get(tier.get("TIER_ID", "")):
                elements = (next(child.iter(*ANNOTATION_TAGS), child) for child in tier)  # a child may be a comment
                times = (start_times.get(element.get("ANNOTATION_ID", ""), 0) for element in elements)
                _insert_in_time_order(tier, times, new_annotations)
        time_order = get_section(self.root, "TIME_ORDER")
        used_slots = {element.get(key) for element in self.root.iter(ALIGNED_TAG) for key in SLOT_ATTRIBUTES}
        unused_slots = self._released_slots - used_slots
        for slot in time_order.findall("TIME_SLOT"):
            if slot.get("TIME_SLOT_ID") in unused_slots:
                time_order.remove(slot)
        _insert_in_time_order(time_order, (int(slot.get("TIME_VALUE") or 0) for slot in time_order), self._new_slots)
        set_property(self.root, LAST_ID_PROPERTY, str(self._last_id))
        return self.root
