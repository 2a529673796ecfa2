"""Measures the window's responsiveness. It needs a display and two idle cores.

    xvfb-run -a -s "-screen 0 1366x768x24" ./dev run python tests/benchmarks/window.py [NAME...]

startup   from launching the command to the first painted frame with a tracked hand, live and in the inspector
cpu       CPU time per frame of each live thread, for two hands at 720p and 60 fps; valid under load
drops     frames of a 720p, 60 fps clip of two crossing hands that are not both tracked and painted
steps     from a key to the painted frame, either way in 1080p H.264 with a key frame every 250
memory    resident memory while that 720p clip plays as a camera
compiling the event loop's latency while the kernels compile
timeline  the time to paint an hour's timeline while it scrolls
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import chain, cycle, islice
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
sys.path.append(str(Path(__file__).parents[1]))

import cv2
import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from handshape import Frame, Settings, Track, open_media, track
from handshape.media.writer import write_video
from handshape_app.gui.common.app_state import AppState
from handshape_app.gui.live.analysis import AnalysisOptions, FrameAnalyzer
from handshape_app.gui.shell.launch import SWITCH_INTERVAL_SECONDS, create_main_window
from handshape_resources import DEMO_CLIP_PATH
from support.gui_driver import press_keys, wait_until

KEY_REPEAT_SECONDS = 1 / 25
STARTUP_ROUND_COUNT = 3
# Runs the command, and exits with its CPU time as soon as a tracked hand has been painted.
STARTUP_SCRIPT = """
import os, sys, time
from handshape_app.cli import main

class PaintHook:  # an import finder, so that Qt is imported no earlier than by the command itself
    def find_spec(name, *_):
        if name == "handshape_app.gui.shell.launch":
            from handshape_app.gui.playback.video_view import VideoView

            def exit_if_tracked(view, event, paint=VideoView.paintEvent):
                paint(view, event)
                if view.overlays:
                    print(time.process_time(), flush=True)
                    os._exit(0)

            VideoView.paintEvent = exit_if_tracked

