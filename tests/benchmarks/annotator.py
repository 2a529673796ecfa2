"""The annotator's figures, each measured on the real window.

    ./dev run python tests/benchmarks/annotator.py signs     # keystrokes a sign; needs ../shared
    ./dev run python tests/benchmarks/annotator.py letters   # keystrokes a letter; needs ../shared
    ./dev run python tests/benchmarks/annotator.py large     # an hour of video with 10,000 annotations
    ./dev run python tests/benchmarks/annotator.py corpus    # 1,000 files
    ./dev run python tests/benchmarks/annotator.py kills     # SIGKILL while editing

Every run starts with an empty profile.
"""

import argparse
import os
import random
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QSettings, Qt
from PySide6.QtWidgets import QApplication

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.annotator_keystrokes import measure_letters, measure_signs
from handshape import Frame, Side, Track, track
from handshape.inventory import SHAPE_SETS
from handshape.media.writer import write_video
from handshape_resources import DEMO_CLIP_PATH
from support.annotator_driver import close_window, create_window, kill_during_editing, open_annotator, wait_until_idle
from support.eaf_files import assert_valid_eaf, read_tier, write_blank_video, write_simple_eaf
from support.gui_driver import press_keys, scroll_wheel, wait_until

DURATION_SECONDS, FRAME_RATE, ANNOTATION_COUNT = 3600, 25, 10_000
CORPUS_FILE_COUNT, SIGNS_PER_FILE = 1000, 10
TIMEOUT_SECONDS = 300


def measure_seconds(action):
    """Return the elapsed seconds and this process's CPU seconds, which a busy machine does not inflate."""
    start = np.array([time.monotonic(), time.process_time()])
    action()
    QApplication.processEvents()
    return np.array([time.monotonic(), time.process_time()]) - start


def report_time(name, *measurements):
    elapsed_ms, cpu_ms = 1000 * np.percentile(measurements, 95, axis=0)
    print(f"{name}: {elapsed_ms:.0f} ms ({cpu_ms:.0f} ms of CPU){', 95th percentile' if len(measurements) > 1 else ''}")


def scroll_timeline(timeline, notches):
    start_seconds = timeline.axis.start
    scroll_wheel(timeline.ruler, QPointF(50, 5), notches, Qt.KeyboardModifier.ShiftModifier)
    assert timeline.axis.start != start_seconds


