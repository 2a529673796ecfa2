# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["mediapipe==0.10.21"]
# ///
"""Copies MediaPipe's hand landmark networks, and labels bodies: `run_mediapipe.py TRAIN WORK < PHOTO_NAMES`.

MediaPipe Pose gives 33 landmarks and a mask for each photo's main person. They locate the face, the elbows and
unlabelled hands, and thus the regions that are valid negatives. The script has its own environment because MediaPipe's
requirements conflict with ours.
"""

import shutil
import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np

MASK_SIZE = 192


def copy_landmark_networks(work_directory: Path) -> None:
    for variant in ("full", "lite"):
        path = Path(mediapipe.__file__).parent / f"modules/hand_landmark/hand_landmark_{variant}.tflite"
        shutil.copyfile(path, work_directory / path.name)


def label_bodies(train_directory: Path, photo_names: list[str], output_path: Path) -> None:
    names, landmarks, masks = [], [], []
    with mediapipe.solutions.pose.Pose(static_image_mode=True, enable_segmentation=True) as pose:
        for name in photo_names:
            result = pose.process(cv2.imread(str(train_directory / name), cv2.IMREAD_COLOR_RGB))
            if result.pose_landmarks:
                mask = cv2.resize(result.segmentation_mask, (MASK_SIZE, MASK_SIZE))
                names.append(name)
                landmarks.append([(point.x, point.y, point.visibility) for point in result.pose_landmarks.landmark])
                masks.append(cv2.convertScaleAbs(mask, alpha=255))
    np.savez_compressed(output_path, names=names, landmarks=landmarks, masks=masks)


if __name__ == "__main__":
    train_directory, work_directory = map(Path, sys.argv[1:])
    copy_landmark_networks(work_directory)
    label_bodies(train_directory, sys.stdin.read().splitlines(), work_directory / "bodies.npz")
