"""Proposes hand candidates in one frame, segments them and scores them."""

import math
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from handshape.config.propagation_parameters import PROPAGATION_PARAMETERS
from handshape.config.tracker_model import CandidateFeatures, TrackerModel, load_tracker_model
from handshape.config.tracking_parameters import TRACKING_PARAMETERS, BoxRefinement
from handshape.geometry import Box, Region, Side, clamp
from handshape.networks.detector import DetectionHeatmap
from handshape.networks.segmenter import SegmentationResult, Segmenter
from handshape.tracking.scene import Scene
from handshape.tracking.signer_selection import FaceTracks
from handshape.tracking.template_matching import HandTemplate

PARAMETERS = TRACKING_PARAMETERS.candidates
MIN_OCCLUDED_FRACTION = PARAMETERS.min_occluded_fraction


@dataclass(frozen=True, eq=False)
class HandCandidate:
    """A possible hand of one image side, whose `score` is the log odds that it is the signer's.

    `score` is the model's score of `features`, less `penalty` for lying on a forearm, outside the bounds or in a
    bystander's space. `bystander_weight` is from 0 to 1, or None if no bystander is known. `candidate_id` is unique to
    an evaluation. `is_separated` marks a pinned hand whose masks were cut from those of a touching hand.
    `template` finds `segmentation` in later frames.
    """

    segmentation: SegmentationResult
    box: Box
    score: float
    features: CandidateFeatures
    penalty: float = 0.0
    bystander_weight: float | None = None
    template: HandTemplate | None = None
    pinned: bool = False
    is_separated: bool = False
    candidate_id: int = field(default_factory=count().__next__)

    @property
    def detector_score(self) -> float:
        """The detector's probability of this side's hand, when it last ran."""
        return self.features.detector_score

    @property
    def edge_distance(self) -> float:
        """The distance of the box's centre inside the bounds, in hand sizes."""
        return self.features.edge_distance

    @property
    def has_ambiguous_side(self) -> bool:
        """Whether it is clearly a hand, but may be the other one or have the other one in front of it."""
        segmentation = self.segmentation
        return segmentation.handedness_logit < min(PARAMETERS.certain_handedness_logit, segmentation.presence_logit - 4)

    @property
    def is_confident(self) -> bool:
        """Whether it scores well and the detector supports it."""
        return self.score > PARAMETERS.min_confident_score and self.detector_score > PARAMETERS.min_peak_score

    @property
    def is_plausible(self) -> bool:
        """Whether the segmenter supports it and its score does not rule it out. The detector misses hands at a face."""
        return (
            self.segmentation.presence_logit > PARAMETERS.min_retained_presence_logit
            and self.score > PARAMETERS.min_retained_score
        )

    @property
    def is_settled(self) -> bool:
        """Whether the hand was centred in its crop, so that another segmentation would not move the box."""
        return self.features.box_shift < PARAMETERS.settled_box_distance

    @property
    def is_translatable(self) -> bool:
        """Whether it is a distinct hand that was whole in its crop, so that its template can follow it."""
        segmentation, parameters = self.segmentation, PROPAGATION_PARAMETERS
        return (
            segmentation.presence_logit > parameters.min_presence_logit
            and segmentation.occluded_fraction < parameters.max_occluded_fraction
            and self.features.box_shift < parameters.max_box_shift
        )

    @property
    def is_localized(self) -> bool:
        """Whether either network responds to it. If not, `box` is only a prediction."""
        return self.segmentation.presence_logit > 0 or self.detector_score > PARAMETERS.min_peak_score


Proposal = tuple[Box, HandCandidate]
"""The box in which to evaluate a candidate of the previous frame again, and that candidate."""


def _get_box_reliability(segmentation: SegmentationResult) -> float:
    """Return the weight of the segmenter's box, from 0 to 1. Under motion blur it slides onto the arm or a finger."""
    return clamp((segmentation.presence_logit - 1) / 5)


def is_duplicate(first: Box, second: Box) -> bool:
    """Return whether two boxes are of the same hand."""
    return first.box_distance(second) <= PARAMETERS.duplicate_box_distance


