"""The extended sparse representation classifier (ESRC; DOI 10.1007/s00138-018-0941-z).

A query y is explained by all training vectors X at once, with coefficients β that minimise

    ½ (y - Xβ)ᵀ W (y - Xβ)  +  γ Σ_{i≠j} (X_i β_i)ᵀ X_j β_j  +  λ Σ_i ‖Xβ - X_i β_i‖²  +  ½ ε ‖β‖²

and is given the class i with the smallest residual y - X_i β_i. The n by n system for β is never
formed. With S_i = X_i X_iᵀ and P_i = S_i (b S_i + εI)⁻¹, the push-through identity gives

    X_i β_i = P_i z,    [I + (W + aI) Σ P_i] z = W y,    a = 2γ + 2λ(c - 2),    b = 2(λ - γ)

so the cost of a query does not depend on the number of examples, and a new example changes one class.
Where there are fewer examples than dimensions, the same identity shrinks that system to their number.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from handshape.errors import HandshapeError

HALF_WEIGHT_DEVIATION = 3.0  # the deviation, in medians, at which an entry gets half its weight
Label = TypeVar("Label", bound=Hashable)


class Esrc(Generic[Label]):
    """Classifies vectors of any kind, which it scales to unit length.

    `distinctness` is the paper's γ and `agreement` its λ. `ridge` is ε, which the paper lacks:
    without it, a class with more examples than dimensions explains every query. With `reweightings`
    above 0, W is estimated from the residual that many times, so that corrupt entries count little.
    """

    def __init__(
        self, distinctness: float = 0.001, agreement: float = 0.1, ridge: float = 0.01, reweightings: int = 0
    ) -> None:
        if not 0 <= distinctness <= agreement:
            raise HandshapeError("ESRC is convex only when 0 <= distinctness <= agreement")
        if not ridge > 0:
            raise HandshapeError("ESRC needs a ridge above 0")
        self._gamma, self._lambda, self._ridge = distinctness, agreement, ridge
        self._reweightings = reweightings
        self._roots: dict[Label, np.ndarray] = {}

    @property
    def classes(self) -> list[Label]:
        """The labels, in the order of the residuals."""
        return list(self._roots)

    def fit(self, vectors: ArrayLike, labels: Sequence[Label]) -> Self:
        """Replace the training set by `vectors` (n, d) with their `labels`."""
        self._roots = {}
        return self.partial_fit(vectors, labels)

    def partial_fit(self, vectors: ArrayLike, labels: Sequence[Label], counts: ArrayLike = 1) -> Self:
        """Add `vectors` (n, d) of existing or new classes. `counts`, a number or (n,), are their sample weights."""
        vectors = self._normalize(vectors) * np.sqrt(counts).reshape(-1, 1)
        if len(vectors) != len(labels) or len(labels) == 0:
            raise HandshapeError(f"there are {len(vectors)} vectors and {len(labels)} labels")
        class_indices = defaultdict(list)
        for index, label in enumerate(labels):
            class_indices[label].append(index)
        for label, indices in class_indices.items():
            rows = np.concatenate([self._roots.get(label, vectors[:0]), vectors[indices]])
            # Orthogonal rows R with RᵀR = S_i: at most d of them, however many examples there are.
            _, singular_values, directions = np.linalg.svd(rows, full_matrices=False)
            self._roots[label] = singular_values[:, None] * directions
        self._factorize()
        return self

    def _factorize(self) -> None:
        """Factor Σ P_i as FᵀF, with each class's rows of F orthogonal, and solve for W = I."""
        roots = np.concatenate(list(self._roots.values()))
        b = 2 * (self._lambda - self._gamma)
        self._a = 2 * self._gamma + 2 * self._lambda * (len(self._roots) - 2)
        self._factor = roots / np.sqrt(b * np.sum(roots**2, axis=1, keepdims=True) + self._ridge)
        self._starts = np.cumsum([0, *map(len, self._roots.values())])[:-1]
        self._squared_norms = np.sum(self._factor**2, axis=1)
        self._gram = self._factor.T @ self._factor if len(roots) > roots.shape[1] else None
        codes = self._solve(np.ones(roots.shape[1]))
        # Single precision, since reading these from memory is most of the cost of a query.
        self._unweighted = np.ascontiguousarray(np.concatenate([codes, self._factor]).T, np.float32)

    def _solve(self, weights: np.ndarray, query: np.ndarray | None = None) -> np.ndarray:
        """Return F z under the diagonal W or, without a query, the matrix that gives it, by the smaller system."""
        factor, diagonal = self._factor, weights + self._a
        if self._gram is None:
            system = np.eye(len(factor)) + (factor * diagonal) @ factor.T
            return np.linalg.solve(system, factor * weights if query is None else factor @ (weights * query))
        system = np.eye(len(weights)) + diagonal[:, None] * self._gram
        return factor @ np.linalg.solve(system, np.diag(weights) if query is None else weights * query)

    def _normalize(self, vectors: ArrayLike) -> np.ndarray:
        """Validate (n, d) vectors, and scale them to unit length."""
        vectors = np.asarray(vectors, float)
        dimensions = [root.shape[1] for root in islice(self._roots.values(), 1)]
        if vectors.ndim != 2 or dimensions not in ([], [vectors.shape[1]]):
            raise HandshapeError(
                f"expected vectors of shape (n, {dimensions[0] if dimensions else 'd'}), not {vectors.shape}"
            )
        lengths = np.sqrt(np.vecdot(vectors, vectors))
        if not all(0 < length < np.inf for length in lengths.tolist()):
            raise HandshapeError("vectors must be finite and not zero")
        return vectors / lengths[:, None]

    def _compute_weighted_residuals(self, query: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the class residuals of one query under the diagonal W."""
        parts = np.add.reduceat(self._factor * self._solve(weights, query)[:, None], self._starts)
        return (query - parts) ** 2 @ weights

    def _impute_outliers(self, queries: np.ndarray, input_weights: np.ndarray) -> np.ndarray:
        """Return `queries`, with each entry moved towards its reconstruction as its estimated weight falls.

        Solving with that W instead fails: the regularisers count every entry, so they would fit the zero-weight ones.
        """
        to_codes, factor = np.split(self._unweighted, 2, axis=1)
        imputed, weights = queries, input_weights
        for _ in range(self._reweightings):
            reconstruction = imputed.astype(np.float32) @ to_codes @ factor.T
            # The regularisers shrink Xβ, so its best multiple is what deviations are taken from.
            reconstruction *= (
                np.vecdot(weights * reconstruction, queries)
                / (np.vecdot(weights * reconstruction, reconstruction) + 1e-30)
            )[:, None]
            deviations = abs(queries - reconstruction)
            weights = input_weights / (
                1 + (deviations / (HALF_WEIGHT_DEVIATION * np.median(deviations, 1, keepdims=True) + 1e-9)) ** 4
            )
            imputed = reconstruction + weights * (queries - reconstruction)
        return self._normalize(imputed)

    def compute_residuals(self, vectors: ArrayLike, weights: ArrayLike | None = None) -> np.ndarray:
        """Return the squared residual (n, c), weighted by W, of each of `vectors` (n, d) for each class.

        `weights`, (d,) or (n, d), are the diagonal of W, from 0 for an entry known to be corrupt to 1.
        """
        if not self._roots:
            raise HandshapeError("ESRC has no examples yet: call fit first")
        queries = self._normalize(vectors)
        if weights is not None or self._reweightings:
            diagonals = np.broadcast_to(np.asarray(1 if weights is None else weights, float), queries.shape)
            if not np.all(diagonals >= 0):
                raise HandshapeError("ESRC is convex only when no weight is negative")
            if not self._reweightings:
                return np.array(
                    [self._compute_weighted_residuals(*pair) for pair in zip(queries, diagonals, strict=True)]
                )
            queries = self._impute_outliers(queries, diagonals)
        codes, projections = (queries.astype(np.float32) @ self._unweighted).reshape(len(queries), 2, -1).swapaxes(0, 1)
        return 1 + np.add.reduceat(codes * (codes * self._squared_norms - 2 * projections), self._starts, axis=1)

    def predict(self, vectors: ArrayLike, weights: ArrayLike | None = None) -> list[Label]:
        """Return the class with the smallest residual, for each of `vectors` (n, d)."""
        classes = self.classes
        return [classes[best] for best in self.compute_residuals(vectors, weights).argmin(axis=1)]
