"""Tracks a tree of files into a tree of outputs, and skips those that an earlier run finished."""

import os
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from handshape.errors import HandshapeError
from handshape.media import open_media
from handshape.results.pose_file import is_pose_file
from handshape.results.table import is_table
from handshape.storage.digests import compute_digest, compute_video_digest
from handshape.storage.files import make_directory
from handshape.storage.partial_files import remove_stale_partials
from handshape_app.batch.jobs import BatchJob
from handshape_app.batch.runner import BatchRunner
from handshape_app.batch.sources import check_table_output, find_sources, make_conflict_error
from handshape_app.batch.stamps import Stamp, get_stamp_path, read_stamp, write_stamp
from handshape_app.batch.track_tasks import OutputOptions, write_output
from handshape_app.console import print_message, report_error


def _plan_targets(sources_by_input: dict[Path, list[Path]], output_directory: Path, suffix: str) -> dict[Path, Path]:
    """Map each target to its source. `a.mp4` gives `a.csv`, unless there is also an `a.mov`: then `a.mp4.csv`."""
    relative_paths: dict[Path, Path] = {}
    for input_path, sources in sources_by_input.items():
        prefix = Path(os.path.basename(os.path.realpath(input_path)) if len(sources_by_input) > 1 else "")
        for source in sources:
            relative_paths[source] = (
                prefix / source.relative_to(input_path) if source != input_path else Path(source.name)
            )
    stem_counts = Counter(str(path.with_suffix("")).casefold() for path in relative_paths.values())
    sources_by_target, sources_by_key = {}, dict[str, Path]()
    for source, path in relative_paths.items():
        stem = path.with_suffix("") if stem_counts[str(path.with_suffix("")).casefold()] == 1 else path
        target = output_directory / f"{stem}{suffix}"
        if (first := sources_by_key.setdefault(str(target).casefold(), source)) != source:
            raise HandshapeError(f"{first} and {source} would both be written to {target}")
        sources_by_target[target] = source
    return sources_by_target


def _prepare_job(
    source: Path, target: Path, earlier: Stamp | None, runner: BatchRunner, options: OutputOptions
) -> tuple[BatchJob, Stamp] | None:
    """Return the job and its stamp, or None if `target` is up to date. Raise if it must not be replaced."""
    if not source.is_file():
        open_media(source)  # raises the error that names the cause
    status = source.stat()
    identity = os.path.realpath(source), status.st_size, status.st_mtime_ns
    content_digest = earlier.content_digest if earlier and earlier[:3] == identity else compute_video_digest(source)
    job = runner.make_job(source, content_digest)._replace(target=target)
    fingerprint = runner.options.settings.fingerprint
    parameters = source.name, runner.mode, replace(options, overwrite=False), fingerprint, job.corrections
    stamp = Stamp(*identity, content_digest, compute_digest(parameters))
    make_directory(target.parent)
    # An ELAN file is never replaced: it is only added to, and links its video itself.
    is_own_output = {".csv": is_table, ".pose": is_pose_file}.get(target.suffix)
    if earlier and target.exists():
        if earlier._replace(source=stamp.source) == stamp and (not is_own_output or is_own_output(target)):
            return None
        is_other_video = earlier.source != stamp.source and earlier.content_digest != content_digest
        if is_own_output and is_other_video and not options.overwrite:
            raise make_conflict_error(target, Path(earlier.source), source)
    if target.suffix == ".csv":
        check_table_output(target, [source], options.overwrite)
    return job, stamp


def track_corpus(
    inputs: list[Path], output_directory: Path, suffix: str, runner: BatchRunner, options: OutputOptions
) -> int:
    """Write a file with extension `suffix` for each media file under `inputs`. Return the exit status."""
    sources_by_input = {input_path: find_sources(input_path) for input_path in inputs}
    sources_by_target = _plan_targets(sources_by_input, output_directory, suffix)
    if not sources_by_target:
        return 1
    make_directory(output_directory)
    jobs, stamps = [], []
    tracked_count = current_count = 0
    for target, source in sources_by_target.items():
        try:
            earlier = read_stamp(get_stamp_path(output_directory, target))
            if prepared := _prepare_job(source, target, earlier, runner, options):
                jobs.append(prepared[0])
                stamps.append(prepared[1])
            else:
                current_count += 1
        except Exception as error:
            report_error(error, source)
    try:
        with closing(runner.run(partial(write_output, options), jobs)) as results:
            for index, result in results:
                if not result.failed:
                    write_stamp(get_stamp_path(output_directory, jobs[index].target), stamps[index])
                    tracked_count += 1
    finally:
        for directory in {target.parent for target in sources_by_target}:
            remove_stale_partials(directory)  # of workers that were killed
    failure_count = len(sources_by_target) - tracked_count - current_count
    print_message(f"{tracked_count} tracked, {current_count} already done, {failure_count} failed")
    return int(failure_count > 0 or not all(sources_by_input.values()))
