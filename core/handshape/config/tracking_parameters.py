"""The tracker's fixed parameters, which are part of the cache key. Those fitted to data are in `tracker_model`.

Distances are `Box.normalized_distance` and box distances are `Box.box_distance`, both in box sizes. Detector scores are
probabilities, and candidate scores are log odds.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SceneParameters:
    """Shot boundaries, motion and black bars. Levels are 8-bit pixel values."""

    max_frame_interval_seconds: float = 1.0  # a longer interval starts a new shot
    cut_levels: int = 14  # the change from which a thumbnail pixel counts towards a cut
    min_cut_fraction: float = 0.45  # of the thumbnail; a signer's arms change less
    max_cut_correlation: float = 0.75  # thumbnails that correlate better differ only in lighting
    motion_levels: int = 16  # the change from which a pixel is moving
    motion_lag_seconds: float = 0.06  # the least age of the frame that motion is measured against
    background_time_constant_seconds: float = 1.5
    max_bar_level: int = 12
    min_border_fraction: float = 0.7  # of the line next to a bar that must not be black
    bar_check_interval_seconds: float = 1.0


@dataclass(frozen=True)
class DetectionParameters:
    """The detector's input. An input size is the side, in pixels, of a square with the same area."""

    sweep_input_sizes: tuple[int, ...] = (176, 96, 320)  # the default, then for near and far signers
    sweep_interval: int = 4  # detections between whole-image ones, while no hand is tracked
    face_pixels: float = 30.0  # the preferred size of a face in the input
    max_hand_pixels: float = 48.0
    min_signing_space_pixels: float = 160.0  # its height in the input
    signing_space_faces: float = 6.0  # its width and height
    headroom_faces: float = 1.4  # from its top to the face's centre
    max_interval_seconds: float = 0.35
    entry_levels: int = 21  # the change of a thumbnail pixel that may be an entering hand
    min_entry_pixels: int = 3


@dataclass(frozen=True)
class FaceParameters:
    """Face tracking, and the ownership of hands."""

    min_score: float = 0.4
    min_bystander_score: float = 0.6  # a logo taken for a bystander would cost the signer a hand
    min_coverage: float = 0.3  # the scale weight from which a heatmap is evidence about a bystander
    certain_score: float = 0.68  # a round hand can pass for a face with a lower score
    duplicate_distance: float = 0.7
    smoothing: float = 0.3  # the weight of a new detection in a face's box and running score
    timeout_seconds: float = 2.0  # for which an undetected face is kept
    switch_ratio: float = 1.6  # of prominence, above which another face becomes the signer
    max_hair_distance: float = 2.0  # face sizes from the head's centre
    max_reach: float = 2.5  # face sizes from the chest
    bystander_penalty: float = 8.0  # log odds
    ownership_time_constant_seconds: float = 4.0  # of a tracked hand that moves into a bystander's space
    signer_interval_seconds: float = 0.25  # between detections of all signers' faces
    signer_timeout_seconds: float = 5.0  # for which a signer whose face is undetected stays in view
    signer_match_distance: float = 2.0  # between detections of one signer
    min_body_room: float = 1.0  # face sizes below a further signer's face; at the bottom edge, it is a resting hand
    min_signer_size_ratio: float = 0.4  # to the largest face; a smaller one is a picture or a passer-by


@dataclass(frozen=True)
class CandidateParameters:
    """Candidate generation."""

    min_peak_score: float = 0.16
    peaks_per_heatmap: int = 2  # for each side
    min_peak_ratio: float = 0.55  # to the side's best detector score
    peak_match_distance: float = 0.7  # within which a peak is the predicted hand
    duplicate_box_distance: float = 0.35
    settled_box_distance: float = 0.08  # between a crop's input box and the segmenter's box
    max_reuse_distance: float = 0.1  # from a segmentation's box, for it to be reused on unchanged pixels
    min_occluded_fraction: float = 0.15  # from which the occluder is evaluated as the other hand
    min_confident_score: float = 1.0
    min_retained_score: float = -2.0
    min_retained_presence_logit: float = 3.0
    certain_handedness_logit: float = 3.5
    peak_confidence_decay: float = 0.15  # per second
    forearm_radius: float = 0.62
    forearm_penalty: float = 8.0  # log odds
    max_forearm_presence_logit: float = 7.5
    max_outside_distance: float = 0.2  # of a box's centre beyond the bounds, without a penalty
    outside_penalty: float = 12.0  # log odds per hand size
    min_hand_pixels: float = 6.0


