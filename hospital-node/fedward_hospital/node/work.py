"""What a task has at hand: the site, the job, and that job's view of the shard."""

import json
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from threading import Event
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Tensors
from fedward.dataset import SplitName
from fedward.models.model import Model, ModelInfo
from fedward.payload import Payload
from fedward.protocol.job import Job
from fedward.spec.conditions import Conditions
from fedward_data.shard.reader import Indices, Shard
from fedward_hospital.node.site import Site
from fedward_hospital.release.policy import Policy
from fedward_hospital.store.memory import Pointer, recall

Value = TypeVar("Value")

PART = "part of the model"


class AbandonedError(Exception):
    """Nobody waits for the reply any more."""


@dataclass
class Work:
    site: Site
    job: Job
    shard: Shard
    policy: Policy
    abandoned: Event

    @property
    def model(self) -> ModelInfo:
        return self.job.model

    @property
    def conditions(self) -> Conditions:
        return self.job.spec.conditions_at(self.site.name)

    def check_cancelled(self) -> None:
        """Long work calls this often, so that a cancelled run stops."""
        if self.abandoned.is_set():
            raise AbandonedError

    def rng(self, purpose: str) -> np.random.Generator:
        return self.job.rng(self.site.name, purpose)

    def cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Keep something that depends only on the shard and `key`."""
        return self.site.cached((self.shard.placement.sha256, key), make)

    def rows(self, split: SplitName) -> Indices:
        """Where a split's examples stand among the shard's."""
        spec, examples = self.job.spec, self.shard.examples
        if spec.evaluate_only == "all":
            return np.arange(len(examples.ids) if split == "test" else 0)
        return examples.rows(split, spec.fold)

    def patients(self, split: SplitName) -> Indices:
        """The patient of each example."""
        return self.shard.examples.patients[self.rows(split)]

    def labels(self, split: SplitName) -> Indices:
        """In the model's classes, which for a binary model may be fewer than the shard's."""
        labels, data = self.shard.examples.labels[self.rows(split)], self.shard.description
        if len(self.model.data.classes) < len(data.classes):
            return np.isin(labels, data.positive).astype(np.int64)
        return labels

    def groups(self, split: SplitName, attribute: str) -> tuple[list[str], Indices]:
        """An attribute's groups at this site, and the group of each example."""
        key = ("groups", self.policy.min_patients)
        known = self.cached(key, dict[str, tuple[list[str], Indices]])
        if attribute not in known:
            known[attribute] = self.policy.groups(self.shard, attribute)
        names, codes = known[attribute]
        return names, codes[self.rows(split)]

    @cached_property
    def _input(self) -> Any:
        return import_module(f"fedward_data.inputs.{self.model.card.input}")

    def raw(self) -> Any:
        """The model's input for all of the shard's examples, before any preparation."""
        return self.cached(self.model.card.input, lambda: self._input.extract(self.shard))

    def inputs(self, split: SplitName) -> NDArray[Any]:
        """What the model is fed for a split's examples."""
        spec, card = self.job.spec, self.model.card
        fitted = json.dumps(self.model.preparation)
        key = (card.name, fitted, split, spec.fold, spec.evaluate_only == "all")

        def make() -> NDArray[Any]:
            raw = self.raw().take(self.rows(split), axis=0)
            return np.asarray(self._input.transform(raw, self.model) if card.prepared else raw)

        return self.cached(key, make)

    def pointer(self, request: Payload) -> Pointer | None:
        """Where the aggregator last saw this hospital file something."""
        pointer = request.values.get("pointers", {}).get(self.site.name)
        return (str(pointer[0]), int(pointer[1])) if pointer else None

    def runnable(self, tensors: Tensors) -> Model:
        return Model(self.model, tensors, self.job.spec.device)

    def part(self, request: Payload) -> Tensors:
        """The part of the model that stays here. It is empty until this hospital has trained."""
        pointer = self.pointer(request)
        return recall(self.site.engine, PART, pointer) if pointer and self.model.personal else {}
