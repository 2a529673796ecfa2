"""Finds the people in view by their faces, and gives each a stable number."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from handshape.config.settings import Settings
from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Box, Region
from handshape.media.frame import Frame
from handshape.tracking.detection import DetectionView, get_sweep_views
from handshape.tracking.scene import SceneAnalyzer
from handshape.tracking.signer_selection import find_faces, is_probably_hand
from handshape.tracking.tracker import get_content_bounds

PARAMETERS = TRACKING_PARAMETERS.faces


class Signer(NamedTuple):
    """The person with this `number`, whose `face` was first detected in the frame with index `frame`."""

    number: int
    frame: int
    face: Box


@dataclass
class _FaceTrack:
    """A face in view. `number` is None until its running `mean_score` confirms it."""

    face: Box
    mean_score: float
    detection_time: float
    number: int | None = None


class SignerRegistry:
    """Numbers the people of one source from 1, in order of appearance and from left to right.

    Faces are not recognized. After a cut or an absence, a person takes the number of the nearest one who left.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._scene_analyzer = settings, SceneAnalyzer()
        self._tracks: list[_FaceTrack] = []
        self._last_faces: dict[int, Box] = {}
        self._detection_time, self._detection_count = -math.inf, 0

    def step(self, frame: Frame) -> dict[int, Box]:
        """Return the face of each person in view in the next frame, by number."""
        scene = self._scene_analyzer.analyze(frame)
        if scene.starts_shot:
            self._tracks, self._detection_count = [], 0
        if scene.starts_shot or frame.time - self._detection_time >= PARAMETERS.signer_interval_seconds:
            bounds, content = get_content_bounds(frame.picture, scene, self._settings)
            detector = self._settings.models.detector
            heatmaps = [detector.detect(frame.picture, *view, content) for view in self._select_views(bounds)]
            faces = find_faces(heatmaps)
            self._update_tracks(
                {face: faces[face] for face in faces if not is_probably_hand(face, heatmaps, [])}, frame, bounds
            )
            self._assign_numbers()
            self._detection_time, self._detection_count = frame.time, self._detection_count + 1
        return {track.number: track.face for track in self._tracks if track.number}

    def _select_views(self, bounds: Region) -> list[DetectionView]:
        """Return the view that suits the smallest known face, or every scale while there is none."""
        views = get_sweep_views(bounds)
        sizes = [track.face.size for track in self._tracks if track.number]
        if not sizes:
            return views
        zoom = TRACKING_PARAMETERS.detection.face_pixels / min(sizes)
        return [DetectionView(bounds, min(zoom, max(view.zoom for view in views)))]

    def _update_tracks(self, faces: dict[Box, float], frame: Frame, bounds: Region) -> None:
        """Match `faces` and their scores to the tracks, the nearest first. Unmatched faces start tracks."""
        unmatched = dict(enumerate(self._tracks))
        for distance, index, face in sorted(
            (track.face.box_distance(face), index, face) for (index, track), face in product(unmatched.items(), faces)
        ):
            if distance < PARAMETERS.signer_match_distance and index in unmatched and face in faces:
                track = unmatched.pop(index)
                track.face, track.detection_time = face, frame.time
                track.mean_score += PARAMETERS.smoothing * (faces.pop(face) - track.mean_score)
        self._tracks = [
            track
            for track in self._tracks
            if frame.time - track.detection_time <= (PARAMETERS.signer_timeout_seconds if track.number else 0)
        ]
        for face, score in faces.items():
            has_body_room = face.y + PARAMETERS.min_body_room * face.size < bounds.top + bounds.height
            if all(has_body_room and face.normalized_distance(track.face) > 1 for track in self._tracks):
                is_trusted = self._detection_count == 0 or not self._tracks
                self._tracks.append(_FaceTrack(face, score if is_trusted else score / 2, frame.time))

    def _assign_numbers(self) -> None:
        confirmed = [
            track for track in self._tracks if track.number or track.mean_score > PARAMETERS.min_bystander_score
        ]
        min_size = PARAMETERS.min_signer_size_ratio * max((track.face.size for track in confirmed), default=0)
        new_tracks = [track for track in confirmed if not track.number and track.face.size >= min_size]
        free_numbers = self._last_faces.keys() - {track.number for track in confirmed}
        for number, track in sorted(
            product(sorted(free_numbers), new_tracks),
            key=lambda pair: self._last_faces[pair[0]].box_distance(pair[1].face),
        ):
            if number in free_numbers and not track.number:
                track.number = number
                free_numbers.remove(number)
        for track in sorted(confirmed, key=lambda track: track.face.x):
            if not track.number and track.face.size >= min_size:
                track.number = len(self._last_faces) + 1
            if track.number:
                self._last_faces[track.number] = track.face


def find_signers(frames: Iterable[Frame], settings: Settings | None = None) -> Iterator[Signer]:
    """Yield each person on their first appearance, without tracking any hand."""
    registry, signer_count = SignerRegistry(settings or Settings()), 0
    for frame in frames:
        for number, face in sorted(registry.step(frame).items()):
            if number > signer_count:
                signer_count = number
                yield Signer(number, frame.index, face)
