"""What the fit and each of its priors add: on `signing`, under a moving occlusion, and in label retention.

    ./dev run python tests/benchmarks/ablation.py

All rows have the same networks and thresholds, and differ only in the parts that they name.
"""

import argparse
import contextlib
import io
from collections import defaultdict
from itertools import product

import moving_occlusion
import numpy as np
import occlusion
from eval_data import EVAL_DIRECTORY, SCORER

from handshape import Settings, open_media, track_frames
from handshape.config.fitting_parameters import NULL_FITTER, FittingParameters

FULL_MODEL = "The same, with block matching"
VARIANTS = {
    "The networks alone": NULL_FITTER,
    "The fit, without priors": FittingParameters(static_weight=0, dynamic_weight=0, uses_block_matching=False),
    "Static priors": FittingParameters(dynamic_weight=0, uses_block_matching=False),
    "Static and dynamic priors": FittingParameters(uses_block_matching=False),
    FULL_MODEL: FittingParameters(),
}
BASELINE_VELOCITY_WEIGHTS = {"Holding the last pose": 0, "Constant velocity": 1}


def _to_scorer_rows(states):
    return [
        {"frame": str(state.frame), "hand": hand_state.side, **hand_state.hand.box._asdict()}
        for state in states
        for hand_state in state.states
        if hand_state.hand
    ]


def _summarize_occlusions(frame_scores):
    """Return the cells of the mean position error and outline IoU, over the frames that every method scored."""
    is_common = [all(scores) for scores in zip(*frame_scores.values(), strict=True)]
    print(f"The moving-occlusion test scores {sum(is_common)} of {len(is_common)} frames.")
    cells = {}
    for (row, mode), scores in frame_scores.items():
        error, iou, _ = np.mean([score for score, common in zip(scores, is_common, strict=True) if common], axis=0)
        cells[row, f"Position error, {mode}"], cells[row, f"Outline IoU, {mode}"] = f"{error:.3f}", f"{iou:.3f}"
    return cells


def measure_signing(settings_by_row, options):
    """Return the cells of `signing`'s score and of the moving-occlusion test on the same clips."""
    reference = SCORER["read_rows"](EVAL_DIRECTORY / "signing.csv")
    names = sorted({row["file"] for row in reference})[:: options.clip_stride]
    rng, results, frame_scores = np.random.default_rng(0), defaultdict(dict), defaultdict(list)
    for name in names:
        frames = list(open_media(EVAL_DIRECTORY / name).frames())
        tracks = {
            (row, mode): list(track_frames(frames, mode, settings_by_row[row]))
            for row, mode in product(settings_by_row, options.modes)
        }
        for key, states in tracks.items():
            results[key][name] = _to_scorer_rows(states)
        reference_states = tracks[FULL_MODEL, options.modes[0]]
        trials = (
            moving_occlusion.make_moving_occlusion(frames, reference_states, rng, options.static_card)
            for _ in range(options.trials)
        )
        for trial, mode in product(filter(None, trials), options.modes):
            for row, velocity_weight in BASELINE_VELOCITY_WEIGHTS.items():
                hands = moving_occlusion.extrapolate_hands(trial, tracks[FULL_MODEL, mode], velocity_weight)
                frame_scores[row, mode] += moving_occlusion.score_hands(trial, hands, tracks[FULL_MODEL, mode])
            for row, settings in settings_by_row.items():
                hands = moving_occlusion.track_hidden_hand(trial, mode, settings)
                frame_scores[row, mode] += moving_occlusion.score_hands(trial, hands, tracks[row, mode])
    reference = [row for row in reference if row["file"] in names]
    with contextlib.redirect_stdout(io.StringIO()):
        cells = {
            (row, f"`signing`, {mode}"): f"{SCORER['score_tracking'](reference, rows):.1f}"
            for (row, mode), rows in results.items()
        }
    return cells | _summarize_occlusions(frame_scores)


def measure_label_retention(settings_by_row, options):
    """Return the cells of the label-retention test on `letter-clips`."""
    rng, retained = np.random.default_rng(0), defaultdict(list)
    photo_paths = sorted((EVAL_DIRECTORY / "letter-stills/massey").iterdir())
    for clip in SCORER["read_rows"](EVAL_DIRECTORY / "letter-clips.csv")[:: options.clip_stride]:
        occluder_paths = rng.choice(photo_paths, options.trials)
        if trial := occlusion.make_trial(EVAL_DIRECTORY / clip["file"], clip["handshape"], occluder_paths, rng):
            for row, mode in product(settings_by_row, options.modes):
                retained[row, mode] += occlusion.compute_label_retention(trial, mode, settings_by_row[row])
    print(f"The label-retention test scores at least {min(map(len, retained.values()))} frames in each cell.")
    return {(row, f"Labels kept, {mode}"): f"{100 * np.mean(hits):.1f}" for (row, mode), hits in retained.items()}


def main():
    suites = {"signing": measure_signing, "labels": measure_label_retention}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--modes", nargs="+", choices=["offline", "live"], default=["offline", "live"])
    parser.add_argument("--suites", nargs="+", choices=suites, default=list(suites))
    parser.add_argument("--clip-stride", type=int, default=1, metavar="N", help="use every N-th clip")
    parser.add_argument("--trials", type=int, default=3, metavar="N", help="occlusions per clip")
    parser.add_argument("--static-card", action="store_true", help="hide the whole path of the hand with one card")
    options = parser.parse_args()
    settings_by_row = {row: Settings(fitting=parameters) for row, parameters in VARIANTS.items()}
    cells = {key: text for name in options.suites for key, text in suites[name](settings_by_row, options).items()}
    columns = list(dict.fromkeys(column for _, column in cells))
    print("| |", " | ".join(columns), "|")
    print("|---" * (1 + len(columns)) + "|")
    for row in (*BASELINE_VELOCITY_WEIGHTS, *VARIANTS):
        print(f"| {row} |", " | ".join(cells.get((row, column), "") for column in columns), "|")


if __name__ == "__main__":
    main()
