import math

import numpy as np

from handshape.geometry import Region
from handshape.networks.detector import CLASS_CHANNELS, FACE_CLASS, DetectionHeatmap
from handshape.tracking.signer_selection import FaceTracker

BOUNDS = Region(0, 0, 400, 200)


def make_heatmap(column_count, face_columns):
    maps = np.zeros((3, 4, 20, column_count), np.float32)
    maps[:, 0], maps[:, 3] = -6, math.log(4)
    maps[CLASS_CHANNELS[FACE_CLASS], 0, 4, face_columns] = 2
    return DetectionHeatmap(maps, (0.0, 0.0), 10.0)


def test_a_bystander_is_kept_while_out_of_the_detectors_view_and_dropped_once_seen_to_be_gone():
    tracker = FaceTracker()
    tracker.update([make_heatmap(40, [15, 35])], 0.0, BOUNDS, [], None)
    for time in range(1, 6):
        tracker.update([make_heatmap(25, [15])], time, BOUNDS, [], None)
    assert [face.x for face in tracker.faces.bystanders] == [350]
    for time in range(6, 9):
        tracker.update([make_heatmap(40, [15])], time, BOUNDS, [], None)
    assert tracker.faces.bystanders == ()