@dataclass(frozen=True)
class BoxRefinement:
    """The iterated segmentation of a crop, which stops once the box moves by less than `convergence_distance`.

    A detector's box is first enlarged by `initial_scale`: the segmenter shrinks a loose crop, but cannot see fingers
    outside a tight one.
    """

    max_iterations: int
    convergence_distance: float
    initial_scale: float = 1.0


@dataclass(frozen=True)
class DetectionPolicy:
    """The trade-off between speed and accuracy in one mode.

    The detector runs in the next frame if a hand's score is below `min_score`, its presence logit is below
    `min_presence_logit`, its box distance from its prediction is above `max_prediction_error`, or an unmatched
    candidate scores above `max_competing_score`. The detector's input is scaled by `input_scale`. With
    `retains_unmatched`, plausible unmatched candidates are evaluated again in the next frame.
    """

    min_score: float
    min_presence_logit: float
    max_prediction_error: float
    max_competing_score: float
    input_scale: float
    refinement: BoxRefinement
    retains_unmatched: bool


@dataclass(frozen=True)
class OfflineParameters:
    """The offline refinement."""

    window_frames: int = 400  # that are backtracked together
    lookahead_frames: int = 100  # at a window's end, which are refined again with the next window
    fitted_lookahead_frames: int = 30  # of those, the frames that are refitted as context for labelling
    convergence_frames: int = 3  # after which a causal fit of an unoccluded hand no longer depends on its start
    max_clutter_score: float = 6.0  # a track that reaches this is a hand
    max_clutter_displacement: float = 0.8  # from the middle of its track
    clutter_isolation_distance: float = 1.5  # of a track's ends from the edge, the other hand and the adjacent track


@dataclass(frozen=True)
class PinParameters:
    """The propagation of a pin to adjacent frames."""

    max_propagation_seconds: float = 10.0
    margin_seconds: float = 1.0  # tracked again beyond the propagated pins
    max_step_box_distance: float = 0.5  # between frames, for a hand to be unambiguously the same
    min_isolation_distance: float = 0.9  # from a second hand
    touching_distance: float = 1.3  # within which two pinned hands get disjoint masks
    min_template_correlation: float = 0.85  # for two touching hands to be followed together
    boundary_width: float = 0.05  # hand sizes, of the soft boundary between two pinned hands' masks


@dataclass(frozen=True)
class TrackingParameters:
    scene: SceneParameters = SceneParameters()
    detection: DetectionParameters = DetectionParameters()
    faces: FaceParameters = FaceParameters()
    candidates: CandidateParameters = CandidateParameters()
    offline: OfflineParameters = OfflineParameters()
    pins: PinParameters = PinParameters()
    initial_refinement: BoxRefinement = BoxRefinement(max_iterations=4, convergence_distance=0.04, initial_scale=1.25)
    live_policy: DetectionPolicy = DetectionPolicy(
        min_score=0.0,
        min_presence_logit=1.0,
        max_prediction_error=0.5,
        max_competing_score=2.5,
        input_scale=0.85,
        refinement=BoxRefinement(max_iterations=1, convergence_distance=0.0),
        retains_unmatched=False,
    )
    offline_policy: DetectionPolicy = DetectionPolicy(
        min_score=3.0,
        min_presence_logit=5.0,
        max_prediction_error=0.15,
        max_competing_score=0.0,
        input_scale=1.0,
        refinement=BoxRefinement(max_iterations=2, convergence_distance=0.15),
        retains_unmatched=True,
    )


TRACKING_PARAMETERS = TrackingParameters()