@dataclass(eq=False)
class CandidateGenerator:
    """The candidates of one frame. `heatmaps` is empty if the detector did not run.

    `forearms` has the forearm of each hand that is passing behind the other. Without a `scene`, the image is treated
    as a still. `duration_seconds` is the interval since the previous frame.
    """

    image: np.ndarray
    bounds: Region
    heatmaps: list[DetectionHeatmap]
    faces: FaceTracks
    segmenter: Segmenter
    model: TrackerModel = field(default_factory=load_tracker_model)
    refinement: BoxRefinement = TRACKING_PARAMETERS.live_policy.refinement
    forearms: dict[Side, Box] = field(default_factory=dict)
    scene: Scene | None = None
    duration_seconds: float = 0.0

    def _get_forearm_weight(self, box: Box, side: Side, presence_logit: float = 0.0) -> float:
        """Return a weight from 0 to 1 for `box` being on the forearm of `side`."""
        if side not in self.forearms:
            return 0.0
        proximity = math.exp(-((box.normalized_distance(self.forearms[side]) / PARAMETERS.forearm_radius) ** 4))
        return proximity * clamp((PARAMETERS.max_forearm_presence_logit - presence_logit) / 2)

    def _get_detector_score(self, box: Box, side: Side) -> float:
        """Return the mean probability of a hand over the heatmaps, weighted by how well their scales suit `box`."""
        if len(self.heatmaps) == 1:
            return self.heatmaps[0].get_score(box, side)
        weights = [heatmap.get_scale_weight(box) + 1e-9 for heatmap in self.heatmaps]
        return float(np.average([heatmap.get_score(box, side) for heatmap in self.heatmaps], weights=weights))

    def _get_bystander_weight(self, box: Box, previous: HandCandidate | None) -> float | None:
        """Return the weight at `box`. It rises slowly from that of `previous`, so a hand can reach towards others."""
        if not self.faces.bystanders:
            return None
        weight = self.faces.get_bystander_weight(box)
        if previous is None or previous.bystander_weight is None:
            return weight
        max_increase = self.duration_seconds / TRACKING_PARAMETERS.faces.ownership_time_constant_seconds
        return min(weight, previous.bystander_weight + max_increase)

    def _propagate(self, box: Box, previous: HandCandidate) -> tuple[SegmentationResult, Box, HandTemplate] | None:
        """Return the segmentation, box and template of `previous` where it is near `box`, if they are still valid."""
        if previous.pinned or previous.template is None:
            return None
        segmentation, template = previous.segmentation, previous.template.add_age(self.duration_seconds)
        x, y, _ = segmentation.input_box
        if (
            previous.is_settled
            and box.normalized_distance(previous.box) < PARAMETERS.max_reuse_distance
            and template.is_unchanged_at(self.image, x, y)
        ):
            return segmentation, previous.box, template
        if previous.is_translatable and (
            match := template.find_match(self.image, x + box.x - previous.box.x, y + box.y - previous.box.y)
        ):
            dx, dy = match[0] - x, match[1] - y
            return segmentation.translate(dx, dy), previous.box.translate(dx, dy), template
        return None

    def _segment(self, box: Box, side: Side) -> tuple[SegmentationResult, Box, HandTemplate]:
        """Return the segmentation near `box`, the refined box, and the segmentation's template."""
        content = self.scene.content if self.scene else None
        for _ in range(self.refinement.max_iterations):
            segmentation = self.segmenter.segment(self.image, box, side, content)
            x, y, size = segmentation.box
            size = clamp(size, PARAMETERS.min_hand_pixels, 1.5 * max(self.bounds[2:]))
            refined = box.interpolate(Box(x, y, size), _get_box_reliability(segmentation))
            if forearm_weight := self._get_forearm_weight(refined, side, segmentation.presence_logit):
                refined = refined.interpolate(box, forearm_weight)
            step, box = refined.box_distance(box), refined
            if step < self.refinement.convergence_distance:
                break
        return segmentation, box, HandTemplate.from_segmentation(self.image, segmentation)

    def evaluate_box(
        self, box: Box, side: Side, detector_score: float = 0.0, previous: HandCandidate | None = None
    ) -> HandCandidate:
        """Segment and score the hand of `side` near `box`, which continues `previous` if that is given.

        `detector_score` is used if there are no heatmaps.
        """
        segmentation, box, template = (previous and self._propagate(box, previous)) or self._segment(box, side)
        opposite_side_score = previous.features.opposite_side_score if previous else 0.0
        if self.heatmaps:
            detector_score = self._get_detector_score(box, side)
            opposite_side_score = self._get_detector_score(box, side.other)
        mask_confidence = segmentation.mask_confidence
        earlier_peak = previous.features.peak_mask_confidence if previous else 0.0
        peak_confidence = max(mask_confidence, earlier_peak - PARAMETERS.peak_confidence_decay * self.duration_seconds)
        features = CandidateFeatures(
            detector_score,
            opposite_side_score,
            segmentation.presence_logit,
            segmentation.handedness_logit,
            segmentation.occluded_fraction,
            segmentation.mask_area,
            mask_confidence,
            peak_confidence,
            segmentation.box.box_distance(segmentation.input_box),
            self.bounds.edge_distance(box),
            *(self.scene.measure_motion(box) if self.scene else (0.0, 0.0)),
            *self.faces.compute_features(box, peak_confidence),
        )
        bystander_weight = self._get_bystander_weight(box, previous)
        penalty = (
            TRACKING_PARAMETERS.faces.bystander_penalty * (bystander_weight or 0.0)
            + PARAMETERS.forearm_penalty * self._get_forearm_weight(box, side, segmentation.presence_logit)
            + PARAMETERS.outside_penalty * max(0.0, -PARAMETERS.max_outside_distance - features.edge_distance)
        )
        score = self.model.score_candidate(features) - penalty
        return HandCandidate(segmentation, box, score, features, penalty, bystander_weight, template)

    def _find_peaks(self, side: Side) -> list[tuple[float, Box]]:
        """Return the detections of `side` outside the bystanders' space, the most probable first."""
        peaks = [peak for heatmap in self.heatmaps for peak in heatmap.find_peaks(side, PARAMETERS.min_peak_score)]
        return sorted((peak for peak in peaks if self.faces.get_bystander_weight(peak[1]) < 1), reverse=True)

    def generate_candidates(
        self, proposals: dict[Side, list[Proposal]], occluded_sides: list[Side]
    ) -> dict[Side, list[HandCandidate]]:
        """Return each side's candidates: at its `proposals`, at its detections, and at ambiguous hands of the other.

        `occluded_sides` are those whose hand was behind the other one in the previous frame.
        """
        candidates: dict[Side, list[HandCandidate]] = {Side.LEFT: [], Side.RIGHT: []}

        def add_candidate(box: Box, side: Side, detector_score: float, previous: HandCandidate | None = None) -> None:
            if not any(is_duplicate(box, known.box) for known in candidates[side]):
                candidates[side].append(self.evaluate_box(box, side, detector_score, previous))

        for side, side_candidates in candidates.items():
            peaks = self._find_peaks(side) if self.heatmaps else []
            for box, previous in proposals[side]:
                for _, peak in peaks:
                    is_near = peak.normalized_distance(box) < PARAMETERS.peak_match_distance
                    if is_near and self._get_forearm_weight(peak, side) < 0.5:
                        box = box.interpolate(peak, 1 - _get_box_reliability(previous.segmentation))
                        break
                add_candidate(box, side, previous.detector_score, previous)
            for score, (x, y, size) in peaks[: PARAMETERS.peaks_per_heatmap * len(self.heatmaps)]:
                best_score = max((known.detector_score for known in side_candidates), default=0)
                if score > PARAMETERS.min_peak_ratio * best_score:
                    add_candidate(Box(x, y, size * self.refinement.initial_scale), side, score)
        for side, side_candidates in candidates.items() if self.heatmaps else ():
            for candidate in side_candidates:
                if candidate.has_ambiguous_side:
                    add_candidate(candidate.box, side.other, 0.0)
        for side in filter(proposals.get, candidates):
            own = candidates[side][0]
            if (side in occluded_sides or own.segmentation.occluded_fraction > MIN_OCCLUDED_FRACTION) and not any(
                other.is_confident and other.box.normalized_distance(own.box) < 1 for other in candidates[side.other]
            ):
                add_candidate(own.box, side.other, 0.0)
        return candidates
