"""The header of every message to a hospital, and the randomness that follows from it."""

import zlib
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from fedward.models.cards import Card, card_named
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
    spec: RunSpec

    @cached_property
    def card(self) -> Card:
        """Of the run's model."""
        return card_named(str(self.spec.model.name))

    def rng(self, *purpose: str) -> np.random.Generator:
        """Randomness that depends only on the run's seed, the round, and who needs it for what."""
        return seeded(self.spec.seed, self.round, *purpose)


def seeded(seed: int, round: int, *purpose: str) -> np.random.Generator:
    """A generator that depends on these alone."""
    return np.random.default_rng([seed, round, *(zlib.crc32(word.encode()) for word in purpose)])
