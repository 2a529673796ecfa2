from pathlib import Path
from types import SimpleNamespace

import numpy as np

from handshape import Box, Settings
from handshape.geometry import Side
from handshape.networks.embedder import DESCRIPTOR_SIZE
from handshape.results.state import FrameState, Hand, HandState, Reason
from handshape.results.track import Track


def test_keypoints_faces_and_shot_starts_survive_saving(tmp_path):
    settings, keypoints = Settings(), np.arange(63, dtype=np.float32).reshape(21, 3)
    coefficients = np.zeros(len(settings.affsam.standard_deviations))
    hand = Hand(Box(1, 2, 3), np.eye(3), coefficients, 0.0, "", (), np.zeros(DESCRIPTOR_SIZE), 1.0, keypoints)
    left, right = HandState(Side.LEFT), HandState(Side.RIGHT, Reason.CLEAR, hand)
    states = [FrameState(0, 0.0, left, right), FrameState(1, 0.1, left, right, Box(4, 5, 6), starts_shot=True)]
    media = SimpleNamespace(path=Path("video.mp4"), times=np.array([0.0, 0.1]))
    Track.from_states(media, iter(states), settings).save(tmp_path / "track.npz")

    track = Track.load(tmp_path / "track.npz", media.path, settings)
    assert [(state.face, state.starts_shot) for state in track] == [(None, False), (Box(4, 5, 6), True)]
    assert np.array_equal(track[1].right.hand.keypoints, keypoints)
    assert np.isnan(track.left["keypoints"]).all()
