"""Everything that a round starts from. It is checkpointed whole."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from fedward.arrays import Tensors
from fedward.ledger.chain import Chain
from fedward.models.model import Model
from fedward.payload import Payload


@dataclass(frozen=True)
class State:
    model: Model
    examples: dict[str, int] = field(default_factory=dict)
    """How many each training hospital has."""
    weights: dict[str, list[float]] = field(default_factory=dict)
    """Of training examples; see `Job.weights`."""
    pointers: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The run key and round under which each hospital last filed what stays with it."""
    values: dict[str, Any] = field(default_factory=dict)
    arrays: Tensors = field(default_factory=dict)
    """With `values`, the method's own state."""
    details: dict[str, Any] = field(default_factory=dict)
    """What the method says of the round that made this state."""
    trained_at: list[str] = field(default_factory=list)
    ledger: Chain | None = None
    """A branch for the round to append to. Control stores what it gains with the round."""
    published: dict[str, Tensors] = field(default_factory=dict)
    """The trees that those entries name, by their hashes."""

    def with_tensors(self, tensors: Tensors) -> Self:
        return replace(self, model=Model(self.model.info, tensors))

    def to_checkpoint(self) -> tuple[bytes, bytes]:
        """The model file, and the rest."""
        apart = ("model", "arrays", "ledger", "published")
        rest = {name: value for name, value in vars(self).items() if name not in apart}
        return self.model.to_bytes(), Payload(rest, self.arrays).to_bytes()

    @classmethod
    def from_checkpoint(cls, model: bytes, rest: bytes) -> Self:
        """An uploaded model has no rest."""
        payload = Payload.from_bytes(rest) if rest else Payload()
        return cls(Model.from_bytes(model), arrays=payload.arrays, **payload.values)
