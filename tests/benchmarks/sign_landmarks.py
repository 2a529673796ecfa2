"""Saves MediaPipe's hand landmarks for `sign_accuracy.py`. Run it with a Python that has mediapipe 0.10.21.

    python tests/benchmarks/sign_landmarks.py REQUESTS.json

Each request is [video, first frame, stop frame, output]. The output is (frames, 2, 21, 3) in pixels: the hands in
MediaPipe's order, and NaN for a missing one. Existing outputs are kept.
"""

import json
import sys
from pathlib import Path

import cv2
import mediapipe as mp
import numpy as np


def detect_landmarks(video, start, stop):
    capture, landmarks = cv2.VideoCapture(video), np.full((stop - start, 2, 21, 3), np.nan, np.float32)
    with mp.solutions.hands.Hands(max_num_hands=2, model_complexity=1) as hands:
        for index in range(stop):
            if capture.grab() and index >= start:
                image = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB)
                height, width, _ = image.shape
                for slot, hand in enumerate((hands.process(image).multi_hand_landmarks or [])[:2]):
                    points = np.array([(point.x, point.y, point.z) for point in hand.landmark])
                    landmarks[index - start, slot] = points * [width, height, width]
    return landmarks


if __name__ == "__main__":
    for video, start, stop, output in json.loads(Path(sys.argv[1]).read_text()):
        if not Path(output).exists():
            np.save(output, detect_landmarks(video, start, stop))
