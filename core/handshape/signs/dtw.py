"""Dynamic time warping on precomputed costs."""

import numpy as np

from handshape.jit import jit_kernel


@jit_kernel
def compute_dtw_distances(costs: np.ndarray, warp_penalty: float) -> np.ndarray:
    """Return the mean cost (n,) along the best warping path through each of `costs` (n, rows, columns).

    A diagonal move counts its cell twice, so every path has the weight rows + columns. Any other move adds
    `warp_penalty`.
    """
    count, row_count, column_count = costs.shape
    distances, totals = np.empty(count, np.float32), np.empty(column_count, np.float32)
    for index in range(count):
        totals[0] = 2 * costs[index, 0, 0]
        for column in range(1, column_count):
            totals[column] = totals[column - 1] + costs[index, 0, column] + warp_penalty
        for row in range(1, row_count):
            diagonal = totals[0]
            totals[0] += costs[index, row, 0] + warp_penalty
            for column in range(1, column_count):
                cost, above = costs[index, row, column], totals[column]
                totals[column] = cost + min(diagonal + cost, min(above, totals[column - 1]) + warp_penalty)
                diagonal = above
        distances[index] = totals[-1] / (row_count + column_count)
    return distances


@jit_kernel
def compute_subsequence_distances(costs: np.ndarray, stay_penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Align a query's steps with every part of a sequence, given `costs` (frames, steps).

    Each step advances by 0 to 3 frames; advancing by 0 adds `stay_penalty`. Return the mean cost of the best
    alignment that ends at each frame, and the frame at which it starts, both (frames,).
    """
    frame_count, step_count = costs.shape
    totals, starts = costs[:, 0].copy(), np.arange(frame_count)
    for step in range(1, step_count):
        for frame in range(frame_count - 1, -1, -1):
            best, start = totals[frame] + stay_penalty, starts[frame]
            for previous in range(max(frame - 3, 0), frame):
                if totals[previous] < best:
                    best, start = totals[previous], starts[previous]
            totals[frame], starts[frame] = best + costs[frame, step], start
    return totals / step_count, starts
