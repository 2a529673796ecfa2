"""The pose networks' losses, and their validation on the held-out signer."""

import torch
from torch import Tensor
from torch.nn import functional

from recipes.pose.network import DescriptorReadout, PoseOutput, compute_keypoint_distances
from recipes.pose.targets import Targets, TrainingSet

KEYPOINT_LOSS_WEIGHT, DISTANCE_LOSS_WEIGHT, SCORE_LOSS_WEIGHT = 30.0, 5.0, 0.8


def compute_descriptor_loss(descriptors: Tensor, readout: DescriptorReadout, targets: Targets) -> Tensor:
    logits = readout.compute_logits(descriptors) + targets.log_priors
    class_loss = functional.cross_entropy(logits, targets.probabilities, reduction="none") * targets.class_weights
    distance_errors = 2 * readout.distances(descriptors) - compute_keypoint_distances(targets.keypoints)
    return (class_loss + DISTANCE_LOSS_WEIGHT * distance_errors.abs().mean(1) * targets.keypoint_weights).mean()


def compute_pose_loss(output: PoseOutput, readout: DescriptorReadout, targets: Targets) -> Tensor:
    """Return the loss of the keypoints and the scores."""
    errors = output.keypoints - targets.keypoints
    keypoint_loss = (errors[..., :2].square().sum(2) + 1e-4).sqrt().mean(1) + 0.3 * errors[..., 2].abs().mean(1)
    logits = readout.compute_logits(output.descriptor) + targets.log_priors
    is_correct = targets.candidates.gather(1, logits.argmax(1, keepdim=True))[:, 0]
    score_loss = functional.binary_cross_entropy_with_logits(
        output.scores,
        torch.stack([is_correct, targets.presence > 0.5], 1).float(),
        torch.stack([targets.candidates.any(1), abs(targets.presence - 0.5) > 0.4], 1).float(),
    )
    return KEYPOINT_LOSS_WEIGHT * (keypoint_loss * targets.keypoint_weights).mean() + SCORE_LOSS_WEIGHT * score_loss


@torch.no_grad()
def format_validation(output: PoseOutput, readout: DescriptorReadout, samples: TrainingSet) -> str:
    """Return the accuracy of strokes, and of keypoints, given the `output` at `samples.validation_indices`."""
    indices, targets = samples.validation_indices, samples.targets.select(samples.validation_indices)
    if not len(indices):
        return "no held-out strokes"
    membership = functional.one_hot(samples.real["sequence"][indices].unique(return_inverse=True)[1]).T.float()
    probabilities = (readout.compute_logits(output.descriptor) + samples.lexical_log_priors).softmax(1)
    hits = (membership @ targets.candidates.float() > 0).gather(1, (membership @ probabilities).topk(3).indices)
    errors = (output.keypoints - targets.keypoints)[targets.keypoint_weights > 0, :, :2].norm(dim=2)
    rates = hits[:, 0], hits.any(1), errors < 0.1
    return "top-1 {:.1%}, top-3 {:.1%}, keypoints {:.1%}".format(*(rate.float().mean() for rate in rates))
