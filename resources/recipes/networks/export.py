"""Exports networks as 8-bit ONNX models whose input is the output of `space_to_depth`."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_linear_bn_eval

from handshape.networks.preprocessing import QUANTIZATION_SCALE, QUANTIZATION_ZERO_POINT, space_to_depth
from handshape.storage.files import write_bytes
from recipes.networks.architectures import DetectorNetwork, SegmenterNetwork

QUANTIZED_OPERATORS = ["Conv", "Relu", "Clip", "Add", "Resize", "MaxPool", "GlobalAveragePool", "Flatten", "Gemm"]
# The output layers are not quantized.
FLOAT_NODES = ["/head/Conv", "/segmenter/masks/Conv", "/segmenter/pose/Gemm", "/projection/projection.0/MatMul"]


class _WithMaskProbabilities(nn.Module):
    """Applies a sigmoid to the segmenter's mask logits."""

    def __init__(self, segmenter: SegmenterNetwork) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        masks, pose = self.segmenter(crops)
        return masks.sigmoid(), pose


class _CalibrationReader(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[dict[str, np.ndarray]]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)


def _fuse_layers(network: nn.Module) -> nn.Module:
    """Return a copy that takes space-to-depth input, with batch normalization folded into the linear layers."""
    network = deepcopy(network).eval()
    network.normalize = nn.Identity()
    first = next(module for module in network.modules() if isinstance(module, nn.Conv2d))
    kernel = functional.pad(first.weight, (0, 4 - first.kernel_size[1], 0, 4 - first.kernel_size[0]))
    first.weight = nn.Parameter(kernel.reshape(-1, 3, 2, 2, 2, 2).permute(0, 3, 5, 1, 2, 4).flatten(1, 3))
    first.stride, first.padding = (1, 1), (0, 0)
    for layers in [module for module in network.modules() if isinstance(module, nn.Sequential)]:
        for index, (linear, norm) in enumerate(pairwise(list(layers))):
            if isinstance(linear, nn.Linear) and isinstance(norm, nn.BatchNorm1d) and norm.affine:
                layers[index], layers[index + 1] = fuse_linear_bn_eval(linear, norm), nn.Identity()
    return _WithMaskProbabilities(network) if isinstance(network, SegmenterNetwork) else network


def _convert_input_to_blocks(graph: onnx.GraphProto) -> None:
    """Replace the float NCHW input `levels` of the quantized `graph` by the uint8 NHWC input `blocks`."""
    (first,) = (node for node in graph.node if "levels" in node.input)
    first.CopyFrom(onnx.helper.make_node("Transpose", ["blocks"], first.output, perm=[0, 3, 1, 2]))
    _, channels, *sizes = (axis.dim_param or axis.dim_value for axis in graph.input[0].type.tensor_type.shape.dim)
    graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("blocks", onnx.TensorProto.UINT8, [1, *sizes, channels]))


def _remove_unused_constants(graph: onnx.GraphProto) -> None:
    """Remove the constants that quantization leaves behind, about which ONNX Runtime warns at every load."""
    used_names = {name for node in graph.node for name in node.input}
    for node in [node for node in graph.node if node.op_type == "Constant" and node.output[0] not in used_names]:
        graph.node.remove(node)
    for initializer in [initializer for initializer in graph.initializer if initializer.name not in used_names]:
        graph.initializer.remove(initializer)


def _make_float_input(image: np.ndarray) -> np.ndarray:
    return (space_to_depth(image).transpose(0, 3, 1, 2) - np.float32(QUANTIZATION_ZERO_POINT)) / QUANTIZATION_SCALE


def export_onnx(
    network: nn.Module,
    images: Sequence[np.ndarray],
    path: Path,
    other_inputs: Mapping[str, np.ndarray] | None = None,
    output_names: Sequence[str] | None = None,
    is_float_node: Callable[[str], bool] = FLOAT_NODES.__contains__,
) -> None:
    """Export `network` to `path`, calibrating the quantization on the uint8 RGB `images`.

    Each of `other_inputs` has a row per image. The nodes whose names satisfy `is_float_node` are not quantized.
    """
    feeds = [
        {"levels": _make_float_input(image)}
        | {name: rows[index][None].astype(np.float32) for name, rows in (other_inputs or {}).items()}
        for index, image in enumerate(images)
    ]
    input_quantization = {
        "scale": np.array(1 / QUANTIZATION_SCALE, np.float32),
        "zero_point": np.array(QUANTIZATION_ZERO_POINT, np.uint8),
    }
    with TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        float_path = Path(directory) / "float.onnx"
        torch.onnx.export(
            _fuse_layers(network),
            tuple(map(torch.from_numpy, feeds[0].values())),
            float_path,
            input_names=list(feeds[0]),
            output_names=output_names,
            dynamic_axes={"levels": {2: "height", 3: "width"}} if isinstance(network, DetectorNetwork) else None,
            dynamo=False,
        )
        quantization.quantize_static(
            float_path,
            quantized_path := Path(directory) / "quantized.onnx",
            _CalibrationReader(feeds),
            op_types_to_quantize=QUANTIZED_OPERATORS,
            nodes_to_exclude=[node.name for node in onnx.load(float_path).graph.node if is_float_node(node.name)],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # prevents accumulator overflow on CPUs without VNNI
            calibrate_method=quantization.CalibrationMethod.Percentile,
            extra_options={"TensorQuantOverrides": {"levels": [input_quantization]}},
        )
        model = onnx.load(quantized_path)
    _convert_input_to_blocks(model.graph)
    _remove_unused_constants(model.graph)
    write_bytes(path, model.SerializeToString())
