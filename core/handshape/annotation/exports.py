"""Confirmed labels as tables. docs/analysis.md defines the columns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import mean, median

from handshape.annotation.agreement import LabelComparison
from handshape.annotation.annotation_set import AnnotationSet, LinkedVideo
from handshape.annotation.codings import CodedAnnotation
from handshape.annotation.csv_output import Row, write_table
from handshape.annotation.kappa import ConfusionTable
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.lexicon import Handshapes
from handshape.annotation.model import FEATURE_FIELDS, Field, TierRole
from handshape.annotation.phonology import get_feature_value
from handshape.annotation.sign_records import SignRecord, iter_sign_records
from handshape.geometry import Side

FORMAT_VERSION, AGREEMENT_VERSION = 2, 1
TIME_COLUMNS = "start_ms", "end_ms", "duration_ms", "offset_ms"
ANNOTATION_COLUMNS = "file", "video", "tier", "participant", "hand", *TIME_COLUMNS, "label", "gloss", "coder"
SIGN_COLUMNS = (
    *("file", "video", "sign", "gloss", "signer", "coder", *TIME_COLUMNS, "dominant_hand", *Handshapes._fields),
    *(f"{prefix}{field}" for prefix in ("", "nondominant_") for field in FEATURE_FIELDS),
)
SUMMARY_COLUMNS = (
    *("label", "count", "share", "left", "right"),
    *("total_ms", "mean_ms", "median_ms", "min_ms", "max_ms", "coder"),
)
CONFUSION_COLUMNS = "first", "second", "count"
DISAGREEMENT_COLUMNS = (
    "first_file",
    "second_file",
    "sign",
    "gloss",
    "hand",
    "position",
    "start_ms",
    "end_ms",
    "first",
    "second",
)


def write_csv(path: Path, rows: Sequence[Row], overwrite: bool = False) -> None:
    """Write a table of annotations or signs, or a summary."""
    write_table(path, rows, FORMAT_VERSION, overwrite)


def _get_video_cells(file: AnnotationSet, video: LinkedVideo | None) -> tuple[Path | str, int | str]:
    """Return `video` and `offset_ms`. If the video is ambiguous, they are empty, unless all videos share the offset."""
    origins = {linked.origin_ms for linked in ([video] if video else file.videos)}
    return Path(video.name) if video and video.name else "", origins.pop() if len(origins) == 1 else ""


def build_annotation_row(file: AnnotationSet, coding: CodedAnnotation) -> Row:
    video, offset_ms = _get_video_cells(file, file.tier_videos[coding.tier])
    times = coding.start, coding.end, coding.end - coding.start, offset_ms
    return (
        file.path,
        video,
        coding.tier,
        coding.participant,
        coding.side,
        *times,
        coding.label,
        coding.gloss,
        coding.coder,
    )


def build_annotation_rows(files: Iterable[AnnotationSet]) -> list[Row]:
    return [ANNOTATION_COLUMNS, *(build_annotation_row(file, coding) for file in files for coding in file.annotations)]


def get_record_feature(record: SignRecord, role: TierRole, inventory: LabInventory) -> str:
    """Return a feature tier's value, or else the value that follows from that hand's confirmed start handshape."""
    start_label = record.labels.get(TierRole(role.side, Field.START), "")
    return record.labels.get(role) or get_feature_value(inventory.get_shapes(start_label), role.field)


def build_sign_rows(files: Iterable[AnnotationSet]) -> list[Row]:
    """Return a row for each gloss annotation, coded or not, and each coder of its signer."""
    rows: list[Row] = [SIGN_COLUMNS]
    inventories: dict[Path, LabInventory] = {}
    for file in files:
        directory = file.path.parent
        inventory = inventories[directory] = inventories.get(directory) or LabInventory.load(directory)
        tier_names = {signer.participant: next(iter(signer.tiers), "") for signer in file.signers}
        for record in sorted(iter_sign_records(file.path, file.signers, file.coder), key=lambda record: record.start):
            video, offset_ms = _get_video_cells(file, file.tier_videos[tier_names[record.participant]])
            identity = file.path, video, record.id, record.gloss, record.participant, record.coder
            times = record.start, record.end, record.end - record.start, offset_ms
            roles = (
                TierRole(side, field) for side in (record.dominant, record.dominant.other) for field in FEATURE_FIELDS
            )
            features = (get_record_feature(record, role, inventory) for role in roles)
            rows.append(
                (*identity, *times, record.dominant if record.labels else "", *record.get_handshapes(), *features)
            )
    return rows


def build_summary_rows(files: Iterable[AnnotationSet], by_coder: bool = False) -> list[Row]:
    """Return the frequency and duration of each handshape, the most frequent first: for each coder, or else pooled."""
    groups: dict[tuple[str, str], list[CodedAnnotation]] = defaultdict(list)
    totals = Counter[str]()
    for coding in (coding for file in files for coding in file.annotations):
        coder = coding.coder if by_coder else ""
        groups[coder, coding.label].append(coding)
        totals[coder] += 1
    rows: list[Row] = [SUMMARY_COLUMNS]
    for (coder, label), codings in sorted(groups.items(), key=lambda pair: (pair[0][0], -len(pair[1]), pair[0][1])):
        durations = [coding.end - coding.start for coding in codings]
        left_count = sum(coding.side is Side.LEFT for coding in codings)
        counts = len(codings), round(len(codings) / totals[coder], 4), left_count, len(codings) - left_count
        statistics = sum(durations), round(mean(durations), 1), median(durations), min(durations), max(durations)
        rows.append((label, *counts, *statistics, coder))
    return rows


def build_confusion_rows(table: ConfusionTable) -> list[Row]:
    """Return a row for each pair of labels that occurs. A missing partner is an empty cell."""
    pairs = sorted(((first or "", second or ""), count) for (first, second), count in table.items())
    return [CONFUSION_COLUMNS, *((*labels, count) for labels, count in pairs)]


def build_disagreement_rows(disagreements: Iterable[LabelComparison]) -> list[Row]:
    rows: list[Row] = [DISAGREEMENT_COLUMNS]
    for item in disagreements:
        location = item.first_path, item.second_path, item.sign_id, item.gloss, item.side, item.field
        rows.append((*location, item.start, item.end, item.first_label, item.second_label))
    return rows
