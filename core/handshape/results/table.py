"""The table that `handshape track` writes: a row for each frame and hand. docs/tracking.md defines the columns."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from io import StringIO
from itertools import islice
from os import PathLike, fsencode, fspath
from pathlib import Path
from typing import TextIO

from handshape.affsam.fitting import warp_to_parameters
from handshape.classification.scores import TOP_LABEL_COUNT
from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.results.state import KEYPOINT_COUNT, Correction, FrameState, Hand, HandState
from handshape.results.track import Track
from handshape.storage.csv_cells import FORMULA_PREFIXES, escape_csv_cell
from handshape.storage.files import atomic_write, check_output, has_csv_header

FORMAT_VERSION = 2
LEADING_COLUMNS = ("file", "frame", "time_ms", "hand", "status")
KEYPOINT_COLUMNS = tuple(f"keypoint{index}_{axis}" for index in range(KEYPOINT_COUNT) for axis in "xyz")
MODEL_DIGEST_LENGTH = 12  # hexadecimal digits
LINE_TERMINATOR = csv.excel.lineterminator


def format_path_cell(path: str | PathLike[str]) -> str:
    """Return `path` in a form that UTF-8 can encode, and that no spreadsheet evaluates as a formula."""
    text = fsencode(path).decode(errors="backslashreplace")
    return f"./{text}" if text.lstrip().startswith(FORMULA_PREFIXES) else text


@lru_cache(1024)
def _quote_cell(text: str) -> str:
    """Return `text` as a CSV cell. Rows are joined here, since `csv.writer` would scan every digit for quotes."""
    csv.writer(buffer := StringIO()).writerow([text, ""])
    return buffer.getvalue().removesuffix(f",{LINE_TERMINATOR}")


@lru_cache(1024)
def _format_label(label: str) -> str:
    return _quote_cell(escape_csv_cell(label))


@lru_cache(16)
def _format_path(path: str) -> str:
    return _quote_cell(format_path_cell(path))


def _format_labels(state: HandState, hand: Hand) -> str:
    """Return the cells from `label` to the last alternative's confidence."""
    alternatives = hand.guesses[1 if hand.label else 0 :][: TOP_LABEL_COUNT - 1]
    cells = [f"{_format_label(hand.label)},{hand.guesses[0].confidence:.3f}" if hand.label else ",", state.reason]
    cells += [f"{_format_label(label)},{confidence:.3f}" for label, confidence in alternatives]
    return ",".join(cells) + ",," * (TOP_LABEL_COUNT - 1 - len(alternatives))


class TableWriter:
    """Writes the header on construction, then the rows of any number of files.

    `keypoints` adds the keypoint columns, and `signers` the column `signer`.
    """

    def __init__(self, file: TextIO, settings: Settings, *, keypoints: bool = False, signers: bool = False) -> None:
        self._file, self._has_keypoints, self._has_signers = file, keypoints, signers
        self._coefficient_count = len(settings.affsam.standard_deviations)
        self.set_model(settings)
        hand_columns = [
            *("x", "y", "size", "label", "confidence", "reason"),
            *(f"{name}_{rank}" for rank in range(2, TOP_LABEL_COUNT + 1) for name in ("label", "confidence")),
            *("angle", "energy"),
            *(f"p{number}" for number in range(1, 7)),
            *(f"lambda{index + 1}" for index in range(self._coefficient_count)),
            *(KEYPOINT_COLUMNS if keypoints else ()),
        ]
        self._empty_cells = "," * (len(hand_columns) - 1)
        # From `angle` on.
        self._number_template = "%.1f,%.4f" + ",%.2f" * (6 + self._coefficient_count)
        self._number_template += ",%.1f" * len(KEYPOINT_COLUMNS) if keypoints else ""
        signer_columns = ["signer"] if signers else []
        csv.writer(file).writerow([*LEADING_COLUMNS, *signer_columns, *hand_columns, "correction", "model", "format"])

    def _format_hand(self, state: HandState, hand: Hand) -> str:
        numbers = [hand.angle, hand.energy, *warp_to_parameters(hand.warp).tolist(), *hand.coefficients.tolist()]
        if self._has_keypoints:
            numbers += hand.keypoints.ravel().tolist()
        (x, y, size), number_cells = hand.box, (self._number_template % tuple(numbers)).replace("nan", "")
        return f"{x:.1f},{y:.1f},{size:.1f},{_format_labels(state, hand)},{number_cells}"

    def set_model(self, settings: Settings) -> None:
        """Record the models of `settings` in the following rows."""
        if (count := len(settings.affsam.standard_deviations)) != self._coefficient_count:
            raise HandshapeError(f"tracks with {self._coefficient_count} and {count} coefficients need separate tables")
        self._model_digest = settings.model_digest[:MODEL_DIGEST_LENGTH]

    def write(self, path: str | PathLike[str], frame: FrameState, is_retracked: bool = False, signer: int = 1) -> None:
        """Write the two rows of `frame`. `is_retracked` marks both, for a corrected signer or mirroring.

        In a table with signers, a signer who has neither a face nor a hand in `frame` gets no rows.
        """
        if self._has_signers and not (frame.face or frame.left.hand or frame.right.hand):
            return
        # The time is rounded up, so that it falls inside its frame, as ELAN needs.
        frame_cells = f"{_format_path(fspath(path))},{frame.frame},{math.ceil(round(frame.time * 1000, 6))}"
        signer_cell = f",{signer}" if self._has_signers else ""
        for state in frame.states:
            correction = state.correction or (Correction.RETRACKED if is_retracked else Correction.NONE)
            if state.hand:
                cells = f"{self._format_hand(state, state.hand)},{correction},{self._model_digest},{FORMAT_VERSION}"
            else:
                cells = f"{self._empty_cells},{correction},,"
            self._file.write(f"{frame_cells},{state.side},{state.status}{signer_cell},{cells}{LINE_TERMINATOR}")


def is_table(path: Path) -> bool:
    """Return whether `path` has the header that `TableWriter` writes, in any version."""
    return has_csv_header(path, LEADING_COLUMNS)


def read_source_paths(path: Path) -> set[Path]:
    """Return the distinct values of a table's `file` column."""
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return set(map(Path, {row[0] for row in islice(csv.reader(file), 1, None) if row}))


@contextmanager
def open_table(path: Path) -> Iterator[TextIO]:
    """Yield a text file that replaces `path` if the block succeeds."""
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_table(
    path: str | PathLike[str],
    tracks: Iterable[Track | Mapping[int, Track]],
    *,
    keypoints: bool = False,
    overwrite: bool = False,
) -> None:
    """Save `tracks` as one CSV file. An item may map signer numbers to tracks of one video, which adds `signer`.

    `keypoints` adds the keypoint columns. Replacing a file that is not such a table needs `overwrite`.
    """
    check_output(Path(path), is_table, overwrite)
    items = list(tracks)
    videos = [item if isinstance(item, Mapping) else {1: item} for item in items]
    settings = next((track.settings for video in videos for track in video.values()), None) or Settings()
    with open_table(Path(path)) as file:
        has_signers = any(isinstance(item, Mapping) for item in items)
        table = TableWriter(file, settings, keypoints=keypoints, signers=has_signers)
        for video in videos:
            for states in zip(*video.values(), strict=True):
                for (signer, track), state in zip(video.items(), states, strict=True):
                    table.set_model(track.settings)
                    table.write(track.path, state, signer=signer)
