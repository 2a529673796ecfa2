"""Learns the dynamic prior from the fits to real signing."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from handshape.affsam.dynamics import Dynamics, FitState, make_kinematic_dynamics, train_dynamics
from handshape.affsam.model import AffSam
from handshape.config.fitting_parameters import FittingParameters
from handshape.config.models import load_default_models
from handshape.config.settings import Settings
from handshape.geometry import Side
from handshape.intervals import find_true_runs
from handshape.media import open_media
from handshape.tracking.scheduling import OFFLINE_POLICY
from handshape.tracking.tracker import HandTracker
from handshape.tracking.visibility import is_fully_visible
from recipes.effort import select_evenly

CLIP_STRIDE = 8  # about 100 clips, which is ample for 3 weights per component
FRAME_RATE, FRAME_RATE_TOLERANCE = 29.5, 1.5  # clips at other rates are skipped
STRIDES = (1, 2, 3, 4)  # down to 7.5 frames per second
MIN_PRESENCE_LOGIT = 3.0  # excludes hair and faces that were tracked as hands
UNCONSTRAINED_FITTING = FittingParameters(
    dynamic_weight=1e-6, max_iterations=4, uses_gate=False, uses_block_matching=False
)
"""The prediction is a second starting point, as in tracking, but has no weight in the energy."""


def make_training_settings(model: AffSam) -> Settings:
    """Return settings that fit `model` with the installed networks, and use no learned dynamics."""
    dynamics = make_kinematic_dynamics(model.standard_deviations, velocity_weight=0.7)
    models = replace(load_default_models(), affsam=model, dynamics=dynamics)
    return Settings(models=models, fitting=UNCONSTRAINED_FITTING)


def fit_sequences(path: Path, settings: Settings) -> Iterator[list[FitState]]:
    """Yield the fits of each run of frames in which a hand of the clip at `path` is continuous and fully visible."""
    media = open_media(path)
    if abs(1 / np.diff(media.times).mean() - FRAME_RATE) > FRAME_RATE_TOLERANCE:
        return
    frames = list(map(HandTracker(settings, OFFLINE_POLICY).step, media.frames()))
    for side in Side:
        states = [
            hand.fit_history[-1]
            if (hand := frame.hands.get(side))
            and len(hand.fit_history) > 1
            and is_fully_visible(hand)
            and hand.candidate.segmentation.presence_logit > MIN_PRESENCE_LOGIT
            else None
            for frame in frames
        ]
        for run in find_true_runs([state is not None for state in states]):
            if len(run) > 2:
                yield list(filter(None, states[run.start : run.stop]))


def train_dynamic_prior(train_directory: Path, model: AffSam, effort: float = 1.0) -> Dynamics:
    """Learn the dynamic prior of `model` from a subset of the PopSign clips, whose size `effort` scales."""
    paths = select_evenly(sorted(train_directory.glob("video/popsign/*/*.mp4"))[::CLIP_STRIDE], effort, 3)
    settings = make_training_settings(model)
    return train_dynamics([sequence for path in paths for sequence in fit_sequences(path, settings)], STRIDES)
