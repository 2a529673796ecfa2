"""The fraction of keypoints within 0.1 hand sizes of a reference, and their jitter on a still hand.

    ./dev run python tests/benchmarks/keypoints.py [--peer-python PYTHON]

The references are MediaPipe's full model, where it is confident, on every second clip of `signing`, and the exact
joints of rendered signers. A reference is compared with the nearest tracked hand, and counts as missed if none is.
"""

import argparse
import json
import subprocess
from pathlib import Path

import numpy as np
from eval_cache import DIRECTORY
from eval_data import EVAL_DIRECTORY

from handshape import SHAPES, open_media, track_frames
from recipes.assets.reference_scene import make_arm, make_pose, make_reference_signer, render_frames
from recipes.render.motion import Keyframe

MODES = ("offline", "live")
MAX_ERROR = 0.1  # reference hand sizes


def compute_errors(state, reference):
    """Return the errors (21,), in hand sizes, of the hand in `state` that is nearest to `reference` (21, 2)."""
    errors = [np.linalg.norm(side.hand.keypoints[:, :2] - reference, axis=1) for side in state.states if side.hand]
    return min(errors, key=np.mean, default=np.full(21, np.inf)) / np.ptp(reference, axis=0).max()


def measure_real(peer_python):
    videos, cache = sorted(EVAL_DIRECTORY.glob("signing/*.mp4"))[::2], DIRECTORY.parent / "peer-keypoints.jsonl"
    if not cache.exists():
        command = [
            *([peer_python] if peer_python else ["uv", "run", "--script"]),
            Path(__file__).with_name("peer_keypoints.py"),
        ]
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_bytes(subprocess.run([*command, *videos], check=True, capture_output=True).stdout)
    references, errors = list(map(json.loads, cache.read_text().splitlines())), {mode: [] for mode in MODES}
    for video in videos:
        frames = list(open_media(video).frames())
        for mode in MODES:
            states, size = list(track_frames(frames, mode)), frames[0].picture.shape[1::-1]
            errors[mode] += [
                compute_errors(states[frame], np.multiply(points, size) - 0.5)
                for path, frame, points in references
                if Path(path).name == video.name
            ]
    for mode in MODES:
        print(f"Real, {mode}: {np.mean(np.array(errors[mode]) < MAX_ERROR):.1%} of {len(errors[mode])} hands")


def measure_rendered(random):
    errors, jitter = {mode: [] for mode in MODES}, {mode: [] for mode in MODES}
    for darkness in (0.1, 0.5, 0.9):
        positions = random.uniform([-2.2, 3.8, 2.6], [-0.6, 5.6, 3.3], (5, 3))
        arms = map(make_arm, random.choice(list(SHAPES), len(positions)).tolist(), map(tuple, positions))
        keyframes = [Keyframe(make_pose(arm), 0.3 * bool(index), 0.4) for index, arm in enumerate(arms)]
        frames, _, joints = zip(*render_frames(make_reference_signer(darkness), keyframes, 30, 360, 480), strict=True)
        references = np.array(joints)[:, 0]
        is_still = np.abs(np.diff(references, axis=0)).max((1, 2)) < 0.5
        for mode in MODES:
            states = list(track_frames(frames, mode))
            errors[mode] += map(compute_errors, states, references)
            keypoints = np.array(
                [state.right.hand.keypoints[:, :2] / states[0].right.hand.box.size for state in states]
            )
            jitter[mode] += list(np.linalg.norm(np.diff(keypoints, axis=0), axis=2)[is_still].mean(1))
    for mode in MODES:
        fraction = np.mean(np.array(errors[mode]) < MAX_ERROR)
        print(f"Rendered, {mode}: {fraction:.1%}; a still hand's move {np.mean(jitter[mode]):.4f} hand sizes a frame")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", help="a Python that has mediapipe 0.10.21; by default, uv installs one")
    measure_real(parser.parse_args().peer_python)
    measure_rendered(np.random.default_rng(2027))
