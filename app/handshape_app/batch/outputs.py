"""Tracks files or a camera into one output file."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import gettempdir
from typing import TextIO

from handshape.config.settings import Settings
from handshape.errors import HandshapeError, MediaError
from handshape.media.writer import is_overlay_video
from handshape.results.table import open_table
from handshape.storage.files import check_output
from handshape.storage.partial_files import make_partial_directory
from handshape.tracking.pipeline import track_frames
from handshape.tracking.signers import track_signer_frames
from handshape_app import interrupts
from handshape_app.batch.jobs import BatchJob
from handshape_app.batch.runner import BatchRunner
from handshape_app.batch.sources import check_table_output, find_sources
from handshape_app.batch.track_tasks import OutputOptions, write_output, write_rows
from handshape_app.console import report_error

STANDARD_OUTPUT = Path("-")
SINGLE_INPUT_SUFFIXES = (".eaf", ".pose")


class _NothingTrackedError(Exception):
    """Every input failed and has been reported, so an earlier table must not be replaced."""


@contextmanager
def _open_output(output: Path, sources: list[Path], overwrite: bool) -> Iterator[TextIO]:
    if output == STANDARD_OUTPUT:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as file:
            yield file
    elif output.suffix.lower() == ".csv":
        check_table_output(output, sources, overwrite)
        with open_table(output) as file:
            yield file
    else:
        formats = ".csv, .eaf or .pose, or in / for a directory" if sources else ".csv"
        raise HandshapeError(f"{output}: the output's name must end in {formats}")


def _validate_paths(sources: list[Path], output: Path, options: OutputOptions) -> None:
    overlay_path, suffix = options.overlay_path, output.suffix.lower()
    if overlay_path and overlay_path.suffix.lower() != ".mp4":
        raise HandshapeError(f"{overlay_path}: the overlay's name must end in .mp4")
    if len(sources) > 1 and overlay_path:
        raise HandshapeError(f"--overlay takes one input, not {len(sources)}")
    if len(sources) > 1 and suffix in SINGLE_INPUT_SUFFIXES:
        raise HandshapeError(f"{output}: takes one input, not {len(sources)}; use -o DIRECTORY/ --format {suffix[1:]}")
    for target in filter(os.path.exists, filter(None, (output, overlay_path))):
        if any(map(target.samefile, filter(os.path.exists, sources))):
            raise HandshapeError(f"{target}: is an input, and would be overwritten")
    if overlay_path:
        check_output(overlay_path, is_overlay_video, options.overwrite)


def _track_in_workers(
    jobs: list[BatchJob], file: TextIO, directory: Path, runner: BatchRunner, options: OutputOptions
) -> int:
    """Write a temporary table per job in `directory`, and append their rows to `file`. Return how many succeeded."""
    success_count = 0
    with make_partial_directory(directory) as parts_directory:
        jobs = [job._replace(target=parts_directory / f"{index}.csv") for index, job in enumerate(jobs)]
        with closing(runner.run_in_order(partial(write_output, options), jobs)) as results:
            for job, result in results:
                if not result.failed:
                    with job.target.open(encoding="utf-8", newline="") as part:
                        part.readline()
                        shutil.copyfileobj(part, file)
                    job.target.unlink()
                    success_count += 1
    return success_count


def _track_into_table(
    jobs: list[BatchJob], sources: list[Path], output: Path, runner: BatchRunner, options: OutputOptions
) -> int:
    """Return the number of jobs that succeeded."""
    success_count = 0
    with suppress(_NothingTrackedError), _open_output(output, sources, options.overwrite) as file:
        table = options.make_table_writer(file, runner.options.settings)
        if runner.needs_workers(jobs) and not options.overlay_path:
            directory = output.parent if output != STANDARD_OUTPUT or runner.dask_address else Path(gettempdir())
            success_count = _track_in_workers(jobs, file, directory, runner, options)
        else:
            results = replace(runner, worker_count=1, dask_address=None).run(partial(write_rows, table, options), jobs)
            success_count = sum(not result.failed for _, result in results)
        if not success_count:
            raise _NothingTrackedError
    return success_count


def track_files(inputs: list[Path], output: Path, runner: BatchRunner, options: OutputOptions) -> int:
    """Track every readable file into `output`, and report the others. Return the exit status."""
    sources_by_input = [find_sources(input_path) for input_path in inputs]
    sources = [source for group in sources_by_input for source in group]
    if not sources:
        return 1
    _validate_paths(sources, output, options)
    jobs = runner.make_jobs(sources)
    if output.suffix.lower() in SINGLE_INPUT_SUFFIXES:
        results = runner.run(partial(write_output, options), [job._replace(target=output) for job in jobs])
        success_count = sum(not result.failed for _, result in results)
    else:
        success_count = _track_into_table(jobs, sources, output, runner, options)
    return int(success_count < len(sources) or not all(sources_by_input))


def stream_camera(camera_index: int, output: Path, settings: Settings, options: OutputOptions) -> int:
    """Write each frame's rows without delay. The rows before Ctrl-C or a failure are kept. Return the exit status."""
    from handshape.media.camera import iter_camera_frames

    exit_status = 0
    with _open_output(output, [], options.overwrite) as file, closing(iter_camera_frames(camera_index)) as frames:
        all_states = (
            track_signer_frames(frames, "live", settings)
            if options.all_signers
            else ({1: state} for state in track_frames(frames, "live", settings))
        )
        first_states = next(all_states)  # a camera that cannot be opened must fail before the header is written
        table = options.make_table_writer(file, settings)
        try:
            for states in chain([first_states], all_states):
                for signer, state in states.items():
                    table.write(f"camera {camera_index}", state, signer=signer)
                file.flush()
                interrupts.raise_if_interrupted()
        except MediaError as error:
            report_error(error)
            exit_status = 1
        except KeyboardInterrupt:
            pass
    return exit_status
