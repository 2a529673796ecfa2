"""Frame states, tracks and pins, and their output as tables and overlays."""
