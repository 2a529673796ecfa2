import gc
import os
import struct
import sys
import warnings
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import handshape
from handshape import DamagedVideoWarning, Frame, MediaError, open_media
from handshape.media import find_media_files, frame_cache
from handshape.media.timing import get_frame_end_times, time_to_frame
from handshape.media.writer import write_video
from support.gui_driver import decode_frame_index, make_indexed_image


def test_a_written_video_keeps_its_frames_and_uneven_times(tmp_path):
    times = np.cumsum([0, *np.resize([1 / 30, 1 / 10, 1 / 60], 59)])
    write_video(path := tmp_path / "手形 ñ.mp4", (Frame(make_indexed_image(n), n, t) for n, t in enumerate(times)))
    video = open_media(path)
    np.testing.assert_allclose(video.times, times, atol=1e-4)
    assert [(frame.index, decode_frame_index(frame.picture)) for frame in video.frames()] == [(n, n) for n in range(60)]
    assert [decode_frame_index(next(video.frames(n)).picture) for n in (59, 0, 31, 30)] == [59, 0, 31, 30]
    assert [decode_frame_index(frame.picture) for frame in video.iter_frames_before(55)] == list(range(54, -1, -1))


@pytest.mark.parametrize(("aspect", "width"), [(Fraction(404, 405), 720), (Fraction(4, 3), 960)])
def test_pixels_are_rescaled_only_beyond_the_aspect_tolerance(tmp_path, aspect, width):
    with av.open(path := tmp_path / "video.mp4", "w") as container:
        stream = container.add_stream("libx264", 30, width=720, height=404)
        stream.codec_context.sample_aspect_ratio = aspect
        container.mux([*stream.encode(av.VideoFrame(720, 404, "yuv420p")), *stream.encode()])
    assert next(open_media(path).frames()).picture.shape == (404, width, 3)


def test_decoding_loses_no_references_to_none(clip_path):
    """A decoder that does so aborts Python 3.11 after some minutes of video."""
    counts = []
    for _ in range(3):
        frames = sum(1 for _ in open_media(clip_path).frames())
        gc.collect()
        counts.append(sys.getrefcount(None))
    assert counts[2] > counts[1] - frames


def test_a_photo_is_rotated_by_its_exif_tag(tmp_path):
    jpeg = cv2.imencode(".jpg", np.rot90(make_indexed_image(77)).copy())[1].tobytes()
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 1, 0x112, 3, 1, 6, 0)
    (path := tmp_path / "PHONE.JPG").write_bytes(
        jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]
    )
    (frame,) = open_media(path).frames()
    assert (frame.picture.shape, decode_frame_index(frame.picture)) == ((121, 161, 3), 77)


@pytest.mark.parametrize("picture", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8)])
def test_a_frame_refuses_what_is_not_rgb_bytes(picture):
    with pytest.raises(MediaError, match="uint8"):
        Frame(picture)


def test_awkward_videos_give_the_right_picture_however_it_is_reached(edge_case_videos):
    readable = [path for path in sorted(edge_case_videos.iterdir()) if path.name != "truncated_no_index.mp4"]
    assert len(readable) == 21
    for path in readable:
        first = 21 * (path.name == "edit_list.mp4")
        with warnings.catch_warnings(record=True, action="always") as caught:
            video = open_media(path)
            frames = list(video.frames())
        truncated = path.name.startswith("truncated")
        assert [warning.category for warning in caught] == [DamagedVideoWarning] * truncated, path
        whole = 60 if truncated else 120 - first
        assert truncated or len(frames) == whole, path
        assert [decode_frame_index(frame.picture) - first for frame in frames[:whole]] == list(range(whole)), path
        height, width = frames[0].picture.shape[:2]
        assert width / height == pytest.approx(16 / 9 if "interlaced" in path.name else 4 / 3, abs=0.01), path
        for index in (whole - 1, 0, *np.random.default_rng(0).integers(whole, size=6).tolist()):
            np.testing.assert_array_equal(next(video.frames(index)).picture, frames[index].picture, f"{path} {index}")
        for mode in ("offline", "live"):
            assert not any(state.left.hand or state.right.hand for state in handshape.track_frames(frames, mode)), path


