"""The one format on the wire and on disk: safetensors, with plain values in its metadata."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from fedward.errors import FedwardError

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Payload:
    values: dict[str, Any] = field(default_factory=dict)
    arrays: Tensors = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        return safetensors.numpy.save(arrays, {"fedward": json.dumps(self.values, allow_nan=False)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            arrays = safetensors.numpy.load(data)
            # The library reads metadata only from files. The format puts its length first.
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            values = json.loads(header["__metadata__"]["fedward"], parse_constant=_not_finite)
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as e:
            raise FedwardError(f"this is not safetensors as Fedward writes it ({e})") from None
        if not isinstance(values, dict):
            raise FedwardError("this is not safetensors as Fedward writes it (its metadata)")
        return cls(values, dict(sorted(arrays.items())))


def _not_finite(constant: str) -> float:
    raise ValueError(f"it holds {constant}")


def tensor_hash(tensors: Mapping[str, NDArray[Any]]) -> str:
    """SHA-256 over the tensors in the order of their names, whatever file they came from."""
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        digest.update(json.dumps([name, tensor.dtype.str, tensor.shape]).encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()


def nest(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unnest(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors that `nest` put under a prefix."""
    start = f"{prefix}/"
    return {k.removeprefix(start): tensor for k, tensor in tensors.items() if k.startswith(start)}


def check_like(tensors: Tensors, expected: Tensors) -> None:
    """Refuse tensors that differ in name, shape or dtype from those expected, or are not finite."""
    if odd := sorted(tensors.keys() ^ expected.keys()):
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
