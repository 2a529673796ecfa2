"""The shipped handshapes, with their aliases, notations and phonological features, and the rules for labels."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from handshape.errors import HandshapeError
from handshape_resources import ICONS_DIRECTORY, INVENTORY_PATH

SIGNWRITING_KEY_OFFSET = 0x1D800 - 0x100  # from a SignWriting symbol key to its Unicode code point
LETTER_SHAPE_COUNT = 27  # the first rows of the inventory
# label: (letter when upright, threshold in degrees from upright, letter beyond the threshold)
ORIENTATION_DEPENDENT_LETTERS = {"U/H": ("U", 50, "H"), "K/P": ("K", 55, "P"), "G/Q": ("G", 100, "Q")}
MAX_LABEL_LENGTH = 100  # characters
# Control characters, and those that XML cannot store. Joiners, direction marks and private-use symbols are allowed.
FORBIDDEN_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Handshape:
    """An entry of the inventory.

    `aliases` include the parts of a name such as `U/H`, and the ASL-LEX codes that resolve to this shape. `hamnosys`
    is symbol names as in SiGML, and `signwriting` one character; each is empty where no equivalent is certain.

    The other fields are counted from ASL-LEX 2.0. `asl_lex` is the codes that cover the shape, and `sign_count` the
    number of signs with those codes; `a` covers both `A` and `open A`, which get half each. The features are the most
    common values among those signs. `selected_fingers` is a subsequence of "imrp", or "t" for the thumb. `flexion`,
    `spread` and `thumb_contact` are empty or None where ASL-LEX does not code them.
    """

    name: str
    aliases: tuple[str, ...]
    hamnosys: str
    signwriting: str
    description: str
    asl_lex: tuple[str, ...]
    sign_count: int
    selected_fingers: str
    flexion: str
    spread: bool | None
    thumb_position: str
    thumb_contact: bool | None

    @property
    def icon_path(self) -> Path:
        """The path of a PNG of a right hand in this shape, with a transparent background."""
        return ICONS_DIRECTORY / f"{self.name.lower().replace('/', '-').replace(' ', '-')}.png"


def _make_lookup_key(text: str) -> str:
    return " ".join(normalize("NFC", text).replace("_", " ").replace("-", " ").split()).casefold()


def _load_shapes() -> dict[str, Handshape]:
    """Read the inventory. An ASL-LEX code that covers several shapes is an alias of the first."""
    shapes: dict[str, Handshape] = {}
    assigned_aliases = {""}
    for row in csv.DictReader(INVENTORY_PATH.read_text("utf-8").splitlines()):
        name, codes = row["name"], tuple(row["asl_lex"].split(";"))
        aliases = dict.fromkeys((*name.split("/"), *row["aliases"].split(";"), *codes))
        shapes[name] = Handshape(
            name=name,
            aliases=tuple(alias for alias in aliases if alias != name and alias not in assigned_aliases),
            hamnosys=row["hamnosys"],
            signwriting=row["signwriting"] and chr(SIGNWRITING_KEY_OFFSET + int(row["signwriting"], 16)),
            description=row["description"],
            asl_lex=codes,
            sign_count=int(row["sign_count"]),
            selected_fingers=row["selected_fingers"],
            flexion=row["flexion"],
            spread=row["spread"] == "1" if row["spread"] else None,
            thumb_position=row["thumb_position"],
            thumb_contact=row["thumb_contact"] == "1" if row["thumb_contact"] else None,
        )
        assigned_aliases.update(aliases)
    return shapes


SHAPES = _load_shapes()
SHAPE_SETS = {"asl": tuple(SHAPES)[:LETTER_SHAPE_COUNT], "all": tuple(SHAPES)}
USER_SHAPE_SET = "taught"  # selects only a profile's labels
DEFAULT_SHAPE_SET = "all"
_NAMES_BY_KEY = {
    _make_lookup_key(text): shape.name
    for shape in SHAPES.values()
    for text in (shape.name, shape.icon_path.stem, *shape.aliases)
}


def normalize_label(text: str) -> str:
    """Return `text` in NFC, stripped, with runs of whitespace collapsed."""
    return " ".join(normalize("NFC", text).split())


def validate_label(text: str) -> str:
    """Return `text` stripped and in NFC. Raise `HandshapeError` unless profiles and ELAN files can both store it."""
    label = normalize("NFC", text.strip())
    if not 0 < len(label) <= MAX_LABEL_LENGTH or FORBIDDEN_CHARACTERS.search(label):
        raise HandshapeError(
            f"a name must be one line of 1 to {MAX_LABEL_LENGTH} printable characters, not {label[:120]!r}"
        )
    return label


def get_canonical_label(text: str) -> str:
    """Return the name of the shape that has `text` as a name or alias, ignoring case, or else `text` normalized."""
    return _NAMES_BY_KEY.get(_make_lookup_key(text), normalize_label(text))


def letter(label: str, angle: float) -> str:
    """Return the letter that `label` spells at `angle` (degrees from upright), or else its first name."""
    if label in ORIENTATION_DEPENDENT_LETTERS:
        upright, threshold, rotated = ORIENTATION_DEPENDENT_LETTERS[label]
        return upright if abs(angle) < threshold else rotated
    return label.split("/")[0] if label in SHAPES else label
