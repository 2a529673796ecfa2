"""Caches the decoded frames around a cursor, so that a step in either direction needs no seek."""

from collections.abc import Iterator
from dataclasses import dataclass

from handshape.media import Frame, Media
from handshape.media.frame import DecodedFrame

MEMORY_BUDGET = 400 * 2**20  # bytes
MIN_CAPACITY, MAX_CAPACITY = 16, 240  # frames, regardless of MEMORY_BUDGET
LOOKAHEAD_FRACTION = 1 / 8  # fraction of the capacity that is used after the cursor
SEEK_THRESHOLD = 60  # frames; a seek would probably decode at least as many


@dataclass
class _DecodingPass:
    """A sequential decoding pass from frame `start`, whose next frame has index `next_index`."""

    frames: Iterator[DecodedFrame | None]
    start: int
    next_index: int


class FrameCache:
    """Random access to a video, for one thread. Call `prefetch` repeatedly when idle."""

    def __init__(self, media: Media) -> None:
        self._media = media
        self._cache: dict[int, DecodedFrame] = {}
        self._cursor, self._capacity, self._end = 0, MIN_CAPACITY, len(media.times)
        self._forward: _DecodingPass | None = None
        self._backward: _DecodingPass | None = None

    def get_frame(self, index: int) -> Frame | None:
        """Move the cursor to a frame. None if a damaged video ends before it."""
        self._cursor = index
        while index not in self._cache and index < self._end:
            if self._backward and self._backward.next_index <= index < self._backward.next_index + self._capacity:
                self._backward = self._advance_pass(self._backward, index, index, self._capacity)
            else:
                # A seek decodes the frames before its target anyway, and the next step may be backward.
                is_continued = self._forward and self._forward.start == self._get_pass_start(index)
                max_distance = self._capacity if is_continued else SEEK_THRESHOLD
                self._forward = self._advance_pass(self._forward, self._get_pass_start(index), index, max_distance)
        return self._cache[index].to_frame() if index in self._cache else None

    def prefetch(self, backwards: bool) -> bool:
        """Prefetch one frame after the cursor or, if `backwards`, before it. False if none was missing."""
        # Frames before a keyframe take a whole group of pictures to decode, so they go first if they are needed soon.
        nearby = range(max(self._cursor - self._lookahead_count, 0), min(self._cursor, self._end))
        if backwards and any(index not in self._cache for index in nearby):
            return self._prefetch_backward() or self._prefetch_forward()
        return self._prefetch_forward() or (backwards and self._prefetch_backward())

    def _prefetch_forward(self) -> bool:
        for index in range(self._cursor, min(self._cursor + self._lookahead_count + 1, self._end)):
            if index not in self._cache:
                self._forward = self._advance_pass(self._forward, index, index, SEEK_THRESHOLD)
                return True
        return False

    def _prefetch_backward(self) -> bool:
        # Backward prefetching costs a seek, so it starts when 30% of the range is missing, and fills all of it.
        first = max(self._cursor - self._lookbehind_count, 0)
        before = range(min(self._cursor, self._end) - 1, first - 1, -1)
        gap = next((index for index in before if index not in self._cache), None)
        in_progress = gap is not None and self._backward is not None and self._backward.next_index <= gap
        if gap is None or not (in_progress or self._cursor - gap < 0.7 * self._lookbehind_count):
            self._backward = None
            return False
        self._backward = self._advance_pass(self._backward, self._get_pass_start(gap), gap, self._capacity)
        return True

    @property
    def _lookahead_count(self) -> int:
        return int(self._capacity * LOOKAHEAD_FRACTION)

    @property
    def _lookbehind_count(self) -> int:
        return self._capacity - self._lookahead_count - 1

    def _get_pass_start(self, index: int) -> int:
        """Return the first frame to keep when seeking to `index`, without decoding from an earlier keyframe."""
        return max(index - self._lookbehind_count, self._media.find_earliest_start(index))

    def _advance_pass(
        self, current: _DecodingPass | None, start: int, target: int, max_distance: int
    ) -> _DecodingPass | None:
        """Decode one frame toward `target`, with `current` if within `max_distance`, or else from `start`."""
        if current is None or not 0 <= target - current.next_index <= max_distance:
            current = _DecodingPass(self._media.iter_decoded(start), start, start)
        try:
            decoded = next(current.frames)
        except StopIteration:
            self._end = min(self._end, current.next_index)
            return None
        if decoded:
            current.next_index = decoded.frame_index + 1
            self._insert_frame(decoded)
        return current

    def _insert_frame(self, decoded: DecodedFrame) -> None:
        self._capacity = min(max(MEMORY_BUDGET // decoded.byte_count, MIN_CAPACITY), MAX_CAPACITY)
        self._cache[decoded.frame_index] = decoded
        center = self._cursor + (self._lookahead_count - self._lookbehind_count) / 2
        while len(self._cache) > self._capacity:
            del self._cache[max(self._cache, key=lambda index: abs(index - center))]
