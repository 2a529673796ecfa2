"""ESRC on its paper's four face sets, beside nearest neighbour, SRC and CRC, clean and with block occlusion.

    ./dev run python tests/benchmarks/faces.py

Each person's first images are for training, and at most 200 of the rest, evenly spaced, for testing. The
block is a square of noise over a quarter of the image, at a random position. Vectors are pixels, at unit length.
"""

import cv2
import numpy as np
from eval_data import EVAL_DIRECTORY, print_table

from handshape import Esrc

SETS = {"ORL": ("orl", 5), "Yale B": ("yaleb", 12), "AR": ("ar", 7), "FERET": ("feret", 4)}
MAX_PIXELS, MAX_TEST_COUNT, OCCLUDED_FRACTION = 56 * 46, 200, 0.25


def to_unit_vectors(images):
    vectors = images.reshape(len(images), -1).astype(float)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def occlude_images(images, rng):
    images, (height, width) = images.copy(), images.shape[1:]
    size = round((OCCLUDED_FRACTION * height * width) ** 0.5)
    for image in images:
        top, left = rng.integers(height - size + 1), rng.integers(width - size + 1)
        image[top : top + size, left : left + size] = rng.integers(0, 256, (size, size))
    return images


def classify_by_residual(train, labels, queries, codes, regularized=False):
    classes = np.unique(labels)
    residuals = [
        np.linalg.norm(queries - codes[:, labels == label] @ train[labels == label], axis=1) for label in classes
    ]
    lengths = [np.linalg.norm(codes[:, labels == label], axis=1) if regularized else 1 for label in classes]
    return classes[np.argmin([residual / length for residual, length in zip(residuals, lengths, strict=True)], axis=0)]


def classify_src(train, labels, queries, sparsity=0.005, penalty=0.1):
    """Wright et al. (2009): the lasso, by ADMM."""
    inverse = np.linalg.inv(train @ train.T + penalty * np.eye(len(train)))
    correlations = queries @ train.T
    codes = dual = np.zeros_like(correlations)
    for _ in range(200):
        free = (correlations + penalty * (codes - dual)) @ inverse + dual
        dual = free.clip(-sparsity / penalty, sparsity / penalty)
        codes = free - dual
    return classify_by_residual(train, labels, queries, codes)


def classify_crc(train, labels, queries, ridge=0.01):
    """Zhang et al. (2011): ridge regression."""
    codes = np.linalg.solve(train @ train.T + ridge * np.eye(len(train)), train @ queries.T).T
    return classify_by_residual(train, labels, queries, codes, regularized=True)


METHODS = {
    "Nearest neighbour": lambda train, labels, queries: labels[(queries @ train.T).argmax(1)],
    "SRC": classify_src,
    "CRC": classify_crc,
    "ESRC, W = I": lambda train, labels, queries: Esrc().fit(train, labels).predict(queries),
    "ESRC, W estimated": lambda train, labels, queries: Esrc(reweightings=3).fit(train, labels).predict(queries),
}

if __name__ == "__main__":
    rows = {method: [] for method in METHODS}
    for name, train_count in SETS.values():
        with np.load(EVAL_DIRECTORY / f"faces/{name}.npz") as faces:
            images, labels = faces["images"], faces["person"]
        if images[0].size > MAX_PIXELS:
            images = np.array(
                [cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for image in images]
            )
        is_train = np.array([np.sum(labels[:n] == person) < train_count for n, person in enumerate(labels)])
        remaining = np.flatnonzero(~is_train)
        test_indices = remaining[
            np.linspace(0, len(remaining) - 1, min(len(remaining), MAX_TEST_COUNT)).round().astype(int)
        ]
        queries = to_unit_vectors(
            np.concatenate([images[test_indices], occlude_images(images[test_indices], np.random.default_rng(0))])
        )
        for method, classify in METHODS.items():
            predictions = np.reshape(classify(to_unit_vectors(images[is_train]), labels[is_train], queries), (2, -1))
            rows[method] += list(100 * (predictions == labels[test_indices]).mean(1))
    print_table(["In percent", *(text for name in SETS for text in (name, "occluded"))], rows)
