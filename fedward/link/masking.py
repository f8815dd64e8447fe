"""What both ends of secure aggregation agree on: how a summand is laid out as one vector."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Tensors

MODULUS = 2**32
RANGES = (1.0, 16.0, 256.0, 4096.0)
"""A hospital names the first that holds its update. So few choices say little about it."""


def flattened(tensors: Tensors) -> Floats:
    """The tensors that are summed, as one vector."""
    return np.concatenate([tensors[name].ravel() for name in _summed(tensors)], dtype=np.float64)


def unflattened(vector: Floats, like: Tensors) -> Tensors:
    """`like`, with the vector's values in the tensors that are summed."""
    names = _summed(like)
    parts = np.split(vector, np.cumsum([like[name].size for name in names])[:-1])
    return like | {
        name: part.reshape(like[name].shape).astype(like[name].dtype)
        for name, part in zip(names, parts, strict=True)
    }


def _summed(tensors: Tensors) -> list[str]:
    """Integers beside floats are a network's counters, on which no output depends."""
    floats = [name for name, tensor in tensors.items() if tensor.dtype.kind == "f"]
    return sorted(floats or tensors)


def masks(seed: bytes, modulus: int, shapes: list[tuple[int, ...]]) -> list[NDArray[np.int64]]:
    """Uniform numbers below `modulus`, a power of two, that depend on every bit of the seed."""
    sizes = [math.prod(shape) for shape in shapes]
    words = np.frombuffer(hashlib.shake_256(seed).digest(4 * sum(sizes)), "<u4")
    parts = np.split(words.astype(np.int64) % modulus, np.cumsum(sizes)[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
