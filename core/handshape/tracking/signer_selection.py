"""Tracks the signer's and the bystanders' faces, and decides whose a hand is."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from handshape.config.tracking_parameters import TRACKING_PARAMETERS
from handshape.geometry import Box, Region, Side, clamp
from handshape.networks.detector import FACE_CLASS, DetectionHeatmap

PARAMETERS = TRACKING_PARAMETERS.faces


def compute_reach(face: Box, hand: Box) -> float:
    """Return the distance of `hand` from the chest below `face`, in face sizes. Vertical distance counts half."""
    return math.hypot(hand.x - face.x, 0.5 * (hand.y - face.y - 1.5 * face.size)) / face.size


def find_faces(heatmaps: list[DetectionHeatmap]) -> dict[Box, float]:
    """Return each detected face with its probability, after non-maximum suppression."""
    faces: dict[Box, float] = {}
    peaks = [peak for heatmap in heatmaps for peak in heatmap.find_peaks(FACE_CLASS, PARAMETERS.min_score)]
    for score, face in sorted(peaks, reverse=True):
        if all(face.normalized_distance(other) > PARAMETERS.duplicate_distance for other in faces):
            faces[face] = score
    return faces


def _get_max_score(heatmaps: list[DetectionHeatmap], box: Box, class_name: str) -> float:
    return max(heatmap.get_score(box, class_name) for heatmap in heatmaps)


def is_probably_hand(face: Box, heatmaps: list[DetectionHeatmap], hands: list[Box]) -> bool:
    """Return whether a detected `face` is at one of `hands`, or scores higher as a hand. A fist can pass for a face."""
    if any(face.normalized_distance(hand) < 0.6 for hand in hands):
        return True
    return max(_get_max_score(heatmaps, face, side) for side in Side) > _get_max_score(heatmaps, face, FACE_CLASS) + 0.1


def _compute_prominence(face: Box, score: float, bounds: Region) -> float:
    """Return a rank that is high for a face that is probable, large and central, with room for a body below it."""
    left, top, width, height = bounds
    body_room = min(1.0, 0.4 + 0.3 * (top + height - face.y) / face.size)
    return score * face.size * (1 - 0.6 * abs((face.x - left) / width - 0.5)) * body_room


class SignerTarget(NamedTuple):
    """The person to track: the approximate box of their `face`, and the faces and hands of the other signers."""

    face: Box
    other_faces: tuple[Box, ...] = ()
    other_hands: tuple[Box, ...] = ()


@dataclass(frozen=True)
class FaceTracks:
    """The `signer`'s face, if it was detected, with its highest probability so far, and the other people's faces."""

    signer: Box | None = None
    bystanders: tuple[Box, ...] = ()
    signer_score: float = 0.0

    @property
    def confidence(self) -> float:
        """How certain it is that `signer` is a face, from 0 to 1."""
        return clamp(1 + (self.signer_score - PARAMETERS.certain_score) / 0.1)

    def get_bystander_weight(self, hand: Box) -> float:
        """Return a weight from 0, for a hand in the signer's space, to 1, for one in a bystander's."""
        if self.signer is None or not self.bystanders:
            return 0.0
        owner = min(self.bystanders, key=lambda face: compute_reach(face, hand))
        reach = compute_reach(self.signer, hand)
        # Within the signer's reach, a face at the hand's own position may be this hand, detected as a face.
        may_be_hand = reach < PARAMETERS.max_reach and owner.normalized_distance(hand) < PARAMETERS.duplicate_distance
        return clamp(0.5 + reach - compute_reach(owner, hand), high=0.25 if may_be_hand else 1.0)

    def compute_features(self, hand: Box, mask_confidence: float) -> tuple[float, float, float, float]:
        """Return the last four `CandidateFeatures`: the face's confidence, and the geometry of `hand` against it."""
        if self.signer is None:
            return 0.0, 0.0, 0.0, 0.0
        x, y, size = self.signer
        head_distance = math.hypot(hand.x - x, hand.y - y + 0.2 * size) / size
        head_ambiguity = clamp((PARAMETERS.max_hair_distance - head_distance) / 0.5) * (1 - mask_confidence)
        return self.confidence, head_distance, head_ambiguity, math.log(hand.size / size)


