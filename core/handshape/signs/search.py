"""Search by example, in two stages that do not depend on the segmentation of continuous signing.

Subsequence DTW on each hand's descriptors and positions proposes intervals. The matcher of the dictionary then ranks
those intervals, and the strokes that overlap them.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from handshape.geometry import Side
from handshape.results.track import Track
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.dtw import compute_subsequence_distances
from handshape.signs.frames import SIDES, SignFrames, to_slice
from handshape.signs.matching import TemplateMatcher, augment_block, compute_block_costs
from handshape.signs.model import Sign
from handshape.signs.segmentation import SignSegmenter, Stroke
from handshape.signs.templates import SignTemplate, extract_template

SAMPLE_SECONDS = 0.066
DESCRIPTOR_WEIGHT, POSITION_WEIGHT, STAY_PENALTY, INACTIVE_COST = 6.0, 3.0, 0.7, 30.0
MIN_PROPOSAL_SPACING_SECONDS = 0.3
CONTEXT_SECONDS = 3.0  # on either side of a proposal, in which strokes are segmented
EXTRA_PROPOSAL_COUNT = 40
SEGMENTED_PROPOSAL_COUNT = 25  # of the best proposals, whose overlapping strokes are candidates too
MAX_OVERLAP_FRACTION = 0.3  # of the shorter of two hits


class SearchHit(NamedTuple):
    """An occurrence, from `start_time` to `end_time` in seconds. `distance` is comparable between videos."""

    stroke: Stroke
    start_time: float
    end_time: float
    distance: float

    @property
    def frames(self) -> range:
        return self.stroke.frames

    @property
    def dominant_hand(self) -> Side:
        return SIDES[self.stroke.dominant]


def compute_sign_distances(example: Sign, signs: Sequence[Sign]) -> np.ndarray:
    """Return the distance (n,) from `example` to each of `signs`."""
    return TemplateMatcher([sign.template for sign in signs]).compute_distances(example.template)


def _count_common_frames(first: range, second: range) -> int:
    return max(min(first.stop, second.stop) - max(first.start, second.start), 0)


def _propose_intervals(
    frames: SignFrames, active: np.ndarray, template: SignTemplate
) -> Iterator[tuple[float, int, range]]:
    """Yield the cost, hand and interval of each local optimum of the alignment with the template's dominant hand."""
    stride = frames.count_frames(SAMPLE_SECONDS)
    descriptors = frames.get_descriptors(slice(None, None, stride))
    window_size = 2 * frames.count_frames(MIN_PROPOSAL_SPACING_SECONDS) // stride + 1
    for hand in range(2):
        costs = sum(
            weight * compute_block_costs(augment_block(values[None]), query)[0]
            for weight, values, query in (
                (DESCRIPTOR_WEIGHT, descriptors[:, hand], template.descriptors[:, 0]),
                (POSITION_WEIGHT, frames.positions[::stride, hand], template.positions[:, 0]),
            )
        )
        is_active = active[::stride, hand]
        costs = np.where(is_active[:, None], costs, np.float32(INACTIVE_COST))
        distances, starts = compute_subsequence_distances(costs, STAY_PENALTY)
        for end in np.flatnonzero(is_active & (distances == ndimage.minimum_filter1d(distances, window_size))).tolist():
            yield float(distances[end]), hand, range(int(starts[end]) * stride, min((end + 1) * stride, len(frames)))


def _find_candidates(
    frames: SignFrames, segmenter: SignSegmenter, proposals: Iterable[tuple[float, int, range]]
) -> list[Stroke]:
    """Return the proposed intervals as strokes, and the segmented strokes that overlap them."""
    margin, split_run, strokes = frames.count_frames(CONTEXT_SECONDS), cache(segmenter.split_run), []
    for rank, (_, hand, interval) in enumerate(proposals):
        if frames.weights[to_slice(interval), hand].any():
            strokes.append(segmenter.make_stroke(interval, hand))
        if rank >= SEGMENTED_PROPOSAL_COUNT:
            continue
        for run in segmenter.find_runs(range(interval.start - margin, interval.stop + margin)):
            if _count_common_frames(run, interval):
                strokes += [stroke for stroke in split_run(run) if _count_common_frames(stroke.frames, interval)]
    return list(dict.fromkeys(strokes))


def _suppress_overlaps(hits: Iterable[SearchHit], count: int) -> list[SearchHit]:
    kept: list[SearchHit] = []
    for hit in sorted(hits, key=lambda hit: hit.distance):
        if len(kept) < count and all(
            _count_common_frames(hit.frames, other.frames)
            <= MAX_OVERLAP_FRACTION * min(len(hit.frames), len(other.frames))
            for other in kept
        ):
            kept.append(hit)
    return kept


def search_track(track: Track | SignAnalyzer, example: Sign, count: int = 10) -> list[SearchHit]:
    """Return the `count` best occurrences of `example`, best first. `track` may be its analyzer, for reuse."""
    analyzer = track if isinstance(track, SignAnalyzer) else SignAnalyzer(track)
    frames, segmenter = analyzer.frames, analyzer.segmenter
    proposals = sorted(_propose_intervals(frames, segmenter.active, example.template), key=lambda proposal: proposal[0])
    strokes = _find_candidates(frames, segmenter, proposals[: count + EXTRA_PROPOSAL_COUNT])
    matcher, times = TemplateMatcher([extract_template(frames, stroke) for stroke in strokes]), frames.boundaries
    hits = (
        SearchHit(stroke, float(times[stroke.frames.start]), float(times[stroke.frames.stop]), distance)
        for stroke, distance in zip(strokes, matcher.compute_distances(example.template).tolist(), strict=True)
    )
    return _suppress_overlaps(hits, count)
