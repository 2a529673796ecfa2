"""Finds labelled clips in glossed footage, with a lexicon as the source of weak labels."""

from pathlib import Path

from handshape.annotation.annotation_set import read_annotation_set
from handshape.annotation.discovery import scan_corpus
from handshape.annotation.eaf import Eaf
from handshape.annotation.lexicon import Lexicon
from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.annotation.weak_labels import load_weak_annotations
from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.training.clips import LabeledClip, find_labeled_clips


def find_glossed_files(path: Path) -> list[Path]:
    """Return `path`, or a directory's ELAN files or, if it has none, its videos."""
    if not path.is_dir():
        return [path]
    eaf_paths, videos = scan_corpus(path)
    if not (eaf_paths or videos):
        raise HandshapeError(f"{path}: holds no .eaf files or videos")
    return eaf_paths or videos


def find_lexicon_clips(
    path: Path, lexicon: Lexicon, settings: Settings, selection: Selection = NO_SELECTION
) -> list[LabeledClip]:
    """Return an ELAN file's confirmed and weak labels, or the weak label of a video that is named by its gloss."""
    is_coded = path.suffix.lower() == ".eaf" and read_annotation_set(Eaf.read(path), selection, True).annotations
    confirmed = find_labeled_clips(path, settings, selection=selection) if is_coded else []
    weak = [
        LabeledClip(
            label.video, label.label, label.start, label.end, label.side, label.participant, uses_corrected_track=True
        )
        for label in load_weak_annotations(path, lexicon, settings, selection)
    ]
    return [*confirmed, *weak]
