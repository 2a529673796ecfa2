"""Decodes the images of the training data."""

from pathlib import Path

import numpy as np

from handshape.media.photo import Photo


def read_image(path: Path) -> np.ndarray:
    """Return the image at `path` as uint8 RGB (H, W, 3)."""
    return next(Photo(path).frames()).picture
