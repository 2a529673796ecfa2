"""Short rendered clips with ground-truth hand boxes."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from handshape import Box, Frame, Side, track_frames
from recipes.assets.reference_scene import SPELLING_POSITION, make_arm, make_pose, make_reference_signer, render_frames
from recipes.datasets.renders import compute_bounding_box
from recipes.render.motion import Keyframe

HEIGHT, WIDTH = 300, 400


@dataclass(frozen=True)
class RenderedClip:
    frames: list[Frame]
    boxes: dict[Side, list[Box]]

    def map_images(self, transform):
        """Return the clip with each image replaced by `transform(image, frame_index)`."""
        return replace(
            self,
            frames=[
                replace(frame, picture=np.ascontiguousarray(transform(frame.picture, frame.index)))
                for frame in self.frames
            ],
        )

    def track(self, mode="offline", settings=None):
        return list(track_frames(self.frames, mode, settings))

    def compute_errors(self, states, side):
        """Return each frame's position error in hand sizes, or infinity where no hand is reported."""
        hands = (getattr(state, side).hand for state in states)
        return np.array(
            [
                hand.box.normalized_distance(expected) if hand else np.inf
                for hand, expected in zip(hands, self.boxes[side], strict=True)
            ]
        )


def render_clip(keyframes, frame_rate=30, darkness=0.55):
    frames, _, joints = zip(
        *render_frames(make_reference_signer(darkness), keyframes, frame_rate, HEIGHT, WIDTH), strict=True
    )
    right, left = (
        [Box(*box) for box in hand] for hand in compute_bounding_box(np.array(joints)).transpose(1, 0, 2).tolist()
    )
    return RenderedClip(list(frames), {Side.RIGHT: right, Side.LEFT: left})


def get_labels(states, side=Side.RIGHT):
    return [hand.label if (hand := getattr(state, side).hand) else None for state in states]


@cache
def render_static_shape(shape, seconds=1.0, darkness=0.55):
    return render_clip([Keyframe(make_pose(make_arm(shape, SPELLING_POSITION)), 0, seconds)], darkness=darkness)


@cache
def render_hand_over_face(darkness=0.55):
    ends = [make_pose(make_arm("V/2", (x, 5.9, 2.6))) for x in (-1.9, 1.2)]
    return render_clip([Keyframe(ends[0], 0, 0.2), Keyframe(ends[1], 1.0, 0.2)], darkness=darkness)


@cache
def render_crossing_hands(rate=30):
    """Render a right B that crosses in front of a left Y and returns."""
    apart, crossed = (make_pose(make_arm("B", (x, 3.9, 3.3)), make_arm("Y", (x, 4.1, 2.5))) for x in (-1.6, 0.9))
    return render_clip([Keyframe(apart, 0, 0.4), Keyframe(crossed, 0.8, 0.3), Keyframe(apart, 0.8, 0.4)], rate)
