"""Orientation, colour and size of decoded frames and photos."""

import shutil
import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from handshape import Frame, MediaError, open_media
from handshape.media import is_media_file
from handshape.media.writer import is_overlay_video, write_video
from support.edge_case_videos import encode_video, make_display_matrix, make_indexed_image
from support.gui_driver import decode_frame_index
from support.heif_images import encode_heif

COLOURS = np.array([[(200, 40, 90), (30, 160, 60), (50, 70, 200)], [(205, 160, 135), (30, 30, 30), (128, 128, 128)]])
PATCHES = COLOURS.repeat(128, 0).repeat(128, 1).astype(np.uint8)
# By EXIF orientation: the display matrix, and the displayed form of a stored array.
ORIENTATIONS = {
    1: ((1, 0, 0, 1), lambda stored: stored),
    2: ((-1, 0, 0, 1), np.fliplr),
    3: ((-1, 0, 0, -1), lambda stored: np.rot90(stored, 2)),
    4: ((1, 0, 0, -1), np.flipud),
    5: ((0, 1, 1, 0), lambda stored: stored.swapaxes(0, 1)),
    6: ((0, 1, -1, 0), lambda stored: np.rot90(stored, -1)),
    7: ((0, -1, -1, 0), lambda stored: np.rot90(stored.swapaxes(0, 1), 2)),
    8: ((0, -1, 1, 0), np.rot90),
}
PQ, HLG = 16, 18


def read_first_image(path):
    return next(open_media(path).frames()).picture


def assert_patches(image, expected=COLOURS, tolerance=4):
    assert image.shape == (128 * expected.shape[0], 128 * expected.shape[1], 3)
    assert image.flags.c_contiguous
    np.testing.assert_allclose(image[64::128, 64::128].astype(int), expected, atol=tolerance)


def encode_planes(path, planes, pixel_format, **tags):
    """Store full-resolution planes (3, height, width) without any colour conversion."""
    frame = av.VideoFrame(planes.shape[2], planes.shape[1], pixel_format)
    for plane, values in zip(frame.planes, planes, strict=True):
        step = planes.shape[2] // plane.width
        samples = np.frombuffer(plane, planes.dtype).reshape(plane.height, -1)
        samples[:, : plane.width] = values[::step, ::step]
    return encode_video(path, [frame], "libx264", {"qp": "0"}, pix_fmt=pixel_format, **tags)


def encode_hdr_signal(light, transfer):
    """BT.2100's signal for display light in cd/m², with HLG on a 1000 cd/m² display."""
    if transfer == PQ:
        power = (light / 10000) ** 0.1593017578125
        return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = light / 1000 * (light @ [0.2627, 0.678, 0.0593] / 1000)[..., None] ** (-0.2 / 1.2)
    logarithmic = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)


def write_hdr_video(path, light, transfer, pixel_format="yuv420p10le"):
    signal = encode_hdr_signal(light, transfer).repeat(128, 0).repeat(128, 1)
    luma = signal @ [0.2627, 0.678, 0.0593]
    cb, cr = (signal[..., 2] - luma) / 1.8814, (signal[..., 0] - luma) / 1.4746
    planes = np.rint([64 + 876 * luma, 512 + 896 * cb, 512 + 896 * cr]).astype(np.uint16)
    return encode_planes(path, planes, pixel_format, colorspace=9, color_primaries=9, color_trc=transfer, color_range=1)


@pytest.mark.parametrize("orientation", ORIENTATIONS)
def test_every_display_matrix_is_applied(tmp_path, orientation):
    coefficients, display = ORIENTATIONS[orientation]
    path = encode_video(tmp_path / "a.mp4", [PATCHES] * 4, display_matrix=make_display_matrix(*coefficients))
    video = open_media(path)
    for frame in (*video.frames(), *video.frames(3)):
        assert_patches(frame.picture, display(COLOURS))
    if shutil.which("ffmpeg"):
        subprocess.run(["ffmpeg", "-v", "error", "-i", path, "-frames:v", "1", tmp_path / "ffmpeg.png"], check=True)
        assert_patches(read_first_image(tmp_path / "ffmpeg.png"), display(COLOURS))


def test_an_interlaced_anamorphic_video_is_stretched_before_it_is_oriented(tmp_path):
    coefficients, display = ORIENTATIONS[5]
    tags = {"display_matrix": make_display_matrix(*coefficients), "sample_aspect_ratio": Fraction(2)}
    path = encode_video(tmp_path / "a.mp4", [PATCHES[:, ::2].copy()] * 3, options={"flags": "+ildct"}, **tags)
    assert_patches(read_first_image(path), display(COLOURS))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".avif"])
