"""Encodes frames as an H.264 video that keeps their timestamps."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Literal

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from handshape.errors import MediaError
from handshape.media.frame import Frame
from handshape.storage.files import atomic_write

TIME_BASE = Fraction(1, 90000)

VideoKind = Literal["overlay", "recording"]


def write_video(
    path: Path, frames: Iterable[Frame], crf: int = 20, fast_preset: bool = False, kind: VideoKind = "recording"
) -> None:
    """Write an MP4 file in limited-range BT.709, with colour tags, and with `kind` in its `comment` tag.

    `crf` is x264's constant rate factor: lower is better and larger. `fast_preset` selects the fastest
    preset, which encodes a camera in real time at the cost of a larger file.
    """
    options = {"crf": str(crf), "preset": "ultrafast" if fast_preset else "veryfast"}
    reformatter = VideoReformatter()
    try:
        with atomic_write(path) as temporary_path, av.open(str(temporary_path), "w", "mp4") as container:
            container.metadata["comment"] = _format_comment(kind)
            stream = container.add_stream("libx264", 30, options)
            context = stream.codec_context
            context.time_base = TIME_BASE
            context.colorspace, context.color_range = Colorspace.ITU709, ColorRange.MPEG
            context.color_primaries, context.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
            for frame in frames:
                # 4:2:0 chroma subsampling requires even dimensions.
                height, width = frame.picture.shape[:2]
                padded = np.pad(frame.picture, [(0, height % 2), (0, width % 2), (0, 0)], "edge")
                if not context.is_open:
                    context.height, context.width = padded.shape[:2]
                converted = reformatter.reformat(
                    av.VideoFrame.from_ndarray(padded, format="rgb24"),
                    context.width,
                    context.height,
                    "yuv420p",
                    dst_colorspace=Colorspace.ITU709,
                    dst_color_range=ColorRange.MPEG,
                    threads=1,
                )
                converted.pts, converted.time_base = round(frame.time / TIME_BASE), TIME_BASE
                container.mux(stream.encode(converted))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise MediaError(f"{path}: cannot be written ({error.strerror})") from error


def is_overlay_video(path: Path) -> bool:
    """Whether `write_video` wrote `path` with `kind="overlay"`. A recording is source footage, so it gives False.

    So does a file that is unreadable, or is not an MP4.
    """
    try:
        with av.open(str(path.resolve()), "r", "mp4", metadata_errors="replace") as container:
            return container.metadata.get("comment") == _format_comment("overlay")
    except (OSError, av.FFmpegError):
        return False


def _format_comment(kind: VideoKind) -> str:
    return f"handshape {kind}, format 1"
