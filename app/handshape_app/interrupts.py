"""Records Ctrl-C, because a compiled library can discard the `KeyboardInterrupt` that is raised inside it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_interrupted = threading.Event()


def _handle_interrupt(*_: object) -> None:
    _interrupted.set()
    raise KeyboardInterrupt


@contextmanager
def record_interrupts() -> Iterator[None]:
    """Record SIGINT for `raise_if_interrupted` within the block, unless the process has another handler for it."""
    previous_handler = signal.getsignal(signal.SIGINT)
    is_main_thread = threading.current_thread() is threading.main_thread()
    installs_handler = is_main_thread and previous_handler is signal.default_int_handler
    if installs_handler:
        signal.signal(signal.SIGINT, _handle_interrupt)
    try:
        yield
    finally:
        _interrupted.clear()
        if installs_handler:
            signal.signal(signal.SIGINT, previous_handler)


def raise_if_interrupted() -> None:
    if _interrupted.is_set():
        raise KeyboardInterrupt
