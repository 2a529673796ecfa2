"""Time per frame beside MediaPipe's lite model, and a SICP iteration beside the NumPy reference's.

    ./dev run python tests/benchmarks/speed.py --keypoints

The clips are those of `signing` and `continuous`, and 100 evenly spaced ones of `signs`. Every command is restricted
to one core. Its start-up, measured on a clip of two frames, is subtracted. The commands alternate within each round,
and the median of the rounds is reported. CPU time is also valid on a busy machine; wall time is not.
"""

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
import timeit
from itertools import islice
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
from eval_data import EVAL_DIRECTORY, SHARED_DIRECTORY

from handshape import Settings, open_media
from handshape.affsam.fitting import fit
from handshape.media.writer import write_video
from support.synthetic_fits import make_fitting_problem

SIGN_CLIP_COUNT = 100
PEER_NAME = "MediaPipe lite"


def measure_command(command):
    """Return the CPU time and the wall time of `command`, in seconds."""
    usage_before, start_time = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    wall_seconds, usage = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime - usage_before.ru_utime - usage_before.ru_stime, wall_seconds


def list_clips():
    signing, continuous, signs = (
        sorted((EVAL_DIRECTORY / name).iterdir()) for name in ("signing", "continuous", "signs")
    )
    return [*signing, *continuous, *signs[:: len(signs) // SIGN_CLIP_COUNT][:SIGN_CLIP_COUNT]]


def compare_with_peer(peer_command, clips, round_count, keypoints):
    frame_count = sum(len(open_media(clip).times) for clip in clips)
    track_command = [sys.executable, "-m", "handshape_app", "track", "--profile", "none", "--no-corrections"]
    track_command += ["--keypoints"] if keypoints else []
    commands = {
        PEER_NAME: [*peer_command, "--lite", "--no-labels"],
        "live": [*track_command, "--mode", "live"],
        "offline": [*track_command, "--mode", "offline"],
    }
    startup_times, frame_times = {name: [] for name in commands}, {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as directory:
        write_video(short_clip := Path(directory, "short.mp4"), islice(open_media(clips[0]).frames(), 2))
        for round_index in range(round_count):
            for name, command in commands.items():
                command = [*command, "-o", Path(directory, f"{name}.csv"), short_clip]
                if round_index == 0:
                    measure_command([*command, clips[0]])  # fills Numba's cache and the file cache
                startup_times[name].append(startup := np.array(measure_command(command)))
                frame_times[name].append((measure_command([*command, *clips]) - startup) / frame_count)
    print(f"{len(clips)} clips, {frame_count} frames, median of {round_count} rounds\n")
    print("| | CPU ms a frame | Speed-up | Wall ms a frame | Speed-up | Start-up, CPU s |\n|---|---|---|---|---|---|")
    for name in commands:
        cpu_ms, wall_ms = 1000 * np.median(frame_times[name], axis=0)
        cpu_speedup, wall_speedup = np.median(np.divide(frame_times[PEER_NAME], frame_times[name]), axis=0)
        startup_seconds = np.median(startup_times[name], axis=0)[0]
        cells = f"{cpu_ms:.2f}", f"{cpu_speedup:.1f}", f"{wall_ms:.2f}", f"{wall_speedup:.1f}", f"{startup_seconds:.1f}"
        print(f"| {name} | {' | '.join(cells)} |")


def compare_with_reference_solver(iteration_count=3, call_count=50):
    model = Settings().models.affsam
    image, prior, reference = make_fitting_problem(model, 0)

    def run_reference():
        state, delta = reference.expected, 0.1
        for _ in range(iteration_count):
            state, delta = reference.iterate(state, delta)

    def run_kernel():
        weights = {"static_weight": 0.02, "dynamic_weight": 0.05}
        fit(model, image, prior.warp, prior, **weights, max_iterations=iteration_count, tolerance=0)

    reference_seconds, kernel_seconds = (
        min(timeit.repeat(function, timer=time.process_time, number=call_count)) / call_count / iteration_count
        for function in (run_reference, run_kernel)
    )
    print(
        f"\nSICP iteration: {1000 * kernel_seconds:.3f} ms, set-up included; "
        f"the NumPy reference takes {reference_seconds / kernel_seconds:.1f} times as long"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    default_peer = ["uv", "run", "--script", str(SHARED_DIRECTORY / "peer.py")]
    parser.add_argument("--peer", type=shlex.split, default=default_peer, help="the command that runs peer.py")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keypoints", action="store_true", help="write the keypoint columns too")
    parser.add_argument("--stride", type=int, default=1, help="use every n-th clip, for a quick estimate")
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # child processes inherit it
    compare_with_peer(options.peer, list_clips()[:: options.stride], options.rounds, options.keypoints)
    compare_with_reference_solver()
