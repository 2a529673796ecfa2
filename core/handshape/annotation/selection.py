"""Resolving ambiguity: use what the user or the file states, or else raise an error that lists the choices."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handshape.errors import HandshapeError

if TYPE_CHECKING:
    from pathlib import Path

    from handshape.geometry import Side

PARTICIPANT_HINT = "choose a participant with --participant"


class AmbiguityError(HandshapeError):
    """Several hands, tiers, participants, coders or videos could be meant, so the user must choose."""

    def __init__(self, path: Path, problem: str, choices: Iterable[str], remedy: str) -> None:
        super().__init__(path, problem, list(choices), remedy)  # `args` lets it cross a process boundary

    def __str__(self) -> str:
        path, problem, choices, remedy = self.args
        return f"{path}: {problem}: {', '.join(map(repr, choices))}; {remedy}"


@dataclass(frozen=True)
class Selection:
    """The user's options for an ELAN file. They take precedence over the file's metadata.

    `left_tiers` and `right_tiers` are names of handshape tiers. `video` is the name or path of a linked video.
    """

    participant: str | None = None
    dominant: Side | None = None
    left_tiers: tuple[str, ...] = ()
    right_tiers: tuple[str, ...] = ()
    video: str | None = None
    coder: str | None = None


NO_SELECTION = Selection()
