"""The networks' preprocessing and output decoding."""

import numpy as np
import pytest

from handshape import Box, Side
from handshape.networks.detector import CLASS_CHANNELS, FACE_CLASS, DetectionHeatmap
from handshape.networks.preprocessing import CONTRAST_FLOOR, QUANTIZATION_SCALE, QUANTIZATION_ZERO_POINT, space_to_depth


@pytest.mark.parametrize("contrast", [1, 40, 256])
def test_space_to_depth_standardizes_and_pads(contrast):
    image = np.random.default_rng(0).integers(contrast, size=(6, 10, 3), dtype=np.uint8)
    centred = image - image.mean()
    levels = (
        np.pad(QUANTIZATION_SCALE * centred / (abs(centred).mean() + CONTRAST_FLOOR), ((1, 1), (1, 1), (0, 0)))
        + QUANTIZATION_ZERO_POINT
    )
    np.testing.assert_allclose(
        space_to_depth(image), levels.reshape(4, 2, 6, 6).swapaxes(1, 2).reshape(1, 4, 6, 12), atol=0.51
    )


def test_a_heatmap_has_one_peak_per_maximum_and_no_score_outside():
    maps = np.zeros((3, 4, 5, 6), np.float32)
    maps[:, 0] = -9
    maps[CLASS_CHANNELS[Side.LEFT], :, 0, 5] = 0, 0.5, -0.25, np.log(3)
    maps[CLASS_CHANNELS[Side.LEFT], 0, 1, 4] = -1
    heatmap = DetectionHeatmap(maps, (10, 20), 4)
    ((score, box),) = heatmap.find_peaks(Side.LEFT, 0.2)
    assert (score, *box) == pytest.approx((0.5, 32, 19, 12))
    assert heatmap.find_peaks(Side.RIGHT, 0.2) == heatmap.find_peaks(FACE_CLASS, 0.2) == []
    assert [heatmap.get_score(Box(x, 19, 12), Side.LEFT) for x in (32, 40, -40)] == pytest.approx([0.5, 0, 0])
