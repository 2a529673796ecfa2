"""Tracking settings as plain values that can be sent to another process."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from handshape.errors import HandshapeError
from handshape.inventory import DEFAULT_SHAPE_SET

if TYPE_CHECKING:
    from handshape import Settings


@dataclass(frozen=True)
class SettingsOptions:
    """The values that `settings` is built from. The file `profile` need not exist yet."""

    mirrored: bool = False
    region: tuple[int, int, int, int] | None = None
    profile: Path | None = None
    shapes: str = DEFAULT_SHAPE_SET

    @classmethod
    def from_arguments(cls, options: argparse.Namespace, may_be_new: bool = False) -> SettingsOptions:
        from handshape.config.profiles import DEFAULT_PROFILE_NAME, profile_path

        path = None if options.profile == "none" else profile_path(options.profile).absolute()
        if path and not (may_be_new or options.profile == DEFAULT_PROFILE_NAME or path.exists()):
            raise HandshapeError(f"{path}: there is no such profile; `handshape teach --profile` makes one")
        given = {name: getattr(options, name) for name in ("mirrored", "region", "shapes") if name in options}
        return cls(profile=path, **given)

    @cached_property
    def settings(self) -> Settings:
        from handshape import Profile, Region, Settings

        profile = Profile.load(self.profile) if self.profile and self.profile.exists() else Profile()
        return Settings(self.mirrored, self.region and Region(*self.region), profile=profile, shapes=self.shapes)