def measure_large_file(work_directory, stride):
    duration_seconds = DURATION_SECONDS // stride
    frame_count, shapes = duration_seconds * FRAME_RATE, SHAPE_SETS["asl"]
    if not (video := work_directory / f"{duration_seconds}s.mp4").exists():
        image = np.full((32, 32, 3), 128, np.uint8)
        write_video(video, (Frame(image, index, index / FRAME_RATE) for index in range(frame_count)))
    starts = range(0, duration_seconds * 1000, DURATION_SECONDS * 1000 * 2 // ANNOTATION_COUNT)
    entries = [(start, start + 520, shapes[index % len(shapes)]) for index, start in enumerate(starts)]
    path = write_simple_eaf(work_directory / "hour.eaf", {f"Handshape {side}": entries for side in Side}, video.name)
    window = create_window()
    report_time(
        "open and show", measure_seconds(lambda: (window.open_file(path), wait_until(lambda: window.annotator)))
    )
    window.inspector.tracking.cancel()
    timeline = window.inspector.timeline
    for visible_seconds in 30, duration_seconds // 12, duration_seconds * 5 // 6:
        timeline.axis.set_range(0, visible_seconds)
        scrolls = [partial(scroll_timeline, timeline, notches) for notches in [-1, 1] * 30]
        report_time(f"scroll with {visible_seconds} s in view", *map(measure_seconds, scrolls))
    press_keys(window, "Alt+Right")
    report_time("an edit", *(measure_seconds(lambda: press_keys(window, "Alt+Shift+Right")) for _ in range(4)))
    report_time("save", measure_seconds(lambda: press_keys(window, "Ctrl+S")))

    # The demo's track, repeated for the whole video.
    demo = track(DEMO_CLIP_PATH)
    long_track = Track(video, window.inspector.media.times, np.resize(demo.hands, (frame_count, 2)), demo.settings)
    close_window(window)
    annotator = open_annotator(window := create_window(), video, work_directory / "new.eaf", wait_for_track=False)

    def suggest():
        annotator.session.set_track(long_track)
        wait_until(lambda: not annotator.pool.busy, TIMEOUT_SECONDS)

    report_time("suggest", measure_seconds(suggest))
    name = f"learn and update {len(annotator.session.get_all_visible_annotations())} suggestions"
    report_time(name, measure_seconds(lambda: (press_keys(window, "Return"), wait_until_idle(annotator))))

    def show_gallery():
        gallery = annotator.show_gallery()
        wait_until(lambda: gallery.grid.cells, TIMEOUT_SECONDS)

    report_time("open the gallery", measure_seconds(show_gallery))
    for index in 1, 2:
        box = annotator.gallery.grouping_box
        report_time(box.itemText(index).lower(), measure_seconds(partial(box.setCurrentIndex, index)))
    close_window(window)


def measure_corpus(file_count):
    shapes, window = SHAPE_SETS["all"], create_window()
    with tempfile.TemporaryDirectory() as name:
        video = write_blank_video(Path(name) / "talk.mp4")
        for file_index in range(file_count):
            numbers = range(file_index, file_index + SIGNS_PER_FILE)
            intervals = [(400 * index, 400 * index + 300) for index in range(SIGNS_PER_FILE)]
            glosses = [(*interval, f"GLOSS-{number}") for interval, number in zip(intervals, numbers, strict=True)]
            labels = [
                (*interval, shapes[number % len(shapes)]) for interval, number in zip(intervals, numbers, strict=True)
            ]
            write_simple_eaf(
                Path(name) / f"{file_index}.eaf", {"Gloss": glosses, "Handshape right": labels}, video.name
            )
        dock = window.corpus_dock

        def open_corpus():
            window.open_file(Path(name))
            wait_until(lambda: len(dock.files_tab.table.records) == file_count, TIMEOUT_SECONDS)

        report_time(f"list {file_count} files", measure_seconds(open_corpus))
        wait_until(lambda: window.annotator).inspector.tracking.cancel()
        wait_until_idle(window.annotator)
        dock.show_tab(1)
        for field, queries in ("gloss", ["GLOSS-5", "gloss-1*", "*"]), ("handshape", ["B", "5", "open 8"]):
            edit = dock.search_tab.query_edits[field]
            report_time(f"search by {field}", *(measure_seconds(partial(edit.setText, query)) for query in queries))
            assert dock.search_tab.table.records
            edit.clear()
        close_window(window)


def measure_kills(work_directory, kill_count):
    """Every second run codes by sign, on dependent tiers."""
    rng, lost_seconds, mid_write_count = random.Random(0), [], 0
    entries = [(index * 10, index * 10 + 8, "word") for index in range(1000)]
    video = Path(shutil.copy(DEMO_CLIP_PATH, work_directory / "talk.mp4"))
    for run_index in range(kill_count):
        with tempfile.TemporaryDirectory() as name:
            tier, edited_tiers = ("Gloss", []) if run_index % 2 else ("context", ["Handshape left"])
            path = write_simple_eaf(Path(name) / "talk.eaf", {tier: entries})
            # Every fifth run never saves, and lasts longer than the loss that is allowed.
            save_probability, max_delay = (0, 7) if run_index % 5 == 4 else (rng.choice([0.05, 0.3, 1]), 1.5)
            lost_seconds.append(kill_during_editing(video, path, rng.uniform(0, max_delay), save_probability))
            assert_valid_eaf(path, edited_tiers)
            assert read_tier(path, tier) == entries
            mid_write_count += len(os.listdir(name)) > 1
    print(f"{kill_count} kills, {mid_write_count} during a write: all valid; at most {max(lost_seconds):.2f} s lost")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figure", choices=["signs", "letters", "large", "corpus", "kills"])
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="keep videos and tracks here, for the next run")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument(
        "--stride", type=int, default=1, metavar="N", help="use 1/N of the signs, letters, hour or files"
    )
    options = parser.parse_args()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as home:
        (work_directory := (options.keep or Path(home)).absolute()).mkdir(exist_ok=True)
        os.environ.update(XDG_DATA_HOME=home, XDG_STATE_HOME=home, XDG_CACHE_HOME=str(work_directory))
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, home)
        benchmarks = {
            "signs": partial(measure_signs, options.stride),
            "letters": partial(measure_letters, work_directory, options.stride),
            "large": partial(measure_large_file, work_directory, options.stride),
            "corpus": partial(measure_corpus, CORPUS_FILE_COUNT // options.stride),
            "kills": partial(measure_kills, work_directory, options.kills),
        }
        benchmarks[options.figure]()


if __name__ == "__main__":
    main()
