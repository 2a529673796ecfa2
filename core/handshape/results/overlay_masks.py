"""The fitted model's silhouette of each hand in a frame, as contours or as image masks."""

from typing import NamedTuple

import cv2
import numpy as np

from handshape.affsam.model import AffSam
from handshape.affsam.outline import GRID_TO_MODEL, compute_coarse_field, load_outline_model
from handshape.config.settings import Settings
from handshape.geometry import Side, transform_points
from handshape.results.outline_evidence import compute_evidence
from handshape.results.state import FrameState, Hand, Reason

CONTOUR_UPSAMPLING = 4
MIN_CONTOUR_AREA = 12  # grid pixels; a smaller contour is ringing


class Silhouette(NamedTuple):
    """A float32 `field` (S, S) that is positive inside the hand, and the affine (3, 3) from its pixels to the image."""

    field: np.ndarray
    to_image: np.ndarray

    def find_contours(self) -> list[np.ndarray]:
        """Return the boundaries, those of holes included, as closed curves (N, 2), in image pixels."""
        upsampled = cv2.resize(self.field, None, None, CONTOUR_UPSAMPLING, CONTOUR_UPSAMPLING, cv2.INTER_CUBIC)
        contours, _ = cv2.findContours((upsampled > 0).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        return [
            transform_points((points[::3, 0] + 0.5) / CONTOUR_UPSAMPLING - 0.5, self.to_image)
            for points in contours
            if cv2.contourArea(points) > MIN_CONTOUR_AREA * CONTOUR_UPSAMPLING**2
        ]

    def render_mask(self, height: int, width: int) -> np.ndarray:
        """Return a bool mask (height, width) of the image."""
        return cv2.warpAffine(self.field, self.to_image[:2], (width, height), None, cv2.INTER_CUBIC, borderValue=-1) > 0


def _compute_silhouette(image: np.ndarray, hand: Hand, model: AffSam) -> Silhouette:
    evidence = compute_evidence(image, compute_coarse_field(model, hand.coefficients), hand.keypoints, hand.warp)
    return Silhouette(load_outline_model().project(evidence), hand.warp @ GRID_TO_MODEL)


def compute_silhouettes(image: np.ndarray, state: FrameState, model: AffSam) -> dict[Side, Silhouette]:
    """Return the silhouette of each hand of `state` in the RGB `image`, hidden parts included."""
    return {
        hand_state.side: _compute_silhouette(image, hand_state.hand, model)
        for hand_state in state.states
        if hand_state.hand
    }


def render_masks(
    state: FrameState, image: np.ndarray, settings: Settings | None = None, *, visible_only: bool = False
) -> dict[Side, np.ndarray]:
    """Return a bool mask (H, W) for each hand that is present in `state`.

    `image` (H, W, 3) is the frame's RGB picture, and `settings` are those that `state` was tracked with.
    A mask includes the hand's hidden parts. With `visible_only` the masks are disjoint: a pixel in both goes to the
    hand that the other does not occlude, or else to the hand whose box centre is nearer.
    """
    silhouettes = compute_silhouettes(image, state, (settings or Settings()).affsam)
    masks = {side: silhouette.render_mask(*image.shape[:2]) for side, silhouette in silhouettes.items()}
    if visible_only and (left := state.left.hand) and (right := state.right.hand):
        y, x = np.nonzero(masks[Side.LEFT] & masks[Side.RIGHT])
        is_left = np.hypot(x - left.box.x, y - left.box.y) < np.hypot(x - right.box.x, y - right.box.y)
        if (state.left.reason is Reason.HAND) != (state.right.reason is Reason.HAND):
            is_left[:] = state.right.reason is Reason.HAND
        masks[Side.LEFT][y, x], masks[Side.RIGHT][y, x] = is_left, ~is_left
    return masks
