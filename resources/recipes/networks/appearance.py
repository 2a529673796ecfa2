"""The appearance network: MobileNetV4 (Qin et al., 2024) with a projection head.

ImageNet pretraining improves the transfer from renders to real skin.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from handshape.networks.embedder import DESCRIPTOR_SIZE
from recipes.networks.architectures import Standardize, make_conv_block

BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
BLOCK_COUNTS = {2: 6, 3: 4}  # the blocks that are kept, by stage
WEIGHT_GAIN = 3.0  # scales the pretrained weights to suit Muon's step size


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


def _load_conv_block(weights: dict[str, Tensor], convolution: str, norm: str, stride: int) -> nn.Sequential:
    kernel = weights[f"{convolution}.weight"]
    out_channels, in_channels, kernel_size, _ = kernel.shape
    groups = out_channels if in_channels == 1 else 1
    layer = nn.Conv2d(
        in_channels * groups, out_channels, kernel_size, stride, kernel_size // 2, groups=groups, bias=False
    )
    layer.weight.data = WEIGHT_GAIN * kernel
    batch_norm = nn.BatchNorm2d(out_channels)
    state = {name: weights[f"{norm}.{name}"] for name in batch_norm.state_dict()}
    batch_norm.load_state_dict(
        state
        | {"running_mean": WEIGHT_GAIN * state["running_mean"], "running_var": WEIGHT_GAIN**2 * state["running_var"]}
    )
    is_linear = convolution.endswith(("dw_start.conv", "pw_proj.conv"))
    return nn.Sequential(layer, batch_norm, *([] if is_linear else [nn.ReLU(inplace=True)]))


def _load_bottleneck(weights: dict[str, Tensor], stage: int, block_index: int) -> nn.Sequential:
    parts = (f"blocks.{stage}.{block_index}.{part}" for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"))
    return (_Residual if block_index else nn.Sequential)(
        *(
            _load_conv_block(
                weights, f"{part}.conv", f"{part}.bn", 2 if block_index == 0 and part.endswith("dw_mid") else 1
            )
            for part in parts
            if f"{part}.conv.weight" in weights
        )
    )


class AppearanceNetwork(nn.Module):
    """Maps uint8 RGB crops (N, H, W, 3) to unit descriptors (N, `DESCRIPTOR_SIZE`)."""

    def __init__(self, class_count: int) -> None:
        super().__init__()
        weights = load_file(hf_hub_download(BACKBONE, "model.safetensors"))
        stem = [_load_conv_block(weights, "conv_stem", "bn1", 2)] + [
            _load_conv_block(weights, f"blocks.{stage}.{n}.conv", f"blocks.{stage}.{n}.bn1", 2 - n)
            for stage in (0, 1)
            for n in (0, 1)
        ]
        # The first three layers are frozen: they transfer well and are the most expensive to train.
        frozen = (nn.Sequential(fuse_conv_bn_eval(block[0].eval(), block[1].eval()), block[2]) for block in stem[:3])
        self.normalize: nn.Module = Standardize()
        self.frozen = nn.Sequential(*frozen).requires_grad_(False)
        self.trunk = nn.Sequential(
            *stem[3:],
            *(
                _load_bottleneck(weights, stage, n)
                for stage, block_count in BLOCK_COUNTS.items()
                for n in range(block_count)
            ),
        )
        self.summary = nn.Sequential(
            make_conv_block(128, 128, kernel_size=1),
            nn.Flatten(),
            nn.Linear(1152, 256, bias=False),
            nn.BatchNorm1d(256),
            nn.ReLU(),
        )
        self.projection = nn.Sequential(
            nn.Linear(256, DESCRIPTOR_SIZE, bias=False), nn.BatchNorm1d(DESCRIPTOR_SIZE, affine=False)
        )
        # Training heads. Joint regression keeps the descriptor discriminative for unseen handshapes.
        self.joints = nn.Linear(DESCRIPTOR_SIZE, 42)
        self.shapes = nn.Linear(DESCRIPTOR_SIZE, class_count, bias=False)

    def extract_features(self, crops: Tensor) -> Tensor:
        with torch.no_grad():
            features = self.frozen(self.normalize(crops))
        return self.projection(self.summary(self.trunk(features)))

    def forward(self, crops: Tensor) -> Tensor:
        return functional.normalize(self.extract_features(crops))
