"""The overlay's layers: their geometry for any renderer, and an OpenCV renderer for images and videos."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from handshape.affsam.images import BACKGROUND_VALUE, INTENSITY_LIMIT, INTENSITY_WEIGHT
from handshape.affsam.model import MODEL_CORNERS, AffSam, get_grid_to_model
from handshape.errors import HandshapeError
from handshape.geometry import Side, invert_affine, transform_points
from handshape.media import Frame
from handshape.media.writer import write_video
from handshape.results.overlay_captions import Rectangle, position_captions
from handshape.results.overlay_masks import Silhouette, compute_silhouettes
from handshape.results.state import FrameState, Hand, Status

HAND_COLORS = {Side.LEFT: (255, 166, 43), Side.RIGHT: (46, 196, 255)}
"""RGB. Orange and blue are distinguishable under every kind of colour vision deficiency."""
FRAME_CORNERS = 0.8 * MODEL_CORNERS
FRAME_ARROW = np.array([[-0.12, -1.0], [0, -1.16], [0.12, -1.0]])  # on the fingers' edge of the affine frame
SKELETON_CHAINS = (
    (0, 1, 2, 3, 4),
    (0, 5, 6, 7, 8),
    (9, 10, 11, 12),
    (13, 14, 15, 16),
    (0, 17, 18, 19, 20),
    (5, 9, 13, 17),
)
"""The keypoint indices of each polyline of the skeleton."""
RECONSTRUCTION_UPSAMPLING = 2
BOUNDS_PADDING = 0.08  # hand sizes: a blurred finger can extend beyond the outline
SUBPIXEL_BITS = 4
DASHES_PER_EDGE = 6
CAPTION_FONT, CAPTION_PADDING = cv2.FONT_HERSHEY_SIMPLEX, 3  # pixels


class Layer(StrEnum):
    AFFINE_FRAME = "frame"
    OUTLINE = "outline"
    RECONSTRUCTION = "reconstruction"
    SKELETON = "skeleton"
    CAPTION = "caption"


DEFAULT_LAYERS = frozenset({Layer.AFFINE_FRAME, Layer.OUTLINE, Layer.CAPTION})


def parse_layers(text: str) -> frozenset[Layer]:
    """Parse comma-separated layer names, or `all`."""
    names = [name.strip().lower() for name in text.split(",")]
    if names == ["all"]:
        return frozenset(Layer)
    if unknown := [name for name in names if name not in tuple(Layer)]:
        raise HandshapeError(f"{unknown[0]!r} is not an overlay layer; choose from {', '.join(Layer)}, or use all")
    return frozenset(map(Layer, names))


class Reconstruction(NamedTuple):
    """RGBA bytes (S, S, 4) with straight alpha, and the affine (3, 3) from their pixel centres to the image's."""

    rgba: np.ndarray
    to_image: np.ndarray


@dataclass(frozen=True, eq=False)
class HandOverlay:
    """One hand's layers, in image pixels. A layer that was not requested is empty.

    `affine_frame` and `outline` are closed curves (N, 2), and `skeleton` is open polylines (N, 2).
    `bounds` is the area of the hand, which no caption may cover.
    """

    color: tuple[int, int, int]
    occluded: bool
    bounds: Rectangle
    affine_frame: Sequence[np.ndarray] = ()
    outline: Sequence[np.ndarray] = ()
    skeleton: Sequence[np.ndarray] = ()
    reconstruction: Reconstruction | None = None
    caption: str = ""


