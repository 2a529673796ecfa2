"""Expands the inputs into source files, and keeps one video's table from replacing that of another."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from handshape.errors import HandshapeError, WriteError
from handshape.media import scan_directory
from handshape.results.table import is_table, read_source_paths
from handshape.storage.digests import compute_video_digest
from handshape.storage.files import check_output
from handshape_app.console import print_message, report_error

MAX_LISTED_PATHS = 10  # for each reason and file extension
_logger = logging.getLogger(__name__)


def _report_skipped(skipped: dict[Path, str]) -> None:
    groups = defaultdict(list)
    for path, reason in skipped.items():
        if path.suffix.lower() != ".eaf":  # a corpus has one beside each video
            groups[reason, path.suffix.lower()].append(str(path))
    for (reason, _), paths in groups.items():
        message = f"skipped ({reason}): {', '.join(paths[:MAX_LISTED_PATHS])}"
        if len(paths) > MAX_LISTED_PATHS:
            _logger.warning("skipped (%s): %s", reason, ", ".join(paths))
            message += f", and {len(paths) - MAX_LISTED_PATHS} more that the log file lists"
        print_message(message)


def find_sources(input_path: Path) -> list[Path]:
    """Return `input_path`, or the media files under it. Print what is skipped, and why a result is empty."""
    if not os.path.isdir(input_path):
        return [input_path]
    try:
        sources, skipped = scan_directory(input_path)
        _report_skipped(skipped)
        if not sources:
            raise HandshapeError(f"{input_path}: holds no videos or photos")
    except HandshapeError as error:
        report_error(error)
        return []
    return sources


def make_conflict_error(output_path: Path, earlier_source: Path, source: Path) -> WriteError:
    return WriteError(
        f"{output_path}: is the output for {earlier_source}, a different video from {source}; "
        "choose another output, or replace it with --overwrite"
    )


def check_table_output(table_path: Path, sources: Sequence[Path], overwrite: bool) -> None:
    """Raise `WriteError` if `table_path` is not our table, or has the rows of another video named like a source."""
    check_output(table_path, is_table, overwrite)
    if overwrite or not table_path.exists():
        return
    earlier_sources = read_source_paths(table_path)
    new_sources_by_name = defaultdict(list)
    for source in sources:
        if source not in earlier_sources and os.path.isfile(source):
            new_sources_by_name[source.name].append(source)
    for earlier_source in filter(os.path.isfile, earlier_sources - set(sources)):
        candidates = new_sources_by_name[earlier_source.name]
        if candidates and compute_video_digest(earlier_source) not in map(compute_video_digest, candidates):
            raise make_conflict_error(table_path, earlier_source, candidates[0])
