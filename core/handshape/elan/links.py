"""Media descriptors: the videos that an ELAN file links to, and their current paths."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from handshape.elan.xml_tree import Element, get_section, insert_child, normalize_text, parse_integer_attribute
from handshape.media.photo import PHOTO_SUFFIXES
from handshape.media.video import VIDEO_SUFFIXES
from handshape.storage.digests import compute_video_digest

# Relative to the ELAN file.
MEDIA_DIRECTORIES = ".", "../Media", "../media", "..", "Media", "media", "video", "videos", "../video", "../videos"
PERCENT_ESCAPE = re.compile(rb"%(?!00)([0-9a-fA-F]{2})")
MIME_TYPES = {".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/quicktime", ".mpg": "video/mpeg"}


def _decode_url(url: str) -> list[str]:
    """Return the paths that `url` may mean. ELAN escapes nothing, other tools do, and macOS decomposes accents."""
    path = re.sub(r"^file:(//(localhost)?(?=/))?(/(?=[a-z]:))?", "", url.strip(), flags=re.I).replace("\\", "/")
    unescaped_bytes = PERCENT_ESCAPE.sub(lambda match: bytes([int(match[1], 16)]), path.encode())
    unescaped = unescaped_bytes.decode(errors="surrogateescape")
    normalized = (unicodedata.normalize(form, text) for text in (path, unescaped) for form in ("NFC", "NFD"))
    return [text for text in dict.fromkeys([path, unescaped, *normalized]) if text]


def _encode_url(path: str) -> str:
    """Escape only what XML cannot hold. ELAN never unescapes a URL, and ignores the schema's limits on it."""
    return re.sub(r"[\x00-\x1f\udc80-\udcff]", lambda match: f"%{ord(match[0]) & 0xFF:02X}", path)


@dataclass(frozen=True)
class MediaLink:
    """A linked file. `descriptor_index` counts the header's media descriptors, and `origin_ms` is its TIME_ORIGIN."""

    url: str
    relative_url: str = ""
    origin_ms: int = 0
    descriptor_index: int | None = None

    @cached_property
    def _paths(self) -> list[str]:
        return [*_decode_url(self.url), *_decode_url(self.relative_url)]

    @property
    def file_names(self) -> list[str]:
        """The possible spellings of the file's name."""
        return list(dict.fromkeys(path.rstrip("/").rpartition("/")[2] for path in self._paths))

    @property
    def file_name(self) -> str:
        return next(iter(self.file_names), "")

    def has_name(self, file_name: str) -> bool:
        return normalize_text(file_name) in map(normalize_text, self.file_names)

    def _iter_candidate_paths(self, directory: Path) -> Iterator[Path]:
        # A UNC path names another host, which a file must not make us contact.
        yield from (directory / path for path in self._paths if not path.startswith("//"))
        yield from (directory / relative / name for relative in MEDIA_DIRECTORIES for name in self.file_names)

    def _find_file(self, directory: Path) -> Path | None:
        return next(filter(os.path.isfile, self._iter_candidate_paths(directory)), None)

    def locate(self, directory: Path) -> Path | None:
        """Return the resolved path of the linked file, if it exists. `directory` is that of the ELAN file."""
        return path.resolve() if (path := self._find_file(directory)) else None

    def get_name(self, directory: Path) -> str:
        """Return the file's name as the file system spells it, or else as the link does."""
        return path.name if (path := self._find_file(directory)) else self.file_name

    def is_escaped(self, directory: Path) -> bool:
        """Return whether the file is found only once the URL is unescaped, which ELAN does not do."""
        path = self.locate(directory) if PERCENT_ESCAPE.search(self.url.encode()) else None
        return path is not None and not self.url.endswith(path.as_posix())

    def refers_to(self, video: Path, directory: Path) -> bool:
        """Return whether the link leads to `video` or to a copy of it, or is broken and has its name."""
        is_named = self.has_name(video.name)
        if (located := self.locate(directory)) is None or not video.is_file():
            return is_named
        return located.samefile(video) or (is_named and compute_video_digest(located) == compute_video_digest(video))


def read_links(root: Element, path: Path) -> list[MediaLink]:
    """Return the links to videos and photos, without those to audio."""
    links = []
    for index, descriptor in enumerate(get_section(root, "HEADER").iterchildren("MEDIA_DESCRIPTOR")):
        urls = descriptor.get("MEDIA_URL", ""), descriptor.get("RELATIVE_MEDIA_URL", "")
        link = MediaLink(*urls, parse_integer_attribute(descriptor, "TIME_ORIGIN", path), index)
        is_video_type = descriptor.get("MIME_TYPE", "").startswith("video")
        if is_video_type or os.path.splitext(link.file_name)[1].lower() in VIDEO_SUFFIXES | PHOTO_SUFFIXES:
            links.append(link)
    return links


def write_link(root: Element, descriptor_index: int | None, video: Path, directory: Path) -> None:
    """Point a media descriptor, or a new one if the index is None, at `video`, from an ELAN file in `directory`."""
    header, video, directory = get_section(root, "HEADER"), video.resolve(), directory.resolve()
    if descriptor_index is None:
        descriptor = insert_child(header, "MEDIA_DESCRIPTOR")
    else:
        descriptor = header.findall("MEDIA_DESCRIPTOR")[descriptor_index]
    descriptor.set("MEDIA_URL", "file:///" + _encode_url(video.as_posix().removeprefix("/")))
    descriptor.set("MIME_TYPE", MIME_TYPES.get(video.suffix.lower(), "video/*"))
    descriptor.attrib.pop("RELATIVE_MEDIA_URL", "")
    if video.anchor == directory.anchor:
        relative = Path(os.path.relpath(video, directory)).as_posix()
        descriptor.set("RELATIVE_MEDIA_URL", _encode_url(relative if relative.startswith("../") else f"./{relative}"))
