"""Scales the amount of work by `--effort`, where 1 is the full recipe."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def scale_count(count: int, effort: float, minimum: int = 1) -> int:
    """Return `count` times `effort`, rounded, and at least `minimum`."""
    return max(minimum, round(count * effort))


def select_evenly(items: Sequence[Item], effort: float, minimum: int = 1) -> list[Item]:
    """Return the evenly spaced fraction `effort` of `items`: at least `minimum` of them, and at most all."""
    count = min(len(items), scale_count(len(items), effort, minimum))
    return [items[index * len(items) // count] for index in range(count)]


def split_into_shards(count: int, shard_size: int) -> list[int]:
    """Return the sizes of the shards that hold `count` records. Only the last is smaller than `shard_size`."""
    return [min(shard_size, count - start) for start in range(0, count, shard_size)]
