"""A photo, read as a video of one frame."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries

from handshape.errors import MediaError
from handshape.media.conversion import HDR_TRANSFERS, FrameConverter, Orientation
from handshape.media.frame import DecodedFrame, Frame, check_image_size

PHOTO_SUFFIXES = frozenset({
    ".avif", ".bmp", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm",
    ".tif", ".tiff", ".webp",
})  # fmt: skip
HEADER_DEMUXERS = {b"\x89P": "png_pipe", b"\xff\xd8": "jpeg_pipe"}  # by signature; they read the size without decoding
HEIF_BRANDS = {b"heic", b"heim", b"heis", b"heix", b"mif1"}


class Photo:
    """An image file, with its EXIF orientation or HEIF transformations applied."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.times = np.zeros(1)
        self.start_offset = 0.0
        self.damaged = False
        decode = {"heif": _decode_heif, "avif": _decode_avif}.get(read_image_brand(path), _decode_with_opencv)
        self._frame = Frame(decode(path))

    def frames(self, start: int = 0) -> Iterator[Frame]:
        return iter([self._frame][start:])

    def iter_decoded(self, start: int = 0) -> Iterator[DecodedFrame | None]:
        return iter([DecodedFrame(0, self._frame.picture.nbytes, lambda: self._frame)][start:])

    def find_earliest_start(self, index: int) -> int:
        return 0

    def iter_frames_before(self, stop: int) -> Iterator[Frame]:
        return iter([self._frame][:stop])


def read_image_brand(path: Path) -> str:
    """The kind of still image that the `ftyp` box declares: "heif", "avif", or "" for any other file."""
    with path.open("rb") as file:
        header = file.read(64)
    if header[4:8] != b"ftyp" or header[8:12] not in {*HEIF_BRANDS, b"avif"}:
        return ""
    return "avif" if b"avif" in header[8 : int.from_bytes(header[:4])] else "heif"


def _is_truncated(path: Path) -> bool:
    """Whether the `mdat` box of an ISO base media file ends after the end of the file."""
    with path.open("rb") as file:
        box_end = 0
        while len(header := file.read(16)) == 16:
            size = int.from_bytes(header[:4])
            size = int.from_bytes(header[8:]) if size == 1 else size  # 1 announces a 64-bit size
            if size == 0:  # the box extends to the end of the file
                break
            box_end += size
            if box_end > path.stat().st_size:
                return header[4:8] == b"mdat"
            file.seek(box_end)
    return False


def _decode_with_opencv(path: Path) -> np.ndarray:
    data = path.read_bytes()
    if demuxer := HEADER_DEMUXERS.get(data[:2]):
        with suppress(av.FFmpegError), av.open(BytesIO(data), "r", demuxer, metadata_errors="replace") as container:
            header = container.streams.video[0].codec_context
            check_image_size(path, header.width, header.height)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    except cv2.error:
        image = None
    if image is None:
        raise MediaError(f"{path}: cannot be decoded as a photo")
    check_image_size(path, *image.shape[1::-1])
    return image


def _decode_heif(path: Path) -> np.ndarray:
    """The primary image. libheif joins its tiles and applies its rotation and mirroring, which supersede EXIF's."""
    import pi_heif

    if _is_truncated(path):  # libheif would fill the missing tiles with green
        raise MediaError(f"{path}: cannot be decoded as a HEIF photo (the file is truncated)")
    try:
        heif = pi_heif.open_heif(path)
        check_image_size(path, *heif.size)
        image = np.asarray(heif.to_pillow().convert("RGB")).copy()
    except (EOFError, RuntimeError, SyntaxError, ValueError) as error:
        raise MediaError(f"{path}: cannot be decoded as a HEIF photo ({' '.join(str(error).split())})") from error
    profile = heif.info.get("nclx_profile", {})
    if profile.get("transfer_characteristics") not in HDR_TRANSFERS:
        return image
    frame = av.VideoFrame.from_ndarray(image, format="rgb24")
    frame.color_trc = profile["transfer_characteristics"]
    frame.color_primaries = profile.get("color_primaries", ColorPrimaries.BT2020)
    return FrameConverter(path, heif.size).convert(frame, 1, Orientation())


def _decode_avif(path: Path) -> np.ndarray:
    """Decode with Pillow, because OpenCV ignores AVIF's rotation and mirroring."""
    from PIL import AvifImagePlugin, ImageOps

    try:
        with AvifImagePlugin.AvifImageFile(path) as avif:
            check_image_size(path, *avif.size)
            return np.array(ImageOps.exif_transpose(avif).convert("RGB"))
    except (OSError, RuntimeError, SyntaxError, ValueError) as error:
        raise MediaError(f"{path}: cannot be decoded as an AVIF photo ({error})") from error