def test_every_exif_orientation_is_applied(tmp_path, suffix):
    for orientation, (_, display) in ORIENTATIONS.items():
        exif = Image.Exif()
        exif[0x112] = orientation
        Image.fromarray(PATCHES).save(path := tmp_path / f"{orientation}{suffix}", exif=exif, quality=95, speed=10)
        assert_patches(read_first_image(path), display(COLOURS))


@pytest.mark.parametrize("name", ["a.heic", "A.HEIF", "renamed.jpg", "no suffix"])
def test_a_tiled_heif_photo_is_read_whole(tmp_path, name):
    (path := tmp_path / name).write_bytes(encode_heif(PATCHES))
    assert_patches(read_first_image(path))


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("mirror_axis", [None, 1])
def test_heif_transformations_are_applied(tmp_path, quarter_turns, mirror_axis):
    (path := tmp_path / "a.heic").write_bytes(encode_heif(PATCHES, quarter_turns, mirror_axis))
    expected = np.rot90(COLOURS, quarter_turns)
    assert_patches(read_first_image(path), np.fliplr(expected) if mirror_axis else expected)


@pytest.mark.parametrize("kept_fraction", [0.1, 0.9])
def test_truncated_heif_and_avif_photos_are_refused(tmp_path, kept_fraction):
    Image.fromarray(PATCHES).save(tmp_path / "a.avif", speed=10)
    (tmp_path / "a.heic").write_bytes(encode_heif(PATCHES))
    for path in tmp_path.iterdir():
        data = path.read_bytes()
        path.write_bytes(data[: int(len(data) * kept_fraction)])
        with pytest.raises(MediaError, match=f"{path.name}: cannot be decoded as an? (HEIF|AVIF) photo"):
            open_media(path)


@pytest.mark.parametrize("transfer", [PQ, HLG])
@pytest.mark.parametrize("pixel_format", ["yuv420p10le", "yuv444p10le"])
def test_hdr_video_has_the_colours_of_its_sdr_original(tmp_path, transfer, pixel_format):
    bt709_to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    light = 203 * (COLOURS / 255) ** 2.4 @ bt709_to_bt2020.T
    assert_patches(read_first_image(write_hdr_video(tmp_path / "a.mp4", light, transfer, pixel_format)))


@pytest.mark.parametrize("transfer", [PQ, HLG])
def test_hdr_highlights_are_compressed_and_not_clipped(tmp_path, transfer):
    light = np.array([[100, 203, 300, 900]])[..., None].repeat(3, 2)
    levels = read_first_image(write_hdr_video(tmp_path / "a.mp4", light, transfer))[64, 64::128, 1].astype(int)
    assert (np.diff(levels) > 2).all()
    assert levels[1] > 230


def test_an_hdr_heif_photo_is_tone_mapped(tmp_path):
    signal = encode_hdr_signal(203 * (PATCHES / 255) ** 2.4, PQ)
    (path := tmp_path / "a.hif").write_bytes(encode_heif(np.rint(255 * signal).astype(np.uint8), transfer=PQ))
    assert_patches(read_first_image(path), tolerance=8)  # one 8-bit PQ step is up to four SDR steps


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv444p"])
@pytest.mark.parametrize("color_range", [1, 2], ids=["limited", "full"])
def test_ycgco_video_has_its_colours(tmp_path, pixel_format, color_range):
    r, g, b = PATCHES.transpose(2, 0, 1) / 255
    black, luma_range, chroma_range = (16, 219, 224) if color_range == 1 else (0, 255, 255)
    planes = [
        black + luma_range * (r + 2 * g + b) / 4,
        128 + chroma_range * (2 * g - r - b) / 4,
        128 + chroma_range * (r - b) / 2,
    ]
    planes = np.rint(planes).astype(np.uint8)
    path = encode_planes(tmp_path / "a.mp4", planes, pixel_format, colorspace=8, color_range=color_range)
    assert_patches(read_first_image(path))


