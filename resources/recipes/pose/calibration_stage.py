"""Calibrates the dictionary on the strokes of the held-out PopSign signer."""

import logging
from collections.abc import Iterator

from handshape import Settings, Side, open_media
from handshape.config.models import Models
from recipes.build import Build
from recipes.calibration.dictionary import Stroke, calibrate_dictionary
from recipes.calibration.sign_dictionary import load_track, read_clips
from recipes.effort import select_evenly
from recipes.pose.classes import CLASS_NAMES, get_asl_lex_mask
from recipes.pose.real_crops import HELD_OUT_SIGNER, iter_labeled_hands
from recipes.pose.tracks import collect_detections

logger = logging.getLogger(__name__)

MIN_CLIP_COUNT = 3


def iter_held_out_strokes(build: Build, settings: Settings) -> Iterator[Stroke]:
    """Yield the strokes of the held-out signer's clips that have a constant, labelled handshape."""
    clips = [
        clip
        for clip in read_clips(build.train_directory)
        if clip.signer == HELD_OUT_SIGNER and clip.handshapes and clip.handshape_changes == "0"
    ]
    for clip in select_evenly(clips, build.effort, MIN_CLIP_COUNT):
        track = load_track(build.train_directory, clip.path, build.work_directory, settings)
        detections, image_height = collect_detections(track), len(next(open_media(track.path).frames()).picture)
        labels = [CLASS_NAMES[index] for index in get_asl_lex_mask(clip.handshapes).nonzero()[0]]
        for _, stroke in iter_labeled_hands(detections, clip, image_height):
            side = Side.LEFT if detections["is_left"][stroke[0]] else Side.RIGHT
            yield Stroke(track, side, detections["frame"][stroke], labels)


def write_calibrated_dictionary(build: Build) -> None:
    settings = Settings(models=Models.load(build.models_directory))
    if strokes := list(iter_held_out_strokes(build, settings)):
        calibrate_dictionary(settings, strokes).save(build.models_directory / "dictionary.npz")
    else:
        logger.warning("the models track no stroke of the held-out signer, so the dictionary is uncalibrated")
