"""The one format on the wire and on disk: safetensors, with plain values in its metadata."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import safetensors.numpy

from fedward.arrays import Tensors
from fedward.errors import FedwardError


@dataclass(frozen=True)
class Payload:
    """Named arrays, and values that JSON can hold."""

    values: dict[str, Any] = field(default_factory=dict)
    arrays: Tensors = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        """A safetensors file, with the values as JSON under the metadata key `fedward`."""
        arrays = {name: np.asarray(array, order="C") for name, array in self.arrays.items()}
        return safetensors.numpy.save(arrays, {"fedward": json.dumps(self.values, allow_nan=False)})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """What `to_bytes` wrote. Anything else is a `FedwardError`."""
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


def pack_files(files: dict[str, bytes]) -> bytes:
    """Several named files as one payload, each as an array of bytes."""
    arrays = {name: np.frombuffer(data, np.uint8) for name, data in files.items()}
    return Payload(arrays=arrays).to_bytes()


def unpack_files(payload: bytes) -> dict[str, bytes]:
    """The files that `pack_files` packed, by name."""
    return {name: array.tobytes() for name, array in Payload.from_bytes(payload).arrays.items()}


def _not_finite(constant: str) -> float:
    raise ValueError(f"it holds {constant}")
