"""Chooses the tiers that a document edits."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from handshape.annotation.glosses import select_gloss_tiers
from handshape.annotation.metadata import EafMetadata, is_suggestion_tier
from handshape.annotation.model import FEATURE_FIELDS, SIGN_FIELDS, EditError, Field, TierRole, validate_name
from handshape.annotation.selection import PARTICIPANT_HINT, AmbiguityError, Selection
from handshape.annotation.tier_names import is_dominance_name
from handshape.annotation.tier_roles import (
    filter_by_participant,
    find_coded_tiers,
    find_contradicted_tiers,
    find_stated_side,
    get_selected_sides,
    get_tier_fields,
    resolve_roles,
)
from handshape.elan.tiers import Tier
from handshape.elan.xml_tree import make_unique_name, normalize_text
from handshape.geometry import Side


@dataclass(frozen=True)
class TierMapping:
    """The names of one signer's tiers. Those for labels need not exist yet, and a gloss tier may be "".

    A file is coded by sign, on `sign_tiers`, if there are any. Otherwise it is coded by segment, on `tiers`.
    """

    tiers: dict[Side, str]
    gloss_tiers: dict[Side, str]
    dominant: Side = Side.RIGHT
    participant: str = ""
    sign_tiers: dict[TierRole, str] = field(default_factory=dict)

    @property
    def role_tiers(self) -> dict[TierRole, str]:
        """The tiers in use."""
        return self.sign_tiers or {TierRole(side, Field.SEGMENT): name for side, name in self.tiers.items()}

    @property
    def tier_names(self) -> set[str]:
        return set(self.role_tiers.values())

    @property
    def primary_tiers(self) -> dict[Side, str]:
        """Each hand's START tier or segment tier."""
        return {side: self.sign_tiers.get(TierRole(side, Field.START), self.tiers[side]) for side in Side}

    @property
    def is_named_by_dominance(self) -> bool:
        return any(map(is_dominance_name, self.primary_tiers.values()))


def _describe_hand(side: Side, dominant: Side | None) -> str:
    if dominant is None:
        return side.value
    return "dominant" if side is dominant else "non-dominant"


def make_tier_names(dominant: Side | None, participant: str = "") -> dict[Side, str]:
    """Return names for new segment tiers: by left and right, or by dominance if `dominant` is given."""
    return {side: f"Handshape {_describe_hand(side, dominant)} {participant}".strip() for side in Side}


def find_handshape_tiers(tiers: Iterable[Tier], metadata: EafMetadata) -> list[str]:
    """Return the names of the tiers that hold users' handshape labels."""
    return [name for name in find_coded_tiers(tiers, metadata) if metadata.tier_fields.get(name) not in FEATURE_FIELDS]


def is_editable(tier: Tier) -> bool:
    """Return whether `tier` can be a segment tier."""
    return tier.parent is None and not is_suggestion_tier(tier)


def validate_tier_mapping(mapping: TierMapping, tiers: dict[str, Tier]) -> None:
    """Raise `EditError` unless a document can edit these tiers."""
    if len({validate_name(name) for name in mapping.primary_tiers.values()}) < len(Side):
        raise EditError("Each hand needs a tier of its own.")
    for role, name in mapping.role_tiers.items():
        if role.field is Field.SEGMENT and name in tiers and not is_editable(tiers[name]):
            raise EditError(f"The tier “{name}” depends on another or holds suggestions, so it cannot hold segments.")
    if mapping.participant:
        validate_name(mapping.participant)


def name_missing_tiers(mapping: TierMapping, fields: Iterable[Field], tiers: dict[str, Tier]) -> TierMapping:
    """Return `mapping` with a new sign tier for each of `fields` that a hand lacks."""
    sign_tiers = dict(mapping.sign_tiers)
    by_dominance = any(map(is_dominance_name, sign_tiers.values() or mapping.tiers.values()))
    has_several_signers = len({tier.participant for tier in tiers.values()} - {""}) > 1
    suffix = f" {mapping.participant}".rstrip() if has_several_signers else ""
    for role in [TierRole(side, kind) for side in (Side.RIGHT, Side.LEFT) for kind in fields]:
        hand = _describe_hand(role.side, mapping.dominant if by_dominance else None)
        name = f"Handshape {hand} {role.field}" if role.field in SIGN_FIELDS else f"{role.field.title} {hand}"
        sign_tiers.setdefault(role, make_unique_name(name + suffix, tiers))
    return replace(mapping, sign_tiers=sign_tiers)


def _group_by_role(
    roles: dict[str, TierRole], tiers: dict[str, Tier], metadata: EafMetadata
) -> dict[TierRole, list[str]]:
    """Return the editable tiers for each role. Adding a subdivision would break one that is itself subdivided."""
    subdivided = {tier.parent for tier in tiers.values() if tier.is_time_aligned}
    groups = defaultdict(list)
    for name, role in roles.items():
        if is_editable(tiers[name]) if role.field is Field.SEGMENT else name not in subdivided:
            for kind in get_tier_fields(tiers[name], metadata):
                groups[TierRole(role.side, kind)].append(name)
    return groups


