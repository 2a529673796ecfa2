"""The Muon optimizer (Jordan et al., 2024).

PyTorch's implementation rejects convolutions, and computes in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

NEWTON_SCHULZ_COEFFICIENTS, NEWTON_SCHULZ_STEP_COUNT = (3.4445, -4.775, 2.0315), 4


def _orthogonalize(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonalize(matrix.T).T
    matrix, (a, b, c) = matrix / (matrix.norm() + 1e-9), NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(NEWTON_SCHULZ_STEP_COUNT):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalized Nesterov momentum of hidden layers' weights.

    With `matches_adamw`, each update is scaled by the weight's size, so that `lr` has the same meaning as for AdamW.
    """

    def __init__(
        self, parameters: Iterable[Tensor], lr: float, momentum: float, weight_decay: float, matches_adamw: bool
    ) -> None:
        super().__init__(parameters, {"lr": lr})
        self._momentum, self._weight_decay, self._matches_adamw = momentum, weight_decay, matches_adamw

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                gradient = parameter.grad.flatten(1)
                average = self.state[parameter].setdefault("momentum", torch.zeros_like(gradient))
                update = _orthogonalize(gradient.lerp(average.lerp_(gradient, 1 - self._momentum), self._momentum))
                scale = 0.25 * max(update.shape) ** 0.5 if self._matches_adamw else 1
                parameter.mul_(1 - self._weight_decay * group["lr"])
                parameter.sub_(update.reshape(parameter.shape), alpha=scale * group["lr"])
