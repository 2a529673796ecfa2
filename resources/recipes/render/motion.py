"""Keyframe animation with minimum-jerk transitions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from recipes.render import poses
from recipes.render.poses import ArmPose, BodyPose


@dataclass(frozen=True)
class Keyframe:
    """A pose, the duration of the transition to it, and the duration for which it is held."""

    pose: BodyPose
    transition_seconds: float
    hold_seconds: float


def _interpolate_arm(first: ArmPose, second: ArmPose, fraction: float) -> ArmPose:
    """Interpolate two arms. The handshape label is empty during a transition between different handshapes."""
    rotation_vector = Rotation.from_matrix(second.palm_rotation @ first.palm_rotation.T).as_rotvec()
    palm = Rotation.from_rotvec(fraction * rotation_vector).as_matrix() @ first.palm_rotation
    elbow, wrist, angles = (
        a + fraction * (b - a)
        for a, b in ((first.elbow, second.elbow), (first.wrist, second.wrist), (first.angles, second.angles))
    )
    return ArmPose(elbow, wrist, palm, angles, second.shape if fraction == 1 or first.shape == second.shape else "")


def animate(keyframes: Sequence[Keyframe], rate: float, sway: float = 0.03) -> Iterator[tuple[float, BodyPose]]:
    """Yield each frame's time in seconds and pose, at `rate` Hz. The hands oscillate by `sway` decimetres."""
    end_times = np.cumsum([keyframe.transition_seconds + keyframe.hold_seconds for keyframe in keyframes])
    for time in np.arange(0, end_times[-1] - 1e-9, 1 / rate).tolist():
        index = int(np.searchsorted(end_times, time, "right"))
        keyframe, previous = keyframes[index], keyframes[max(index - 1, 0)].pose
        phase = (
            min(1.0, (time - end_times[index] + keyframe.hold_seconds) / keyframe.transition_seconds + 1)
            if keyframe.transition_seconds
            else 1.0
        )
        fraction = phase**3 * (10 - 15 * phase + 6 * phase**2)
        drift = sway * np.sin(time * np.array([[3.1, 4.3, 2.3], [3.7, 2.9, 4.1]]))
        yield time, BodyPose(
            _interpolate_arm(previous.right, keyframe.pose.right, fraction).translate(drift[0]),
            _interpolate_arm(previous.left, keyframe.pose.left, fraction).translate(drift[1]),
            previous.head + fraction * (keyframe.pose.head - previous.head),
        )  # fmt: skip


def sample_signing_keyframes(sign_count: int, rng: np.random.Generator) -> list[Keyframe]:
    """Sample about two signs per second, as in conversation: each is a transition and up to three strokes."""
    keyframes = []
    for _ in range(sign_count):
        pose = poses.sample_pose(rng, spelling_probability=0.2)
        keyframes.append(Keyframe(pose, rng.uniform(0.17, 0.4), rng.exponential(0.08)))
        stroke = rng.normal(0, rng.choice([0.25, 0.7]), 3) * [1, 1, 0.3]
        for repeat in range(rng.integers(0, 4)):
            right = pose.right.translate(stroke * (1 - repeat % 2))
            if rng.random() < 0.3:
                angles, shape = poses.sample_handshape(rng, 0.7)
                right = replace(right, angles=angles, shape=shape)
            keyframes.append(Keyframe(replace(pose, right=right), rng.uniform(0.09, 0.22), rng.exponential(0.04)))
    return keyframes
