"""A lab's own handshape names, mapped to the shipped shapes. It is stored in the corpus directory."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from uuid import NAMESPACE_OID, uuid5

from handshape.annotation.csv_output import write_table
from handshape.annotation.tables import INVENTORY_FILE_NAME, find_corpus_table, read_table
from handshape.annotation.tier_names import split_words
from handshape.elan.file import format_current_date
from handshape.elan.vocabulary import ECV_ROOT_TAG, VocabularyEntry, add_vocabulary_entries, read_entries
from handshape.elan.xml_tree import parse_xml, read_bytes, serialize_xml
from handshape.errors import HandshapeError
from handshape.inventory import FORBIDDEN_CHARACTERS, SHAPES, get_canonical_label, normalize_label, validate_label
from handshape.storage.files import check_output, write_bytes

FORMAT_VERSION = 1
COLUMNS = "name", "shapes", "description"
COLUMN_PATTERNS = {
    "name": re.compile(r"(lab |our |handshape )?(name|label|code)s?|название"),
    "shapes": re.compile(r"(shipped )?(hand ?)?shapes?|shipped|maps to"),
    "description": re.compile(r"descriptions?|notes?|comments?|описание"),
}
ECV_VOCABULARY_NAME = "handshapes"
ECV_MAPPING_PATTERN = re.compile(r"(.*?) ?\[handshape: ([^\]]*)\]", re.S)
ECV_TEMPLATE = """<CV_RESOURCE AUTHOR="" DATE="{date}" VERSION="0.2"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv2.8.xsd"/>"""


class InventoryEntry(NamedTuple):
    """`shapes` are the shipped shapes that `name` covers. Without any, it is a shipped name or a new shape."""

    name: str
    shapes: tuple[str, ...] = ()
    description: str = ""


def _normalize_entry(entry: InventoryEntry) -> InventoryEntry:
    shapes = tuple(dict.fromkeys(map(get_canonical_label, entry.shapes)))
    if unknown := [shape for shape in shapes if shape not in SHAPES]:
        raise HandshapeError(
            f"{entry.name!r} is mapped to {unknown[0]!r}, which is not a shipped shape; "
            "`handshape shapes` lists them, and an empty cell makes a new shape"
        )
    description = normalize_label(FORBIDDEN_CHARACTERS.sub(" ", entry.description))
    return InventoryEntry(validate_label(entry.name), shapes, description)


def _split_shapes(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, re.split("[;,|]", text))))


def _find_columns(header: list[str]) -> dict[str, int]:
    columns = {
        key: index
        for index, cell in reversed(list(enumerate(header)))
        for key, pattern in COLUMN_PATTERNS.items()
        if pattern.fullmatch(split_words(cell))
    }
    return columns if {"name", "shapes"} <= columns.keys() else {}


def _iter_csv_entries(path: Path, encoding: str | None) -> Iterator[tuple[str, InventoryEntry]]:
    columns, rows = read_table(path, _find_columns, "the columns `name` and `shapes`", FORMAT_VERSION, encoding)
    for row in rows:
        name, shapes, description = (row.get_text(columns.get(key)) for key in COLUMNS)
        if name or shapes:
            yield row.location, InventoryEntry(name, _split_shapes(shapes), description)


def _iter_ecv_entries(path: Path) -> Iterator[tuple[str, InventoryEntry]]:
    """Yield the entries of the file's only vocabulary, or else of those named for handshapes."""
    vocabularies = parse_xml(read_bytes(path), path, ECV_ROOT_TAG).findall("CONTROLLED_VOCABULARY")
    if len(vocabularies) != 1:
        vocabularies = [element for element in vocabularies if "hand" in element.get("CV_ID", "").lower()]
    if len(vocabularies) != 1:
        raise HandshapeError(f"{path}: must have one vocabulary, or exactly one with “hand” in its name")
    for name, entry in read_entries(vocabularies[0]).items():
        match = ECV_MAPPING_PATTERN.fullmatch(entry.description)
        description, shapes = match.groups() if match else (entry.description, "")
        yield str(path), InventoryEntry(name, _split_shapes(shapes), description)


def _is_own_ecv(path: Path) -> bool:
    return f'CV_ID="{ECV_VOCABULARY_NAME}"'.encode() in (data := read_bytes(path)) and b"[handshape: " in data


