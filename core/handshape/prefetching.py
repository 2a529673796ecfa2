"""Runs an iterator ahead of its consumer, on another thread."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")


def prefetch(items: Iterable[Item], count: int) -> Generator[Item, None, None]:
    """Yield `items`, none of which may be None, while a thread computes up to `count` further ones.

    An exception is raised in its item's position. Closing the generator stops the thread after its current item.
    """
    iterator, executor = iter(items), ThreadPoolExecutor(1, "prefetch")

    def compute_next() -> Item | None:
        return next(iterator, None)

    try:
        futures = deque(executor.submit(compute_next) for _ in range(count))
        while (item := futures.popleft().result()) is not None:
            futures.append(executor.submit(compute_next))
            yield item
    finally:
        executor.shutdown(cancel_futures=True)
