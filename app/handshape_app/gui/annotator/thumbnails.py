"""Crops of hands, decoded on a worker thread as they scroll into view."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QPixmap, QPixmapCache

from handshape.annotation.track_features import crop_hand
from handshape.geometry import Box
from handshape.media import Media
from handshape.media.frame_cache import FrameCache
from handshape_app.gui.common.icons import array_to_qimage
from handshape_app.gui.common.tasks import BackgroundTask

THUMBNAIL_SIZE = 160  # pixels, enough for a high-DPI screen
BATCH_SIZE = 60
CACHE_LIMIT_KB = 200_000  # about 2,000 thumbnails


class ThumbnailRequest(NamedTuple):
    """The crop around `box`, in image pixels, of one frame."""

    media: Media
    frame_index: int
    box: Box

    @property
    def cache_key(self) -> str:
        return f"thumbnail {self.media.path!r} {self.frame_index} {self.box}"


def _extract_crops(requests: list[ThumbnailRequest], task: BackgroundTask) -> None:
    """Emit (cache key, RGB crop) for each request whose frame can be decoded, in each video's frame order."""
    requests_by_path = defaultdict(list)
    for request in sorted(requests, key=lambda request: request.frame_index):
        requests_by_path[request.media.path].append(request)
    for video_requests in requests_by_path.values():
        frame_cache = FrameCache(video_requests[0].media)
        for request in video_requests:
            if frame := frame_cache.get_frame(request.frame_index):
                task.emit_partial_result((request.cache_key, crop_hand(frame.picture, request.box, THUMBNAIL_SIZE)))


class ThumbnailLoader(QObject):
    """Serves the newest requests first, and emits `thumbnail_loaded` for each."""

    thumbnail_loaded = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        QPixmapCache.setCacheLimit(max(QPixmapCache.cacheLimit(), CACHE_LIMIT_KB))
        self._queued: dict[str, ThumbnailRequest] = {}
        self._submitted_keys: set[str] = set()  # being decoded, or undecodable
        self._task: BackgroundTask | None = None
        self._start_timer = QTimer(self, interval=0, singleShot=True)
        self._start_timer.timeout.connect(self._start_batch)

    def get_thumbnail(self, request: ThumbnailRequest) -> QPixmap | None:
        """Return the cached thumbnail, or queue `request` and return None."""
        if QPixmapCache.find(key := request.cache_key, pixmap := QPixmap()):
            return pixmap
        if key not in self._submitted_keys:
            self._queued.pop(key, None)
            self._queued[key] = request
            self._start_timer.start()
        return None

    def close(self) -> None:
        self._queued.clear()
        if self._task:
            self._task.stop()

    def _start_batch(self) -> None:
        if self._queued and not (self._task and self._task.running):
            batch = dict(self._queued.popitem() for _ in range(min(len(self._queued), BATCH_SIZE)))
            self._submitted_keys.update(batch)
            self._task = BackgroundTask(partial(_extract_crops, list(batch.values())), self)
            self._task.partial_result.connect(self._store_crop)
            self._task.failed.connect(self.failed)
            self._task.failed.connect(self._start_batch)
            self._task.done.connect(self._start_batch)

    def _store_crop(self, result: tuple[str, np.ndarray]) -> None:
        key, crop = result
        QPixmapCache.insert(key, QPixmap.fromImage(array_to_qimage(crop)))
        self._submitted_keys.discard(key)
        self.thumbnail_loaded.emit()
