"""The causal geometry tracker: detection, candidate generation, association and fitting, one frame at a time."""

from dataclasses import dataclass

import numpy as np

from handshape.config.settings import Settings
from handshape.config.tracker_model import TrackerModel, load_tracker_model
from handshape.config.tracking_parameters import TRACKING_PARAMETERS, DetectionPolicy
from handshape.geometry import Box, Region, Side
from handshape.media.frame import Frame
from handshape.media.timing import DEFAULT_FRAME_INTERVAL
from handshape.networks.detector import DetectionHeatmap
from handshape.tracking.association import Options, TrellisColumn, make_trellis_input, viterbi_step
from handshape.tracking.block_matching import MotionImage
from handshape.tracking.candidates import CandidateGenerator, HandCandidate, Proposal, is_duplicate
from handshape.tracking.detection import select_views
from handshape.tracking.gating import FramePair, continue_hand
from handshape.tracking.hand_fitting import HandPrediction, TrackedHand, predict_hand
from handshape.tracking.hidden_hands import coast_hand
from handshape.tracking.occlusion import estimate_forearm_boxes
from handshape.tracking.pin_constraints import PinnedBoxes, constrain_candidates
from handshape.tracking.scene import Scene, SceneAnalyzer
from handshape.tracking.scheduling import DetectionScheduler
from handshape.tracking.signer_selection import FaceTracker, SignerTarget


@dataclass(frozen=True, eq=False)
class TrackerFrame:
    """The geometry of one frame, without its image.

    `duration_seconds` is the interval since the previous frame, `bounds` the region in which hands count, and `face`
    the signer's face box. `hands` is keyed by image side, that is, before `Settings.mirrored` is applied.
    `absent_sides` are those that a pin marks as absent.
    """

    frame: int
    time: float
    duration_seconds: float
    starts_shot: bool
    bounds: Region
    face: Box | None
    trellis_column: TrellisColumn
    hands: dict[Side, TrackedHand]
    motion_image: MotionImage
    absent_sides: list[Side]


def get_content_bounds(image: np.ndarray, scene: Scene, settings: Settings) -> tuple[Region, Region | None]:
    """Return the region of `settings` without black bars, and `scene.content` unless the region lies in a bar."""
    bounds = settings.get_bounds(*image.shape[:2])
    if scene.content and 0 not in (content_bounds := bounds.intersect(scene.content))[2:]:
        return content_bounds, scene.content
    return bounds, None


