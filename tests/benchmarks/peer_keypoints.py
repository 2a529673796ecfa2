# /// script
# requires-python = ">=3.11,<3.13"
# dependencies = ["mediapipe==0.10.21"]
# ///
"""Prints, as JSON, the keypoints of each hand that MediaPipe's full model is confident of in the given videos."""

import json
import sys

import cv2
import mediapipe as mp

MIN_CONFIDENCE = 0.9

for path in sys.argv[1:]:
    video, frame = cv2.VideoCapture(path), 0
    with mp.solutions.hands.Hands(model_complexity=1, min_tracking_confidence=MIN_CONFIDENCE) as hands:
        while (image := video.read()[1]) is not None:
            result = hands.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
            for landmarks, handedness in zip(
                result.multi_hand_landmarks or [], result.multi_handedness or [], strict=True
            ):
                if handedness.classification[0].score >= MIN_CONFIDENCE:
                    print(json.dumps([path, frame, [[point.x, point.y] for point in landmarks.landmark]]))
            frame += 1
