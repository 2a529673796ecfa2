"""Composes the geometry, embedding and labelling stages, in live and offline mode."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.media import Frame
from handshape.results.state import FrameState
from handshape.tracking.embedding import EmbeddingStage, FrameFeatures
from handshape.tracking.frame_states import build_frame_state
from handshape.tracking.labeling import FrameLabeler
from handshape.tracking.offline import OfflineRefiner, RefinedWindow
from handshape.tracking.scheduling import LIVE_POLICY, OFFLINE_POLICY
from handshape.tracking.tracker import HandTracker, TrackerFrame

Mode = Literal["offline", "live"]


class LiveStages:
    """The stages after the causal geometry of one signer, in live mode."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._embedding, self._labeler = EmbeddingStage(settings, is_live=True), FrameLabeler(settings)

    def push(self, frame: Frame, tracked: TrackerFrame) -> list[FrameState]:
        """Return the state of `frame`, whose geometry is `tracked`."""
        features = self._embedding.embed_frame(frame.picture, tracked)
        return [self._labeler.update(build_frame_state(tracked, features, self._settings))]

    def flush(self) -> list[FrameState]:
        """Return no states, because live mode buffers none."""
        return []


class OfflineStages:
    """The stages after the causal geometry of one signer, in offline mode."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._refiner = settings, OfflineRefiner(settings)
        self._embedding, self._labeler = EmbeddingStage(settings, is_live=False), FrameLabeler(settings)
        self._causal_features: list[FrameFeatures] = []
        self._first_image = np.empty(0)  # of the current shot, in case that has no other frame

    def push(self, frame: Frame, tracked: TrackerFrame) -> list[FrameState]:
        """Buffer `frame`, whose causal geometry is `tracked`, and return the earlier states that became final."""
        states = self._label(self._refiner.push(tracked))
        self._causal_features.append(self._embedding.embed_frame(frame.picture, tracked))
        if tracked.starts_shot:
            self._first_image = frame.picture.copy()
        return states

    def flush(self) -> list[FrameState]:
        """Return the states of all buffered frames."""
        return self._label(self._refiner.flush()) + self._labeler.flush()

    def _label(self, window: RefinedWindow | None) -> list[FrameState]:
        if window is None:
            return []
        frames = window.frames
        if len(frames) == 1 and frames[0].starts_shot:
            features = [self._embedding.embed_still(self._first_image, frames[0])]
        else:
            features = self._embedding.refine_features(frames, self._causal_features)
        del self._causal_features[: window.final_count]
        states = map(partial(build_frame_state, settings=self._settings), frames[: window.final_count], features)
        return [labeled for state in states for labeled in self._labeler.push(state)]


class Tracker:
    """Tracks and classifies both hands causally. One tracker serves one source, on one thread."""

    def __init__(self, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self._tracker, self._stages = HandTracker(settings, LIVE_POLICY), LiveStages(settings)

    def step(self, frame: Frame) -> FrameState:
        """Return the state of the next frame. A cut, a pause of over a second or an earlier time resets the tracker."""
        (state,) = self._stages.push(frame, self._tracker.step(frame))
        return state


def track_offline(frames: Iterable[Frame], settings: Settings) -> Iterator[FrameState]:
    """Yield each frame's refined state."""
    tracker, stages = HandTracker(settings, OFFLINE_POLICY), OfflineStages(settings)
    for frame in frames:
        yield from stages.push(frame, tracker.step(frame))
    yield from stages.flush()


def track_frames(
    frames: Iterable[Frame], mode: Mode = "offline", settings: Settings | None = None
) -> Iterator[FrameState]:
    """Yield the state of each frame, in order, in bounded memory.

    `live` yields each state at once, from past frames alone. `offline` is more accurate, and lags by up to a few
    hundred frames.
    """
    settings = settings or Settings()
    if mode == "live":
        return map(Tracker(settings).step, frames)
    if mode == "offline":
        return track_offline(frames, settings)
    raise HandshapeError(f"the mode is 'offline' or 'live', not {mode!r}")