class HandTracker:
    """Tracks the geometry of one signer's hands. It neither embeds nor classifies them.

    `model` replaces the one in the directory of `settings.models`.
    """

    def __init__(self, settings: Settings, policy: DetectionPolicy, model: TrackerModel | None = None) -> None:
        self._settings, self._policy = settings, policy
        self._model = model or load_tracker_model(settings.models.directory)
        self._costs = np.array(self._model.costs)
        self._scene_analyzer = SceneAnalyzer()
        self._start_shot()

    def _start_shot(self) -> None:
        self._previous: TrackerFrame | None = None
        self._scheduler, self._face_tracker = DetectionScheduler(self._policy), FaceTracker()
        self._detection_count = 0

    def _detect(
        self, frame: Frame, bounds: Region, content: Region | None, hands: list[Box], target: SignerTarget | None
    ) -> list[DetectionHeatmap]:
        """Run the detector, given the predicted `hands`, and update the faces."""
        face = self._face_tracker.faces.signer
        views = select_views(self._detection_count, bounds, face, hands, self._policy.input_scale)
        self._detection_count += 1
        heatmaps = [self._settings.models.detector.detect(frame.picture, *view, content) for view in views]
        self._face_tracker.update(heatmaps, frame.time, bounds, hands, target)
        return heatmaps

    def _get_proposals(self, side: Side, prediction: HandPrediction | None, has_detections: bool) -> list[Proposal]:
        """Return the predicted box, then the boxes of the previous frame's retained unmatched candidates."""
        proposals = [(prediction.box, prediction.previous.candidate)] if prediction else []
        matched_id = prediction.previous.candidate.candidate_id if prediction else None
        for candidate in self._previous.trellis_column.candidates[side] if self._previous else ():
            if candidate is None or candidate.candidate_id == matched_id:
                continue
            if (candidate.is_confident and not has_detections) or (
                self._policy.retains_unmatched and candidate.is_plausible
            ):
                proposals.append((candidate.box, candidate))
        return proposals

    def step(self, frame: Frame, pins: PinnedBoxes | None = None, target: SignerTarget | None = None) -> TrackerFrame:
        """Track the next frame, subject to its `pins`. Without a `target`, the signer is the most prominent person."""
        settings, scene = self._settings, self._scene_analyzer.analyze(frame)
        bounds, content = get_content_bounds(frame.picture, scene, settings)
        if scene.starts_shot:
            self._start_shot()
        previous = self._previous
        duration_seconds = (frame.time - previous.time if previous else 0) or DEFAULT_FRAME_INTERVAL
        previous_hands = previous.hands if previous else {}
        predictions = {side: predict_hand(hand, frame.time, settings) for side, hand in previous_hands.items()}
        predicted_boxes = {side: prediction.box for side, prediction in predictions.items()}

        heatmaps = []
        if self._scheduler.should_detect(frame.time, scene, predicted_boxes) or pins:
            heatmaps = self._detect(frame, bounds, content, list(predicted_boxes.values()), target)

        generator = CandidateGenerator(
            frame.picture,
            bounds,
            heatmaps,
            self._face_tracker.faces,
            settings.models.segmenter,
            self._model,
            self._policy.refinement if previous else TRACKING_PARAMETERS.initial_refinement,
            estimate_forearm_boxes(predictions),
            scene,
            duration_seconds,
        )
        proposals = {side: self._get_proposals(side, predictions.get(side), bool(heatmaps)) for side in Side}
        occluded_sides = [side for side, hand in previous_hands.items() if hand.occluded_by_hand]
        candidates = generator.generate_candidates(proposals, occluded_sides)
        if target and target.other_hands:
            candidates = _exclude_hands(candidates, target.other_hands, predicted_boxes)
        options: Options = {side: [None, *side_candidates] for side, side_candidates in candidates.items()}
        if pins:
            options = constrain_candidates(options, pins, generator)

        previous_column = previous.trellis_column if previous else None
        column = viterbi_step(previous_column, options, make_trellis_input(options), duration_seconds, self._costs)
        matches = {side: match for side, match in column.get_assignment(column.best_index).items() if match}
        self._scheduler.update(matches, predicted_boxes, candidates)

        motion_image = MotionImage(frame.time, scene.motion_image, scene.extent)
        absent_sides = [side for side, box in pins.items() if box is None] if pins else []
        hands = {}
        for side in matches | predictions:
            other_side = side.other
            previous_other, other = previous_hands.get(other_side), matches.get(other_side)
            pair = FramePair(
                previous.motion_image if previous else motion_image,
                motion_image,
                previous_other.box if previous_other else None,
                other.box if other else None,
                bounds,
            )
            if match := matches.get(side):
                hands[side] = continue_hand(
                    match, options[other_side], predictions.get(side), pair, settings, self._model
                )
            elif side not in absent_sides and (hand := coast_hand(predictions[side], pair, settings)):
                hands[side] = hand
        self._previous = TrackerFrame(
            frame.index,
            frame.time,
            duration_seconds,
            previous is None,
            bounds,
            generator.faces.signer,
            column,
            hands,
            motion_image,
            absent_sides,
        )
        return self._previous


def _exclude_hands(
    candidates: dict[Side, list[HandCandidate]], other_hands: tuple[Box, ...], predicted_boxes: dict[Side, Box]
) -> dict[Side, list[HandCandidate]]:
    """Remove the candidates at other signers' hands. A tracked hand's own candidate, which is first, is kept."""
    return {
        side: [
            candidate
            for index, candidate in enumerate(side_candidates)
            if (index == 0 and side in predicted_boxes)
            or not any(is_duplicate(candidate.box, other) for other in other_hands)
        ]
        for side, side_candidates in candidates.items()
    }
