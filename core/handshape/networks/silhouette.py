"""The silhouette network, which moves a hand's expected silhouette to the edges that the image shows."""

import numpy as np

from handshape.networks.crops import extract_crop
from handshape.networks.session import OnnxNetwork

FILE_NAME = "silhouette.onnx"
OVERSAMPLING = 2  # crop pixels for each pixel of the silhouette
MAX_PRIOR_DEPTH = 4.0  # silhouette pixels
CROP_TO_GRID = (
    np.array([[1, 0, (1 - OVERSAMPLING) / 2], [0, 1, (1 - OVERSAMPLING) / 2], [0, 0, OVERSAMPLING]]) / OVERSAMPLING
)


def encode_prior(depths: np.ndarray) -> np.ndarray:
    """Return the network's input (2, S, S) for the `depths` (2, S, S) inside the expected fingers and palm."""
    return (depths / np.float32(MAX_PRIOR_DEPTH)).clip(-1, 1)


class SilhouetteNetwork(OnnxNetwork):
    def segment(self, image: np.ndarray, grid_to_image: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """Return the logits (S, S) of the hand, hidden parts included, on the grid that `grid_to_image` (3, 3) maps.

        `depths` (2, S, S) are the grid pixels' depths inside the expected fingers and palm, negative outside.
        """
        size = OVERSAMPLING * depths.shape[1]
        crop = extract_crop(image, grid_to_image @ CROP_TO_GRID, size, size)
        return self._run(crop, prior=encode_prior(depths)[None])[0][0, 0]
