"""Writes tables as UTF-8 CSV, with the layout's version in the last column."""

import csv
import io
from collections.abc import Iterable, Sequence
from os import fsencode
from pathlib import Path

from handshape.errors import HandshapeError
from handshape.storage.csv_cells import escape_csv_cell
from handshape.storage.files import check_output, has_csv_header, write_bytes

Row = Sequence[object]


def _format_cell(value: object) -> object:
    value = fsencode(value).decode(errors="backslashreplace") if isinstance(value, Path) else value
    return escape_csv_cell(value) if isinstance(value, str) else value


def format_csv(rows: Iterable[Row], version: int) -> str:
    """Return `rows`, of which the first is the header, as CSV with a `format` column."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [*map(_format_cell, row), version if index else "format"] for index, row in enumerate(rows)
    )
    return text.getvalue()


def check_table_output(path: Path, columns: Sequence[str], overwrite: bool) -> None:
    """Raise unless `path` may take a table with these `columns`. An earlier one, of any version, may be replaced."""
    if path.suffix.lower() != ".csv":
        raise HandshapeError(f"{path}: the table's name must end in .csv")
    leading_columns = columns[:-1] if columns[-1] == "coder" else columns  # version 1 has no coder
    check_output(path, lambda existing: has_csv_header(existing, leading_columns), overwrite)


def write_table(path: Path, rows: Sequence[Row], version: int, overwrite: bool = False) -> None:
    check_table_output(path, list(map(str, rows[0])), overwrite)
    write_bytes(path, format_csv(rows, version).encode())
