"""One input of a batch, what a task gets to process it with, and the error boundary around that task."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from handshape.config.settings import Settings
from handshape.corrections.model import Corrections
from handshape.corrections.retracking import apply_pins
from handshape.errors import DamagedVideoWarning
from handshape.media import Frame, Media, open_media
from handshape.results.state import FrameState
from handshape.results.track import Track
from handshape.tracking.parallel import benefits_from_threads, track_frames_in_threads
from handshape.tracking.pipeline import Mode, track_frames
from handshape.tracking.signers import build_signer_tracks, track_signer, track_signer_frames
from handshape_app.error_log import log_error

Value = TypeVar("Value")


class BatchJob(NamedTuple):
    """A worker receives `source`, and the output `target` if there is one, as absolute paths. `display_path` is the
    source as the user gave it.

    `corrections` are only those to apply. They travel with the job, because a Dask worker has another home
    directory. `payload` is for the task.
    """

    source: Path
    display_path: Path
    corrections: Corrections | None = None
    target: Path = Path()
    payload: Any = None


class JobContext(NamedTuple):
    """`iter_frames` decodes a file, reports progress, and raises an exception if the run is cancelled.

    `allows_threads` is false in a worker, where the other cores have jobs of their own.
    """

    settings: Settings
    mode: Mode
    iter_frames: Callable[[Media], Iterable[Frame]]
    allows_threads: bool = False


Task = Callable[[BatchJob, JobContext], Value]
"""To run in a worker, a task must be a module-level function or a `partial` of one, with a picklable result."""


@dataclass(frozen=True)
class JobResult(Generic[Value]):
    """`value` is the task's result, or None if it `failed`. `messages` are its error and warnings, one line each."""

    failed: bool
    messages: list[str]
    value: Value | None = None


def run_job(task: Task[Value], job: BatchJob, context: JobContext) -> JobResult[Value]:
    """The error boundary of one input: run `task`, and collect its error and warnings as messages."""
    errors, value = [], None
    with warnings.catch_warnings(record=True, action="always", category=DamagedVideoWarning) as caught:
        try:
            value = task(job, context)
        except BrokenPipeError:
            raise  # standard output is closed for every input
        except Exception as error:
            errors.append(log_error(error, job.display_path))
    messages = [*errors, *dict.fromkeys(str(warning.message) for warning in caught)]
    if job.corrections and not errors:
        pins = *job.corrections.pins, *(pin for _, pins in job.corrections.other_pins for pin in pins)
        description = replace(job.corrections, pins=pins).describe()
        messages.append(f"{job.display_path}: applied the corrections saved in the inspector ({description})")
    return JobResult(bool(errors), messages, value)


def _get_settings(job: BatchJob, context: JobContext) -> Settings:
    return job.corrections.apply_to(context.settings) if job.corrections else context.settings


def _iter_unpinned_states(job: BatchJob, context: JobContext, media: Media, settings: Settings) -> Iterable[FrameState]:
    frames = context.iter_frames(media)
    if job.corrections and job.corrections.signer:
        return track_signer(frames, job.corrections.signer, context.mode, settings)
    if context.allows_threads and benefits_from_threads(len(media.times)):
        return track_frames_in_threads(frames, context.mode, settings)
    return track_frames(frames, context.mode, settings)


def build_track(job: BatchJob, context: JobContext, media: Media | None = None) -> Track:
    """Return the job's track, with its corrections applied. `media` is `job.source`, if that is already open."""
    media, settings = media or open_media(job.source), _get_settings(job, context)
    track = Track.from_states(media, _iter_unpinned_states(job, context, media, settings), settings)
    return apply_pins(track, job.corrections.pins if job.corrections else ())


def iter_states(job: BatchJob, context: JobContext, media: Media) -> Iterable[FrameState]:
    """Return the states of `build_track`, in bounded memory unless there are pins."""
    if job.corrections and job.corrections.pins:
        return build_track(job, context, media)
    return _iter_unpinned_states(job, context, media, _get_settings(job, context))


def build_all_tracks(job: BatchJob, context: JobContext, media: Media) -> dict[int, Track]:
    """Return each signer's track by number, with that signer's pins applied."""
    tracks = build_signer_tracks(media, context.iter_frames(media), context.mode, _get_settings(job, context))
    corrections = job.corrections or Corrections()
    return {number: apply_pins(track, corrections.with_signer(number).pins) for number, track in tracks.items()}


def iter_all_states(job: BatchJob, context: JobContext, media: Media) -> Iterable[Mapping[int, FrameState]]:
    """Return each frame's states by signer number, in bounded memory unless there are pins."""
    if job.corrections and job.corrections.other_pins:
        tracks = build_all_tracks(job, context, media)
        return (dict(zip(tracks, states, strict=True)) for states in zip(*tracks.values(), strict=True))
    return track_signer_frames(context.iter_frames(media), context.mode, _get_settings(job, context))
