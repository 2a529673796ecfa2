import numpy as np
import pytest

from handshape import Box, Region
from handshape.networks.detector import CLASS_CHANNELS, FACE_CLASS, DetectionHeatmap
from handshape.tracking.detection import PARAMETERS, get_signer_view, get_sweep_views, select_views
from handshape.tracking.signer_selection import FaceTracker, FaceTracks, SignerTarget

BOUNDS, FACE = Region(0, 0, 1280, 720), Box(400, 200, 80)
SMALL_FACE = Box(1000, 200, 60)


def make_heatmaps(*faces):
    maps = np.zeros((3, 4, 36, 64), np.float32)
    maps[:, 0] = -9
    for x, y, size in faces:
        maps[CLASS_CHANNELS[FACE_CLASS], :, y // 20, x // 20] = 2, 0, 0, np.log(size / 20)
    return [DetectionHeatmap(maps, (0, 0), 20)]


def test_the_first_detection_covers_the_image_at_every_scale():
    views = select_views(0, BOUNDS, None, [], 0.85)
    assert {view.window for view in views} == {BOUNDS}
    assert [view.zoom * 960 for view in views] == pytest.approx(PARAMETERS.sweep_input_sizes)


def test_the_signing_space_is_used_unless_it_misses_a_hand():
    window, zoom = get_signer_view(BOUNDS, FACE, [Box(300, 400, 70)])
    assert (window, zoom * FACE.size) == (Region(160, 88, 480, 480), PARAMETERS.face_pixels)
    assert get_signer_view(BOUNDS, FACE, [Box(900, 400, 70)]).window == BOUNDS


def test_the_whole_image_is_swept_only_while_no_hand_is_tracked():
    def count_sweeps(hands):
        return sum(select_views(index, BOUNDS, FACE, hands, 1)[0].window == BOUNDS for index in range(1, 13))

    assert (count_sweeps([]), count_sweeps([Box(300, 400, 70)])) == (3, 0)


def test_the_input_of_a_long_strip_is_bounded():
    assert get_sweep_views(Region(0, 0, 20000, 2))[0].zoom * 20000 == pytest.approx(4 * 176)


def test_the_prominent_face_is_the_signer_and_the_other_a_bystander():
    (tracker := FaceTracker()).update(make_heatmaps(FACE, SMALL_FACE), 0, BOUNDS, [], None)
    assert tracker.faces.signer == pytest.approx(FACE)
    assert [face.x for face in tracker.faces.bystanders] == [SMALL_FACE.x]


def test_a_target_overrides_prominence_and_never_times_out():
    tracker = FaceTracker()
    for time, faces in enumerate([(FACE, SMALL_FACE), *[(FACE,)] * 5]):
        tracker.update(make_heatmaps(*faces), time, BOUNDS, [], SignerTarget(SMALL_FACE))
        assert tracker.faces.signer == pytest.approx(SMALL_FACE)


def test_an_undetected_face_is_kept_until_the_timeout():
    (tracker := FaceTracker()).update(make_heatmaps(FACE), 0, BOUNDS, [], None)
    tracker.update(make_heatmaps(), 1.9, BOUNDS, [], None)
    assert tracker.faces.signer == pytest.approx(FACE)
    tracker.update(make_heatmaps(), 2.1, BOUNDS, [], None)
    assert tracker.faces.signer is None


def test_a_hand_belongs_to_the_nearer_body():
    faces = FaceTracks(FACE, (SMALL_FACE,), 0.9)
    assert [faces.get_bystander_weight(Box(x, 350, 60)) for x in (450, 950)] == [0, 1]
