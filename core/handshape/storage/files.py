"""The one write path: atomic replacement, locks, overwrite protection, and versioned archives of arrays."""

import csv
import os
import stat
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import platformdirs

from handshape.errors import HandshapeError, WriteError
from handshape.storage.partial_files import make_partial_path, remove_stale_partials

LOCK_TIMEOUT_SECONDS = 120
MAX_HEADER_BYTES = 2**16
_held_locks: set[tuple[int, Path]] = set()  # (thread id, lock file)


def _resolve_path(path: Path) -> Path:
    """Like `Path.resolve`, which raises `RuntimeError` on a symlink loop before Python 3.13."""
    return Path(os.path.realpath(path))


def _find_user_directory(path: Path) -> Path | None:
    """Return the application's data, state or cache directory that contains `path`, if one does."""
    directories = platformdirs.PlatformDirs("handshape", appauthor=False)
    roots = directories.user_data_path, directories.user_state_path, directories.user_cache_path
    return next((root for root in map(_resolve_path, roots) if _resolve_path(path).is_relative_to(root)), None)


@contextmanager
def _raising_write_error(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"{path}: cannot be saved: {error.strerror or error}") from error


def make_directory(directory: Path) -> None:
    """Create `directory` and its parents. The application's data, state and cache directories get mode 700."""
    with _raising_write_error(directory):
        if root := _find_user_directory(directory):
            parts = _resolve_path(directory).relative_to(root).parts
            for depth in range(len(parts) + 1):
                (ancestor := root.joinpath(*parts[:depth])).mkdir(0o700, parents=True, exist_ok=True)
                with suppress(OSError):  # not every file system has modes
                    ancestor.chmod(stat.S_IMODE(ancestor.stat().st_mode) & ~0o077)
        else:
            directory.mkdir(parents=True, exist_ok=True)


def check_writable(path: Path) -> os.stat_result | None:
    """Raise `WriteError` unless `atomic_write(path)` can succeed. Return the existing file's status, if any."""
    directory = _resolve_path(path).parent
    with _raising_write_error(path):
        if _find_user_directory(directory):
            make_directory(directory)
        if not directory.is_dir():
            raise WriteError(f"{path}: the directory {directory} does not exist")
        if not os.access(directory, os.W_OK):
            raise WriteError(f"{path}: the directory {directory} is read-only")
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
    if not stat.S_ISREG(status.st_mode):
        raise WriteError(f"{path}: is {'a directory' if stat.S_ISDIR(status.st_mode) else 'not a regular file'}")
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):  # os.access alone is always true for root
        raise WriteError(f"{path}: cannot be saved: the file is read-only")
    return status


def check_output(path: Path, is_own_output: Callable[[Path], bool], overwrite: bool = False) -> None:
    """Raise `WriteError` if `path` is unwritable or, unless `overwrite`, has content that fails `is_own_output`."""
    status = check_writable(path)
    with _raising_write_error(path):
        if status and status.st_size and not overwrite and not is_own_output(path):
            raise WriteError(
                f"{path}: exists, and is not an earlier output of this kind; "
                "choose another name, or replace it with --overwrite (in Python, overwrite=True)"
            )


def has_csv_header(path: Path, leading_columns: Sequence[str]) -> bool:
    """Return whether the header starts with `leading_columns` and, as in all our tables, ends with `format`."""
    with path.open("rb") as file:
        lines = file.readline(MAX_HEADER_BYTES).decode(errors="replace").splitlines()
    header = next(csv.reader(lines), [])
    return header[: len(leading_columns)] == list(leading_columns) and header[-1:] == ["format"]


def _copy_permissions(status: os.stat_result, partial: Path, is_private: bool) -> None:
    mode = stat.S_IMODE(status.st_mode)
    if is_private and mode & stat.S_IROTH:
        mode &= ~0o077
    # Not every file system has owners and modes, and only root can set the owner.
    for owner_id in (-1, status.st_uid):
        with suppress(OSError, AttributeError):
            os.chown(partial, owner_id, status.st_gid)
    with suppress(OSError):
        partial.chmod(mode)


