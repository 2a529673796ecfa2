"""Runs picklable calls in local worker processes or on a Dask cluster, and yields each future as it completes."""

import logging
import multiprocessing
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Future,
    ProcessPoolExecutor,
    as_completed,
    wait,
)
from multiprocessing.synchronize import Event
from typing import Any

from handshape.errors import HandshapeError

SCHEDULER_TIMEOUT_SECONDS = 10
CompletedCalls = Generator[tuple[int, Future[Any]], None, None]
"""The index of each call with its completed future."""
_cancellation: Event | threading.Event = threading.Event()


def raise_if_cancelled() -> None:
    """In a local worker process, raise `HandshapeError` if the parent has cancelled the run."""
    if _cancellation.is_set():
        raise HandshapeError("cancelled")


def _initialize_worker(cancellation: Event) -> None:
    global _cancellation
    _cancellation = cancellation
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def run_in_processes(calls: Sequence[Callable[[], Any]], process_count: int) -> CompletedCalls:
    """Run `calls` in order of submission. If a process dies, only its own call fails, with `BrokenExecutor`."""
    context = multiprocessing.get_context("spawn")
    cancellation, pending = context.Event(), deque(enumerate(calls))
    # A pool fails all its futures when one of its processes dies, so each process is a pool of its own.
    executors: list[ProcessPoolExecutor] = []
    running: dict[Future[Any], tuple[int, ProcessPoolExecutor]] = {}

    def submit_next(executor: ProcessPoolExecutor | None) -> None:
        if not pending:
            return
        if executor is None:
            executors.append(executor := ProcessPoolExecutor(1, context, _initialize_worker, (cancellation,)))
        index, call = pending.popleft()
        running[executor.submit(call)] = index, executor

    try:
        for _ in range(min(process_count, len(calls))):
            submit_next(None)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, executor = running.pop(future)
                submit_next(None if isinstance(future.exception(), BrokenExecutor) else executor)
                yield index, future
    finally:
        cancellation.set()
        for executor in executors:
            executor.shutdown(cancel_futures=True)


def run_on_cluster(calls: Sequence[Callable[[], Any]], address: str) -> CompletedCalls:
    """Run `calls` on the Dask scheduler at `address`, which repeats the call of a worker that dies."""
    try:
        from distributed import Client
    except ImportError:
        raise HandshapeError("--dask needs the dask extra: pip install 'handshape[dask]'") from None
    # Dask's own handler prints tracebacks; the root logger's writes them to the log file.
    dask_logger = logging.getLogger("distributed")
    dask_logger.handlers, dask_logger.propagate = [], True
    try:
        client = Client(address, timeout=SCHEDULER_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise HandshapeError(f"no Dask scheduler answers at {address} ({error})") from error
    with client:
        executor = client.get_executor(pure=False)
        indices = {executor.submit(call): index for index, call in enumerate(calls)}
        try:
            for future in as_completed(indices):
                if isinstance(error_of_call := future.exception(), CancelledError):
                    raise error_of_call
                yield indices[future], future
        except CancelledError as error:
            raise HandshapeError(f"the Dask scheduler at {address} stopped; run again to resume") from error
