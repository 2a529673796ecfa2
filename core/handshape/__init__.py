"""Tracks a signer's hands through video, and classifies their handshapes. docs/python.md is the guide.

import handshape

for frame in handshape.track("signing.mp4"):
    if hand := frame.right.hand:
        print(frame.time, hand.label)
"""

import os

import lazy_loader

# ONNX Runtime stores a device id and queues telemetry during its import, unless this is set first. Worker processes
# inherit the variable.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Names load on first use, from __init__.pyi, so that `handshape --help` need not import Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