def _sync_path(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file, which is synced and atomically replaces `path` if the block succeeds.

    An existing file keeps its mode, and a symlink keeps pointing to it. In the application's data, state and cache
    directories, missing parents are created and files are private. Failures to write raise `WriteError`.
    """
    status, target = check_writable(path), _resolve_path(path)
    is_private = _find_user_directory(target) is not None
    remove_stale_partials(target.parent)
    partial = make_partial_path(target.parent, path.suffix)
    try:
        with _raising_write_error(path):
            partial.touch(0o600 if status or is_private else 0o666, exist_ok=False)
        try:
            yield partial
        except OSError as error:
            if error.filename not in (None, partial, str(partial)):
                raise  # concerns another file
            raise WriteError(f"{path}: cannot be saved: {error.strerror or error}") from error
        with _raising_write_error(path):
            _sync_path(partial, os.O_RDWR)
            if status := check_writable(path) or status:
                _copy_permissions(status, partial, is_private)
            partial.replace(target)
        with suppress(OSError):  # Windows and some network file systems cannot sync a directory
            _sync_path(target.parent, os.O_RDONLY)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_bytes(path: Path, data: bytes) -> None:
    """Write `data` through `atomic_write`."""
    with atomic_write(path) as partial:
        partial.write_bytes(data)


@contextmanager
def lock_file(path: Path, timeout: float = LOCK_TIMEOUT_SECONDS) -> Iterator[None]:
    """Exclude other threads and processes from a read-modify-write of `path`, which need not exist. Reentrant.

    The lock file is beside `path`, so that other accounts and hosts see it, and is deleted on release.
    """
    import filelock  # slow to import

    target = _resolve_path(path)
    lock_path = target.with_name(f".handshape-{zlib.crc32(os.fsencode(target.name.casefold())):08x}.lock")
    key = threading.get_ident(), lock_path
    if key in _held_locks:
        yield
        return
    check_writable(path)
    lock = filelock.FileLock(lock_path, timeout, mode=0o600 if _find_user_directory(target) else 0o666)
    with _raising_write_error(path):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise WriteError(f"{path}: is still locked by another handshape process after {timeout} s") from None
    _held_locks.add(key)
    try:
        yield
    finally:
        _held_locks.remove(key)
        # Unlink first: filelock retries if it acquires an unlinked file. On Windows, it deletes the file itself.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()


class _Arrays(dict[str, np.ndarray]):
    """The arrays of an archive. Reading a missing one raises `HandshapeError`."""

    description = ""

    def __missing__(self, name: str) -> NoReturn:
        raise HandshapeError(f"{self.description}: the array {name!r} is missing")

    def pop(self, name: str, *default: Any) -> Any:  # type: ignore[override]
        return super().pop(name, *default) if default or name in self else self[name]


def save_arrays(path: Path, kind: str, version: int, **arrays: Any) -> None:
    with atomic_write(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, kind=kind, version=version, **arrays)


def save_uncompressed_arrays(path: Path, kind: str, version: int, **arrays: Any) -> None:
    """Like `save_arrays`, but several times faster to write and to read. Floats hardly compress."""
    with atomic_write(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, kind=kind, version=version, **arrays)


def is_archive_of_kind(path: Path, kind: str) -> bool:
    """Return whether `save_arrays` wrote `path` with this `kind`."""
    with suppress(Exception), path.open("rb") as file:  # see load_arrays
        return str(np.lib.npyio.NpzFile(file)["kind"]) == kind
    return False


def load_arrays(path: Path, kind: str, version: int) -> dict[str, np.ndarray]:
    """Return the arrays of an archive of this `kind`, in a format no newer than `version`.

    A damaged archive raises `HandshapeError`, and so does indexing the result with the name of a missing array.
    """
    with path.open("rb") as file:
        try:
            arrays = _Arrays(np.lib.npyio.NpzFile(file))
            found_kind, found_version = str(arrays.pop("kind")), int(arrays.pop("version"))
        except Exception as error:  # zipfile, its decompressors and NumPy's header parser share no base class
            raise HandshapeError(f"{path}: not a {kind} file, or a damaged one") from error
    if found_kind != kind:
        raise HandshapeError(f"{path}: holds a {found_kind}, not a {kind}")
    if found_version > version:
        raise HandshapeError(f"{path}: is in format {found_version}, which needs a newer handshape")
    arrays.description = f"{path}: is a damaged {kind} file"
    return arrays
