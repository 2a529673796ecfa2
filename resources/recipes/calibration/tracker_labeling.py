# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["mediapipe==0.10.21"]
# ///
"""Model-labels hand boxes in the training videos: `uv run --script tracker_labeling.py TRAIN OUT.npz EFFORT`.

MediaPipe Holistic gives a hand's landmarks or, where it misses a blurred or occluded hand, its position in the body
pose. The script runs in its own environment, because MediaPipe's requirements conflict with ours.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np

CLIPS_PER_SIGNER = 32  # of PopSign, with a preference for two-handed signs
CLIP_FRAME_STEP, SPARSE_FRAME_STEP = 3, 18
POSE_HAND_POINTS = ([15, 17, 19], [16, 18, 20])  # the wrist and two knuckles of the left and right hand
POSE_SHOULDERS = [11, 12]
HAND_TO_SHOULDER_WIDTH = 0.48


def list_videos(train_directory: Path) -> Iterator[tuple[str, bool]]:
    """Yield each video's relative path, and whether its frames are consecutive."""
    with (train_directory / "video" / "popsign" / "clips.csv").open(newline="", encoding="utf-8") as file:
        clips = list(csv.DictReader(file))
    random = np.random.default_rng(0)
    for signer in sorted({clip["signer"] for clip in clips}):
        own = [clip for clip in clips if clip["signer"] == signer]
        weights = np.array([4.0 if "ymmetrical" in clip["sign_type"] else 1.0 for clip in own])
        for index in random.choice(len(own), CLIPS_PER_SIGNER, replace=False, p=weights / weights.sum()):
            yield f"video/popsign/{own[index]['file']}", True
    for path in sorted(train_directory.glob("video/isl-csltr/*.mp4")):
        yield path.relative_to(train_directory).as_posix(), False


def label_image(holistic: mediapipe.solutions.holistic.Holistic, image: np.ndarray) -> list[list[float]] | None:
    """Return x, y, size, visibility and whether landmarks were found, for the left and the right hand."""
    result = holistic.process(image)
    if not result.pose_landmarks:
        return None
    extent = np.array(image.shape[1::-1])
    pose = np.array([(point.x, point.y, point.visibility) for point in result.pose_landmarks.landmark])
    default_size = HAND_TO_SHOULDER_WIDTH * np.linalg.norm(np.subtract(*pose[POSE_SHOULDERS, :2] * extent))
    hands = []
    for landmarks, indices in zip(
        (result.left_hand_landmarks, result.right_hand_landmarks), POSE_HAND_POINTS, strict=True
    ):
        if landmarks:
            points = np.array([(point.x, point.y) for point in landmarks.landmark]) * extent
            hands.append([*(points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0).max(), 1, 1])
        else:
            hands.append([*pose[indices[1:], :2].mean(0) * extent, default_size, pose[indices, 2].mean(), 0])
    return hands


def main(train_directory: Path, output_path: Path, effort: float) -> None:
    """Label the fraction `effort` of the videos, and at least one."""
    videos = list(list_videos(train_directory))
    names, frame_indices, hands = [], [], []
    for name, is_consecutive in videos[: max(1, round(effort * len(videos)))]:
        capture, step = (
            cv2.VideoCapture(str(train_directory / name)),
            CLIP_FRAME_STEP if is_consecutive else SPARSE_FRAME_STEP,
        )
        with mediapipe.solutions.holistic.Holistic(not is_consecutive, smooth_landmarks=False) as holistic:
            index = -1
            while capture.grab():
                index += 1
                if index % step == 0 and (labels := label_image(holistic, capture.retrieve()[1][..., ::-1].copy())):
                    names.append(name)
                    frame_indices.append(index)
                    hands.append(labels)
    np.savez_compressed(output_path, names=names, frames=frame_indices, hands=hands)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
