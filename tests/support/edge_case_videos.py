"""Generates small videos whose frames carry their own indices, in the forms that break decoders and seeks."""

import shutil
from fractions import Fraction
from io import BytesIO

import av
import cv2
import numpy as np

FRAME_COUNT = 120
X264_OPTIONS = {"preset": "veryfast", "x264-params": "keyint=50:scenecut=0:bframes=3:b-adapt=0"}
TEXTURE = cv2.resize(np.random.default_rng(0).integers(0, 255, (15, 40, 3), np.uint8), (320, 120))


def make_indexed_image(index):
    """320x240. From the top: 8 cells with the bits of `index`, least significant first; a band that is white on
    the left only; and a moving texture, so that encoders use motion prediction."""
    image = np.zeros((240, 320, 3), np.uint8)
    image[:60] = np.repeat(255 * (index >> np.arange(8) & 1), 40)[:, None]
    image[60:120, :160] = 255
    image[120:] = np.roll(TEXTURE, 2 * index, 1)
    return image


def encode_video(
    path,
    images,
    codec="libx264",
    options=None,
    *,
    rate=30,
    start_time=0.0,
    times=None,
    with_audio=False,
    size=None,
    display_matrix=None,
    container_format=None,
    container_options=None,
    **context_attributes,
):
    """Encode RGB arrays or VideoFrames. The audio starts at 0 and the video at `start_time` seconds.

    `context_attributes` are set on the encoder's codec context. Returns `path`.
    """
    frames = [
        av.VideoFrame.from_ndarray(image, format="rgb24") if isinstance(image, np.ndarray) else image
        for image in images
    ]
    time_base = Fraction(1, rate if times is None else 600)
    times = np.arange(len(frames)) / rate if times is None else times
    if options is None and codec == "libx264":
        options = X264_OPTIONS
    with av.open(path, "w", container_format, container_options=container_options) as container:
        stream = container.add_stream(codec, rate, dict(options or {}))
        context = stream.codec_context
        context.width, context.height = size or (frames[0].width, frames[0].height)
        context.time_base, context.thread_count = time_base, 1
        for name, value in {"pix_fmt": "yuv420p", **context_attributes}.items():
            setattr(context, name, value)
        if display_matrix:
            stream.set_display_matrix(display_matrix)
        if with_audio:
            audio = container.add_stream("aac", 48000, layout="mono")
            samples = np.zeros((1, round(48000 * (start_time + times[-1]))), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, "fltp", "mono")
            silence.sample_rate, silence.pts = 48000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
        for frame, time in zip(frames, times, strict=True):
            frame.pts, frame.time_base = round((start_time + time) / time_base), time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def remux_video(source, destination, offset=0.0, **container_options):
    """Copy the video packets of `source`, with `offset` seconds added to their timestamps."""
    with av.open(source) as reader, av.open(destination, "w", container_options=container_options) as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in reader.demux(video=0):
            if packet.size:
                shift = round(offset / packet.time_base)
                packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                writer.mux(packet)
    return destination


def make_display_matrix(a, b, c, d):
    """The matrix that displays the stored pixel (x, y) at (ax + cy, bx + dy)."""
    return [a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30]


class _UnseekableFile(BytesIO):
    def seekable(self):
        return False


def write_edge_case_videos(directory):
    """Write 22 videos of FRAME_COUNT frames into `directory`, and return it."""
    images = [make_indexed_image(index) for index in range(FRAME_COUNT)]

    def encode(name, *arguments, **keywords):
        return encode_video(directory / name, images, *arguments, **keywords)

    def truncate(source, name):
        """Cut the file in the middle of the packet at 60% of its duration."""
        with av.open(source) as container:
            packet = list(container.demux())[FRAME_COUNT * 6 // 10]
        (directory / name).write_bytes(source.read_bytes()[: packet.pos + packet.size // 2])

    reference = encode("h264_bframes.mp4")
    for name, parameters in {"one_gop": "keyint=300", "open_gop": "keyint=30:open-gop=1"}.items():
        x264_parameters = f"{X264_OPTIONS['x264-params']}:{parameters}"
        encode(f"h264_{name}.mp4", options={**X264_OPTIONS, "x264-params": x264_parameters})
    variable_times = np.cumsum([0, *np.repeat([1 / 30, 1 / 10, 1 / 60], 40)])[:-1]
    encode("vfr.mp4", times=variable_times)
    for turns, coefficients in {1: (0, -1, 1, 0), 2: (-1, 0, 0, -1), 3: (0, 1, -1, 0)}.items():
        stored = [np.rot90(image, -turns).copy() for image in images]
        encode_video(directory / f"rotate_{90 * turns}.mp4", stored, display_matrix=make_display_matrix(*coefficients))

    x265_options = {"preset": "ultrafast", "x265-params": "log-level=none:keyint=50:pools=1"}
    encode("hevc_10bit.mov", "libx265", x265_options, pix_fmt="yuv420p10le")
    mpeg = {"rate": 25, "gop_size": 15, "max_b_frames": 2, "bit_rate": 2_000_000}
    encode("mpeg1.mpg", "mpeg1video", size=(352, 288), sample_aspect_ratio=Fraction(12, 11), **mpeg)
    pal = {"size": (720, 576), "sample_aspect_ratio": Fraction(64, 45), "container_format": "vob"}
    encode("mpeg2_interlaced.mpg", "mpeg2video", {"flags": "+ildct+ilme"}, **pal, **mpeg)

    remux_video(reference, directory / "start_10s.mp4", 10)
    remux_video(reference, directory / "start_10s.ts", 10)
    remux_video(reference, directory / "edit_list.mp4", -0.7)  # the edit list hides frames 0 to 20

    # Like MediaRecorder's output, this has no duration and no cues.
    vp8_options, pipe = {"deadline": "realtime", "cpu-used": "8"}, _UnseekableFile()
    live = {"container_format": "webm", "container_options": {"live": "1"}}
    encode_video(pipe, images, "libvpx", vp8_options, times=variable_times, gop_size=50, bit_rate=500_000, **live)
    (directory / "browser.webm").write_bytes(pipe.getvalue())
    encode("mjpeg.avi", "mjpeg", pix_fmt="yuvj422p", bit_rate=2_000_000)
    encode("h264_bframes.avi")
    encode("grey.mkv", "ffv1", pix_fmt="gray")
    encode("odd_size.mp4", size=(321, 241), pix_fmt="yuv444p")
    encode("av1.mp4", "libsvtav1", {"preset": "12", "crf": "35", "svtav1-params": "lp=1"}, gop_size=50)

    faststart = remux_video(reference, directory / "truncated_faststart.mp4", movflags="+faststart")
    truncate(faststart, faststart.name)
    truncate(reference, "truncated_no_index.mp4")
    shutil.copy(reference, directory / "手形 gebärde ñ.mp4")
    return directory
