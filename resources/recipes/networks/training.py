"""A resumable training loop for one or two CPU cores."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from recipes.networks.checkpoints import load_checkpoint, save_checkpoint
from recipes.networks.losses import Batch
from recipes.networks.muon import Muon

logger = logging.getLogger(__name__)

BATCH_SIZE = 64
CHECKPOINT_INTERVAL = 500  # steps
ADAM_LEARNING_RATE, MUON_LEARNING_RATE = 3e-3, 0.012
WARMUP_STEP_COUNT = 60


def collate(examples: list[Any]) -> Batch:
    """Stack dataclass `examples` into one tensor per field."""
    names = [field.name for field in fields(examples[0])]
    return {name: torch.from_numpy(np.array([getattr(example, name) for example in examples])) for name in names}


def _create_optimizers(network: nn.Module) -> tuple[torch.optim.Optimizer, torch.optim.Optimizer]:
    """Return Muon for the dense weights of the hidden layers, which have no bias, and AdamW for the rest."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is None]
    matrices = [layer.weight for layer in layers if layer.weight.shape[1] > 1]
    others = [weight for weight in network.parameters() if weight.requires_grad and weight not in set(matrices)]
    muon = Muon(matrices, MUON_LEARNING_RATE, momentum=0.92, weight_decay=0.03, matches_adamw=False)
    return muon, torch.optim.AdamW(others, ADAM_LEARNING_RATE, betas=(0.9, 0.99), fused=True)


def train_network(
    network: nn.Module,
    dataset: Callable[[np.random.Generator], Any],
    loss: Callable[[Any, Batch], dict[str, Tensor]],
    step_count: int,
    checkpoint: Path,
    stop_fraction: float = 1.0,
) -> None:
    """Train to `stop_fraction` of `step_count` batches. `checkpoint` stores a moving average of the weights."""
    completed_steps = load_checkpoint(network, checkpoint) if checkpoint.exists() else 0
    network.to(memory_format=torch.channels_last).train()
    averaged, optimizers = deepcopy(network), _create_optimizers(network)
    pairs = list(zip(averaged.state_dict().values(), network.state_dict().values(), strict=True))
    rng, last_step = np.random.default_rng(completed_steps), math.ceil(stop_fraction * step_count)
    history: dict[str, list[float]] = defaultdict(list)
    for step in range(completed_steps + 1, last_step + 1):
        schedule = min((step - completed_steps) / WARMUP_STEP_COUNT, 1, 0.02 + 1.4 * (1 - step / step_count))
        terms = loss(network, collate([dataset(rng) for _ in range(BATCH_SIZE)]))
        network.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = optimizer.defaults["lr"] * schedule
            optimizer.step()
        for average, latest in pairs:
            if average.is_floating_point():
                average.lerp_(latest, max(0.01, 1 / (step - completed_steps)))
        for name, value in terms.items():
            history[name].append(value.item())
        if step % CHECKPOINT_INTERVAL == 0 or step == last_step:
            save_checkpoint(averaged, step, checkpoint)
            report = ", ".join(f"{name} {np.mean(values):.3f}" for name, values in history.items())
            logger.info("%s, step %d of %d: %s", checkpoint.stem, step, step_count, report)
            history.clear()
