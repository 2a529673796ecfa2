"""Finds the tiers that hold users' labels, with the hand, the field and the coder of each."""

from collections.abc import Iterable
from pathlib import Path

from handshape.annotation.metadata import EafMetadata, is_suggestion_tier
from handshape.annotation.model import FEATURE_FIELDS, SIGN_FIELDS, Field, TierRole
from handshape.annotation.selection import AmbiguityError, Selection
from handshape.annotation.tier_names import is_gloss_name, is_handshape_name, parse_position, parse_side
from handshape.elan.tiers import Constraint, Tier
from handshape.elan.xml_tree import EafError, normalize_text
from handshape.geometry import Side

SECOND_CODING = "second coding"
SIDE_HINT = "name each with --left-tier or --right-tier"


def find_coded_tiers(tiers: Iterable[Tier], metadata: EafMetadata) -> list[str]:
    """Return the names of the tiers that hold users' handshapes or features."""
    return [
        tier.name
        for tier in tiers
        if (tier.name in metadata.tier_sides or is_handshape_name(tier.name) or is_handshape_name(tier.linguistic_type))
        and not is_suggestion_tier(tier)
    ]


def get_coder(tier: Tier | None, metadata: EafMetadata, path: Path) -> str:
    """Return the tier's ANNOTATOR, or else the name of the second coding, or "" for an unnamed first coder."""
    if annotator := (tier and tier.annotator) or metadata.coder:
        return annotator
    return SECOND_CODING if path.stem.endswith(SECOND_CODING) else ""  # metadata version 1 stores no coder


def get_tier_fields(tier: Tier, metadata: EafMetadata) -> tuple[Field, ...]:
    """Return what a coded tier holds. One that subdivides a gloss, and is named for neither, holds START and END."""
    stored = metadata.tier_fields.get(tier.name)
    if tier.parent is None or not (
        stored or is_gloss_name(tier.parent) or tier.parent in metadata.gloss_tiers.values()
    ):
        return (Field.SEGMENT,)
    if stored and stored in FEATURE_FIELDS:
        return (stored,)
    if position := parse_position(tier.name):
        return (position,)
    return (stored or Field.START,) if tier.constraint == Constraint.SYMBOLIC_ASSOCIATION else SIGN_FIELDS


def get_selected_sides(selection: Selection, path: Path) -> dict[str, Side]:
    """Return the hand of each tier that `selection` names, by normalized name."""
    if both := set(selection.left_tiers) & set(selection.right_tiers):
        raise EafError(f"{path}: {min(both)!r} is given as both --left-tier and --right-tier")
    names = {Side.LEFT: selection.left_tiers, Side.RIGHT: selection.right_tiers}
    return {normalize_text(name): side for side in Side for name in names[side]}


def find_stated_side(tier: Tier, tiers: dict[str, Tier], metadata: EafMetadata, dominant: Side | None) -> Side | None:
    """Return the hand that the metadata, the tier's name, its type's name or its ancestors state.

    If `dominant` is given, names take precedence over the metadata.
    """
    named_side, ancestor = None, tier
    for name in tier.name, tier.linguistic_type:
        named_side = named_side or parse_side(name, dominant or metadata.dominant, tier.participant)
    while named_side is None and ancestor.parent in tiers:
        ancestor = tiers[ancestor.parent]
        named_side = metadata.tier_sides.get(ancestor.name) or parse_side(
            ancestor.name, dominant or metadata.dominant, tier.participant
        )
    return (dominant and named_side) or metadata.tier_sides.get(tier.name) or named_side


def find_contradicted_tiers(metadata: EafMetadata) -> list[str]:
    """Return the tiers named for the left or right hand that metadata version 1, which guessed, stores as the other."""
    return [
        name
        for name, side in metadata.tier_sides.items()
        if metadata.version == 1 and all(parse_side(name, dominant) is side.other for dominant in Side)
    ]


def filter_by_participant(tiers: Iterable[Tier], participant: str | None, path: Path) -> list[Tier]:
    """Return the tiers of `participant`, or all if that is None or the file names no participants."""
    tiers = list(tiers)
    matching = [tier for tier in tiers if participant is None or normalize_text(participant) == tier.participant]
    if not matching and (participants := sorted({tier.participant for tier in tiers} - {""})):
        raise EafError(f"{path}: has no participant {participant!r}, only {', '.join(participants)}")
    return matching or tiers


def _filter_by_coder(tiers: list[Tier], coder: str | None, metadata: EafMetadata, path: Path) -> list[Tier]:
    if coder is None or not tiers:
        return tiers
    coders = {tier.name: get_coder(tier, metadata, path) for tier in tiers}
    if matching := [tier for tier in tiers if coders[tier.name] == normalize_text(coder)]:
        return matching
    raise EafError(f"{path}: has no coder {coder!r}, only {', '.join(map(repr, sorted(set(coders.values()))))}")


def resolve_roles(
    tiers: dict[str, Tier], metadata: EafMetadata, path: Path, selection: Selection
) -> dict[str, TierRole]:
    """Return the selected participant's and coder's coded tiers, each with its hand and its first field.

    A tier that states no hand is the dominant hand's, unless another tier of its signer would have the same role.
    """
    selected_sides, dominant = get_selected_sides(selection, path), selection.dominant or metadata.dominant
    candidates = filter_by_participant(tiers.values(), selection.participant, path)
    coded_names = set(find_coded_tiers(candidates, metadata))
    candidates = [
        tier
        for tier in candidates
        if tier.name in coded_names or (normalize_text(tier.name) in selected_sides and not is_suggestion_tier(tier))
    ]
    candidates = _filter_by_coder(candidates, selection.coder, metadata, path)
    fields = {tier.name: get_tier_fields(tier, metadata)[0] for tier in candidates}
    sides = {
        tier.name: selected_sides.get(normalize_text(tier.name))
        or find_stated_side(tier, tiers, metadata, selection.dominant)
        for tier in candidates
    }
    contradicted = find_contradicted_tiers(metadata)
    if contradicted := [name for name in contradicted if name in sides and normalize_text(name) not in selected_sides]:
        raise AmbiguityError(path, "stores another hand than these tiers are named for", contradicted, SIDE_HINT)
    unstated = [tier for tier in candidates if sides[tier.name] is None]
    if selected_sides and (unstated or not candidates) and selected_sides.keys().isdisjoint(map(normalize_text, tiers)):
        raise AmbiguityError(path, f"has no tier {min(selected_sides)!r}; its tiers are", tiers, "name one of them")

    def has_duplicate_role(tier: Tier) -> bool:
        return any(
            other is not tier
            and sides[other.name] in (None, dominant)
            and (fields[other.name] is fields[tier.name] or Field.SEGMENT in (fields[other.name], fields[tier.name]))
            and len({tier.participant, other.participant} - {""}) < 2
            for other in candidates
        )

    if ambiguous := [tier.name for tier in unstated if has_duplicate_role(tier)]:
        raise AmbiguityError(path, "cannot tell which hand these tiers describe", ambiguous, SIDE_HINT)
    return {name: TierRole(side or dominant, fields[name]) for name, side in sides.items()}