@dataclass(frozen=True)
class LabInventory:
    """Several names may map to one shape, and one name to several shapes."""

    entries: tuple[InventoryEntry, ...] = ()

    @classmethod
    def read(cls, path: Path, encoding: str | None = None) -> "LabInventory":
        """Read a .ecv file or a CSV table. Rows with the same name are merged."""
        rows = _iter_ecv_entries(path) if path.suffix.lower() == ".ecv" else _iter_csv_entries(path, encoding)
        entries: dict[str, InventoryEntry] = {}
        for location, entry in rows:
            old = entries.get(entry.name, InventoryEntry(entry.name))
            merged = InventoryEntry(entry.name, (*old.shapes, *entry.shapes), old.description or entry.description)
            try:
                entries[entry.name] = _normalize_entry(merged)
            except HandshapeError as error:
                raise HandshapeError(f"{location}: {error}") from error
        return cls(tuple(entries.values()))

    @classmethod
    def load(cls, directory: Path) -> "LabInventory":
        """Return the inventory of the corpus that contains `directory`, which is empty if it has none."""
        return cls.read(path) if (path := find_corpus_table(directory, INVENTORY_FILE_NAME)) else cls()

    def save(self, directory: Path) -> None:
        """Make this the inventory of the corpus that contains `directory`, or else of `directory`."""
        self.write(find_corpus_table(directory, INVENTORY_FILE_NAME) or directory / INVENTORY_FILE_NAME, overwrite=True)

    def to_rows(self) -> list[tuple[str, str, str]]:
        return [COLUMNS, *((entry.name, "; ".join(entry.shapes), entry.description) for entry in self.entries)]

    def write(self, path: Path, overwrite: bool = False) -> None:
        """Export as CSV or, for the suffix .ecv, as a vocabulary whose descriptions end in `[handshape: SHAPES]`."""
        if path.suffix.lower() != ".ecv":
            write_table(path, self.to_rows(), FORMAT_VERSION, overwrite)
            return
        check_output(path, _is_own_ecv, overwrite)
        root = parse_xml(ECV_TEMPLATE.format(date=format_current_date()).encode(), path, ECV_ROOT_TAG)
        root.set("FORMAT", "2.8")  # selects the form of the entries
        # ELAN files refer to entries by id, so an id must depend on the name alone.
        entries = (
            VocabularyEntry(f"cveid_{uuid5(NAMESPACE_OID, name)}", name, f"{text} [handshape: {shapes}]".lstrip())
            for name, shapes, text in self.to_rows()[1:]
        )
        add_vocabulary_entries(root, ECV_VOCABULARY_NAME, entries)
        del root.attrib["FORMAT"]
        write_bytes(path, serialize_xml(root))

    @cached_property
    def _entries_by_name(self) -> dict[str, InventoryEntry]:
        # An exact match takes precedence over one that ignores case.
        return {entry.name.casefold(): entry for entry in self.entries} | {entry.name: entry for entry in self.entries}

    @cached_property
    def name_counts(self) -> Counter[str]:
        """The number of names that cover each shape."""
        return Counter(shape for entry in self.entries for shape in self.get_shapes(entry.name))

    def find_entry(self, name: str) -> InventoryEntry | None:
        return self._entries_by_name.get(name) or self._entries_by_name.get(name.casefold())

    def with_entries(self, entries: Iterable[InventoryEntry]) -> "LabInventory":
        """Return a copy with `entries`, which replace those of the same names."""
        by_name = {entry.name: entry for entry in (*self.entries, *map(_normalize_entry, entries))}
        return LabInventory(tuple(by_name.values()))

    def merge(self, other: "LabInventory") -> "LabInventory":
        """Return a copy with the entries of `other`. One without shapes, as in a plain .ecv file, keeps its mapping."""
        shapes = {entry.name: entry.shapes for entry in self.entries}
        return self.with_entries(
            entry._replace(shapes=entry.shapes or shapes.get(entry.name, ())) for entry in other.entries
        )

    def with_entry(self, entry: InventoryEntry) -> "LabInventory":
        return self.with_entries([entry])

    def get_shapes(self, label: str) -> tuple[str, ...]:
        """Return the shipped shapes that `label` means or, for a new shape, its name."""
        entry = self.find_entry(label)
        return (entry.shapes if entry else ()) or (get_canonical_label(entry.name if entry else label),)

    def get_class_label(self, label: str) -> str:
        """Return the classifier's class for examples of `label`: its shipped shape, if the mapping is one to one."""
        entry, shapes = self.find_entry(label), self.get_shapes(label)
        is_one_to_one = len(shapes) == 1 and self.name_counts[shapes[0]] <= 1
        return shapes[0] if entry is None or is_one_to_one else entry.name
