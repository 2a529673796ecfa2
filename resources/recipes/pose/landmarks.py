"""Model-labels the real samples' keypoints with MediaPipe's full landmark network, on the crops that it expects."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch
from scipy.spatial.transform import Rotation
from scipy.special import expit

from handshape.geometry import Box
from handshape.networks.embedder import compute_palm_region
from recipes.pose.backbones import LandmarkBackbone
from recipes.pose.records import LANDMARK_RECORD, Source
from recipes.pose.samples import FULL_INPUT, cut_region

INITIAL_REGION = Box(0, 0, 1.05)  # hand sizes
MIN_PRESENCE, MIN_RIGHT_HANDEDNESS = 0.8, 0.4
MAX_MEAN_CORRECTION = 0.1  # hand sizes, by which the second pass may move the keypoints


class LandmarkLabeler:
    def __init__(self, path: Path) -> None:
        backbone, model, size = LandmarkBackbone(path), io.BytesIO(), FULL_INPUT[0]
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            torch.onnx.export(backbone, (torch.zeros(1, 3, size, size),), model, input_names=["image"], dynamo=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(model.getvalue(), options)
        self._weight, self._bias = (torch.cat(parts).numpy() for parts in zip(*backbone.heads[:3], strict=True))

    def _label_region(self, crop: np.ndarray, region: Box, angle: float) -> tuple[np.ndarray, bool]:
        """Return the keypoints (21, 3) in the stored `crop`, and whether `region` surely shows a right hand."""
        *_, pooled = self._session.run(None, {"image": cv2.dnn.blobFromImage(cut_region(crop, region, angle), 1 / 255)})
        outputs, (size, crop_scale) = self._weight @ pooled.ravel() + self._bias, FULL_INPUT
        right_handedness, presence = expit(outputs[:2])
        keypoints = crop_scale * region.size * (outputs[2:].reshape(21, 3) / size - [0.5, 0.5, 0])
        keypoints = Rotation.from_rotvec([0, 0, angle]).apply(keypoints) + np.array([region.x, region.y, 0])
        return keypoints, presence > MIN_PRESENCE and right_handedness > MIN_RIGHT_HANDEDNESS

    def _label_crop(self, crop: np.ndarray) -> tuple[np.ndarray, bool]:
        estimate, is_confident = self._label_region(crop, INITIAL_REGION, 0)
        if not is_confident:
            return estimate, False
        keypoints, is_confident = self._label_region(crop, *compute_palm_region(estimate, 1))
        correction = np.linalg.norm((keypoints - estimate)[:, :2], axis=1).mean()
        return keypoints, is_confident and correction < MAX_MEAN_CORRECTION

    def label_records(self, records: np.ndarray) -> np.ndarray:
        """Return the `LANDMARK_RECORD` of `REAL_RECORD` rows."""
        labels = np.zeros(len(records), LANDMARK_RECORD)
        for index in np.flatnonzero(records["source"] != Source.BACKGROUND):
            labels[index] = self._label_crop(records[index]["image"])
        return labels
