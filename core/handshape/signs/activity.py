"""Decides in which frames each hand is raised for signing, as opposed to absent, at rest or paused."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from handshape.signs.frames import SignFrames, find_runs, to_slice


@dataclass(frozen=True)
class ActivityParameters:
    """Depths are y in face sizes below the face's centre."""

    max_signing_depth: float = 2.7  # the waist
    min_rest_depth: float = 1.6
    rest_margin: float = 0.3  # above a rest position
    min_signing_rise: float = 0.6  # from a rest position to the highest point of either hand
    rest_tolerance: float = 0.45  # between two depths that count as the same rest position
    max_still_speed: float = 0.6  # face sizes per second
    min_rest_seconds: float = 0.8
    min_certain_rest_seconds: float = 3.0
    shot_edge_seconds: float = 0.15
    rest_window_seconds: float = 10.0  # on either side of a rest
    max_hold_seconds: float = 1.3  # after which a motionless hand is pausing
    max_hold_displacement: float = 0.06  # face sizes in `hold_step_seconds`
    max_hold_shape_distance: float = 0.25  # cosine distance in `hold_step_seconds`
    hold_step_seconds: float = 0.2
    max_idle_extent: float = 0.25  # face sizes
    min_idle_seconds: float = 1.5


ACTIVITY_PARAMETERS = ActivityParameters()


def _find_depth_limits(frames: SignFrames, shot: range, parameters: ActivityParameters) -> np.ndarray:
    """Return the depth (m, 2) below which each hand is at rest, in the frames of `shot`.

    A rest position is one in which a hand is still, far below the signing and near the lowest point that the hand
    reaches. The hand stays there for long, or is there at both ends of the shot. In a clip that is trimmed to its
    stroke, a passive hand meets those conditions too, so the other hand must come down as well.
    """
    window = to_slice(shot)
    present, depths = frames.present[window], frames.positions[window, :, 1]
    is_still = present & (np.linalg.norm(frames.velocities[window], axis=-1) < parameters.max_still_speed)
    top_depths = np.where(present, depths, np.inf).min(1)
    radius, edge = map(frames.count_frames, (parameters.rest_window_seconds, parameters.shot_edge_seconds))
    limits = np.full(present.shape, parameters.max_signing_depth)
    for hand in range(2):
        for run in find_runs(is_still[:, hand] & (depths[:, hand] > parameters.min_rest_depth)):
            nearby = slice(max(run.start - radius, 0), run.stop + radius)
            depth = depths[to_slice(run), hand].mean()
            is_down = ~present[nearby] | (depths[nearby] > depth - parameters.rest_tolerance)
            is_at_edge = run.start < edge or run.stop > len(shot) - edge
            duration = len(run) / frames.frame_rate
            is_lasting = duration >= parameters.min_rest_seconds or (is_at_edge and is_down[[0, -1], hand].all())
            is_other_resting = (is_down & (is_still[nearby] | ~present[nearby]))[:, 1 - hand].sum() >= edge
            is_shared = (
                duration >= parameters.min_certain_rest_seconds or is_other_resting or is_down[[0, -1], 1 - hand].all()
            )
            is_lowest = depths[nearby, hand].max() - depth < parameters.rest_tolerance
            if (
                is_lasting
                and is_shared
                and is_lowest
                and depth - top_depths[nearby].min() > parameters.min_signing_rise
            ):
                limits[nearby, hand] = np.minimum(limits[nearby, hand], depth - parameters.rest_margin)
    return limits


def _find_pauses(frames: SignFrames, raised: np.ndarray, parameters: ActivityParameters) -> np.ndarray:
    """Return a mask (n,) of the frames before which no `raised` hand has moved or changed shape for a long time."""
    step, hold_length = map(frames.count_frames, (parameters.hold_step_seconds, parameters.max_hold_seconds))
    previous = np.maximum(np.arange(len(frames)) - step, 0)
    has_moved = (
        np.linalg.norm(frames.positions - frames.positions[previous], axis=-1) > parameters.max_hold_displacement
    )
    is_static = raised.any(1) & ~(raised & has_moved).any(1)
    paused = np.zeros(len(frames), bool)
    for run in find_runs(is_static):
        if len(run) > hold_length:
            window = to_slice(run)
            current, earlier = frames.get_descriptors(window), frames.get_descriptors(previous[window])
            distances = ((current - earlier) ** 2).sum(-1) / 2
            has_changed = (raised[window] & (distances > parameters.max_hold_shape_distance)).any(1)
            for hold in find_runs(~ndimage.binary_opening(has_changed), offset=run.start):
                paused[hold.start + hold_length : hold.stop] = True
    return paused


def _find_idle_hands(frames: SignFrames, raised: np.ndarray, parameters: ActivityParameters) -> np.ndarray:
    """Return a mask (n, 2) of the hands that never move, while the other is raised for only part of that time.

    Such a hand is propping up the chin, for example, or is a false detection.
    """
    idle = np.zeros_like(raised)
    for hand in range(2):
        for run in find_runs(frames.present[:, hand]):
            window = to_slice(run)
            if (
                frames.get_duration(run) >= parameters.min_idle_seconds
                and np.linalg.norm(np.ptp(frames.positions[window, hand], axis=0)) < parameters.max_idle_extent
            ):
                other_positions = frames.positions[window, 1 - hand][raised[window, 1 - hand]]
                idle[window, hand] = (
                    0 < len(other_positions) < len(run)
                    and np.linalg.norm(np.ptp(other_positions, axis=0)) > 3 * parameters.max_idle_extent
                )
    return idle


def find_active_hands(frames: SignFrames, parameters: ActivityParameters = ACTIVITY_PARAMETERS) -> np.ndarray:
    """Return a mask (n, 2) of the hands that are in the signing space and not pausing."""
    limits = np.concatenate([_find_depth_limits(frames, shot, parameters) for shot in frames.shots])
    raised = frames.present & (frames.positions[..., 1] < limits)
    raised &= ~_find_idle_hands(frames, raised, parameters)
    return raised & ~_find_pauses(frames, raised, parameters)[:, None]
