"""Reads and writes tables of glosses and handshapes: ours, and exports of ASL-LEX or Signbank."""

import re
from collections.abc import Iterable
from pathlib import Path

from handshape.annotation.csv_output import Row, write_table
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.lexicon import Handshapes, LexiconEntry, make_gloss_key
from handshape.annotation.model import Field
from handshape.annotation.tables import LEXICON_FILE_NAME, TableRow, find_corpus_table, read_table
from handshape.annotation.tier_names import DOMINANT, NON_DOMINANT, POSITION_WORDS, parse_position, split_words
from handshape.errors import HandshapeError
from handshape.inventory import SHAPES

FORMAT_VERSION = 1
COLUMNS = "gloss", *Handshapes._fields
# In order of preference. Names are matched in lower case, without punctuation or ASL-LEX's suffix ".2.0".
GLOSS_PATTERNS = (
    r"(id ?)?gloss(es)?|глосса",
    r"annotation id ?gloss\b.*",
    r"entry ?id",
    r"lemma( ?id)?\b.*",
    r"sign|word",
)
HANDSHAPE_WORDS = re.compile(r"\b(hand ?(shape|form|vorm)s?|hs|конфигурация)\b")
CHANGE_PATTERN = re.compile(r"(flexion|spread|hand ?shape) ?change")
MISSING_VALUES = "", "na", "n/a", "#n/a", "nan", "null", "none", "-"
FALSE_VALUES = *MISSING_VALUES, "0", "false", "no"
MAX_LISTED_NAMES = 10


def _parse_handshape_column(name: str) -> tuple[str, bool] | None:
    """Return the field of `Handshapes` that a column holds, and whether its name says so, unlike `strong hand`."""
    remainder = name
    for pattern in HANDSHAPE_WORDS, NON_DOMINANT, DOMINANT, *POSITION_WORDS.values(), re.compile(r"\bhand\b"):
        remainder = pattern.sub("", remainder)
    has_shape_word, position = bool(HANDSHAPE_WORDS.search(name)), parse_position(name)
    if remainder.strip() or not (has_shape_word or NON_DOMINANT.search(name) or DOMINANT.search(name)):
        return None
    hand = "nondominant" if NON_DOMINANT.search(name) else "dominant"
    return f"{hand}_{position or Field.START}", has_shape_word or position is not None


def _find_columns(header: list[str]) -> dict[str, int]:
    names = [split_words(cell[:100]).removesuffix(" 2 0") for cell in header]
    glosses = [index for pattern in GLOSS_PATTERNS for index, name in enumerate(names) if re.fullmatch(pattern, name)]
    if not glosses:
        return {}
    parsed = [(column, index) for index, name in enumerate(names) if (column := _parse_handshape_column(name))]
    parsed.sort(key=lambda pair: (pair[0][1], -pair[1]))  # the last wins: explicit names, then the leftmost
    columns = {key: index for (key, _), index in parsed}
    changes = {f"change {index}": index for index, name in enumerate(names) if CHANGE_PATTERN.fullmatch(name)}
    return columns | changes | {"gloss": glosses[0]} if "dominant_start" in columns else {}


def _get_value(row: TableRow, column: int | None) -> str:
    label = re.sub(r"^([0-9]+)[.,]0+$", r"\1", row.get_label(column))  # a spreadsheet's 5.0 is the handshape 5
    return "" if label.casefold() in MISSING_VALUES else label


def read_lexicon(path: Path, encoding: str | None = None) -> list[LexiconEntry]:
    """Return the rows that have a gloss and a handshape. A gloss may have several.

    A column that names no position is the start. It is also the end where the table has columns of handshape change,
    such as ASL-LEX's FlexionChange, and all of them are false.
    """
    expected_header = "a `gloss` column and a `handshape` or `dominant_start` column"
    columns, rows = read_table(path, _find_columns, expected_header, FORMAT_VERSION, encoding)
    change_columns = [index for key, index in columns.items() if key.startswith("change")]
    entries = []
    for row in rows:
        handshapes = Handshapes(*(_get_value(row, columns.get(key)) for key in Handshapes._fields))
        if change_columns and all(_get_value(row, index).casefold() in FALSE_VALUES for index in change_columns):
            start, end, other_start, other_end = handshapes
            handshapes = Handshapes(start, end or start, other_start, other_end or other_start)
        if (gloss := row.get_text(columns["gloss"])) and any(handshapes):
            entries.append(LexiconEntry(gloss, handshapes))
    return entries


def load_lexicon(directory: Path) -> list[LexiconEntry]:
    """Return the table of the corpus that contains `directory`, which is empty if it has none."""
    return read_lexicon(path) if (path := find_corpus_table(directory, LEXICON_FILE_NAME)) else []


def build_lexicon_rows(entries: Iterable[LexiconEntry]) -> list[Row]:
    return [COLUMNS, *((gloss, *handshapes) for gloss, handshapes in entries)]


def write_lexicon(path: Path, entries: Iterable[LexiconEntry], overwrite: bool = False) -> None:
    write_table(path, build_lexicon_rows(entries), FORMAT_VERSION, overwrite)


def import_lexicon(path: Path, directory: Path, encoding: str | None = None) -> list[str]:
    """Add a table to the lexicon of the corpus in `directory`, replacing the rows of its glosses. Return warnings."""
    if not (entries := read_lexicon(path, encoding)):
        raise HandshapeError(f"{path}: has no row with both a gloss and a handshape")
    glosses = {make_gloss_key(entry.gloss) for entry in entries}
    kept = [entry for entry in load_lexicon(directory) if make_gloss_key(entry.gloss) not in glosses]
    target = find_corpus_table(directory, LEXICON_FILE_NAME) or directory / LEXICON_FILE_NAME
    inventory = LabInventory.load(directory)
    write_lexicon(target, [*kept, *entries], overwrite=True)
    labels = {label for entry in entries for label in entry.handshapes if label and not inventory.find_entry(label)}
    if not (unknown := sorted(label for label in labels if inventory.get_shapes(label)[0] not in SHAPES)):
        return []
    listed = ", ".join(map(repr, unknown[:MAX_LISTED_NAMES])) + (", …" if len(unknown) > MAX_LISTED_NAMES else "")
    return [f"{path}: the video cannot be checked against these handshapes until the inventory maps them: {listed}"]
