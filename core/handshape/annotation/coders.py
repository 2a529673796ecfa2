"""Distinguishes the codings of one video, so that no sign is counted twice."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from handshape.annotation.annotation_set import AnnotationSet, LinkedVideo
from handshape.elan.xml_tree import normalize_text
from handshape.geometry import Side
from handshape.storage.digests import compute_video_digest

Subject = tuple[str, Side]
"""A participant, or "" if the tier names none, and a hand."""


def is_same_video(first: LinkedVideo, second: LinkedVideo) -> bool:
    """Return whether two links have one name and one content. A missing video is identified by its name alone."""
    if normalize_text(first.name) != normalize_text(second.name):
        return False
    if first.path is None or second.path is None or first.path == second.path:
        return True
    return compute_video_digest(first.path) == compute_video_digest(second.path)


def _is_same_subject(first: Subject, second: Subject) -> bool:
    return first[1] is second[1] and len({first[0], second[0]} - {""}) < 2


def _get_subjects(file: AnnotationSet) -> dict[str, set[Subject]]:
    """Return the hands that each coder has labelled. A file without labels has one coder, of every signer."""
    subjects: dict[str, set[Subject]] = defaultdict(set)
    for coding in (coding for signer in file.signers for coding in signer.codings if not coding.is_suggestion):
        subjects[coding.coder].add((coding.participant, coding.side))
    return subjects or {file.coder: {(signer.participant, side) for signer in file.signers for side in Side}}


def assign_coder_names(files: Iterable[AnnotationSet]) -> tuple[list[AnnotationSet], bool]:
    """Return `files` with a coder on every label, and whether any hand of any video has several codings.

    An unnamed coder is "coding 1". Codings of one hand in one video never get the same name.
    """
    files = list(files)
    renamed: dict[Path, AnnotationSet] = {}
    codings_by_video: dict[str, list[tuple[LinkedVideo, set[Subject], str]]] = defaultdict(list)
    has_repeats = False
    # Copies have longer names than their originals.
    for file in sorted(files, key=lambda file: (not file.annotations, len(file.path.name), file.path)):
        videos = [video for video in file.videos if video.name] or [LinkedVideo(str(file.path), None, 0)]
        new_names = {}
        for coder, subjects in _get_subjects(file).items():
            used_names = {
                name
                for video in videos
                for other_video, other_subjects, name in codings_by_video[normalize_text(video.name)]
                if any(_is_same_subject(first, second) for first in subjects for second in other_subjects)
                and is_same_video(video, other_video)
            }
            has_repeats |= bool(used_names and file.annotations)
            numbered = (f"{coder or 'coding'} {number}" if number > 1 or not coder else coder for number in count(1))
            new_names[coder] = next(name for name in numbered if name not in used_names)
            for video in videos:
                codings_by_video[normalize_text(video.name)].append((video, subjects, new_names[coder]))
        renamed[file.path] = file.rename_coders(new_names)
    return [renamed[file.path] for file in files], has_repeats
