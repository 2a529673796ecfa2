"""Parametric surfaces on vertex grids (rows, columns, 3), whose columns wrap around."""

import numpy as np


def triangulate_grid(row_count: int, column_count: int) -> np.ndarray:
    """Return the triangles (F, 3) of a flattened grid.

    They face outwards if the columns run counterclockwise about the direction of increasing rows.
    """
    indices = np.arange(row_count * column_count).reshape(row_count, column_count)
    shifted = np.roll(indices, -1, axis=1)
    quads = np.stack([indices[:-1], shifted[:-1], shifted[1:], indices[1:]], axis=-1)
    return quads[..., [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)


def sweep_tube(path: np.ndarray, radii: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Return the grid (N, K, 3) of a tube along `path` (N, 3), with `radii` (N, K).

    Column 0 starts in the direction nearest to `normal` (3,), and is parallel-transported along the path.
    """
    tangents = np.gradient(path, axis=0)
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    normals = np.empty_like(path)
    for index, tangent in enumerate(tangents):
        normal = normal - (normal @ tangent) * tangent
        normals[index] = normal = normal / np.linalg.norm(normal)
    angles = np.linspace(0, 2 * np.pi, radii.shape[1], endpoint=False)[:, None]
    directions = np.cos(angles) * normals[:, None] + np.sin(angles) * np.cross(tangents, normals)[:, None]
    return path[:, None] + radii[..., None] * directions