@pytest.mark.parametrize("matrix", range(1, 15))
def test_every_colour_matrix_is_decoded_or_named(tmp_path, matrix):
    planes = np.full((3, 64, 64), 128, np.uint8)
    path = encode_planes(tmp_path / "a.mp4", planes, "yuv420p", colorspace=matrix, color_range=1)
    if matrix <= 10:
        np.testing.assert_allclose(read_first_image(path).astype(int), 130, atol=2)
    else:
        with pytest.raises(MediaError, match=r"a.mp4: its colour matrix, (SMPTE|chromaticity|ICtCp).* not supported"):
            read_first_image(path)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
@pytest.mark.parametrize("options", [{}, {"flags": "+ildct"}], ids=["progressive", "interlaced"])
def test_frames_keep_the_first_size_when_the_resolution_changes(tmp_path, codec, options):
    layouts = [((320, 240), 1), ((240, 240), Fraction(4, 3)), ((640, 480), 1), ((120, 240), 1)]
    with (path := tmp_path / "a.ts").open("wb") as file:
        for part, (size, aspect) in enumerate(layouts):
            images = [make_indexed_image(10 * part + index) for index in range(10)]
            tags = {"size": size, "sample_aspect_ratio": Fraction(aspect)}
            file.write(encode_video(tmp_path / "part.ts", images, codec, options, **tags).read_bytes())
    video = open_media(path)
    images = [frame.picture for frame in video.frames()]
    assert {image.shape for image in images} == {(240, 320, 3)}
    assert [decode_frame_index(image) for image in images[:30]] == list(range(30))
    assert [decode_frame_index(image[:, 100:220]) for image in images[30:]] == list(range(30, 40))
    assert not images[35][:, :100].any()
    for index in (9, 10, 11, 25, 39):
        np.testing.assert_array_equal(next(video.frames(index)).picture, images[index])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_metadata_that_is_not_utf8_is_ignored(tmp_path, suffix):
    with av.open(path := tmp_path / f"a{suffix}", "w") as container:
        stream = container.add_stream("mpeg4", 30, width=64, height=64)
        container.metadata["title"] = stream.metadata["title"] = stream.metadata["handler_name"] = "PLACEHOLDER"
        container.mux([*stream.encode(av.VideoFrame(64, 64, "yuv420p")), *stream.encode()])
    path.write_bytes(path.read_bytes().replace(b"PLACEHOLDER", "жестовый яз".encode("cp1251")))
    assert read_first_image(path).shape == (64, 64, 3)
    assert not is_overlay_video(path)


@pytest.mark.parametrize(
    ("name", "codec", "container_format"),
    [
        ("a.VOB", "mpeg2video", "vob"),
        ("a.mod", "mpeg2video", "vob"),
        ("a.m2t", "mpeg2video", "mpegts"),
        ("a.m2v", "mpeg2video", "mpeg2video"),
        ("a.dv", "dvvideo", "dv"),
        ("a.asf", "wmv2", "asf"),
        ("a.h264", "libx264", "h264"),
        ("a.y4m", "rawvideo", "yuv4mpegpipe"),
    ],
)
def test_camcorder_and_disc_formats_are_media(tmp_path, name, codec, container_format):
    images = [make_indexed_image(index) for index in range(4)]
    path = encode_video(tmp_path / name, images, codec, rate=25, size=(720, 576), container_format=container_format)
    assert is_media_file(path)
    assert [decode_frame_index(frame.picture) for frame in open_media(path).frames()] == [0, 1, 2, 3]


def test_heif_photos_are_media_and_documents_are_not(tmp_path):
    names = ["a.HEIC", "a.heif", "a.eaf", "a.wav", "a.csv", "heic"]
    assert [name for name in names if is_media_file(tmp_path / name)] == ["a.HEIC", "a.heif"]


def test_a_written_video_is_tagged_bt709_and_has_those_colours(tmp_path):
    write_video(path := tmp_path / "a.mp4", [Frame(PATCHES)])
    with av.open(path) as container:
        frame = next(container.decode(video=0))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1, 1, 1, 1)
    assert_patches(frame.to_ndarray(format="rgb24", src_colorspace="ITU709").copy())


def test_only_an_overlay_is_recognised_as_one(tmp_path):
    write_video(tmp_path / "overlay.mp4", [Frame(PATCHES)], kind="overlay")
    write_video(tmp_path / "recording.mp4", [Frame(PATCHES)])
    encode_video(tmp_path / "camera.mp4", [PATCHES])
    (tmp_path / "text.mp4").write_text("handshape overlay, format 1")
    paths = [*tmp_path.iterdir(), tmp_path / "missing.mp4"]
    assert [path.name for path in paths if is_overlay_video(path)] == ["overlay.mp4"]
