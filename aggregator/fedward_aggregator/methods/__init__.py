"""Ways to train. A card's `method` names a module here."""

from importlib import import_module
from typing import Protocol, cast

from fedward.api.runs import Plan
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation


class Method(Protocol):
    def start(self, federation: Federation, plan: Plan, state: State) -> State:
        """The state before round 1. `state` has tensors only if the run starts from a model."""

    def round(self, federation: Federation, plan: Plan, state: State, n: int) -> State:
        """Train. It may ask many times, and keeps nothing outside the state that it returns."""


def method_named(name: str) -> Method:
    return cast(Method, import_module(f"{__name__}.{name}"))
