"""Converts between a video's frame indices and an ELAN file's milliseconds."""

import numpy as np

from handshape.media import Media
from handshape.media.timing import get_frame_end_times


class FrameTimeMap:
    """`times` (N,) are the frames' timestamps in seconds. The file's time 0 is `origin_ms` after the first frame.

    `boundaries_ms` (N + 1,) holds the start of each frame, rounded up so that it falls inside the frame, as in ELAN,
    and then the end of the video. It is negative before the origin.
    """

    def __init__(self, times: np.ndarray, origin_ms: float = 0) -> None:
        self.origin_ms = origin_ms
        boundaries_ms = np.append(times[0], get_frame_end_times(times)) * 1000 - origin_ms
        self.boundaries_ms = np.ceil(np.round(boundaries_ms, 6)).astype(np.int64)
        self.frame_count = len(times)

    @classmethod
    def from_media(cls, media: Media, time_origin_ms: int) -> "FrameTimeMap":
        """Return the map of a link whose TIME_ORIGIN, like a player's time, counts on the container's timeline."""
        return cls(media.times, time_origin_ms - round(media.start_offset * 1000, 6))

    def frame_to_ms(self, frame_index: int) -> int:
        """Return the start of a frame, clamped to the video and to 0."""
        return max(int(self.boundaries_ms[min(max(frame_index, 0), self.frame_count)]), 0)

    def ms_to_frame(self, time_ms: float) -> int:
        """Return the index of the frame that is displayed at `time_ms`, clamped to the video."""
        return min(max(int(self.boundaries_ms.searchsorted(time_ms, "right")) - 1, 0), self.frame_count - 1)

    def find_nearest_boundary(self, time_ms: float) -> int:
        """Return the index into `boundaries_ms` that is nearest to `time_ms`."""
        index = self.ms_to_frame(time_ms)
        return index + 1 if 2 * time_ms > self.boundaries_ms[index] + self.boundaries_ms[index + 1] else index

    def get_frame_range(self, start_ms: int, end_ms: int) -> range:
        """Return the frames that mostly lie in an interval: at least one, unless it is outside the video."""
        if start_ms >= self.boundaries_ms[-1] or end_ms <= self.boundaries_ms[0]:
            return range(0)
        first = min(self.find_nearest_boundary(start_ms), self.frame_count - 1)
        return range(first, max(self.find_nearest_boundary(end_ms), first + 1))

    def ms_to_media_seconds(self, time_ms: float) -> float:
        """Convert a time in the file to seconds from the first frame."""
        return (time_ms + self.origin_ms) / 1000


def format_timecode(time_ms: int) -> str:
    """Return a time as HH:MM:SS.mmm, as ELAN displays it."""
    seconds, milliseconds = divmod(time_ms, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{milliseconds:03}"
