"""The cached samples with their training targets. Real samples are relabelled as the head learns."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from recipes.pose.classes import CLASS_COUNT, NO_SHAPE_INDEX
from recipes.pose.real_crops import WEAK_LABEL_ODDS
from recipes.pose.records import Source

NO_SHAPE_FREQUENCY = 0.05
DIRECTION_NOISE, DIRECTION_DROPOUT = 0.15, 0.15
NEIGHBOR_WEIGHT = 0.5  # of the adjacent samples of a sequence, when probabilities are smoothed
TEMPERATURE = 1.25  # the head is overconfident on the samples that it trains on


class Targets(NamedTuple):
    """Targets with a row for each sample.

    `log_priors` are the class frequencies in the sample's source, which the loss factors out. `candidates` are the
    classes that its label allows. `presence` is the probability of a hand: the tracker's boxes include false positives.
    """

    probabilities: Tensor
    class_weights: Tensor
    log_priors: Tensor
    candidates: Tensor
    keypoints: Tensor
    keypoint_weights: Tensor
    presence: Tensor

    def select(self, indices: Tensor) -> "Targets":
        return Targets(*(field[indices] for field in self))


def compute_log_priors(counts: Tensor) -> Tensor:
    """Return log class frequencies from `counts` (..., CLASS_COUNT), floored so that no class is ruled out."""
    return (counts / counts.mean(-1, keepdim=True).clamp(min=1e-9) + 0.04).log()


def compute_directions(angles: Tensor) -> Tensor:
    return torch.stack([angles.sin(), angles.cos()], 1)


def perturb_directions(directions: Tensor) -> Tensor:
    noisy = functional.normalize(directions + DIRECTION_NOISE * torch.randn_like(directions))
    return noisy * (torch.rand(len(directions), 1) > DIRECTION_DROPOUT)


def _stack_field(records: list[np.void], name: str) -> Tensor:
    return torch.from_numpy(np.array([record[name] for record in records]))


class TrainingSet:
    """`SAMPLE_RECORD` rows: first one `clean` sample of each real hand, in order, then the `augmented` ones."""

    def __init__(
        self,
        clean: list[np.void],
        augmented: list[np.void],
        real: list[np.void],
        landmarks: np.ndarray,
        frequencies: np.ndarray,
    ) -> None:
        self._samples, self.clean_count = clean + augmented, len(clean)
        self._real_indices = _stack_field(self._samples, "real_index")
        self.is_real = self._real_indices >= 0
        # The labels of the real record behind each sample. They are meaningless for renders.
        self.real = {
            name: _stack_field(real, name)[self._real_indices]
            for name in ("source", "candidates", "label_odds", "weight", "sequence")
        }
        self._real_count = len(real)
        self.training_indices = torch.nonzero(~self.is_real | (self.real["weight"] > 0))[:, 0]
        is_held_out_stroke = self.is_real & (self.real["weight"] == 0) & (self.real["label_odds"] == WEAK_LABEL_ODDS)
        self.validation_indices = torch.nonzero(is_held_out_stroke)[:, 0]
        self.directions = compute_directions(self.get_field("angle"))
        self.groups = torch.where(self.is_real, self.real["source"], len(Source) + self.get_field("is_spelled").long())
        lexical = torch.tensor(frequencies, dtype=torch.float32)
        lexical[NO_SHAPE_INDEX] = NO_SHAPE_FREQUENCY
        self.lexical_log_priors = compute_log_priors(lexical)
        has_keypoints = ~self.is_real | torch.from_numpy(landmarks["is_confident"].copy())[self._real_indices]
        classes = functional.one_hot(self.get_field("class_index").clamp(min=0), CLASS_COUNT).bool()
        candidates = torch.where(self.is_real[:, None], self.real["candidates"], classes)
        self._initial = self.targets = self._add_priors(
            Targets(
                functional.normalize(candidates.float(), 1),
                (~self.is_real | (self.groups == Source.LABELED_PHOTO)).float(),
                torch.empty(0),
                candidates,
                self.get_field("keypoints"),
                has_keypoints.float(),
                torch.where(has_keypoints, 1, 0.5) * (self.groups != Source.BACKGROUND),
            )
        )

    def get_field(self, name: str, indices: Tensor | None = None) -> Tensor:
        return _stack_field(self._samples if indices is None else [self._samples[i] for i in indices.tolist()], name)

    def _add_priors(self, targets: Targets) -> Targets:
        weighted = (targets.probabilities * targets.class_weights[:, None])[self.training_indices]
        counts = torch.zeros(len(Source) + 2, CLASS_COUNT).index_add(0, self.groups[self.training_indices], weighted)
        return targets._replace(log_priors=compute_log_priors(counts)[self.groups])

    def relabel(self, logits: Tensor, presence: Tensor) -> None:
        """Set each real sample's target to its class posterior, given its label and the clean samples' `logits`."""
        clean = {name: field[: self.clean_count] for name, field in self.real.items()}
        probabilities = (logits / TEMPERATURE + 0.7 * self.lexical_log_priors).softmax(1)
        smoothed = probabilities.clone()
        for shift in (1, -1):
            is_neighbor = (clean["sequence"].roll(shift) == clean["sequence"]) & (clean["sequence"] >= 0)
            smoothed += NEIGHBOR_WEIGHT * is_neighbor[:, None] * probabilities.roll(shift, 0)
        posterior = functional.normalize(
            smoothed * torch.where(clean["candidates"], clean["label_odds"][:, None], 1), 1
        )
        weights = torch.where(clean["label_odds"] > 1, 1, 0.6 * posterior.amax(1))
        clean_indices = torch.zeros(self._real_count, dtype=torch.long)
        clean_indices[self._real_indices[: self.clean_count]] = torch.arange(self.clean_count)
        origins, initial = clean_indices[self._real_indices], self._initial
        presence = torch.where(initial.presence == 0.5, presence[origins], initial.presence)
        self.targets = self._add_priors(
            initial._replace(
                probabilities=torch.where(self.is_real[:, None], posterior[origins], initial.probabilities),
                class_weights=torch.where(self.is_real, weights[origins] * presence, 1),
                presence=presence,
            )
        )
