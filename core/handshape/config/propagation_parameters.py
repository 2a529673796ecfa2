"""The parameters that decide when a hand keeps its segmentation from an earlier frame."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PropagationParameters:
    """A segmentation is kept while its crop is unchanged, or is translated with the hand for a short time.

    A crop is unchanged if less than `max_changed_fraction` of it differs by more than noise, which is
    `max_noise_levels`, or `max_noise_to_contrast` times the crop's standard deviation if that is less.

    A translation needs a presence logit of `min_presence_logit`, an occluded fraction below `max_occluded_fraction`,
    and a box within `max_box_shift` of the crop's. It is accepted for up to `max_seconds`, while the product of the
    segmentation's age and the template's relative residual is below `max_residual_seconds`.
    """

    max_changed_fraction: float = 0.08
    max_noise_levels: float = 12.0
    max_noise_to_contrast: float = 0.35
    min_presence_logit: float = 1.0
    max_occluded_fraction: float = 0.3
    max_box_shift: float = 0.25
    max_seconds: float = 0.2
    max_residual_seconds: float = 0.022


PROPAGATION_PARAMETERS = PropagationParameters()
