"""The tracker's training sequences: real clips and photos with MediaPipe's model labels, and rendered signing."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from handshape.geometry import Box, Region, Side
from handshape.media import Frame, open_media
from recipes.assets.reference_scene import make_arm, make_pose
from recipes.datasets.distractors import draw_distractors
from recipes.datasets.renders import compute_bounding_box, load_signer_assets
from recipes.images import read_image
from recipes.render.handshapes import SHAPE_NAMES
from recipes.render.motion import Keyframe, animate, sample_signing_keyframes
from recipes.render.scene import Camera, pose_signer, render_signer, sample_lighting
from recipes.render.signer import sample_signer

PHOTO_COUNT, HAND_FREE_COUNT, RENDER_COUNT = 700, 260, 10
MAX_PHOTOS_PER_SET = 400  # in the pool that is sampled from
MULTI_PERSON_SET = "webcam-verma"
MIN_POSE_VISIBILITY = 0.8
MAX_POSITIVE_DISTANCE, MIN_NEGATIVE_DISTANCE, MIN_UNCERTAIN_NEGATIVE_DISTANCE = 0.6, 0.9, 1.5  # hand sizes
RENDER_HEIGHT, RENDER_WIDTH, RENDER_RATE, MAX_RENDER_FRAMES = 240, 320, 25, 45


class HandLabel(NamedTuple):
    """A hand's `box`. If it is not `is_certain`, the hand is near there, and may be invisible or out of view."""

    box: Box
    is_certain: bool


FrameLabels = dict[Side, HandLabel]
"""The labels of one frame. A side is missing if nothing is known about it."""
OUT_OF_VIEW = HandLabel(Box(-1e6, -1e6, 1), is_certain=False)


class LabeledSequence(NamedTuple):
    """Consecutive `frames`, or one photo, with `labels` by frame index for some of them."""

    frames: list[Frame]
    labels: dict[int, FrameLabels]


def label_candidate(box: Box, side: Side, labels: FrameLabels) -> bool | None:
    """Return whether `box` is the hand of `side`, or None if `labels` do not decide it."""
    if side not in labels:
        # A hand that MediaPipe missed in a photo is usually an idle one, below the labelled hand.
        other = labels[side.other].box
        return False if box.y < other.y + 0.3 * other.size else None
    expected, is_certain = labels[side]
    distance = box.normalized_distance(expected)
    if is_certain and distance < MAX_POSITIVE_DISTANCE:
        return True
    return False if distance > (MIN_NEGATIVE_DISTANCE if is_certain else MIN_UNCERTAIN_NEGATIVE_DISTANCE) else None


def _blur_hands(sequence: LabeledSequence, exposure_frames: float) -> LabeledSequence:
    """Smear each hand of a clip along its labelled velocity, as a shutter open for `exposure_frames` would."""
    images = [frame.picture.copy() for frame in sequence.frames]
    for side in Side:
        if len(indices := [index for index in sorted(sequence.labels) if side in sequence.labels[index]]) < 2:
            continue
        boxes = np.array([sequence.labels[index][side].box for index in indices])
        motion = np.column_stack([boxes, exposure_frames * np.gradient(boxes[:, :2], indices, axis=0)])
        for frame, image in zip(sequence.frames, images, strict=True):
            x, y, size, step_x, step_y = (np.interp(frame.index, indices, column) for column in motion.T)
            left, top, radius = max(int(x - size), 0), max(int(y - size), 0), int(max(abs(step_x), abs(step_y)) / 2)
            patch = image[top : max(int(y + size), 0), left : max(int(x + size), 0)]
            if patch.size and 0 < radius < size:
                kernel = np.zeros((2 * radius + 1,) * 2, np.float32)
                ends = [(radius + int(sign * step_x / 2), radius + int(sign * step_y / 2)) for sign in (-1, 1)]
                cv2.line(kernel, ends[0], ends[1], (1,))
                rows, columns = np.indices(patch.shape[:2], np.float32)
                weights = np.clip(3 - 3 * np.hypot(columns + left - x, rows + top - y) / size, 0, 1).astype(np.float32)
                patch[:] = cv2.blendLinear(cv2.filter2D(patch, -1, kernel / kernel.sum()), patch, weights, 1 - weights)
    frames = [replace(frame, picture=image) for frame, image in zip(sequence.frames, images, strict=True)]
    return LabeledSequence(frames, sequence.labels)


