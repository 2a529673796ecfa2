"""Matches the annotations of two codings of one video.

Two annotations of one hand match if their overlap is a large enough fraction of the longer one. The best pairs are
matched first, and each annotation at most once.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from handshape.annotation.annotation_set import AnnotationSet, LinkedVideo, get_nominal_interval
from handshape.annotation.coders import is_same_video
from handshape.annotation.codings import CodedAnnotation
from handshape.annotation.kappa import ConfusionTable, Kappa, LabelPair, estimate_kappa
from handshape.annotation.model import Field
from handshape.annotation.selection import PARTICIPANT_HINT, AmbiguityError
from handshape.elan.interval_index import IntervalIndex
from handshape.errors import HandshapeError
from handshape.geometry import Side

DEFAULT_OVERLAP = 0.5


class LabelComparison(NamedTuple):
    """Two matched labels, or one whose partner is "". `start` and `end` are in the first file's milliseconds."""

    first_path: Path
    second_path: Path
    side: Side
    field: Field
    start: int
    end: int
    gloss: str
    first_label: str
    second_label: str
    sign_id: str = ""

    @property
    def labels(self) -> LabelPair:
        return self.first_label or None, self.second_label or None


@dataclass(frozen=True)
class Agreement:
    items: list[LabelComparison] = field(default_factory=list)

    @property
    def matched(self) -> list[LabelComparison]:
        return [item for item in self.items if item.first_label and item.second_label]

    @property
    def disagreements(self) -> list[LabelComparison]:
        """The pairs with different labels, and the unmatched annotations."""
        return [item for item in self.items if item.first_label != item.second_label]

    @property
    def confusion_table(self) -> ConfusionTable:
        """The count of each pair of labels, with None as the partner of an unmatched annotation."""
        return ConfusionTable(item.labels for item in self.items)

    def estimate_kappa(self, include_unmatched: bool = False) -> Kappa | None:
        items = self.items if include_unmatched else self.matched
        clusters = [(item.first_path, item.sign_id) if item.sign_id else index for index, item in enumerate(items)]
        return estimate_kappa([item.labels for item in items], clusters)


class _Interval(NamedTuple):
    start: int
    end: int
    position: int


def _match_intervals(firsts: list[_Interval], seconds: list[_Interval], min_overlap: float) -> dict[int, int]:
    """Return the position of the matching second interval, by position of the first."""
    index, candidates = IntervalIndex(seconds), []
    for first in firsts:
        for second in index.find_overlapping(first.start - 1, first.end + 1):  # an interval may have no duration
            duration = max(first.end - first.start, second.end - second.start)
            overlap = (min(first.end, second.end) - max(first.start, second.start)) / duration if duration else 1.0
            if overlap > 0 and overlap >= min_overlap:
                candidates.append((-overlap, first.position, second.position))
    matches: dict[int, int] = {}
    matched_seconds = set()
    for _, first_position, second_position in sorted(candidates):
        if first_position not in matches and second_position not in matched_seconds:
            matches[first_position] = second_position
            matched_seconds.add(second_position)
    return matches


def find_shared_video(first: AnnotationSet, second: AnnotationSet) -> tuple[LinkedVideo, LinkedVideo] | None:
    """Return each file's link to a video that both annotate."""
    pairs = ((first_video, second_video) for first_video in first.videos for second_video in second.videos)
    return next((pair for pair in pairs if is_same_video(*pair)), None)


def _compute_time_offset(first: AnnotationSet, second: AnnotationSet) -> int:
    """Return the milliseconds to add to the second file's times for the first's."""
    if shared := find_shared_video(first, second):
        return shared[1].origin_ms - shared[0].origin_ms
    first_origin, second_origin = (file.videos[0].origin_ms if file.videos else 0 for file in (first, second))
    return second_origin - first_origin


def validate_overlap(overlap: float) -> None:
    if not 0 <= overlap <= 1:
        raise HandshapeError(f"the overlap must be a fraction from 0 to 1, not {overlap}")


def compute_agreement(first: AnnotationSet, second: AnnotationSet, overlap: float = DEFAULT_OVERLAP) -> Agreement:
    """Compare hand with hand, or tier with tier of the same name where a file has several for one hand and field."""
    validate_overlap(overlap)
    tier_roles = [{(item.tier, item.side, item.field) for item in file.annotations} for file in (first, second)]
    is_by_name = any(len({role[1:] for role in roles}) < len(roles) for roles in tier_roles)
    first_names, second_names = (sorted({role[0] for role in roles}) for roles in tier_roles)
    if is_by_name and first_names and second_names and set(first_names).isdisjoint(second_names):
        problem = f"shares no tier name with {second.path}, and a hand has several tiers"
        raise AmbiguityError(first.path, problem, [*first_names, *second_names], f"{PARTICIPANT_HINT}, or a --coder")
    offset = _compute_time_offset(first, second)
    groups: dict[str, tuple[list[_Interval], list[_Interval]]] = defaultdict(lambda: ([], []))
    for file_index, (file, shift) in enumerate([(first, 0), (second, offset)]):
        for position, coding in enumerate(file.annotations):
            start, end = get_nominal_interval(coding)
            groups[coding.tier if is_by_name else coding.side][file_index].append(
                _Interval(start + shift, end + shift, position)
            )
    matches = {key: value for group in groups.values() for key, value in _match_intervals(*group, overlap).items()}

    def compare(coding: CodedAnnotation, shift: int, first_label: str, second_label: str) -> LabelComparison:
        interval, sign_id = (coding.start + shift, coding.end + shift), coding.sign.id if coding.sign else ""
        return LabelComparison(
            first.path,
            second.path,
            coding.side,
            coding.field,
            *interval,
            coding.gloss,
            first_label,
            second_label,
            sign_id,
        )

    items = [
        compare(coding, 0, coding.label, second.annotations[matches[position]].label if position in matches else "")
        for position, coding in enumerate(first.annotations)
    ]
    matched_seconds = set(matches.values())
    unmatched = (coding for position, coding in enumerate(second.annotations) if position not in matched_seconds)
    items += [compare(coding, offset, "", coding.label) for coding in unmatched]
    return Agreement(sorted(items, key=lambda item: item.start))
