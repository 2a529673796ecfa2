"""The two pose networks: a pretrained backbone, and a head that gives keypoints and a descriptor."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from handshape.networks.embedder import DESCRIPTOR_SIZE
from recipes.networks.architectures import make_conv_block
from recipes.pose.backbones import BackboneFeatures, LandmarkBackbone
from recipes.pose.classes import CLASS_COUNT
from recipes.pose.samples import FULL_INPUT, POOLED_SIZE

DISTANCE_COUNT = 21 * 20 // 2
LOGIT_SCALE = 16.0
BRANCH_WIDTH = 256
BRANCH_WEIGHTS = torch.tensor([0.4, 0.4, 0.2])  # of the landmarks, the pooled features and the appearance vector
BRANCH_INPUT_NOISE = 2.0  # the width of uniform noise, in standard deviations of each feature
KEYPOINT_PAIRS = torch.eye(21)[torch.triu_indices(21, 21, 1)].diff(dim=0)[0]  # (210, 21), each row a difference
KEYPOINT_SCALE, CORRECTION_SCALE = 0.25, 0.03  # box sizes per unit of the last layer
WORLD_SCALE = 10.0  # decimetres per metre
CROP_CENTER = torch.tensor([0.5, 0.5, 0])


class PoseOutput(NamedTuple):
    """`descriptor` (N, 128) has unit length. `keypoints` (N, 21, 3) are in box sizes, in the upright crop's frame.

    `scores` (N, 2) are two logits: that the most probable class is correct, and that the crop shows a hand.
    """

    descriptor: Tensor
    keypoints: Tensor
    scores: Tensor


def compute_keypoint_distances(keypoints: Tensor) -> Tensor:
    """Return the pairwise distances (N, 210) of keypoints (N, 21, 3) in palm lengths, less their typical value."""
    palm_length = (keypoints[:, 5::4] - keypoints[:, :1]).norm(dim=2).mean(1, keepdim=True)
    return (keypoints.transpose(1, 2) @ KEYPOINT_PAIRS.T).square().sum(1).sqrt() / (palm_length + 0.02) - 0.6


def _build_linear(in_features: int, out_features: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(in_features, out_features, bias=False), nn.BatchNorm1d(out_features), nn.ReLU())


class LiveHead(nn.Module):
    """Maps backbone features shaped like `example`, and the sine and cosine (N, 2) of the crop's rotation."""

    def __init__(self, example: BackboneFeatures, width: int) -> None:
        super().__init__()
        fine, coarse, pooled = (features.shape[1] for features in example)
        self.reduce_fine = nn.Sequential(make_conv_block(fine, 48, kernel_size=1), make_conv_block(48, 32, stride=2))
        self.reduce_coarse = make_conv_block(coarse, 48, kernel_size=1)
        self.summarize = _build_linear(pooled + (32 + 48) * example.coarse.shape[2] ** 2, width)
        self.refine = _build_linear(width, width)
        self.predict = nn.Linear(width + pooled, 63 + 2)
        self.encode_pose = _build_linear(63 + 2, 192)
        self.describe = _build_linear(width + 192, DESCRIPTOR_SIZE)[:2]
        self.describe[1].requires_grad_(False)
        self.dropout = nn.Dropout(0.12)
        self.predict.weight.data *= 0.3

    def forward(self, features: BackboneFeatures, directions: Tensor) -> PoseOutput:
        pooled = features.pooled.flatten(1)
        maps = self.reduce_fine(features.fine).flatten(1), self.reduce_coarse(features.coarse).flatten(1)
        hidden = self.summarize(torch.cat([pooled, *maps], 1))
        hidden = hidden + self.refine(hidden)
        keypoints, scores = self.predict(torch.cat([hidden, pooled], 1)).split([63, 2], 1)
        pose = self.encode_pose(torch.cat([keypoints.detach(), 0.7 * directions], 1))
        descriptor = functional.normalize(self.describe(self.dropout(torch.cat([hidden, pose], 1))))
        return PoseOutput(descriptor, KEYPOINT_SCALE * keypoints.reshape(-1, 21, 3), scores)


