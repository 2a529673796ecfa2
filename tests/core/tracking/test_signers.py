from dataclasses import replace

import cv2
import numpy as np
import pytest

import handshape
from handshape import Box, FrameState, HandshapeError, HandState, Pin, Region, Settings, Side, Status
from handshape.corrections import revisions
from handshape.corrections.model import Corrections
from handshape.media.writer import write_video
from handshape.tracking import signers
from support import scenes
from support.scenes import get_labels

both_modes = pytest.mark.parametrize("mode", ["offline", "live"])


@pytest.fixture(scope="module")
def two_people():
    """A near signer on the image's left shows a right hand's L; a farther one shows a left hand's Y."""
    far = scenes.render_static_shape("Y").map_images(
        lambda image, _: np.pad(cv2.resize(image[:, ::-1], (280, 210)), [(90, 0), (0, 0), (0, 0)], "edge")
    )
    return scenes.render_static_shape("L").map_images(
        lambda image, index: np.hstack([image[:, :320], far.frames[index].picture])
    )


@pytest.fixture(scope="module")
def two_people_path(two_people, tmp_path_factory):
    write_video(path := tmp_path_factory.mktemp("signers") / "two.mp4", two_people.frames)
    return path


def get_label_sets(states):
    return [set(get_labels(states, side)) for side in Side]


@both_modes
def test_only_the_most_prominent_signer_is_tracked_by_default(two_people, mode):
    assert get_label_sets(two_people.track(mode)) == [{None}, {"L"}]


def test_a_region_selects_the_signer(two_people):
    states = two_people.track(settings=Settings(region=Region(320, 0, 280, 300)))
    assert get_label_sets(states) == [{"Y"}, {None}]
    assert states[0].left.hand.box.x > 450
    with pytest.raises(HandshapeError, match="600x300"):
        two_people.track(settings=Settings(region=Region(700, 0, 50, 50)))


@both_modes
def test_each_person_gets_their_own_hands(two_people, mode):
    results = list(signers.track_signer_frames(two_people.frames, mode))
    assert [list(states) for states in results] == [[1, 2]] * 30
    assert get_label_sets([states[1] for states in results]) == [{None}, {"L"}]
    assert get_label_sets([states[2] for states in results]) == [{"Y"}, {None}]


def test_numbers_survive_a_pause_and_an_absence(two_people):
    far_only = two_people.map_images(lambda image, _: np.where(np.arange(600)[:, None] < 320, np.uint8(128), image))
    frames = [*far_only.frames[:3], *(replace(frame, time=frame.time + 5) for frame in two_people.frames[3:6])]
    assert [(signer.number, signer.frame, signer.face.x > 320) for signer in signers.find_signers(frames)] == [
        (1, 0, True),
        (2, 3, False),
    ]
    assert get_labels(signers.track_signer(frames, 2)) == [None] * 3 + ["L"] * 3


def test_a_hand_without_a_face_belongs_to_signer_1():
    clip = scenes.render_static_shape("L")
    x, y, size = map(round, clip.boxes[Side.RIGHT][0])
    close_up = clip.map_images(lambda image, _: image[y - size : y + size, x - size : x + size * 2 // 3])
    assert [get_labels(states.values()) for states in signers.track_signer_frames(close_up.frames[:2])] == [["L"]] * 2


def test_a_hand_in_two_states_stays_with_the_nearer_signer(two_people):
    near = two_people.track("live")[0]
    far = FrameState(0, 0.0, replace(near.right, side=Side.LEFT), HandState(Side.RIGHT), Box(460, 150, 40))
    states = signers._remove_shared_hands({1: far, 2: near})
    assert (states[1].left.status, states[2].right.status) == (Status.ABSENT, Status.TRACKED)


def test_a_pin_keeps_to_its_signer(two_people_path):
    corrected = handshape.pinned(signers.track_signers(two_people_path)[2], Pin(10, "left", last_frame=12))
    assert get_labels(corrected, Side.LEFT) == ["Y"] * 10 + [None] * 3 + ["Y"] * 17
    assert set(get_labels(corrected)) == {None}


def test_all_signers_are_tracked_once_and_get_their_own_pins(two_people_path):
    media, reports = handshape.open_media(two_people_path), []
    corrections = Corrections().with_signer(2).with_pin(Pin(4, "left")).with_signer(1)
    for _ in range(2):
        tracks = revisions.load_signer_tracks(media, Settings(), corrections, lambda *counts: reports.append(counts))
        assert [len(track.pins) for track in tracks.values()] == [0, 1]
        assert (tracks[1][4].right.hand.label, tracks[2][4].left.hand) == ("L", None)
    assert reports == [(index, 30) for index in range(30)] + [(0, 1)]
