import numpy as np
import pytest
from PySide6.QtCore import QPointF

from handshape import Side
from handshape_app.gui.common.coefficient_plot import CoefficientPlot
from support.gui_driver import grab_pixels

AXIS_WIDTH = 90


@pytest.fixture
def plot(qapp, affsam_model):
    plot = CoefficientPlot(Side.RIGHT, 3, AXIS_WIDTH)
    plot.resize(AXIS_WIDTH + 200, 150)
    plot.set_model(affsam_model)
    plot.set_time_range(0, 10)
    yield plot
    plot.deleteLater()


def test_extreme_traces_stay_in_their_own_bands(plot):
    values = np.tile([-50.0, 50.0, -50.0], (11, 1))
    plot.set_data(np.arange(11.0), values, None, np.zeros(11, bool))
    first, second, third = plot.fit_curve.yData.reshape(3, -1)[:, :-1]
    assert first.min() > second.max() > second.min() - 1 > third.max()


def test_trace_is_drawn_at_its_value_and_occlusions_are_shaded(plot):
    times = np.arange(11.0)
    plot.set_data(times, np.full((11, 3), 2.0), None, (times >= 4) & (times <= 6))
    pixels = grab_pixels(plot).astype(int)
    blueness = pixels[:50, AXIS_WIDTH + 20, 2] - pixels[:50, AXIS_WIDTH + 20, 0]
    assert blueness.argmax() == pytest.approx(plot.view_box.mapViewToScene(QPointF(1, 2)).y(), abs=1)
    shaded = np.flatnonzero((pixels[40, AXIS_WIDTH + 2 :] != pixels[40, -1]).any(axis=1)) + 2
    assert (shaded.min(), shaded.max()) == pytest.approx((70, 130), abs=2)
