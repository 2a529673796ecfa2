"""An in-memory index of the signs in a directory of ELAN files, with the corpus's lexicon and inventory."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

from handshape.annotation.codings import SignerCodings, make_coding, read_signers
from handshape.annotation.discovery import scan_corpus
from handshape.annotation.document import Document
from handshape.annotation.eaf import Eaf
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.lexicon import EMPTY_LEXICON, Handshapes, Lexicon, LexiconEntry, index_entries, make_gloss_key
from handshape.annotation.lexicon_table import load_lexicon
from handshape.annotation.relinking import make_stem_key
from handshape.annotation.selection import NO_SELECTION
from handshape.annotation.sign_records import SignRecord, iter_segment_records, iter_sign_records
from handshape.annotation.sign_search import search_records
from handshape.annotation.tables import INVENTORY_FILE_NAME, LEXICON_FILE_NAME, find_corpus_table
from handshape.annotation.videos import select_link
from handshape.elan.interval_index import IntervalIndex
from handshape.elan.links import MediaLink
from handshape.errors import HandshapeError


@dataclass(frozen=True)
class CorpusFile:
    """An ELAN file, or the one that an unannotated `video` would get. `error` says why it has no records.

    `links` are its videos, the signer's first if that is stored.
    """

    path: Path
    links: list[MediaLink] = field(default_factory=list)
    records: list[SignRecord] = field(default_factory=list)
    is_blind: bool = False
    error: str = ""
    video: Path | None = None

    @property
    def sign_count(self) -> int:
        """The number of signs, and of segments outside any gloss."""
        return len(self.records)

    @property
    def coded_count(self) -> int:
        """The number of those with a confirmed label."""
        return sum(bool(record.labels) for record in self.records)

    @property
    def origin_ms(self) -> int:
        return self.links[0].origin_ms if self.links else 0

    def find_video(self) -> Path | None:
        return self.video or (self.links[0].locate(self.path.parent) if self.links else None)


def find_corpus_directory(eaf_path: Path) -> Path:
    """Return the nearest ancestor that has a lexicon or an inventory, or else the file's own directory."""
    tables = filter(
        None, (find_corpus_table(eaf_path.parent, name) for name in (LEXICON_FILE_NAME, INVENTORY_FILE_NAME))
    )
    return max((table.parent for table in tables), key=lambda path: len(path.parts), default=eaf_path.parent)


def _make_natural_sort_key(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]{1,18})", str(path.with_suffix("")).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _build_records(path: Path, signers: list[SignerCodings]) -> list[SignRecord]:
    records = [*iter_sign_records(path, signers), *iter_segment_records(path, signers)]
    return sorted(records, key=lambda record: record.start)


def _read_file(path: Path) -> CorpusFile:
    links: list[MediaLink] = []
    try:
        eaf = Eaf.read(path)
        selected = select_link(eaf, eaf.metadata.tiers.values())
        links = sorted(eaf.links, key=lambda link: link != selected)
        return CorpusFile(path, links, _build_records(path, read_signers(eaf, NO_SELECTION)), eaf.metadata.blind)
    except HandshapeError as error:
        return CorpusFile(path, links, error=str(error))


