"""Cosine clustering and outlier detection for unit descriptors (n, d)."""

import numpy as np

MAX_CLUSTER_COUNT = 60
KMEANS_ITERATION_COUNT = 12
MIN_OUTLIER_SAMPLE_COUNT = 4
OUTLIER_MEDIAN_RATIO = 3.0
MIN_OUTLIER_DISTANCE = 0.1  # cosine distance


def compute_leave_one_out_distances(descriptors: np.ndarray) -> np.ndarray:
    """Return the cosine distance (n,) from each descriptor to the mean of the others."""
    others = descriptors.sum(0) - descriptors
    return 1 - np.sum(descriptors * others, 1) / np.maximum(np.linalg.norm(others, axis=1), 1e-9)


def find_outliers(distances: np.ndarray) -> np.ndarray:
    """Return a mask (n,) of the `distances` that exceed `OUTLIER_MEDIAN_RATIO` times their median."""
    if len(distances) < MIN_OUTLIER_SAMPLE_COUNT:
        return np.zeros(len(distances), bool)
    return distances > max(OUTLIER_MEDIAN_RATIO * float(np.median(distances)), MIN_OUTLIER_DISTANCE)


def cluster_descriptors(descriptors: np.ndarray) -> np.ndarray:
    """Return cluster indices (n,) by spherical k-means. Farthest-point initialization makes it deterministic."""
    cluster_count = min(round(np.sqrt(2 * len(descriptors))), len(descriptors), MAX_CLUSTER_COUNT)
    centroids, max_similarities = [], np.full(len(descriptors), -np.inf)
    for _ in range(cluster_count):
        centroids.append(descriptors[max_similarities.argmin()])
        max_similarities = np.maximum(max_similarities, descriptors @ centroids[-1])
    assignments = np.argmax(descriptors @ np.transpose(centroids), 1)
    for _ in range(KMEANS_ITERATION_COUNT):
        sums = (assignments == np.unique(assignments)[:, None]).astype(np.float32) @ descriptors
        assignments = np.argmax(descriptors @ sums.T / np.linalg.norm(sums, axis=1), 1)
    return assignments