sys.meta_path.insert(0, PaintHook)
main()
"""


def run_event_loop(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def open_window(document=None, camera=None):
    window = create_main_window(document, camera, AppState(Settings()))
    window.setGeometry(window.screen().availableGeometry())
    return window


def call_after_paint(view, callback):
    paint_foreground = view.paint_foreground
    view.paint_foreground = lambda painter: (paint_foreground(painter), callback())


def write_enlarged_clip(path, frames, count, rate, height):
    """Write `count` of `frames()` as a 16:9 clip, with sensor noise for a realistic decoding cost. Returns `path`."""

    def make_image(frame, index):
        large = cv2.resize(frame.picture, (height * 4 // 3, height), interpolation=cv2.INTER_CUBIC)
        wide = cv2.copyMakeBorder(large, 0, 0, *[height * 2 // 9] * 2, cv2.BORDER_REPLICATE)
        return cv2.add(wide, noise[index % len(noise)])

    noise = np.random.default_rng(0).integers(0, 7, (5, height, height * 16 // 9, 3), np.uint8)
    if not path.exists():
        write_video(path, (Frame(make_image(f, n), n, n / rate) for n, f in enumerate(islice(cycle(frames()), count))))
    return path


def get_two_hand_clip(options):
    from support import scenes

    return options.camera or write_enlarged_clip(
        options.clips / "720p60.mp4", lambda: scenes.render_crossing_hands(60).frames, 162, 60, 720
    )


def measure_startup(options):
    def launch_command(arguments):
        start_time = time.monotonic()
        output = subprocess.check_output([sys.executable, "-c", STARTUP_SCRIPT, *arguments], timeout=300)
        return time.monotonic() - start_time, float(output)

    frame = next(open_media(DEMO_CLIP_PATH).frames(60))
    cv2.imwrite(str(photo := options.clips / "photo.jpg"), cv2.cvtColor(frame.picture, cv2.COLOR_RGB2BGR))
    clip = write_enlarged_clip(options.clips / "start.mp4", lambda: [frame], 30, 30, 720)
    for name, arguments in ("live", ["--camera", clip]), ("a cached video", [clip]), ("a cached photo", [photo]):
        # The first launch fills the caches.
        _, *rounds = (launch_command(arguments) for _ in range(1 + STARTUP_ROUND_COUNT))
        print("startup, {}: {:.2f} s ({:.2f} s of CPU)".format(name, *np.median(rounds, axis=0)))


def measure_cpu(options):
    window = open_window(camera=DEMO_CLIP_PATH)
    live_page, app_state = window.live_page, window.app_state
    wait_until(lambda: live_page.view.overlays and app_state.sign_library.dictionary is not None, 300)
    live_page.stop()
    analyzer, seconds = FrameAnalyzer(app_state.settings), []
    analysis_options = AnalysisOptions(app_state.settings, app_state.layers.visible, app_state.sign_library.dictionary)
    media = open_media(get_two_hand_clip(options))
    for index, frame in enumerate(chain.from_iterable(media.frames() for _ in range(3))):
        start_time = time.thread_time()
        tracked = analyzer.analyze_frame(Frame(frame.picture, index, index / 60), time.monotonic(), analysis_options)
        analyzed_time = time.thread_time()
        live_page._show_frame(tracked)
        QApplication.processEvents()
        seconds.append((analyzed_time - start_time, time.thread_time() - analyzed_time))
    window.close()
    tracking_ms, gui_ms = 1000 * np.mean(seconds[len(media.times) :], axis=0)
    print(f"cpu: tracking thread {tracking_ms:.1f} ms per frame, GUI thread {gui_ms:.1f} ms; 60 fps allows 16.7")


def measure_drops(options):
    window = open_window(camera=get_two_hand_clip(options))
    wait_until(lambda: window.live_page.view.overlays, 120)
    run_event_loop(2)
    latest, painted = [], {}

    def callback():
        if latest and latest[0].state:
            tracked = latest[0]
            painted.setdefault(
                tracked.frame.index,
                (time.monotonic() - tracked.arrival_time, len(tracked.overlays), tracked.frame.time),
            )

    window.live_page.pipeline.frame_tracked.connect(lambda tracked: latest.__setitem__(slice(None), [tracked]))
    call_after_paint(window.live_page.view, callback)
    start_time = time.process_time()
    run_event_loop(options.seconds)
    load = (time.process_time() - start_time) / options.seconds
    window.close()
    delays, hands, times = np.array(list(painted.values())).T
    # Uses wall-clock time, so that a source that slowed down counts as dropping frames.
    expected_count = options.seconds * (max(painted) - min(painted)) / (times[-1] - times[0])
    print(
        f"drops: {max(1 - len(painted) / expected_count, 0):.2%} of {expected_count:.0f} frames; "
        f"two hands in {np.mean(hands == 2):.0%}; "
        f"delay {1000 * np.median(delays):.0f} ms, 95% under {1000 * np.percentile(delays, 95):.0f}; {load:.2f} cores"
    )


def measure_steps(options):
    path = write_enlarged_clip(
        options.clips / f"{options.height}p.mp4", open_media(DEMO_CLIP_PATH).frames, 480, 30, options.height
    )
    window = open_window(open_media(path))
    inspector, loop = window.inspector, QEventLoop()
    player = inspector.player
    player.pause()
    wait_until(lambda: inspector.tracking.is_up_to_date, 300)
    call_after_paint(inspector.canvas, lambda: player.displayed_frame.index == player.frame_index and loop.quit())
    for key, starts in (("Left", (470, 240, 370)), ("Right", (10, 200, 330))):
        latencies = []
        for start in starts:
            player.seek(start)
            loop.exec()
            for _ in range(options.steps):
                start_time = time.monotonic()
                press_keys(window, key)
                loop.exec()
                latencies.append(time.monotonic() - start_time)
                run_event_loop(max(KEY_REPEAT_SECONDS - latencies[-1], 0))
        median, percentile_95, worst = 1000 * np.percentile(latencies, [50, 95, 100])
        print(
            f"steps {key.lower()}: median {median:.0f} ms, 95% under {percentile_95:.0f}, "
            f"worst {worst:.0f}, of {len(latencies)}"
        )
    window.close()


def measure_memory(options):
    window, sizes = open_window(camera=get_two_hand_clip(options)), []
    wait_until(lambda: window.live_page.view.overlays, 120)
    for _ in range(10):
        run_event_loop(6 * options.minutes)
        sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20)
    window.close()
    print(f"memory, in MB after each tenth of {options.minutes:g} minutes:", *(f"{size:.0f}" for size in sizes))


def measure_compiling(options):
    if "NUMBA_CACHE_DIR" not in os.environ:
        with tempfile.TemporaryDirectory() as empty:
            subprocess.run(
                [sys.executable, __file__, "compiling"], env=os.environ | {"NUMBA_CACHE_DIR": empty}, check=True
            )
        return
    window, ticks = open_window(camera=DEMO_CLIP_PATH), []
    wait_until(lambda: window.live_page.view.image is not None)
    while not window.live_page.view.overlays:
        ticks.append(time.monotonic())
        run_event_loop(0.01)
    window.close()
    percentile_95, worst = 1000 * (np.percentile(np.diff(ticks), [95, 100]) - 0.01)
    print(
        f"compiling: took {ticks[-1] - ticks[0]:.1f} s; "
        f"95% of events were handled within {percentile_95:.0f} ms, all in {worst:.0f}"
    )


def measure_timeline(options):
    media, short = open_media(DEMO_CLIP_PATH), track(DEMO_CLIP_PATH)
    media.times = np.arange(108_000) / 30
    window = open_window(media)
    inspector = window.inspector
    inspector.player.pause()
    inspector.tracking.cancel()
    inspector.tracking.displayed_track = Track(
        media.path, media.times, np.resize(short.hands, (108_000, 2)), short.settings
    )
    inspector.tracking.changed.emit()
    run_event_loop(1)
    for visible_seconds in (30, 300, 3000):
        latencies = []
        for start in range(40):
            start_time = time.monotonic()
            inspector.timeline.axis.set_range(10 * start, 10 * start + visible_seconds)
            inspector.timeline.repaint()
            latencies.append(time.monotonic() - start_time)
        print(f"timeline, showing {visible_seconds} s of an hour: {1000 * np.median(latencies):.0f} ms per repaint")
    window.close()


if __name__ == "__main__":
    # Memory runs first, because memory freed by the other benchmarks would hide a leak.
    functions = measure_memory, measure_startup, measure_cpu, measure_drops, measure_steps
    functions += measure_compiling, measure_timeline
    benchmarks = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="which to run (default: all)")
    parser.add_argument("--seconds", type=float, default=60, help="of drops")
    parser.add_argument("--minutes", type=float, default=10, help="of memory")
    parser.add_argument("--height", type=int, default=1080, help="of the video of steps")
    parser.add_argument("--steps", type=int, default=140, help="from each of three frames; at most 140")
    parser.add_argument("--camera", type=Path, help="a clip to play instead of the rendered one")
    parser.add_argument("--clips", type=Path, help="a directory in which the clips are kept between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {f"XDG_{kind}_HOME": home for kind in ("CACHE", "CONFIG", "DATA", "STATE")}
        options.clips = options.clips or Path(home)
        sys.setswitchinterval(SWITCH_INTERVAL_SECONDS)
        application = QApplication([])
        application.setQuitOnLastWindowClosed(False)
        for name in options.names or benchmarks:
            benchmarks[name](options)