class CorpusIndex:
    """`files` are in natural order. It is not thread-safe, but the lexicons that it returns are immutable."""

    def __init__(self, directory: Path, files: list[CorpusFile]) -> None:
        self.directory = directory
        self._real_directories: dict[Path, str] = {}
        self._files: dict[str, CorpusFile] = {}
        self._tokens: dict[str, dict[str, list[Handshapes]]] = defaultdict(dict)  # by gloss key and file key
        for file in sorted(files, key=lambda file: _make_natural_sort_key(file.path)):
            self._put_file(file)
        self.reload_tables()

    @classmethod
    def open(cls, directory: Path) -> "CorpusIndex":
        """Read every ELAN file under `directory`. A video that none of them names gets an entry too."""
        if not os.path.isdir(directory):
            raise HandshapeError(
                f"{directory}: {'is not a directory' if os.path.exists(directory) else 'does not exist'}"
            )
        eaf_paths, videos = scan_corpus(directory)
        files = list(map(_read_file, eaf_paths))
        linking_files = defaultdict(list)
        for file in files:
            for key in {make_stem_key(name) for link in file.links for name in link.file_names}:
                linking_files[key].append(file)
        name_counts, used_paths = Counter(make_stem_key(video.name) for video in videos), set(eaf_paths)
        for video in videos:
            linking = linking_files[key := make_stem_key(video.name)]
            if name_counts[key] > 1:  # the name alone does not identify the video
                paths = {link.locate(file.path.parent) for file in linking for link in file.links}
                linking = linking if video.resolve() in paths else []
            if not linking and (path := video.with_suffix(".eaf")) not in used_paths:
                used_paths.add(path)
                files.append(CorpusFile(path, video=video))
        return cls(directory, files)

    def reload_tables(self) -> None:
        """Read the corpus's lexicon table and inventory again."""
        self.inventory, self._table_entries = LabInventory.load(self.directory), load_lexicon(self.directory)
        self._table = index_entries(self._table_entries)

    @property
    def files(self) -> list[CorpusFile]:
        return list(self._files.values())

    @property
    def problems(self) -> list[str]:
        return [file.error for file in self._files.values() if file.error]

    def _make_key(self, path: Path) -> str:
        if path.parent not in self._real_directories:
            self._real_directories[path.parent] = os.path.realpath(path.parent)
        return os.path.join(self._real_directories[path.parent], path.name)

    def _put_file(self, file: CorpusFile) -> None:
        key = self._make_key(file.path)
        for record in self._files[key].records if key in self._files else ():
            self._tokens[make_gloss_key(record.gloss)].pop(key, None)
        self._files[key] = file
        # A blind coding repeats the tokens of the first coding.
        for record in () if file.is_blind else file.records:
            if record.gloss and record.labels:
                self._tokens[make_gloss_key(record.gloss)].setdefault(key, []).append(record.get_handshapes())

    def get_file(self, path: Path) -> CorpusFile | None:
        return self._files.get(self._make_key(path))

    def get_adjacent_file(self, path: Path, step: int) -> CorpusFile | None:
        """Return the file `step` positions after `path`, or None past either end."""
        keys, key = list(self._files), self._make_key(path)
        index = keys.index(key) + step if key in self._files else -1
        return self._files[keys[index]] if 0 <= index < len(keys) else None

    def update_file(self, path: Path) -> None:
        """Read a file again, which discards what `update_document` gave."""
        old = self.get_file(path)
        path = old.path if old else path
        self._put_file(_read_file(path) if os.path.exists(path) else CorpusFile(path, video=old.video if old else None))

    def update_document(self, document: Document) -> None:
        """Replace the records of the document's signer and coder with its current state, saved or not."""
        old, mapping = self.get_file(document.path) or CorpusFile(document.path), document.tier_mapping
        signs, role_tiers, coder = IntervalIndex(document.signs), mapping.role_tiers, document.coder
        codings = [
            make_coding(annotation, role_tiers[annotation.role], mapping.participant, coder, signs)
            for annotation in document.annotations.values()
            if annotation.label or (annotation.guesses and not document.blind)
        ]
        signer = SignerCodings(mapping.participant, document.dominant, document.signs, [], codings)
        others = [
            record
            for record in old.records
            if len({record.participant, mapping.participant} - {""}) > 1 or (record.labels and record.coder != coder)
        ]
        records = sorted([*others, *_build_records(old.path, [signer])], key=lambda record: record.start)
        video = document.video or old.video
        self._put_file(replace(old, records=records, is_blind=document.blind, error="", video=video))

    def get_lexicon(self, document: Document) -> Lexicon:
        """Update the index from `document`, and return the lexicon for its glosses. That of a blind coding is empty."""
        self.update_document(document)
        if document.blind:
            return EMPTY_LEXICON
        tokens = {
            key: [handshapes for file_tokens in self._tokens[key].values() for handshapes in file_tokens]
            for key in {make_gloss_key(sign.gloss) for sign in document.signs}
        }
        return Lexicon(self._table, tokens, document.dominant)

    def get_lexicon_entries(self) -> list[LexiconEntry]:
        """Return the table's rows, and the most common handshapes of each coded gloss that the table lacks."""
        entries = list(self._table_entries)
        glosses = {make_gloss_key(record.gloss): record.gloss for file in self.files[::-1] for record in file.records}
        for key, gloss in sorted(glosses.items()):
            tokens = [handshapes for file_tokens in self._tokens[key].values() for handshapes in file_tokens]
            if tokens and key not in self._table:
                counts = (Counter(filter(None, labels)) for labels in zip(*tokens, strict=True))
                entries.append(
                    LexiconEntry(gloss, Handshapes(*(max(c, key=c.__getitem__, default="") for c in counts)))
                )
        return entries

    def search(
        self,
        gloss: str = "",
        handshape: str = "",
        feature: str = "",
        signer: str = "",
        include_suggestions: bool = False,
    ) -> list[SignRecord]:
        """Return the matching signs in file and time order. `sign_search.search_records` defines the criteria."""
        records = (record for file in self._files.values() for record in file.records)
        return search_records(records, self.inventory, gloss, handshape, feature, signer, include_suggestions)
