"""The result of tracking a whole video, as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape.classification.scores import TOP_LABEL_COUNT, LabelScore
from handshape.config.settings import Settings
from handshape.geometry import Box, Side
from handshape.media import Media
from handshape.networks.embedder import DESCRIPTOR_SIZE
from handshape.results.pin import Pin, arrays_to_pins, pins_to_arrays
from handshape.results.state import KEYPOINT_COUNT, Correction, FrameState, Hand, HandState, Reason, Status
from handshape.storage.files import load_arrays, save_uncompressed_arrays

FORMAT_KIND, FORMAT_VERSION = "handshape track", 2
ENUM_COLUMNS: dict[str, type[StrEnum]] = {"status": Status, "reason": Reason, "correction": Correction}
MISSING_BOX = (np.nan, np.nan, np.nan)


def _make_record_dtype(coefficient_count: int) -> np.dtype:
    return np.dtype(
        [
            ("status", "O"),
            ("reason", "O"),
            ("x", "f8"),
            ("y", "f8"),
            ("size", "f8"),
            ("warp", "f8", (3, 3)),
            ("coefficients", "f8", coefficient_count),
            ("energy", "f8"),
            ("label", "O"),
            ("guesses", "O", TOP_LABEL_COUNT),
            ("confidences", "f8", TOP_LABEL_COUNT),
            ("descriptor", "f2", DESCRIPTOR_SIZE),
            ("clarity", "f4"),
            ("keypoints", "f4", (KEYPOINT_COUNT, 3)),
            ("correction", "O"),
        ]
    )


def pad_label_scores(guesses: Sequence[LabelScore]) -> tuple[list[str], list[float]]:
    """Return `TOP_LABEL_COUNT` labels and confidences, padded with "" and NaN."""
    padded = [*guesses, *[LabelScore("", np.nan)] * (TOP_LABEL_COUNT - len(guesses))]
    return [guess.label for guess in padded], [guess.confidence for guess in padded]


def _state_to_record(state: HandState) -> tuple:
    if (hand := state.hand) is None:
        return state.status, state.reason, *[np.nan] * 6, "", "", *[np.nan] * 4, state.correction
    geometry = *hand.box, hand.warp, hand.coefficients, hand.energy
    classification = hand.label, *pad_label_scores(hand.guesses), hand.descriptor, hand.clarity
    return state.status, state.reason, *geometry, *classification, hand.keypoints, state.correction


def _record_to_state(side: Side, record: np.void) -> HandState:
    if record["reason"] is Reason.NOT_FOUND:
        return HandState(side, correction=record["correction"])
    scores = map(LabelScore, record["guesses"], record["confidences"].tolist())
    hand = Hand(
        box=Box(float(record["x"]), float(record["y"]), float(record["size"])),
        warp=record["warp"],
        coefficients=record["coefficients"],
        energy=float(record["energy"]),
        label=record["label"],
        guesses=tuple(score for score in scores if score.label),
        descriptor=record["descriptor"].astype(np.float32),
        clarity=float(record["clarity"]),
        keypoints=record["keypoints"],
    )
    return HandState(side, record["reason"], hand, record["correction"])


def _to_optional_box(values: Sequence[float]) -> Box | None:
    return None if np.isnan(values[0]) else Box(*values)


def states_to_records(states: Iterable[FrameState], settings: Settings) -> np.ndarray:
    """Return the hands' states as a record array (frames, 2), the left hand first."""
    records = (_state_to_record(hand_state) for state in states for hand_state in state.states)
    return np.fromiter(records, _make_record_dtype(len(settings.affsam.standard_deviations))).reshape(-1, 2)


class TrackArrays(NamedTuple):
    """The per-frame arrays of a `Track`, under the same names."""

    hands: np.ndarray
    faces: np.ndarray
    shot_starts: np.ndarray


