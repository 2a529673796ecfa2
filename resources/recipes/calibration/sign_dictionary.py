"""Builds the shipped ASL sign dictionary from PopSign's clips. It holds features only, and no images."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape import Settings, Track, track
from handshape.config.models import Models
from handshape.signs.analysis import SignAnalyzer
from handshape.signs.dictionary import SHIPPED_DICTIONARY_NAME, SignDictionary
from handshape.signs.entries import SignEntry
from handshape.signs.matching import TemplateMatcher
from handshape.signs.model import Sign
from handshape.signs.templates import SignTemplate
from recipes.calibration.sign_glosses import get_readable_gloss
from recipes.effort import select_evenly

POPSIGN_DIRECTORY = Path("video/popsign")
ONE_HANDED_DIRECTORY = "ai"  # its signers make every sign with one hand, as if they held a phone
HUB_NEIGHBOR_FRACTION, HUB_WEIGHT = 0.05, 0.6


class PopSignClip(NamedTuple):
    """A row of clips.csv, with `path` relative to the training directory. The last three fields are ASL-LEX's.

    `gloss` is the file's stem, in the letters a to z.
    """

    path: Path
    signer: str
    gloss: str
    handshapes: list[str]
    handshape_changes: str
    sign_type: str

    @property
    def is_one_handed_rendition(self) -> bool:
        return self.path.parent.name == ONE_HANDED_DIRECTORY


def read_clips(train_directory: Path) -> list[PopSignClip]:
    with (train_directory / POPSIGN_DIRECTORY / "clips.csv").open(newline="", encoding="utf-8") as file:
        return [
            PopSignClip(
                POPSIGN_DIRECTORY / row["file"],
                row["signer"],
                row["gloss"],
                list(filter(None, row["asl_lex_handshapes"].split(";"))),
                row["handshape_changes"],
                row["sign_type"],
            )
            for row in csv.DictReader(file)
        ]


def load_track(data_directory: Path, path: Path, work_directory: Path, settings: Settings) -> Track:
    """Return the offline track of the video at `path` under `data_directory`, cached under `work_directory`."""
    cache_path = (
        work_directory / f"tracks-{settings.tracking_fingerprint}" / data_directory.name / path.with_suffix(".npz")
    )
    if not cache_path.exists():
        cache_path.parent.mkdir(parents=True, exist_ok=True)
        track(data_directory / path, settings=settings).save(cache_path)
    return Track.load(cache_path, data_directory / path, settings)


def describe_clip(clip_track: Track) -> Sign | None:
    """Return the one sign of a clip, or None if no hand is in view."""
    return SignAnalyzer(clip_track).describe_interval(range(len(clip_track)))


def compute_distance_offsets(clips: Sequence[PopSignClip], templates: Sequence[SignTemplate]) -> np.ndarray:
    """Return each entry's correction for hubness, from its nearest neighbours among the other glosses' dominant hands.

    One-handed renditions and the other clips are separate cohorts, and each group of entries has a mean offset of 0.
    """
    dominant_hands = [replace(template, hand_count=1) for template in templates]
    matcher, glosses = TemplateMatcher(dominant_hands), np.array([clip.gloss for clip in clips])
    distances = np.array([matcher.compute_distances(template) for template in dominant_hands])
    distances[glosses[:, None] == glosses] = np.inf
    is_one_handed, offsets = np.array([clip.is_one_handed_rendition for clip in clips]), np.zeros(len(clips))
    groups = [group for group in (is_one_handed, ~is_one_handed) if HUB_NEIGHBOR_FRACTION * group.sum() >= 1]
    for cohort, group in product(groups, groups):
        neighbor_count = round(HUB_NEIGHBOR_FRACTION * cohort.sum())
        radii = np.sort(distances[cohort][:, group], axis=0)[:neighbor_count].mean(0)
        offsets[group] += HUB_WEIGHT * (radii.mean() - radii) / len(groups)
    return offsets


def make_entries(clips: Sequence[PopSignClip], templates: Sequence[SignTemplate]) -> list[SignEntry]:
    offsets = compute_distance_offsets(clips, templates).tolist() if clips else []
    return [
        SignEntry(
            get_readable_gloss(clip.gloss),
            replace(template, is_hand_count_known=not clip.is_one_handed_rendition),
            "PopSign",
            (),
            offset,
        )
        for clip, template, offset in zip(clips, templates, offsets, strict=True)
    ]


def build_sign_dictionary(train_directory: Path, work_directory: Path, models_directory: Path, effort: float) -> None:
    """Write the dictionary into `models_directory`, with the models there, from the fraction `effort` of the clips."""
    settings, templates, clips = Settings(models=Models.load(models_directory)), [], []
    for clip in select_evenly(read_clips(train_directory), effort):
        if sign := describe_clip(load_track(train_directory, clip.path, work_directory, settings)):
            clips.append(clip)
            templates.append(sign.template)
        else:
            print(f"{clip.path}: no hand is in view", flush=True)
    entries = make_entries(clips, templates)
    dictionary = SignDictionary((), settings.models.embedder.digest).with_entries(entries)  # drops duplicate clips
    dictionary.save(models_directory / SHIPPED_DICTIONARY_NAME)
