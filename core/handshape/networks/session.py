"""A single-threaded ONNX Runtime session, the base class of the networks."""

import math
from pathlib import Path

import numpy as np
import onnxruntime

from handshape.networks.preprocessing import space_to_depth


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


class OnnxNetwork:
    """A network whose first input is an RGB image in the layout of `space_to_depth`. Thread-safe."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Networks this small gain little from more threads, and idle ones spin.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def _get_input_size(self) -> int:
        """Return the side, in pixels, of a network's fixed square input."""
        return 2 * (self._session.get_inputs()[0].shape[1] - 1)

    def _run(self, image: np.ndarray, **inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(self._outputs, {"blocks": space_to_depth(image), **inputs})
