"""Applies a pin: tracks the interval around it again, and leaves the rest of the track unchanged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import islice

import cv2
import numpy as np

from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.errors import HandshapeError
from handshape.geometry import Box, Side
from handshape.media import Frame, Media, open_media
from handshape.networks.crops import extract_crop, get_crop_to_image
from handshape.results.pin import Pin
from handshape.results.state import Correction, FrameState
from handshape.results.track import Track, find_changes, states_to_records
from handshape.tracking.candidates import CandidateGenerator
from handshape.tracking.pipeline import OfflineStages
from handshape.tracking.scheduling import OFFLINE_POLICY
from handshape.tracking.signer_selection import FaceTracks, SignerTarget
from handshape.tracking.tracker import HandTracker

PARAMETERS = TRACKING_PARAMETERS.pins
TEMPLATE_SIZE = 32  # pixels


def _follow_hand(track: Track, pin: Pin, box: Box, frames: Iterator[Frame]) -> Iterator[Pin]:
    """Yield a pin on the hand at `box` in each of `frames`, while it is unambiguously the same hand."""
    settings = track.settings
    for frame in frames:
        bounds = settings.get_bounds(*frame.picture.shape[:2])
        generator = CandidateGenerator(frame.picture, bounds, [], FaceTracks(), settings.models.segmenter)
        candidate = generator.evaluate_box(box, settings.to_image_side(pin.side))
        nearby_count = sum(
            _are_close(state.hand.box, candidate.box) for state in track[frame.index].states if state.hand
        )
        if (
            nearby_count > 1
            or candidate.segmentation.presence_logit < 0
            or candidate.edge_distance < 0
            or candidate.box.box_distance(box) > PARAMETERS.max_step_box_distance
            or _is_out_of_range(track, pin, frame)
        ):
            return
        box = candidate.box
        yield Pin(frame.index, pin.side, box)


def _follow_touching_hand(
    track: Track, pin: Pin, template: np.ndarray, box: Box, frames: Iterator[Frame]
) -> Iterator[Pin]:
    """Yield a pin on the hand at `box` in each of `frames`, while its pixels match `template`.

    The segmenter cannot follow one of two touching hands, because it often takes them for one.
    """
    for frame in frames:
        window = _extract_patch(frame.picture, box, 2 * TEMPLATE_SIZE)
        _, correlation, _, (column, row) = cv2.minMaxLoc(cv2.matchTemplate(window, template, cv2.TM_CCOEFF_NORMED))
        if correlation < PARAMETERS.min_template_correlation or _is_out_of_range(track, pin, frame):
            return
        offset_x, offset_y = ((value / TEMPLATE_SIZE - 0.5) * box.size for value in (column, row))
        box = Box(box.x + offset_x, box.y + offset_y, box.size)
        yield Pin(frame.index, pin.side, box)


def _extract_patch(image: np.ndarray, box: Box, size: int) -> np.ndarray:
    """Return the `size` pixels square around `box`, at the scale at which the box is `TEMPLATE_SIZE` wide."""
    return extract_crop(image, get_crop_to_image(box, False, size, size / TEMPLATE_SIZE), size, size)


def _is_out_of_range(track: Track, pin: Pin, frame: Frame) -> bool:
    return abs(frame.time - track.times[pin.frame]) > PARAMETERS.max_propagation_seconds


def _find_touching_pin(pins: Iterable[Pin], pin: Pin) -> Pin | None:
    """Return the pin on the other hand in the same frame, if the two hands touch."""
    for other in pins:
        if other.frame == pin.frame and other.side is not pin.side and other.box and pin.box:
            return other if other.box.normalized_distance(pin.box) < PARAMETERS.touching_distance else None
    return None


def _are_close(first: Box | None, second: Box | None) -> bool:
    return bool(first and second and first.normalized_distance(second) < PARAMETERS.min_isolation_distance)


def _propagate_pin(track: Track, media: Media, pin: Pin) -> list[Pin]:
    """Return the pins that `pin` implies in the adjacent frames, up to the nearest pins that contradict them."""
    if pin.box is None:
        return []
    implied_pins = []
    for frames in (media.iter_frames_before(pin.frame), islice(media.frames(pin.frame), 1, len(track) - pin.frame)):
        if _find_touching_pin(track.pins, pin):
            template = _extract_patch(next(iter(media.frames(pin.frame))).picture, pin.box, TEMPLATE_SIZE)
            followed_pins = _follow_touching_hand(track, pin, template, pin.box, frames)
        else:
            followed_pins = _follow_hand(track, pin, pin.box, frames)
        for implied in followed_pins:
            if any(
                implied.frame in other.frames and (other.side is pin.side or _are_close(other.box, implied.box))
                for other in track.pins
            ):
                break
            implied_pins.append(implied)
    return implied_pins


def _retrack(track: Track, media: Media, interval: range, pins: Iterable[Pin]) -> Iterator[FrameState]:
    """Yield the states in `interval` of the person in `track`, subject to `pins`, of which later ones prevail."""
    settings = track.settings
    boxes: dict[int, dict[Side, Box | None]] = defaultdict(dict)
    for pin in pins:
        for index in range(max(pin.frame, interval.start), min(pin.frames.stop, interval.stop)):
            boxes[index][settings.to_image_side(pin.side)] = pin.box
    tracker, stages = HandTracker(settings, OFFLINE_POLICY), OfflineStages(settings)
    has_faces = not np.isnan(track.faces).all()
    for frame in islice(media.frames(interval.start), len(interval)):
        state, frame_boxes = track[frame.index], boxes[frame.index]
        if has_faces and state.face is None and not any(hand_state.hand for hand_state in state.states):
            # The person is out of view, so any hand that is not pinned would be someone else's.
            frame_boxes = dict.fromkeys(Side) | frame_boxes
        yield from stages.push(frame, tracker.step(frame, frame_boxes, state.face and SignerTarget(state.face)))
    yield from stages.flush()


def pinned(track: Track, pin: Pin) -> Track:
    """Return a new track that satisfies `pin`, and the earlier pins except where it overrides them."""
    for index in (pin.frame, pin.frames[-1]):
        if not 0 <= index < len(track):
            raise HandshapeError(f"{track.path}: has no frame {index}, only 0 to {len(track) - 1}")
    media, times = open_media(track.path), track.times
    if not np.array_equal(media.times[: len(track)], times):
        raise HandshapeError(f"{track.path}: has changed since it was tracked")
    earlier_pins = [earlier for earlier in track.pins if not pin.replaces(earlier)]
    track = replace(track, pins=(*earlier_pins, pin))
    implied_pins = _propagate_pin(track, media, pin)
    pinned_times = times[[pin.frame, pin.frames[-1], *(implied.frame for implied in implied_pins)]]
    margin, reach = PARAMETERS.margin_seconds, PARAMETERS.max_propagation_seconds
    start, stop = times.searchsorted([pinned_times.min() - margin, pinned_times.max() + margin]).tolist()

    # The interval's ends are held as they were, so that it joins the rest of the track.
    end_pins = [
        Pin(index, state.side, state.hand.box if state.hand else None)
        for index in (start, stop - 1)
        if 0 < index < len(track) - 1
        for state in track[index].states
    ]
    earlier_implied_pins = [
        implied
        for earlier in earlier_pins
        if times[start] - reach <= times[earlier.frame] <= times[stop - 1] + reach
        for implied in _propagate_pin(track, media, earlier)
    ]
    states = _retrack(track, media, range(start, stop), [*end_pins, *earlier_implied_pins, *implied_pins, *track.pins])
    hands = track.hands.copy()
    hands[start:stop] = states_to_records(states, track.settings)
    marks = hands["correction"]
    marks[:] = track.hands["correction"]
    marks[start:stop][find_changes(track.hands[start:stop], hands[start:stop])] = Correction.RETRACKED
    for applied in track.pins:
        marks[applied.frame : applied.frames.stop, list(Side).index(applied.side)] = Correction.PINNED
    return replace(track, hands=hands)


def apply_pins(track: Track, pins: Iterable[Pin]) -> Track:
    """Return `track` with each of `pins` applied in order."""
    return reduce(pinned, pins, track)
