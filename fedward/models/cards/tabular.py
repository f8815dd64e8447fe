"""Networks for named columns. docs/tabular.md says how their settings were chosen."""

from math import sqrt
from typing import Annotated, Any, Literal

from pydantic import Field

from fedward.models.cards import Card, options
from fedward.models.inputs import COLUMNS
from fedward.spec.base import Share


class TabularOptions(options.NeuralOptions, options.Sized):
    """A few large steps a round, with a weight decay that suits the number of rows."""

    epochs: options.Epochs = 20
    max_steps: options.Steps | None = 20
    """With as many `epochs`, every hospital takes the same number of steps, however small."""
    batch_size: options.BatchSize = 256
    learning_rate_decay: options.Decay = 0.8
    weight_decay: options.Penalty | None = None  # type: ignore[assignment]
    decay_biases: bool = False

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        # A normal prior on each weight, of a variance that gives the logit a variance of about 4.
        return {"weight_decay": min(inputs / rows / 4, 1)}


class LogisticOptions(TabularOptions):
    """Settings under which the mean of the hospitals' models nears the pooled fit."""

    max_steps: options.Steps | None = 5
    """Few, in many rounds: hospitals that differ drift apart in a long one."""
    learning_rate_decay: options.Decay = 0.94
    optimizer: options.Optimizer = "sgd"
    """Adam scales each hospital's steps differently, so their mean misses the pooled optimum."""
    learning_rate: options.Rate | None = None  # type: ignore[assignment]

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        rate = min(3 / sqrt(inputs), 0.4) if self.optimizer == "sgd" else 0.02
        return super().for_size(rows, inputs) | {"learning_rate": round(rate, 3)}


class MlpOptions(TabularOptions):
    """`hidden` gives the width of each hidden layer."""

    hidden: Annotated[list[options.Width], Field(min_length=1, max_length=8)] = [64]
    dropout: Share = 0.1
    learning_rate: options.Rate = 0.02
    learning_rate_decay: options.Decay = 0.85


class SvcOptions(TabularOptions):
    """The kernel, and the random features that approximate it."""

    kernel: Literal["linear", "rbf"] = "rbf"
    components: options.Width = 1024
    """How many random features stand in for the RBF kernel."""
    gamma: options.Rate | None = None
    """The kernel is exp(-gamma |x - y|²)."""
    learning_rate: options.Rate | None = None  # type: ignore[assignment]

    def for_size(self, rows: int, inputs: int) -> dict[str, Any]:
        if self.kernel == "linear":
            rate = round(min(0.1 / sqrt(inputs), 0.02), 4)
            return {"weight_decay": min(2 * inputs / rows, 1), "learning_rate": rate}
        return {"weight_decay": 2 / rows, "learning_rate": 0.03, "gamma": 0.5 / inputs}


CARDS = [
    Card(
        name="logistic",
        summary="Logistic regression",
        options=LogisticOptions,
        input=COLUMNS,
        builder="fedward_hospital.methods.neural.networks.tabular:logistic",
        rounds=40,
    ),
    Card(
        name="mlp",
        summary="A multilayer perceptron",
        options=MlpOptions,
        input=COLUMNS,
        builder="fedward_hospital.methods.neural.networks.tabular:mlp",
    ),
    Card(
        name="svc",
        summary="A support vector classifier: linear, or RBF through shared random features",
        options=SvcOptions,
        input=COLUMNS,
        builder="fedward_hospital.methods.neural.networks.tabular:SupportVectors",
    ),
]
