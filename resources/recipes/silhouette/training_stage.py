"""Trains and exports the silhouette network."""

import numpy as np
import torch

from handshape.config.models import Models
from handshape.networks.silhouette import FILE_NAME
from recipes.build import Build
from recipes.datasets.renders import SHARD_SIZE, load_shards, save_shard
from recipes.effort import scale_count, split_into_shards
from recipes.networks.architectures import SilhouetteUNet
from recipes.networks.checkpoints import load_checkpoint
from recipes.networks.export import export_onnx
from recipes.networks.losses import compute_silhouette_loss
from recipes.networks.training import train_network
from recipes.pose.records import Source
from recipes.pose.renders import render_records
from recipes.silhouette.dataset import SilhouetteDataset

RENDER_COUNT, MIN_RENDER_COUNT = 7000, 20
STEP_COUNT = 4000
CALIBRATION_COUNT, MIN_CALIBRATION_COUNT = 100, 8


def _load_dataset(build: Build) -> SilhouetteDataset:
    """Render the shards that are missing. The backgrounds are the hand-free crops of the `pose-crops` stage."""
    sizes = split_into_shards(scale_count(RENDER_COUNT, build.effort, MIN_RENDER_COUNT), SHARD_SIZE)
    for index, size in enumerate(sizes):
        if not (path := build.work_directory / f"outline-renders-{index:03}.npy").exists():
            save_shard(path, render_records(build.train_directory, size, np.random.default_rng([9, index])))
    real = load_shards(build.work_directory, "pose-real")
    backgrounds = [record["image"] for record in real if record["source"] == Source.BACKGROUND]
    renders = load_shards(build.work_directory, "outline-renders")
    return SilhouetteDataset(renders, backgrounds, Models.load(build.models_directory).live_embedder)


def train_silhouette_network(build: Build) -> None:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network, dataset, checkpoint = (
        SilhouetteUNet(),
        _load_dataset(build),
        build.work_directory / "silhouette.safetensors",
    )
    train_network(network, dataset, compute_silhouette_loss, scale_count(STEP_COUNT, build.effort), checkpoint)
    load_checkpoint(network, checkpoint)
    rng, count = np.random.default_rng(0), scale_count(CALIBRATION_COUNT, min(build.effort, 1), MIN_CALIBRATION_COUNT)
    examples = [dataset(rng) for _ in range(count)]
    priors = {"prior": np.array([example.prior for example in examples])}
    export_onnx(network, [example.image for example in examples], build.models_directory / FILE_NAME, priors)
