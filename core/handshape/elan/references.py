"""An annotation's references to its vocabulary entry, in the form of the file's version.

ELAN shows the referenced entry of an external vocabulary instead of the annotation's text. From version 2.8 the
reference is CVE_REF. Before, it is an EXT_REF to an EXTERNAL_REF of type `cve_id`.
"""

from itertools import count

from handshape.elan.vocabulary import ENTRY_ID_TYPE, ExternalReference, Vocabulary, VocabularyEntry, read_references
from handshape.elan.xml_tree import Element, has_entry_ids, insert_child


class ReferenceWriter:
    def __init__(self, root: Element) -> None:
        self._root, self._references = root, read_references(root)

    def _get_id(self, reference: ExternalReference) -> str:
        """Return the id of an EXTERNAL_REF, which is added unless it exists."""
        name = next((name for name, known in self._references.items() if known == reference), None)
        if name is None:
            name = next(name for number in count(1) if (name := f"er{number}") not in self._references)
            insert_child(self._root, "EXTERNAL_REF", EXT_REF_ID=name, TYPE=reference.type, VALUE=reference.value)
            self._references[name] = reference
        return name

    def is_stale(self, annotation: Element, entry: VocabularyEntry | None) -> bool:
        """Return whether `annotation` has a CVE_REF that the version forbids, or an EXT_REF to another entry."""
        references = filter(None, map(self._references.get, annotation.get("EXT_REF", "").split()))
        entry_ids = {reference.value for reference in references if reference.type == ENTRY_ID_TYPE}
        is_forbidden = "CVE_REF" in annotation.attrib and not has_entry_ids(self._root)
        return is_forbidden or bool(entry_ids - {entry and entry.id})

    def set_entry(self, annotation: Element, entry: VocabularyEntry | None, vocabulary: Vocabulary | None) -> None:
        """Refer to `entry`, or to no entry. References that do not come from `vocabulary` are kept."""
        inherited = vocabulary.references if vocabulary else frozenset()
        names = [
            name
            for name in annotation.get("EXT_REF", "").split()
            if not ((known := self._references.get(name)) and (known.type == ENTRY_ID_TYPE or known in inherited))
        ]
        annotation.attrib.pop("CVE_REF", "")
        annotation.attrib.pop("EXT_REF", "")
        if entry and entry.reference:
            names.append(self._get_id(entry.reference))
        if entry and entry.id and has_entry_ids(self._root):
            annotation.set("CVE_REF", entry.id)
        elif entry and entry.id and vocabulary and vocabulary.external_ref:
            names.append(self._get_id(ExternalReference(ENTRY_ID_TYPE, entry.id)))
        if names:
            annotation.set("EXT_REF", " ".join(names))
