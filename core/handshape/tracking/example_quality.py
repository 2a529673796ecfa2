"""Decides whether a tracked hand can be an example. Blurred or occluded hands have similar descriptors."""

from dataclasses import dataclass

import cv2
import numpy as np

from handshape.config.profiles import Example
from handshape.results.state import HandState, Reason

FINE_STEP, COARSE_STEP = 2, 8  # pixels, of a hand resized to `HAND_PIXELS`
HAND_PIXELS = 80
DIRECTIONS = (0, 1), (1, 0), (1, 1), (1, -1)


@dataclass(frozen=True)
class EnrollmentParameters:
    """Sharp hands have a `compute_sharpness` of 0.14 or more, and about 0.09 once blurred over a fifth of their size.

    `min_quality` bounds `Hand.clarity`, which is low on a hand that was just occluded, is changing, or is no hand.
    """

    min_sharpness: float = 0.115
    min_quality: float = 0.1


ENROLLMENT_PARAMETERS = EnrollmentParameters()


def compute_sharpness(example: Example) -> float:
    """Return the ratio of fine to coarse second differences, in the most blurred direction. Contrast cancels out."""
    scale = HAND_PIXELS / example.box.size
    grey = cv2.cvtColor(cv2.resize(example.image, None, fx=scale, fy=scale), cv2.COLOR_RGB2GRAY)
    image = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)  # suppresses sensor noise
    hand = slice((len(image) - HAND_PIXELS) // 2, (len(image) + HAND_PIXELS) // 2)

    def compute_deviation(offset: np.ndarray) -> float:
        return float((np.roll(image, offset, (0, 1)) + np.roll(image, -offset, (0, 1)) - 2 * image)[hand, hand].std())

    return min(
        compute_deviation(FINE_STEP * direction) / (compute_deviation(COARSE_STEP * direction) + 1e-6)
        for direction in np.array(DIRECTIONS)
    )


def is_unoccluded(state: HandState) -> bool:
    is_clear = state.reason is Reason.CLEAR
    return is_clear and state.hand is not None and state.hand.clarity >= ENROLLMENT_PARAMETERS.min_quality


def is_sharp(example: Example) -> bool:
    return compute_sharpness(example) >= ENROLLMENT_PARAMETERS.min_sharpness
