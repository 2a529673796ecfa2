"""The real training photos with their model-labelled landmarks, and backgrounds cropped from them."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from handshape.geometry import Box
from recipes.datasets.bodies import BodyLabels, make_body_labels, read_body_labels
from recipes.datasets.renders import BACKGROUND_CLASS, compute_bounding_box
from recipes.effort import select_evenly
from recipes.images import read_image
from recipes.render.handshapes import SHAPE_NAMES

UNKNOWN_SHAPE = -1
SHAPE_INDICES = {alias: index for index, name in enumerate(SHAPE_NAMES) for alias in name.split("/")} | {
    "none": BACKGROUND_CLASS
}
GESTURE_SHAPES = {
    "peace": "V", "peace_inverted": "V", "call": "Y", "ok": "F", "mute": "1", "one": "1",
    "four": "4", "palm": "5", "three": "W", "three2": "3", "two_up": "U", "two_up_inverted": "U",
    "like": "open A", "dislike": "open A", "rock": "horns", "stop": "open B", "stop_inverted": "open B",
    "no_gesture": "none",
}  # fmt: skip
WRONG_LANDMARKS = {f"photos/letters-lee/{name}" for name in ("W1", "R14", "E14", "O5")}
FACELESS_SETS = ("digits", "letters", "fingers-lebanese", "gestures-koceila")
BODY_SETS = ("bisindo", "fingers-subhi", "gestures-emre", "hagrid", "webcam")
CROWDED_SETS = ("webcam-verma",)
BONES = [[0, *range(first, first + 4)] for first in range(1, 21, 4)] + [[2, 5, 9, 13, 17]]
BACKGROUND_SIZE = 128
MIN_PHOTOS_PER_SET = 3


@dataclass(frozen=True)
class LabeledHand:
    """Landmarks (21, 2) in pixels, the apparent side, and an index into `SHAPE_NAMES` or `UNKNOWN_SHAPE`."""

    joints: np.ndarray
    is_right: bool
    shape: int


@dataclass(frozen=True)
class TrainingPhoto:
    """An RGB image from the photo set `source`. It may contain more hands than `hands` lists."""

    image: np.ndarray
    source: str
    hands: tuple[LabeledHand, ...]
    body: BodyLabels | None = None

    def is_hand_free(self, box: Box) -> bool:
        """Return whether `box` is far enough from all known and likely hands to be a negative."""
        hands = [Box(*compute_bounding_box(hand.joints)) for hand in self.hands]
        if self.body and self.body.is_only_person:
            unlabeled = [*self.body.uncertain_hands, *(hand for _, hand in self.body.unlabeled_hands)]
            return all(box.normalized_distance(hand) > 0.9 for hand in hands) and all(
                box.normalized_distance(hand) > 1.4 for hand in unlabeled
            )
        # An unlabelled hand is usually at rest, below the labelled one.
        return all(box.normalized_distance(hand) > 0.9 and box.y < hand.y + 1.2 * hand.size for hand in hands)

    @property
    def has_no_face(self) -> bool:
        return self.source.startswith(FACELESS_SETS)


def _read_rows(path: Path, delimiter: str = ",") -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


def _get_shape_index(label: str, joints: np.ndarray) -> int:
    """Return the class index of `label`. A V with the thumb between the fingers resembles a K, so it is unknown."""
    between, over_ring = (np.linalg.norm(joints[4] - joints[near].mean(0)) for near in ([5, 6, 9, 10], [14, 15, 18]))
    return UNKNOWN_SHAPE if label == "V" and between < 1.2 * over_ring else SHAPE_INDICES.get(label, UNKNOWN_SHAPE)


def _read_labels(train_directory: Path) -> dict[str, str]:
    """Return each photo's handshape label, which may be empty, by its name."""
    labels = {row[0]: row[4] for row in _read_rows(train_directory / "photos.csv")}
    for table in train_directory.glob("photos/hagrid-*/files.tsv"):
        for name, _, _, gesture in _read_rows(table, "\t"):
            labels[f"photos/{table.parent.name}/{name}"] = GESTURE_SHAPES.get(gesture, "")
    return labels


def _get_source(name: str) -> str:
    return name.split("/")[1]


