from dataclasses import replace
from itertools import islice

import pytest

import handshape
from handshape import open_media
from handshape.media.writer import write_video
from handshape_resources import DEMO_CLIP_PATH

SIGN_FRAMES = 335, 495


@pytest.fixture(scope="session")
def signs_track(tmp_path_factory):
    """The track of the demo's two-handed signs: PLAY (Y), MEET (1) and FINISH (5)."""
    path, media = tmp_path_factory.mktemp("signs") / "signs.mp4", open_media(DEMO_CLIP_PATH)
    frames = islice(media.frames(), *SIGN_FRAMES)
    write_video(path, (replace(frame, index=index, time=media.times[index]) for index, frame in enumerate(frames)))
    return handshape.track(path)