def _add_sign_tiers(mapping: TierMapping, existing: dict[TierRole, str], tiers: dict[str, Tier]) -> TierMapping:
    """Return `mapping` coded by sign, on those `existing` tiers that depend on its gloss tiers and on new ones."""
    gloss_tiers = {side: mapping.gloss_tiers[side] or mapping.gloss_tiers[side.other] for side in Side}
    existing = {role: name for role, name in existing.items() if tiers[name].parent == gloss_tiers[role.side]}
    mapping = name_missing_tiers(replace(mapping, gloss_tiers=gloss_tiers, sign_tiers=existing), SIGN_FIELDS, tiers)
    has_features = any(role.field in FEATURE_FIELDS for role in existing)
    return name_missing_tiers(mapping, FEATURE_FIELDS, tiers) if has_features else mapping


def with_sign_tiers(mapping: TierMapping, tiers: dict[str, Tier], metadata: EafMetadata) -> TierMapping:
    """Return `mapping` coded by sign, on the tiers that already depend on its gloss tiers where there are any."""
    if not any(mapping.gloss_tiers.values()):
        raise EditError("Coding by sign needs a gloss tier.")
    metadata = replace(metadata, gloss_tiers=mapping.gloss_tiers)
    roles = {
        name: TierRole(
            find_stated_side(tiers[name], tiers, metadata, mapping.dominant) or mapping.dominant,
            get_tier_fields(tiers[name], metadata)[0],
        )
        for name in find_coded_tiers(tiers.values(), metadata)
        if tiers[name].parent in mapping.gloss_tiers.values()
    }
    last_used = set(metadata.sign_tiers.values())
    groups = _group_by_role(roles, tiers, metadata)
    existing = {role: max(names, key=last_used.__contains__) for role, names in groups.items()}
    return _add_sign_tiers(mapping, existing, tiers)


def _find_last_used_roles(tiers: dict[str, Tier], metadata: EafMetadata) -> dict[str, TierRole]:
    """Return the tiers that were last edited, or nothing if they can no longer be used as they were."""
    stored = TierMapping(metadata.tiers, {}, sign_tiers=metadata.sign_tiers).role_tiers
    roles = {name: role for role, name in stored.items() if name in tiers}
    is_valid = (
        len(metadata.tiers) == len(Side)
        and roles.keys() >= set(metadata.tiers.values())
        and all(is_editable(tiers[name]) == (role.field is Field.SEGMENT) for name, role in roles.items())
    )
    return roles if is_valid and not find_contradicted_tiers(metadata) else {}


def _choose_tier(names: list[str], role: TierRole, preferences: Iterable[Collection[str]], path: Path) -> str:
    for preferred in preferences:
        names = [name for name in names if normalize_text(name) in preferred] or names
    if len(names) > 1:
        remedy = f"choose one with --participant, --coder or --{role.side}-tier"
        raise AmbiguityError(path, f"has several tiers for the {role.side} hand", names, remedy)
    return names[0]


def detect_tier_mapping(tiers: dict[str, Tier], metadata: EafMetadata, path: Path, selection: Selection) -> TierMapping:
    """Return the selected tiers, or else those that were last edited, or else the file's own, or else new ones.

    A glossed file is coded by sign, unless it has segment tiers and was not last coded by sign. If
    `selection.dominant` is set, new tiers are named by dominance.
    """
    filter_by_participant(tiers.values(), selection.participant, path)
    roles = _find_last_used_roles(tiers, metadata) if selection == Selection(video=selection.video) else {}
    roles = roles or resolve_roles(tiers, metadata, path, selection)
    groups, selected = _group_by_role(roles, tiers, metadata), get_selected_sides(selection, path)
    segment_groups = {role: names for role, names in groups.items() if role.field is Field.SEGMENT}
    sign_groups = {role: names for role, names in groups.items() if role.field is not Field.SEGMENT}
    selected_fields = {role.field for name, role in roles.items() if normalize_text(name) in selected}
    prefers_signs = Field.SEGMENT not in selected_fields if selected_fields else bool(metadata.sign_tiers)
    is_by_sign = not segment_groups or (prefers_signs and bool(sign_groups))
    preferences = selected, {*metadata.tiers.values(), *metadata.sign_tiers.values()}
    chosen = {
        role: _choose_tier(names, role, preferences, path)
        for role, names in (sign_groups if is_by_sign else segment_groups).items()
    }
    participants = {tiers[name].participant for name in chosen.values()} - {""}
    if len(participants) > 1:
        problem = "has handshape tiers of several participants"
        raise AmbiguityError(path, problem, sorted(participants), PARTICIPANT_HINT)
    dominant, signer = selection.dominant or metadata.dominant, selection.participant or min(participants, default="")
    gloss_tiers = select_gloss_tiers(tiers, metadata, {name: roles[name] for name in chosen.values()}, signer, dominant)
    signer = signer or next((tiers[name].participant for name in gloss_tiers.values() if name), "")
    by_dominance = selection.dominant or any(map(is_dominance_name, chosen.values() or gloss_tiers.values()))
    new_names = make_tier_names(dominant if by_dominance else None, selection.participant or "")
    segment_tiers = {
        side: chosen.get(TierRole(side, Field.SEGMENT)) or make_unique_name(new_names[side], tiers) for side in Side
    }
    mapping = TierMapping(segment_tiers, gloss_tiers, dominant, signer)
    has_signs = any(name and tiers[name].entries for name in gloss_tiers.values())
    return _add_sign_tiers(mapping, chosen, tiers) if is_by_sign and has_signs else mapping


def get_dominant_side(mapping: TierMapping, detected: Side | None) -> Side:
    """Return the stated dominant hand, or else the `detected` one. Right is the default, and so is no statement."""
    is_stated = mapping.dominant is Side.LEFT or mapping.is_named_by_dominance
    return mapping.dominant if is_stated else detected or mapping.dominant
