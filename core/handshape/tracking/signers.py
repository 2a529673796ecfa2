"""Tracks each person in view, with one hand tracker and one set of later stages per person."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import combinations, product
from os import PathLike
from typing import NamedTuple

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.geometry import Box, Side
from handshape.media import Frame, Media, open_media
from handshape.results.state import FrameState, HandState
from handshape.results.track import Track
from handshape.tracking.candidates import is_duplicate
from handshape.tracking.pipeline import LiveStages, Mode, OfflineStages
from handshape.tracking.scheduling import LIVE_POLICY, OFFLINE_POLICY
from handshape.tracking.signer_registry import Signer, SignerRegistry, find_signers
from handshape.tracking.signer_selection import SignerTarget, compute_reach
from handshape.tracking.tracker import HandTracker

__all__ = ["Signer", "build_signer_tracks", "find_signers", "track_signer", "track_signer_frames", "track_signers"]


class _PendingFrame(NamedTuple):
    frame: int
    time: float
    signer_numbers: list[int]


class _SignerFrame(NamedTuple):
    """One frame, with the state of each signer in view by number."""

    frame: int
    time: float
    states: dict[int, FrameState]

    def get_state(self, number: int) -> FrameState:
        """Return the state of signer `number`, whose hands are absent if they are out of view."""
        return self.states.get(number) or FrameState(self.frame, self.time, HandState(Side.LEFT), HandState(Side.RIGHT))


def _remove_shared_hands(states: dict[int, FrameState]) -> dict[int, FrameState]:
    """Give a hand that two signers' states share to the one whose body is nearer."""
    states = dict(states)
    for pair, sides in product(combinations(states, 2), product(Side, Side)):
        first, second = (getattr(states[number], side).hand for number, side in zip(pair, sides, strict=True))
        if first and second and is_duplicate(first.box, second.box):
            reaches = [compute_reach(face, first.box) if (face := states[number].face) else math.inf for number in pair]
            farther = int(reaches[0] <= reaches[1])
            number, side = pair[farther], sides[farther]
            left, right = (HandState(side) if state.side is side else state for state in states[number].states)
            states[number] = states[number]._replace(left=left, right=right)
    return states


class _MultiSignerTracker:
    def __init__(self, mode: Mode, settings: Settings) -> None:
        if mode not in ("live", "offline"):
            raise HandshapeError(f"the mode is 'offline' or 'live', not {mode!r}")
        self._is_live, self._settings, self._registry = mode == "live", settings, SignerRegistry(settings)
        self._pipelines: dict[int, tuple[HandTracker, LiveStages | OfflineStages]] = {}
        self._hand_boxes: dict[int, list[Box]] = {}
        self._pending_frames: deque[_PendingFrame] = deque()
        self._states: dict[int, deque[FrameState]] = defaultdict(deque)

    def _get_target(self, number: int, faces: dict[int, Box]) -> SignerTarget:
        other_numbers = [other for other in faces if other != number]
        other_hands = (box for other in other_numbers for box in self._hand_boxes.get(other, ()))
        return SignerTarget(faces[number], tuple(faces[other] for other in other_numbers), tuple(other_hands))

    def _stop_signers(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._states[number].extend(self._pipelines.pop(number)[1].flush())
            del self._hand_boxes[number]

    def _push(self, frame: Frame) -> None:
        faces = self._registry.step(frame)
        # Hands without any face, as in a close-up, are those of signer 1.
        numbers = sorted(faces) or [1]
        self._stop_signers(self._pipelines.keys() - numbers)
        for number in numbers:
            if number not in self._pipelines:
                policy, stages_type = (LIVE_POLICY, LiveStages) if self._is_live else (OFFLINE_POLICY, OfflineStages)
                self._pipelines[number] = HandTracker(self._settings, policy), stages_type(self._settings)
            tracker, stages = self._pipelines[number]
            tracked = tracker.step(frame, target=self._get_target(number, faces) if faces else None)
            self._hand_boxes[number] = [hand.box for hand in tracked.hands.values()]
            self._states[number].extend(stages.push(frame, tracked))
        self._pending_frames.append(_PendingFrame(frame.index, frame.time, numbers))

    def _pop_final_frames(self) -> Iterator[_SignerFrame]:
        while self._pending_frames and all(self._states[number] for number in self._pending_frames[0].signer_numbers):
            index, time, numbers = self._pending_frames.popleft()
            states = {number: self._states[number].popleft() for number in numbers}
            yield _SignerFrame(index, time, _remove_shared_hands(states))

    def track(self, frames: Iterable[Frame]) -> Iterator[_SignerFrame]:
        for frame in frames:
            self._push(frame)
            yield from self._pop_final_frames()
        self._stop_signers(list(self._pipelines))
        yield from self._pop_final_frames()


def track_signer_frames(
    frames: Iterable[Frame], mode: Mode = "offline", settings: Settings | None = None
) -> Iterator[dict[int, FrameState]]:
    """Yield for each frame the states of the people in view, by signer number, in bounded memory.

    Numbers start at 1, in order of appearance and from left to right. No hand is in two states.
    """
    return (frame.states for frame in _MultiSignerTracker(mode, settings or Settings()).track(frames))


def track_signer(
    frames: Iterable[Frame], number: int, mode: Mode = "offline", settings: Settings | None = None
) -> Iterator[FrameState]:
    """Yield each frame's state of signer `number`, as `track_signer_frames` gives it; absent while out of view."""
    return (frame.get_state(number) for frame in _MultiSignerTracker(mode, settings or Settings()).track(frames))


def track_signers(
    path: str | PathLike[str], mode: Mode = "offline", settings: Settings | None = None
) -> dict[int, Track]:
    """Track each person in a video or photo. Return a track of the whole file for each signer number."""
    media = open_media(path)
    return build_signer_tracks(media, media.frames(), mode, settings or Settings())


def build_signer_tracks(media: Media, frames: Iterable[Frame], mode: Mode, settings: Settings) -> dict[int, Track]:
    """Return a track for each signer number in `frames`, which are those of `media` from the first."""
    results = list(_MultiSignerTracker(mode, settings).track(frames))
    return {
        number: Track.from_states(media, [result.get_state(number) for result in results], settings)
        for number in sorted({number for result in results for number in result.states})
    }
