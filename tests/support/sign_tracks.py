"""Synthetic tracks of signs, from keyframes in face sizes. x points to the hand's own side, and y down."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from handshape import Box, FrameState, Hand, HandState, Reason, Settings, Side, Track
from handshape.classification.scores import LabelScore
from handshape.results.track import states_to_arrays

SETTINGS = Settings(shapes="all")
FACE = Box(320, 120, 100)
# An upright open hand with its palm to the camera, in hand sizes; x points to its own side.
KEYPOINTS = np.array([(0, 0.5, 0), *((x, y, 0) for x in (-0.3, -0.15, 0, 0.1, 0.2) for y in (0, -0.2, -0.35, -0.5))])
REST = (0.7, 3.2, "5")


class SignScript(NamedTuple):
    """Each hand's keyframes (x, y, handshape), evenly spaced over a stroke of `seconds`."""

    dominant: list
    nondominant: list | None = None
    seconds: float = 0.8


TAP_CHIN = SignScript([(0.1, 0.5, "W/6"), (0.2, 0.7, "W/6"), (0.1, 0.5, "W/6"), (0.2, 0.7, "W/6"), (0.1, 0.5, "W/6")])
SWEEP = SignScript([(0.3, 1.4, "Y"), (0.3, 1.4, "Y"), (1.3, 1.4, "Y"), (1.3, 1.4, "Y")])
CLOSE = SignScript([(1.1, 1.0, "5"), (1.1, 1.0, "5"), (1.1, 1.2, "S"), (1.1, 1.2, "S")])
SEPARATE = SignScript(*[[(0.4, 1.3, "L"), (0.4, 1.3, "L"), (1.2, 1.3, "L"), (1.2, 1.3, "L")]] * 2)
TAP_PALM = SignScript([(0.1, y, "V/2") for y in (1.1, 1.5, 1.1, 1.5)], [(0.0, 1.75, "open B")] * 2)
SCRIPTS = {"TAP-CHIN": TAP_CHIN, "SWEEP": SWEEP, "CLOSE": CLOSE, "SEPARATE": SEPARATE, "TAP-PALM": TAP_PALM}


def get_prototype(label):
    dictionary = SETTINGS.models.dictionary
    mean = dictionary.descriptors[dictionary.labels == label].mean(0)
    return mean / np.linalg.norm(mean)


def _make_keyframes(items, role, rest, transition_seconds):
    """Return one hand's keyframes (time, x, y, handshape), and each sign's start and end time."""
    keyframes, intervals, time = [], [], -transition_seconds
    for item in items:
        time += transition_seconds
        is_sign = isinstance(item, SignScript)
        poses, seconds = (item[role] or [rest] * 2, item.seconds) if is_sign else ([rest] * 2, item)
        keyframes += [
            (time + offset, *pose) for offset, pose in zip(np.linspace(0, seconds, len(poses)), poses, strict=True)
        ]
        intervals += [(time, time + seconds)] * is_sign
        time += seconds
    return keyframes, intervals


def make_states(items, dominant=Side.RIGHT, frame_rate=30, face=FACE, rest=REST, transition_seconds=0.3, seed=0):
    """Return the states of `items`, which are scripts and seconds of rest, and each sign's start and end time.

    A hand below 3 face sizes is out of view.
    """
    rng, hands = np.random.default_rng(seed), {}
    coefficients = np.zeros(len(SETTINGS.affsam.standard_deviations))
    for role, side in enumerate((dominant, dominant.other)):
        keyframes, intervals = _make_keyframes(items, role, rest, transition_seconds)
        key_times, xs, ys, labels = zip(*keyframes, strict=True)
        times = np.arange(round(key_times[-1] * frame_rate)) / frame_rate
        prototypes, hands[side] = {label: get_prototype(label) for label in set(labels)}, []
        for time in times:
            x, y = np.interp(time, key_times, xs), np.interp(time, key_times, ys)
            descriptor = prototypes[labels[abs(np.array(key_times) - time).argmin()]]
            descriptor = descriptor + rng.normal(0, 0.02, len(descriptor))
            x_sign = 1 if side is Side.LEFT else -1
            box = Box(face.x + x_sign * x * face.size, face.y + y * face.size, 0.75 * face.size)
            guesses = (LabelScore("", 1),)
            hand = Hand(box, np.eye(3), coefficients, 0, "", guesses, descriptor / np.linalg.norm(descriptor), 1.0)
            hand = replace(hand, keypoints=(KEYPOINTS * [x_sign, 1, 1] * box.size + [box.x, box.y, 0]).astype("f4"))
            hands[side].append(HandState(side, Reason.CLEAR, hand) if y < 3 else HandState(side))
    pairs = zip(times.tolist(), hands[Side.LEFT], hands[Side.RIGHT], strict=True)
    return [FrameState(index, *pair, face) for index, pair in enumerate(pairs)], intervals


def states_to_track(states, path=Path("signs.mp4")):
    hands, faces, shot_starts = states_to_arrays(states, SETTINGS)
    return Track(path, np.array([state.time for state in states]), hands, SETTINGS, (), faces, shot_starts)


def make_track(items, **options):
    return states_to_track(make_states(items, **options)[0])


def make_isolated_track(script, **options):
    return make_track([0.5, script, 0.5], **options)
