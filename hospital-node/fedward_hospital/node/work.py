"""What a task has at hand. The site's policy is not among it."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import TypeVar

import numpy as np

from fedward.arrays import Integers, Tensors
from fedward.dataset import SplitName
from fedward.models.model import Model, ModelInfo
from fedward.protocol.messages import Job, TensorsRequest
from fedward.spec.run import Conditions
from fedward_data.inputs import Extracted, Input, Inputs, RowView, input_of
from fedward_data.shard.reader import Shard
from fedward_hospital.node.site import Site
from fedward_hospital.store.memory import PART, recall

Value = TypeVar("Value")
Grouping = tuple[list[str], Integers]
"""The names of an attribute's groups, and each example's group."""


class AbandonedError(Exception):
    """Nobody waits for the reply any more."""


@dataclass
class Work:
    """One message's site, job, shard and model."""

    site: Site
    job: Job
    shard: Shard
    grouping: Callable[[str], Grouping]
    """For an attribute: the groups that the site lets be named, over the whole shard."""
    abandoned: Event
    info: ModelInfo | None = None
    """Of the request's model, if it names one."""
    _rows: dict[SplitName, Integers] = field(default_factory=dict, init=False)

    @property
    def model(self) -> ModelInfo:
        """For a task whose request names one."""
        assert self.info
        return self.info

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

    def rows(self, split: SplitName) -> Integers:
        """Where a split's examples stand among the shard's."""
        spec, examples = self.job.spec, self.shard.examples
        if spec.evaluate_only == "all":
            return np.arange(len(examples.ids) if split == "test" else 0)
        if split not in self._rows:
            self._rows[split] = examples.rows(split, spec.fold)
        return self._rows[split]

    def patients(self, split: SplitName) -> Integers:
        """The patient of each example."""
        return self.shard.examples.patients[self.rows(split)]

    def labels(self, split: SplitName) -> Integers:
        """In the model's classes, which for a binary model may be fewer than the shard's."""
        labels, data = self.shard.examples.labels[self.rows(split)], self.shard.description
        if self.model.data.target.width < data.target.width:
            return data.target.side_of[labels]
        return labels

    def groups(self, split: SplitName, attribute: str) -> Grouping:
        """An attribute's groups in a split. The empty attribute has one group, of everyone."""
        rows = self.rows(split)
        if not attribute:
            return [""], np.zeros_like(rows)
        names, codes = self.grouping(attribute)
        return names, codes[rows]

    @cached_property
    def input(self) -> Input:
        """What makes the model's arrays from this shard."""
        return input_of(self.model, self.shard.description.kind)

    def extracted(self) -> Extracted:
        """All of the shard's examples, before any preparation."""
        # The inbox is on disk, whereas a container's temporary folder is in memory.
        input, folder = self.input, self.site.settings.inbox
        return self.cached(input, lambda: input.extract(self.shard, folder))

    def inputs(self, split: SplitName) -> Inputs:
        """What the model is fed for a split's examples."""

        def view() -> RowView:
            return RowView(self.input, self.extracted(), self.rows(split), self.model)

        if not self.model.preparation:
            return view()
        # Applying what was fitted costs more than a small model's step, so it is done once.
        spec, fitted = self.job.spec, json.dumps(self.model.preparation)
        key = (self.input, fitted, split, spec.fold, spec.evaluate_only == "all")
        return self.cached(key, lambda: view().stored(self.site.settings.inbox))

    def runnable(self, tensors: Tensors) -> Model:
        """The model with these tensors, on the run's device."""
        return Model(self.model, tensors, self.job.spec.device)

    def part(self, request: TensorsRequest) -> Tensors:
        """The part of the model that stays here. It is empty until this hospital has trained."""
        pointer = request.pointers.get(self.site.name)
        return recall(self.site.engine, PART, pointer) if pointer and self.model.personal else {}
