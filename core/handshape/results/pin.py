"""A manual constraint on one hand, and its stored form."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from handshape.errors import HandshapeError
from handshape.geometry import Box, Side


@dataclass(frozen=True)
class Pin:
    """In `frame`, the signer's hand of this `side` is at `box`, or is absent if that is None.

    An absence extends to `last_frame`, inclusive, if that is given. To correct a side, pin the hand's box to its true
    side.
    """

    frame: int
    side: Side
    box: Box | None = None
    last_frame: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "side", Side(self.side))
        if self.box is not None:
            box = Box(*self.box)
            if not (all(map(math.isfinite, box)) and box.size >= 1):
                raise HandshapeError(f"a pin's box needs a finite position and a size of at least 1 pixel, not {box}")
            object.__setattr__(self, "box", box)
        if self.last_frame == self.frame:
            object.__setattr__(self, "last_frame", None)
        if self.last_frame is not None and self.last_frame < self.frame:
            raise HandshapeError(f"a pin's last_frame {self.last_frame} is before its frame {self.frame}")
        if self.last_frame is not None and self.box is not None:
            raise HandshapeError("a pin with a box holds for one frame; last_frame is only for an absent hand")

    @property
    def frames(self) -> range:
        """The indices of the frames that it constrains."""
        return range(self.frame, (self.frame if self.last_frame is None else self.last_frame) + 1)

    def replaces(self, earlier: "Pin") -> bool:
        """Return whether it constrains the same hand as `earlier`, in all the frames of `earlier`."""
        return self.side is earlier.side and earlier.frame in self.frames and earlier.frames[-1] in self.frames


def pins_to_arrays(pins: Iterable[Pin]) -> dict[str, np.ndarray]:
    """Return the arrays `frames`, `last_frames`, `sides` and `boxes` (N, 3), whose row is NaN for an absent hand."""
    pins = list(pins)
    return {
        "frames": np.array([pin.frame for pin in pins], np.int64),
        "last_frames": np.array([pin.frames[-1] for pin in pins], np.int64),
        "sides": np.array([pin.side.value for pin in pins], str),
        "boxes": np.array([pin.box or [math.nan] * 3 for pin in pins], float).reshape(-1, 3),
    }


def arrays_to_pins(arrays: Mapping[str, np.ndarray]) -> tuple[Pin, ...]:
    """Invert `pins_to_arrays`."""
    rows = zip(*(arrays[name].tolist() for name in ("frames", "sides", "boxes", "last_frames")), strict=True)
    return tuple(Pin(frame, side, None if math.isnan(box[0]) else Box(*box), last) for frame, side, box, last in rows)
