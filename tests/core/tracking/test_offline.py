from hypothesis import given
from hypothesis import strategies as st

from handshape.tracking.offline import get_fitting_order


def test_fitting_runs_from_inside_unoccluded_runs_to_the_middle_of_occlusions():
    order = list(get_fitting_order([flag == "c" for flag in "ccc....ccc"], is_continuation=False))
    assert order == [(1, None), (2, 1), (3, 2), (4, 3), (0, 1), (8, None), (9, 8), (7, 8), (6, 7), (5, 6)]


@given(st.lists(st.booleans(), min_size=1, max_size=30), st.booleans())
def test_every_frame_is_fitted_once_from_a_neighbour_already_fitted(is_visible, is_continuation):
    fitted = [-1] if is_continuation else []
    for frame, source in get_fitting_order(is_visible, is_continuation):
        assert source is None or (source in fitted and abs(source - frame) == 1)
        fitted.append(frame)
    assert sorted(fitted) == list(range(-is_continuation, len(is_visible)))


def test_a_long_unoccluded_run_is_fitted_backwards_only_at_its_start():
    order = get_fitting_order([True] * 100, is_continuation=False)
    assert [index for index, source in order if source == index + 1] == [2, 1, 0]
