"""Builds a sign dictionary from clips and from the gloss tokens of ELAN files."""

import os
import warnings
from collections.abc import Sequence
from contextlib import closing
from os import fsencode
from pathlib import Path

from handshape.annotation.discovery import find_eaf_files
from handshape.annotation.selection import Selection
from handshape.config.settings import Settings
from handshape.errors import HandshapeError, WriteError
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.dictionary import SignDictionary, update_dictionary_file
from handshape.signs.dictionary_format import is_dictionary_file, read_entries
from handshape.signs.entries import EntryBuilder, SignEntry, strip_example_number, validate_gloss
from handshape.storage.files import check_output
from handshape_app.batch.jobs import BatchJob, JobContext
from handshape_app.batch.runner import BatchRunner
from handshape_app.batch.sign_tokens import TokenBatch, describe_tokens, make_token_job
from handshape_app.batch.signs import build_cached_track
from handshape_app.batch.sources import find_sources
from handshape_app.console import print_message, report_error


def get_clip_gloss(path: Path, uses_directory_name: bool) -> str:
    """Return the name of the clip's directory, or the clip's own name without a final `_2` or ` (2)`."""
    return validate_gloss(path.absolute().parent.name if uses_directory_name else strip_example_number(path.stem))


def _get_source_name(job: BatchJob) -> str:
    path = job.payload.path if isinstance(job.payload, TokenBatch) else job.source
    return fsencode(path.name).decode(errors="backslashreplace")


def _make_entries(job: BatchJob, context: JobContext) -> list[SignEntry]:
    """The job's payload is a `TokenBatch`, or the gloss of the whole clip."""
    track, source = build_cached_track(job, context), _get_source_name(job)
    builder = EntryBuilder(track)
    if not isinstance(job.payload, TokenBatch):
        if (sign := SignAnalyzer(track).describe_interval(range(len(track)))) is None:
            raise HandshapeError(f"{job.display_path}: no hand is in view")
        return [builder.make_entry(sign, job.payload, source)]
    entries = []
    for token, sign in describe_tokens(track, job.payload):
        try:
            entries.append(builder.make_entry(sign, token.gloss, source))
        except HandshapeError as error:
            warnings.warn(f"{job.payload.path}: at {token.start} ms: {error}", stacklevel=1)
    if skipped_count := len(job.payload.tokens) - len(entries):
        message = (
            f"{job.payload.path}: {skipped_count} glosses were skipped: no hand is in view, or the text is invalid"
        )
        warnings.warn(message, stacklevel=1)
    return entries


def _make_eaf_jobs(paths: Sequence[Path], selection: Selection, runner: BatchRunner) -> tuple[list[BatchJob], int]:
    """Return the jobs of the files that have glosses, and the number of files that failed."""
    jobs, failure_count = [], 0
    for path in paths:
        try:
            job = make_token_job(path, selection, runner)
        except Exception as error:
            report_error(error, path)
            failure_count += 1
            continue
        if job and (tokens := [token for token in job.payload.tokens if token.gloss]):
            jobs.append(job._replace(payload=job.payload._replace(tokens=tokens)))
        else:
            print_message(f"{path}: has no gloss annotations")
    return jobs, failure_count


def _make_jobs(
    source: Path, uses_directory_names: bool, selection: Selection, runner: BatchRunner
) -> tuple[list[BatchJob], bool]:
    """Return the jobs of one source, and whether all of it can be used. Glossed ELAN files take precedence."""
    is_eaf = source.suffix.lower() == ".eaf"
    jobs, failure_count = _make_eaf_jobs(
        find_eaf_files([source], []) if is_eaf or os.path.isdir(source) else [], selection, runner
    )
    if is_eaf or jobs or failure_count:
        return jobs, bool(jobs) and not failure_count
    clips = find_sources(source)
    for clip in clips:
        try:
            jobs.append(runner.make_job(clip)._replace(payload=get_clip_gloss(clip, uses_directory_names)))
        except Exception as error:
            report_error(error, clip)
    return jobs, 0 < len(clips) == len(jobs)


def _check_replacement(output_path: Path, source_names: set[str]) -> None:
    """Raise `WriteError` if `output_path` has entries that the sources would not give again."""
    if output_path.exists() and is_dictionary_file(output_path):
        entries, _ = read_entries(output_path)
        if lost := [entry for entry in entries if entry.source not in source_names]:
            raise WriteError(
                f"{output_path}: would lose {len(lost)} entries from other sources, such as {lost[0].gloss!r}; "
                "keep them with --add, or replace the file with --overwrite"
            )


def _save(output_path: Path, entries: list[SignEntry], settings: Settings, add: bool, overwrite: bool) -> None:
    if add and output_path.exists() and output_path.stat().st_size:
        dictionary = update_dictionary_file(output_path, settings, entries)
    else:
        dictionary = SignDictionary((), settings.models.embedder.digest).with_entries(entries)
        dictionary.save(output_path, overwrite=overwrite)
    print_message(f"{output_path}: {len(dictionary)} entries of {len(dictionary.glosses)} glosses")


def build_dictionary(
    sources: Sequence[Path],
    output_path: Path,
    selection: Selection,
    runner: BatchRunner,
    *,
    uses_directory_names: bool,
    add: bool,
    overwrite: bool,
) -> int:
    """Write the entries of every usable source, and report the others. Return the exit status."""
    check_output(output_path, is_dictionary_file, overwrite)
    jobs, is_complete = [], True
    for source in sources:
        source_jobs, is_source_complete = _make_jobs(source, uses_directory_names, selection, runner)
        jobs += source_jobs
        is_complete &= is_source_complete
    if jobs and not (add or overwrite):
        _check_replacement(output_path, set(map(_get_source_name, jobs)))
    entries: list[SignEntry] = []
    with closing(runner.run_in_order(_make_entries, jobs)) as results:
        for _, result in results:
            entries += result.value or []
            is_complete &= not result.failed
    if not entries:
        raise HandshapeError(f"{output_path}: was not written, because no source gave a sign")
    if not (add or overwrite):  # a source that failed must not take its earlier entries with it
        _check_replacement(output_path, {entry.source for entry in entries})
    _save(output_path, entries, runner.options.settings, add, overwrite)
    return int(not is_complete)
