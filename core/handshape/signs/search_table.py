"""The table that `handshape search` writes: one row per hit, best first. docs/signs.md lists the columns."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from handshape.results.table import format_path_cell, open_table
from handshape.signs.model import Sign
from handshape.signs.table import HANDSHAPE_COLUMNS
from handshape.storage.csv_cells import escape_csv_cell
from handshape.storage.files import has_csv_header

FORMAT_VERSION = 1
LEADING_COLUMNS = ("file", "start_ms", "end_ms", "distance", "gloss")
COLUMNS = (*LEADING_COLUMNS, "signer", "dominant_hand", *HANDSHAPE_COLUMNS, "location", "basis", "format")


class HitRow(NamedTuple):
    """`is_annotation` says that `file` is an ELAN file, from which the times, the gloss and the handshapes come."""

    file: Path
    start_ms: int
    end_ms: int
    distance: float | None = None
    gloss: str = ""
    signer: str = ""
    dominant_hand: str = ""
    handshapes: tuple[str, ...] = ("",) * len(HANDSHAPE_COLUMNS)
    location: str = ""
    is_annotation: bool = False

    @classmethod
    def from_sign(cls, video: Path, sign: Sign, distance: float | None = None) -> "HitRow":
        hands = sign.dominant, sign.nondominant
        labels = [label for hand in hands for label in ((hand.start.label, hand.end.label) if hand else ("", ""))]
        return cls(
            video,
            sign.start_ms,
            sign.end_ms,
            distance,
            sign.gloss,
            "",
            sign.dominant.side,
            tuple(labels),
            sign.location,
        )


def is_search_table(path: Path) -> bool:
    return has_csv_header(path, LEADING_COLUMNS)


def write_search_table(path: Path, hits: Iterable[HitRow]) -> None:
    with open_table(path) as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for hit in hits:
            distance = "" if hit.distance is None else f"{hit.distance:.2f}"
            texts = map(escape_csv_cell, (hit.gloss, hit.signer, hit.dominant_hand, *hit.handshapes, hit.location))
            basis = "annotation" if hit.is_annotation else "model"
            writer.writerow(
                [format_path_cell(hit.file), hit.start_ms, hit.end_ms, distance, *texts, basis, FORMAT_VERSION]
            )
