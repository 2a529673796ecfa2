"""Saves and loads a network's weights with its step count, in safetensors files."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from handshape.storage.files import atomic_write


def load_checkpoint(network: nn.Module, path: Path) -> int:
    """Load the weights at `path` into `network`, and return the number of completed steps."""
    state = load_file(path)
    step_count = int(state.pop("steps"))
    network.load_state_dict(state)
    return step_count


def save_checkpoint(network: nn.Module, step_count: int, path: Path) -> None:
    state = {name: value.contiguous() for name, value in network.state_dict().items()}
    with atomic_write(path) as temporary_path:
        save_file(state | {"steps": torch.tensor(step_count)}, temporary_path)
