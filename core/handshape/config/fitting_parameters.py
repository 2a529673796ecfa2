"""Tuned parameters of the per-frame Aff-SAM fit and of occlusion handling. All are part of the track cache's key.

Distances are in hand sizes, fractions are of the hand's area, and logits are the segmenter's.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class SmoothingParameters:
    """The offline smoother. A frame's log weight is a weighted sum, against costs per frame at `frame_rate`."""

    bias: float = 3.0
    presence_logit: float = 0.5
    presence_drop: float = -0.8  # below the lower of the maxima within `context_seconds` before and after
    log_detector_score: float = 1.0
    log_measurement_weight: float = 1.5  # the gate's
    context_seconds: float = 0.5
    frame_rate: float = 30.0
    velocity_cost: float = 1.0
    acceleration_cost: float = 2.7
    min_certain_weight: float = 50.0  # below this, the steps to and from a frame are measured by block matching
    step_cost: float = 5.0  # of a squared deviation from those steps
    min_correction: float = 0.02  # a frame whose box would move less keeps its fit


@dataclass(frozen=True)
class FittingParameters:
    """The priors, the solver's budget, and the fusion of the fit with the segmenter's estimate."""

    static_weight: float = 0.02  # the paper's w_S
    dynamic_weight: float = 0.03  # the paper's w_D on a fully visible hand; 0 disables prediction and smoothing
    occluded_dynamic_gain: float = 30.0  # w_D is multiplied by 1 + gain * (hidden fraction)²
    max_iterations: int = 3
    cold_start_iterations: int = 10
    tolerance: float = 0.02  # norm of the solver's last update
    max_settled_change: float = 0.05  # change of λ per frame, in total standard deviations, that allows reusing a fit
    max_prediction_distance: float = 1.5  # box distance beyond which a prediction is discarded
    recentering_gain: float = 4.0  # per hand size: the prior's position moves this fast towards a localized candidate
    min_pose_gain: float = 0.2  # the prior's angle and scale move at least this far towards the segmenter's
    min_reliable_palm_length: float = 0.4  # a shorter palm is foreshortened, and its angle is less reliable
    min_box_gain: float = 0.3  # the box moves at least this far from the fit's position towards the candidate's
    box_gain_slope: float = 5.0  # increase of that gain per unit of box distance
    fitted_box_weight: float = 1.0  # 0 reports the candidate's box unchanged
    presence_smoothing: float = 0.2  # the gain of `TrackedHand.presence_level` per accepted frame
    uses_gate: bool = True  # False accepts every candidate
    uses_block_matching: bool = True  # False leaves a doubtful hand to the dynamic prior, and carries no hidden one
    smoothing: SmoothingParameters = SmoothingParameters()


NULL_FITTER = FittingParameters(
    static_weight=0,
    dynamic_weight=0,
    max_iterations=0,
    cold_start_iterations=0,
    uses_gate=False,
    uses_block_matching=False,
    fitted_box_weight=0,
)
"""Leaves the networks' output unchanged: λ is 0, and the warp is the cold start's."""


@dataclass(frozen=True)
class OcclusionParameters:
    """Which hand occludes which, where an occluded hand's forearm is, and how overlapping boxes are separated."""

    decay_seconds: float = 0.2  # time constant of `TrackedHand.recent_occlusion`: the segmenter misses some occlusions

    max_occluder_distance: float = 1.5
    occluder_handedness_logit: float = 1.5  # at these three values, the respective factor of P(in front) is 1/2
    occluder_presence_logit: float = 1.0
    occluder_logit_margin: float = -4.0  # the occluder's combined logit minus the occluded hand's
    occluder_logit_slope: float = 2.0
    occluder_margin_scale: float = 1.5

    max_forearm_distance: float = 1.1  # between the two hands
    min_forearm_occlusion: float = 0.25  # of `TrackedHand.recent_occlusion`
    forearm_lateral_bias: float = 0.7  # wrists bend, so the forearm's direction is biased towards its own side

    max_separation_distance: float = 0.6
    max_separation_shift: float = 0.25  # clasped hands really overlap
    repulsion_gain: float = 0.6  # fraction of the offset between the two boxes
    centroid_gain: float = 1.1  # fraction of the offset to the centroid of the pixels that only this hand claims
    centroid_half_weight_pixels: float = 30.0
    lateral_shift: float = 0.2  # towards the hand's own arm
    rear_hand_bias: float = 0.6  # the hand behind moves up to this much more, and the hand in front less
    rear_hand_logit_scale: float = 5.0


OCCLUSION_PARAMETERS = OcclusionParameters()


@dataclass(frozen=True)
class BlockMatchingParameters:
    """The measurement of a doubtful hand's motion. Residuals are sums of absolute differences of 8-bit RGB values."""

    max_residual: int = 45
    static_cost: int = 5  # added to the residual of a pixel that is explained as static
    temperature: float = 0.015  # the mean residual, as a fraction of `max_residual`, that is one unit of log likelihood
    velocity_deviation: float = 3.0  # hand sizes per second, about the predicted velocity
    rest_deviation_ratio: float = 0.6  # a hand at rest has this fraction of that, and it grows with the speed
    prior_exponent: float = 1.3  # of the Student-t density
    search_radius: float = 3.5  # block pixels, when the prior's scale is one; it grows as the square root of that


BLOCK_MATCHING_PARAMETERS = BlockMatchingParameters()


@dataclass(frozen=True)
class HiddenHandParameters:
    """When a hand is moved by block matching, and for how long it is carried without a candidate."""

    min_clear_presence_logit: float = 4.0  # within these three limits, a candidate is accepted without the gate
    max_clear_presence_drop: float = 1.5  # below `TrackedHand.presence_level`
    max_clear_step: float = 0.5  # box distance from the previous frame
    probability_range: tuple[float, float] = (0.55, 0.8)  # of the gate, over which a candidate's weight rises to 1
    velocity_damping: float = 0.8  # of the dynamic prior's step, which is learned from visible hands
    min_established_score: float = 4.5  # that a track must once reach, away from the other hand, to be carried
    motion_bonus: float = 1.5  # added to that score for a box that changes entirely: blur lowers it
    min_isolation_distance: float = 0.8
    min_edge_distance: float = 0.5  # nearer to the edge, a hand without a candidate has left view
    min_coasting_edge_distance: float = 1.0  # the same in the causal pass, where nothing confirms a carried hand
    timeout_seconds: float = 0.45  # without an accepted candidate or, offline, without support
    support_distance: float = 0.7  # to a weak candidate or to the other hand, either of which supports a hidden hand
    max_bridge_distance: float = 1.5  # from a carried hand to the run that it reaches


HIDDEN_HAND_PARAMETERS = HiddenHandParameters()
