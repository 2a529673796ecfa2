"""The error boundary that entry points share: one line for the user, and the traceback in a log file."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

import platformdirs

from handshape.errors import HandshapeError

MAX_LOG_BYTES = 2**20
_logger = logging.getLogger(__name__)


def get_log_path() -> Path:
    return platformdirs.user_state_path("handshape", appauthor=False) / "handshape.log"


class _PrivateLogHandler(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        from handshape.storage.files import make_directory

        make_directory(Path(self.baseFilename).parent)
        Path(self.baseFilename).touch(0o600)
        return super()._open()

    def handleError(self, record: logging.LogRecord) -> None:
        """Drop the record: an unwritable log must not bury the message for the user."""


@contextmanager
def log_to_file() -> Iterator[None]:
    """Append warnings and errors to the log file, which is created on first use. Nested calls do nothing."""
    root = logging.getLogger()
    if any(isinstance(handler, _PrivateLogHandler) for handler in root.handlers):
        yield
        return
    handler = _PrivateLogHandler(get_log_path(), "a", MAX_LOG_BYTES, 1, "utf-8", delay=True, errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"))
    with closing(handler):
        root.addHandler(handler)
        try:
            yield
        finally:
            root.removeHandler(handler)


def escape_controls(text: str) -> str:
    """Escape control characters, so that `text` is one line and cannot steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


def log_error(error: BaseException, path: Path | None = None) -> str:
    """Log the traceback of `error`, and return a message for the user that names the cause and the input `path`."""
    if isinstance(error, OSError) and error.strerror:
        has_filename = isinstance(error.filename, str | bytes | Path)
        message = f"{os.fsdecode(error.filename)}: {error.strerror}" if has_filename else error.strerror
    elif isinstance(error, HandshapeError | OSError):
        message = str(error)
    else:
        message = f"unexpected {type(error).__name__}: {error} (the traceback is in {get_log_path()})"
    if path and path.name not in message:
        message = f"{path}: {message}"
    _logger.error("%s", message, exc_info=error)
    return message
