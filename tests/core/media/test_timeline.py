"""Start offsets, concatenated recordings, and damage."""

import av
import numpy as np
import pytest

from handshape import DamagedVideoWarning, open_media
from support.edge_case_videos import encode_video, make_indexed_image
from support.gui_driver import decode_frame_index

X264_OPTIONS = {"preset": "veryfast", "x264-params": "keyint=8:scenecut=0:bframes=2:b-adapt=0"}
CLOCK_PERIOD = 2**33 / 90000  # seconds


def make_images(start, stop):
    return [make_indexed_image(index) for index in range(start, stop)]


def concatenate_recordings(path, start_times, codec="libx264", options=X264_OPTIONS, **keywords):
    """Join recordings of 20 frames at 25 fps byte by byte, as `cat` does."""
    part_path = path.with_stem("part")
    with path.open("wb") as file:
        for part, start_time in enumerate(start_times):
            images = make_images(20 * part, 20 * part + 20)
            encode_video(part_path, images, codec, options, rate=25, start_time=start_time, **keywords)
            file.write(part_path.read_bytes())
    return path


def assert_continuous(path, frame_count):
    video = open_media(path)
    frames = list(video.frames())
    assert [decode_frame_index(frame.picture) for frame in frames] == list(range(frame_count))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(frame_count) / 25, atol=1e-3)
    for index in range(frame_count):
        np.testing.assert_array_equal(next(video.frames(index)).picture, frames[index].picture, f"frame {index}")
    assert not video.damaged


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".ts"])
@pytest.mark.parametrize("start_time", [0, 0.8])
def test_the_start_offset_is_the_delay_of_the_video_after_the_audio(tmp_path, suffix, start_time):
    video = open_media(encode_video(tmp_path / f"a{suffix}", make_images(0, 6), start_time=start_time, with_audio=True))
    priming = 1024 / 48000 if suffix == ".ts" else 0  # MPEG-TS cannot hide the AAC encoder's delay
    assert video.start_offset == pytest.approx(start_time + priming, abs=0.002)
    assert video.times[0] == 0


@pytest.mark.parametrize("suffix", [".mp4", ".ts", ".avi"])
def test_a_video_without_audio_starts_its_container(tmp_path, suffix):
    start_time = 0 if suffix == ".avi" else 10
    assert open_media(encode_video(tmp_path / f"a{suffix}", make_images(0, 6), start_time=start_time)).start_offset == 0


@pytest.mark.parametrize(
    "start_times",
    [(1, 1), (1, 1.4), (1, 1.76), (1, 1.8), (5, 1), (500, 1), (1, 3600), (100, 39.6), (1, 200, 1)],
    ids=["same", "overlap", "one frame", "seamless", "back", "far back", "forward", "across wrap reference", "three"],
)
def test_concatenated_transport_streams_give_every_frame_once(tmp_path, start_times):
    assert_continuous(concatenate_recordings(tmp_path / "a.ts", start_times), 20 * len(start_times))


@pytest.mark.parametrize(
    ("name", "codec", "options", "keywords"),
    [
        ("a.mts", "libx264", X264_OPTIONS, {"with_audio": True}),
        ("a.m2ts", "libx264", {**X264_OPTIONS, "flags": "+ildct"}, {}),
        ("a.ts", "mpeg2video", {"bf": "2"}, {}),
        ("a.vob", "mpeg2video", {"bf": "2"}, {}),
        ("a.mpg", "mpeg1video", {}, {"bit_rate": 4_000_000}),
        ("a.mkv", "libx264", X264_OPTIONS, {"container_options": {"live": "1"}}),
    ],
)
def test_other_concatenated_formats_give_every_frame_once(tmp_path, name, codec, options, keywords):
    assert_continuous(concatenate_recordings(tmp_path / name, (0.4, 0.2), codec, options, **keywords), 40)


def test_a_clock_overflow_is_not_a_discontinuity(tmp_path):
    assert_continuous(concatenate_recordings(tmp_path / "a.ts", [CLOCK_PERIOD - 0.4]), 20)


@pytest.mark.parametrize(("suffix", "pause"), [(".ts", 2), (".mp4", 60), (".mkv", 60)])
def test_a_pause_stays_in_the_timeline(tmp_path, suffix, pause):
    times = np.arange(10) / 30 + pause * (np.arange(10) >= 5)
    video = open_media(encode_video(tmp_path / f"a{suffix}", make_images(0, 10), options={"bf": "0"}, times=times))
    np.testing.assert_allclose(video.times, times, atol=1e-3)


def test_lost_transport_packets_are_reported_and_move_no_frame(tmp_path):
    path = encode_video(tmp_path / "a.ts", make_images(0, 20), options={"qp": "5", "g": "10", "bf": "0"})
    with av.open(path) as container:
        offset = [packet.pos for packet in container.demux()][3] + 188
    data = path.read_bytes()
    path.write_bytes(data[:offset] + data[offset + 188 :])
    with pytest.warns(DamagedVideoWarning):
        frames = list(open_media(path).frames())
    assert [decode_frame_index(frame.picture) for frame in frames[10:]] == list(range(10, 20))


def test_damage_is_reported_by_the_pass_that_decodes_it(tmp_path):
    path = encode_video(tmp_path / "a.mp4", make_images(0, 20), options={"g": "1"})
    with av.open(path) as container:
        packet = list(container.demux())[3]
    with path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(b"\xff" * packet.size)
    video = open_media(path)
    assert not video.damaged
    with pytest.warns(DamagedVideoWarning):
        assert len(list(video.frames())) == 20
    assert [decoded.frame_index for decoded in video.iter_decoded() if decoded.damaged] == [3, 4]
    assert len(list(video.frames(10))) == 10  # a warning would be an error here
    assert video.damaged
