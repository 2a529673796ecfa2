"""Draws a confusion matrix as a PNG."""

import zlib
from pathlib import Path

import cv2
import numpy as np

from handshape.storage.files import check_output, write_bytes
from handshape.training.cross_validation import CrossValidationResult

CELL_SIZE, TEXT_BASELINE, TEXT_PADDING = 30, 20, 8  # pixels
FONT, LABEL_FONT_SCALE, COUNT_FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.45, 0.4
CORNER_TEXT = "true \\ predicted"
PNG_HEADER_LENGTH = 33  # bytes of the signature and the IHDR chunk
PNG_TEXT = b"Software\0handshape confusion matrix 1"
PNG_MARKER = len(PNG_TEXT).to_bytes(4) + b"tEXt" + PNG_TEXT + zlib.crc32(b"tEXt" + PNG_TEXT).to_bytes(4)
"""The chunk that identifies a confusion matrix of ours."""


def is_confusion_image(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(PNG_HEADER_LENGTH + len(PNG_MARKER))[PNG_HEADER_LENGTH:] == PNG_MARKER


def _measure_text_width(text: str, font_scale: float) -> int:
    return cv2.getTextSize(text, FONT, font_scale, 1)[0][0]


def _draw_labels(labels: list[str], width: int) -> np.ndarray:
    """Return a BGR image, `width` pixels wide, with one label in each row of cells."""
    image = np.full((CELL_SIZE * len(labels), width, 3), 255, np.uint8)
    for row, label in enumerate(labels):
        origin = TEXT_PADDING, CELL_SIZE * row + TEXT_BASELINE
        cv2.putText(image, label, origin, FONT, LABEL_FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)
    return image


def _draw_cells(counts: np.ndarray) -> np.ndarray:
    """Return a BGR image of `counts`, each cell shaded by its fraction of the row."""
    fractions = counts / counts.sum(1, keepdims=True)
    colors = (248 - np.sqrt(fractions)[..., None] * [60, 140, 220]).astype(np.uint8)
    image = colors.repeat(CELL_SIZE, 0).repeat(CELL_SIZE, 1)
    image[::CELL_SIZE] = image[:, ::CELL_SIZE] = 255
    for row, column in np.argwhere(counts).tolist():
        text, color = str(counts[row, column]), (255, 255, 255) if fractions[row, column] > 0.4 else (0, 0, 0)
        left = CELL_SIZE * column + (CELL_SIZE - _measure_text_width(text, COUNT_FONT_SCALE)) // 2
        cv2.putText(image, text, (left, CELL_SIZE * row + TEXT_BASELINE), FONT, COUNT_FONT_SCALE, color, 1, cv2.LINE_AA)
    return image


def save_confusion_image(result: CrossValidationResult, path: Path, *, overwrite: bool = False) -> None:
    """Write the confusion matrix of `result`. An existing file of another kind is replaced only with `overwrite`."""
    margin = max(_measure_text_width(text, LABEL_FONT_SCALE) for text in (*result.labels, CORNER_TEXT))
    margin += 2 * TEXT_PADDING
    corner = np.pad(_draw_labels([CORNER_TEXT], margin), [(margin - CELL_SIZE, 0), (0, 0), (0, 0)], constant_values=255)
    header = np.hstack([corner, np.rot90(_draw_labels([*result.labels, "no label"], margin))])
    body = np.hstack([_draw_labels(result.labels, margin), _draw_cells(result.confusion_matrix)])
    png = cv2.imencode(".png", np.vstack([header, body]))[1].tobytes()
    check_output(path, is_confusion_image, overwrite)
    write_bytes(path, png[:PNG_HEADER_LENGTH] + PNG_MARKER + png[PNG_HEADER_LENGTH:])
