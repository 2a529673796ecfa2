"""The appearance network: a unit vector of a hand's texture and contacts, which the pose network takes as an input."""

import numpy as np

from handshape.geometry import Box, Side
from handshape.networks.crops import APPEARANCE_CROP_SCALE, APPEARANCE_CROP_SIZE, extract_crop, get_crop_to_image
from handshape.networks.session import OnnxNetwork


class AppearanceNetwork(OnnxNetwork):
    def embed(self, image: np.ndarray, box: Box, side: Side) -> np.ndarray:
        """Return the unit vector (1, 128) of the hand in `box`, which appears to be of `side`."""
        crop_to_image = get_crop_to_image(box, side is Side.LEFT, APPEARANCE_CROP_SIZE, APPEARANCE_CROP_SCALE)
        return self._run(extract_crop(image, crop_to_image, APPEARANCE_CROP_SIZE, APPEARANCE_CROP_SIZE))[0]
