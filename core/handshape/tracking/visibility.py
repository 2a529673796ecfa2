"""Decides whether a tracked hand is fully visible."""

from handshape.tracking.hand_fitting import TrackedHand

MIN_VISIBLE_FRACTION = 0.8
MIN_EDGE_DISTANCE = 0.4  # hand sizes


def is_fully_visible(hand: TrackedHand) -> bool:
    """Return whether `hand` is neither occluded nor truncated by the edge of the image."""
    return hand.visible_fraction >= MIN_VISIBLE_FRACTION and hand.candidate.edge_distance >= MIN_EDGE_DISTANCE
