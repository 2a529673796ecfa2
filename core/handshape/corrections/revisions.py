"""Builds a video's corrected track, reusing the cache and earlier revisions to avoid tracking."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape.config.settings import Settings
from handshape.corrections.model import Corrections, get_video_corrections_path
from handshape.corrections.retracking import pinned
from handshape.corrections.track_cache import TrackCache
from handshape.media import Frame, Media, iter_frames_without_warning, open_media
from handshape.results.pin import Pin
from handshape.results.track import Track, find_changes, states_to_arrays
from handshape.tracking.labeling import renamed
from handshape.tracking.pipeline import track_frames
from handshape.tracking.signers import build_signer_tracks, track_signer

BATCH_FRAMES = 100  # between partial tracks
ProgressCallback = Callable[[int, int], object]
"""Receives the completed and the total count. It may raise an exception to cancel the work."""


class Patch(NamedTuple):
    """The `rows` that a pin changed, and their records and the track's pins and settings before it."""

    rows: np.ndarray
    records: np.ndarray
    pins: tuple[Pin, ...]
    settings: Settings


@dataclass(frozen=True, eq=False)
class Revision:
    """A track, with a patch that reverts each of its latest pins."""

    track: Track
    patches: tuple[Patch, ...] = ()

    def is_prefix_of(self, pins: tuple[Pin, ...]) -> bool:
        """Return whether `pins` start with the track's pins."""
        return tuple(self.track.pins) == pins[: len(self.track.pins)]

    def with_pin(self, pin: Pin) -> "Revision":
        before, after = self.track, pinned(self.track, pin)
        rows = np.flatnonzero(find_changes(before.hands, after.hands).any(axis=1))
        return Revision(after, (*self.patches, Patch(rows, before.hands[rows], tuple(before.pins), before.settings)))

    def without_last_pin(self) -> "Revision":
        patch, hands = self.patches[-1], self.track.hands.copy()
        hands[patch.rows] = patch.records
        track = replace(self.track, hands=hands, pins=patch.pins, settings=patch.settings)
        if patch.settings.fingerprint != self.track.settings.fingerprint:
            track = renamed(track, self.track.settings)
        return Revision(track, self.patches[:-1])


def _iter_reported_frames(media: Media, report: ProgressCallback) -> Iterator[Frame]:
    for frame in iter_frames_without_warning(media):
        report(frame.index, len(media.times))
        yield frame


def _iter_partial_tracks(
    media: Media, settings: Settings, signer: int | None, report: ProgressCallback
) -> Iterator[Track]:
    """Yield successively longer prefixes of the video's track, the last of which is complete."""
    frames = _iter_reported_frames(media, report)
    if signer is None:
        states = track_frames(frames, "offline", settings)
    else:
        states = track_signer(frames, signer, "offline", settings)
    arrays = [np.empty((len(media.times), *empty.shape[1:]), empty.dtype) for empty in states_to_arrays([], settings)]
    frame_count = 0
    while len((batch := states_to_arrays(islice(states, BATCH_FRAMES), settings)).hands):
        for array, rows in zip(arrays, batch, strict=True):
            array[frame_count : frame_count + len(rows)] = rows
        frame_count += len(batch.hands)
        hands, faces, shot_starts = (array[:frame_count] for array in arrays)
        yield Track(media.path, media.times[:frame_count], hands, settings, (), faces, shot_starts)


def build_revision(
    media: Media,
    settings: Settings,
    pins: tuple[Pin, ...],
    report: ProgressCallback,
    earlier: Revision | None = None,
    show: Callable[[Track], object] = lambda _: None,
    signer: int | None = None,
) -> Revision:
    """Return the track that satisfies `pins`, of the person with the number `signer` or else the most prominent one.

    An `earlier` revision must have the same signer and tracking fingerprint. If the video has to be tracked, `show`
    receives each partial track.
    """
    cache, revision = TrackCache(media.path, settings, signer), earlier
    while revision and not revision.is_prefix_of(pins):
        revision = revision.without_last_pin() if revision.patches else None
    if revision is None:
        track = cache.load(pins) or cache.load()
        if track is None:
            for track in _iter_partial_tracks(media, settings, signer, report):
                show(track)
            assert track is not None  # a video without a decodable frame has raised
            cache.save(track)
        revision = Revision(track)
    elif revision.track.settings.fingerprint != settings.fingerprint:
        revision = replace(revision, track=renamed(revision.track, settings))
    new_pins = pins[len(revision.track.pins) :]
    for index, pin in enumerate(new_pins):
        report(index, len(new_pins))
        revision = revision.with_pin(pin)
    if new_pins:
        cache.save(revision.track)
    return revision


def load_corrected_track(video: Path, settings: Settings, report: ProgressCallback = lambda done, total: None) -> Track:
    """Return a video's track as the inspector shows it: with the saved corrections, from the cache if possible."""
    media = open_media(video)
    corrections = Corrections.load(get_video_corrections_path(video)).with_settings(settings)
    settings = corrections.apply_to(settings)
    return build_revision(media, settings, corrections.pins, report, signer=corrections.signer).track


def load_signer_tracks(
    media: Media, settings: Settings, corrections: Corrections, report: ProgressCallback
) -> dict[int, Track]:
    """Return every person's track with their own pins, by signer number. `settings.region` is ignored.

    The video is tracked once for all of them, and each track is cached for `build_revision`.
    """
    settings = corrections.with_signer(None).apply_to(settings)
    count_cache = TrackCache(media.path, settings)
    revisions: dict[int, Revision | None] = dict.fromkeys(range(1, count_cache.load_signer_count() + 1))
    if not revisions:
        frames = _iter_reported_frames(media, report)
        for number, track in build_signer_tracks(media, frames, "offline", settings).items():
            TrackCache(media.path, settings, number).save(track)
            revisions[number] = Revision(track)
        count_cache.save_signer_count(len(revisions))
    return {
        number: build_revision(
            media, settings, corrections.with_signer(number).pins, report, revision, signer=number
        ).track
        for number, revision in revisions.items()
    }
