"""The detector, the segmenter and the silhouette network, which take uint8 RGB images (N, H, W, 3).

All use dense 3x3 convolutions, which ONNX Runtime executes at nearly the CPU's peak throughput.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from handshape.networks.preprocessing import CONTRAST_FLOOR


def make_conv_block(in_channels: int, out_channels: int, stride: int = 1, kernel_size: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(in_channels, out_channels, kernel_size, stride, (kernel_size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


class ResidualBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.residual = make_conv_block(channels, channels)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.residual(features), inplace=True)


class Standardize(nn.Module):
    """Normalizes each image's mean and contrast as `handshape.networks.preprocessing` does, and converts to NCHW."""

    def forward(self, images: Tensor) -> Tensor:
        centered = images.float() - images.mean((1, 2, 3), keepdim=True, dtype=torch.float32)
        return (centered * (1 / (centered.abs().mean((1, 2, 3), keepdim=True) + CONTRAST_FLOOR))).permute(0, 3, 1, 2)


def upsample(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)


class DetectorNetwork(nn.Module):
    """Returns (N, 12, H/8, W/8): a logit, x and y offsets and a log size for right hands, left hands and faces."""

    def __init__(self) -> None:
        super().__init__()
        self.normalize: nn.Module = Standardize()
        self.to_8 = nn.Sequential(
            make_conv_block(3, 16, 2, 4), make_conv_block(16, 24, 2), make_conv_block(24, 48, 2), ResidualBlock(48)
        )
        self.to_16 = nn.Sequential(make_conv_block(48, 72, 2), ResidualBlock(72))
        self.to_32 = nn.Sequential(
            make_conv_block(72, 96, 2), ResidualBlock(96), ResidualBlock(96), make_conv_block(96, 72, kernel_size=1)
        )
        self.at_16 = nn.Sequential(ResidualBlock(72), make_conv_block(72, 48, kernel_size=1))
        self.at_8 = make_conv_block(48, 32)
        self.head = nn.Conv2d(32, 12, 1)
        with torch.no_grad():
            self.head.get_parameter("bias").view(3, 4)[:] = torch.tensor([-4.0, 0, 0, 1])

    def forward(self, images: Tensor) -> Tensor:
        fine = self.to_8(self.normalize(images))
        middle = self.to_16(fine)
        middle = self.at_16(middle + upsample(self.to_32(middle)))
        return self.head(self.at_8(fine + upsample(middle)))


class SegmenterNetwork(nn.Module):
    """Returns the logits (N, 2, 64, 64) of the visible and amodal masks, and a vector (N, 8).

    The vector holds the presence and handedness logits, the box (3), the palm axis (2) and the occlusion logit.
    """

    def __init__(self) -> None:
        super().__init__()
        self.normalize: nn.Module = Standardize()
        self.to_4 = nn.Sequential(make_conv_block(3, 24, 2, 4), make_conv_block(24, 48, 2), ResidualBlock(48))
        self.to_8 = nn.Sequential(make_conv_block(48, 96, 2), ResidualBlock(96))
        self.to_16 = nn.Sequential(make_conv_block(96, 160, 2), ResidualBlock(160))
        self.summary = nn.Sequential(
            make_conv_block(160, 64, kernel_size=1),
            nn.Flatten(),
            nn.Linear(1024, 256, bias=False),
            nn.BatchNorm1d(256),
            nn.ReLU(),
        )
        self.pose = nn.Linear(256, 8)
        self.from_16, self.from_8, self.from_4 = (
            make_conv_block(160, 48, kernel_size=1),
            make_conv_block(96, 48, kernel_size=1),
            make_conv_block(48, 32, kernel_size=1),
        )
        self.at_8, self.at_4 = make_conv_block(48, 32), make_conv_block(32, 32)
        self.masks = nn.Conv2d(32, 32, 1)
        # Used in training only.
        self.joints = nn.Conv2d(32, 21, 1)

    def extract_features(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.to_4(self.normalize(crops))
        middle = self.to_8(fine)
        coarse = self.to_16(middle)
        middle = self.at_8(self.from_8(middle) + upsample(self.from_16(coarse)))
        return self.at_4(self.from_4(fine) + upsample(middle)), self.summary(coarse)

    def apply_heads(self, maps: Tensor, summary: Tensor) -> tuple[Tensor, Tensor]:
        return functional.pixel_shuffle(self.masks(maps), 4), self.pose(summary)

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        return self.apply_heads(*self.extract_features(crops))


class SilhouetteUNet(nn.Module):
    """Returns the logits (N, 1, H/2, W/2) of a hand's amodal silhouette, given a `prior` (N, 2, H/2, W/2)."""

    def __init__(self) -> None:
        super().__init__()
        self.normalize: nn.Module = Standardize()
        self.to_2, self.encode_prior = make_conv_block(3, 8, 2, 4)[:2], nn.Conv2d(2, 8, 1)
        self.to_4 = nn.Sequential(make_conv_block(8, 24, 2), ResidualBlock(24))
        self.to_8 = nn.Sequential(make_conv_block(24, 40, 2), ResidualBlock(40))
        self.to_16 = nn.Sequential(
            make_conv_block(40, 64, 2), ResidualBlock(64), ResidualBlock(64), make_conv_block(64, 40, kernel_size=1)
        )
        self.at_8 = make_conv_block(40, 24)
        self.at_4 = nn.Sequential(make_conv_block(24, 16), make_conv_block(16, 8, kernel_size=1))
        self.at_2, self.head = make_conv_block(8, 8), nn.Conv2d(8, 1, 1)

    def forward(self, crops: Tensor, prior: Tensor) -> Tensor:
        finest = functional.relu(self.to_2(self.normalize(crops)) + self.encode_prior(prior))
        fine = self.to_4(finest)
        middle = self.to_8(fine)
        fine = self.at_4(fine + upsample(self.at_8(middle + upsample(self.to_16(middle)))))
        return 2 * self.head(self.at_2(finest + upsample(fine)))