def states_to_arrays(states: Iterable[FrameState], settings: Settings) -> TrackArrays:
    """Convert `states` in one pass, without holding them all in memory."""
    faces: list[Sequence[float]] = []
    shot_starts: list[bool] = []

    def record_frame(state: FrameState) -> FrameState:
        faces.append(state.face or MISSING_BOX)
        shot_starts.append(state.starts_shot)
        return state

    hands = states_to_records(map(record_frame, states), settings)
    return TrackArrays(hands, np.array(faces, float).reshape(-1, 3), np.array(shot_starts, bool))


def find_changes(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return a mask (frames, 2) of the records that differ. NaN equals NaN."""
    changed = np.zeros(before.shape, bool)
    for name in before.dtype.names or ():
        old, new = before[name], after[name]
        changed |= ((old != new) & ((old == old) | (new == new))).any(axis=tuple(range(2, old.ndim)))
    return changed


@dataclass(frozen=True, eq=False)
class Track:
    """The result of tracking one file. `track[n]` is frame n's state, and iterating yields every state.

    Each array has a row per frame. `times` is in seconds. `hands` (frames, 2), and its columns `left` and `right`, are
    record arrays whose numbers are NaN where a hand is absent. `faces` (frames, 3) is the x, y and size of the signer's
    face in pixels, or NaN. `shot_starts` (frames,) is true for the first frame after each cut.
    """

    path: Path
    times: np.ndarray
    hands: np.ndarray
    settings: Settings
    pins: Sequence[Pin] = ()
    faces: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    shot_starts: np.ndarray = field(default_factory=lambda: np.empty(0, bool))

    def __post_init__(self) -> None:
        if not len(self.faces):
            object.__setattr__(self, "faces", np.full((len(self), 3), np.nan))
        if not len(self.shot_starts):
            object.__setattr__(self, "shot_starts", np.zeros(len(self), bool))
        for array in (self.hands, self.faces, self.shot_starts):
            array.flags.writeable = False

    @classmethod
    def from_states(cls, media: Media, states: Iterable[FrameState], settings: Settings) -> "Track":
        """Build the track of `media` from its `states`, which start at frame 0."""
        hands, faces, shot_starts = states_to_arrays(states, settings)
        return cls(media.path, media.times[: len(hands)], hands, settings, (), faces, shot_starts)

    def save(self, file: Path) -> None:
        """Write the arrays and pins, but not `path` or `settings`."""
        columns = {name: self.hands[name] for name in self.hands.dtype.names or ()}
        columns = {name: column.astype(str) if column.dtype == object else column for name, column in columns.items()}
        save_uncompressed_arrays(
            file,
            FORMAT_KIND,
            FORMAT_VERSION,
            times=self.times,
            faces=self.faces,
            shot_starts=self.shot_starts,
            **pins_to_arrays(self.pins),
            **columns,
        )

    @classmethod
    def load(cls, file: Path, path: Path, settings: Settings) -> "Track":
        """Read from `file` the track of the video at `path`, which was tracked with `settings`."""
        arrays = load_arrays(file, FORMAT_KIND, FORMAT_VERSION)
        hands = np.zeros((len(arrays["times"]), 2), _make_record_dtype(arrays["coefficients"].shape[2]))
        for name in hands.dtype.names or ():
            if name in ENUM_COLUMNS:
                for member in ENUM_COLUMNS[name]:
                    hands[name][arrays[name] == member.value] = np.array(member, object)
            else:
                hands[name] = arrays[name]
        return cls(
            path, arrays["times"], hands, settings, arrays_to_pins(arrays), arrays["faces"], arrays["shot_starts"]
        )

    @property
    def left(self) -> np.ndarray:
        return self.hands[:, 0]

    @property
    def right(self) -> np.ndarray:
        return self.hands[:, 1]

    def __len__(self) -> int:
        return len(self.hands)

    def __getitem__(self, frame: int) -> FrameState:
        frame = range(len(self))[frame]
        left, right = map(_record_to_state, Side, self.hands[frame])
        face = _to_optional_box(self.faces[frame].tolist())
        return FrameState(frame, float(self.times[frame]), left, right, face, bool(self.shot_starts[frame]))

    def __iter__(self) -> Iterator[FrameState]:
        return map(self.__getitem__, range(len(self)))
