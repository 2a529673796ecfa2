"""Exports an image of each confirmed handshape, in a directory for its label."""

import hashlib
import re
from collections.abc import Iterator
from os import fsencode
from pathlib import Path

import cv2

from handshape.annotation.annotation_set import AnnotationSet
from handshape.annotation.codings import CodedAnnotation
from handshape.annotation.csv_output import Row
from handshape.annotation.exports import ANNOTATION_COLUMNS, build_annotation_row, write_csv
from handshape.annotation.model import Annotation, Field
from handshape.annotation.track_features import TrackFeatures, crop_hand
from handshape.errors import HandshapeError
from handshape.media import Media
from handshape.storage.files import make_directory, write_bytes

CROP_SIZE = 224  # pixels
INDEX_FILE_NAME = "crops.csv"
RESERVED_WINDOWS_NAMES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.I)


def make_safe_file_name(text: str) -> str:
    """Return a name that is valid on every file system, and unique to `text` even where case is ignored."""
    slug = re.sub(r"[\W_]+", "-", text).strip("-")[:40]
    if re.fullmatch("[A-Z0-9]+", text) and slug == text and not RESERVED_WINDOWS_NAMES.fullmatch(text):
        return text
    return f"{slug or 'label'}_{hashlib.sha256(fsencode(text)).hexdigest()[:6]}"


class CropWriter:
    """Writes into `output_directory`, which must be new or empty."""

    def __init__(self, output_directory: Path) -> None:
        if output_directory.exists() and (not output_directory.is_dir() or any(output_directory.iterdir())):
            raise HandshapeError(f"{output_directory}: is not empty; crops go into a new or empty directory")
        self._directory = output_directory
        self._rows: list[Row] = []

    def write(self, file: AnnotationSet, media: Media, features: TrackFeatures) -> Iterator[CodedAnnotation]:
        """Yield each label once its image is written. One whose hand is not in view is skipped."""
        annotations = (
            Annotation(
                str(index),
                coding.side,
                coding.start,
                coding.end,
                field=coding.field,
                sign=None if coding.field is Field.SEGMENT else coding.sign,
            )
            for index, coding in enumerate(file.annotations)
        )
        for annotation, summary, image in features.iter_key_frames(annotations, media):
            coding = file.annotations[int(annotation.id)]
            relative_path = f"{make_safe_file_name(coding.label)}/{len(self._rows) + 1:06}.png"
            make_directory((path := self._directory / relative_path).parent)
            _, png = cv2.imencode(".png", cv2.cvtColor(crop_hand(image, summary.box, CROP_SIZE), cv2.COLOR_RGB2BGR))
            write_bytes(path, png.tobytes())
            self._rows.append((relative_path, summary.key_frame, *build_annotation_row(file, coding)))
            yield coding

    def finish(self) -> int:
        """Write the index, and return the number of images."""
        make_directory(self._directory)
        write_csv(self._directory / INDEX_FILE_NAME, [("picture", "frame", *ANNOTATION_COLUMNS), *self._rows])
        return len(self._rows)
