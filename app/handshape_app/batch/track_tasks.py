"""The tasks of `handshape track`: each tracks one file, and writes its rows, its `.pose` file or its suggestions."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.config.settings import Settings
from handshape.media import open_media
from handshape.results.overlay import DEFAULT_LAYERS, Layer, write_overlay
from handshape.results.pose_file import is_pose_file, write_pose
from handshape.results.state import FrameState
from handshape.results.table import TableWriter, open_table
from handshape.storage.files import check_output, lock_file
from handshape_app.batch.jobs import BatchJob, JobContext, build_all_tracks, build_track, iter_all_states, iter_states
from handshape_app.batch.sources import check_table_output


@dataclass(frozen=True)
class OutputOptions:
    """What `handshape track` writes. `selection` applies to ELAN files, and `keypoints` to tables."""

    selection: Selection = NO_SELECTION
    keypoints: bool = False
    all_signers: bool = False
    overwrite: bool = False
    overlay_path: Path | None = None
    overlay_layers: frozenset[Layer] | None = None  # None selects the default layers

    def make_table_writer(self, file: TextIO, settings: Settings) -> TableWriter:
        return TableWriter(file, settings, keypoints=self.keypoints, signers=self.all_signers)


def write_rows(table: TableWriter, options: OutputOptions, job: BatchJob, context: JobContext) -> None:
    """Append the job's rows to `table`, and write its overlay if `options` has one."""
    media = open_media(job.source)
    is_retracked = bool(job.corrections and job.corrections.overrides_settings(context.settings))

    def write_states() -> Iterator[FrameState | Mapping[int, FrameState]]:
        if options.all_signers:
            for states in iter_all_states(job, context, media):
                for signer, state in states.items():
                    table.write(job.display_path, state, is_retracked, signer)
                yield states
        else:
            for state in iter_states(job, context, media):
                table.write(job.display_path, state, is_retracked)
                yield state

    if options.overlay_path is None:
        deque(write_states(), maxlen=0)
    else:
        layers = options.overlay_layers or (DEFAULT_LAYERS | {Layer.SKELETON} if options.keypoints else DEFAULT_LAYERS)
        # Offline states lag behind their frames. Decoding twice keeps memory bounded.
        write_overlay(options.overlay_path, write_states(), media.frames(), context.settings.affsam, layers=layers)


def _write_table(options: OutputOptions, job: BatchJob, context: JobContext) -> None:
    with ExitStack() as locks, open_table(job.target) as file:
        write_rows(options.make_table_writer(file, context.settings), options, job, context)
        # Another run may have written the target since it was checked. The lock outlasts the replacement.
        locks.enter_context(lock_file(job.target))
        check_table_output(job.target, [job.source, job.display_path], options.overwrite)


def _write_pose(options: OutputOptions, job: BatchJob, context: JobContext) -> None:
    check_output(job.target, is_pose_file, options.overwrite)  # refuses before the slow tracking
    build = build_all_tracks if options.all_signers else build_track
    write_pose(job.target, build(job, context, open_media(job.source)), overwrite=options.overwrite)


def _write_suggestions(options: OutputOptions, job: BatchJob, context: JobContext) -> None:
    from handshape.annotation.suggestions import check_suggestion_target, write_suggestions

    media = open_media(job.source)
    check_suggestion_target(job.target, job.source, options.selection)  # refuses before the slow tracking
    write_suggestions(build_track(job, context, media), media, job.target, options.selection)


def write_output(options: OutputOptions, job: BatchJob, context: JobContext) -> None:
    """Write `job.target`, in the format that its extension names."""
    writers = {".csv": _write_table, ".eaf": _write_suggestions, ".pose": _write_pose}
    writers[job.target.suffix.lower()](options, job, context)
