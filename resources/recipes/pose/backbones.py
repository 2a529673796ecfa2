"""MediaPipe's hand landmark networks (Apache-2.0) as PyTorch backbones, read from their TFLite files."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import tflite
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

RELU6 = 3  # TFLite's code for that fused activation
MIN_KERNEL_NORM = 1e-3  # of a depthwise channel that has any effect
EQUALIZED_MAXIMUM, MAX_GAIN = 3.5, 8.0  # the margin below ReLU6's limit covers the hands that calibration lacks
WEIGHT_LEVEL_COUNT = 64  # on either side of 0, in the exported models


class BackboneFeatures(NamedTuple):
    """Feature maps (N, C, H, W) at strides 16 and 32, and the last layer's spatial mean (N, C, 1, 1)."""

    fine: Tensor
    coarse: Tensor
    pooled: Tensor


def _read_constants(model: tflite.Model) -> dict[int, Tensor]:
    """Return the float weights by tensor index. TFLite stores them in float16, behind DEQUANTIZE operators."""
    graph, constants = model.Subgraphs(0), {}
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        if _get_operator_name(model, operator) == "DEQUANTIZE":
            tensor = graph.Tensors(operator.Inputs(0))
            values = model.Buffers(tensor.Buffer()).DataAsNumpy().view(np.float16).astype(np.float32)
            constants[operator.Outputs(0)] = torch.from_numpy(values.reshape(tensor.ShapeAsNumpy()))
    return constants


def _get_operator_name(model: tflite.Model, operator: tflite.Operator) -> str:
    return tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())


