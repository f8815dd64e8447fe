"""Everything that a round starts from. It is checkpointed whole."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from fedward.arrays import Tensors
from fedward.ledger.chain import Chain
from fedward.models.model import Model, ModelInfo
from fedward.payload import Payload
from fedward.protocol.messages import Pointer, TensorsRequest


@dataclass(frozen=True)
class State:
    """Its field names are the keys of stored checkpoints."""

    model: Model
    examples: dict[str, int] = field(default_factory=dict)
    """How many each training hospital has."""
    weights: dict[str, list[float]] = field(default_factory=dict)
    """Of training examples; see `TrainingRequest`."""
    pointers: dict[str, Pointer] = field(default_factory=dict)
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
        """The same state with another model's tensors."""
        return replace(self, model=Model(self.model.info, tensors))

    def request(self, info: ModelInfo) -> TensorsRequest:
        """What a hospital needs to apply the model, under this description of it."""
        return TensorsRequest(info=info, tensors=self.model.tensors, pointers=self.pointers)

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