def _render_reconstruction(hand: Hand, silhouette: Silhouette, model: AffSam, color: Sequence[int]) -> Reconstruction:
    """Return A_0 + Σ λ_i A_i, tinted with `color`, and transparent outside `silhouette`."""
    size = RECONSTRUCTION_UPSAMPLING * len(silhouette.field)
    step = 1 / RECONSTRUCTION_UPSAMPLING
    to_field = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2], [0, 0, 1]])
    to_image = silhouette.to_image @ to_field
    from_grid = invert_affine(to_image) @ hand.warp @ get_grid_to_model(len(model.mean))
    foreground = model.reconstruct(hand.coefficients) - BACKGROUND_VALUE
    brightness = cv2.warpAffine(foreground, from_grid[:2], (size, size), flags=cv2.INTER_CUBIC)
    brightness /= INTENSITY_LIMIT * INTENSITY_WEIGHT - BACKGROUND_VALUE
    alpha = 0.5 + 2 * cv2.resize(silhouette.field, (size, size), interpolation=cv2.INTER_CUBIC)
    rgba = np.dstack([brightness[..., None] * (np.array(color, np.float32) + 255) / 2, 255 * alpha])
    return Reconstruction(rgba.clip(0, 255).astype(np.uint8), to_image)


def _compute_bounds(hand: Hand, outline: Sequence[np.ndarray], skeleton: Sequence[np.ndarray]) -> Rectangle:
    """Return the padded rectangle around the outline and the skeleton, or around the box if there is no skeleton."""
    box_corners = np.array(hand.box[:2]) + hand.box.size * np.array([[-0.5], [0.5]])
    left, top, right, bottom = Rectangle.from_points(np.concatenate([*outline, *(skeleton or [box_corners])]))
    padding = BOUNDS_PADDING * hand.box.size
    return Rectangle(left - padding, top - padding, right + padding, bottom + padding)


def build_overlays(
    image: np.ndarray,
    state: FrameState,
    model: AffSam,
    show_labels: bool = True,
    layers: Collection[Layer] = DEFAULT_LAYERS,
) -> list[HandOverlay]:
    """Return the requested `layers` of each hand of `state` in the RGB `image`.

    Without `show_labels`, a caption is only the side.
    """
    if not layers:
        return []
    silhouettes, overlays = compute_silhouettes(image, state, model), []
    for hand_state in state.states:
        if (hand := hand_state.hand) is None:
            continue
        side, points = hand_state.side, hand.keypoints[:, :2]
        outline = silhouettes[side].find_contours()
        skeleton = [points[list(chain)] for chain in SKELETON_CHAINS] if np.isfinite(points).all() else []
        affine_frame = [transform_points(curve, hand.warp) for curve in (FRAME_CORNERS, FRAME_ARROW)]
        caption = f"{side}: {hand.label}" if show_labels and hand.label else side
        reconstruction = None
        if Layer.RECONSTRUCTION in layers:
            reconstruction = _render_reconstruction(hand, silhouettes[side], model, HAND_COLORS[side])
        overlays.append(
            HandOverlay(
                HAND_COLORS[side],
                hand_state.status is Status.OCCLUDED,
                _compute_bounds(hand, outline, skeleton),
                affine_frame if Layer.AFFINE_FRAME in layers else (),
                outline if Layer.OUTLINE in layers else (),
                skeleton if Layer.SKELETON in layers else (),
                reconstruction,
                caption if Layer.CAPTION in layers else "",
            )
        )
    return overlays


def _split_into_dashes(polygon: np.ndarray) -> list[np.ndarray]:
    endpoints = np.linspace(polygon, np.roll(polygon, -1, axis=0), 2 * DASHES_PER_EDGE, axis=1)
    return list(endpoints.reshape(-1, 2, 2))


def _blend_reconstruction(image: np.ndarray, reconstruction: Reconstruction) -> None:
    rgba, to_image = reconstruction
    corners = transform_points(len(rgba) * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]), to_image)
    left, top = corners.min(0).clip(0).astype(int).tolist()
    right, bottom = corners.max(0).clip(0).astype(int).tolist()
    region = image[top:bottom, left:right]
    if region.size:
        to_region = to_image[:2] - [[0, 0, left], [0, 0, top]]
        warped = cv2.warpAffine(rgba, to_region, region.shape[1::-1])
        alpha = warped[..., 3] / np.float32(255)
        region[:] = cv2.blendLinear(warped[..., :3], region, alpha, 1 - alpha)


