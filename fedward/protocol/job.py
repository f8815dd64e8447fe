"""The header of every message to a hospital, and the randomness that follows from it."""

import zlib
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import BaseModel, field_serializer, field_validator

from fedward.spec.run import RunSpec

ALL = ""
"""The one group that there is when a run reweighs none."""

_parse_spec = lru_cache(maxsize=4)(RunSpec.model_validate_json)


class Job(BaseModel, frozen=True):
    """The header of every message to a hospital."""

    run: int
    key: str
    round: int
    """0 while the run is being prepared."""
    best_round: int | None
    dataset: str
    spec: RunSpec
    """It travels as text, so that a hospital parses it once for all rounds."""

    @field_serializer("spec", when_used="json")
    def _spec_as_text(self, spec: RunSpec) -> str:
        return spec.model_dump_json()

    @field_validator("spec", mode="before")
    @classmethod
    def _spec_from_text(cls, spec: Any) -> Any:
        return _parse_spec(spec) if isinstance(spec, str) else spec

    def rng(self, *purpose: str) -> np.random.Generator:
        """Randomness that depends only on the run's seed, the round, and who needs it for what."""
        return seeded(self.spec.seed, self.round, *purpose)


def seeded(seed: int, round: int, *purpose: str) -> np.random.Generator:
    """A generator that depends on these alone."""
    return np.random.default_rng([seed, round, *(zlib.crc32(word.encode()) for word in purpose)])
