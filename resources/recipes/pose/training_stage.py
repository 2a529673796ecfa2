"""Caches the frozen networks' features, trains and exports both pose networks, and learns ESRC's prototypes."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from handshape.classification.dictionary import BACKGROUND_LABEL, Dictionary
from handshape.networks.embedder import compute_palm_region
from recipes.build import Build
from recipes.calibration.dictionary import compute_letter_priors
from recipes.datasets.renders import load_shards, save_shard
from recipes.effort import scale_count, split_into_shards
from recipes.networks.architectures import Standardize
from recipes.networks.export import export_onnx
from recipes.pose.backbones import LandmarkBackbone
from recipes.pose.classes import CLASS_NAMES, compute_lexical_frequencies
from recipes.pose.full_training import train_full_head
from recipes.pose.live_training import train_live_network
from recipes.pose.network import DescriptorReadout, PoseNetwork, PoseOutput
from recipes.pose.prototypes import PROTOTYPES_PER_CLASS, learn_prototypes
from recipes.pose.records import LANDMARK_RECORD, Source
from recipes.pose.samples import SAMPLE_RECORD, SampleGenerator, cut_region
from recipes.pose.targets import TrainingSet

AUGMENTED_COUNT, MIN_AUGMENTED_COUNT = 50_000, 120
SAMPLES_PER_SHARD = 2000
STEP_COUNTS = {"head": 1500, "live": 2700, "prototypes": 600}
MIN_STEP_COUNT = 3
CALIBRATION_COUNT, MIN_CALIBRATION_COUNT = 80, 8
QUANTIZED_NODE_PREFIXES = ("/backbone", "/head/reduce", "/head/summarize")


def _load_real_crops(build: Build) -> tuple[list[np.void], np.ndarray]:
    """Return the `REAL_RECORD` rows and their `LANDMARK_RECORD` rows."""
    landmarks = np.array(load_shards(build.work_directory, "pose-landmarks"), LANDMARK_RECORD)
    return load_shards(build.work_directory, "pose-real"), landmarks


def _write_sample_shard(build: Build, kind: str, index: int, size: int) -> None:
    """Write shard `index` of the "clean" or the "augmented" samples, unless it exists."""
    directory = build.work_directory
    if (path := directory / f"pose-{kind}-{index:03}.npy").exists():
        return
    (real, landmarks), renders = _load_real_crops(build), load_shards(directory, "pose-renders")
    networks = directory / "pose-backbone.onnx", build.models_directory
    generator, rng = SampleGenerator(renders, real, landmarks, *networks), np.random.default_rng([8, index])
    if kind == "clean":
        samples = list(map(generator.extract_real, _find_hands(real)[index * SAMPLES_PER_SHARD :][:size]))
    else:
        samples = [generator.sample_augmented(rng) for _ in range(size)]
    save_shard(path, np.array(samples, SAMPLE_RECORD))


def _find_hands(real: list[np.void]) -> list[int]:
    return [index for index, record in enumerate(real) if record["source"] != Source.BACKGROUND]


class _PooledBackbone(nn.Module):
    def __init__(self, backbone: LandmarkBackbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, images: Tensor) -> Tensor:
        return self.backbone(images).pooled


def _prepare_full_backbone(build: Build, crops: list[np.ndarray]) -> LandmarkBackbone:
    """Return the frozen backbone, adapted to 8 bits on `crops`, and export it for `_write_sample_shard`."""
    backbone = LandmarkBackbone(build.work_directory / "hand_landmark_full.tflite")
    images = Standardize()(torch.from_numpy(np.array(crops)))
    backbone.prune_channels()
    backbone.adapt_to_standardized_input()
    backbone.equalize_channels(images)
    backbone.round_weights(images)
    if not (path := build.work_directory / "pose-backbone.onnx").exists():
        export_onnx(_PooledBackbone(backbone), crops, path)
    return backbone


def _cut_calibration_crops(real: list[np.void], landmarks: np.ndarray, effort: float) -> list[np.ndarray]:
    count = scale_count(CALIBRATION_COUNT, min(effort, 1), MIN_CALIBRATION_COUNT)
    return [
        cut_region(real[index]["image"], *compute_palm_region(landmarks["keypoints"][index], 1))
        for index in np.random.default_rng(0).permutation(_find_hands(real))[:count]
    ]


def _load_training_set(build: Build, real: list[np.void], landmarks: np.ndarray) -> TrainingSet:
    """Cache the samples that are missing, and return all of them."""
    counts = {
        "clean": len(_find_hands(real)),
        "augmented": scale_count(AUGMENTED_COUNT, build.effort, MIN_AUGMENTED_COUNT),
    }
    # A forked process can deadlock, now that PyTorch has started its threads.
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for kind, count in counts.items():
            sizes = split_into_shards(count, SAMPLES_PER_SHARD)
            list(pool.map(partial(_write_sample_shard, build, kind), range(len(sizes)), sizes))
    clean, augmented = (load_shards(build.work_directory, f"pose-{kind}") for kind in counts)
    return TrainingSet(clean, augmented, real, landmarks, compute_lexical_frequencies())


def _learn_dictionary(
    samples: TrainingSet, descriptors: Tensor, readout: DescriptorReadout, step_count: int
) -> Dictionary:
    """Return the uncalibrated dictionary, with a uniform lexical prior."""
    indices, labels = samples.training_indices, np.repeat([*CLASS_NAMES, BACKGROUND_LABEL], PROTOTYPES_PER_CLASS)
    targets, directions = samples.targets.select(indices), readout.prototypes.detach()
    prototypes, inverse_temperature = learn_prototypes(descriptors[indices], targets, directions, step_count)
    is_photo = samples.groups[: samples.clean_count] == Source.LABELED_PHOTO
    letter_priors = compute_letter_priors(samples.targets.candidates[: samples.clean_count][is_photo].sum(0).numpy())
    return Dictionary(prototypes, labels, inverse_temperature, np.ones(len(labels)), letter_priors=letter_priors)


def _export_network(network: PoseNetwork, crops: list[np.ndarray], path: Path, inputs: dict[str, np.ndarray]) -> None:
    export_onnx(
        network, crops, path, inputs, PoseOutput._fields, lambda name: not name.startswith(QUANTIZED_NODE_PREFIXES)
    )


def train_pose_networks(build: Build) -> None:
    """Write pose.onnx, pose-live.onnx and an uncalibrated dictionary.npz to `build.models_directory`."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    directory, (real, landmarks) = build.work_directory, _load_real_crops(build)
    step_counts = {name: scale_count(count, build.effort, MIN_STEP_COUNT) for name, count in STEP_COUNTS.items()}
    crops = _cut_calibration_crops(real, landmarks, build.effort)
    backbone, readout = _prepare_full_backbone(build, crops), DescriptorReadout()
    samples = _load_training_set(build, real, landmarks)
    indices = samples.clean_count + torch.arange(len(crops))
    inputs = {"direction": samples.directions[indices].numpy()}

    head, output = train_full_head(backbone, readout, samples, step_counts["head"])
    full_inputs = inputs | {"appearance": samples.get_field("appearance", indices).numpy()}
    _export_network(PoseNetwork(backbone, head), crops, build.models_directory / "pose.onnx", full_inputs)
    dictionary = _learn_dictionary(samples, output.descriptor, readout, step_counts["prototypes"])
    dictionary.save(build.models_directory / "dictionary.npz")

    backbone, checkpoint = (
        LandmarkBackbone(directory / "hand_landmark_lite.tflite"),
        directory / "pose-live.safetensors",
    )
    network = train_live_network(backbone, readout, samples, output, step_counts["live"], checkpoint)
    crops = list(samples.get_field("image", indices).numpy())
    _export_network(network, crops, build.models_directory / "pose-live.onnx", inputs)
