"""Networks for named columns. docs/tabular.md says how their settings were chosen."""

from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from fedward.cards import Card
from fedward.cards.neural import (
    BatchSize,
    Decay,
    Epochs,
    NeuralOptions,
    Penalty,
    Rate,
    Steps,
    Width,
)
from fedward.cards.sized import Sized
from fedward.spec.base import Share


class LogisticOptions(NeuralOptions, Sized):
    epochs: Epochs = 30
    max_steps: Steps | None = 30
    """With as many `epochs`, every hospital takes the same number of steps, however small."""
    batch_size: BatchSize = 256
    learning_rate: Rate = 0.02
    learning_rate_decay: Decay = 0.8
    weight_decay: Penalty | None = None  # type: ignore[assignment]
    decay_biases: bool = False

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        return {"weight_decay": min(inputs / rows / 4, 1)}


class MlpOptions(LogisticOptions):
    hidden: Annotated[list[Width], Field(min_length=1, max_length=8)] = [64]
    dropout: Share = 0.2
    learning_rate: Rate = 0.01


class SvcOptions(LogisticOptions):
    kernel: Literal["linear", "rbf"] = "rbf"
    components: Width = 1024
    """How many random features stand in for the RBF kernel."""
    gamma: Rate | None = None
    """The kernel is exp(-gamma |x - y|²)."""

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        penalty = inputs / rows * 2 if self.kernel == "linear" else 2 / rows
        return {"weight_decay": min(penalty, 1), "gamma": 0.5 / inputs}


tabular_card = partial(Card, kinds=("stays", "table", "beats"), input="features", prepared=True)

CARDS = [
    tabular_card(
        name="logistic",
        summary="Logistic regression",
        options=LogisticOptions,
        builder="fedward_hospital.networks.tabular:logistic",
    ),
    tabular_card(
        name="mlp",
        summary="A multilayer perceptron",
        options=MlpOptions,
        builder="fedward_hospital.networks.tabular:mlp",
    ),
    tabular_card(
        name="svc",
        summary="A support vector classifier: linear, or RBF through shared random features",
        options=SvcOptions,
        builder="fedward_hospital.networks.tabular:SupportVectors",
    ),
]
