"""Loads the real evaluation data from the `shared` directory beside the checkout."""

import runpy
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape import Settings, example_at, open_media, track_frames
from handshape.inventory import get_canonical_label

SHARED_DIRECTORY = Path(__file__).parents[3] / "shared"
EVAL_DIRECTORY = SHARED_DIRECTORY / "data/eval"
SCORER = runpy.run_path(str(SHARED_DIRECTORY / "score.py"))


class LabeledStill(NamedTuple):
    """The topmost tracked hand of a labelled photo, as an enrollment example and as a descriptor."""

    group: str
    signer: str
    letter: str
    example: object
    descriptor: np.ndarray


def load_stills(table, directory, stride=1, settings=None):
    """Return a `LabeledStill` for every `stride`-th labelled row of `table`, and the count of photos with no hand."""
    settings, stills, missed_count = settings or Settings(), [], 0
    for row in [row for row in SCORER["read_rows"](table) if row["handshape"]][::stride]:
        frames = list(open_media(directory / row["file"]).frames())
        (state,) = track_frames(frames, "offline", settings)
        if present := [hand_state for hand_state in state.states if hand_state.hand]:
            topmost = min(present, key=lambda hand_state: hand_state.hand.box.y)
            example = example_at(
                frames[0].picture, topmost.hand.box, topmost.side, get_canonical_label(row["handshape"])
            )
            stills.append(
                LabeledStill(
                    row["set"], f"{row['set']}/{row['signer']}", row["letter"], example, topmost.hand.descriptor
                )
            )
        else:
            missed_count += 1
    return stills, missed_count


def compute_macro_accuracy(stills, is_correct):
    """Return the accuracy in percent, averaged over the photo sets."""
    groups = np.array([still.group for still in stills])
    return 100 * np.mean([np.mean(np.array(is_correct)[groups == group]) for group in set(groups)])


def print_table(header, rows):
    """Print a Markdown table. `rows` maps each row's name to its values."""
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|")
    for name, values in rows.items():
        print(f"| {name} |", " | ".join(f"{value:.1f}" for value in values), "|")
