"""The gloss tokens of ELAN files, as jobs on their videos."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handshape.annotation.annotation_set import read_annotation_set
from handshape.annotation.eaf import Eaf
from handshape.annotation.model import Sign as GlossToken
from handshape.annotation.selection import Selection
from handshape.elan.time_map import FrameTimeMap
from handshape.geometry import Side
from handshape.results.track import Track
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.model import Sign
from handshape_app.batch.jobs import BatchJob
from handshape_app.batch.runner import BatchRunner


class TokenBatch(NamedTuple):
    """A job's payload: one signer's `tokens` in the ELAN file at `path`, and the `origin_ms` of its time map."""

    path: Path
    tokens: list[GlossToken]
    origin_ms: float


def make_token_job(path: Path, selection: Selection, runner: BatchRunner) -> BatchJob | None:
    """Return the job of an ELAN file's video, or None if the file has no gloss annotations."""
    file = read_annotation_set(Eaf.read(path), selection, allow_uncoded=True)
    if not (tokens := [token for signer in file.signers for token in signer.signs]):
        return None
    media, time_map = file.open_video(selection)
    return runner.make_job(media.path)._replace(payload=TokenBatch(path, tokens, time_map.origin_ms))


def describe_tokens(track: Track, batch: TokenBatch) -> Iterator[tuple[GlossToken, Sign]]:
    """Yield each token in which a hand is in view, with its sign. A token on one hand's own tier is that hand's."""
    analyzer, time_map = SignAnalyzer(track), FrameTimeMap(track.times, batch.origin_ms)
    for token in batch.tokens:
        sides = [side for side in Side if token.get_parent(side)]
        frames = time_map.get_frame_range(token.start, token.end)
        if sign := analyzer.describe_interval(frames, sides[0] if len(sides) == 1 else None):
            yield token, sign
