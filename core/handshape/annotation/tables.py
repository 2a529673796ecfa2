"""Reads users' CSV tables as spreadsheets save them, and finds the tables that a corpus stores."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from handshape.errors import HandshapeError
from handshape.inventory import FORBIDDEN_CHARACTERS, normalize_label, validate_label
from handshape.storage.csv_cells import escape_csv_cell

MAX_TABLE_MEGABYTES = 50
MAX_TITLE_ROWS = 30
DELIMITERS = ",;\t|"
MARKDOWN_FENCE = "```"  # surrounds a table that was pasted from a document
INVENTORY_FILE_NAME, LEXICON_FILE_NAME = "handshape-inventory.csv", "handshape-lexicon.csv"
Key = TypeVar("Key")


class EncodingError(HandshapeError):
    """A table that is not in the expected text encoding."""


class TableRow(NamedTuple):
    """A data row. `location` is its file and line, for messages."""

    location: str
    cells: list[str]

    def get_text(self, column: int | None) -> str:
        """Return a cell without control characters, extra spaces, or the apostrophe that escapes a formula."""
        cell = self.cells[column] if column is not None and column < len(self.cells) else ""
        text = normalize_label(FORBIDDEN_CHARACTERS.sub(" ", cell))
        return text[1:] if escape_csv_cell(text[1:]) == text else text

    def get_label(self, column: int | None) -> str:
        """Return a cell that is empty or a valid label."""
        try:
            return (text := self.get_text(column)) and validate_label(text)
        except HandshapeError as error:
            raise HandshapeError(f"{self.location}: {error}") from error


def find_corpus_table(directory: Path, file_name: str) -> Path | None:
    """Return the table of this name in `directory` or its nearest ancestor."""
    directory = Path(os.path.abspath(directory))
    return next(filter(os.path.isfile, (parent / file_name for parent in (directory, *directory.parents))), None)


def _read_text(path: Path, encoding: str | None) -> str:
    try:
        if not path.is_file():
            raise HandshapeError(f"{path}: {'is not a file' if path.exists() else 'does not exist'}")
        if path.stat().st_size > MAX_TABLE_MEGABYTES * 1e6:
            raise HandshapeError(f"{path}: is larger than {MAX_TABLE_MEGABYTES} MB, which is the limit for a table")
        data = path.read_bytes()
        return data.decode(encoding or json.detect_encoding(data))
    except OSError as error:
        raise HandshapeError(f"{path}: {error.strerror}") from error
    except LookupError as error:
        raise EncodingError(f"{path}: there is no text encoding {encoding!r}") from error
    except UnicodeError as error:
        raise EncodingError(
            f"{path}: is not {encoding or 'UTF-8 or UTF-16'} text; save it as “CSV UTF-8”, "
            "or name its encoding, such as cp1252 or cp1251, with --encoding"
        ) from error


def _iter_rows(text: str, delimiter: str, path: Path) -> Iterator[TableRow]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and not cells[0].startswith(MARKDOWN_FENCE):
                yield TableRow(f"{path}: line {reader.line_num}", cells)
    except csv.Error as error:
        raise HandshapeError(f"{path}: line {reader.line_num}: {error}") from error


def read_table(
    path: Path,
    find_columns: Callable[[list[str]], Mapping[Key, int]],
    expected_header: str,
    max_version: int,
    encoding: str | None = None,
) -> tuple[Mapping[Key, int], list[TableRow]]:
    """Return the column indices and the non-empty data rows.

    `find_columns` maps a row to its column indices if it is a header, and to nothing otherwise. The delimiter and the
    header are those that give the most columns. `expected_header` describes it for the error message.
    """
    text = _read_text(path, encoding)
    candidates = [
        (columns, delimiter, index)
        for delimiter in DELIMITERS
        for index, row in zip(range(MAX_TITLE_ROWS), _iter_rows(text, delimiter, path), strict=False)
        if (columns := find_columns(row.cells))
    ]
    if not candidates:
        raise HandshapeError(f"{path}: has no header row with {expected_header}")
    columns, delimiter, index = max(candidates, key=lambda candidate: len(candidate[0]))
    header, *rows = list(_iter_rows(text, delimiter, path))[index:]
    rows = [row for row in rows if row.cells != header.cells]
    for row in rows:
        if any(map(str.strip, row.cells[len(header.cells) :])):
            problem = f"has {len(row.cells)} cells under {len(header.cells)} columns"
            raise HandshapeError(f"{row.location}: {problem}; put quotes around text that contains {delimiter!r}")
    if path.name in (INVENTORY_FILE_NAME, LEXICON_FILE_NAME) and header.cells[-1] == "format":
        versions = (row.get_text(len(header.cells) - 1) for row in rows)
        if newer := [version for version in versions if version.isdecimal() and float(version) > max_version]:
            raise HandshapeError(f"{path}: is in format {newer[0]}, which needs a newer handshape")
    return columns, rows
