"""Converts decoded frames to upright SDR RGB images with square pixels."""

from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from av.video import VideoFrame
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, VideoReformatter

from handshape.errors import MediaError
from handshape.media.frame import check_image_size

ASPECT_TOLERANCE = 0.01  # scaling a video to even dimensions changes its aspect ratio by less
HDR_TRANSFERS = {ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67}

# Matrix coefficients, by their ITU-T H.273 code. libswscale converts none of these.
YCGCO = 8
SUBSTITUTE_MATRICES = {3: Colorspace.DEFAULT, 10: Colorspace.BT2020}  # reserved; BT.2020 constant luminance
UNSUPPORTED_MATRICES = {
    11: "SMPTE ST 2085",
    12: "chromaticity-derived non-constant luminance",
    13: "chromaticity-derived constant luminance",
    14: "ICtCp",
    15: "IPT-C2",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}
YCGCO_TO_RGB = np.array([[1, -1, 1, 0], [1, 1, 0, -128], [1, -1, -1, 256]], np.float32)


class Orientation(NamedTuple):
    """One of the eight orientations: an optional transposition, followed by optional flips."""

    transpose: bool = False
    flip_horizontal: bool = False
    flip_vertical: bool = False

    @classmethod
    def from_frame(cls, frame: VideoFrame) -> Self:
        """The orientation nearest to the display matrix of `frame`, which maps (x, y) to (ax + cy, bx + dy)."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, image: np.ndarray) -> np.ndarray:
        if self.transpose:
            image = cv2.transpose(image)
        if self.flip_horizontal or self.flip_vertical:
            image = cv2.flip(image, -1 if self.flip_horizontal and self.flip_vertical else int(self.flip_horizontal))
        return image


def compute_display_size(path: Path, width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
    """(width, height) with square pixels. Raises MediaError if that is over the size limit."""
    if abs(pixel_aspect - 1) > ASPECT_TOLERANCE:
        width = max(round(width * pixel_aspect), 1)
    check_image_size(path, width, height)
    return width, height


class FrameConverter:
    """Converts the frames of one decoding pass over `path`, on one thread.

    Every image has `output_size` (width, height) before it is oriented, so that coordinates mean the same
    throughout a video whose resolution changes. A frame with another aspect ratio is letterboxed.
    """

    def __init__(self, path: Path, output_size: tuple[int, int]) -> None:
        self._path, self._output_size = path, output_size
        self._scaler, self._reformatter = VideoReformatter(), VideoReformatter()

    def convert(self, frame: VideoFrame, pixel_aspect: float, orientation: Orientation) -> np.ndarray:
        width, height = self._fit_size(*compute_display_size(self._path, frame.width, frame.height, pixel_aspect))
        image = self._convert_to_rgb(frame, width, height)
        if (width, height) != self._output_size:
            rows, columns = self._output_size[1] - height, self._output_size[0] - width
            image = np.pad(image, [(rows // 2, rows - rows // 2), (columns // 2, columns - columns // 2), (0, 0)])
        return orientation.apply(image)

    def _fit_size(self, width: int, height: int) -> tuple[int, int]:
        """The largest size within the output size that has the aspect ratio `width` / `height`."""
        x_scale, y_scale = self._output_size[0] / width, self._output_size[1] / height
        if abs(x_scale / y_scale - 1) <= ASPECT_TOLERANCE:
            return self._output_size
        scale = min(x_scale, y_scale)
        return max(round(width * scale), 1), max(round(height * scale), 1)

    def _convert_to_rgb(self, frame: VideoFrame, width: int, height: int) -> np.ndarray:
        matrix = frame.colorspace
        if matrix in UNSUPPORTED_MATRICES:
            raise MediaError(
                f"{self._path}: its colour matrix, {UNSUPPORTED_MATRICES[matrix]}, is not supported; "
                "convert the video to BT.709"
            )
        if matrix == YCGCO:
            return self._convert_ycgco(frame, width, height)
        if frame.color_trc in HDR_TRANSFERS:
            from handshape.media.tone_mapping import tone_map_frame  # imports Numba, which SDR video does not need

            return tone_map_frame(frame, width, height, self._reformatter)
        substitute = SUBSTITUTE_MATRICES.get(matrix)
        if width != frame.width and frame.format.name.startswith("yuv"):
            # Scaling and converting in two steps takes a quarter of the time of one step.
            frame = self._scaler.reformat(frame, width, height, None, substitute, substitute, threads=1)
        return self._reformatter.reformat(frame, width, height, "rgb24", substitute, substitute, threads=1).to_ndarray()

    def _convert_ycgco(self, frame: VideoFrame, width: int, height: int) -> np.ndarray:
        # With equal source and destination matrices, libswscale only resamples and expands the range.
        matrix = Colorspace.ITU709
        planar = self._reformatter.reformat(
            frame, width, height, "yuv444p", matrix, matrix, dst_color_range=ColorRange.JPEG, threads=1
        )
        return cv2.transform(np.dstack(list(planar.to_ndarray())), YCGCO_TO_RGB)
