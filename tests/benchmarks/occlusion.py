"""The label-retention test: photos of real hands are composited, one at a time, over each held letter.

The occluders are the Massey photos, whose black background gives an exact mask. Each is mirrored to be the signer's
other hand, and matched in scale and colour to the hand that it occludes. It slides in after a third of the hold, until
it hides about 40% of that hand. Frames are scored if 30 to 50% is hidden.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from handshape import Box, Frame, Settings, Side, open_media, track_frames

MAX_HOLD_SECONDS, MIN_HOLD_FRAMES = 1.6, 9
SLIDE_SECONDS = 0.25
MAX_HOLD_DISTANCE = 0.3  # box distance from the hand's median box


class OccludedClip(NamedTuple):
    """A hold's frames behind one occluder, and the indices of those that are scored."""

    frames: list[Frame]
    scored_indices: list[int]


class OcclusionTrial(NamedTuple):
    """A hold without an occluder and behind each one, with the side and the handshape of the holding hand."""

    clear_frames: list[Frame]
    occluded_clips: list[OccludedClip]
    side: Side
    shape: str


def _find_hold(frames, settings):
    """Return the longest run of frames with the raised hand near its median box, its side, and its boxes by frame."""
    raised = {}
    for state in track_frames(frames, "offline", settings):
        if present := [hand_state for hand_state in state.states if hand_state.hand]:
            raised[state.frame] = min(present, key=lambda hand_state: hand_state.hand.box.y)
    side = max(Side, key=[hand_state.side for hand_state in raised.values()].count)
    boxes = {index: hand_state.hand.box for index, hand_state in raised.items() if hand_state.side is side}
    highest = sorted(boxes.values(), key=lambda box: box.y)[: len(boxes) // 2 + 1]
    median_box = Box(*np.median(highest, axis=0))
    indices = np.array([index for index, box in boxes.items() if box.box_distance(median_box) < MAX_HOLD_DISTANCE])
    run = max(np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1), key=len)
    return [frames[index] for index in run if frames[index].time - frames[run[0]].time < MAX_HOLD_SECONDS], side, boxes


def _segment_hand(frame, box, side, settings):
    result = settings.models.segmenter.segment(frame.picture, box, side)
    return cv2.warpAffine(result.amodal_mask, result.crop_to_image[:2], frame.picture.shape[1::-1]) > 0.5


def _load_occluder(path, skin_color):
    """Return a photo's hand as RGB with the mean `skin_color`, its mask, and the mask's centroid."""
    image = next(open_media(path).frames()).picture
    mask = cv2.erode((image.max(2) > 35).astype(np.float32), np.ones((3, 3), np.uint8))
    tinted = (image * (skin_color / image[mask > 0].mean(0))).clip(0, 255).astype(np.float32)
    return tinted, mask, np.argwhere(mask).mean(0)[::-1]


def _composite_occluder(frames, side, boxes, hand_masks, photo_path, rng):
    start = len(frames) // 3
    image, mask, centroid = _load_occluder(photo_path, frames[start].picture[hand_masks[start]].mean(0))
    scale = np.sqrt(1.1 * hand_masks[start].sum() / mask.sum())
    if scale < 0.7:  # anti-aliasing
        image, mask = (cv2.GaussianBlur(layer, (0, 0), 0.4 / scale) for layer in (image, mask))
    linear = scale * np.diag([-1.0 if side is Side.RIGHT else 1.0, 1.0])
    angle = rng.uniform(0, 2 * np.pi)
    direction = np.array([np.cos(angle), np.sin(angle)])

    def warp_layer(layer, box, distance):
        position = np.array(box[:2]) + distance * box.size * direction
        matrix = np.column_stack([linear, position - linear @ centroid])
        return cv2.warpAffine(layer, matrix, frames[0].picture.shape[1::-1])

    distances = np.linspace(0, 1.2, 25)
    start_box = boxes[frames[start].index]
    fractions = np.array([warp_layer(mask, start_box, distance)[hand_masks[start]].mean() for distance in distances])
    final_distance = distances[np.abs(fractions - 0.4).argmin()]
    occluded_frames, scored_indices = frames[:start], []
    for index, frame in enumerate(frames[start:], start):
        distance = np.interp(frame.time - frames[start].time, [0, SLIDE_SECONDS], [1.3, final_distance])
        alpha, color = (warp_layer(layer, boxes[frame.index], distance) for layer in (mask, image))
        composite = cv2.blendLinear(cv2.convertScaleAbs(color), frame.picture, alpha, 1 - alpha)
        occluded_frames.append(replace(frame, picture=composite))
        if 0.3 <= alpha[hand_masks[index]].mean() <= 0.5:
            scored_indices.append(index)
    return OccludedClip(occluded_frames, scored_indices)


def make_trial(clip_path, shape, photo_paths, rng):
    """Return the `OcclusionTrial` of a clip, or None if its hold has fewer than `MIN_HOLD_FRAMES`."""
    settings = Settings()
    frames, side, boxes = _find_hold(list(open_media(clip_path).frames()), settings)
    if len(frames) < MIN_HOLD_FRAMES:
        return None
    hand_masks = [_segment_hand(frame, boxes[frame.index], side, settings) for frame in frames]
    clips = [_composite_occluder(frames, side, boxes, hand_masks, path, rng) for path in photo_paths]
    return OcclusionTrial(frames, clips, side, shape)


def compute_label_retention(trial, mode, settings):
    """Return, for each scored frame that is classified correctly without the occluder, whether it still is with it."""

    def find_correct_frames(frames):
        hands = (getattr(state, trial.side).hand for state in track_frames(frames, mode, settings))
        return [hand is not None and trial.shape in hand.label.split("/") for hand in hands]

    is_correct_when_clear, retained = find_correct_frames(trial.clear_frames), []
    for clip in trial.occluded_clips:
        is_correct = find_correct_frames(clip.frames)
        retained += [is_correct[index] for index in clip.scored_indices if is_correct_when_clear[index]]
    return retained
