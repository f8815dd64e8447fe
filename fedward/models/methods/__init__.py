"""Ways to train, one a module. Other code asks a method what it can do, and never what it is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Method:
    """Where a method's code is, and what it can do. It lacks each ability that it does not name."""

    aggregator: str
    """The module with its `start` and `round`; see `fedward_aggregator.methods`."""
    predictor: str
    """`module:function` from a model and its inputs to probabilities by example and class."""
    made_of: str
    """What its models consist of, as a plural for messages."""
    preloads: tuple[str, ...] = ()
    """Modules that embedded hospitals import once, before they fork."""

    averages: bool = False
    """A strategy combines named layers, which can so be personal, frozen or poisoned."""
    uses_gpu: bool = False
    sums_updates: bool = False
    """The sum of the hospitals' updates is enough, so each can be masked."""
    adds_noise: bool = False
    """It can train with differential privacy."""
    private_options: Mapping[str, Any] = field(default_factory=dict)
    """Defaults that replace a model's own under `privacy`."""
    fine_tunes: bool = False
    """One hospital can go on training the federation's model."""
    scales_inputs: bool = False
    """Numeric columns must be centred and scaled, with their gaps filled."""
    many_exchanges: bool = False
    """A round takes hundreds of messages."""
    quota: Callable[[Any, int], int] | None = None
    """If hospitals publish to the ledger: how many entries each may in a round, given the model's
    options and the number of hospitals that train."""
