"""Records the live source's unmodified frames to a video file."""

from collections.abc import Iterator
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from queue import SimpleQueue

import platformdirs
from PySide6.QtCore import QObject

from handshape.errors import MediaError
from handshape.media import Frame
from handshape.media.writer import write_video
from handshape_app.gui.common.tasks import BackgroundTask

MAX_QUEUED_FRAMES = 90  # further frames are dropped until the encoder catches up


def _find_unused_path() -> Path:
    directory = platformdirs.user_videos_path() / "handshape"
    directory.mkdir(parents=True, exist_ok=True)
    stem = f"{datetime.now():%Y-%m-%d %H.%M.%S}"
    paths = (directory / f"{stem}{f' ({number})' if number > 1 else ''}.mp4" for number in count(1))
    return next(path for path in paths if not path.exists())


class Recorder:
    """Call `add_frame` from any single thread, then `finish`. The result of `task` is the file's path."""

    def __init__(self, owner: QObject) -> None:
        self._queue: SimpleQueue[Frame | None] = SimpleQueue()
        self.duration_seconds = 0.0
        self.task = BackgroundTask(self._write_video, owner)

    def add_frame(self, frame: Frame) -> None:
        if self._queue.qsize() < MAX_QUEUED_FRAMES:
            self._queue.put(frame)

    def finish(self) -> None:
        self._queue.put(None)

    def _iter_frames(self, first: Frame) -> Iterator[Frame]:
        for index, frame in enumerate(chain([first], iter(self._queue.get, None))):
            # A coarse clock can give two frames the same timestamp.
            if index == 0 or frame.time - first.time > self.duration_seconds:
                self.duration_seconds = frame.time - first.time
                yield Frame(frame.picture, index, self.duration_seconds)

    def _write_video(self, task: BackgroundTask) -> Path:
        if (first := self._queue.get()) is None:
            raise MediaError("no frame arrived, so nothing was recorded")
        write_video(path := _find_unused_path(), self._iter_frames(first), fast_preset=True)
        return path
