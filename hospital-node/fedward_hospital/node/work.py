"""What a task has at hand. The site's policy is not among it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from threading import Event
from typing import TypeVar

import numpy as np

from fedward.arrays import Integers
from fedward.protocol.job import Job
from fedward.spec.conditions import Conditions
from fedward_data.shard.reader import Shard
from fedward_hospital.node.site import Site

Value = TypeVar("Value")
Grouping = tuple[list[str], Integers]
"""The names of an attribute's groups, and each example's group."""


class AbandonedError(Exception):
    """Nobody waits for the reply any more."""


@dataclass
class Work:
    """One message's site, job and shard."""

    site: Site
    job: Job
    shard: Shard
    grouping: Callable[[str], Grouping]
    """For an attribute: the groups that the site lets be named, over the whole shard."""
    abandoned: Event

    @property
    def conditions(self) -> Conditions:
        """What the run simulates at this hospital."""
        return self.job.spec.conditions_at(self.site.name)

    def check_cancelled(self) -> None:
        """Long work calls this often, so that a cancelled run stops."""
        if self.abandoned.is_set():
            raise AbandonedError

    def rng(self, purpose: str) -> np.random.Generator:
        """Randomness of this hospital, round and purpose."""
        return self.job.rng(self.site.name, purpose)

    def cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Keep something that depends only on the shard and `key`."""
        return self.site.cache.get((self.shard.placement.sha256, key), make)
