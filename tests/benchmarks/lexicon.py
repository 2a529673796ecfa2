"""How well the video's evidence flags wrong lexicon entries, on the clips of the suite `sign-handshapes`.

    ./dev run python tests/benchmarks/lexicon.py [--tracks DIRECTORY] [--popsign]

Each clip is one gloss that spans it. The lexicon has each gloss's ASL-LEX handshape, but in each of 20 seeded rounds a
fifth of the entries are replaced by a shape with other selected fingers, drawn by its frequency in ASL-LEX. The token
is the start handshape of the detected dominant hand. A clip with no hand in view is not flagged.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from eval_data import EVAL_DIRECTORY, SCORER, SHARED_DIRECTORY

from handshape import SHAPES, Settings, Side, Track
from handshape.annotation.label_index import DEFAULT_VOCABULARY, LabelIndex
from handshape.annotation.lexicon import Handshapes, Lexicon
from handshape.annotation.model import Field, Sign, TierRole, make_sign_annotation
from handshape.annotation.ranking import LabelRanker
from handshape.annotation.track_features import TrackFeatures
from handshape.corrections.revisions import load_corrected_track
from handshape.elan.tiers import TierEntry
from handshape.elan.time_map import FrameTimeMap
from handshape.inventory import get_canonical_label

ROUND_COUNT, REPLACED_FRACTION = 20, 0.2
SETTINGS = Settings()
LABEL_INDEXES = dict.fromkeys(Side, LabelIndex(DEFAULT_VOCABULARY, ()))


def read_clips(use_popsign):
    """Return each labelled clip's path, gloss and handshape."""
    table = SHARED_DIRECTORY / "data/train/video/popsign/clips.csv" if use_popsign else EVAL_DIRECTORY / "signs.csv"
    rows = csv.DictReader(table.read_text("utf-8").splitlines())
    column = "asl_lex_handshapes" if use_popsign else "handshape"
    clips = [(table.parent / row["file"], row["gloss"], get_canonical_label(row[column])) for row in rows]
    return [clip for clip in clips if clip[2] in SHAPES]


class Token:
    def __init__(self, video, track_directory):
        if track_directory:
            saved_path = track_directory / video.relative_to(SHARED_DIRECTORY / "data").with_suffix(".npz")
            track = Track.load(saved_path, video, SETTINGS)
        else:
            track = load_corrected_track(video, SETTINGS)
        self._features = TrackFeatures(track, time_map := FrameTimeMap(track.times))
        entry = TierEntry(0, time_map.frame_to_ms(len(track)), "gloss", "a1")
        sign = Sign(*entry[:4], entry, entry)
        self._side = next(iter(self._features.get_estimator().estimate_sign(sign).hands), Side.RIGHT)
        self._annotation = make_sign_annotation(sign, TierRole(self._side, Field.START))
        self._results = {}

    def check_entry(self, label):
        """Return whether the token is flagged, and its first guess, if its gloss's entry is `label`."""
        if label not in self._results:
            lexicon = Lexicon({"gloss": [Handshapes(label and SHAPES[label].asl_lex[0])]}, dominant=self._side)
            ranker = LabelRanker(self._features, SETTINGS, LABEL_INDEXES, lexicon)
            check, (guesses,) = ranker.check_lexicon(self._annotation), ranker.rank_labels([self._annotation])
            first_guess = guesses[0].label if guesses else ""
            self._results[label] = (
                bool(check and check.is_flagged),
                SCORER["ASL_LEX_MERGES"].get(first_guess, first_guess),
            )
        return self._results[label]


def draw_wrong_label(label, rng):
    shapes = [shape for shape in SHAPES.values() if shape.selected_fingers != SHAPES[label].selected_fingers]
    counts = np.array([shape.sign_count for shape in shapes])
    return shapes[rng.choice(len(shapes), p=counts / counts.sum())].name


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tracks", type=Path, help="saved tracks, as .npz files in the layout of shared/data")
    parser.add_argument("--popsign", action="store_true", help="use the training clips, to choose parameters")
    options = parser.parse_args()
    clips, rng = read_clips(options.popsign), np.random.default_rng(0)
    tokens = [(Token(video, options.tracks), gloss, label) for video, gloss, label in clips]
    labels = {gloss: label for _, gloss, label in clips}
    results = {"replaced": [], "other": []}
    for _ in range(ROUND_COUNT):
        glosses = rng.choice(sorted(labels), round(REPLACED_FRACTION * len(labels)), replace=False)
        wrong_labels = {gloss: draw_wrong_label(labels[gloss], rng) for gloss in glosses}
        for token, gloss, label in tokens:
            is_flagged, first_guess = token.check_entry(wrong_labels.get(gloss, label))
            results["replaced" if gloss in wrong_labels else "other"].append((is_flagged, first_guess == label))
    accuracy = np.mean([token.check_entry("")[1] == label for token, _, label in tokens])
    print(
        f"{len(tokens)} clips of {len(labels)} glosses; without a lexicon, the first guess is right for {accuracy:.1%}"
    )
    for name, outcomes in results.items():
        flagged_fraction, accuracy = np.mean(outcomes, axis=0)
        print(f"{name} entries: {flagged_fraction:.1%} of tokens flagged; the first guess is right for {accuracy:.1%}")


if __name__ == "__main__":
    main()
