"""Per-hand features over time, handshape segmentation and clustering."""
