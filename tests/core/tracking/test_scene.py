import cv2
import numpy as np
import pytest

from handshape import Box, Frame, Region
from handshape.tracking.scene import SceneAnalyzer, find_content_region


def make_texture(seed=0):
    return cv2.resize(np.random.default_rng(seed).integers(40, 255, (6, 8, 3), np.uint8), (320, 240))


@pytest.mark.parametrize(("top", "left"), [(60, 0), (0, 90), (500, 40)])
def test_black_bars_are_excluded(top, left):
    image = np.pad(make_texture(), [(top, top), (left, left), (0, 0)], constant_values=3)
    assert find_content_region(image) == Region(left, top, 320, 240)


def test_a_subtitle_does_not_hide_its_bar():
    image = np.pad(make_texture(), [(80, 80), (0, 0), (0, 0)])
    cv2.putText(image, "subtitle", (90, 370), 0, 0.8, (255, 255, 255), 2)
    assert find_content_region(image) == Region(0, 80, 320, 240)


def test_a_black_backdrop_is_no_bar():
    image = np.zeros((480, 640, 3), np.uint8)
    assert find_content_region(image) is None
    cv2.ellipse(image, (320, 480), (130, 300), 0, 0, 360, (90, 120, 200), cv2.FILLED)
    assert find_content_region(image) is None


def test_a_shot_starts_at_a_cut_a_pause_or_an_earlier_time_but_not_when_the_light_changes():
    first, second = make_texture(0), make_texture(1)
    images, times = [first, first // 2, second, second, second, second], [0, 0.1, 0.2, 0.3, 2, 1]
    scenes = map(SceneAnalyzer().analyze, map(Frame, images, range(6), times))
    assert [scene.starts_shot for scene in scenes] == [True, False, True, False, True, True]


def test_an_object_that_stops_is_foreground_without_motion():
    analyzer, image, box = SceneAnalyzer(), make_texture(), Box(100, 100, 40)
    analyzer.analyze(Frame(image.copy(), 0, 0))
    image[80:120, 80:120] = 0
    arriving, resting = (analyzer.analyze(Frame(image, index, index / 10)) for index in (1, 2))
    assert (arriving.measure_motion(box), resting.measure_motion(box)) == ((1, 1), (0, 1))
    assert arriving.measure_motion(Box(250, 100, 40)) == arriving.measure_motion(Box(-90, 100, 40)) == (0, 0)
