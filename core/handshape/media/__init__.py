"""Videos, photos and cameras, all as upright frames with square pixels."""

import os
from collections import deque
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from handshape.errors import MediaError
from handshape.media.frame import Frame
from handshape.media.photo import PHOTO_SUFFIXES, Photo, read_image_brand
from handshape.media.video import VIDEO_SUFFIXES, Video

__all__ = [
    "Frame",
    "Media",
    "find_media_files",
    "is_media_file",
    "iter_frames_without_warning",
    "open_media",
    "scan_directory",
]

Media = Photo | Video
MAX_DIRECTORY_DEPTH = 64


def open_media(path: str | PathLike[str]) -> Media:
    """Open a video or a photo. `frames(start)` decodes it, and `times` holds the time of each frame."""
    path = Path(path)
    try:
        if path.is_dir():
            os.scandir(path).close()
            raise MediaError(f"{path}: is a directory, not a video or a photo")
        if path.stat().st_size == 0:
            raise MediaError(f"{path}: is empty")
        # FFmpeg would open a HEIF or AVIF image with another suffix as a video of its first tile.
        is_photo = path.suffix.lower() in PHOTO_SUFFIXES or read_image_brand(path)
        return Photo(path) if is_photo else Video(path)
    except OSError as error:
        raise MediaError(f"{path}: {error.strerror}") from error


def is_media_file(path: Path) -> bool:
    """Whether the suffix of `path` is that of a video or a photo. The file is not opened."""
    return path.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES


def iter_frames_without_warning(media: Media) -> Iterator[Frame]:
    """Every frame, without DamagedVideoWarning, for a caller that reports `media.damaged` itself."""
    return (decoded.to_frame() for decoded in media.iter_decoded() if decoded)


def scan_directory(directory: Path) -> tuple[list[Path], dict[Path, str]]:
    """Return the sorted media files anywhere under `directory`, and the skipped paths with the reason for each.

    Symlinks are followed, and each directory is read once. An unreadable directory counts as a media file, so that
    `open_media` reports it in its turn.
    """
    media_paths: list[Path] = []
    skipped: dict[Path, str] = {}
    visited = set(Path(os.path.realpath(directory)).parents)  # a symlink to an ancestor is a loop
    pending = deque([directory])
    while pending:
        parent = pending.popleft()
        if len(parent.relative_to(directory).parts) > MAX_DIRECTORY_DEPTH:
            raise MediaError(f"{directory}: has directories nested over the limit of {MAX_DIRECTORY_DEPTH} deep")
        if (real_path := Path(os.path.realpath(parent))) in visited:
            skipped[parent] = "a symlink loop, or a directory that was already read"
            continue
        visited.add(real_path)
        try:
            with os.scandir(parent) as entries:
                paths = sorted(parent / entry.name for entry in entries)
        except OSError:
            media_paths.append(parent)
            continue
        for path in paths:
            if path.name.startswith((".handshape", ".partial-", "._")):  # our own files, and AppleDouble files
                continue
            if os.path.isdir(path):
                # Symlinks go last, so that a directory is read under its real name if it has one here.
                pending.append(path) if path.is_symlink() else pending.appendleft(path)
            elif not path.name.startswith("."):
                if is_media_file(path):
                    media_paths.append(path)
                else:
                    skipped[path] = "not a video or photo file extension"
            elif is_media_file(path):
                skipped[path] = "hidden"
    return sorted(media_paths), dict(sorted(skipped.items()))


def find_media_files(directory: Path) -> list[Path]:
    """The media files of `scan_directory`."""
    return scan_directory(directory)[0]
