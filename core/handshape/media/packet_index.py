"""The frame index of a video stream, built from its packets without decoding them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, cast

import numpy as np
from av import Packet
from av.container import InputContainer
from av.format import Flags
from av.video import VideoStream

DEFAULT_FRAME_RATE = 25
DISCONTINUITY_THRESHOLD = 10  # seconds; FFmpeg's dts_delta_threshold
MPEG_FORMATS = {"mpeg", "mpegts"}
MPEG_CLOCK_PERIOD = 2**33
PARSER_DELAY = 2  # packets between a continuity error's corrupt flag and the packet that caused it


class PacketHeader(NamedTuple):
    pts: int | None
    dts: int | None
    duration: int
    byte_offset: int | None
    is_keyframe: bool
    is_corrupt: bool


class PacketIndex:
    """The timeline of a stream. It does not change after construction, so threads may share it.

    `times` holds each frame's seconds from frame 0, and `start_offset` the time of frame 0 from the start of the
    container. If `has_reliable_pts`, frame n is the one with `sorted_pts[n]`; otherwise frames must be counted,
    and `keyframe_indices`, the frame indices at which decoding can start, is empty.

    A segment is a run of packets on one clock; concatenated recordings have several. `segment_starts` holds the
    packet index at which each segment after the first begins, and `continuous_pts` the PTS of each packet in
    `headers` (decoding order), shifted so that each segment follows the previous one.
    """

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        assert stream.time_base is not None
        self.time_base = float(stream.time_base)
        self.format_name = container.format.name
        self.headers, self.damaged = self._read_headers(container, stream)
        frame_count, frame_rate = len(self.headers), float(stream.guessed_rate or DEFAULT_FRAME_RATE)
        self.continuous_pts = np.array([header.pts for header in self.headers if header.pts is not None], np.int64)
        self.segment_starts: list[int] = []
        # AVI stores no PTS, so those of reordered frames are in decoding order.
        is_reordered_avi = self.format_name == "avi" and stream.codec_context.has_b_frames
        if len(self.continuous_pts) == frame_count > 0 and not is_reordered_avi:
            self._join_segments(bool(container.format.flags & cast(int, Flags.ts_discont.value)), frame_rate)
        self.sorted_pts = np.unique(self.continuous_pts)
        has_unique_pts = len(self.sorted_pts) == frame_count > 0
        self.has_reliable_pts = has_unique_pts and not is_reordered_avi
        is_keyframe = [header.is_keyframe for header in self.headers]
        keyframe_pts = self.continuous_pts[is_keyframe] if self.has_reliable_pts else np.empty(0, np.int64)
        self.keyframe_indices = np.sort(self.sorted_pts.searchsorted(keyframe_pts))
        if has_unique_pts:
            self.times = (self.sorted_pts - self.sorted_pts[0]) * self.time_base
        else:
            self.times = np.arange(frame_count) / frame_rate
        first_pts = int(self.sorted_pts[0]) if self.has_reliable_pts else stream.start_time or 0
        # The container's start time is rounded to microseconds.
        self.start_offset = max(0.0, round(first_pts * self.time_base - (container.start_time or 0) / 1e6, 5))
        if not (self.has_reliable_pts and self.segment_starts):
            self.headers, self.segment_starts = [], []  # only needed to seek across segments

    def is_decodable(self, packet: Packet) -> bool:
        """False for a truncated packet. MPEG-TS also flags intact packets as corrupt, where files are concatenated."""
        return not packet.is_corrupt or self.format_name == "mpegts"

    def is_indexed(self, packet: Packet) -> bool:
        """Whether `packet` holds a frame that is displayed."""
        return bool(packet.size) and not packet.is_discard and self.is_decodable(packet)

    def find_keyframe(self, pts: int) -> int:
        """The packet index of the last keyframe whose continuous PTS is at most `pts`, or 0."""
        candidates = np.flatnonzero(self.continuous_pts <= pts)[::-1]
        return next((int(index) for index in candidates if self.headers[index].is_keyframe), 0)

    def _read_headers(self, container: InputContainer, stream: VideoStream) -> tuple[list[PacketHeader], bool]:
        """The headers of the indexed packets, and whether the demuxer found damage."""
        headers, damaged = [], False
        for packet in container.demux(stream):
            if self.is_indexed(packet):
                headers.append(
                    PacketHeader(
                        packet.pts, packet.dts, packet.duration or 0, packet.pos, packet.is_keyframe, packet.is_corrupt
                    )
                )
            elif not self.is_decodable(packet):
                damaged = True
        # A continuity error directly before a keyframe is the boundary between two concatenated files.
        return headers, damaged or any(
            not any(following.is_keyframe for following in headers[index + 1 : index + 1 + PARSER_DELAY])
            for index, header in enumerate(headers)
            if header.is_corrupt
        )

    def _join_segments(self, allows_discontinuities: bool, frame_rate: float) -> None:
        """Set `segment_starts`, and shift `continuous_pts` segment by segment."""
        self.segment_starts = list(self._find_discontinuities(allows_discontinuities))
        if not self.segment_starts:
            return
        pts = self.continuous_pts = self._unwrap_clock(self.continuous_pts)
        for (previous_start, start), (_, stop) in pairwise(pairwise([0, *self.segment_starts, len(pts)])):
            previous_pts = np.sort(pts[previous_start:start])
            interval = np.median(np.diff(previous_pts)) if len(previous_pts) > 1 else 1 / frame_rate / self.time_base
            pts[start:stop] += previous_pts[-1] + max(round(interval), 1) - pts[start:stop].min()

    def _find_discontinuities(self, allows_discontinuities: bool) -> Iterator[int]:
        """The packet indices at which the clock steps back or, if `allows_discontinuities`, far forward."""
        pts = self._unwrap_clock(self.continuous_pts).tolist()
        threshold, max_pts = DISCONTINUITY_THRESHOLD / self.time_base, pts[0]
        for index, (previous, header) in enumerate(pairwise(self.headers), 1):
            # A keyframe is displayed after every frame that is decoded before it.
            is_discontinuous = header.is_keyframe and pts[index] < max_pts + allows_discontinuities
            if allows_discontinuities and header.dts is not None and previous.dts is not None:
                step = header.dts - previous.dts
                if self.format_name in MPEG_FORMATS:
                    step = _wrap_clock_step(step)
                is_discontinuous |= not 0 <= step <= previous.duration + threshold
            if is_discontinuous:
                yield index
            if is_discontinuous or pts[index] > max_pts:
                max_pts = pts[index]

    def _unwrap_clock(self, pts: np.ndarray) -> np.ndarray:
        """Remove the 26.5-hour jumps that FFmpeg adds when it takes a backward step for a 33-bit overflow."""
        return np.unwrap(pts, period=MPEG_CLOCK_PERIOD) if self.format_name in MPEG_FORMATS else pts


def _wrap_clock_step(step: int) -> int:
    return (step + MPEG_CLOCK_PERIOD // 2) % MPEG_CLOCK_PERIOD - MPEG_CLOCK_PERIOD // 2
