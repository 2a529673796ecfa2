"""Finds ELAN files, and pairs them with videos."""

import os
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from handshape.annotation.eaf import Eaf
from handshape.annotation.selection import AmbiguityError
from handshape.annotation.videos import describe_links, find_stored_link
from handshape.elan.links import read_links
from handshape.elan.xml_tree import EafError, parse_xml, read_bytes
from handshape.errors import HandshapeError
from handshape.media import scan_directory
from handshape.media.video import VIDEO_SUFFIXES


def scan_corpus(directory: Path) -> tuple[list[Path], list[Path]]:
    """Return the ELAN files and the videos under `directory`, through symlinks, without hidden files.

    A directory that cannot be read is listed as an ELAN file, so that reading it reports the error.
    """
    media_paths, other_paths = scan_directory(directory)
    files = [path for path in other_paths if path.suffix.lower() == ".eaf" and not os.path.isdir(path)]
    videos = [path for path in media_paths if path.suffix.lower() in VIDEO_SUFFIXES]
    return sorted([*files, *filter(os.path.isdir, media_paths)]), videos


def find_eaf_files(inputs: list[Path], problems: list[str]) -> list[Path]:
    """Return the files, and the ELAN files under the directories, each once. `problems` gets directories with none."""
    files: dict[str, Path] = {}
    for path in inputs:
        try:
            paths = scan_corpus(path)[0] if os.path.isdir(path) else [path]
        except HandshapeError as error:
            problems.append(str(error))
            continue
        if not paths:
            problems.append(f"{path}: holds no .eaf files")
        files |= {os.path.realpath(file): file for file in paths}
    return list(files.values())


def matches_video(eaf: Eaf, video: Path) -> bool:
    """Return whether the file links to `video`, or to no video that exists."""
    return eaf.find_link(video) is not None or eaf.find_video() is None


def make_eaf_path(video: Path, used_paths: Container[Path] = ()) -> Path:
    """Return NAME.eaf beside the video, which need not exist, with a numeric suffix if that is another video's."""
    paths = (video.with_name(f"{video.stem}{f' {number}' if number > 1 else ''}.eaf") for number in count(1))
    available = (path for path in paths if path not in used_paths)
    return next(path for path in available if not path.exists() or matches_video(Eaf.read(path), video))


def get_sidecar_eaf_path(video: Path) -> Path:
    """Return the video's ELAN file: the one of its name, or else another beside it that links to it, or a new one."""
    if (named_path := make_eaf_path(video)).exists():
        return named_path
    # A second coding has a longer name than the first.
    for path in sorted(video.parent.glob("[!.]*.[eE][aA][fF]"), key=lambda path: (len(path.name), path)):
        with suppress(EafError):
            links = read_links(parse_xml(read_bytes(path), path), path)
            if any(link.has_name(video.name) and link.refers_to(video, path.parent) for link in links):
                return path
    return named_path


def find_video_eaf_pairs(directory: Path, problems: list[str]) -> Iterator[tuple[Path, Path]]:
    """Yield each video under `directory`, or linked from under it, with one ELAN file, which may be new.

    A video with several files gets the one of its own name, or else the first. `problems` explains what is omitted.
    """
    eaf_paths, videos = scan_corpus(directory)
    paths_by_video: dict[Path, list[Path]] = {}
    linked_videos = set()
    for path in eaf_paths:
        try:
            eaf = Eaf.read(path)
            linked_videos |= {link.locate(path.parent) for link in eaf.links}
            links = eaf.links if len(eaf.links) < 2 else [find_stored_link(eaf, eaf.metadata.tiers.values())]
            if None in links:
                raise AmbiguityError(path, "links to several videos", describe_links(eaf), "open it to choose one")
            if not (video := next((link.locate(path.parent) for link in links if link), None)):
                raise HandshapeError(f"{path}: its video cannot be found")
            paths_by_video.setdefault(video, []).append(path)
        except HandshapeError as error:
            problems.append(str(error))
    for video, paths in paths_by_video.items():
        stem = video.stem
        chosen = min(paths, key=lambda path: (path.stem != stem, len(path.name)))
        problems += [f"{path}: its video is shown with {chosen.name} instead" for path in paths if path != chosen]
        yield video, chosen
    new_paths: set[Path] = set()
    for video in videos:
        if Path(os.path.realpath(video)) not in linked_videos:
            try:
                new_paths.add(path := make_eaf_path(video, new_paths))
            except HandshapeError:
                continue  # its file is unreadable, which is already in `problems`
            yield video, path
