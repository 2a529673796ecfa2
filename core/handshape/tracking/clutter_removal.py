"""Removes from the best path the tracks that no hand could make: they appear in mid-image, stay there and vanish."""

from collections.abc import Iterator
from itertools import pairwise

from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Side
from handshape.intervals import find_true_runs
from handshape.tracking.association import Assignment
from handshape.tracking.candidates import HandCandidate

PARAMETERS = TRACKING_PARAMETERS.offline


def _split_tracks(path: list[Assignment], side: Side) -> Iterator[tuple[range, list[HandCandidate]]]:
    """Yield the indices and the candidates of each run of `side`, split where its box jumps."""
    for run in find_true_runs([assignment[side] is not None for assignment in path]):
        candidates = [candidate for index in run if (candidate := path[index][side])]
        jumps = [
            offset
            for offset, (before, after) in enumerate(pairwise(candidates), 1)
            if before.box.normalized_distance(after.box) > PARAMETERS.clutter_isolation_distance
        ]
        for start, stop in pairwise([0, *jumps, len(run)]):
            yield run[start:stop], candidates[start:stop]


def _is_isolated(candidate: HandCandidate, other: HandCandidate | None) -> bool:
    """Return whether a hand could come neither from the image's edge nor from behind `other` to `candidate`."""
    distance = min(candidate.edge_distance, other.box.normalized_distance(candidate.box) if other else float("inf"))
    return distance > PARAMETERS.clutter_isolation_distance


def remove_static_clutter(path: list[Assignment]) -> None:
    """Mark the hand absent, in place, in each static track that is never confident and has two isolated ends.

    A track that reaches an end of `path` is kept, because it may move in a frame beyond.
    """
    for side in Side:
        for run, candidates in _split_tracks(path, side):
            middle = candidates[len(candidates) // 2].box
            if (
                run.start > 0
                and run.stop < len(path)
                and all(_is_isolated(candidates[end], path[run[end]][side.other]) for end in (0, -1))
                and all(
                    not candidate.pinned
                    and candidate.score < PARAMETERS.max_clutter_score
                    and candidate.box.normalized_distance(middle) < PARAMETERS.max_clutter_displacement
                    for candidate in candidates
                )
            ):
                for index in run:
                    path[index][side] = None