def _read_landmarks(train_directory: Path, effort: float) -> dict[str, list[tuple[np.ndarray, bool]]]:
    """Return the hands (normalized landmarks (21, 2), is_right) by photo name, for a fraction `effort` of each set."""
    sets: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for name, side, *values in _read_rows(train_directory / "landmarks.csv")[1:]:
        if name.split("_")[0].removesuffix(".jpg") not in WRONG_LANDMARKS:
            sets[_get_source(name)][name].append((np.array(values, float).reshape(21, 3)[:, :2], side == "right"))
    return {
        name: photos[name]
        for photos in sets.values()
        for name in select_evenly(list(photos), effort, MIN_PHOTOS_PER_SET)
    }


def list_body_photos(train_directory: Path, effort: float) -> list[str]:
    """Return the names of the photos that `load_photos` loads and that may show a body."""
    return [name for name in _read_landmarks(train_directory, effort) if _get_source(name).startswith(BODY_SETS)]


def load_photos(train_directory: Path, work_directory: Path, effort: float = 1.0) -> list[TrainingPhoto]:
    """Load the fraction `effort` of each set's photos with landmarks. A photo's label applies to its topmost hand."""
    labels, bodies = _read_labels(train_directory), read_body_labels(work_directory / "bodies.npz")
    photos = []
    for name, landmarks in _read_landmarks(train_directory, effort).items():
        image, source = read_image(train_directory / name), _get_source(name)
        image_size = np.array(image.shape[1::-1])
        hands: list[LabeledHand] = []
        for points, is_right in sorted(landmarks, key=lambda hand: hand[0][:, 1].mean()):
            joints = points * image_size
            hands.append(
                LabeledHand(joints, is_right, UNKNOWN_SHAPE if hands else _get_shape_index(labels[name], joints))
            )
        boxes = [Box(*compute_bounding_box(hand.joints)) for hand in hands]
        body = make_body_labels(*bodies[name], image_size, boxes, source in CROWDED_SETS) if name in bodies else None
        photos.append(TrainingPhoto(image, source, tuple(hands), body))
    return photos


def _sample_patch(image: np.ndarray, min_fraction: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Sample a square of at least `min_fraction` of the shorter side; return it resized, and its (x, y, size)."""
    size = int(min(image.shape[:2]) * rng.uniform(min_fraction, 1))
    top, left = (rng.integers(extent - size + 1) for extent in image.shape[:2])
    square = image[top : top + size, left : left + size]
    patch = cv2.resize(square, (BACKGROUND_SIZE, BACKGROUND_SIZE), interpolation=cv2.INTER_AREA)
    return patch, np.array([left + size / 2, top + size / 2, size])


@dataclass(frozen=True)
class Backgrounds:
    """Hand-free images of `BACKGROUND_SIZE` pixels: scenes, faces, and crops of photos with people."""

    scenes: list[np.ndarray]
    faces: list[np.ndarray]
    with_people: list[np.ndarray]


def load_backgrounds(train_directory: Path, photos: list[TrainingPhoto], effort: float = 1.0) -> Backgrounds:
    """Crop backgrounds from `photos`, and from the fraction `effort` of the hand-free images."""

    def list_paths(pattern: str) -> list[Path]:
        return select_evenly(sorted(train_directory.glob(f"no-hands/{pattern}")), effort, MIN_PHOTOS_PER_SET)

    rng = np.random.default_rng(0)
    faces = [read_image(path) for path in list_paths("faces-*/*.jpg")]
    scenes = [read_image(path) for path in list_paths("[st]*/*.jpg")]
    for path in list_paths("panoramas/*.hdr"):
        radiance = np.asarray(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[100:-100, :, ::-1]
        scenes += [cv2.convertScaleAbs(np.sqrt(radiance / np.median(radiance)), alpha=130)] * 5
    with_people = []
    for photo in photos:
        if photo.source.startswith(("hagrid", "fingers", "letters-lee", "webcam-verma")):
            hands = compute_bounding_box(np.array([hand.joints for hand in photo.hands]))
            for _ in range(10):
                patch, (x, y, size) = _sample_patch(photo.image, 0.2, rng)
                is_outside = abs(hands[:, :2] - [x, y]).max(1) > size / 2 + 0.5 * hands[:, 2]
                if is_outside.all() and photo.is_hand_free(Box(x, y, size)):
                    with_people.append(patch)
    return Backgrounds(
        [_sample_patch(scene, 0.25, rng)[0] for scene in scenes for _ in range(20)],
        [_sample_patch(face, 0.6, rng)[0] for face in faces for _ in range(2)],
        with_people,
    )
