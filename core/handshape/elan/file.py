"""A parsed ELAN file. It keeps its bytes, from which every save starts again."""

import re
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self

from handshape.elan.links import MediaLink, read_links
from handshape.elan.tiers import REFERENCE_TAG, read_tiers
from handshape.elan.vocabulary import Vocabulary, read_tier_vocabulary
from handshape.elan.xml_tree import EafError, get_property, get_section, get_version, parse_xml, read_bytes

LAST_ID_PROPERTY = "lastUsedAnnotationId"
EMPTY_FILE_TEMPLATE = """<?xml version="1.0" encoding="UTF-8"?>
<ANNOTATION_DOCUMENT AUTHOR="" DATE="{date}" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">
    <HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/>
    <TIME_ORDER/>
</ANNOTATION_DOCUMENT>
"""


def parse_id_number(annotation_id: str) -> int:
    """Return the number of an id such as `a17`, or 0 for any other form."""
    return int(match[1]) if (match := re.fullmatch("a([0-9]{1,18})", annotation_id)) else 0


def format_current_date() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class EafFile:
    """Immutable, so threads may share it. `tiers` are by name, `links` are the videos, and `root` is read-only."""

    def __init__(self, data: bytes, path: Path) -> None:
        self.data, self.path = data, path
        self.root = parse_xml(data, path)
        if not (version := get_version(self.root)).startswith(("2.", "3")):
            raise EafError(f"{path}: is in ELAN's format {version[:20]}; formats 2 and 3 can be read")
        if (units := get_section(self.root, "HEADER").get("TIME_UNITS", "milliseconds")) != "milliseconds":
            raise EafError(f"{path}: counts time in {units[:20]!r}; only milliseconds can be read")
        self.tiers = read_tiers(self.root, path)
        self.links = read_links(self.root, path)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(read_bytes(path), path)

    @classmethod
    def create_empty(cls, path: Path) -> Self:
        return cls(EMPTY_FILE_TEMPLATE.format(date=format_current_date()).encode(), path)

    @cached_property
    def last_id(self) -> int:
        """The highest annotation id number that the file has used."""
        ids = (entry.id for tier in self.tiers.values() for entry in tier.entries)
        return max(map(parse_id_number, ["a" + get_property(self.root, LAST_ID_PROPERTY), *ids]))

    @cached_property
    def referenced_ids(self) -> frozenset[str]:
        """The ids of the annotations that other annotations or reference links depend on."""
        referrers = self.root.iter(REFERENCE_TAG, "CROSS_REF_LINK", "GROUP_REF_LINK")
        attributes = "ANNOTATION_REF", "REF1", "REF2", "REFS"
        return frozenset(name for element in referrers for key in attributes for name in element.get(key, "").split())

    def find_video(self) -> tuple[MediaLink, Path] | None:
        """Return the first linked video that exists, with its link."""
        return next(((link, video) for link in self.links if (video := link.locate(self.path.parent))), None)

    def find_link(self, video: Path) -> MediaLink | None:
        """Return the link to `video`, or else to a copy of it, or else to a missing video of its name."""
        links = [link for link in self.links if link.refers_to(video, self.path.parent)]
        return min(links, key=lambda link: link.locate(self.path.parent) != video.resolve(), default=None)

    def read_tier_vocabulary(self, tier_name: str) -> Vocabulary | None:
        return read_tier_vocabulary(self.root, tier_name, self.path.parent)
