import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from handshape import Esrc, HandshapeError


def normalize_rows(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def solve_residuals_directly(vectors, labels, query, weights, gamma, lam, epsilon):
    """Sum the objective's Hessian term by term, and solve for all n coefficients."""
    x, y, w = normalize_rows(vectors).T, normalize_rows(query), np.diag(weights)
    parts = [x * (labels == label) for label in dict.fromkeys(labels)]
    hessian = x.T @ w @ x + epsilon * np.eye(len(labels))
    for i, part in enumerate(parts):
        hessian += 2 * lam * (x - part).T @ (x - part)
        hessian += sum(2 * gamma * part.T @ other for j, other in enumerate(parts) if j != i)
    beta = np.linalg.solve(hessian, x.T @ w @ y)
    return [(y - part @ beta) ** 2 @ weights for part in parts]


@given(st.integers(0, 999), st.integers(2, 5), st.integers(1, 12), st.integers(2, 20), st.floats(0, 1), st.booleans())
def test_the_fast_form_equals_a_direct_solve(seed, classes, per_class, dimensions, gamma_fraction, weighted):
    random = np.random.default_rng(seed)
    labels = np.tile(np.arange(classes), per_class)
    vectors, query = random.normal(size=(len(labels), dimensions)), random.normal(size=dimensions)
    weights = random.random(dimensions) if weighted else np.ones(dimensions)
    fast = (
        Esrc(0.1 * gamma_fraction, 0.1, 0.05)
        .fit(vectors, labels)
        .compute_residuals([query], weights if weighted else None)
    )
    np.testing.assert_allclose(
        fast[0], solve_residuals_directly(vectors, labels, query, weights, 0.1 * gamma_fraction, 0.1, 0.05), atol=1e-5
    )


def sample_clusters(random, per_class, noise=0.3):
    centres = np.random.default_rng(0).normal(size=(4, 60))
    return centres.repeat(per_class, 0) + random.normal(0, noise, (4 * per_class, 60)), np.repeat(
        list("abcd"), per_class
    ).tolist()


def test_partial_fit_equals_fit():
    random = np.random.default_rng(1)
    (vectors, labels), (queries, expected) = sample_clusters(random, 6), sample_clusters(random, 3)
    incremental = Esrc().fit(vectors[:9], labels[:9]).partial_fit(vectors[9:], labels[9:])
    np.testing.assert_allclose(
        incremental.compute_residuals(queries), Esrc().fit(vectors, labels).compute_residuals(queries), atol=1e-5
    )
    assert incremental.predict(queries) == expected


def test_reweighting_tolerates_corrupt_entries():
    random = np.random.default_rng(2)
    (vectors, labels), (queries, expected) = sample_clusters(random, 4), sample_clusters(random, 10)
    queries[:, :15] = random.normal(0, 12, (40, 15))
    unweighted, robust = (
        np.mean(np.array(Esrc(reweightings=n).fit(vectors, labels).predict(queries)) == expected) for n in (0, 3)
    )
    assert robust >= 0.95
    assert unweighted < 0.8


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        (lambda: Esrc(distinctness=0.01, agreement=0.001), "convex"),
        (lambda: Esrc(ridge=0), "ridge"),
        (lambda: Esrc().predict([[1, 2]]), "no examples"),
        (lambda: Esrc().fit([[1, 2]], ["a", "b"]), "1 vectors and 2 labels"),
        (lambda: Esrc().fit([[1, np.nan]], ["a"]), "finite"),
        (lambda: Esrc().fit([[1, 2]], ["a"]).predict([[1, 2, 3]]), r"\(n, 2\)"),
        (lambda: Esrc().fit([[1, 2]], ["a"]).predict([[1, 2]], [1, -1]), "convex"),
    ],
)
def test_invalid_arguments_are_rejected(operation, cause):
    with pytest.raises(HandshapeError, match=cause):
        operation()
