"""The outline's accuracy on held-out renders of handshapes with extended fingers.

    ./dev run python tests/benchmarks/outline.py

Each render is tracked as a photo. The signers, poses and views come from another seed than the outline model's.
"""

import argparse
from dataclasses import replace

import cv2
import numpy as np
from eval_data import SHARED_DIRECTORY

from handshape import SHAPES, Frame, render_masks, track_frames
from handshape.results.state import make_missing_keypoints
from recipes.calibration.affsam_renders import render_hands
from recipes.datasets.renders import compute_bounding_box

SEED = 1001
EXTENDED_SHAPES = tuple(name for name, shape in SHAPES.items() if shape.flexion == "FullyOpen")
MAX_TIP_DISTANCE = 0.05  # hand sizes
MAX_VISIBLE_DEPTH = 0.2  # decimetres behind the visible surface: the thickness of a finger


def render_test_hands(count):
    return list(render_hands(SHARED_DIRECTORY / "data/train", count, np.random.default_rng(SEED), EXTENDED_SHAPES))


def score_mask(render, mask):
    """Return the IoU of `mask` with the exact silhouette, and whether each visible fingertip is near `mask`."""
    tips = render.keypoints[4::4][render.depths[4::4] < MAX_VISIBLE_DEPTH]
    distances = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    columns, rows = np.rint(tips).astype(int).T
    is_near = distances[rows, columns] <= MAX_TIP_DISTANCE * compute_bounding_box(render.keypoints)[2]
    return (mask & render.mask).sum() / (mask | render.mask).sum(), is_near


def print_scores(name, scores):
    ious, tips = zip(*scores, strict=True)
    print(f"| {name} | {100 * np.concatenate(tips).mean():.1f} | {np.mean(ious):.3f} |")


def render_best_mask(state, render):
    """Return the mask of the reported hand that overlaps the rendered one most, or an empty one."""
    masks = render_masks(state, render.image).values()
    return max(masks, key=lambda mask: (mask & render.mask).sum(), default=np.zeros_like(render.mask))


def remove_keypoints(state):
    left, right = (
        replace(hand_state, hand=hand_state.hand and replace(hand_state.hand, keypoints=make_missing_keypoints()))
        for hand_state in state.states
    )
    return state._replace(left=left, right=right)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=200, help="the number of renders")
    renders = render_test_hands(parser.parse_args().count)
    pairs = [(render, next(track_frames([Frame(render.image, 0, 0.0)]))) for render in renders]
    found = [(render, state) for render, state in pairs if state.left.hand or state.right.hand]
    print(f"A hand was found in {len(found)} of {len(renders)} renders, and only those are scored.")
    print("| | Fingertips reached, % | IoU |\n|---|---|---|")
    for name, transform in (
        ("From λ alone", remove_keypoints),
        ("From λ, keypoints and the image", lambda state: state),
    ):
        print_scores(name, [score_mask(render, render_best_mask(transform(state), render)) for render, state in found])


if __name__ == "__main__":
    main()