def resize_and_mirror(sequence: LabeledSequence, scale: float, is_mirrored: bool) -> LabeledSequence:
    height, width, _ = sequence.frames[0].picture.shape
    size, frames = (round(width * scale), round(height * scale)), []
    for frame in sequence.frames:
        image = cv2.resize(frame.picture, size)
        frames.append(replace(frame, picture=cv2.flip(image, 1) if is_mirrored else image))
    labels = {
        index: {
            side.other if is_mirrored else side: HandLabel(
                Box(scale * (width - 1 - x if is_mirrored else x), scale * y, scale * box_size), is_certain
            )
            for side, ((x, y, box_size), is_certain) in frame_labels.items()
        }
        for index, frame_labels in sequence.labels.items()
    }
    return LabeledSequence(frames, labels)


def augment_sequence(sequence: LabeledSequence, rng: np.random.Generator) -> LabeledSequence:
    """Randomly downscale, mirror, blur and re-expose a sequence, and draw static logos beside the signer.

    The networks were trained on some of this data, so it must be degraded to give them realistic outputs.
    """
    scale = min(1.0, rng.uniform(180, 420) / len(sequence.frames[0].picture))
    frames, labels = _blur_hands(resize_and_mirror(sequence, scale, rng.random() < 0.5), rng.uniform(0, 2))
    size = np.array(frames[0].picture.shape[1::-1])
    logo_size = size.min() // 3
    left, top = rng.integers(size - logo_size)
    logo_box = Box(left + logo_size / 2, top + logo_size / 2, logo_size)
    hand_boxes = [label.box for frame_labels in labels.values() for label in frame_labels.values()]
    has_logo = abs(logo_box.x / size[0] - 0.5) > 0.22 and all(
        logo_box.normalized_distance(box) > 1 for box in hand_boxes
    )
    gain, logo_seed = rng.choice([1, rng.uniform(0.35, 0.8), rng.uniform(1.2, 2)]), rng.integers(2**32)
    for frame in frames:
        cv2.convertScaleAbs(frame.picture, frame.picture, gain)
        if has_logo:
            patch = frame.picture[top : top + logo_size, left : left + logo_size]
            draw_distractors(patch, 4, np.random.default_rng(logo_seed))
    return LabeledSequence(frames, labels)


def _make_still(image: np.ndarray, labels: FrameLabels) -> LabeledSequence:
    return LabeledSequence([Frame(image, 0, 0.0)], {0: labels})


def _sample_paths(paths: list, count: float, rng: np.random.Generator) -> list:
    return [paths[index] for index in rng.permutation(len(paths))[: max(1, round(count))]]


def _iter_video_sequences(
    train_directory: Path, labels_path: Path, effort: float, rng: np.random.Generator
) -> Iterator[LabeledSequence]:
    """Yield the PopSign clips and the ISL-CSLTR frames in the file that `tracker_labeling.py` writes."""
    rows: dict[str, dict[int, list]] = defaultdict(dict)
    with np.load(labels_path) as arrays:
        for name, index, hands in zip(*(arrays[key].tolist() for key in ("names", "frames", "hands")), strict=True):
            rows[name][index] = hands
    for name in _sample_paths(sorted(rows), effort * len(rows), rng):
        is_clip = "popsign" in name
        frames = [
            frame for frame in open_media(train_directory / name).frames() if is_clip or frame.index in rows[name]
        ]
        bounds = Region(0, 0, *frames[0].picture.shape[1::-1])
        labels = {
            index: {
                side: HandLabel(
                    Box(*box), bounds.edge_distance(Box(*box)) > 0 and (found or visibility > MIN_POSE_VISIBILITY)
                )
                for side, (*box, visibility, found) in zip(Side, hands, strict=True)
            }
            for index, hands in rows[name].items()
        }
        if is_clip:
            yield LabeledSequence(frames[:: 1 if rng.random() < 0.7 else 3], labels)
        else:
            yield from (_make_still(frame.picture, labels[frame.index]) for frame in frames)


