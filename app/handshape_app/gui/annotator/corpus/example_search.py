"""Searches the videos of a corpus for signs like an example, on a worker thread."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from handshape.annotation.corpus_index import CorpusFile
from handshape.config.settings import Settings
from handshape.corrections.revisions import load_corrected_track
from handshape.errors import HandshapeError
from handshape.results.track import Track
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.search import SearchHit, search_track
from handshape_app.gui.common.tasks import BackgroundTask


class ExampleHit(NamedTuple):
    path: Path
    hit: SearchHit


class FileResult(NamedTuple):
    """The hits in one of `file_count` files, or the `problem` that prevented the search there."""

    file_number: int
    file_count: int
    hits: list[ExampleHit]
    problem: str


def search_by_example(
    track: Track, frames: range, files: Sequence[CorpusFile], settings: Settings, task: BackgroundTask
) -> None:
    """Emit a `FileResult` for each of `files`, for the sign in `frames` of `track`. Untracked videos are tracked."""
    if (example := SignAnalyzer(track).describe_interval(frames)) is None:
        raise HandshapeError("No hand is in view in the selected frames.")
    for file_number, file in enumerate(files, 1):
        hits, problem = [], ""
        try:
            if (video := file.find_video()) is None:
                raise HandshapeError(f"{file.path.name}: its video cannot be found")
            candidate_track = load_corrected_track(video, settings, task.report_progress)
            hits = [ExampleHit(file.path, hit) for hit in search_track(candidate_track, example)]
        except (OSError, HandshapeError) as error:
            problem = str(error)
        task.emit_partial_result(FileResult(file_number, len(files), hits, problem))
