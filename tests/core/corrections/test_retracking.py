import numpy as np
import pytest

import handshape
from handshape import Correction, HandshapeError, Pin, Side, Status
from handshape.media.writer import write_video
from recipes.assets.reference_scene import SPELLING_POSITION, make_arm, make_pose
from recipes.render import poses
from recipes.render.motion import Keyframe
from support import scenes


@pytest.fixture(scope="module")
def track(tmp_path_factory):
    """The right hand is up in frames 0 to 15, down from 25 to 65, and up again from 75."""
    up, down = (
        make_pose(make_arm("L", SPELLING_POSITION)),
        make_pose(poses.sample_resting_arm(np.random.default_rng(0))),
    )
    clip = scenes.render_clip([Keyframe(up, 0, 0.75), Keyframe(down, 0.5, 2.0), Keyframe(up, 0.5, 0.75)], frame_rate=20)
    write_video(path := tmp_path_factory.mktemp("pins") / "twice.mp4", clip.frames)
    return handshape.track(path)


def test_a_pinned_side_holds_through_its_interval_and_no_further(track):
    corrected = handshape.pinned(track, Pin(82, Side.LEFT, track[82].right.hand.box))
    assert corrected[82].left.hand.box == track[82].right.hand.box
    assert np.all(corrected.left["status"][76:] != Status.ABSENT)
    assert np.all(corrected.right["status"][76:] == Status.ABSENT)
    np.testing.assert_array_equal(corrected.right["coefficients"][:40], track.right["coefficients"][:40])
    assert set(track.right["label"][76:]) == {"L"}


def test_a_hand_can_be_pinned_where_none_was_found_or_marked_absent(track):
    corrected = handshape.pinned(track, Pin(40, "left", (300, 200, 50)))
    corrected = handshape.pinned(corrected, Pin(5, "right"))
    assert corrected[40].left.hand.box == (300, 200, 50)
    assert [corrected[n].right.status for n in (5, 12)] == [Status.ABSENT, Status.TRACKED]


def test_earlier_pins_are_kept_unless_replaced(track):
    box = track[8].right.hand.box
    corrected = handshape.pinned(handshape.pinned(track, Pin(5, "right")), Pin(8, "right", box))
    assert corrected[5].right.hand is None
    undone = handshape.pinned(corrected, Pin(5, "right", box))
    assert (undone[5].right.hand.box, len(undone.pins)) == (box, 2)


def test_impossible_pins_are_refused(track):
    with pytest.raises(HandshapeError, match="has no frame 900"):
        handshape.pinned(track, Pin(900, "left"))
    with pytest.raises(HandshapeError, match="finite"):
        Pin(0, "left", (np.nan, 0, 10))
    with pytest.raises(HandshapeError, match="has no frame 900"):
        handshape.pinned(track, Pin(3, "left", last_frame=900))
    with pytest.raises(HandshapeError, match="last_frame 2 is before its frame 3"):
        Pin(3, "left", last_frame=2)
    with pytest.raises(HandshapeError, match="only for an absent hand"):
        Pin(3, "left", (5, 5, 10), last_frame=4)


def test_a_hand_is_absent_over_a_range_except_where_a_later_pin_places_it(track):
    corrected = handshape.pinned(track, Pin(3, "right", last_frame=10))
    assert np.flatnonzero(corrected.right["status"][:14] == Status.ABSENT).tolist() == list(range(3, 11))
    assert set(corrected.right["correction"][3:11]) == {Correction.PINNED}
    assert np.all(corrected.left["status"][:14] == Status.ABSENT)
    corrected = handshape.pinned(corrected, Pin(6, "right", track[6].right.hand.box))
    assert np.flatnonzero(corrected.right["status"][3:11] != Status.ABSENT).tolist() == [3]
