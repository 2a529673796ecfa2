"""Decides in which frames the detector runs."""

import math

import numpy as np

from handshape.config.tracking_parameters import TRACKING_PARAMETERS, DetectionPolicy
from handshape.geometry import Box, Side
from handshape.tracking.candidates import HandCandidate
from handshape.tracking.scene import THUMBNAIL_SIZE, Scene, count_changed_pixels

PARAMETERS = TRACKING_PARAMETERS.detection
LIVE_POLICY, OFFLINE_POLICY = TRACKING_PARAMETERS.live_policy, TRACKING_PARAMETERS.offline_policy


class DetectionScheduler:
    """Schedules the detector through one shot: after an uncertain frame, on motion, and at a minimum rate."""

    def __init__(self, policy: DetectionPolicy) -> None:
        self._policy = policy
        self._detection_time, self._detection_thumbnail = -math.inf, np.empty((0, 0), np.uint8)
        self._is_uncertain = False

    def _has_entry_motion(self, scene: Scene, predicted_boxes: dict[Side, Box]) -> bool:
        """Return whether the image has changed where a missing hand would enter: on its side of the other hand."""
        if len(predicted_boxes) == len(Side):
            return False
        columns = 0, THUMBNAIL_SIZE
        for side, (x, _, size) in predicted_boxes.items():
            edge = x + size if side is Side.RIGHT else x - size
            column = max(0, round((edge - scene.extent.left) * THUMBNAIL_SIZE / scene.extent.width))
            columns = (column, THUMBNAIL_SIZE) if side is Side.RIGHT else (0, column)
        count = count_changed_pixels(self._detection_thumbnail, scene.thumbnail, PARAMETERS.entry_levels, *columns)
        return count >= PARAMETERS.min_entry_pixels

    def should_detect(self, time: float, scene: Scene, predicted_boxes: dict[Side, Box]) -> bool:
        """Return whether the detector must run in the frame at `time`, and if so, record that it does."""
        is_due = (
            self._is_uncertain
            or time - self._detection_time >= PARAMETERS.max_interval_seconds
            or self._has_entry_motion(scene, predicted_boxes)
        )
        if is_due:
            self._detection_time, self._detection_thumbnail = time, scene.thumbnail
        return is_due

    def update(
        self,
        matches: dict[Side, HandCandidate],
        predicted_boxes: dict[Side, Box],
        candidates: dict[Side, list[HandCandidate]],
    ) -> None:
        """Record a frame's result. It is uncertain if a hand appeared or vanished, or fails the policy's limits."""
        policy, matched_ids = self._policy, {match.candidate_id for match in matches.values()}
        self._is_uncertain = (
            matches.keys() != predicted_boxes.keys()
            or any(
                candidate.score > policy.max_competing_score and candidate.candidate_id not in matched_ids
                for side_candidates in candidates.values()
                for candidate in side_candidates
            )
            or any(
                match.score < policy.min_score
                or match.segmentation.presence_logit < policy.min_presence_logit
                or match.box.box_distance(predicted_boxes[side]) > policy.max_prediction_error
                for side, match in matches.items()
            )
        )
