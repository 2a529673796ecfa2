"""Training losses. Each function returns its weighted terms by name."""

import torch
from torch import Tensor
from torch.nn import functional

from handshape.networks.crops import APPEARANCE_CROP_SIZE, SEGMENTER_CROP_SIZE
from handshape.networks.segmenter import MAX_OCCLUDED_FRACTION
from recipes.datasets.segmenter import HAND_SIZE_PIXELS
from recipes.networks.appearance import AppearanceNetwork
from recipes.networks.architectures import DetectorNetwork, SegmenterNetwork, SilhouetteUNet

Batch = dict[str, Tensor]


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-3)


def compute_detector_loss(detector: DetectorNetwork, batch: Batch) -> dict[str, Tensor]:
    maps = detector(batch["image"]).unflatten(1, (3, 4))
    logits, heatmaps = maps[:, :, 0], batch["heatmaps"]
    cell_weights = torch.maximum(batch["negative_weights"], (heatmaps > 0.1).float())
    # Quality focal loss: cells with a small error are downweighted.
    focal_weights = (logits.sigmoid() - heatmaps).abs() + 0.02
    errors = (
        functional.binary_cross_entropy_with_logits(logits, heatmaps, reduction="none") * focal_weights * cell_weights
    )
    # Both hand channels regress each hand's box, so that a handedness error does not affect the box.
    any_hand = heatmaps[:, :2].amax(1, keepdim=True)
    other_is_nearer = (heatmaps[:, :2] < 0.05).unsqueeze(2)
    boxes = torch.where(other_is_nearer, batch["boxes"][:, :2].flip(1), batch["boxes"][:, :2])
    boxes = torch.cat([boxes, batch["boxes"][:, 2:]], 1)
    box_weights = torch.cat(
        [torch.where(heatmaps[:, :2] < 0.05, 0.3 * any_hand, heatmaps[:, :2]), 0.4 * heatmaps[:, 2:]], 1
    )
    absolute_errors = (maps[:, :, 1:] - boxes).abs()
    offsets = absolute_errors[:, :, :2].sum(2) / boxes[:, :, 2].exp().clamp(min=1.5)
    return {
        "heatmap": (errors[:, :2].sum() + 0.4 * errors[:, 2].sum()) / len(maps) / 1.5,
        "box": 1.5 * _weighted_mean(offsets + absolute_errors[:, :, 2], box_weights * (box_weights > 0.05)),
    }


def _compute_joint_loss(logits: Tensor, joints: Tensor, present: Tensor) -> Tensor:
    """Return the cross-entropy between `logits` (N, 21, G, G) and Gaussians at `joints` (N, 21, 2)."""
    grid_size = logits.shape[-1]
    positions = (joints + 0.5) * grid_size / SEGMENTER_CROP_SIZE - 0.5
    gaussians = (-((torch.arange(grid_size) - positions[..., None]) ** 2) / 0.6).softmax(-1)
    log_maps = logits.flatten(2).log_softmax(-1).unflatten(2, (grid_size, grid_size))
    errors = -((log_maps * gaussians[:, :, 0, None, :]).sum(-1) * gaussians[:, :, 1]).sum(-1)
    return _weighted_mean(errors, present[:, None] * ((positions > -1) & (positions < grid_size)).all(-1))


def compute_segmenter_loss(segmenter: SegmenterNetwork, batch: Batch) -> dict[str, Tensor]:
    maps, summary = segmenter.extract_features(batch["image"])
    masks, pose = segmenter.apply_heads(maps, summary)
    joints, present = batch["joints"].float(), batch["present"].float()
    low, high = joints.amin(1), joints.amax(1)
    center = ((low + high) / 2 - (SEGMENTER_CROP_SIZE - 1) / 2) / HAND_SIZE_PIXELS
    size = (high - low).amax(1, keepdim=True).clamp(min=1)
    axis = (joints[:, [5, 9, 13]].mean(1) - joints[:, 0]) / size
    target_pose = torch.cat([center, (size / HAND_SIZE_PIXELS).log(), axis], 1)
    # Upweight crops with a large error, or the regression would be biased towards a zero correction.
    absolute_errors, crop_error = (pose[:, 2:7] - target_pose).abs(), target_pose[:, :3].norm(dim=1)
    target_masks = batch["masks"].permute(0, 3, 1, 2).contiguous() / 255
    cross_entropy = functional.binary_cross_entropy_with_logits
    occlusion = (batch["occluded_fraction"].float() / MAX_OCCLUDED_FRACTION).clamp(0, 1)
    return {
        "masks": 3
        * (cross_entropy(masks.contiguous(), target_masks[:, :2], reduction="none") * target_masks[:, 2:]).mean(),
        "joints": 0.5 * _compute_joint_loss(segmenter.joints(maps).contiguous(), joints, present),
        "present": 1.5 * cross_entropy(pose[:, 0], present),
        "handedness": 0.7
        * _weighted_mean(cross_entropy(pose[:, 1], batch["is_right"].float(), reduction="none"), present),
        "pose": _weighted_mean(
            absolute_errors @ torch.tensor([2.0, 2, 2.5, 1, 1]), present * (0.3 + 5 * crop_error.clamp(max=0.45))
        ),
        "occlusion": 2 * _weighted_mean(cross_entropy(pose[:, 7], occlusion, reduction="none"), present),
    }


def compute_appearance_loss(network: AppearanceNetwork, batch: Batch) -> dict[str, Tensor]:
    features, shape = network.extract_features(batch["image"]), batch["shape"]
    cosines = functional.normalize(features) @ functional.normalize(network.shapes.weight).T
    class_losses = functional.cross_entropy(
        16 * cosines + batch["log_priors"], shape.clamp(min=0), reduction="none", label_smoothing=0.03
    )
    absolute_errors = 0.1 * network.joints(features).unflatten(1, (21, 2)) - (
        batch["joints"].float() / APPEARANCE_CROP_SIZE - 0.5
    )
    return {"shape": _weighted_mean(class_losses, shape >= 0), "joints": 20 * absolute_errors.norm(dim=2).mean()}


def compute_silhouette_loss(network: SilhouetteUNet, batch: Batch) -> dict[str, Tensor]:
    logits, masks = network(batch["image"], batch["prior"])[:, 0], batch["mask"]
    errors = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
    probabilities = logits.sigmoid()
    dice = 2 * (probabilities * masks).sum((1, 2)) / ((probabilities + masks).sum((1, 2)) + 1)
    return {"mask": 5 * (errors * batch["weights"]).mean(), "dice": 1 - dice.mean()}
