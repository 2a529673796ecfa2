"""Finds labelled footage: media files in labelled directories, and the decisions in ELAN files."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.annotation.training_labels import find_coded_files, load_training_annotations
from handshape.config.settings import Settings
from handshape.corrections.model import get_video_corrections_path
from handshape.errors import HandshapeError
from handshape.geometry import Side
from handshape.inventory import normalize_label
from handshape.media import Frame, Media, find_media_files, open_media
from handshape.media.timing import get_frame_end_times, time_to_frame


@dataclass(frozen=True)
class LabeledClip:
    """A photo, or the seconds `start` to `stop` of a video, in which a hand has the shape `label`.

    `side` of None selects the higher hand. `key` becomes the key of the clip's examples. It identifies the ELAN file
    and coder, if any, so that one coder's examples never replace another's. With `uses_corrected_track`, the hand
    comes from the whole video's track, as the inspector shows it. Otherwise only the clip is tracked.
    """

    path: Path
    label: str
    start: float = 0.0
    stop: float = math.inf
    side: Side | None = None
    signer: str = ""
    key: str = ""
    uses_corrected_track: bool = False

    def get_frame_range(self, media: Media) -> range:
        if len(media.times) > 1 and self.start > get_frame_end_times(media.times)[-1]:
            raise HandshapeError(f"{self.path}: ends at {media.times[-1]:.2f} s, before {self.start:g} s")
        first_index = time_to_frame(media.times, self.start)
        return range(first_index, max(first_index + 1, int(media.times.searchsorted(self.stop))))

    def iter_frames(self, media: Media | None = None) -> Iterator[Frame]:
        """`media` is `path`, if that is already open."""
        indices = self.get_frame_range(media := media or open_media(self.path))
        return islice(media.frames(indices.start), len(indices))


def _find_annotated_clips(path: Path, selection: Selection, settings: Settings) -> list[LabeledClip]:
    annotations = load_training_annotations(path, selection, settings)
    has_corrections = bool(annotations) and get_video_corrections_path(annotations[0].video).exists()
    return [
        LabeledClip(
            annotation.video,
            annotation.label,
            annotation.start,
            annotation.end,
            annotation.side,
            signer=annotation.participant or path.stem.removesuffix(f" {annotation.coder}"),
            key=f"{path.resolve().as_uri()}#{annotation.coder}",
            uses_corrected_track=annotation.is_stroke or has_corrections,
        )
        for annotation in annotations
    ]


def expand_corpus(path: Path, selection: Selection) -> list[Path]:
    """Return the coded ELAN files of a corpus directory, or else `path` itself."""
    if not path.is_dir() or (paths := find_coded_files(path, selection)) is None:
        return [path]
    if not paths:
        raise HandshapeError(f"{path}: none of its .eaf files has a confirmed handshape")
    return paths


def find_labeled_clips(
    path: Path,
    settings: Settings,
    label: str | None = None,
    start: float = 0.0,
    stop: float = math.inf,
    side: Side | None = None,
    selection: Selection = NO_SELECTION,
) -> list[LabeledClip]:
    """Return the clips of a media file, a directory or an ELAN file.

    Without `label`, media files must be in SIGNER/LABEL directories. `selection` resolves an ELAN file's ambiguous
    hand, participant, coder or video.
    """
    if path.suffix.lower() == ".eaf":
        clips = _find_annotated_clips(path, selection, settings)
        clips = [clip for clip in clips if side in (None, clip.side) and start <= clip.start < stop]
    elif label is None and not path.is_dir():
        raise HandshapeError(f"{path}: needs a label" if path.exists() else f"{path}: does not exist")
    else:
        clips = []
        for media_path in find_media_files(path) if path.is_dir() else [path]:
            directory = media_path.parent.resolve()
            clip_label = normalize_label(directory.name if label is None else label)
            clips.append(LabeledClip(media_path, clip_label, start, stop, side, signer=directory.parent.name))
    if not clips:
        raise HandshapeError(f"{path}: holds no labelled photos, videos or handshapes")
    return clips
