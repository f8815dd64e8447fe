"""The header of every message to a hospital, and the randomness that follows from it."""

import zlib

import numpy as np
from pydantic import BaseModel

from fedward.models.model import ModelInfo
from fedward.spec.run import RunSpec

ALL = ""
"""The one group that there is when a run reweighs none."""


class Job(BaseModel, frozen=True):
    """The header of every message to a hospital."""

    run: int
    key: str
    round: int
    """0 while the run is being prepared."""
    best_round: int | None
    dataset: str
    shards: dict[str, str]
    spec: RunSpec
    model: ModelInfo
    weights: dict[str, list[float]]
    """What a training example weighs, by its reweighed group (or `ALL`) and its class."""

    def rng(self, *purpose: str) -> np.random.Generator:
        """Randomness that depends only on the run's seed, the round, and who needs it for what."""
        return seeded(self.spec.seed, self.round, *purpose)


def seeded(seed: int, round: int, *purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, round, *(zlib.crc32(word.encode()) for word in purpose)])
