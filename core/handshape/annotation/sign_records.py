"""One record for each sign and coder, with its four handshapes and its features."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from handshape.annotation.codings import CodedAnnotation, SignerCodings
from handshape.annotation.lexicon import Handshapes
from handshape.annotation.model import SIGN_FIELDS, Field, Sign, TierRole
from handshape.geometry import Side

MIN_WHOLE_SIGN_FRACTION = 0.8  # of a gloss, which a lone segment must cover to be both its start and its end


class SignRecord(NamedTuple):
    """A sign of the file `path`, in its milliseconds. `id` is the gloss annotation's, or "" for an unglossed segment.

    `labels` are confirmed, and `suggestions` are the first guesses of those that are not.
    """

    path: Path
    id: str
    gloss: str
    start: int
    end: int
    participant: str
    coder: str
    dominant: Side
    labels: dict[TierRole, str]
    suggestions: dict[TierRole, str]

    def get_handshapes(self) -> Handshapes:
        sides = self.dominant, self.dominant.other
        return Handshapes(*(self.labels.get(TierRole(side, field), "") for side in sides for field in SIGN_FIELDS))


def _assign_roles(sign: Sign, codings: list[CodedAnnotation]) -> dict[TierRole, CodedAnnotation]:
    """Return a sign's values. Of a hand's segments inside it, the first is the start and the last is the end."""
    values: dict[TierRole, CodedAnnotation] = {}
    for side in Side:
        segments = [coding for coding in codings if coding.side is side and coding.field is Field.SEGMENT]
        if not segments or (parent := sign.get_parent(side)) is None:
            continue
        segments.sort(key=lambda segment: segment.start)
        first, last = segments[0], segments[-1]
        is_whole = first is not last or first.end - first.start >= MIN_WHOLE_SIGN_FRACTION * (parent.end - parent.start)
        is_early = first.start - parent.start <= parent.end - first.end
        if is_whole or is_early:
            values[TierRole(side, Field.START)] = first
        if is_whole or not is_early:
            values[TierRole(side, Field.END)] = last
    ordered = sorted(codings, key=lambda coding: not coding.is_suggestion)  # a confirmed label overrides a suggestion
    return values | {
        TierRole(coding.side, coding.field): coding for coding in ordered if coding.field is not Field.SEGMENT
    }


def _make_record(
    path: Path, signer: SignerCodings, sign: Sign, coder: str, values: dict[TierRole, CodedAnnotation]
) -> SignRecord:
    """The sign's dominant hand is its only hand with a value or a gloss, or else the signer's."""
    labels = {role: coding.label for role, coding in values.items() if not coding.is_suggestion}
    suggestions = {role: coding.label for role, coding in values.items() if coding.is_suggestion}
    sides = {role.side for role in values} or {side for side in Side if sign.get_parent(side)}
    dominant = sides.pop() if len(sides) == 1 else signer.dominant
    return SignRecord(
        path, sign.id, sign.gloss, sign.start, sign.end, signer.participant, coder, dominant, labels, suggestions
    )


def iter_sign_records(path: Path, signers: Iterable[SignerCodings], default_coder: str = "") -> Iterator[SignRecord]:
    """Yield a record for every sign, coded or not, and each coder of its signer."""
    for signer in signers:
        groups: dict[tuple[Sign | None, str], list[CodedAnnotation]] = defaultdict(list)
        for coding in signer.codings:
            groups[coding.sign, coding.coder].append(coding)
        coders = sorted({coder for _, coder in groups}) or [default_coder]
        for sign in signer.signs:
            for coder in coders:
                yield _make_record(path, signer, sign, coder, _assign_roles(sign, groups.get((sign, coder), [])))


def iter_segment_records(path: Path, signers: Iterable[SignerCodings]) -> Iterator[SignRecord]:
    """Yield a record for each segment that is outside every gloss."""
    for signer in signers:
        for coding in signer.codings:
            if coding.sign is None:
                sign = Sign(coding.start, coding.end, "", "", None, None)
                values = {TierRole(coding.side, field): coding for field in SIGN_FIELDS}
                yield _make_record(path, signer, sign, coding.coder, values)
