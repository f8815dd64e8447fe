"""How the aggregator asks a hospital: a header, and a task with a typed request and reply.

Both sides import the same `Task`, so mypy checks both, and pydantic checks what arrives.
"""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Generic, Literal, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, PlainSerializer

from fedward.arrays import Tensors, nest
from fedward.models.model import ModelInfo
from fedward.payload import Payload
from fedward.spec.run import RunSpec

ALL = ""
"""The one group that there is when a run reweighs none."""


def parsed_once(kind: type[BaseModel]) -> tuple[PlainSerializer, BeforeValidator]:
    """For a field that many messages repeat. It travels as text, so that the receiver can reuse
    the object that it made of the same text, with all that the object has derived since."""
    parse = lru_cache(maxsize=4)(kind.model_validate_json)
    return (
        PlainSerializer(lambda value: value.model_dump_json(), when_used="json"),
        BeforeValidator(lambda value: parse(value) if isinstance(value, str) else value),
    )


class Job(BaseModel, frozen=True):
    """The header of every message to a hospital."""

    run: int
    key: str
    round: int
    """0 while the run is being prepared."""
    best_round: int | None
    dataset: str
    spec: Annotated[RunSpec, *parsed_once(RunSpec)]

    def rng(self, *purpose: str) -> np.random.Generator:
        """Randomness that depends only on the run's seed, the round, and who needs it for what."""
        return seeded(self.spec.seed, self.round, *purpose)


def seeded(seed: int, round: int, *purpose: str) -> np.random.Generator:
    """A generator that depends on these alone."""
    return np.random.default_rng([seed, round, *(zlib.crc32(word.encode()) for word in purpose)])


Request = TypeVar("Request", bound=BaseModel)
Reply = TypeVar("Reply", bound=BaseModel)
AnyBody = TypeVar("AnyBody", bound=BaseModel)

ReleaseKind = Literal["weights", "counts", "statistics", "trees", "histograms"]
"""What a site's policy can allow to leave."""
Pointer = tuple[str, int]
"""The run key and round under which a hospital last stored what stays with it."""


@dataclass(frozen=True)
class Task(Generic[Request, Reply]):
    """One thing to ask. Its name is `module.function` in `fedward_hospital.tasks`."""

    name: str
    request: type[Request]
    reply: type[Reply]
    releases: tuple[ReleaseKind, ...]
    """What the reply holds. A hospital checks this against its policy before it does any work."""
    trains: bool = True
    """Whether a model learns from the reply, which a run's masks and noise must then cover."""
    noised: bool = False
    """Whether, under `privacy`, all that it tells of training has been noised."""


class Body(BaseModel, frozen=True, extra="forbid", arbitrary_types_allowed=True):
    """A request or reply whose fields are plain values, arrays or named tensors."""


class ModelRequest(Body, frozen=True):
    """A request about the rows of a shard as some model sees them."""

    info: Annotated[ModelInfo, *parsed_once(ModelInfo)]


class TrainingRequest(ModelRequest, frozen=True):
    """A request about the weighted training examples."""

    example_weights: dict[str, list[float]]
    """By reweighed group (or `ALL`), then class. Empty if all examples weigh the same."""


class TensorsRequest(ModelRequest, frozen=True):
    """A request that brings the shared tensors. Each hospital adds the part that it keeps."""

    tensors: Tensors
    pointers: dict[str, Pointer] = {}


class Summand(Body, frozen=True):
    """A reply that `Federation.sum` can add to others, plain or masked."""

    arrays: Tensors = {}
    range: float | None = None
    """In place of the arrays, if they wait to be masked: which of a few ranges holds them."""
    origin: Tensors = Field({}, exclude=True)
    """What both sides know the arrays to be near, if not 0. Only the difference is masked."""
    weight: int = Field(1, exclude=True)
    """Of this hospital in a masked mean."""


def encode(body: BaseModel) -> bytes:
    """A body as safetensors: its arrays as tensors, and its other fields as metadata."""
    arrays: Tensors = {}
    with_arrays = set()
    for name, field in type(body).model_fields.items():
        value = None if field.exclude else getattr(body, name)
        if isinstance(value, np.ndarray):
            arrays[name] = value
            with_arrays.add(name)
        elif isinstance(value, dict) and isinstance(next(iter(value.values()), None), np.ndarray):
            arrays |= nest(name, value)
            with_arrays.add(name)
    return Payload(body.model_dump(mode="json", exclude=with_arrays), arrays).to_bytes()


def decode(kind: type[AnyBody], data: bytes) -> AnyBody:
    """The body that `encode` wrote. It raises if the bytes hold anything else."""
    payload = Payload.from_bytes(data)
    fields: dict[str, Any] = {}
    for path, array in payload.arrays.items():
        name, nested, key = path.partition("/")
        if nested:
            fields.setdefault(name, {})[key] = array
        else:
            fields[name] = array
    return kind.model_validate(payload.values | fields)
