"""The XML of an ELAN file: safe parsing, insertion in schema order, and serialization."""

import os
import unicodedata
from collections.abc import Container
from itertools import chain, count
from pathlib import Path

from lxml import etree

from handshape.errors import HandshapeError

Element = etree._Element
MAX_FILE_MEGABYTES = 200
SCHEMA_ORDER = (
    *("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE", "LOCALE", "LANGUAGE", "CONSTRAINT"),
    *("CONTROLLED_VOCABULARY", "LEXICON_REF", "REF_LINK_SET", "EXTERNAL_REF"),
    *("MEDIA_DESCRIPTOR", "LINKED_FILE_DESCRIPTOR", "PROPERTY"),
)


class EafError(HandshapeError):
    """An ELAN file that cannot be read or saved."""


def read_bytes(path: Path) -> bytes:
    """Return the content of a regular file of at most `MAX_FILE_MEGABYTES`, or raise `EafError`."""
    try:
        if path.is_dir():
            os.scandir(path).close()  # reports a directory that cannot be read
        if path.exists() and not path.is_file():
            raise EafError(f"{path}: is not a file")
        if path.stat().st_size > MAX_FILE_MEGABYTES * 1e6:
            raise EafError(f"{path}: is larger than {MAX_FILE_MEGABYTES} MB, which is the limit for an ELAN file")
        return path.read_bytes()
    except OSError as error:
        raise EafError(f"{path}: {error.strerror}") from error


def parse_xml(data: bytes, path: Path, root_tag: str = "ANNOTATION_DOCUMENT") -> Element:
    """Return the root element. No entity is expanded, and nothing outside `data` is read."""
    try:
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False))
    except etree.XMLSyntaxError as error:
        raise EafError(f"{path}: is not well-formed XML: {error.msg}") from error
    if root.getroottree().docinfo.doctype:
        raise EafError(f"{path}: has a DOCTYPE, which can declare entities; ELAN files have none")
    if root.tag != root_tag:
        raise EafError(f"{path}: is not an ELAN file: it begins with <{root.tag!s}>, not <{root_tag}>")
    return root


def get_version(root: Element) -> str:
    return (root.get("FORMAT") or root.get("VERSION", "3.0")).strip()


def has_entry_ids(root: Element) -> bool:
    """Return whether the file's version has CV_ENTRY_ML and CVE_REF."""
    return get_version(root) >= "2.8"


def serialize_xml(root: Element) -> bytes:
    """Return the document in UTF-8, with its original indentation unit."""
    etree.indent(root, (root.text or "").rpartition("\n")[2] or "    ")
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(root.getroottree(), encoding="UTF-8") + b"\n"


def get_text(element: Element | None) -> str:
    if element is None:
        return ""
    return str(element.xpath("string()")) if len(element) else element.text or ""


def find_child(parent: Element, tag: str, attribute: str, value: str | None) -> Element | None:
    return next((child for child in parent.iterchildren(tag) if child.get(attribute) == value), None)


def insert_child(parent: Element, tag: str, **attributes: str) -> Element:
    """Add and return a child of the root or the header, after the others with its `tag`."""
    element = etree.Element(tag, attributes)
    later_tags = SCHEMA_ORDER[SCHEMA_ORDER.index(tag) + 1 :]
    following = next((child for child in parent if child.tag in later_tags), None)
    parent.insert(len(parent) if following is None else parent.index(following), element)
    return element


def get_section(root: Element, tag: str) -> Element:
    """Return the HEADER or the TIME_ORDER, which is added if it is missing."""
    section = root.find(tag)
    return insert_child(root, tag) if section is None else section


def get_property(root: Element, name: str) -> str:
    return get_text(find_child(get_section(root, "HEADER"), "PROPERTY", "NAME", name)).strip()


def set_property(root: Element, name: str, value: str) -> None:
    header = get_section(root, "HEADER")
    element = find_child(header, "PROPERTY", "NAME", name)
    (insert_child(header, "PROPERTY", NAME=name) if element is None else element).text = value


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return `name`, with a numeric suffix if it is in `used_names`."""
    candidates = chain([name], (f"{name} {number}" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in used_names)


def parse_integer_attribute(element: Element, attribute: str, path: Path) -> int:
    """Return a time attribute in milliseconds, or 0 if it is missing."""
    text = element.get(attribute, "0")
    try:
        number = int(text)
        if abs(number) < 2**32:
            return number
    except ValueError:
        pass
    raise EafError(f"{path}: line {element.sourceline}: {attribute} is {text[:40]!r}, not a time in whole milliseconds")


def normalize_text(text: str) -> str:
    """Return `text` stripped and in Unicode NFC."""
    return unicodedata.normalize("NFC", text.strip())
