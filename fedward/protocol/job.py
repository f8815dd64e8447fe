"""The header of every message to a hospital, and the randomness that follows from it."""

import zlib
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import BaseModel, BeforeValidator, PlainSerializer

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
