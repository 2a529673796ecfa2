"""Repairs links to videos that were moved, converted or renamed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from handshape.annotation.discovery import scan_corpus
from handshape.annotation.eaf import Eaf
from handshape.annotation.videos import make_video_record
from handshape.elan.links import MediaLink, write_link
from handshape.elan.xml_tree import normalize_text, parse_xml, serialize_xml
from handshape.errors import HandshapeError
from handshape.media.video import VIDEO_SUFFIXES
from handshape.storage.files import lock_file, write_bytes

VideosByStem = dict[str, list[Path]]


class RelinkResult(NamedTuple):
    """The ELAN files that were rewritten, and a message for each that still has a broken link."""

    relinked: list[Path]
    problems: list[str]


def make_stem_key(file_name: str) -> str:
    return normalize_text(PurePosixPath(file_name).stem).casefold()


def index_videos(paths: Iterable[Path]) -> VideosByStem:
    videos: VideosByStem = defaultdict(list)
    for path in sorted(paths):
        if path.suffix.lower() in VIDEO_SUFFIXES:
            videos[make_stem_key(path.name)].append(path)
    return dict(videos)


def _find_candidates(eaf: Eaf, link: MediaLink, indexes: Sequence[VideosByStem]) -> list[Path]:
    """Return the videos with the link's name, or else its stem, or else the stem of a file that has no other link."""
    linked = {other.locate(eaf.path.parent) for other in eaf.links}
    for names in link.file_names, [eaf.path.name] if len(eaf.links) < 2 else []:
        for videos in indexes:
            paths = sorted({path for name in names for path in videos.get(make_stem_key(name), ())})
            if paths := [path for path in paths if path.resolve() not in linked]:
                return [path for path in paths if link.has_name(path.name)] or paths
    return []


def find_replacement_video(eaf: Eaf, link: MediaLink) -> Path | None:
    """Return a video beside the file with the stem of the missing video, or else of the file."""
    return next(iter(_find_candidates(eaf, link, [index_videos(eaf.path.parent.iterdir())])), None)


def _relink_file(path: Path, indexes: Sequence[VideosByStem], problems: list[str]) -> bool:
    eaf, replacements = Eaf.read(path), {}
    for link in eaf.links:
        if link.locate(path.parent) is None:
            if len(candidates := _find_candidates(eaf, link, indexes)) == 1:
                replacements[link.descriptor_index] = candidates[0]
            else:
                cause = f"could be {' or '.join(map(str, candidates))}" if candidates else "cannot be found"
                problems.append(f"{path}: its video, {link.file_name}, {cause}")
    if not replacements:
        return False
    root, records = parse_xml(eaf.data, path), dict(eaf.metadata.videos)
    for index, video in replacements.items():
        write_link(root, index, video, path.parent)
        for name, record in eaf.metadata.videos.items():
            if record.descriptor_index == index:
                records[name] = make_video_record(video.resolve().name, index, video)
    if records:
        replace(eaf.metadata, videos=records).write(root)
    with lock_file(path):
        if path.read_bytes() != eaf.data:
            raise HandshapeError(f"{path}: was changed by another program while it was being relinked")
        write_bytes(path, serialize_xml(root))
    return True


def relink_directory(directory: Path, video_directory: Path | None = None) -> RelinkResult:
    """Repair each broken link under `directory` that has one candidate, beside it or under `video_directory`."""
    eaf_paths, videos = scan_corpus(directory)
    videos_by_directory = defaultdict(list)
    for video in videos:
        videos_by_directory[video.parent].append(video)
    local_indexes = {parent: index_videos(paths) for parent, paths in videos_by_directory.items()}
    other_videos = index_videos(scan_corpus(video_directory)[1]) if video_directory else {}
    result = RelinkResult([], [])
    for path in eaf_paths:
        try:
            if _relink_file(path, [local_indexes.get(path.parent, {}), other_videos], result.problems):
                result.relinked.append(path)
        except (OSError, HandshapeError) as error:
            result.problems.append(str(error))
    return result
