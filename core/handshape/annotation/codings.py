"""Reads the signs and labels of every signer and coder in a file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from handshape.annotation.eaf import Eaf
from handshape.annotation.glosses import find_enclosing_sign, is_gloss_tier, read_signs, select_gloss_tiers
from handshape.annotation.model import Annotation, Field, Sign, TierRole
from handshape.annotation.selection import Selection
from handshape.annotation.sign_tiers import SignTier
from handshape.annotation.tier_mapping import TierMapping, get_dominant_side
from handshape.annotation.tier_roles import filter_by_participant, get_coder, get_tier_fields, resolve_roles
from handshape.elan.interval_index import IntervalIndex
from handshape.elan.tiers import Tier
from handshape.geometry import Side


class CodedAnnotation(NamedTuple):
    """A label, from `start` to `end` in the file's milliseconds. `sign` is the one that it belongs to or lies in.

    The label of a suggestion is its first guess.
    """

    tier: str
    participant: str
    side: Side
    start: int
    end: int
    label: str
    coder: str
    field: Field = Field.SEGMENT
    sign: Sign | None = None
    is_suggestion: bool = False

    @property
    def gloss(self) -> str:
        return self.sign.gloss if self.sign else ""


class SignerCodings(NamedTuple):
    """One signer's `signs`, the names of their coded `tiers`, and the labels on those."""

    participant: str
    dominant: Side
    signs: list[Sign]
    tiers: list[str]
    codings: list[CodedAnnotation]


def _get_participant(tier: Tier, tiers: dict[str, Tier]) -> str:
    return tier.participant or (tiers[tier.parent].participant if tier.parent in tiers else "")


def _iter_tier_annotations(eaf: Eaf, tier: Tier, role: TierRole, signs: list[Sign]) -> Iterator[Annotation]:
    """Yield a tier's annotations, with the times that ELAN displays."""
    if role.field is Field.SEGMENT:
        yield from eaf.iter_annotations(tier.name, role)
        return
    other_entries = set(tier.entries)
    for field in get_tier_fields(tier, eaf.metadata):
        sign_tier = SignTier(eaf, eaf.metadata, tier.name, TierRole(role.side, field))
        for annotation in sign_tier.iter_annotations(signs):
            if parent := annotation.sign and annotation.sign.get_parent(role.side):
                entry = sign_tier.find_entry(parent) or parent
                other_entries.discard(entry)
                yield replace(annotation, start=entry.start, end=entry.end)
    # Between the first and the last child of a sign.
    yield from (Annotation(entry.id, role.side, entry.start, entry.end, label=entry.text) for entry in other_entries)


def make_coding(
    annotation: Annotation, tier: str, participant: str, coder: str, signs: IntervalIndex[Sign]
) -> CodedAnnotation:
    sign = annotation.sign or find_enclosing_sign(signs, *annotation.extent)
    return CodedAnnotation(
        tier,
        participant,
        *annotation.extent,
        annotation.top_label,
        coder,
        annotation.field,
        sign,
        annotation.is_suggestion,
    )


def _read_signer(eaf: Eaf, participant: str, roles: dict[str, TierRole], selection: Selection) -> SignerCodings:
    metadata, dominant = eaf.metadata, selection.dominant or eaf.metadata.dominant
    gloss_tiers = select_gloss_tiers(eaf.tiers, metadata, roles, participant, dominant)
    signs = IntervalIndex(read_signs(eaf.tiers, gloss_tiers, dominant))
    codings = []
    for name, role in roles.items():
        tier = eaf.tiers[name]
        signer, coder = _get_participant(tier, eaf.tiers), get_coder(tier, metadata, eaf.path)
        annotations = (item for item in _iter_tier_annotations(eaf, tier, role, signs.items) if item.top_label)
        codings += [make_coding(annotation, name, signer, coder, signs) for annotation in annotations]
    if selection.dominant is None and metadata.tiers and roles.keys() >= set(metadata.tiers.values()):
        dominant = get_dominant_side(TierMapping(metadata.tiers, gloss_tiers, dominant), metadata.detected_dominant)
    return SignerCodings(participant, dominant, signs.items, list(roles), codings)


def read_signers(eaf: Eaf, selection: Selection) -> list[SignerCodings]:
    """Return the signs, labels and suggestions of the selected participant and coder, or else of all.

    Tiers that name no participant belong to the file's only one, or else to a signer of their own.
    """
    roles = resolve_roles(eaf.tiers, eaf.metadata, eaf.path, selection)
    gloss_tiers = filter(is_gloss_tier, filter_by_participant(eaf.tiers.values(), selection.participant, eaf.path))
    signers = {name: _get_participant(eaf.tiers[name], eaf.tiers) for name in roles}
    participants = sorted({*signers.values(), *(_get_participant(tier, eaf.tiers) for tier in gloss_tiers)} - {""})
    if len(participants) < 2:
        return [_read_signer(eaf, "".join(participants), roles, selection)]
    groups: dict[str, dict[str, TierRole]] = defaultdict(dict, {participant: {} for participant in participants})
    for name, role in roles.items():
        groups[signers[name]][name] = role
    return [_read_signer(eaf, participant, own_roles, selection) for participant, own_roles in groups.items()]
