"""Finds annotations by time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import Generic, Protocol, TypeVar


class Interval(Protocol):
    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


IntervalType = TypeVar("IntervalType", bound=Interval)


class IntervalIndex(Generic[IntervalType]):
    """`items` are half-open intervals, sorted by start. They may overlap."""

    def __init__(self, items: Iterable[IntervalType]) -> None:
        self.items = sorted(items, key=lambda item: item.start)
        self._starts = [item.start for item in self.items]
        self._max_ends = list(accumulate((item.end for item in self.items), max))

    def find_overlapping(self, start: float, end: float) -> list[IntervalType]:
        candidates = self.items[bisect_right(self._max_ends, start) : bisect_left(self._starts, end)]
        return [item for item in candidates if item.end > start]

    def find_containing(self, time: float) -> list[IntervalType]:
        return self.find_overlapping(time, time + 1e-3)
