"""Dictionary entries: a gloss, its template, and the hand crops from which its descriptors can be recomputed."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from os import fsencode
from typing import NamedTuple

import cv2
import numpy as np

from handshape.config.profiles import Example, get_descriptors
from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.geometry import Box, Side
from handshape.inventory import normalize_label, validate_label
from handshape.media import open_media
from handshape.media.frame_cache import FrameCache
from handshape.networks.crops import extract_crop, get_crop_to_image
from handshape.results.track import Track
from handshape.signs.frames import SIDES, SignFrames, extract_sign_frames, to_slice
from handshape.signs.model import Sign
from handshape.signs.segmentation import Stroke
from handshape.signs.templates import STEP_COUNT, SignTemplate, compute_pooling_matrix, compute_step_positions

GLOSS_SEPARATOR = "|"
CROP_SIZE, CROP_SCALE = 128, 2.0  # in pixels and in hand sizes
CROPS_PER_HAND = 6
JPEG_QUALITY = 85


class HandCrop(NamedTuple):
    """A JPEG of the square of `scale` hand sizes around a hand, mirrored to be a right hand.

    `role` is 0 for the dominant hand and 1 for the other, and `step` the crop's position on the template's steps.
    """

    role: int
    step: float
    jpeg: bytes
    scale: float = CROP_SCALE


def validate_gloss(text: str) -> str:
    """Return `text` normalized. Raise `HandshapeError` unless the sign table and ELAN files can store it."""
    gloss = validate_label(normalize_label(text))
    if GLOSS_SEPARATOR in gloss:
        raise HandshapeError(f"the gloss {gloss!r} contains {GLOSS_SEPARATOR!r}, which separates glosses in tables")
    return gloss


def strip_example_number(file_stem: str) -> str:
    """Return a clip's name without a final `_2` or ` (2)`, which marks a further example of its gloss."""
    return re.sub(r"(?<=.)(_[0-9]+| \([0-9]+\))$", "", file_stem)


@dataclass(frozen=True, eq=False)
class SignEntry:
    """One example of a gloss. `source` is text for display. Without `crops`, it is tied to the current embedder.

    `distance_offset` is added to its distances. It is positive for a hub: an entry that is close to many other signs.
    """

    gloss: str
    template: SignTemplate
    source: str = ""
    crops: tuple[HandCrop, ...] = ()
    distance_offset: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "gloss", validate_gloss(self.gloss))
        object.__setattr__(self, "source", fsencode(self.source).decode(errors="backslashreplace"))

    @cached_property
    def id(self) -> str:
        """A digest of the gloss and the trajectory, which saving and re-embedding preserve."""
        trajectory = self.template.positions.astype("<f2").tobytes()
        return hashlib.sha256(
            self.gloss.encode() + trajectory + b"".join(crop.jpeg for crop in self.crops)
        ).hexdigest()[:16]


def extract_hand_image(image: np.ndarray, box: Box, image_side: Side) -> np.ndarray:
    """Return the RGB square that a `HandCrop` stores."""
    crop_to_image = get_crop_to_image(box, image_side is Side.LEFT, CROP_SIZE, CROP_SCALE)
    return extract_crop(image, crop_to_image, CROP_SIZE, CROP_SIZE)


def collect_crops(
    frames: SignFrames, stroke: Stroke, get_image: Callable[[int, int], np.ndarray | None]
) -> tuple[HandCrop, ...]:
    """Encode each hand's clearest frame in each part of `stroke`.

    `get_image(frame, hand)` returns the result of `extract_hand_image`, or None. It is called in frame order.
    """
    steps = compute_step_positions(frames, stroke)
    parts = (steps * CROPS_PER_HAND / STEP_COUNT).astype(int)
    samples = []
    for role, hand in enumerate([stroke.dominant, 1 - stroke.dominant][: 1 + stroke.is_two_handed]):
        weights = frames.weights[to_slice(stroke.frames), hand]
        samples += [(int((weights * (parts == part)).argmax()), role, hand) for part in np.unique(parts[weights > 0])]
    crops = []
    for offset, role, hand in sorted(samples):
        if (image := get_image(stroke.frames[offset], hand)) is None:
            raise HandshapeError("the images of this sign are not available")
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
        crops.append(HandCrop(role, float(steps[offset]), jpeg.tobytes()))
    return tuple(crops)


def get_stroke(sign: Sign, first_frame: int = 0) -> Stroke:
    """Return the stroke of `sign`, with frame indices counted from `first_frame`."""
    interval = range(sign.frames.start - first_frame, sign.frames.stop - first_frame)
    return Stroke(interval, SIDES.index(sign.dominant.side), sign.nondominant is not None)


class EntryBuilder:
    """Makes entries of the signs of one track, decoding its video. For one thread."""

    def __init__(self, track: Track) -> None:
        self._track, self._frames = track, extract_sign_frames(track)
        self._cache = FrameCache(open_media(track.path))

    def _get_image(self, frame_index: int, hand: int) -> np.ndarray | None:
        if (frame := self._cache.get_frame(frame_index)) is None:
            return None
        box = Box(*self._frames.boxes[frame_index, hand].tolist())
        return extract_hand_image(frame.picture, box, self._track.settings.to_image_side(SIDES[hand]))

    def make_entry(self, sign: Sign, gloss: str, source: str = "") -> SignEntry:
        return SignEntry(gloss, sign.template, source, collect_crops(self._frames, get_stroke(sign), self._get_image))


def make_entry(track: Track, sign: Sign, gloss: str, source: str = "") -> SignEntry:
    """Return a dictionary entry for one of the signs of `track`."""
    return EntryBuilder(track).make_entry(sign, gloss, source)


def reembed_entry(entry: SignEntry, settings: Settings) -> SignEntry:
    """Return `entry` with the descriptors that the embedder of `settings` gives for its crops."""
    hands = []
    for role in range(entry.template.hand_count):
        crops = [crop for crop in entry.crops if crop.role == role]
        examples = [Example(entry.gloss, crop.jpeg, crop_scale=crop.scale) for crop in crops]
        examples = [replace(example, crop_size=len(example.image)) for example in examples]
        views = [get_descriptors(example, settings.models.embedder).astype(np.float32) for example in examples]
        pooling = compute_pooling_matrix(np.array([crop.step for crop in crops]), np.ones(len(crops)))
        hands.append(pooling @ np.mean(views, axis=1))
    descriptors = np.stack([*hands, np.zeros_like(hands[0])][:2], axis=1)
    return replace(entry, template=replace(entry.template, descriptors=descriptors))
