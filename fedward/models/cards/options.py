"""Options that several models share. A card subclasses them to set its own defaults."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from fedward.spec.base import Share, Spec

Epochs = Annotated[int, Field(ge=1, le=1000)]
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
Steps = Annotated[int, Field(ge=1, le=10_000_000)]
Width = Annotated[int, Field(ge=1, le=4096)]
Rate = Annotated[float, Field(gt=0, le=100)]
Decay = Annotated[float, Field(gt=0, le=1)]
Penalty = Annotated[float, Field(ge=0, le=100)]
Strength = Annotated[float, Field(ge=0, le=1)]
Optimizer = Literal["sgd", "adam", "adamw"]


class Sized(Spec):
    """An option left `None` is set once the training rows are counted. The model records it."""

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        """The defaults for so many training rows of so many inputs."""
        raise NotImplementedError

    def sized(self, rows: int, inputs: int) -> Self:
        """These options with none left unset."""
        defaults = self.for_size(rows, inputs)
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)


class NeuralOptions(Spec):
    """How a hospital trains any network in a round."""

    epochs: Epochs = 1
    """Passes over a hospital's training examples in a round."""
    max_steps: Steps | None = None
    """Ends a round's training early, so that a large shard does not set the pace."""
    batch_size: BatchSize = 128
    optimizer: Optimizer = "adam"
    learning_rate: Rate = 0.003
    learning_rate_decay: Decay = 1.0
    """The rate in round n is `learning_rate * learning_rate_decay ** (n - 1)`."""
    momentum: Share = 0.9
    """Of `sgd` only."""
    weight_decay: Penalty = 0.0
    decay_biases: bool = True
    """Whether `weight_decay` also draws biases and the scales of norm layers towards 0."""
    l1: Penalty = 0.0
    label_smoothing: Share = 0.0
    class_weighting: Strength = 0.0
    """A class weighs its federation-wide count to the power of minus this: 1 balances them."""
    oversample: Strength = 0.0
    """Positives are drawn again until they number this share of a hospital's negatives."""
