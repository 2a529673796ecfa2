"""The stages of a build, in order. PyTorch is imported only by the stages that need it."""

import logging
import subprocess
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from handshape_resources import DEMO_CLIP_PATH, ICONS_DIRECTORY
from recipes.assets import demo_clip, icons
from recipes.build import Build
from recipes.calibration.affsam import build_affsam_models
from recipes.calibration.sign_dictionary import build_sign_dictionary
from recipes.calibration.tracker import train_tracker_model
from recipes.datasets import renders
from recipes.datasets.photos import list_body_photos
from recipes.effort import scale_count, split_into_shards
from recipes.pose.calibration_stage import write_calibrated_dictionary

logger = logging.getLogger(__name__)

POSE_COUNTS = {"spelling": 50_000, "signing": 30_000, "difficult": 14_000, renders.EMBEDDING_CROPS: 176_000}
MIN_POSE_COUNT = 16


def _run_script(build: Build, script: str, *arguments: object, stdin: str = "") -> None:
    """Run `script`, a path relative to this package, in an environment with MediaPipe."""
    interpreter = [str(build.mediapipe_python)] if build.mediapipe_python else ["uv", "run", "--script"]
    command = [*interpreter, str(Path(__file__).parent / script), str(build.train_directory), *map(str, arguments)]
    subprocess.run(command, input=stdin, text=True, check=True)


def run_mediapipe(build: Build) -> None:
    photo_names = "\n".join(list_body_photos(build.train_directory, build.effort))
    _run_script(build, "datasets/run_mediapipe.py", build.work_directory, stdin=photo_names)
    _run_script(build, "calibration/tracker_labeling.py", build.work_directory / "video_hands.npz", build.effort)


def render_datasets(build: Build) -> None:
    shards = [
        (kind, index, size)
        for kind, count in POSE_COUNTS.items()
        for index, size in enumerate(
            split_into_shards(scale_count(count, build.effort, MIN_POSE_COUNT), renders.SHARD_SIZE)
        )
    ]
    render_shard = partial(renders.render_shard, build.train_directory, build.work_directory)
    with ProcessPoolExecutor() as pool:
        for done_count, _ in enumerate(pool.map(render_shard, *zip(*shards, strict=True)), 1):
            logger.info("rendered %d of %d shards", done_count, len(shards))


def train_networks(build: Build) -> None:
    from recipes.networks.stage import train_all_networks

    train_all_networks(build)


def write_pose_crops(build: Build) -> None:
    from recipes.pose import crop_stage

    crop_stage.write_pose_crops(build)


def train_pose_networks(build: Build) -> None:
    from recipes.pose import training_stage

    training_stage.train_pose_networks(build)


def train_silhouette_network(build: Build) -> None:
    from recipes.silhouette import training_stage

    training_stage.train_silhouette_network(build)


def write_tracker_model(build: Build) -> None:
    train_tracker_model(build.train_directory, build.work_directory, build.models_directory, build.effort)


def write_sign_dictionary(build: Build) -> None:
    build_sign_dictionary(build.train_directory, build.work_directory, build.models_directory, build.effort)


def render_assets(build: Build) -> None:
    """Render the icons and the demo clip. An effort below 1 lowers the clip's frame rate."""
    directory = build.output_directory or DEMO_CLIP_PATH.parent
    icons.write_icons(directory / ICONS_DIRECTORY.name)
    demo_clip.write_demo_clip(directory / DEMO_CLIP_PATH.name, scale_count(demo_clip.FRAME_RATE, min(build.effort, 1)))


STAGES: dict[str, Callable[[Build], None]] = {
    "mediapipe": run_mediapipe,
    "renders": render_datasets,
    "networks": train_networks,
    "affsam": build_affsam_models,
    "pose-crops": write_pose_crops,
    "pose-networks": train_pose_networks,
    "silhouette": train_silhouette_network,
    "tracker": write_tracker_model,
    "dictionary": write_calibrated_dictionary,
    "signs": write_sign_dictionary,
    "assets": render_assets,
}
