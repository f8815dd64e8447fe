"""Ways to train. Each of `fedward.models.methods` names its module here."""

from importlib import import_module
from typing import Protocol, cast

from fedward.models.methods import Method
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation


class Trainer(Protocol):
    """The aggregator's side of a method."""

    def start(self, federation: Federation, state: State) -> State:
        """The state before round 1. `state` has tensors only if the run starts from a model."""

    def round(self, federation: Federation, state: State) -> State:
        """Train. It may ask many times, and keeps nothing outside the state that it returns."""


def trainer_of(method: Method) -> Trainer:
    """The module that runs a method's rounds."""
    return cast(Trainer, import_module(method.aggregator))
