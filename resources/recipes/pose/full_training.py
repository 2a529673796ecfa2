"""Trains the full network's head on the frozen backbone's cached features."""

import logging

import torch
from torch import Tensor

from recipes.pose.backbones import LandmarkBackbone
from recipes.pose.network import DescriptorReadout, FullHead, PoseOutput
from recipes.pose.objectives import compute_descriptor_loss, compute_pose_loss, format_validation
from recipes.pose.targets import TrainingSet, compute_directions, perturb_directions

logger = logging.getLogger(__name__)

BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 384, 5e-3, 0.1
CHUNK_SIZE = 4096


class _CachedInputs:
    """The head's inputs for each of `samples`."""

    def __init__(self, samples: TrainingSet) -> None:
        self._pooled, self._appearance = (samples.get_field(name).float() for name in ("pooled", "appearance"))
        self._regions = samples.get_field("region")
        self._directions = compute_directions(samples.get_field("angle") + self._regions[:, 3])

    def run_head(self, head: FullHead, indices: Tensor) -> tuple[PoseOutput, list[Tensor]]:
        """Return the result of `head.run_branches`, with the keypoints in the samples' own frame."""
        directions = perturb_directions(self._directions[indices]) if head.training else self._directions[indices]
        output, descriptors = head.run_branches(self._pooled[indices], directions, self._appearance[indices])
        (x, y, z), (left, top, size, angle) = output.keypoints.unbind(2), self._regions[indices].T[..., None]
        cos, sin = size * angle.cos(), size * angle.sin()
        keypoints = torch.stack([left + cos * x - sin * y, top + sin * x + cos * y, size * z], 2)
        return output._replace(keypoints=keypoints), descriptors

    @torch.no_grad()
    def predict(self, head: FullHead) -> PoseOutput:
        chunks = [self.run_head(head, indices)[0] for indices in torch.arange(len(self._pooled)).split(CHUNK_SIZE)]
        return PoseOutput(*map(torch.cat, zip(*chunks, strict=True)))


def _fit_head(
    head: FullHead, readout: DescriptorReadout, samples: TrainingSet, inputs: _CachedInputs, step_count: int
) -> PoseOutput:
    """Train `head` and `readout` in place, and return the output for every sample."""
    optimizer = torch.optim.AdamW([*head.parameters(), *readout.parameters()], weight_decay=WEIGHT_DECAY, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, step_count + 1, pct_start=0.1)
    weights = samples.targets.class_weights[samples.training_indices] + 0.05
    for indices in samples.training_indices[torch.multinomial(weights, step_count * BATCH_SIZE, True)].split(
        BATCH_SIZE
    ):
        (output, descriptors), targets = inputs.run_head(head, indices), samples.targets.select(indices)
        loss = compute_pose_loss(output, readout, targets)
        optimizer.zero_grad()
        sum((compute_descriptor_loss(descriptor, readout, targets) for descriptor in descriptors), loss).backward()
        optimizer.step()
        scheduler.step()
    output = inputs.predict(head.eval())
    validation_output = PoseOutput(*(field[samples.validation_indices] for field in output))
    logger.info("pose: %s", format_validation(validation_output, readout, samples))
    return output


def train_full_head(
    backbone: LandmarkBackbone, readout: DescriptorReadout, samples: TrainingSet, step_count: int
) -> tuple[FullHead, PoseOutput]:
    """Return the trained head, and its output for every sample. Train `readout`, and relabel `samples`, in place.

    The weak labels are resolved by a head that has never seen them, so that a wrong label cannot confirm itself.
    """
    inputs, count = _CachedInputs(samples), samples.clean_count
    output = _fit_head(FullHead(backbone), readout, samples, inputs, step_count // 3 + 1)
    samples.relabel(readout.compute_logits(output.descriptor[:count]).detach(), output.scores[:count, 1].sigmoid())
    head = FullHead(backbone)
    return head, _fit_head(head, readout, samples, inputs, step_count)
