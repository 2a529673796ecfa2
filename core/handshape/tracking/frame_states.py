"""Assembles the public frame states, without labels, from the geometry and embedding stages."""

import numpy as np

from handshape.config.settings import Settings
from handshape.geometry import Box, Side
from handshape.results.state import FrameState, Hand, HandState, Reason
from handshape.tracking.embedding import FrameFeatures, HandFeatures
from handshape.tracking.hand_fitting import TrackedHand
from handshape.tracking.observation import MAX_OCCLUDER_DISTANCE
from handshape.tracking.occlusion import separate_boxes
from handshape.tracking.tracker import TrackerFrame
from handshape.tracking.visibility import MIN_EDGE_DISTANCE, is_fully_visible

MAX_FACE_DISTANCE = 0.8  # mean box sizes, for an occlusion to be attributed to the face


def _get_reason(hand: TrackedHand, other: TrackedHand | None, face: Box | None) -> Reason:
    if is_fully_visible(hand):
        return Reason.CLEAR
    if hand.candidate.edge_distance < MIN_EDGE_DISTANCE:
        return Reason.EDGE
    if other and hand.box.normalized_distance(other.box) < MAX_OCCLUDER_DISTANCE:
        return Reason.HAND
    return Reason.FACE if face and hand.box.normalized_distance(face) < MAX_FACE_DISTANCE else Reason.OTHER


def _build_hand(features: HandFeatures, other: TrackedHand | None) -> Hand:
    """The descriptor and quality are rounded as a `Track` stores them, so that it can be labelled again exactly."""
    hand = features.hand
    return Hand(
        box=separate_boxes(hand, other),
        warp=hand.warp,
        coefficients=hand.fit_history[-1].coefficients,
        energy=hand.energy,
        label="",
        guesses=(),
        descriptor=features.sample.embedding.descriptor.astype(np.float16).astype(np.float32),
        clarity=float(np.float32(features.quality)),
        keypoints=features.keypoints,
    )


def build_frame_state(frame: TrackerFrame, features: FrameFeatures, settings: Settings) -> FrameState:
    """Return the unlabelled state of `frame`. `features` are keyed by the side that each hand appears to be."""
    states = []
    for side in Side:
        image_side = settings.to_image_side(side)
        if hand := features.get(image_side):
            other = frame.hands.get(image_side.other)
            states.append(HandState(side, _get_reason(hand.hand, other, frame.face), _build_hand(hand, other)))
        else:
            states.append(HandState(side))
    left, right = states
    return FrameState(frame.frame, frame.time, left, right, frame.face, frame.starts_shot)
