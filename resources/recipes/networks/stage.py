"""Trains and exports the detector, the segmenter and the appearance network, in parallel processes."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import nn

from handshape.networks.detector import Detector
from handshape.networks.segmenter import Segmenter
from recipes.build import Build
from recipes.datasets import hard_negatives
from recipes.datasets.appearance import CLASS_COUNT, AppearanceDataset
from recipes.datasets.cutouts import extract_hand_cutouts
from recipes.datasets.detector import DetectorDataset
from recipes.datasets.segmenter import SegmenterDataset
from recipes.effort import scale_count
from recipes.networks import losses
from recipes.networks.appearance import AppearanceNetwork
from recipes.networks.architectures import DetectorNetwork, SegmenterNetwork
from recipes.networks.checkpoints import load_checkpoint
from recipes.networks.export import export_onnx
from recipes.networks.training import train_network

STEP_COUNTS = {"appearance": 55_000, "segmenter": 41_000, "detector": 28_000}
CALIBRATION_IMAGE_COUNT = 200
MINING_FRACTION = 0.2  # of the steps, after which hard negatives are mined and real hands are segmented


def _create_task(name: str, build: Build) -> tuple[nn.Module, Callable, Callable]:
    """Return the untrained network `name`, its dataset and its loss."""
    (photos, compositor), directory = build.load_photos(), build.work_directory
    if name == "detector":
        return (
            DetectorNetwork(),
            DetectorDataset(directory, photos, compositor.backgrounds),
            losses.compute_detector_loss,
        )
    if name == "segmenter":
        return SegmenterNetwork(), SegmenterDataset(directory, photos, compositor), losses.compute_segmenter_loss
    return AppearanceNetwork(CLASS_COUNT), AppearanceDataset(directory, compositor), losses.compute_appearance_loss


def _train_and_export(build: Build, stop_fraction: float, name: str) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(max(1, (os.cpu_count() or 1) // len(STEP_COUNTS)))
    torch.set_flush_denormal(True)
    (network, dataset, loss), checkpoint = _create_task(name, build), build.work_directory / f"{name}.safetensors"
    train_network(network, dataset, loss, scale_count(STEP_COUNTS[name], build.effort), checkpoint, stop_fraction)
    load_checkpoint(network, checkpoint)
    rng, image_count = np.random.default_rng(0), scale_count(CALIBRATION_IMAGE_COUNT, min(build.effort, 1), 8)
    export_onnx(network, [dataset(rng).image for _ in range(image_count)], build.models_directory / f"{name}.onnx")


def train_all_networks(build: Build) -> None:
    with ProcessPoolExecutor() as pool:
        if not (build.work_directory / hard_negatives.FILE_NAME).exists():
            list(pool.map(partial(_train_and_export, build, MINING_FRACTION), ("detector", "segmenter")))
            photos, compositor = build.load_photos()
            extract_hand_cutouts(Segmenter(build.models_directory / "segmenter.onnx"), photos, build.work_directory)
            detector = Detector(build.models_directory / "detector.onnx")
            hard_negatives.mine_hard_negatives(detector, photos, compositor.backgrounds, build.work_directory)
        list(pool.map(partial(_train_and_export, build, 1.0), STEP_COUNTS))
