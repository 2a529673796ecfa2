import numpy as np
import pytest

from handshape.classification.classifier import CLASSIFIER_PARAMETERS
from handshape.classification.esrc import Esrc
from handshape.classification.open_set import normalize_rows


def test_the_differentiable_residuals_are_those_of_esrc():
    torch = pytest.importorskip("torch", reason="the recipes' dependencies are not installed")
    from recipes.pose.prototypes import compute_residuals

    rng, parameters = np.random.default_rng(0), CLASSIFIER_PARAMETERS
    prototypes, queries = (normalize_rows(rng.normal(size=shape)).astype(np.float32) for shape in ((6, 4, 16), (5, 16)))
    esrc = Esrc(parameters.gamma, parameters.lambda_, parameters.ridge)
    esrc.fit(prototypes.reshape(-1, 16), np.repeat(range(6), 4).tolist())
    residuals = compute_residuals(torch.from_numpy(prototypes), torch.from_numpy(queries))
    np.testing.assert_allclose(residuals.numpy(), esrc.compute_residuals(queries), atol=1e-4)
