"""Compares two codings, each a file or a directory of files."""

import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from handshape.annotation.agreement import (
    DEFAULT_OVERLAP,
    Agreement,
    LabelComparison,
    compute_agreement,
    find_shared_video,
    validate_overlap,
)
from handshape.annotation.annotation_set import AnnotationSet, read_annotation_set
from handshape.annotation.discovery import find_eaf_files
from handshape.annotation.eaf import Eaf
from handshape.annotation.kappa import Kappa
from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.elan.xml_tree import normalize_text
from handshape.errors import HandshapeError

Disagreement = LabelComparison
FilePair = tuple[AnnotationSet, AnnotationSet]


@dataclass(frozen=True)
class Comparison:
    """`problems` name the files that could not be compared. `notes` name those that only one coder has coded."""

    agreement: Agreement
    file_count: int
    problems: list[str]
    notes: list[str]

    @property
    def kappa(self) -> Kappa | None:
        return self.agreement.estimate_kappa()

    @property
    def disagreements(self) -> list[Disagreement]:
        return self.agreement.disagreements


def _read_directory(
    directory: Path, other: Path, selection: Selection, problems: list[str]
) -> dict[Path, AnnotationSet]:
    """Return the files with confirmed labels by relative path, except those under `other`, which may be nested."""
    files, other = {}, other.resolve()
    for path in find_eaf_files([directory], problems):
        if other.is_relative_to(directory.resolve()) and path.resolve().is_relative_to(other):
            continue
        try:
            if (file := read_annotation_set(Eaf.read(path), selection, allow_uncoded=True)).annotations:
                files[path.relative_to(directory)] = file
        except HandshapeError as error:
            problems.append(str(error))
    return files


def _pair_files(
    firsts: dict[Path, AnnotationSet], seconds: dict[Path, AnnotationSet], problems: list[str], notes: list[str]
) -> list[FilePair]:
    """Pair the files with the same relative path, and then the others by their video."""
    pairs = [(file, seconds[path]) for path, file in firsts.items() if path in seconds]
    unpaired = {path: file for path, file in seconds.items() if path not in firsts}
    paths_by_video = defaultdict(set)
    for path, file in unpaired.items():
        for video in file.videos:
            paths_by_video[normalize_text(video.name)].add(path)
    for file in (file for path, file in firsts.items() if path not in seconds):
        candidates = {
            path for video in file.videos if video.name for path in paths_by_video[normalize_text(video.name)]
        }
        partners = sorted(path for path in candidates if path in unpaired and find_shared_video(file, unpaired[path]))
        if len(partners) > 1:
            problems.append(f"{file.path}: several files annotate its video: {', '.join(map(str, partners))}")
        elif partners:
            pairs.append((file, unpaired.pop(partners[0])))
        else:
            notes.append(f"{file.path}: is left out, since the other directory has no coding of it")
    notes += [f"{file.path}: is left out, since the other directory has no coding of it" for file in unpaired.values()]
    return sorted(pairs, key=lambda pair: pair[0].path)


def _read_file(path: Path, selection: Selection) -> AnnotationSet:
    if not (file := read_annotation_set(Eaf.read(path), selection)).annotations:
        raise HandshapeError(f"{path}: has no decided handshapes; suggestions do not count")
    return file


def compare_codings(
    first: Path, second: Path, selection: Selection = NO_SELECTION, overlap: float = DEFAULT_OVERLAP
) -> Comparison:
    """Compare two files, or every pair of files in two directories. Raise `HandshapeError` if there is no pair."""
    validate_overlap(overlap)
    problems: list[str] = []
    notes: list[str] = []
    if not (os.path.isdir(first) or os.path.isdir(second)):
        pairs = [(_read_file(first, selection), _read_file(second, selection))]
    elif not (os.path.isdir(first) and os.path.isdir(second)):
        path = second if os.path.isdir(first) else first
        raise HandshapeError(
            f"{path}: {'is a file' if os.path.exists(path) else 'does not exist'}; give two files or two directories"
        )
    elif first.samefile(second):
        raise HandshapeError(f"{first}: is given twice; each coder needs a directory of their own")
    else:
        firsts, seconds = (_read_directory(*paths, selection, problems) for paths in ((first, second), (second, first)))
        pairs = _pair_files(firsts, seconds, problems, notes)
    items, file_count = [], 0
    for pair in pairs:
        if pair[0].videos and pair[1].videos and not find_shared_video(*pair):
            names = (str(file.videos[0].path or file.videos[0].name) for file in pair)
            notes.append(f"{pair[0].path}: the two files link to different videos: {' and '.join(names)}")
        try:
            items += compute_agreement(*pair, overlap).items
            file_count += 1
        except HandshapeError as error:
            problems.append(str(error))
    if not file_count:
        raise HandshapeError(problems[0] if problems else f"{first} and {second}: no file is coded in both")
    return Comparison(Agreement(items), file_count, problems, notes)
