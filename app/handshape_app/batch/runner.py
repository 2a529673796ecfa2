"""Runs a task on each job: in this process, in worker processes, or on a Dask cluster."""

import argparse
import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from tqdm import tqdm

from handshape.config.settings import Settings
from handshape.corrections.model import Corrections, get_corrections_path
from handshape.errors import HandshapeError
from handshape.media import Frame, Media
from handshape.storage.digests import compute_video_digest
from handshape.tracking.pipeline import Mode
from handshape_app import interrupts
from handshape_app.batch import executors
from handshape_app.batch.jobs import BatchJob, JobResult, Task, Value, run_job
from handshape_app.batch.jobs import JobContext as JobContext
from handshape_app.console import print_message, report_error
from handshape_app.error_log import log_error, log_to_file
from handshape_app.settings_options import SettingsOptions


def _iter_frames_with_progress(media: Media) -> Iterator[Frame]:
    progress = tqdm(media.frames(), media.path.name, len(media.times), False, unit=" frames", disable=None, delay=0.2)
    for frame in progress:
        interrupts.raise_if_interrupted()
        yield frame


def _iter_frames_until_cancelled(media: Media) -> Iterator[Frame]:
    for frame in media.frames():
        executors.raise_if_cancelled()
        yield frame


@lru_cache(1)
def _load_settings(option_values: tuple, fingerprint: str) -> Settings:
    """`fingerprint` is part of the key, because a Dask worker outlives changes to the profile."""
    return SettingsOptions(*option_values).settings


def _run_in_worker(
    task: Task[Value], job: BatchJob, mode: Mode, option_values: tuple, fingerprint: str
) -> JobResult[Value]:
    settings = _load_settings(option_values, fingerprint)
    if settings.fingerprint != fingerprint:
        return JobResult(True, [f"{job.display_path}: the worker has another version of handshape, or of the profile"])
    with log_to_file():
        return run_job(task, job, JobContext(settings, mode, _iter_frames_until_cancelled))


def _select_numbered_pins(saved: Corrections, settings: Settings, source: Path) -> Corrections:
    """Return the mirroring and the pins that belong to a signer number, and report how many pins do not.

    Those numbers refer to the whole image, so none applies within a region.
    """
    groups = [((saved.signer, saved.region), saved.pins), *saved.other_pins]
    numbered = tuple(group for group in groups if group[0][0] and group[1] and not settings.region)
    if ignored_count := sum(len(pins) for _, pins in groups) - sum(len(pins) for _, pins in numbered):
        print_message(f"{source}: --signers all ignores saved pins that belong to no numbered signer ({ignored_count})")
    return Corrections(region=settings.region, mirrored=saved.mirrored, other_pins=numbered)


def _make_paths_absolute(job: BatchJob) -> BatchJob:
    return job._replace(source=job.source.absolute(), target=job.target.absolute())


def _get_file_size(path: Path) -> int:
    return path.stat().st_size if os.path.exists(path) else 0


@dataclass(frozen=True)
class BatchRunner:
    options: SettingsOptions
    mode: Mode = "offline"
    worker_count: int = 1
    dask_address: str | None = None
    applies_corrections: bool = True
    tracks_all_signers: bool = False

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "BatchRunner":
        """`arguments` has the options of `add_batch_options` and `add_profile_option`, and may have `--mode` and
        `--signers`."""
        return cls(
            SettingsOptions.from_arguments(arguments),
            getattr(arguments, "mode", "offline"),
            arguments.jobs,
            arguments.dask,
            not arguments.no_corrections,
            getattr(arguments, "signers", None) == "all",
        )

    def make_job(self, source: Path, content_digest: str | None = None) -> BatchJob:
        """Return the job, with the saved corrections if they change the result. `content_digest` saves a read."""
        corrections, settings = None, self.options.settings
        if self.applies_corrections and os.path.isfile(source):
            path = get_corrections_path(content_digest or compute_video_digest(source))
            saved = Corrections.load(path).with_settings(settings)
            if self.tracks_all_signers:
                saved = _select_numbered_pins(saved, settings, source)
            else:
                saved = replace(saved, other_pins=())
            corrections = saved if saved.pins or saved.other_pins or saved.overrides_settings(settings) else None
        return BatchJob(source, source, corrections)

    def make_jobs(self, sources: Iterable[Path]) -> list[BatchJob]:
        """Return a job for each source, except those for which `make_job` fails, which are reported."""
        jobs = []
        for source in sources:
            try:
                jobs.append(self.make_job(source))
            except Exception as error:
                report_error(error, source)
        return jobs

    def needs_workers(self, jobs: Sequence[BatchJob]) -> bool:
        return bool(jobs and self.dask_address) or min(self.worker_count, len(jobs)) > 1

    def run(self, task: Task[Value], jobs: Sequence[BatchJob]) -> Generator[tuple[int, JobResult[Value]], None, None]:
        """Yield each job's index and result as it completes, after printing its messages."""
        run_all = self._run_in_workers if self.needs_workers(jobs) else self._run_locally
        with closing(run_all(task, jobs)) as results:
            for index, result in tqdm(results, total=len(jobs), unit=" files", disable=len(jobs) < 2 or None):
                for message in result.messages:
                    print_message(message)
                yield index, result

    def run_in_order(
        self, task: Task[Value], jobs: Sequence[BatchJob]
    ) -> Generator[tuple[BatchJob, JobResult[Value]], None, None]:
        """Like `run`, but yield the jobs themselves, in their given order."""
        buffered, next_index = {}, 0
        with closing(self.run(task, jobs)) as results:
            for index, result in results:
                buffered[index] = result
                while next_index in buffered:
                    yield jobs[next_index], buffered.pop(next_index)
                    next_index += 1

    def _run_locally(
        self, task: Task[Value], jobs: Sequence[BatchJob]
    ) -> Generator[tuple[int, JobResult[Value]], None, None]:
        context = JobContext(self.options.settings, self.mode, _iter_frames_with_progress, allows_threads=True)
        return ((index, run_job(task, job, context)) for index, job in enumerate(jobs))

    def _run_in_workers(
        self, task: Task[Value], jobs: Sequence[BatchJob]
    ) -> Generator[tuple[int, JobResult[Value]], None, None]:
        # The largest files start first, so that no worker is left with a long one at the end.
        order = sorted(range(len(jobs)), key=lambda index: -_get_file_size(jobs[index].source))
        shared = self.mode, astuple(self.options), self.options.settings.fingerprint
        calls = [partial(_run_in_worker, task, _make_paths_absolute(jobs[index]), *shared) for index in order]
        futures = (
            executors.run_on_cluster(calls, self.dask_address)
            if self.dask_address
            else executors.run_in_processes(calls, self.worker_count)
        )
        with closing(futures):
            for call_index, future in futures:
                index, error = order[call_index], future.exception()
                if isinstance(error, BrokenExecutor):
                    error = HandshapeError("its worker process died, perhaps for lack of memory")
                yield index, JobResult(True, [log_error(error, jobs[index].display_path)]) if error else future.result()
