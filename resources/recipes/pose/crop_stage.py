"""Writes the pose networks' crops: renders, and real hands with their model-labelled keypoints.

The videos are tracked with the shipped models, whose boxes serve as labels.
"""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from handshape import Settings, open_media
from recipes.build import Build
from recipes.calibration.sign_dictionary import PopSignClip, load_track, read_clips
from recipes.datasets.renders import SHARD_SIZE, save_shard
from recipes.effort import scale_count, select_evenly, split_into_shards
from recipes.pose.landmarks import LandmarkLabeler
from recipes.pose.real_crops import cut_photo_crops, cut_video_crops
from recipes.pose.renders import render_shard
from recipes.pose.tracks import collect_detections, track_sparse_frames

RENDER_COUNT, MIN_RENDER_COUNT = 35_000, 40
SCENE_COUNT, FACE_COUNT, PEOPLE_COUNT = 700, 700, 2200  # of hand-free crops
CLIPS_PER_SHARD, MIN_CLIPS_PER_SIGNER = 58, 2
MIN_SPARSE_FRAME_COUNT = 8


def select_clips(build: Build) -> list[PopSignClip]:
    """Return the fraction `build.effort` of each PopSign signer's clips."""
    clips = read_clips(build.train_directory)
    groups = ([clip for clip in clips if clip.signer == signer] for signer in sorted({clip.signer for clip in clips}))
    return [clip for group in groups for clip in select_evenly(group, build.effort, MIN_CLIPS_PER_SIGNER)]


def _cut_photos(build: Build) -> np.ndarray:
    (photos, compositor), rng = build.load_photos(), np.random.default_rng(0)
    sets = compositor.backgrounds
    counts = (sets.scenes, SCENE_COUNT), (sets.faces, FACE_COUNT), (sets.with_people, PEOPLE_COUNT)
    backgrounds = [
        images[index]
        for images, count in counts
        for index in rng.permutation(len(images))[: scale_count(count, build.effort)]
    ]
    return cut_photo_crops(photos, backgrounds)


def _cut_sparse_frames(path: Path, video_index: int, build: Build) -> np.ndarray:
    media = open_media(path)
    frame_count = scale_count(len(media.times), build.effort, MIN_SPARSE_FRAME_COUNT)
    detections = track_sparse_frames(islice(media.frames(), frame_count))
    images = (frame.picture for frame in islice(media.frames(), frame_count))
    return cut_video_crops(images, detections, None, video_index)


def _cut_clips(clips: Sequence[PopSignClip], first_index: int, build: Build) -> np.ndarray:
    settings, parts = Settings(), []
    for index, clip in enumerate(clips, first_index):
        detections = collect_detections(load_track(build.train_directory, clip.path, build.work_directory, settings))
        images = (frame.picture for frame in open_media(build.train_directory / clip.path).frames())
        parts.append(cut_video_crops(images, detections, clip, index))
    return np.concatenate(parts)


def _write_real_shard(build: Build, index: int, cut_crops: partial[np.ndarray]) -> None:
    """Write the records of `cut_crops(build)` and their landmarks as shard `index`, unless it exists."""
    if not (landmarks_path := build.work_directory / f"pose-landmarks-{index:03}.npy").exists():
        torch.set_num_threads(1)
        save_shard(build.work_directory / f"pose-real-{index:03}.npy", records := cut_crops(build))
        labeler = LandmarkLabeler(build.work_directory / "hand_landmark_full.tflite")
        save_shard(landmarks_path, labeler.label_records(records))


def write_pose_crops(build: Build) -> None:
    videos = select_evenly(sorted(build.train_directory.glob("video/isl-csltr/*.mp4")), build.effort)
    clips = select_clips(build)
    cutters = [
        partial(_cut_photos),
        *(partial(_cut_sparse_frames, path, index) for index, path in enumerate(videos)),
        *(
            partial(_cut_clips, clips[start : start + CLIPS_PER_SHARD], len(videos) + start)
            for start in range(0, len(clips), CLIPS_PER_SHARD)
        ),
    ]
    sizes = split_into_shards(scale_count(RENDER_COUNT, build.effort, MIN_RENDER_COUNT), SHARD_SIZE)
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(render_shard, build.train_directory, build.work_directory), range(len(sizes)), sizes))
        list(pool.map(partial(_write_real_shard, build), range(len(cutters)), cutters))
