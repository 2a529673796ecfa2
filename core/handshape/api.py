"""Tracks a file from Python."""

from os import PathLike

from handshape.config.settings import Settings
from handshape.media import open_media
from handshape.results.track import Track
from handshape.tracking.parallel import benefits_from_threads, track_frames_in_threads
from handshape.tracking.pipeline import Mode, track_frames


def track(path: str | PathLike[str], mode: Mode = "offline", settings: Settings | None = None) -> Track:
    """Track and classify both hands in a video or a photo. A long video uses several cores."""
    media, settings = open_media(path), settings or Settings()
    compute_states = track_frames_in_threads if benefits_from_threads(len(media.times)) else track_frames
    return Track.from_states(media, compute_states(media.frames(), mode, settings), settings)
