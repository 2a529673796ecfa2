"""Video files, in which frame n is the same image whether it is reached by seeking or by sequential decoding.

Containers' frame counts and seeks are unreliable, so a video is indexed by its packets' timestamps, and every
seek is checked against that index.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, dropwhile, groupby, islice
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.filter import Graph
from av.stream import Disposition
from av.video import VideoFrame, VideoStream

from handshape.errors import DamagedVideoWarning, MediaError
from handshape.media.conversion import FrameConverter, Orientation, compute_display_size
from handshape.media.frame import DecodedFrame, Frame
from handshape.media.packet_index import MPEG_FORMATS, PacketIndex

VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".3gpp", ".apng", ".asf", ".avi", ".dif", ".divx", ".dv", ".dvr-ms", ".f4v", ".flv",
    ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg",
    ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ogm", ".ogv", ".qt", ".rm",
    ".rmvb", ".tod", ".ts", ".vob", ".vro", ".webm", ".wmv", ".wtv", ".y4m",
})  # fmt: skip
TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg renders text files as video with these
MAX_SINGLE_THREAD_PIXELS = 1280 * 720  # up to this size, decoder threads cost more than they save
REVERSE_CHUNK_SIZE = 24  # frames
# In these codecs nothing is predicted from a non-reference frame. In HEVC, a higher temporal layer can be.
FRAME_SKIPPING_CODECS = {"h264", "mpeg2video"}
INITIAL_SEEK_MARGIN = 0.5  # seconds; doubled after each seek that overshoots


class _FrameLayout(NamedTuple):
    """The properties of a decoded frame that can change within a stream."""

    width: int
    height: int
    pixel_format: str
    pixel_aspect: float
    is_interlaced: bool
    rotation: int


class _IndexedFrame(NamedTuple):
    frame_index: int
    frame: VideoFrame
    layout: _FrameLayout
    orientation: Orientation


class Video:
    """A video file. Threads may share it: each decoding pass opens its own container.

    `times` holds each frame's time in seconds from frame 0. `start_offset` is the time of frame 0 on the
    container's timeline, which players show; it is positive if the audio starts first.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open_stream() as (container, stream):
            context = stream.codec_context
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self._output_size = compute_display_size(path, context.width, context.height, pixel_aspect)
            self._index = PacketIndex(container, stream)
        if len(self._index.times) == 0:
            raise MediaError(f"{path}: has no frames")
        self.times, self.start_offset = self._index.times, self._index.start_offset
        # Probing finds no size if the first keyframe comes late.
        if 0 in self._output_size and (first := next(self._decode_pass(None), None)):
            layout = first.layout
            self._output_size = compute_display_size(path, layout.width, layout.height, layout.pixel_aspect)
        self._damage_seen = self._index.damaged

    @property
    def damaged(self) -> bool:
        """Whether indexing or any decoding pass has found damage so far. It never reverts, and no pass reads it."""
        return self._damage_seen

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """The frames from index `start` on. A frame that cannot be decoded is replaced by the next one.

        Warns at the end if the index or this pass found damage.
        """
        next_index, damaged = start, self._index.damaged
        for decoded in filter(None, self.iter_decoded(start)):
            next_index, damaged = decoded.frame_index + 1, damaged or decoded.damaged
            yield decoded.to_frame()
        if damaged or next_index < len(self.times):
            message = f"{self.path}: is damaged or cut short; {next_index} frames were read"
            warnings.warn(message, DamagedVideoWarning, 2)

    def find_earliest_start(self, index: int) -> int:
        """The lowest `start` for which `iter_decoded` begins at the same keyframe as for `index`."""
        keyframes = self._index.keyframe_indices
        previous = keyframes[: keyframes.searchsorted(index)]  # `_decode_from` also needs frame `start - 1`
        return int(previous[-1]) + 1 if len(previous) and previous[-1] else 0

    def iter_frames_before(self, stop: int) -> Iterator[Frame]:
        """The frames before index `stop`, in reverse order."""
        for end in range(stop, 0, -REVERSE_CHUNK_SIZE):
            start = max(end - REVERSE_CHUNK_SIZE, 0)
            yield from reversed(list(islice(self.frames(start), end - start)))

    def iter_decoded(self, start: int = 0) -> Iterator[DecodedFrame | None]:
        """Like `frames`, but with deferred RGB conversion and no warning.

        Yields None for each frame that is decoded before `start`, so that the caller can cancel a long seek.
        """
        next_index, previous_layout = start, None
        converter = FrameConverter(self.path, self._output_size)
        for indexed in self._decode_from(start):
            # MPEG-2 decoders drop their delayed frame when the resolution changes.
            allowed_gap = int(previous_layout is not None and previous_layout[:2] != indexed.layout[:2])
            previous_layout = indexed.layout
            if indexed.frame_index < next_index:
                yield None
                continue
            damaged = indexed.frame_index > next_index + allowed_gap or indexed.frame.is_corrupt
            if damaged:
                self._damage_seen = True
            byte_count = sum(plane.buffer_size for plane in indexed.frame.planes)
            for index in range(next_index, indexed.frame_index + 1):
                yield DecodedFrame(index, byte_count, partial(self._convert_frame, converter, indexed, index), damaged)
            next_index = indexed.frame_index + 1
        if next_index == 0:
            raise MediaError(f"{self.path}: none of its frames can be decoded")
        if next_index < len(self.times):
            self._damage_seen = True

    @contextmanager
    def _open_stream(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        # The whitelist keeps a playlist with a video's suffix from opening network URLs.
        options = {"protocol_whitelist": "file"}
        try:
            with av.open(str(self.path.resolve()), container_options=options, metadata_errors="replace") as container:
                streams = [s for s in container.streams.video if Disposition.attached_pic not in s.disposition]
                if not streams or streams[0].codec_context is None or streams[0].codec_context.name in TEXT_CODECS:
                    raise MediaError(f"{self.path}: holds no video")
                yield container, streams[0]
        except av.FFmpegError as error:
            raise MediaError(f"{self.path}: cannot be decoded as a video ({error.strerror})") from error

    def _convert_frame(self, converter: FrameConverter, indexed: _IndexedFrame, index: int) -> Frame:
        try:
            image = converter.convert(indexed.frame, indexed.layout.pixel_aspect, indexed.orientation)
        except av.FFmpegError as error:
            raise MediaError(
                f"{self.path}: frame {index} cannot be converted to RGB from pixel format "
                f"{indexed.layout.pixel_format} with colour matrix {indexed.frame.colorspace} ({error.strerror})"
            ) from error
        return Frame(image, index, float(self.times[index]))

    def _decode_from(self, start: int) -> Iterator[_IndexedFrame]:
        """Decoded frames, of which the first has an index of at most `start`."""
        if start >= len(self.times):
            return
        # The deinterlacer needs the previous frame too.
        margin, target = 0.0, max(start - 1, 0)
        target_pts = int(self._index.sorted_pts[target]) if self._index.has_reliable_pts else None
        while target_pts is not None and margin < self.times[target]:
            frames = self._decode_pass(int(target_pts - margin / self._index.time_base), target_pts)
            first = next(frames, None)
            if first and first.frame_index <= target:
                yield from chain([first], frames)
                return
            margin = 2 * margin or INITIAL_SEEK_MARGIN
        yield from self._decode_pass(None)

    def _decode_pass(self, seek_pts: int | None, min_pts: int | None = None) -> Iterator[_IndexedFrame]:
        """Decoded frames from a keyframe near `seek_pts`, or from the start of the file if it is None.

        Non-reference frames before `min_pts` may be omitted.
        """
        index = self._index
        with self._open_stream() as (container, stream):
            if stream.codec_context.width * stream.codec_context.height > MAX_SINGLE_THREAD_PIXELS:
                stream.codec_context.thread_type = "AUTO"
            else:
                stream.codec_context.thread_count = 1
            demux = _demux_segments if index.segment_starts else _demux_packets
            packets: Iterable[av.Packet] = filter(index.is_decodable, demux(container, stream, index, seek_pts))
            if min_pts is not None and stream.codec_context.name in FRAME_SKIPPING_CODECS:
                packets = _skip_nonreference_frames(stream, packets, min_pts)
            frames = _decode_packets(stream, packets)
            for frame_index, (frame, layout, orientation) in enumerate(_filter_frames(frames, stream)):
                if index.has_reliable_pts and frame.pts is not None:
                    frame_index = int(index.sorted_pts.searchsorted(frame.pts))
                if frame_index < len(self.times):
                    yield _IndexedFrame(frame_index, frame, layout, orientation)


def _demux_packets(
    container: InputContainer, stream: VideoStream, index: PacketIndex, seek_pts: int | None
) -> Iterator[av.Packet]:
    """The packets of a stream with one segment, from the first keyframe after a seek to `seek_pts`."""
    if seek_pts is None:
        return container.demux(stream)
    container.seek(seek_pts, stream=stream)
    return dropwhile(lambda packet: not packet.is_keyframe, container.demux(stream))


def _demux_segments(
    container: InputContainer, stream: VideoStream, index: PacketIndex, seek_pts: int | None
) -> Iterator[av.Packet]:
    """The packets of a stream with several segments, with continuous PTS, from the keyframe before `seek_pts`.

    The file's own timestamps are ambiguous, so the keyframe is found by its byte offset or by counting packets.
    """
    first_index = 0 if seek_pts is None else index.find_keyframe(seek_pts)
    keyframe, packet_index = index.headers[first_index], 0
    packets = container.demux(stream)
    if first_index and keyframe.byte_offset is not None and index.format_name in MPEG_FORMATS:
        container.seek(keyframe.byte_offset, unsupported_byte_offset=True)
        packets, packet_index = dropwhile(lambda packet: not packet.is_keyframe, packets), first_index
    segment_starts = set(index.segment_starts)
    for packet in packets:
        is_indexed = index.is_indexed(packet) and packet_index < len(index.headers)
        if is_indexed:
            if packet_index == first_index and packet.pos != keyframe.byte_offset:
                return  # the seek missed; the caller retries earlier
            packet.pts, packet.dts = int(index.continuous_pts[packet_index]), None
            if packet_index > first_index and packet_index in segment_starts and packet.is_keyframe:
                yield av.Packet()  # drains the decoder, so that no frame of the previous segment is lost
        if packet_index >= first_index:
            yield packet
        packet_index += is_indexed


def _skip_nonreference_frames(stream: VideoStream, packets: Iterable[av.Packet], min_pts: int) -> Iterator[av.Packet]:
    """Yield `packets`, each after setting whether the decoder may skip it: only if it is displayed before `min_pts`."""
    for packet in packets:
        stream.codec_context.skip_frame = "NONREF" if packet.pts is not None and packet.pts < min_pts else "DEFAULT"
        yield packet


def _decode_packets(stream: VideoStream, packets: Iterable[av.Packet]) -> Iterator[VideoFrame]:
    """The frames of `packets`. An empty packet without a byte offset drains the decoder."""
    for packet in packets:
        if not packet.size and packet.pos is not None:
            continue  # Theora's marker for an unchanged frame
        with suppress(av.InvalidDataError):  # detected later, as a gap in the frame indices
            yield from stream.decode(packet if packet.size else None)
        if not packet.size:
            stream.codec_context.flush_buffers()


def _filter_frames(
    frames: Iterable[VideoFrame], stream: VideoStream
) -> Iterator[tuple[VideoFrame, _FrameLayout, Orientation]]:
    """Each frame, deinterlaced if it is interlaced, with its layout and orientation."""
    context = stream.codec_context
    header_size, header_aspect = (context.width, context.height), stream.sample_aspect_ratio
    is_mpeg = stream.container.format.name in MPEG_FORMATS

    def get_layout(frame: VideoFrame) -> _FrameLayout:
        # The header's pixel aspect ratio holds for the header's size. MPEG streams can change it at any keyframe.
        use_header = not is_mpeg and (frame.width, frame.height) == header_size
        aspect = float((header_aspect if use_header else context.sample_aspect_ratio) or 1)
        return _FrameLayout(
            frame.width, frame.height, frame.format.name, aspect, frame.interlaced_frame, frame.rotation
        )

    for layout, group in groupby(frames, get_layout):
        first = next(group)
        # Once per group: reading side data puts a frame in a reference cycle, which delays freeing its buffers.
        orientation = Orientation.from_frame(first)
        run = chain([first], group)  # noqa: B031
        for frame in _deinterlace_frames(run, layout, stream) if layout.is_interlaced else run:
            yield frame, layout, orientation


def _deinterlace_frames(
    frames: Iterable[VideoFrame], layout: _FrameLayout, stream: VideoStream
) -> Iterator[VideoFrame]:
    graph = Graph()
    source = graph.add_buffer(
        width=layout.width, height=layout.height, format=layout.pixel_format, time_base=stream.time_base
    )
    filters = graph.add("bwdif", "mode=send_frame"), graph.add("settb", str(stream.time_base))
    graph.link_nodes(source, *filters, graph.add("buffersink")).configure()
    for frame in chain(frames, [None]):
        graph.vpush(frame)
        try:
            while True:
                yield graph.vpull()
        except (av.BlockingIOError, av.EOFError):
            continue