def _draw_curves(image: np.ndarray, overlay: HandOverlay, thickness: int) -> None:
    def draw_polylines(curves: Sequence[np.ndarray], is_closed: bool, color: Sequence[int], line_width: int) -> None:
        points = [np.rint(curve * 2**SUBPIXEL_BITS).astype(np.int32) for curve in curves]
        cv2.polylines(image, points, is_closed, color, line_width, cv2.LINE_AA, SUBPIXEL_BITS)

    affine_frame = overlay.affine_frame
    if overlay.occluded and affine_frame:
        affine_frame = [*_split_into_dashes(affine_frame[0]), *affine_frame[1:]]
    draw_polylines(affine_frame, True, overlay.color, thickness)
    draw_polylines(overlay.outline, True, overlay.color, thickness if overlay.occluded else thickness + 1)
    draw_polylines(overlay.skeleton, False, (255, 255, 255), thickness)
    joints = [point[None] for chain in overlay.skeleton for point in chain]
    draw_polylines(joints, True, overlay.color, 2 * thickness + 1)


def _draw_captions(image: np.ndarray, overlays: Sequence[HandOverlay], thickness: int) -> None:
    height, width = image.shape[:2]
    font_scale = max(0.4, min(height, width) / 900)
    metrics = [cv2.getTextSize(overlay.caption, CAPTION_FONT, font_scale, thickness) for overlay in overlays]
    sizes = [(x + 2 * CAPTION_PADDING, y + CAPTION_PADDING + descent) for (x, y), descent in metrics]
    rectangles = position_captions([overlay.bounds for overlay in overlays], sizes, Rectangle(0, 0, width, height))
    for overlay, (_, descent), rectangle in zip(overlays, metrics, rectangles, strict=True):
        if overlay.caption and rectangle:
            left, top, right, bottom = map(round, rectangle)
            cv2.rectangle(image, (left, top), (right, bottom), overlay.color, cv2.FILLED)
            origin = left + CAPTION_PADDING, bottom - descent
            cv2.putText(image, overlay.caption, origin, CAPTION_FONT, font_scale, (0, 0, 0), thickness, cv2.LINE_AA)


def draw_overlays(
    image: np.ndarray,
    state: FrameState | Mapping[int, FrameState],
    model: AffSam,
    show_labels: bool = True,
    layers: Collection[Layer] = DEFAULT_LAYERS,
) -> np.ndarray:
    """Return a copy of the RGB `image` with both hands' `layers` drawn on it. An occluded hand's frame is dashed.

    `state` is one signer's, or each signer's by number, which then starts the captions.
    """
    image = image.copy()
    thickness = max(1, round(min(image.shape[:2]) / 400))
    if isinstance(state, Mapping):
        overlays = [
            replace(overlay, caption=overlay.caption and f"{number} {overlay.caption}")
            for number, signer_state in state.items()
            for overlay in build_overlays(image, signer_state, model, show_labels, layers)
        ]
    else:
        overlays = build_overlays(image, state, model, show_labels, layers)
    for overlay in sorted(overlays, key=lambda overlay: not overlay.occluded):
        if overlay.reconstruction:
            _blend_reconstruction(image, overlay.reconstruction)
    for overlay in overlays:
        _draw_curves(image, overlay, thickness)
    _draw_captions(image, overlays, thickness)
    return image


def write_overlay(
    path: Path,
    states: Iterable[FrameState | Mapping[int, FrameState]],
    frames: Iterable[Frame],
    model: AffSam,
    show_labels: bool = True,
    layers: Collection[Layer] = DEFAULT_LAYERS,
) -> None:
    """Write an MP4 file of `frames` with `states` drawn on them, tagged so that `is_overlay_video` recognizes it."""
    overlaid_frames = (
        replace(frame, picture=draw_overlays(frame.picture, state, model, show_labels, layers))
        for state, frame in zip(states, frames, strict=True)
    )
    write_video(path, overlaid_frames, kind="overlay")
