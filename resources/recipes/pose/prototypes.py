"""Learns ESRC's prototypes, so that its residuals reproduce the training readout's logits.

Fitted to the labels instead, they overfit the training signers. Blends of two descriptors stand for ambiguous hands.
"""

import numpy as np
import torch
from scipy.cluster.vq import kmeans2
from torch import Tensor
from torch.nn import functional

from handshape.classification.classifier import CLASSIFIER_PARAMETERS
from recipes.pose.network import LOGIT_SCALE
from recipes.pose.targets import Targets

PROTOTYPES_PER_CLASS = 4
GAMMA, LAMBDA, RIDGE = CLASSIFIER_PARAMETERS.gamma, CLASSIFIER_PARAMETERS.lambda_, CLASSIFIER_PARAMETERS.ridge
READOUT_PULL = 1.0  # of the initial prototypes towards the direction that training gave their class
DISTILLATION_TEMPERATURE = 1.5
DRIFT_PENALTY = 0.3  # keeps the prototypes near real descriptors, which a user's examples must be comparable with
BATCH_SIZE, LEARNING_RATE = 1024, 6e-3


def compute_residuals(prototypes: Tensor, descriptors: Tensor) -> Tensor:
    """Return a differentiable `Esrc.compute_residuals` (N, C), for `prototypes` (C, K, D) of unit length."""
    class_count, count, size = prototypes.shape
    gram = prototypes @ prototypes.mT
    coders = torch.linalg.solve(2 * (LAMBDA - GAMMA) * gram + RIDGE * torch.eye(count), prototypes)
    coupling = 1 + 2 * GAMMA + 2 * LAMBDA * (class_count - 2)
    system = torch.eye(size) + coupling * prototypes.flatten(0, 1).T @ coders.flatten(0, 1)
    codes = (descriptors @ torch.linalg.solve(system, coders.flatten(0, 1).T)).view(-1, class_count, count)
    projections = (descriptors @ prototypes.flatten(0, 1).T).view(-1, class_count, count)
    return 1 + (codes * (torch.einsum("nck,ckj->ncj", codes, gram) - 2 * projections)).sum(2)


def _cluster_classes(descriptors: Tensor, targets: Targets, directions: Tensor) -> Tensor:
    centers = []
    for index, direction in enumerate(functional.normalize(directions)):
        scores = targets.probabilities[:, index] * targets.class_weights * (descriptors @ direction)
        members = descriptors[scores.topk(max(2 * PROTOTYPES_PER_CLASS, int(0.7 * (scores > 0.1).sum()))).indices]
        clusters = kmeans2(members.numpy(), PROTOTYPES_PER_CLASS, minit="++", rng=0)[0]
        centers.append(torch.from_numpy(clusters) + READOUT_PULL * direction)
    return functional.normalize(torch.stack(centers), dim=2)


def learn_prototypes(
    descriptors: Tensor, targets: Targets, directions: Tensor, step_count: int
) -> tuple[np.ndarray, float]:
    """Return the prototypes (CLASS_COUNT * PROTOTYPES_PER_CLASS, D) and their residuals' inverse temperature."""
    initial = _cluster_classes(descriptors, targets, directions)
    prototypes, log_scale = initial.clone().requires_grad_(), torch.tensor(4.0, requires_grad=True)
    optimizer = torch.optim.Adam([{"params": [prototypes]}, {"params": [log_scale], "lr": 0.03}], LEARNING_RATE)
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.01, step_count)
    for _ in range(step_count):
        first, second = descriptors[torch.randint(len(descriptors), (2, BATCH_SIZE))]
        queries = functional.normalize(first + torch.rand(BATCH_SIZE, 1) ** 2 * second)
        unit = functional.normalize(prototypes, dim=2)
        expected, logits = (
            (values / DISTILLATION_TEMPERATURE).log_softmax(1)
            for values in (
                LOGIT_SCALE * queries @ functional.normalize(directions).T,
                -log_scale.exp() * compute_residuals(unit, queries),
            )
        )
        loss = DISTILLATION_TEMPERATURE**2 * functional.kl_div(logits, expected, reduction="batchmean", log_target=True)
        optimizer.zero_grad()
        (loss + DRIFT_PENALTY * (1 - (unit * initial).sum(2)).mean()).backward()
        optimizer.step()
        scheduler.step()
    return functional.normalize(prototypes.detach(), dim=2).flatten(0, 1).numpy(), log_scale.exp().item()
