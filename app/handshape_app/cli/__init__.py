"""The `handshape` command. It imports only what the chosen command needs, so that it starts quickly."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from handshape_app import interrupts
from handshape_app.cli.commands import COMMANDS
from handshape_app.console import report_error
from handshape_app.error_log import log_to_file

INTERRUPTED_EXIT_STATUS = 130
GC_THRESHOLD = 5000  # net allocations between collections; the default is 700 before Python 3.13


def _run_command(arguments: list[str]) -> int:
    name = arguments.pop(0) if arguments and arguments[0] in COMMANDS else "window"
    command = import_module(f"handshape_app.cli.commands.{name}")
    parser = command.build_parser()
    options = parser.parse_args(arguments) if name == "window" else parser.parse_intermixed_args(arguments)
    # Our arrays are too small to gain from thread pools, whose idle threads busy-wait.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    # Our own messages report why a file or camera fails.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    if name != "window":
        # A fifth of the start-up time is otherwise spent on collections during the imports and at exit.
        gc.set_threshold(GC_THRESHOLD)
        atexit.register(gc.freeze)
    with interrupts.record_interrupts():
        return command.run(options)


def main(arguments: Sequence[str] | None = None) -> int:
    """The outermost error boundary. Returns the exit status."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label need not exist in the stream's encoding
    with log_to_file():
        try:
            return _run_command(list(sys.argv[1:] if arguments is None else arguments))
        except BrokenPipeError:
            # The consumer closed the pipe. Python would report that again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except KeyboardInterrupt:
            return INTERRUPTED_EXIT_STATUS
        except Exception as error:
            report_error(error)
    return 1
