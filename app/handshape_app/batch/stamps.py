"""A stamp records which video an output in a directory came from, and everything that determined its content."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from handshape.storage.digests import compute_digest
from handshape.storage.files import make_directory, write_bytes

DIRECTORY_NAME, FORMAT = ".handshape", "handshape stamp 2"


class Stamp(NamedTuple):
    source: str  # absolute, with symlinks resolved
    size: int
    mtime_ns: int
    content_digest: str
    options_digest: str


def get_stamp_path(output_directory: Path, target: Path) -> Path:
    """The name is a digest, because the target's name may already have the maximum length."""
    name = compute_digest(os.fsencode(target.relative_to(output_directory).as_posix()))
    return output_directory / DIRECTORY_NAME / f"{name}.json"


def read_stamp(path: Path) -> Stamp | None:
    """Return None if the stamp is missing, damaged or in another format."""
    try:
        return Stamp(**json.loads(path.read_bytes())[FORMAT])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def write_stamp(path: Path, stamp: Stamp) -> None:
    make_directory(path.parent)
    write_bytes(path, json.dumps({FORMAT: stamp._asdict()}).encode())
