"""Turns a confirmed handshape into one example, in the profile of its corpus and coder, under a reproducible key."""

import hashlib
import json
import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import fsencode
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import numpy as np

from handshape.annotation.document import Document
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.model import Annotation
from handshape.annotation.track_features import SegmentSummary, TrackFeatures
from handshape.config.profiles import Example, Profile, example_at, get_descriptors, profile_path
from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.media import Media
from handshape.tracking.example_quality import is_sharp, is_unoccluded

BATCH_SECONDS = 0.4
MAX_NAME_LENGTH = 40  # characters of the directory and coder in a profile's file name


class ExampleRequest(NamedTuple):
    """A confirmed annotation without its id, the `key` of its example, and the `directory` of its ELAN file."""

    annotation: Annotation
    key: str
    directory: Path | None = None


class LearningScope(NamedTuple):
    """Whose labels these are. The corpus is the `directory` of the ELAN file."""

    directory: Path
    coder: str
    file_name: str
    participant: str

    @classmethod
    def from_document(cls, document: Document) -> "LearningScope":
        path = document.path.resolve()
        return cls(path.parent, document.coder, path.name, document.tier_mapping.participant)

    @property
    def profile_path(self) -> Path:
        """The one profile of this corpus and coder, in the user's data directory."""
        digest = hashlib.sha256(fsencode(self.directory) + b"\0" + fsencode(self.coder)).hexdigest()[:8]
        name = "-".join(re.findall(r"\w+", f"{self.directory.name} {self.coder}"))[:MAX_NAME_LENGTH]
        return profile_path(f"corpus-{name}-{digest}")

    def make_example_request(self, annotation: Annotation) -> ExampleRequest:
        key = json.dumps([self.file_name, self.participant, *annotation.extent])
        return ExampleRequest(replace(annotation, id=""), key, self.directory)


def _extract_example(
    request: ExampleRequest, summary: SegmentSummary, image: np.ndarray, features: TrackFeatures, settings: Settings
) -> Example | None:
    annotation, track = request.annotation, features.track
    start, end = map(features.time_map.ms_to_media_seconds, (annotation.start, annotation.end))
    source = f"{track.path.absolute()}, {annotation.side} hand, {start:.3f} to {end:.3f} s"
    inventory = LabInventory.load(request.directory) if request.directory else LabInventory()
    label = inventory.get_class_label(annotation.label) if inventory.find_entry(annotation.label) else annotation.label
    try:
        image_side = track.settings.to_image_side(annotation.side)
        example = example_at(image, summary.box, image_side, settings.resolve_label(label), source, request.key)
    except HandshapeError as error:  # a label from another program can be invalid
        logging.getLogger(__name__).warning("%s is not enrolled: %s", source, error)
        return None
    if not (is_unoccluded(getattr(track[summary.key_frame], annotation.side)) and is_sharp(example)):
        return None
    get_descriptors(example, settings.models.embedder)
    return example


def extract_requested_examples(
    requests: list[ExampleRequest], media: Media, features: TrackFeatures, settings: Settings
) -> Iterator[dict[ExampleRequest, Example | None]]:
    """Yield, in batches, every request's example: None for a feature, or a hand that is absent, occluded or blurred."""
    pending = {request.annotation: request for request in requests}
    batch: dict[ExampleRequest, Example | None] = {}
    deadline = monotonic() + BATCH_SECONDS
    for annotation, summary, image in features.iter_key_frames(list(pending), media):
        request = pending.pop(annotation)
        batch[request] = _extract_example(request, summary, image, features, settings)
        if monotonic() > deadline:
            yield batch
            batch, deadline = {}, monotonic() + BATCH_SECONDS
    yield batch | dict.fromkeys(pending.values())


def replace_examples(profile: Profile, removed: Iterable[ExampleRequest], added: Iterable[Example]) -> Profile:
    """Return the profile without the examples of `removed` and with `added`; the same object if nothing changes."""
    keys, added = {request.key for request in removed}, list(added)
    ids = [example.id for example in profile.examples if example.key in keys]
    return profile.without_examples(ids).with_examples(added) if ids or added else profile
