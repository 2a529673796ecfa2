"""Controlled vocabularies, inside an ELAN file or in an external .ecv file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from handshape.elan.links import MediaLink
from handshape.elan.xml_tree import (
    EafError,
    Element,
    find_child,
    get_text,
    has_entry_ids,
    insert_child,
    normalize_text,
    parse_xml,
    read_bytes,
)

UNDETERMINED_LANGUAGE = "und"
ENTRY_ID_TYPE = "cve_id"
ECV_ROOT_TAG = "CV_RESOURCE"


class ExternalReference(NamedTuple):
    type: str
    value: str


class VocabularyEntry(NamedTuple):
    """`id` is None before version 2.8. `reference` is the entry's data category, which its annotations inherit."""

    id: str | None
    text: str
    description: str = ""
    reference: ExternalReference | None = None


@dataclass(frozen=True)
class Vocabulary:
    """`entries` are keyed by normalized text. `external_ref` is the id of the reference to their .ecv file."""

    name: str
    entries: dict[str, VocabularyEntry] = field(default_factory=dict)
    external_ref: str | None = None

    @cached_property
    def references(self) -> frozenset[ExternalReference]:
        return frozenset(entry.reference for entry in self.entries.values() if entry.reference)


def read_references(root: Element) -> dict[str, ExternalReference]:
    """Return the file's EXTERNAL_REF elements by id."""
    return {
        element.get("EXT_REF_ID", ""): ExternalReference(element.get("TYPE", ""), element.get("VALUE", ""))
        for element in root.iterchildren("EXTERNAL_REF")
    }


def _select_language(vocabulary: Element, tier: Element | None = None) -> str | None:
    """Return the tier's language if the vocabulary has it, or else the vocabulary's first."""
    languages = [element.get("LANG_REF") for element in vocabulary.iter("DESCRIPTION", "CVE_VALUE")]
    requested = None if tier is None else tier.get("LANG_REF")
    return requested if requested in languages else next(iter(languages), None)


def read_entries(vocabulary: Element, tier: Element | None = None) -> dict[str, VocabularyEntry]:
    """Return the entries of a CONTROLLED_VOCABULARY element, in the language of `tier`."""
    entries, language = {}, _select_language(vocabulary, tier)
    references = read_references(vocabulary.getroottree().getroot())
    for element in vocabulary.iterchildren("CV_ENTRY_ML", "CV_ENTRY"):
        value = find_child(element, "CVE_VALUE", "LANG_REF", language)
        value = next(element.iterchildren("CVE_VALUE"), element) if value is None else value
        if key := normalize_text(text := get_text(value)):
            reference = references.get(element.get("EXT_REF", ""))
            entries[key] = VocabularyEntry(element.get("CVE_ID"), text, value.get("DESCRIPTION", ""), reference)
    return entries


def _read_external_entries(
    root: Element, vocabulary: Element, tier: Element | None, directory: Path
) -> dict[str, VocabularyEntry]:
    """Return the entries of a local copy of the .ecv file, or else those that `tier` already uses."""
    reference = find_child(root, "EXTERNAL_REF", "EXT_REF_ID", vocabulary.get("EXT_REF"))
    if reference is not None and (path := MediaLink(reference.get("VALUE", "")).locate(directory)):
        try:
            resource = parse_xml(read_bytes(path), path, ECV_ROOT_TAG)
        except EafError:
            return {}
        if (external := find_child(resource, "CONTROLLED_VOCABULARY", "CV_ID", vocabulary.get("CV_ID"))) is not None:
            return read_entries(external, tier)
    return {} if tier is None else _read_used_entries(root, tier)


def _read_used_entries(root: Element, tier: Element) -> dict[str, VocabularyEntry]:
    """Return the entries that the tier refers to. An id that is used with several texts identifies none of them."""
    entry_ids = {name: value for name, (kind, value) in read_references(root).items() if kind == ENTRY_ID_TYPE}
    texts: dict[str, set[str]] = {}
    for annotation in tier.findall("ANNOTATION/*"):
        external_ids = filter(None, map(entry_ids.get, annotation.get("EXT_REF", "").split()))
        if entry_id := annotation.get("CVE_REF") or next(external_ids, None):
            texts.setdefault(entry_id, set()).add(get_text(annotation.find("ANNOTATION_VALUE")))
    return {
        normalize_text(text): VocabularyEntry(entry_id if len(variants) == 1 else None, text)
        for entry_id, variants in texts.items()
        for text in sorted(variants)
        if normalize_text(text)
    }


def read_vocabulary(root: Element, element: Element, tier: Element | None, directory: Path) -> Vocabulary:
    """Parse a CONTROLLED_VOCABULARY `element`. An .ecv file is sought from `directory`, and is never fetched."""
    entries, external_ref = read_entries(element, tier), element.get("EXT_REF")
    if external_ref:
        entries |= _read_external_entries(root, element, tier, directory)
    return Vocabulary(element.get("CV_ID", ""), entries, external_ref)


def read_tier_vocabulary(root: Element, tier_name: str, directory: Path) -> Vocabulary | None:
    """Return the vocabulary of a tier's linguistic type, or None if there is no such tier or vocabulary."""
    if (tier := find_child(root, "TIER", "TIER_ID", tier_name)) is None:
        return None
    linguistic_type = find_child(root, "LINGUISTIC_TYPE", "LINGUISTIC_TYPE_ID", tier.get("LINGUISTIC_TYPE_REF"))
    if linguistic_type is None:
        return None
    element = find_child(root, "CONTROLLED_VOCABULARY", "CV_ID", linguistic_type.get("CONTROLLED_VOCABULARY_REF"))
    return None if element is None else read_vocabulary(root, element, tier, directory)


def add_vocabulary_entries(root: Element, name: str, entries: Iterable[VocabularyEntry]) -> None:
    """Add `entries`, in the form of the file's version, to the vocabulary `name`, which is created if missing.

    An entry without an id gets the first unused one.
    """
    vocabulary = find_child(root, "CONTROLLED_VOCABULARY", "CV_ID", name)
    if vocabulary is None:
        vocabulary = insert_child(root, "CONTROLLED_VOCABULARY", CV_ID=name)
    if not has_entry_ids(root):
        for entry in entries:
            etree.SubElement(vocabulary, "CV_ENTRY", DESCRIPTION=entry.description).text = entry.text
        return
    language = _select_language(vocabulary)
    if language is None:
        language = UNDETERMINED_LANGUAGE
        etree.SubElement(vocabulary, "DESCRIPTION", LANG_REF=language).text = name
        if find_child(root, "LANGUAGE", "LANG_ID", language) is None:
            insert_child(root, "LANGUAGE", LANG_ID=language, LANG_LABEL="undetermined (und)")
    used_ids = {element.get("CVE_ID") for element in vocabulary.iterchildren("CV_ENTRY_ML")}
    new_ids = (entry_id for number in count() if (entry_id := f"cveid{number}") not in used_ids)
    for entry in entries:
        element = etree.SubElement(vocabulary, "CV_ENTRY_ML", CVE_ID=entry.id or next(new_ids))
        etree.SubElement(element, "CVE_VALUE", DESCRIPTION=entry.description, LANG_REF=language).text = entry.text
