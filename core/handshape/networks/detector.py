"""The detector network, and the decoding of its hand and face heatmaps."""

import math
from dataclasses import dataclass

import numpy as np

from handshape.geometry import Box, Region, Side
from handshape.jit import jit_kernel
from handshape.networks.crops import resize_region
from handshape.networks.session import OnnxNetwork

FACE_CLASS = "face"
CLASS_CHANNELS = {Side.RIGHT: 0, Side.LEFT: 1, FACE_CLASS: 2}
OPTIMAL_SIZE_CELLS, LOG_SIZE_TOLERANCE = 3.8, 0.7  # the object sizes that the network was trained on
OUTPUT_STRIDE, INPUT_SIZE_MULTIPLE = 8, 32  # pixels


@jit_kernel
def _get_max_score(maps: np.ndarray, channel: int, row: int, column: int, cell_count: int) -> float:
    """Return the highest probability in the square of side `cell_count` whose top left cell is (`row`, `column`)."""
    logit = -100.0
    for y in range(max(row, 0), min(row + cell_count, maps.shape[2])):
        for x in range(max(column, 0), min(column + cell_count, maps.shape[3])):
            logit = max(logit, maps[channel, 0, y, x])
    return 1 / (1 + math.exp(-logit)) if logit > -100 else 0.0


@jit_kernel
def _find_local_maxima(maps: np.ndarray, channel: int, min_score: float) -> list[tuple[float, float, float, float]]:
    """Return the probability, and the x, y and size in cells, of each 3x3 maximum of at least `min_score`."""
    peaks, min_logit = [], math.log(min_score / (1 - min_score))
    for y in range(maps.shape[2]):
        for x in range(maps.shape[3]):
            if maps[channel, 0, y, x] >= min_logit:
                score = _get_max_score(maps, channel, y, x, 1)
                if score >= _get_max_score(maps, channel, y - 1, x - 1, 3):
                    _, offset_x, offset_y, log_size = maps[channel, :, y, x]
                    peaks.append((score, x + float(offset_x), y + float(offset_y), math.exp(log_size)))
    return peaks


@dataclass(frozen=True, eq=False)
class DetectionHeatmap:
    """The detector's output: `maps` (3, 4, H, W) has a logit, an x and y offset and a log size per class and cell.

    The first cell's centre is at `origin` in the image, and cells are `cell_size` image pixels apart.
    """

    maps: np.ndarray
    origin: tuple[float, float]
    cell_size: float

    def find_peaks(self, class_name: str, min_score: float) -> list[tuple[float, Box]]:
        """Return the probability and box of each detection of a `Side` or `FACE_CLASS`, the most probable first."""
        (left, top), cell = self.origin, self.cell_size
        peaks = sorted(_find_local_maxima(self.maps, CLASS_CHANNELS[class_name], min_score), reverse=True)
        return [(score, Box(left + x * cell, top + y * cell, size * cell)) for score, x, y, size in peaks]

    def get_score(self, box: Box, class_name: str) -> float:
        """Return the class's highest probability in the four cells around the centre of `box`; 0 outside the map."""
        (left, top), cell = self.origin, self.cell_size
        row, column = math.floor((box.y - top) / cell), math.floor((box.x - left) / cell)
        return _get_max_score(self.maps, CLASS_CHANNELS[class_name], row, column, 2)

    def get_scale_weight(self, box: Box) -> float:
        """Return how well this heatmap's scale suits the size of `box`, from 0 to 1."""
        return math.exp(-((math.log(box.size / self.cell_size / OPTIMAL_SIZE_CELLS) / LOG_SIZE_TOLERANCE) ** 2))


class Detector(OnnxNetwork):
    def detect(self, image: np.ndarray, window: Region, zoom: float, content: Region | None = None) -> DetectionHeatmap:
        """Detect hands and faces in `window`, scaled by `zoom`. Hands of 12 to 80 scaled pixels are found.

        Only pixels within `content` are read, by default those of the whole RGB `image`.
        """
        left, top = content[:2] if content else (0, 0)
        if content:
            image = image[top : top + content.height, left : left + content.width]
            window = Region(window.left - left, window.top - top, window.width, window.height)
        width, height = (
            INPUT_SIZE_MULTIPLE * max(1, math.ceil(side * zoom / INPUT_SIZE_MULTIPLE - 0.1)) for side in window[2:]
        )
        resized, (x, y), pixel_size = resize_region(image, window, zoom, width, height)
        (maps,) = self._run(resized)
        inset = OUTPUT_STRIDE / 2 * pixel_size - 0.5
        origin = left + x + inset, top + y + inset
        return DetectionHeatmap(maps.reshape(3, 4, *maps.shape[2:]), origin, OUTPUT_STRIDE * pixel_size)