def _build_convolution(operator: tflite.Operator, is_depthwise: bool, constants: dict[int, Tensor]) -> nn.Sequential:
    options = tflite.DepthwiseConv2DOptions() if is_depthwise else tflite.Conv2DOptions()
    options.Init(operator.BuiltinOptions().Bytes, operator.BuiltinOptions().Pos)
    kernel = constants[operator.Inputs(1)].permute((3, 0, 1, 2) if is_depthwise else (0, 3, 1, 2))
    out_channels, in_channels, size, _ = kernel.shape
    groups = out_channels if is_depthwise else 1
    convolution = nn.Conv2d(in_channels * groups, out_channels, size, options.StrideW(), size // 2, groups=groups)
    convolution.weight.data, convolution.bias.data = kernel.flip(2, 3).contiguous(), constants[operator.Inputs(2)]
    activation = nn.ReLU6(inplace=True) if options.FusedActivationFunction() == RELU6 else nn.Identity()
    return nn.Sequential(convolution, nn.Identity(), activation)


class LandmarkBackbone(nn.Module):
    """The convolutions of a hand landmark network, as a map from images (N, 3, H, W) to `BackboneFeatures`.

    TFLite pads strided convolutions at the bottom and right. With flipped kernels, PyTorch's symmetric padding gives
    the same result, so this module takes images rotated by 180 degrees. `heads` are the original linear outputs:
    handedness, presence, landmarks and world landmarks.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        model = tflite.Model.GetRootAs(path.read_bytes())
        graph, constants = model.Subgraphs(0), _read_constants(model)
        self.layers = nn.ModuleList()
        self.heads: list[tuple[Tensor, Tensor]] = []
        self._inputs: list[list[int]] = []  # for each layer, indices into the activations; 0 is the image
        activation_indices = {graph.Inputs(0): 0}
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            name = _get_operator_name(model, operator)
            if name == "FULLY_CONNECTED":
                self.heads.append((constants[operator.Inputs(1)], constants[operator.Inputs(2)]))
            elif name in ("CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D", "ADD"):
                if "CONV" in name:
                    self.layers.append(_build_convolution(operator, name != "CONV_2D", constants))
                else:
                    self.layers.append(nn.Identity() if name == "ADD" else nn.MaxPool2d(2))
                inputs = operator.InputsAsNumpy().tolist()
                self._inputs.append([activation_indices[index] for index in inputs if index in activation_indices])
                activation_indices[operator.Outputs(0)] = len(self.layers)
        # Each tap is the input of an expansion layer: of the last strided block, and of the last block.
        strided = [
            index
            for index, layer in enumerate(self.layers)
            if isinstance(layer, nn.Sequential) and layer[0].stride == (2, 2)
        ]
        self._taps = strided[-1] - 1, len(self.layers) - 2

    def forward(self, images: Tensor) -> BackboneFeatures:
        activations = [images]
        for layer, (first, *others) in zip(self.layers, self._inputs, strict=True):
            activations.append(layer(sum((activations[index] for index in others), activations[first])))
        pooled = functional.adaptive_avg_pool2d(activations[-1], 1)
        fine_index, coarse_index = self._taps
        return BackboneFeatures(activations[fine_index], activations[coarse_index], pooled)

    @torch.no_grad()
    def adapt_to_standardized_input(self) -> None:
        """Take images of zero mean and unit contrast, where the published network takes values from 0 to 1."""
        stem = self.layers[0][0]
        stem.bias += 0.45 * stem.weight.sum((1, 2, 3))
        stem.weight *= 0.18

    @torch.no_grad()
    def equalize_channels(self, images: Tensor) -> None:
        """Scale each ReLU6 channel to fill its range on `images`, and undo that in the next layer.

        8-bit activations share one scale per tensor, which would leave the weak channels few levels.
        """
        maxima: dict[nn.Module, Tensor] = {}
        hooks = [
            layer.register_forward_hook(lambda layer, _, output: maxima.update({layer: output.amax((0, 2, 3))}))
            for layer in self.layers
        ]
        self(images)
        for hook in hooks:
            hook.remove()
        for layer, inputs in zip(self.layers, self._inputs, strict=True):
            source = self.layers[inputs[0] - 1] if inputs[0] else None
            if isinstance(source, nn.Sequential) and isinstance(source[2], nn.ReLU6):
                gains = (EQUALIZED_MAXIMUM / maxima[source]).clamp(1, MAX_GAIN)
                source[0].weight *= gains[:, None, None, None]
                source[0].bias *= gains
                layer[0].weight /= gains[:, None, None, None] if layer[0].groups > 1 else gains[:, None, None]

    @torch.no_grad()
    def prune_channels(self) -> None:
        """Remove the expanded channels whose depthwise kernel is 0. In the last stage, that is more than half."""
        for index, block in enumerate(self.layers[2:], 2):
            if not (isinstance(block, nn.Sequential) and block[0].groups > 1):
                continue
            is_kept = block[0].weight.flatten(1).norm(dim=1) > MIN_KERNEL_NORM
            is_kept[(~is_kept).nonzero()[: -int(is_kept.sum()) % 16]] = True  # vector kernels take 16 channels
            constants = functional.relu6(block[0].bias) * ~is_kept
            for convolution in (self.layers[index - 1][0], block[0]):
                convolution.weight.data, convolution.bias.data = convolution.weight[is_kept], convolution.bias[is_kept]
            block[0].groups = int(is_kept.sum())
            if index + 1 < len(self.layers):
                following = self.layers[index + 1][0]
                following.bias += following.weight[..., 0, 0] @ constants
                following.weight.data = following.weight[:, is_kept]
            else:
                self.heads = [(weight[:, is_kept], bias + weight @ constants) for weight, bias in self.heads]

    @torch.no_grad()
    def round_weights(self, images: Tensor) -> None:
        """Round the weights as the export does, and cancel the mean error on `images` with the biases.

        That error is most of what quantization costs the depthwise layers (Nagel et al., 2019).
        """
        convolutions = [layer[0] for layer in self.layers if isinstance(layer, nn.Sequential)]
        means: dict[nn.Module, Tensor] = {}
        hooks = [
            convolution.register_forward_pre_hook(
                lambda layer, inputs: means.update({layer: inputs[0].mean((0, 2, 3))})
            )
            for convolution in convolutions
        ]
        self(images)
        for convolution, hook in zip(convolutions, hooks, strict=True):
            hook.remove()
            step = convolution.weight.abs().amax((1, 2, 3), keepdim=True).clamp(min=1e-9) / WEIGHT_LEVEL_COUNT
            rounded, mean = (convolution.weight / step).round() * step, means[convolution]
            errors = (rounded - convolution.weight).sum((2, 3))
            convolution.bias -= errors[:, 0] * mean if convolution.groups > 1 else errors @ mean
            convolution.weight.copy_(rounded)

    def fold_batch_normalization(self) -> None:
        """Fold each batch normalization into its convolution. The module must be in evaluation mode."""
        for block in self.layers:
            if isinstance(block, nn.Sequential) and isinstance(block[1], nn.BatchNorm2d):
                block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()

    @torch.no_grad()
    def make_trainable(self, images: Tensor, frozen_layer_count: int) -> None:
        """Freeze the first layers, and give each other convolution a batch normalization that is neutral on `images`.

        The published weights have theirs folded in, which conditions fine-tuning badly.
        """
        self.layers[:frozen_layer_count].requires_grad_(False)
        blocks = [layer for layer in self.layers[frozen_layer_count:] if isinstance(layer, nn.Sequential)]
        statistics: list[tuple[Tensor, Tensor]] = []
        hooks = [
            block[0].register_forward_hook(lambda _, __, output: statistics.append(torch.std_mean(output, (0, 2, 3))))
            for block in blocks
        ]
        self(images)
        for block, hook, (deviation, mean) in zip(blocks, hooks, statistics, strict=True):
            hook.remove()
            convolution, normalization = block[0], nn.BatchNorm2d(len(mean)).to(mean.device)
            norms = convolution.weight.flatten(1).norm(dim=1).clamp(min=1e-6)
            variance = (deviation / norms) ** 2
            normalization.running_mean.copy_((mean - convolution.bias) / norms)
            normalization.running_var.copy_(variance)
            normalization.weight.copy_(norms * (variance + normalization.eps).sqrt())
            normalization.bias.copy_(mean)
            convolution.weight /= norms[:, None, None, None]
            convolution.bias, block[1] = None, normalization
