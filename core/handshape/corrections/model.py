"""A user's corrections of one video. They are user data, and are never kept only in a cache."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import platformdirs

from handshape.config.settings import Settings
from handshape.errors import HandshapeError
from handshape.geometry import Region, Side
from handshape.results.pin import Pin, arrays_to_pins, pins_to_arrays
from handshape.storage.digests import compute_video_digest
from handshape.storage.files import load_arrays, lock_file, save_arrays

FORMAT_KIND, FORMAT_VERSION = "handshape corrections", 2
MIN_SAME_SIGNER_IOU = 0.6  # of two regions

Selection = tuple[int | None, Region | None]
"""A signer number and a region, which together select a person. With neither, it is the most prominent one."""


def get_corrections_path(content_digest: str) -> Path:
    return platformdirs.user_data_path("handshape", appauthor=False) / "corrections" / f"{content_digest}.npz"


def get_video_corrections_path(video: Path) -> Path:
    return get_corrections_path(compute_video_digest(video))


def _encode_selection(selection: Selection) -> list[int]:
    """Return the signer number and the region as five integers, with zeros for None."""
    signer, region = selection
    return [signer or 0, *(region or [0] * 4)]


def _decode_selection(values: list[int]) -> Selection:
    signer, *region = values
    return signer or None, Region(*region) if any(region) else None


def _compute_iou(first: Region, second: Region) -> float:
    first_area, second_area, overlap = (
        region.width * region.height for region in (first, second, first.intersect(second))
    )
    return overlap / max(first_area + second_area - overlap, 1)


def _append_pin(pins: tuple[Pin, ...], pin: Pin) -> tuple[Pin, ...]:
    return *(earlier for earlier in pins if not pin.replaces(earlier)), pin


@dataclass(frozen=True)
class Corrections:
    """The selected person's `pins`, in the order in which they were made, and whether the video is `mirrored`.

    `signer` and `region` select the person: see `Selection`. `other_pins` keeps the pins of the other selections.
    """

    pins: tuple[Pin, ...] = ()
    region: Region | None = None
    mirrored: bool = False
    signer: int | None = None
    other_pins: tuple[tuple[Selection, tuple[Pin, ...]], ...] = ()

    @classmethod
    def _from_groups(
        cls, groups: dict[Selection, tuple[Pin, ...]], selection: Selection, mirrored: bool
    ) -> "Corrections":
        others = [(other, pins) for other, pins in groups.items() if pins and other != selection]
        others.sort(key=lambda group: _encode_selection(group[0]))
        signer, region = selection
        return cls(groups.get(selection, ()), region, mirrored, signer, tuple(others))

    @property
    def _selection(self) -> Selection:
        return self.signer, self.region and Region(*self.region)

    @property
    def _groups(self) -> dict[Selection, tuple[Pin, ...]]:
        return dict(self.other_pins) | {self._selection: self.pins}

    @classmethod
    def load(cls, path: Path) -> "Corrections":
        """Return the corrections in the file at `path`, or empty ones if it does not exist."""
        if not path.exists():
            return cls()
        arrays = load_arrays(path, FORMAT_KIND, FORMAT_VERSION)
        try:
            if "selection" not in arrays:  # format 1 has one selection, and no ranges
                arrays["selection"] = np.array(_encode_selection((None, arrays["region"].tolist())))
                arrays["pin_selections"] = np.tile(arrays["selection"], (len(arrays["frames"]), 1))
                arrays["last_frames"] = arrays["frames"]
            groups: dict[Selection, tuple[Pin, ...]] = {}
            selections = map(_decode_selection, arrays["pin_selections"].tolist())
            for selection, pin in zip(selections, arrays_to_pins(arrays), strict=True):
                groups[selection] = *groups.get(selection, ()), pin
            return cls._from_groups(groups, _decode_selection(arrays["selection"].tolist()), bool(arrays["mirrored"]))
        except (TypeError, ValueError, IndexError) as error:
            raise HandshapeError(f"{path}: is a damaged {FORMAT_KIND} file: {error}") from error

    def save(self, path: Path) -> None:
        rows = [(_encode_selection(selection), pin) for selection, pins in self._groups.items() for pin in pins]
        save_arrays(
            path,
            FORMAT_KIND,
            FORMAT_VERSION,
            selection=_encode_selection(self._selection),
            mirrored=self.mirrored,
            pin_selections=[selection for selection, _ in rows],
            **pins_to_arrays(pin for _, pin in rows),
        )

    def save_changes(self, path: Path, base: "Corrections") -> None:
        """Apply to the file the changes from `base` to these corrections, keeping those that other processes saved."""
        with lock_file(path):
            stored = Corrections.load(path)
            if stored == base:
                self.save(path)
                return
            mirrored = self.mirrored if self.mirrored != base.mirrored else stored.mirrored
            base_groups, own_groups, groups = (item.with_mirrored(mirrored)._groups for item in (base, self, stored))
            for selection in base_groups | own_groups:
                base_pins, own_pins = base_groups.get(selection, ()), own_groups.get(selection, ())
                pins = tuple(pin for pin in groups.get(selection, ()) if pin in own_pins or pin not in base_pins)
                for pin in own_pins:
                    if pin not in base_pins:
                        pins = _append_pin(pins, pin)
                groups[selection] = pins
            selection = self._selection if self._selection != base._selection else stored._selection
            self._from_groups(groups, selection, mirrored).save(path)

    def overrides_settings(self, settings: Settings) -> bool:
        """Return whether these corrections select another person or mirroring than `settings` alone."""
        return (self.signer, self.region, self.mirrored) != (None, settings.region, settings.mirrored)

    def describe(self) -> str:
        signer = f"signer {self.signer}" if self.signer else ""
        region = f"region {','.join(map(str, self.region))}" if self.region else ""
        return "; ".join(filter(None, [f"pins: {len(self.pins)}", signer, region, "mirrored" if self.mirrored else ""]))

    def with_pin(self, pin: Pin) -> "Corrections":
        """Add `pin`, and remove the pins that it replaces."""
        return replace(self, pins=_append_pin(self.pins, pin))

    def without_pins(self, frame: int, *sides: Side) -> "Corrections":
        """Remove the pins on `sides` that constrain `frame`. A range is removed whole."""
        return replace(self, pins=tuple(pin for pin in self.pins if frame not in pin.frames or pin.side not in sides))

    def with_mirrored(self, mirrored: bool) -> "Corrections":
        """Set the mirroring. Every pin stays on its hand, whose side changes."""
        if mirrored == self.mirrored:
            return self
        groups = {
            selection: tuple(replace(pin, side=pin.side.other) for pin in pins)
            for selection, pins in self._groups.items()
        }
        return self._from_groups(groups, self._selection, mirrored)

    def with_signer(self, number: int | None) -> "Corrections":
        """Select the person with this `number` in the whole image, or with None the most prominent one."""
        return self._from_groups(self._groups, (number, None), self.mirrored)

    def with_region(self, region: Region | None) -> "Corrections":
        """Select the most prominent person in `region`.

        A region without pins of its own takes those of the same person: of a region that mostly overlaps it, or else
        of the whole image, if it contains all their boxes.
        """
        groups, region = self._groups, region and Region(*region)
        if region and (None, region) not in groups:
            whole_image_pins = groups.get((None, None), ())
            boxes = [pin.box for pin in whole_image_pins if pin.box]
            if similar := [key for key in groups if key[1] and _compute_iou(key[1], region) >= MIN_SAME_SIGNER_IOU]:
                groups[None, region] = groups.pop(similar[-1])
            elif boxes and all(region.edge_distance(box) >= 0 for box in boxes):
                groups[None, region] = whole_image_pins
        return self._from_groups(groups, (None, region), self.mirrored)

    def with_settings(self, settings: Settings) -> "Corrections":
        """Take the region and the mirroring from `settings`, where it sets them."""
        corrections = self.with_mirrored(self.mirrored or settings.mirrored)
        return corrections.with_region(settings.region) if settings.region else corrections

    def apply_to(self, settings: Settings) -> Settings:
        """Return `settings` itself if nothing changes, so that its cached classifier and digests are kept."""
        if (self.region, self.mirrored) == (settings.region, settings.mirrored):
            return settings
        return replace(settings, region=self.region, mirrored=self.mirrored)
