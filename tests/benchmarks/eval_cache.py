"""Tracks, crops and descriptors of the real footage, cached for each embedder.

The cache is in the user's cache directory, under `benchmarks`. Delete it after changing the tracker.
"""

from typing import NamedTuple

import numpy as np
from eval_data import SHARED_DIRECTORY, load_stills
from platformdirs import user_cache_path

from handshape import Settings, Track, open_media, track
from handshape.annotation.model import Annotation
from handshape.annotation.track_features import TrackFeatures
from handshape.config.profiles import example_at, get_descriptors
from handshape.elan.time_map import FrameTimeMap
from handshape.geometry import Side
from handshape.temporal.segmentation import HandshapeSegmenter

SETTINGS = Settings()
MODELS = SETTINGS.models
DIRECTORY = user_cache_path("handshape", appauthor=False) / "benchmarks" / MODELS.embedder.digest
# Each split's photo table, photo stride, video pattern and video stride.
SPLITS = {
    "train": ("train/photos.csv", 7, "train/video/popsign/*/*.mp4", 20),
    "eval": ("eval/letter-stills.csv", 1, "eval/signing/*.mp4", 1),
}


class Photos(NamedTuple):
    """Arrays by photo. `descriptors` (n, d) are the tracker's, and `views` (n, v, d) those of its example."""

    groups: np.ndarray
    signers: np.ndarray
    letters: np.ndarray
    labels: np.ndarray
    descriptors: np.ndarray
    views: np.ndarray


class Segments(NamedTuple):
    """Arrays by suggested annotation: its video's index, its example, and that example's key frame."""

    videos: np.ndarray
    views: np.ndarray
    images: np.ndarray
    sides: np.ndarray
    frames: np.ndarray


def _load_columns(name, compute_rows):
    path = DIRECTORY / f"{name}.npz"
    if not path.exists():
        DIRECTORY.mkdir(parents=True, exist_ok=True)
        np.savez(path, *map(np.array, zip(*compute_rows(), strict=True)))
    return list(np.load(path).values())


def load_photos(split):
    table, stride, *_ = SPLITS[split]

    def compute_rows():
        for still in load_stills(SHARED_DIRECTORY / "data" / table, SHARED_DIRECTORY / "data" / split, stride)[0]:
            yield *still[:3], still.example.label, still.descriptor, get_descriptors(still.example, MODELS.embedder)

    return Photos(*_load_columns(f"{split}-photos", compute_rows))


def load_track(video):
    path = DIRECTORY / f"{video.parent.name}-{video.stem}.track"
    if not path.exists():
        DIRECTORY.mkdir(parents=True, exist_ok=True)
        track(video, settings=SETTINGS).save(path)
    return Track.load(path, video, SETTINGS)


def load_tracks(split):
    *_, pattern, stride = SPLITS[split]
    return list(map(load_track, sorted((SHARED_DIRECTORY / "data").glob(pattern))[::stride]))


def load_segments(split):
    def compute_rows():
        for index, video_track in enumerate(load_tracks(split)):
            features = TrackFeatures(video_track, time_map := FrameTimeMap(video_track.times, 0))
            annotations = [
                Annotation("", side, time_map.frame_to_ms(frames.start), time_map.frame_to_ms(frames.stop))
                for side in Side
                for frames in HandshapeSegmenter(
                    features.hands[side], video_track.settings.classifier, MODELS.dictionary
                ).find_segments()
            ]
            for annotation, summary, image in features.iter_key_frames(annotations, open_media(video_track.path)):
                example = example_at(image, summary.box, annotation.side, "new")
                yield (
                    index,
                    get_descriptors(example, MODELS.embedder),
                    example.image,
                    str(annotation.side),
                    summary.key_frame,
                )

    return Segments(*_load_columns(f"{split}-segments", compute_rows))
