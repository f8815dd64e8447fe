"""What the services tell each other. None of it is a public interface."""

import zlib
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from fedward.api import Machine, Plan
from fedward.dataset import Holding
from fedward.ledger.entries import Entry
from fedward.model import ModelInfo
from fedward.spec.run import RunSpec

ALL = ""
"""The one group that there is when a run reweighs none."""


class Advert(BaseModel):
    """What a hospital holds. It sends this when it connects and whenever it changes."""

    datasets: Annotated[list[Holding], Field(max_length=1000)] = []
    problems: dict[str, str] = {}
    versions: dict[str, str] = {}
    machine: Machine = Machine()


class Heartbeat(BaseModel):
    """From the aggregator to control, several times a second."""

    members: list[str]
    online: dict[str, str]
    """The digest of each connected hospital's advert."""
    adverts: dict[str, Advert]
    """Those that control last called outdated."""
    run: int | None


class HeartbeatReply(BaseModel):
    outdated: list[str]
    stop: bool
    """The run is no longer the aggregator's to work on."""


class Progress(BaseModel):
    rounds: int
    completed_rounds: int
    best_round: int | None


class Assignment(Progress):
    """A run for the aggregator to take up."""

    id: int
    key: str
    """Unique across federations, so that hospitals can file what they remember under it."""
    plan: Plan


class Bookmark(BaseModel):
    """Enough of the ledger for the aggregator to go on with a run."""

    landmarks: list[Entry]
    of_run: list[Entry]


class StatusChange(BaseModel):
    status: Literal["running", "waiting", "failed"]
    reason: str | None = None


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
