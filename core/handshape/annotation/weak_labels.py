"""Training labels from a lexicon: each sign's dominant start handshape, over the start of its stroke."""

from collections.abc import Iterator
from pathlib import Path

from handshape.annotation.annotation_set import read_annotation_set
from handshape.annotation.eaf import Eaf
from handshape.annotation.lab_inventory import LabInventory
from handshape.annotation.label_index import DEFAULT_VOCABULARY, LabelIndex
from handshape.annotation.lexicon import Lexicon
from handshape.annotation.model import Field, Sign, TierRole, make_sign_annotation
from handshape.annotation.ranking import LabelRanker
from handshape.annotation.selection import NO_SELECTION, Selection
from handshape.annotation.track_features import TrackFeatures
from handshape.annotation.training_labels import TrainingAnnotation
from handshape.config.settings import Settings
from handshape.corrections.revisions import load_corrected_track
from handshape.elan.tiers import TierEntry
from handshape.elan.time_map import FrameTimeMap
from handshape.geometry import Side
from handshape.media import Media, open_media
from handshape.signs.entries import strip_example_number


def _iter_weak_labels(
    signs: list[Sign],
    media: Media,
    time_map: FrameTimeMap,
    lexicon: Lexicon,
    inventory: LabInventory,
    settings: Settings,
) -> Iterator[tuple[Side, float, float, str]]:
    """Yield the hand, start and end seconds, and class of each sign that has one label in `lexicon`, and shows it."""
    signs = [sign for sign in signs if len(lexicon.count_labels(sign.gloss, True, Field.START)) == 1]
    if not signs:
        return
    features = TrackFeatures(load_corrected_track(media.path, settings), time_map)
    indexes = dict.fromkeys(Side, LabelIndex(DEFAULT_VOCABULARY, (), inventory))
    rankers = {side: LabelRanker(features, settings, indexes, Lexicon(lexicon.table, dominant=side)) for side in Side}
    for sign in signs:
        if hand := next(iter(rankers[Side.RIGHT].estimator.estimate_sign(sign).hands.values()), None):
            check = rankers[hand.side].check_lexicon(make_sign_annotation(sign, TierRole(hand.side, Field.START)))
            if check and not check.is_flagged:
                boundaries, frames = features.hands[hand.side].frame_boundaries, hand.start.frames
                start, end = float(boundaries[frames.start]), float(boundaries[frames.stop])
                yield hand.side, start, end, inventory.get_class_label(check.usual_label)


def load_weak_annotations(
    path: Path, lexicon: Lexicon, settings: Settings, selection: Selection = NO_SELECTION
) -> list[TrainingAnnotation]:
    """Return weak labels for the uncoded signs of an ELAN file, or for a clip of one sign that is named by its gloss.

    A clip's name may end in a number, as in `HOUSE_2.mp4`, and its directory is its signer. Signs whose gloss has
    several labels, and those whose video contradicts the label, are omitted.
    """
    if path.suffix.lower() == ".eaf":
        file = read_annotation_set(Eaf.read(path), selection, allow_uncoded=True)
        (media, time_map), coded_signs = file.open_video(selection), {coding.sign for coding in file.annotations}
        coded_signers = [signer for signer in file.signers if any(not item.is_suggestion for item in signer.codings)]
        signer = (coded_signers or file.signers)[0]
        signs, participant = [sign for sign in signer.signs if sign not in coded_signs], signer.participant or path.stem
    else:
        media, participant = open_media(path), path.resolve().parent.name
        time_map, has_entry = FrameTimeMap(media.times), bool(lexicon.count_labels(path.stem, True, Field.START))
        gloss = path.stem if has_entry else strip_example_number(path.stem)
        entry = TierEntry(0, time_map.frame_to_ms(time_map.frame_count), gloss, "")
        signs = [Sign(entry.start, entry.end, gloss, entry.id, entry, entry)]
    labels = _iter_weak_labels(signs, media, time_map, lexicon, LabInventory.load(path.parent), settings)
    return [TrainingAnnotation(media.path, *label, participant, is_stroke=True) for label in labels]
