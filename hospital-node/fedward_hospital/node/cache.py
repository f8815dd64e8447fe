"""What a site keeps between messages. Losing any of it changes no result."""

import mmap
import sys
from collections.abc import Callable, Hashable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")

MAX_BYTES = 128 * 2**20
MAPPED_SHARE = 1 / 16
"""What a byte in a mapped file counts as: the system can page it out, but it takes up disk."""
IN_USE = 16
"""So many of the latest entries stay whatever their size, or each round would make them anew."""


class Cache:
    """Values by key. Beyond `max_bytes`, the least recently used ones go."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._values: dict[Hashable, Any] = {}
        self._sizes: dict[Hashable, float] = {}

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value under `key`, which `make` gives if there is none."""
        is_new = key not in self._values
        value: Value = make() if is_new else self._values.pop(key)
        self._values[key] = value
        self._sizes.pop(key, None)  # its user may add to it, so it is measured again
        if is_new:
            self._evict()
        return value

    def _evict(self) -> None:
        for key in self._values.keys() - self._sizes.keys():
            self._sizes[key] = size_of(self._values[key])
        total = sum(self._sizes.values())
        for key in list(self._values)[:-IN_USE]:
            if total > self._max_bytes:
                total -= self._sizes.pop(key)
                del self._values[key]
        self._sizes.pop(next(reversed(self._values)))


def size_of(value: Any) -> float:
    """About how many bytes a value holds. Of a plain object's attributes, only arrays count."""
    if isinstance(value, np.ndarray):
        owner: Any = value
        while isinstance(owner, np.ndarray):
            owner = owner.base
        is_mapped = isinstance(getattr(owner, "obj", None), mmap.mmap)
        return value.nbytes * (MAPPED_SHARE if is_mapped else 1)
    if isinstance(value, dict):
        parts = [*value, *value.values()]
    elif isinstance(value, list | tuple):
        parts = list(value)
    elif is_dataclass(value):
        parts = [getattr(value, field.name) for field in fields(value)]
    else:
        parts = [v for v in getattr(value, "__dict__", {}).values() if isinstance(v, np.ndarray)]
    return sys.getsizeof(value) + sum(map(size_of, parts))
