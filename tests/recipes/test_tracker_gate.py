from dataclasses import replace

import numpy as np

from handshape.config.tracker_model import GateFeatures, load_tracker_model
from recipes.calibration.tracker_gate import fit_perceptron


def test_the_tracker_evaluates_a_fitted_gate_as_it_was_fitted():
    features = np.random.default_rng(0).normal(3, 1, (400, len(GateFeatures._fields)))
    targets = features[:, 0] - features[:, 5] > 0.5
    model = replace(load_tracker_model(), gate_weights=fit_perceptron(features, targets, np.ones(len(features))))
    is_accepted = [model.gate_candidate(GateFeatures(*row)) > 0.5 for row in features]
    assert np.mean(is_accepted == targets) > 0.95
