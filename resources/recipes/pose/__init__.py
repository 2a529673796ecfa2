"""Trains the offline and the live pose network, which map an upright hand crop to a descriptor and 21 keypoints."""
