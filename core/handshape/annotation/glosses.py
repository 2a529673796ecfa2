"""Finds a signer's gloss tiers, and reads their signs."""

from collections.abc import Iterable

from handshape.annotation.metadata import SUGGESTION_ANNOTATOR, EafMetadata, parse_suggestion
from handshape.annotation.model import Field, Sign, TierRole
from handshape.annotation.tier_names import is_gloss_name, is_handshape_name, parse_side
from handshape.elan.interval_index import IntervalIndex
from handshape.elan.tiers import Tier, TierEntry
from handshape.geometry import Side


def is_gloss_tier(tier: Tier) -> bool:
    return bool(tier.entries) and is_gloss_name(tier.name) and not is_handshape_name(tier.name)


def find_gloss_tiers(tiers: Iterable[Tier], dominant: Side) -> dict[Side, str]:
    """Return each hand's own gloss tier, or else a shared one. It is "" if there is none, or several signers'."""
    candidates = list(filter(is_gloss_tier, tiers))
    candidates = [tier for tier in candidates if tier.annotator != SUGGESTION_ANNOTATOR] or candidates
    if len({tier.participant for tier in candidates} - {""}) > 1:
        candidates = []
    candidates.sort(key=lambda tier: tier.parent is not None)
    by_side = {parse_side(tier.name, dominant, tier.participant): tier.name for tier in reversed(candidates)}
    return {side: by_side.get(side) or by_side.get(None, "") for side in Side}


def select_gloss_tiers(
    tiers: dict[str, Tier], metadata: EafMetadata, roles: dict[str, TierRole], participant: str, dominant: Side
) -> dict[Side, str]:
    """Return the gloss tiers of the signer whose coded tiers are `roles`.

    In order of precedence they are the parents of those tiers, the stored choice, and the tiers named for glosses.
    """
    own_tiers = (tier for tier in tiers.values() if not participant or tier.participant in (participant, ""))
    gloss_tiers = find_gloss_tiers(own_tiers, dominant)
    if metadata.tiers and roles.keys() >= set(metadata.tiers.values()):
        gloss_tiers |= {side: name for side, name in metadata.gloss_tiers.items() if not name or name in tiers}
    parents = {role.side: tiers[name].parent for name, role in roles.items() if role.field is not Field.SEGMENT}
    return gloss_tiers | {side: name for side, name in parents.items() if name and name in tiers}


def _get_gloss(tier: Tier, entry: TierEntry) -> str:
    """Return the annotation's text, or "" if that is the model's guess."""
    return parse_suggestion(entry.text)[1] if tier.annotator == SUGGESTION_ANNOTATOR else entry.text


def _is_same_sign(first: TierEntry, second: TierEntry) -> bool:
    overlap = min(first.end, second.end) - max(first.start, second.start)
    return first.text == second.text and 2 * overlap >= min(first.end - first.start, second.end - second.start)


def read_signs(tiers: dict[str, Tier], gloss_tiers: dict[Side, str], dominant: Side) -> list[Sign]:
    """Return the signs in time order. Equal glosses on two hands' tiers are one sign if half the shorter overlaps."""
    dominant_tier, other_tier = (tiers.get(gloss_tiers[side]) for side in (dominant, dominant.other))

    def make_sign(tier: Tier, entry: TierEntry, parents: dict[Side, TierEntry | None]) -> Sign:
        left, right = parents.get(Side.LEFT), parents.get(Side.RIGHT)
        return Sign(entry.start, entry.end, _get_gloss(tier, entry), entry.id, left, right)

    if dominant_tier and dominant_tier is other_tier:
        return [make_sign(dominant_tier, entry, dict.fromkeys(Side, entry)) for entry in dominant_tier.entries]
    other_entries = IntervalIndex(other_tier.entries if other_tier else ())
    signs, unpaired = [], set(other_entries.items)
    if dominant_tier:
        for entry in dominant_tier.entries:
            overlapping = other_entries.find_overlapping(entry.start, entry.end)
            partner = next((other for other in overlapping if other in unpaired and _is_same_sign(entry, other)), None)
            unpaired -= {partner}
            signs.append(make_sign(dominant_tier, entry, {dominant: entry, dominant.other: partner}))
    if other_tier:
        signs += [make_sign(other_tier, entry, {dominant.other: entry}) for entry in unpaired]
    return sorted(signs, key=lambda sign: (sign.start, sign.end, sign.id))


def find_enclosing_sign(signs: IntervalIndex[Sign], side: Side, start: int, end: int) -> Sign | None:
    """Return the sign of this hand that contains the midpoint of an interval."""
    return next((sign for sign in signs.find_containing((start + end) / 2) if sign.get_parent(side)), None)
