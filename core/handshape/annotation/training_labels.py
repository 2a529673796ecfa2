"""The confirmed labels of ELAN files, as intervals of video to learn from."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from handshape.annotation.annotation_set import get_nominal_interval, read_annotation_set
from handshape.annotation.codings import CodedAnnotation
from handshape.annotation.discovery import scan_corpus
from handshape.annotation.eaf import Eaf
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.model import SIGN_FIELDS, Field, TierRole, make_sign_annotation
from handshape.annotation.selection import NO_SELECTION, AmbiguityError, Selection
from handshape.annotation.track_features import SignEstimator, get_handshape_estimate
from handshape.config.settings import Settings
from handshape.corrections.revisions import load_corrected_track
from handshape.errors import HandshapeError
from handshape.geometry import Side


class TrainingAnnotation(NamedTuple):
    """A labelled interval, in seconds from the video's first frame. `label` is the classifier's class.

    `is_stroke` says that the interval was found in the video's corrected track.
    """

    video: Path
    side: Side
    start: float
    end: float
    label: str
    participant: str
    coder: str = ""
    is_stroke: bool = False


def find_coded_files(directory: Path, selection: Selection) -> list[Path] | None:
    """Return the ELAN files under `directory` that have confirmed labels or are unreadable.

    Return None if it is no corpus: none of its files has a gloss or a confirmed label.
    """
    paths, is_corpus = [], False
    for path in scan_corpus(directory)[0]:
        try:
            file = read_annotation_set(Eaf.read(path), selection, allow_uncoded=True)
        except HandshapeError:  # reported when the caller loads it
            paths.append(path)
            is_corpus = True
            continue
        paths += [path] if file.annotations else []
        is_corpus |= bool(file.annotations) or any(sign.gloss for signer in file.signers for sign in signer.signs)
    return paths if is_corpus else None


def _iter_training_codings(codings: list[CodedAnnotation]) -> Iterator[tuple[CodedAnnotation, tuple[Field, ...]]]:
    """Yield each label with its nominal times and, if those are only its gloss's, the parts of the stroke that it
    describes. An unchanging handshape is one label over its whole gloss."""
    labels = {(coding.sign, coding.side, coding.field): coding.label for coding in codings}
    for coding in codings:
        start_label, end_label = (labels.get((coding.sign, coding.side, field)) for field in SIGN_FIELDS)
        parent = coding.sign and coding.sign.get_parent(coding.side)
        if parent and coding.field in SIGN_FIELDS and start_label == end_label:
            if coding.field is Field.START:
                yield coding._replace(start=parent.start, end=parent.end), SIGN_FIELDS
        elif parent and coding.field in SIGN_FIELDS and (coding.start, coding.end) == parent[:2]:
            start, end = get_nominal_interval(coding)
            yield coding._replace(start=start, end=end), (coding.field,)
        else:
            yield coding, ()


def load_training_annotations(
    path: Path, selection: Selection = NO_SELECTION, settings: Settings | None = None
) -> list[TrainingAnnotation]:
    """Return one coder's confirmed labels of one signer. Those that end before the video's first frame are omitted.

    A gloss can include rest and transitions. With `settings`, a sign's labels are therefore narrowed to its stroke.
    """
    file = read_annotation_set(Eaf.read(path), selection)
    for side in Side:
        coders = {(coding.participant, coding.coder) for coding in file.annotations if coding.side is side}
        if len(coders) > len({participant for participant, _ in coders}):
            names = sorted({coder for _, coder in coders})
            raise AmbiguityError(path, f"has several codings of the {side} hand", names, "choose one with --coder")
    (media, time_map), inventory, result = file.open_video(selection), LabInventory.load(path.parent), []
    codings, estimator = list(_iter_training_codings(file.annotations)), None
    if settings and any(fields for _, fields in codings):
        track = load_corrected_track(media.path, settings)
        estimator, boundaries = SignEstimator(track, time_map, track.settings), [*track.times.tolist(), math.inf]
    for coding, fields in codings:
        start, end = time_map.ms_to_media_seconds(coding.start), time_map.ms_to_media_seconds(coding.end)
        hand = None
        if estimator and fields and coding.sign:
            hand = estimator.estimate_hand(make_sign_annotation(coding.sign, TierRole(coding.side, coding.field)))
        if hand:
            first, last = (get_handshape_estimate(hand, fields[index]).frames for index in (0, -1))
            start, end = boundaries[first.start], boundaries[last.stop]
        if end > 0 or start >= 0:
            extent, label = (coding.side, max(start, 0), end), inventory.get_class_label(coding.label)
            is_stroke = hand is not None
            result.append(TrainingAnnotation(media.path, *extent, label, coding.participant, coding.coder, is_stroke))
    return result
