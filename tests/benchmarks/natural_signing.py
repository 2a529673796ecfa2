"""The top-3 accuracy of handshapes in `sign-handshapes`, beside the scorer's own figures.

    ./dev run python tests/benchmarks/natural_signing.py

A stroke's shapes are ranked by their quality-weighted mean probability. The first run with an embedder fills a cache.
"""

from collections import defaultdict

import numpy as np
from eval_cache import load_track
from eval_data import EVAL_DIRECTORY, SCORER

from handshape import Settings, renamed


def rank_shapes(records, classifier):
    """Return the shapes of one hand's `records`, most probable first, merged as ASL-LEX merges them."""
    records, totals = records[np.isfinite(records["x"])], defaultdict(float)
    if len(records):
        pooled = records["clarity"] @ classifier.predict_probabilities(records["descriptor"])
        for shape, total in zip(classifier.shapes, pooled, strict=False):
            totals[SCORER["ASL_LEX_MERGES"].get(shape, shape)] += total
    return sorted(totals, key=totals.get, reverse=True)


if __name__ == "__main__":
    reference = [row for row in SCORER["read_rows"](EVAL_DIRECTORY / "signs.csv") if row["handshape"]]
    settings, results, rankings = Settings(), {}, []
    for row in reference:
        records = getattr(renamed(load_track(EVAL_DIRECTORY / row["file"]), settings), row["hand"])
        results[row["file"]] = [
            {"frame": frame, "hand": row["hand"], "label": label} for frame, label in enumerate(records["label"])
        ]
        rankings.append(rank_shapes(records[int(row["first_frame"]) : int(row["last_frame"]) + 1], settings.classifier))
    for count in (1, 3):
        hits = [row["handshape"] in ranking[:count] for row, ranking in zip(reference, rankings, strict=True)]
        SCORER["print_rate"](f"top-{count}", hits, "strokes, with no abstention")
    print(f"sign-handshapes {SCORER['score_sign_handshapes'](reference, results):.1f}")
