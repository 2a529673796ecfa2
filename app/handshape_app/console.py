"""Messages on the terminal."""

import sys
from pathlib import Path

from handshape_app.error_log import escape_controls, log_error


def print_message(message: object) -> None:
    """Print one line to standard error, above any progress bar."""
    from tqdm import tqdm

    tqdm.write(f"handshape: {escape_controls(str(message))}", sys.stderr)


def report_error(error: BaseException, path: Path | None = None) -> None:
    """Print one line that names the cause and the input `path`, and log the traceback."""
    print_message(log_error(error, path))
