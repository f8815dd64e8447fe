"""Arrays and named tensors, as every package passes them around."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.errors import FedwardError

Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
Tensors = dict[str, NDArray[Any]]


def tensor_hash(tensors: Mapping[str, NDArray[Any]]) -> str:
    """SHA-256 over the tensors in the order of their names, whatever file they came from."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.str, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def nest(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors, each named `prefix/name`."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unnest(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors that `nest` put under a prefix."""
    start = f"{prefix}/"
    return {k.removeprefix(start): tensor for k, tensor in tensors.items() if k.startswith(start)}


def check_like(tensors: Tensors, expected: Tensors) -> None:
    """Refuse tensors that differ in name, shape or dtype from those expected, or are not finite."""
    odd = sorted(tensors.keys() ^ expected.keys())
    if odd:
        state = "missing" if odd[0] in expected else "unexpected"
        raise FedwardError(f"tensor {odd[0][:80]!r} is {state}")
    for name, tensor in tensors.items():
        if (tensor.shape, tensor.dtype) != (expected[name].shape, expected[name].dtype):
            raise FedwardError(
                f"tensor {name!r} is {tensor.dtype}{list(tensor.shape)} instead of "
                f"{expected[name].dtype}{list(expected[name].shape)}"
            )
        if not np.isfinite(tensor).all():
            raise FedwardError(f"tensor {name!r} holds NaN or infinity")


def weighted_mean(tensors: Sequence[Tensors], weights: Sequence[int]) -> Tensors:
    """By name, the mean of some sets of tensors."""
    total = sum(weights)
    return {
        name: np.asarray(
            sum(each[name] * (w / total) for each, w in zip(tensors, weights, strict=True))
        )
        for name in tensors[0]
    }
