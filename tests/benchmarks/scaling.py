"""Start-up time, and how `handshape track` scales with cores, video length and resolution.

    ./dev run python tests/benchmarks/scaling.py

Wall times need two idle cores, and Linux. CPU times are valid on a busy machine too. The long and the large videos
are the `signing` clips, concatenated and resized.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
from eval_data import EVAL_DIRECTORY

from handshape import Frame, open_media
from handshape.media.writer import write_video

COMMAND = [sys.executable, "-m", "handshape_app"]
CLIPS = sorted((EVAL_DIRECTORY / "signing").iterdir())
SECTIONS = ("startup", "jobs", "cores", "length", "resolution")
RESOLUTION_FRAME_COUNT = 120


class Measurement(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure(*arguments, command=COMMAND, core_count=2):
    set_affinity = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:core_count])
    start_time = time.perf_counter()
    process = subprocess.Popen(
        [*command, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, preexec_fn=set_affinity
    )
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, arguments
    return Measurement(time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def measure_fastest(*arguments, **options):
    return min(measure(*arguments, **options) for _ in range(3))


def write_concatenation(path, frame_count, height):
    frames = islice((frame for clip in cycle(CLIPS[3:]) for frame in open_media(clip).frames()), frame_count)
    size = height * 16 // 9, height
    write_video(path, (Frame(cv2.resize(frame.picture, size), index, index / 30) for index, frame in enumerate(frames)))
    return path


def write_repetition(source, path, repeat_count):
    """Write `source` `repeat_count` times over, without encoding it again."""
    with av.open(path, "w") as output:
        stream = None
        for repeat_index in range(repeat_count):
            with av.open(source) as video:
                stream = stream or output.add_stream_from_template(video.streams.video[0])
                offset = repeat_index * video.streams.video[0].duration
                for packet in filter(lambda packet: packet.size, video.demux(video=0)):
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    output.mux(packet)
    return path


def format_times(measurement):
    return f"{measurement.seconds:.2f} s ({measurement.cpu_seconds:.2f} s of CPU)"


def run_sections(sections, frame_count, directory):
    track = ["track", "--profile", "none", "--overwrite", "-o", directory / "out.csv"]
    photo = next(EVAL_DIRECTORY.glob("letter-stills/webcam-a/*"))
    measure(*track, CLIPS[0])  # fills Numba's cache
    startup = measure_fastest(*track, photo)

    def measure_tracking(*arguments, **options):
        seconds, cpu_seconds, peak_megabytes = measure(*track, *arguments, **options)
        return Measurement(seconds - startup.seconds, cpu_seconds - startup.cpu_seconds, peak_megabytes)

    def print_speedup(title, one, two):
        print(f"{title}: one core {format_times(one)}, two {format_times(two)}: {one.seconds / two.seconds:.2f} times")

    if "startup" in sections:
        script = "import handshape, sys; handshape.track(sys.argv[1])"
        print(f"--help: {format_times(measure_fastest('--help'))}")
        print(f"photo: {format_times(startup)}")
        print(f"photo in Python: {format_times(measure_fastest('-c', script, photo, command=[sys.executable]))}")
    if "jobs" in sections:
        one, two = (measure_tracking(*CLIPS, "--jobs", str(count), core_count=count) for count in (1, 2))
        print_speedup(f"{len(CLIPS)} clips", one, two)
    if {"cores", "length"} & {*sections}:
        video = write_concatenation(directory / "video.mp4", frame_count, 360)
    for mode in ("offline", "live") if "cores" in sections else ():
        one, two = (measure_tracking(video, "--mode", mode, core_count=count) for count in (1, 2))
        print_speedup(f"{frame_count} frames, {mode}", one, two)
    if "length" in sections:
        short, long = map(measure_tracking, (video, write_repetition(video, directory / "long.mp4", 10)))
        print(
            f"10 x {frame_count} frames: {long.seconds / short.seconds:.1f} times the time, "
            f"{long.cpu_seconds / short.cpu_seconds:.1f} times the CPU time, "
            f"{short.peak_megabytes:.0f} to {long.peak_megabytes:.0f} MB, "
            f"{10 * frame_count / long.seconds:.0f} frames/s"
        )
    for height in (360, 1080, 2160) if "resolution" in sections else ():
        video = write_concatenation(directory / f"{height}.mp4", RESOLUTION_FRAME_COUNT, height)
        seconds, cpu_seconds, peak_megabytes = measure_tracking(video)
        print(
            f"{height}p: {RESOLUTION_FRAME_COUNT / seconds:.0f} frames/s, "
            f"{1000 * cpu_seconds / RESOLUTION_FRAME_COUNT:.1f} ms of CPU a frame, {peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=2000, help="of the video; 10800 makes its repetition an hour")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_sections(arguments.only, arguments.frames, Path(temporary_directory))
