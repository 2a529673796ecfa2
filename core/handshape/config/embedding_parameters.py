"""The parameters of the embedding stage."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EmbeddingParameters:
    """When a tracked hand is embedded, and how much the result weighs.

    A hand has changed once it has moved `min_displacement` hand sizes, or its coefficients `min_coefficient_distance`
    total deviations, since its last sample. It is then embedded at intervals of `offline_interval_seconds` or
    `live_interval_seconds`. An unchanged hand is embedded again after `refresh_seconds`, an interval that grows by
    `refresh_growth` each time, up to `max_refresh_seconds`. Its keypoints average `max_averaged_samples` at most.
    When less than `min_visible_fraction` of a hand becomes visible, its last sample is kept for `occlusion_seconds`.

    The full embedder takes only a hand that is slower than `max_offline_speed` or `max_live_speed`, in hand sizes per
    second. It never takes a peripheral one, which is at the image's edge or more than `max_signing_depth` face sizes
    below the face's centre. That hand's intervals are `peripheral_interval_ratio` times as long. In live mode,
    it takes a changing hand only once in `live_full_interval_seconds`.

    A sample's weight is halved by an occluded fraction of `half_weight_occlusion`, and by a handedness logit of
    `half_weight_handedness`, which indicates that the crop may show the other hand. The distilled network is less
    accurate than it estimates, so its samples are weighted by `distilled_weight`.
    """

    min_displacement: float = 0.4
    min_coefficient_distance: float = 0.2
    offline_interval_seconds: float = 0.075
    live_interval_seconds: float = 0.075
    refresh_seconds: float = 0.15
    refresh_growth: float = 2.0
    max_refresh_seconds: float = 1.5
    max_offline_speed: float = 6.0
    max_live_speed: float = 0.5
    live_full_interval_seconds: float = 0.3
    max_signing_depth: float = 3.0
    peripheral_interval_ratio: float = 3.0
    max_averaged_samples: int = 6
    min_visible_fraction: float = 0.5
    occlusion_seconds: float = 0.3
    half_weight_occlusion: float = 0.16
    half_weight_handedness: float = 0.0
    distilled_weight: float = 0.4


EMBEDDING_PARAMETERS = EmbeddingParameters()
