import threading
from itertools import count

import pytest

import handshape
from handshape import MediaError, Settings
from handshape.prefetching import prefetch
from handshape.results.track import find_changes, states_to_records
from handshape.tracking import parallel
from support import scenes


def get_prefetch_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("prefetch")]


@pytest.mark.parametrize("mode", ["offline", "live"])
def test_threads_give_identical_states(mode):
    frames, settings = scenes.render_crossing_hands().frames, Settings()
    expected = states_to_records(handshape.track_frames(frames, mode, settings), settings)
    records = states_to_records(parallel.track_frames_in_threads(frames, mode, settings), settings)
    assert records.shape == expected.shape
    assert not find_changes(expected, records).any()


def test_a_decoding_error_reaches_the_caller_after_the_earlier_states():
    def iter_frames():
        yield from scenes.render_static_shape("L").frames[:3]
        raise MediaError("damaged")

    states = parallel.track_frames_in_threads(iter_frames(), "live", Settings())
    assert [next(states).frame for _ in range(3)] == [0, 1, 2]
    with pytest.raises(MediaError, match="damaged"):
        next(states)
    assert not get_prefetch_threads()


def test_prefetching_is_bounded_and_stops_when_closed():
    source = count()
    items = prefetch(source, 4)
    assert [next(items), next(items)] == [0, 1]
    items.close()
    assert next(source) <= 2 + 4
    assert not get_prefetch_threads()
