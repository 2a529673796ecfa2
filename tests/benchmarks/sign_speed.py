"""The CPU time of sign lookup, of search in an hour of cached track, and of live recognition.

    python tests/benchmarks/sign_speed.py

The hour repeats the track of the demo clip. The large dictionary repeats the shipped entries.
"""

import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import handshape
from handshape import LiveSignRecognizer, SignDictionary, Track, find_signs, search_track
from handshape.signs.dictionary import load_shipped_dictionary
from handshape.signs.entries import SignEntry
from handshape_resources import DEMO_CLIP_PATH

HOUR_FRAME_COUNT = 3600 * 30


def measure(function, *arguments, repeat_count=3):
    """Return the least CPU time in seconds, and the result."""
    durations = []
    for _ in range(repeat_count):
        start = time.process_time()
        result = function(*arguments)
        durations.append(time.process_time() - start)
    return min(durations), result


def main():
    seconds, track = measure(handshape.track, DEMO_CLIP_PATH, repeat_count=1)
    print(f"tracking, for reference: {1000 * seconds / len(track):.1f} ms per frame")
    signs = find_signs(track)
    examples = {sign.template.hand_count: sign for sign in signs}
    entries = load_shipped_dictionary().entries
    for entry_count in (len(entries), 10_000):
        repeated = enumerate(islice(cycle(entries), entry_count))
        dictionary = SignDictionary([SignEntry(str(index), entry.template) for index, entry in repeated])
        for hand_count, sign in sorted(examples.items()):
            seconds, _ = measure(dictionary.look_up, sign.template)
            print(f"lookup among {entry_count} entries, {hand_count} hands: {1000 * seconds:.1f} ms")

    rows = np.arange(HOUR_FRAME_COUNT) % len(track)
    arrays = {name: getattr(track, name)[rows] for name in ("hands", "faces", "shot_starts")}
    with tempfile.TemporaryDirectory() as directory:
        replace(track, times=np.arange(HOUR_FRAME_COUNT) / 30, **arrays).save(path := Path(directory, "hour.npz"))
        load_seconds, hour = measure(Track.load, path, track.path, track.settings, repeat_count=2)
    search_seconds, _ = measure(search_track, hour, examples[2], 100, repeat_count=2)
    print(f"search in an hour: {load_seconds:.2f} s to load the track, and {search_seconds:.2f} s for 100 hits")

    recognizer, states = LiveSignRecognizer(track.settings, load_shipped_dictionary()), list(track)
    seconds, _ = measure(lambda: [recognizer.update(state) for state in states], repeat_count=2)
    print(f"live recognition: {1000 * seconds / len(states):.2f} ms per frame")


if __name__ == "__main__":
    main()
