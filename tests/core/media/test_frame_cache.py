"""Counts the frames that are decoded while the user waits, on a mock video with long groups of pictures."""

import numpy as np
import pytest

from handshape.media.frame import DecodedFrame
from handshape.media.frame_cache import FrameCache

KEYFRAME_INTERVAL, BYTES_PER_FRAME = 250, 1920 * 1080 * 3 // 2
DECODES_PER_STEP = 5  # 8 ms a frame, under a key that repeats 25 times a second


class MockVideo:
    times = np.arange(1000) / 30

    def __init__(self):
        self.decode_count = 0

    def find_earliest_start(self, index):
        keyframe = max(index - 1, 0) // KEYFRAME_INTERVAL * KEYFRAME_INTERVAL
        return keyframe + 1 if keyframe else 0

    def iter_decoded(self, start):
        for index in range(max(self.find_earliest_start(start) - 1, 0), len(self.times)):
            self.decode_count += 1
            yield DecodedFrame(index, BYTES_PER_FRAME, lambda index=index: index) if index >= start else None


def count_blocking_decodes(cache, video, first_index, step_count, idle_step_count=0):
    """Seek, wait, and step backward. Return the decode count of the seek, and the largest of any step."""
    counts = []
    for index in (first_index,) * (1 + idle_step_count) + tuple(range(first_index - 1, first_index - step_count, -1)):
        count_before = video.decode_count
        assert cache.get_frame(index) == index
        counts.append(video.decode_count - count_before)
        for _ in range(DECODES_PER_STEP):
            cache.prefetch(backwards=True)
    return counts[0], max(counts[1:])


@pytest.mark.parametrize("first_index", [810, 870, 940, 999])
def test_stepping_backward_after_a_seek_never_waits_for_the_decoder(first_index):
    cache = FrameCache(video := MockVideo())
    cache.get_frame(0)
    seek_count, step_count = count_blocking_decodes(cache, video, first_index, 600)
    assert (seek_count, step_count) == (first_index % KEYFRAME_INTERVAL + 1, 0)


def test_previous_group_of_pictures_is_prefetched_after_a_seek_to_a_keyframe():
    cache = FrameCache(video := MockVideo())
    assert count_blocking_decodes(cache, video, 752, 600, idle_step_count=50) == (3, 0)
