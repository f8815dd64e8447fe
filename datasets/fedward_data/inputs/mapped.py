"""Arrays that may be larger than memory."""

import mmap
from collections.abc import Iterable
from math import prod
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers

IN_MEMORY_BYTES = 8 * 2**20
"""A smaller array is not worth the open file that each mapping holds."""

Batch = tuple[Integers, NDArray[Any]]
"""The places of some rows in the whole, and those rows."""


def mapped_array(
    batches: Iterable[Batch], shape: tuple[int, ...], dtype: type[np.generic], folder: Path | None
) -> NDArray[Any]:
    """A read-only array of the batches' rows, mapped from a file on the disk of `folder`.

    The file has no name and only its owner's permissions, and goes with the array or the process.
    It is filled by writes, which raise `OSError` on a full disk. Filling it through the mapping
    would end the process with SIGBUS.
    """
    row_bytes = prod(shape[1:]) * np.dtype(dtype).itemsize
    size = shape[0] * row_bytes
    with SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(folder) if folder else None) as file:
        if size > IN_MEMORY_BYTES:
            file.rollover()
        for places, rows in batches:
            # One write for each stretch of neighbouring places.
            starts = np.flatnonzero(np.diff(places, prepend=-2) != 1)
            for start, stretch in zip(starts, np.split(rows, starts)[1:], strict=True):
                file.seek(places[start] * row_bytes)
                file.write(np.ascontiguousarray(stretch, dtype).data)
        file.seek(0)  # which also flushes
        if size <= IN_MEMORY_BYTES:
            return np.frombuffer(file.read(), dtype).reshape(shape)
        mapping = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ)
        return np.frombuffer(mapping, dtype).reshape(shape)