def test_the_store_gives_the_right_picture_on_every_random_and_backward_seek(edge_case_videos, monkeypatch):
    monkeypatch.setattr(frame_cache, "MAX_CAPACITY", 24)  # or whole videos would be kept
    random = np.random.default_rng(1)
    for path in sorted(set(edge_case_videos.iterdir()) - {edge_case_videos / "truncated_no_index.mp4"}):
        first, video = 21 * (path.name == "edit_list.mp4"), open_media(path)
        whole, frames = 60 if path.name.startswith("truncated") else 120 - first, frame_cache.FrameCache(video)
        for index in (*range(whole - 1, -1, -1), *random.integers(whole, size=10).tolist()):
            frame = frames.get_frame(index)
            assert (frame.index, decode_frame_index(frame.picture) - first) == (index, index), path
            for _ in range(random.integers(30)):  # the next request may come at any point of the preparing
                frames.prefetch(backwards=True)


def test_a_prepared_store_steps_either_way_without_decoding(tmp_path, monkeypatch):
    monkeypatch.setattr(frame_cache, "MAX_CAPACITY", 24)
    write_video(path := tmp_path / "a.mp4", (Frame(make_indexed_image(n), n, n / 30) for n in range(90)))
    frames = frame_cache.FrameCache(open_media(path))
    frames.get_frame(80)
    for index in (*range(79, 10, -1), *range(12, 90)):
        assert not all(frames.prefetch(backwards=True) for _ in range(500))
        with monkeypatch.context() as patch:
            patch.delattr(frame_cache.FrameCache, "_advance_pass")
            assert decode_frame_index(frames.get_frame(index).picture) == index


@pytest.mark.parametrize("steps", [[1001 / 30000], [1 / 30, 1 / 10, 1 / 60]], ids=["NTSC", "variable"])
def test_an_hour_of_frames_comes_back_from_its_milliseconds(steps):
    times = np.cumsum([0, *np.resize(steps, 108_000)])
    for moments in (times, np.ceil(np.round(times * 1000, 6)) / 1000, get_frame_end_times(times) - 0.001):
        assert [time_to_frame(times, moment) for moment in moments.tolist()] == list(range(len(times)))
    assert (time_to_frame(times, -1), time_to_frame(times, 1e6)) == (0, 108_000)


def test_times_count_from_the_first_frame_wherever_the_file_starts(edge_case_videos):
    for name in ("start_10s.mp4", "start_10s.ts", "edit_list.mp4"):
        times = open_media(edge_case_videos / name).times
        np.testing.assert_allclose(times, np.arange(len(times)) / 30, atol=1e-3)


def test_a_huge_picture_is_refused_by_its_header(tmp_path):
    png = cv2.imencode(".png", make_indexed_image(0))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", 15000, 12000) + png[24:29]
    (path := tmp_path / "huge.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    with pytest.raises(MediaError, match=r"15000x12000, over the limit .* 150 megapixels"):
        open_media(path)
    cv2.imwrite(path := tmp_path / "long.bmp", np.zeros((2, 20000), np.uint8))
    with pytest.raises(MediaError, match="16384 pixels a side"):
        open_media(path)


def test_an_unreadable_directory_is_reported_and_excessive_depth_is_refused(tmp_path, monkeypatch):
    (locked := tmp_path / "locked").mkdir()
    (photo := tmp_path / "z.png").touch()
    scan = os.scandir

    def refusing(path):
        if str(path) == str(locked):
            raise PermissionError(13, "Permission denied", str(path))
        return scan(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert find_media_files(tmp_path) == [locked, photo]
    with pytest.raises(MediaError, match="locked: Permission denied"):
        open_media(locked)
    tmp_path.joinpath(*"d" * 65).mkdir(parents=True)
    with pytest.raises(MediaError, match="limit of 64"):
        find_media_files(tmp_path)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_seek_skips_nonreference_frames_and_gives_identical_pixels(tmp_path, codec):
    with av.open(path := tmp_path / "video.mp4", "w") as container:
        options = {"x264-params": "scenecut=0:b-adapt=0"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 25, options, width=160, height=120, gop_size=20, max_b_frames=3)
        texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8), (160, 120))
        for index in range(45):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(texture, index, 1), format="rgb24")))
        container.mux(stream.encode())
    video = open_media(path)
    expected = [frame.picture for frame in video.frames()]
    for start in range(45):
        assert np.array_equal([frame.picture for frame in video.frames(start)], expected[start:]), start
    assert not video.damaged
    assert list(video.iter_decoded(18)).count(None) < 15
    assert [video.find_earliest_start(index) for index in (0, 20, 21, 35)] == [0, 0, 21, 21]
