"""A disk cache of finished tracks. Every entry can be rebuilt.

An entry's name joins the digests of the video's content; its modification time and the models; the tracking
fingerprint and the signer; the pins; and the full fingerprint, which also covers the labels. Entries are
sharded into subdirectories by the start of that name, so that a lookup lists few files.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.results.pin import Pin, pins_to_arrays
from handshape.results.track import Track
from handshape.storage.digests import compute_digest, compute_video_digest
from handshape.storage.files import load_arrays, save_arrays
from handshape.tracking.labeling import renamed

MAX_CACHE_BYTES = 2 * 2**30  # beyond which the least recently used entries are evicted
EVICTION_INTERVAL_SECONDS = 60  # eviction reads the status of every entry, which is too slow for each save
SHARD_NAME_LENGTH = 2  # hexadecimal digits
NO_PINS = "none"
COUNT_FORMAT_KIND, COUNT_FORMAT_VERSION = "handshape signer count", 1


def _compute_short_digest(*parts: object) -> str:
    return compute_digest(parts)[:16]  # five full digests would approach Windows' limit on a path's length


def _get_cache_directory() -> Path:
    return platformdirs.user_cache_path("handshape", appauthor=False) / "tracks"


def _evict_entries(kept_path: Path) -> None:
    """Delete the least recently used entries beyond `MAX_CACHE_BYTES`, unless any process has just done so."""
    stamp_path = _get_cache_directory() / "last-eviction"
    if stamp_path.exists() and abs(time.time() - stamp_path.stat().st_mtime) < EVICTION_INTERVAL_SECONDS:
        return
    stamp_path.touch(0o600)
    statuses, total_bytes = {path: path.stat() for path in stamp_path.parent.rglob("[!.]*.npz")}, 0
    for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime):
        total_bytes += statuses[path].st_size
        if total_bytes > MAX_CACHE_BYTES and path != kept_path:
            path.unlink()


class TrackCache:
    """The entries of one signer in a video's present content. A failure to read or write is a cache miss."""

    def __init__(self, video: Path, settings: Settings, signer: int | None = None) -> None:
        self._video, self._settings = video, settings
        self._content_digest = compute_video_digest(video)
        self._directory = _get_cache_directory() / self._content_digest[:SHARD_NAME_LENGTH]
        version_digest = _compute_short_digest(video.stat().st_mtime_ns, settings.models.digest)
        self._version_prefix = f"{self._content_digest}-{version_digest}"
        self._tracking_prefix = f"{self._version_prefix}-{_compute_short_digest(settings.tracking_fingerprint, signer)}"
        count_digest = _compute_short_digest(settings.tracking_fingerprint)
        self._count_path = self._directory / f"{self._version_prefix}-{count_digest}-signers.npz"

    def _get_pins_prefix(self, pins: Sequence[Pin]) -> str:
        values = [array.tolist() for array in pins_to_arrays(pins).values()]
        return f"{self._tracking_prefix}-{_compute_short_digest(values) if pins else NO_PINS}"

    def _get_entry_path(self, pins: Sequence[Pin]) -> Path:
        return (
            self._directory / f"{self._get_pins_prefix(pins)}-{_compute_short_digest(self._settings.fingerprint)}.npz"
        )

    def load(self, pins: Sequence[Pin] = ()) -> Track | None:
        """Return the cached track with these `pins`, if there is one. It is relabelled if its labels are stale."""
        for path in self._directory.glob(f"{self._get_pins_prefix(pins)}-*"):
            with suppress(OSError, HandshapeError):
                track = replace(Track.load(path, self._video, self._settings), pins=tuple(pins))
                path.touch()
                if path != self._get_entry_path(pins):
                    self.save(track := renamed(track, self._settings))
                return track
        return None

    def load_signer_count(self) -> int:
        """Return the cached number of people in the video, or 0 if it is unknown."""
        with suppress(OSError, HandshapeError):
            return int(load_arrays(self._count_path, COUNT_FORMAT_KIND, COUNT_FORMAT_VERSION)["count"])
        return 0

    def save_signer_count(self, count: int) -> None:
        with suppress(OSError, HandshapeError):
            save_arrays(self._count_path, COUNT_FORMAT_KIND, COUNT_FORMAT_VERSION, count=count)

    def save(self, track: Track) -> None:
        """Store `track`, and evict the entries that it supersedes: stale ones, and this signer's with other pins."""
        path = self._get_entry_path(track.pins)
        with suppress(OSError, HandshapeError):
            track.save(path)
            for other in set(self._directory.glob(f"{self._content_digest}-*")) - {path}:
                has_pins = other.name.startswith(self._tracking_prefix) and f"-{NO_PINS}-" not in other.name
                is_superseded = other.name.startswith(self._get_pins_prefix(track.pins)) or (track.pins and has_pins)
                if is_superseded or not other.name.startswith(self._version_prefix):
                    other.unlink()
            _evict_entries(path)