class _Bystander(NamedTuple):
    mean_score: float
    detection_time: float
    is_confirmed: bool = False


class FaceTracker:
    """Tracks the faces through one shot. The signer is the target, or else the most prominent person."""

    def __init__(self) -> None:
        self._signer_time, self._signer_prominence = -math.inf, 0.0
        self._bystanders: dict[Box, _Bystander] = {}
        self._is_first_update = True
        self.faces = FaceTracks()

    def update(
        self,
        heatmaps: list[DetectionHeatmap],
        time: float,
        bounds: Region,
        hands: list[Box],
        target: SignerTarget | None,
    ) -> None:
        """Update `faces` from a frame's detections. The signer can change only while there are no `hands`."""
        prominences = {face: _compute_prominence(face, score, bounds) for face, score in find_faces(heatmaps).items()}
        signer = self.faces.signer
        if target and (signer is None or signer.box_distance(target.face) >= 1):
            signer = target.face
        if signer and (matches := [face for face in prominences if face.box_distance(signer) < 1]):
            match = min(matches, key=signer.box_distance)
            signer = signer.interpolate(match, PARAMETERS.smoothing)
            self._signer_time, self._signer_prominence = time, prominences.pop(match)
        elif time - self._signer_time >= PARAMETERS.timeout_seconds and not target:
            signer = None
        others = [face for face in prominences if not is_probably_hand(face, heatmaps, hands)]
        if others and not target:
            best = max(others, key=prominences.__getitem__)
            if signer is None or (not hands and prominences[best] > PARAMETERS.switch_ratio * self._signer_prominence):
                if signer:
                    self._bystanders[signer] = _Bystander(self.faces.signer_score, time)
                signer, self._signer_time, self._signer_prominence = best, time, prominences[best]
        if signer is None:
            self._bystanders, self.faces = {}, FaceTracks()
        else:
            self._update_bystanders(others, signer, heatmaps, time)
            bystanders = [face for face, state in self._bystanders.items() if state.is_confirmed]
            score = max(self.faces.signer_score, _get_max_score(heatmaps, signer, FACE_CLASS))
            self.faces = FaceTracks(signer, (*bystanders, *(target.other_faces if target else ())), score)
        self._is_first_update = False

    def _update_bystanders(self, faces: list[Box], signer: Box, heatmaps: list[DetectionHeatmap], time: float) -> None:
        """Update each bystander's running mean score, over the heatmaps that cover their position and size.

        A bystander outside the heatmaps does not time out: most of them show only the signer.
        """
        updated: dict[Box, _Bystander] = {}
        for face in (*faces, *self._bystanders):
            if all(face.normalized_distance(known) > 1 for known in (signer, *updated)):
                score = _get_max_score(heatmaps, face, FACE_CLASS)
                mean_score, detection_time, is_confirmed = next(
                    (state for known, state in self._bystanders.items() if face.normalized_distance(known) <= 1),
                    _Bystander(score if self._is_first_update else score / 2, time),
                )
                coverage = max(
                    heatmap.get_scale_weight(face) * (heatmap.get_score(face, FACE_CLASS) > 0) for heatmap in heatmaps
                )
                is_covered = coverage > PARAMETERS.min_coverage
                if is_covered:
                    mean_score += PARAMETERS.smoothing * (score - mean_score)
                min_score = PARAMETERS.min_score if is_confirmed else PARAMETERS.min_bystander_score
                is_refreshed = face in faces or (is_confirmed and not is_covered)
                updated[face] = _Bystander(mean_score, time if is_refreshed else detection_time, mean_score > min_score)
        self._bystanders = {
            face: state for face, state in updated.items() if time - state.detection_time < PARAMETERS.timeout_seconds
        }
