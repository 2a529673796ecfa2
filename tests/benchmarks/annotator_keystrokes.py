"""Counts the keystrokes with which a simulated coder reaches the reference labels in the real window."""

import csv
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtTest import QTest

from handshape import Side, open_media
from handshape.annotation.document import Document
from handshape.annotation.model import Field, TierRole
from handshape.annotation.training_labels import load_training_annotations
from handshape.inventory import get_canonical_label
from handshape.media.writer import write_video
from support.annotator_driver import (
    close_window,
    create_window,
    get_frame_position,
    open_annotator,
    trigger_menu_item,
    type_text,
    wait_for_file,
    wait_until_idle,
)
from support.eaf_files import write_simple_eaf
from support.gui_driver import LEFT_BUTTON, NO_MODIFIER, drag_mouse, press_keys

EVAL_DIRECTORY = Path(__file__).parents[3] / "shared/data/eval"
MAX_ARROW_PRESSES = 1  # the coder types another character rather than move further in the label picker
TRACKING_TIMEOUT_SECONDS = 120


def read_suite(name):
    return list(csv.DictReader((EVAL_DIRECTORY / name).read_text("utf-8").splitlines()))


class SimulatedCoder:
    """Knows the reference label, and reads the panel. `key_counts` counts keystrokes by purpose."""

    def __init__(self, window):
        self.window, self.key_counts = window, Counter()

    def press(self, purpose, key):
        self.key_counts[purpose] += 1
        press_keys(self.window, key)

    def enter_label(self, label):
        annotator = self.window.annotator
        wait_until_idle(annotator)
        buttons, picker = annotator.panel.suggestion_buttons, annotator.panel.label_picker
        suggested = [button.accessibleName() for button in buttons if button.isVisible()]
        if label in suggested:
            rank = suggested.index(label)
            self.press("runner-up" if rank else "first suggestion", str(rank + 1))
            return
        text = label.lower().split("/")[0]
        for character in f"/{text}" if text[0].isdigit() else text:
            self.key_counts["typing"] += 1
            type_text(self.window, character)
            listed = [picker.grid.item(row).text() for row in range(picker.grid.count())]
            if character != "/" and label in listed[: MAX_ARROW_PRESSES + 1]:
                break
        for key in *["Right"] * listed.index(label), "Return":
            self.press("typing", key)


def measure_signs(stride):
    """Code the dominant hand's start in every `stride`-th clip of the suite sign-handshapes, as one corpus.

    Each file has one gloss that spans its clip. The glosses are all different, so that there is no lexicon.
    """
    rows = [row for row in read_suite("signs.csv") if row["handshape"]][::stride]
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name) / f"{index:04}.eaf" for index in range(len(rows))]
        for path, row in zip(paths, rows, strict=True):
            media = open_media(video := EVAL_DIRECTORY / row["file"])
            start_ms = round(1000 * media.start_offset)
            gloss = start_ms, start_ms + round(1000 * media.times[-1]), f"sign {path.stem}"
            (link := path.with_suffix(video.suffix)).symlink_to(video)
            write_simple_eaf(path, {"Gloss": [gloss]}, link.name)
        coder = SimulatedCoder(window := create_window())
        window.open_file(Path(name))
        trigger_menu_item(
            wait_for_file(window, paths[0].name, TRACKING_TIMEOUT_SECONDS), "Review", "Dominant hand, start only"
        )
        for path, row in zip(paths, rows, strict=True):
            annotator = wait_for_file(window, path.name, TRACKING_TIMEOUT_SECONDS)
            if annotator.editor.side != row["hand"]:
                coder.press("other hand", "Alt+Up" if row["hand"] == Side.RIGHT else "Alt+Down")
            coder.enter_label(get_canonical_label(row["handshape"]))
            if (
                window.annotator is annotator
                and not window.corpus_dock.navigator.busy
                and annotator.session.document.modified
            ):
                coder.press("next file", "Ctrl+S" if path == paths[-1] else "Ctrl+PgDown")
        close_window(window)
        for path, row in zip(paths, rows, strict=True):
            document = Document.open(path)
            coded = document.get_sign_annotation(document.signs[0], TierRole(Side(row["hand"]), Field.START))
            assert coded.label == get_canonical_label(row["handshape"]), f"{row['file']} is coded as {coded.label!r}"
    print(f"{len(rows)} signs: {coder.key_counts.total() / len(rows):.2f} keystrokes a sign, {dict(coder.key_counts)}")


