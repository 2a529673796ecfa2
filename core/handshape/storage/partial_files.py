"""Names for temporary files and directories, and the removal of those that killed processes left."""

import os
import platform
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX = ".partial-"
MAX_IDLE_SECONDS = 7 * 24 * 3600
_HOST_ID = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_NAME_PATTERN = re.compile(re.escape(PREFIX) + r"(?P<pid>\d{1,9})-(?P<host_id>[0-9a-f]{8})-[0-9a-f]{12}(\.\w+)?")


def make_partial_path(directory: Path, suffix: str = "") -> Path:
    """Return a unique, short path that identifies this process. A file extension is kept, for encoders that read it."""
    suffix = suffix if re.fullmatch(r"\.\w{1,10}", suffix) else ""
    return directory / f"{PREFIX}{os.getpid()}-{_HOST_ID}-{os.urandom(6).hex()}{suffix}"


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _is_stale(path: Path, pid: int, host_id: str) -> bool:
    # Signal 0 probes a process only on POSIX, and only on this host.
    if os.name == "posix" and host_id == _HOST_ID:
        return not _is_running(pid)
    return time.time() - path.stat().st_mtime > MAX_IDLE_SECONDS


def remove_stale_partials(directory: Path) -> None:
    """Delete the entries of `directory` that `make_partial_path` named for a process that has exited."""
    with suppress(OSError):
        for match in filter(None, map(_NAME_PATTERN.fullmatch, os.listdir(directory))):
            path = directory / match.string
            with suppress(OSError):
                if _is_stale(path, int(match["pid"]), match["host_id"]):
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def make_partial_directory(parent: Path) -> Iterator[Path]:
    """Yield a private temporary directory in `parent`, which a later run deletes if this process is killed."""
    remove_stale_partials(parent)
    (directory := make_partial_path(parent)).mkdir(0o700)
    try:
        yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)
