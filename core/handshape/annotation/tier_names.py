"""What a tier's name says about its content and its hand, in the languages that corpora use."""

import re
from functools import lru_cache

from handshape.annotation.model import Field
from handshape.geometry import Side


def _compile_words(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(alternatives)})\b")


HANDSHAPE = re.compile(r"\b(hand ?(shape|form|vorm|config)|hs\b)")
REMARKS = re.compile(r"\b(comments?|notes?|remarks?|confidence|certainty)\b")
GLOSS = re.compile(r"gloss|\bglos(a|e|as|en)?\b|^((right|left|rh|lh) )?signs?( (right|left|rh|lh))?$")
NON_DOMINANT = _compile_words(
    r"(non?|not|nicht|niet|não|nao|icke|ikke|nie|ne|ei|sub|un) ?dom(in\w*)?",
    r"ndh?|ndom|weak|passi[vef]+|h2|subordinate",
)
DOMINANT = _compile_words(r"dom(inan\w*)?|dh|strong|a[ck]tive?|h1")
SIDE_WORDS = {
    Side.LEFT: _compile_words(
        r"left(hand)?|lh|links|linke|linker(hand)?|gauche|izquierd[ao]|esquerd[ao]|esquerra|sinistr[ao]",
        r"vänster|venstre|vasen|lew[ay]|lev[áý]|лев(ая|ой)|ліва|sol|\w*左\w*",
    ),
    Side.RIGHT: _compile_words(
        r"right(hand)?|rh|rechts|rechte|rechter(hand)?|droite?|derech[ao]|direit[ao]|dreta|destr[ao]",
        r"höger|høyre|højre|oikea|praw[ay]|prav[áý]|прав(ая|ой)|права|sağ|\w*右\w*",
    ),
}
SIDE_LETTERS = {Side.LEFT: _compile_words("l|li"), Side.RIGHT: _compile_words("r|re")}
POSITION_WORDS = {
    Field.START: _compile_words(r"start|initial|begin(ning)?|onset|first|anfang|début|inicial|iniziale|начал\w*"),
    Field.END: _compile_words(r"end(ing)?|finale?|offset|last|ende|eind|fin|коне[цч]\w*"),
}


@lru_cache(maxsize=4096)  # the files of a corpus repeat their tier names
def split_words(name: str) -> str:
    """Return the words of `name` in lower case, separated by spaces. Camel case is split."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


@lru_cache(maxsize=4096)
def is_handshape_name(name: str) -> bool:
    return bool(HANDSHAPE.search(words := split_words(name))) and not REMARKS.search(words)


@lru_cache(maxsize=4096)
def is_gloss_name(name: str) -> bool:
    return bool(GLOSS.search(split_words(name)))


def is_dominance_name(name: str) -> bool:
    return bool(DOMINANT.search(words := split_words(name)) or NON_DOMINANT.search(words))


def parse_position(name: str) -> Field | None:
    """Return START or END if a tier's name states exactly one of them."""
    fields = [field for field, pattern in POSITION_WORDS.items() if pattern.search(split_words(name))]
    return fields[0] if len(fields) == 1 else None


@lru_cache(maxsize=4096)
def parse_side(name: str, dominant: Side, participant: str = "") -> Side | None:
    """Return the hand that a tier's name states, or None if it states neither or both.

    One occurrence of `participant` is ignored, since a signer may be called "L" or "R".
    """
    words = f" {split_words(name)} ".replace(f" {split_words(participant)} ", " ", 1)
    by_dominance = {dominant.other: NON_DOMINANT} if NON_DOMINANT.search(words) else {dominant: DOMINANT}
    for patterns in SIDE_WORDS, by_dominance, SIDE_LETTERS:
        if sides := [side for side, pattern in patterns.items() if pattern.search(words)]:
            return sides[0] if len(sides) == 1 else None
    return None