class _Branch(nn.Module):
    """A small, strongly regularized network from one feature vector and the crop's direction to a unit descriptor."""

    def __init__(self, input_size: int) -> None:
        super().__init__()
        self.standardize = nn.BatchNorm1d(input_size, affine=False, eps=1e-3)
        self.layers = nn.Sequential(
            _build_linear(input_size + 2, BRANCH_WIDTH),
            nn.Dropout(0.1),
            _build_linear(BRANCH_WIDTH, BRANCH_WIDTH),
            nn.Linear(BRANCH_WIDTH, DESCRIPTOR_SIZE),
        )

    def forward(self, features: Tensor, directions: Tensor) -> Tensor:
        features = self.standardize(features)
        if self.training:
            features = features + BRANCH_INPUT_NOISE * (torch.rand_like(features) - 0.5)
        return functional.normalize(self.layers(torch.cat([features, 3 * directions], 1)))


class FullHead(nn.Module):
    """Maps the frozen `backbone`'s pooled features, the crop's direction and the appearance vector (N, 128).

    The keypoints are the published network's, with a learned correction. The descriptor is the mean of three branches.
    Few signers have labelled video: one network on all the features memorizes them, and this mean generalizes.
    """

    def __init__(self, backbone: LandmarkBackbone) -> None:
        super().__init__()
        self.published = nn.Linear(POOLED_SIZE, 2 + 2 * 63).requires_grad_(False)
        self.published.weight.data, self.published.bias.data = map(torch.cat, zip(*backbone.heads, strict=True))
        self.correct = nn.Sequential(_build_linear(POOLED_SIZE, BRANCH_WIDTH), nn.Linear(BRANCH_WIDTH, 63))
        self.branches = nn.ModuleList(map(_Branch, (2 + 2 * (63 + DISTANCE_COUNT), POOLED_SIZE, DESCRIPTOR_SIZE)))
        self.estimate_quality = nn.Linear(3, 1)

    def run_branches(self, pooled: Tensor, directions: Tensor, appearance: Tensor) -> tuple[PoseOutput, list[Tensor]]:
        """Return the output, and each branch's descriptor."""
        logits, pixels, world = self.published(pooled).split([2, 63, 63], 1)
        size, crop_scale = FULL_INPUT
        keypoints = crop_scale * (pixels.reshape(-1, 21, 3) / size - CROP_CENTER)
        world = WORLD_SCALE * world.reshape(-1, 21, 3)
        distances = compute_keypoint_distances(keypoints), compute_keypoint_distances(world)
        inputs = torch.cat([logits, keypoints.flatten(1), world.flatten(1), *distances], 1), pooled, appearance
        descriptors = [branch(features, directions) for branch, features in zip(self.branches, inputs, strict=True)]
        mean = torch.stack(descriptors, 2) @ BRANCH_WEIGHTS
        agreement = 10 * (mean.detach().norm(dim=1, keepdim=True) - 0.9)
        scores = torch.cat([self.estimate_quality(torch.cat([logits.sigmoid(), agreement], 1)), logits[:, 1:]], 1)
        keypoints = keypoints + CORRECTION_SCALE * self.correct(pooled).reshape(-1, 21, 3)
        return PoseOutput(functional.normalize(mean), keypoints, scores), descriptors

    def forward(self, features: BackboneFeatures, directions: Tensor, appearance: Tensor) -> PoseOutput:
        return self.run_branches(features.pooled.flatten(1), directions, appearance)[0]


class PoseNetwork(nn.Module):
    """A network that ships. `inputs` are those of `head`, after the features."""

    def __init__(self, backbone: LandmarkBackbone, head: LiveHead | FullHead) -> None:
        super().__init__()
        self.backbone, self.head = backbone, head

    def forward(self, images: Tensor, *inputs: Tensor) -> PoseOutput:
        return self.head(self.backbone(images), *inputs)


class DescriptorReadout(nn.Module):
    """Training-only readouts of a descriptor: class logits, and the distances between keypoints.

    The distances keep the pose in the descriptor, so that it separates shapes that users teach later.
    """

    def __init__(self) -> None:
        super().__init__()
        self.prototypes = nn.Parameter(0.05 * torch.randn(CLASS_COUNT, DESCRIPTOR_SIZE))
        self.distances = nn.Linear(DESCRIPTOR_SIZE, DISTANCE_COUNT)

    def compute_logits(self, descriptors: Tensor) -> Tensor:
        """Return log likelihoods (N, CLASS_COUNT), without any class prior."""
        return LOGIT_SCALE * descriptors @ functional.normalize(self.prototypes).T
