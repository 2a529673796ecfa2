"""The table that `handshape signs` writes: one row per sign. docs/signs.md lists the columns."""

import csv
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from handshape.results.table import format_path_cell, open_table
from handshape.signs.entries import GLOSS_SEPARATOR
from handshape.signs.model import Sign, SignHand
from handshape.storage.csv_cells import escape_csv_cell
from handshape.storage.files import check_output, has_csv_header

FORMAT_VERSION = 1
LEADING_COLUMNS = ("file", "sign", "start_ms", "end_ms", "dominant_hand")
HANDSHAPE_COLUMNS = ("dominant_start", "dominant_end", "nondominant_start", "nondominant_end")
COLUMNS = (
    *LEADING_COLUMNS,
    *(column + suffix for column in HANDSHAPE_COLUMNS for suffix in ("", "_confidence")),
    *("selected_fingers", "flexion", "spread", "thumb_position", "sign_type", "location"),
    *("gloss", "gloss_confidence", "glosses", "format"),
)


def is_sign_table(path: Path) -> bool:
    return has_csv_header(path, LEADING_COLUMNS)


def _format_hand(hand: SignHand | None) -> list[str]:
    if hand is None:
        return [""] * 4
    return [
        cell for shape in (hand.start, hand.end) for cell in (escape_csv_cell(shape.label), f"{shape.confidence:.3f}")
    ]


def _format_sign(sign: Sign) -> list[object]:
    return [
        *(sign.start_ms, sign.end_ms, sign.dominant.side),
        *_format_hand(sign.dominant),
        *_format_hand(sign.nondominant),
        *(sign.selected_fingers, sign.flexion, sign.spread, sign.thumb_position, sign.sign_type, sign.location),
        escape_csv_cell(sign.gloss),
        f"{sign.gloss_confidence:.3f}" if sign.gloss else "",
        escape_csv_cell(GLOSS_SEPARATOR.join(match.gloss for match in sign.matches)),
    ]


def write_sign_table(
    path: str | PathLike[str], files: Iterable[tuple[str | PathLike[str], Sequence[Sign]]], *, overwrite: bool = False
) -> None:
    """Save each video's path and signs as one CSV file. Replacing a file that is no sign table needs `overwrite`."""
    check_output(Path(path), is_sign_table, overwrite)
    with open_table(Path(path)) as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for video, signs in files:
            cell = format_path_cell(video)
            writer.writerows([cell, index, *_format_sign(sign), FORMAT_VERSION] for index, sign in enumerate(signs))
