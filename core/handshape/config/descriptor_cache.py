"""Descriptors of example crops, kept apart from the immutable examples."""

from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np


class DescriptorCache:
    """Maps an example and an embedder's digest to descriptors (views, d), while the example lives. Thread-safe."""

    def __init__(self) -> None:
        self._entries: WeakKeyDictionary[object, dict[str, np.ndarray]] = WeakKeyDictionary()
        self._lock = Lock()

    def get_entries(self, example: object) -> dict[str, np.ndarray]:
        """Return a snapshot of the example's descriptors, by digest."""
        with self._lock:
            return dict(self._entries.get(example, {}))

    def set_entry(self, example: object, digest: str, descriptors: np.ndarray) -> None:
        with self._lock:
            self._entries.setdefault(example, {})[digest] = descriptors


DESCRIPTOR_CACHE = DescriptorCache()
