"""Distils the full pose network into the live one, by fine-tuning MediaPipe's lite backbone."""

import logging
from pathlib import Path

import torch
from torch import Tensor

from recipes.networks.architectures import Standardize
from recipes.networks.checkpoints import load_checkpoint, save_checkpoint
from recipes.networks.muon import Muon
from recipes.pose.backbones import LandmarkBackbone
from recipes.pose.network import DescriptorReadout, LiveHead, PoseNetwork, PoseOutput
from recipes.pose.objectives import compute_descriptor_loss, compute_pose_loss, format_validation
from recipes.pose.targets import TrainingSet, perturb_directions

logger = logging.getLogger(__name__)

WIDTH, BATCH_SIZE, LEARNING_RATE, FROZEN_LAYER_COUNT = 256, 96, 2e-3, 8
DESCRIPTOR_MATCH_WEIGHT = 6.0
WARMUP_STEP_COUNT, DECAY_FRACTION, REPORT_COUNT = 60, 0.7, 12
CALIBRATION_COUNT = 128


def _load_images(samples: TrainingSet, indices: Tensor) -> Tensor:
    return Standardize()(samples.get_field("image", indices))


def _create_optimizers(network: PoseNetwork) -> list[torch.optim.Optimizer]:
    """Return Muon for the dense weights of the hidden layers, and AdamW for the rest."""
    trainable = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    matrices = [
        trainable.pop(name)
        for name, parameter in list(trainable.items())
        if parameter.ndim > 1 and parameter.shape[1] > 1 and name != "head.predict.weight"
    ]
    return [
        Muon(matrices, LEARNING_RATE, momentum=0.9, weight_decay=0, matches_adamw=True),
        torch.optim.AdamW(list(trainable.values()), LEARNING_RATE, (0.9, 0.99), weight_decay=0),
    ]


@torch.no_grad()
def _validate(network: PoseNetwork, readout: DescriptorReadout, samples: TrainingSet) -> str:
    network.eval()
    chunks = samples.validation_indices.split(BATCH_SIZE)
    outputs = [network(_load_images(samples, indices), samples.directions[indices]) for indices in chunks]
    network.train()
    return format_validation(PoseOutput(*map(torch.cat, zip(*outputs, strict=True))), readout, samples)


def train_live_network(
    backbone: LandmarkBackbone,
    readout: DescriptorReadout,
    samples: TrainingSet,
    teacher: PoseOutput,
    step_count: int,
    checkpoint: Path,
) -> PoseNetwork:
    """Return the network, ready for export. Matching the `teacher`'s descriptors lets one dictionary serve both."""
    pool = samples.training_indices
    images = _load_images(samples, pool[:: len(pool) // CALIBRATION_COUNT + 1])
    backbone.adapt_to_standardized_input()
    backbone.equalize_channels(images)
    backbone.make_trainable(images, FROZEN_LAYER_COUNT)
    network = PoseNetwork(backbone, LiveHead(backbone(images[:2]), WIDTH)).to(memory_format=torch.channels_last)
    readout.requires_grad_(False)
    is_unlabeled = samples.targets.keypoint_weights == 0
    all_targets = samples.targets._replace(
        keypoints=torch.where(is_unlabeled[:, None, None], teacher.keypoints, samples.targets.keypoints),
        keypoint_weights=torch.where(is_unlabeled, 0.4 * samples.targets.presence, 1),
    )
    optimizers = _create_optimizers(network)
    first_step = load_checkpoint(network, checkpoint) if checkpoint.exists() else 0
    order = torch.cat([pool[torch.randperm(len(pool))] for _ in range(step_count * BATCH_SIZE // len(pool) + 1)])
    for step, indices in zip(range(first_step + 1, step_count + 1), order.split(BATCH_SIZE), strict=False):
        output = network(_load_images(samples, indices), perturb_directions(samples.directions[indices]))
        targets, similarity = all_targets.select(indices), (output.descriptor * teacher.descriptor[indices]).sum(1)
        loss = compute_pose_loss(output, readout, targets) + compute_descriptor_loss(
            output.descriptor, readout, targets
        )
        (loss - DESCRIPTOR_MATCH_WEIGHT * (similarity * targets.presence).mean()).backward()
        schedule = min(
            (step - first_step) / WARMUP_STEP_COUNT, 1, (step_count + 1 - step) / step_count / DECAY_FRACTION
        )
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = LEARNING_RATE * schedule
            optimizer.step()
            optimizer.zero_grad()
        if REPORT_COUNT * step // step_count > REPORT_COUNT * (step - 1) // step_count:
            logger.info("pose-live, step %d of %d: %s", step, step_count, _validate(network, readout, samples))
            save_checkpoint(network, step, checkpoint)
    network.eval()
    backbone.fold_batch_normalization()
    backbone.equalize_channels(images)
    backbone.round_weights(images)
    return network
