"""Whole-frame analysis at low resolution: shot boundaries, black bars and motion."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Box, Region
from handshape.jit import jit_kernel
from handshape.media.frame import Frame

PARAMETERS = TRACKING_PARAMETERS.scene
MOTION_IMAGE_SIZE, THUMBNAIL_SIZE = 72, 24  # pixels
BAR_SAMPLE_COUNT = 64  # along each row or column
BAR_EDGE_PIXELS = 3  # over which compression blurs a bar's edge


def _find_content_range(lines: np.ndarray) -> tuple[int, int]:
    """Return the start and stop index of the `lines` (N, samples, 3) that lie between two black bars.

    A bar ends in a straight edge, which distinguishes it from a black backdrop.
    """
    fractions = (lines[..., 1] > PARAMETERS.max_bar_level).mean(axis=1)
    filled = np.flatnonzero(fractions >= PARAMETERS.min_border_fraction * fractions.max())
    start, stop, edge = int(filled[0]), int(filled[-1]) + 1, BAR_EDGE_PIXELS
    if stop - start < BAR_SAMPLE_COUNT:
        return 0, len(lines)
    # The median ignores subtitles and logos inside a bar.
    before, after = fractions[: max(start - edge, 0)], fractions[stop + edge :]
    has_start_bar = len(before) > 0 and before[-1] == 0 == np.median(before)
    has_stop_bar = len(after) > 0 and after[0] == 0 == np.median(after)
    return start if has_start_bar else 0, stop if has_stop_bar else len(lines)


def find_content_region(image: np.ndarray) -> Region | None:
    """Return the region of an RGB `image` inside its black bars, or None if it has none."""
    height, width = image.shape[:2]
    top, bottom = _find_content_range(image[:, :: width // BAR_SAMPLE_COUNT + 1])
    left, right = _find_content_range(image[top : bottom : (bottom - top) // BAR_SAMPLE_COUNT + 1].swapaxes(0, 1))
    content = Region(left, top, right - left, bottom - top)
    return None if content[2:] == (width, height) else content


@jit_kernel
def count_changed_pixels(before: np.ndarray, after: np.ndarray, levels: int, start: int, stop: int) -> int:
    """Return the number of pixels in columns `start` to `stop` where two grey images differ by more than `levels`."""
    count = 0
    for row in range(len(before)):
        for column in range(start, min(stop, before.shape[1])):
            count += abs(float(before[row, column]) - after[row, column]) > levels
    return count


@jit_kernel
def _make_thumbnail(motion_image: np.ndarray) -> np.ndarray:
    """Return the grey level at the centre of each block of `motion_image`."""
    thumbnail, step = np.empty((THUMBNAIL_SIZE, THUMBNAIL_SIZE), np.uint8), MOTION_IMAGE_SIZE // THUMBNAIL_SIZE
    for row, column in np.ndindex(THUMBNAIL_SIZE, THUMBNAIL_SIZE):
        pixel = motion_image[row * step + step // 2, column * step + step // 2]
        thumbnail[row, column] = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2] + 0.5
    return thumbnail


def is_shot_boundary(before: np.ndarray, after: np.ndarray) -> bool:
    """Return whether two consecutive thumbnails belong to different shots."""
    changed_count = count_changed_pixels(before, after, PARAMETERS.cut_levels, 0, THUMBNAIL_SIZE)
    if changed_count < PARAMETERS.min_cut_fraction * before.size:
        return False
    return bool(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED).item() < PARAMETERS.max_cut_correlation)


@jit_kernel
def _compute_changed_fractions(
    image: np.ndarray, earlier: np.ndarray, background: np.ndarray, box: tuple[float, float, float, float], levels: int
) -> tuple[float, float]:
    """Return the fractions of `box` (x, y, half width, half height) where `image` differs from each reference."""
    x, y, half_width, half_height = box
    moving = foreground = total = 0
    for row in range(max(int(y - half_height), 0), min(int(y + half_height) + 1, image.shape[0])):
        for column in range(max(int(x - half_width), 0), min(int(x + half_width) + 1, image.shape[1])):
            change = difference = 0.0
            for channel in range(3):
                value = float(image[row, column, channel])
                change = max(change, abs(value - earlier[row, column, channel]))
                difference = max(difference, abs(value - background[row, column, channel]))
            moving, foreground, total = moving + (change > levels), foreground + (difference > levels), total + 1
    return moving / max(total, 1), foreground / max(total, 1)


@dataclass(frozen=True, eq=False)
class Scene:
    """The analysis of one frame. `content` is the region inside its black bars, or None.

    The grey `thumbnail`, and the RGB `motion_image`, `earlier_image` and `background`, all span `extent`.
    """

    starts_shot: bool
    content: Region | None
    extent: Region
    thumbnail: np.ndarray
    motion_image: np.ndarray
    earlier_image: np.ndarray
    background: np.ndarray

    def measure_motion(self, box: Box) -> tuple[float, float]:
        """Return the fractions of the middle of `box` that differ from a recent frame and from the background."""
        left, top, width, height = self.extent
        scale_x, scale_y, radius = MOTION_IMAGE_SIZE / width, MOTION_IMAGE_SIZE / height, 0.35 * box.size
        scaled = (box.x - left) * scale_x, (box.y - top) * scale_y, radius * scale_x, radius * scale_y
        return _compute_changed_fractions(
            self.motion_image, self.earlier_image, self.background, scaled, PARAMETERS.motion_levels
        )


class SceneAnalyzer:
    """Analyses the frames of one source in order."""

    def __init__(self) -> None:
        self._previous: Scene | None = None
        self._shape: tuple[int, ...] = ()
        self._history: deque[tuple[float, np.ndarray]] = deque()
        self._bar_check_time = -math.inf

    def _start_scene(self, frame: Frame, content: Region | None, starts_shot: bool) -> Scene:
        extent, motion_image, thumbnail = _downscale(frame.picture, content)
        self._history = deque([(frame.time, motion_image)])
        background = motion_image.astype(np.float32)
        return Scene(starts_shot, content, extent, thumbnail, motion_image, motion_image, background)

    def _continue_scene(self, frame: Frame, previous: Scene) -> Scene | None:
        """Return the scene of `frame`, or None if it starts a shot."""
        history = self._history
        interval = frame.time - history[-1][0]
        if frame.picture.shape != self._shape or not 0 <= interval <= PARAMETERS.max_frame_interval_seconds:
            return None
        extent, motion_image, thumbnail = _downscale(frame.picture, previous.content)
        if is_shot_boundary(previous.thumbnail, thumbnail):
            return None
        if frame.time - self._bar_check_time >= PARAMETERS.bar_check_interval_seconds:
            self._bar_check_time, content = frame.time, find_content_region(frame.picture)
            if np.abs(np.subtract(content or (0, 0, *self._shape[1::-1]), extent)).max() > BAR_EDGE_PIXELS:
                return self._start_scene(frame, content, starts_shot=False)
        if interval == 0:
            history.pop()
        history.append((frame.time, motion_image))
        while len(history) > 1 and frame.time - history[1][0] >= PARAMETERS.motion_lag_seconds:
            history.popleft()
        weight = interval / PARAMETERS.background_time_constant_seconds
        background = cv2.accumulateWeighted(previous.motion_image, previous.background.copy(), weight)
        return Scene(False, previous.content, extent, thumbnail, motion_image, history[0][1], background)

    def analyze(self, frame: Frame) -> Scene:
        """Return the scene of the next frame. A cut, a long pause, an earlier time or a new size starts a shot."""
        scene = self._previous and self._continue_scene(frame, self._previous)
        if scene is None:
            self._shape, self._bar_check_time = frame.picture.shape, frame.time
            scene = self._start_scene(frame, find_content_region(frame.picture), starts_shot=True)
        self._previous = scene
        return scene


def _downscale(image: np.ndarray, content: Region | None) -> tuple[Region, np.ndarray, np.ndarray]:
    """Return the extent of `content` in `image`, its motion image and its thumbnail."""
    left, top, width, height = extent = content or Region(0, 0, image.shape[1], image.shape[0])
    motion_image = cv2.resize(image[top : top + height, left : left + width], (MOTION_IMAGE_SIZE, MOTION_IMAGE_SIZE))
    return extent, motion_image, _make_thumbnail(motion_image)