def _iter_photo_sequences(train_directory: Path, effort: float, rng: np.random.Generator) -> Iterator[LabeledSequence]:
    """Yield photos of one person's hands, then images of faces and rooms without hands."""
    sets: dict[str, dict[str, dict[Side, np.ndarray]]] = defaultdict(lambda: defaultdict(dict))
    with (train_directory / "landmarks.csv").open(newline="", encoding="utf-8") as file:
        for name, side, *values in list(csv.reader(file))[1:]:
            sets[name.split("/")[1]][name][Side(side)] = np.array(values, float).reshape(21, 3)[:, :2]
    sets.pop(MULTI_PERSON_SET, None)
    pool = [photo for photos in sets.values() for photo in _sample_paths(list(photos.items()), MAX_PHOTOS_PER_SET, rng)]
    for name, hands in _sample_paths(pool, effort * PHOTO_COUNT, rng):
        image = read_image(train_directory / name)
        boxes = {side: compute_bounding_box(joints * image.shape[1::-1]).tolist() for side, joints in hands.items()}
        yield _make_still(image, {side: HandLabel(Box(*box), is_certain=True) for side, box in boxes.items()})
    for path in _sample_paths(sorted(train_directory.glob("no-hands/*/*.jpg")), effort * HAND_FREE_COUNT, rng):
        image = read_image(path)
        if path.parent.name.startswith("faces"):
            margin = len(image) // 2
            image = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
        yield _make_still(image, dict.fromkeys(Side, OUT_OF_VIEW))


def _sample_crossing_keyframes(rng: np.random.Generator) -> list[Keyframe]:
    """Sample a movement in which one hand passes in front of the other."""
    shapes, depths = rng.choice(SHAPE_NAMES, 2).tolist(), rng.permutation([3.3, 2.5]).tolist()
    heights = rng.uniform(3, 4.5) + rng.normal(0, 0.2, 2)
    apart, crossed = (
        make_pose(*(make_arm(shape, (x, y, z)) for shape, y, z in zip(shapes, heights, depths, strict=True)))
        for x in (rng.uniform(-2, -1.3), rng.uniform(-0.2, 1))
    )
    return [Keyframe(apart, 0, 0.2), Keyframe(crossed, rng.uniform(0.4, 0.8), 0.3), Keyframe(apart, 0.5, 0.1)]


def _iter_rendered_sequences(
    train_directory: Path, effort: float, rng: np.random.Generator
) -> Iterator[LabeledSequence]:
    """Yield rendered signing and crossing hands in real rooms. Hidden hands are labelled exactly."""
    assets, rooms = load_signer_assets(train_directory), sorted(train_directory.glob("no-hands/scenes-*/*.jpg"))
    camera = Camera(np.eye(3), np.array([0, 5, 1.5]), 16, 8, RENDER_HEIGHT, RENDER_WIDTH)
    bounds = Region(0, 0, RENDER_WIDTH, RENDER_HEIGHT)
    for number in range(round(effort * RENDER_COUNT)):
        signer, lighting = sample_signer(assets, rng), sample_lighting(rng)
        room = cv2.resize(read_image(rooms[rng.integers(len(rooms))]), bounds[2:]) / np.float32(255)
        keyframes = _sample_crossing_keyframes(rng) if number % 3 else sample_signing_keyframes(3, rng)
        sequence = LabeledSequence([], {})
        for index, (time, pose) in zip(range(MAX_RENDER_FRAMES), animate(keyframes, RENDER_RATE), strict=False):
            posed = pose_signer(signer, pose)
            layer = render_signer(posed, camera, lighting).image
            image = cv2.convertScaleAbs(layer[..., :3] + (1 - layer[..., 3:]) * room, alpha=255)
            sequence.frames.append(Frame(cv2.GaussianBlur(image, (3, 3), 0.6), index, time))
            boxes = (Box(*box) for box in compute_bounding_box(camera.project(posed.joints)[..., :2]).tolist())
            sequence.labels[index] = {
                side: HandLabel(box, bounds.edge_distance(box) > 0)
                for side, box in zip((Side.RIGHT, Side.LEFT), boxes, strict=True)
            }
        yield sequence


def iter_training_sequences(train_directory: Path, labels_path: Path, effort: float) -> Iterator[LabeledSequence]:
    """Yield the augmented sequences. `effort` is the fraction of them to read."""
    rng = np.random.default_rng(0)
    for sequences in (
        _iter_video_sequences(train_directory, labels_path, effort, rng),
        _iter_photo_sequences(train_directory, effort, rng),
        _iter_rendered_sequences(train_directory, effort, rng),
    ):
        yield from (augment_sequence(sequence, rng) for sequence in sequences)