def concatenate_clips(rows, path):
    """Write the clips as one video, unless `path` exists, and return each clip's frame range and handshape."""
    clips = [open_media(EVAL_DIRECTORY / row["file"]) for row in rows]
    period, boundaries = np.diff(clips[0].times).mean(), np.cumsum([0, *(len(clip.times) for clip in clips)]).tolist()
    if not path.exists():
        frames = (frame for clip in clips for frame in clip.frames())
        write_video(path, (replace(frame, index=index, time=index * period) for index, frame in enumerate(frames)))
    labels = [get_canonical_label(row["handshape"]) for row in rows]
    return list(zip(map(range, boundaries, boundaries[1:]), labels, strict=True))


class LetterCoder(SimulatedCoder):
    """Codes one segment for each of `letters`, which are (frame range, label)."""

    def __init__(self, window, letters):
        super().__init__(window)
        self.annotator, self.letters = window.annotator, letters
        self.time_map, document = self.annotator.session.time_map, self.annotator.session.document
        self.side = max(
            Side, key=lambda side: sum(segment.end - segment.start for segment in document.get_annotations(side))
        )
        self.segments_by_letter = defaultdict(list)
        for segment in document.get_annotations(self.side):
            self.segments_by_letter[self.find_letter_index(segment)].append(segment)

    def find_letter_index(self, segment):
        """Return the index of the letter that `segment` overlaps most."""
        frames = set(self.time_map.get_frame_range(segment.start, segment.end))
        return int(np.argmax([len(frames.intersection(letter_frames)) for letter_frames, _ in self.letters]))

    def review_suggestions(self):
        """Label the longest suggestion of each letter, and delete the others."""
        groups = self.segments_by_letter.values()
        kept_ids = {max(group, key=lambda segment: segment.end - segment.start).id for group in groups}
        while (segment := self.annotator.editor.current) and segment.is_pending:
            if segment.id in kept_ids:
                self.enter_label(self.letters[self.find_letter_index(segment)][1])
            else:
                self.press("spurious", "Backspace")

    def add_missed_letters(self):
        """Split off each letter that was merged with a neighbour, or drag a new segment where there is none."""
        row, to_ms = self.annotator.hand_rows[self.side], self.time_map.frame_to_ms
        for index, (frames, label) in enumerate(self.letters):
            if self.segments_by_letter[index]:
                continue
            middle = frames[len(frames) // 2]
            row.axis.set_range(to_ms(frames[0] - 150) / 1000, to_ms(frames[-1] + 150) / 1000)
            self.key_counts["missed"] += 1
            if segment := self.annotator.editor.find_annotation_at(self.side, to_ms(middle)):
                is_first_part = self.find_letter_index(segment) > index
                position = get_frame_position(row, frames.stop if is_first_part else frames.start)
                QTest.mouseClick(row, LEFT_BUTTON, NO_MODIFIER, position.toPoint())
                for key in ["Ctrl+K"] if is_first_part else ["Ctrl+K", "Alt+Right"]:
                    self.press("missed", key)
            else:
                drag_mouse(row, get_frame_position(row, middle), get_frame_position(row, frames[-1]))
            self.enter_label(label)


def measure_letters(work_directory, stride):
    """Code each signer's letter clips, concatenated into one video. A click or a drag counts as a keystroke."""
    rows_by_signer, key_counts, single_count = defaultdict(list), Counter(), 0
    for row in (rows := read_suite("letter-clips.csv")[::stride]):
        rows_by_signer[f"{row['set']}-{row['signer']}"].append(row)
    for signer, signer_rows in rows_by_signer.items():
        letters = concatenate_clips(signer_rows, video := work_directory / f"{signer}-{stride}.mp4")
        window = create_window()
        with tempfile.TemporaryDirectory() as name:
            annotator = open_annotator(window, video, path := Path(name) / "coded.eaf")
            coder = LetterCoder(window, letters)
            coder.review_suggestions()
            coder.add_missed_letters()
            press_keys(window, "Ctrl+S")
            coded = [(annotation.side, annotation.label) for annotation in load_training_annotations(path)]
            assert coded == [(coder.side, label) for _, label in letters]
            assert not any(segment.is_pending for segment in annotator.session.get_all_visible_annotations())
            close_window(window)
        key_counts += coder.key_counts
        single_count += sum(len(segments) == 1 for segments in coder.segments_by_letter.values())
        print(f"{signer}: {len(letters)} letters, keystrokes {dict(coder.key_counts)}")
    print(f"{key_counts.total() / len(rows):.2f} keystrokes a letter; {single_count} of {len(rows)} as one segment")
