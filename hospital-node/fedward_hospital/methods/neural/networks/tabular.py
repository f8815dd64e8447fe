"""Logistic regression, a multilayer perceptron and a support vector classifier."""

from collections import OrderedDict
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from fedward.models.cards.tabular import LogisticOptions, MlpOptions, SvcOptions

LOGITS_PER_MARGIN = 3.0
"""A margin is no probability. This slope only puts it on a similar scale, and keeps its order."""


class Times(nn.Module):
    """Multiplies by a constant, which is not learnt."""

    def __init__(self, factor: float) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, inputs: Tensor) -> Tensor:
        return self.factor * inputs


def logistic(options: LogisticOptions, shape: tuple[int, ...], classes: int) -> nn.Module:
    """The logit is `weight @ x + gain * bias`.

    Without the gain, many inputs with a mean above 0 take up the intercept before the bias has
    moved, and the penalty needs hundreds of rounds to hand it back.
    """
    gain = min(max(shape[0] ** 0.5 / 4, 1), 6)
    head = _head(shape[0], classes)
    return nn.Sequential(OrderedDict(shrink=Times(1 / gain), head=head, stretch=Times(gain)))


def mlp(options: MlpOptions, shape: tuple[int, ...], classes: int) -> nn.Module:
    """Hidden layers of the widths in `options`, and a linear head."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    for number, widths in enumerate(pairwise([shape[0], *options.hidden]), 1):
        layers[f"hidden{number}"] = nn.Linear(*widths)
        layers[f"activation{number}"] = nn.ReLU()
        layers[f"dropout{number}"] = nn.Dropout(options.dropout)
    layers["head"] = nn.Linear(options.hidden[-1], 1 if classes == 2 else classes)
    return nn.Sequential(layers)


class RandomFourierFeatures(nn.Module):
    """Features whose dot product approximates an RBF kernel (Rahimi & Recht, 2007).

    No support vector, which would be a patient's row, is part of the model. Every hospital draws
    the same directions, from the one generator whose stream NumPy promises never to change.
    """

    directions: Tensor

    def __init__(self, inputs: int, pairs: int, gamma: float) -> None:
        super().__init__()
        drawn = np.random.RandomState(0).normal(0, np.sqrt(2 * gamma), (inputs, pairs))
        self.register_buffer("directions", torch.from_numpy(drawn).float(), persistent=False)

    def forward(self, inputs: Tensor) -> Tensor:
        angles = inputs @ self.directions
        features: Tensor = torch.cat([angles.cos(), angles.sin()], 1) / angles.shape[1] ** 0.5
        return features


class SupportVectors(nn.Module):
    """Each class against the rest, under the squared hinge loss."""

    def __init__(self, options: SvcOptions, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        width = shape[0]
        self.kernel: nn.Module = nn.Identity()
        if options.kernel == "rbf":
            assert options.gamma is not None
            pairs = -(-options.components // 2)
            self.kernel, width = RandomFourierFeatures(width, pairs, options.gamma), 2 * pairs
        self.head = _head(width, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        margins: Tensor = self.head(self.kernel(inputs))
        return LOGITS_PER_MARGIN * margins

    def loss(self, inputs: Tensor, labels: Tensor) -> Tensor:
        """Each example's squared hinge loss, which training uses in place of cross-entropy."""
        margins = self(inputs) / LOGITS_PER_MARGIN
        outputs = margins.shape[1]
        classes = torch.arange(max(outputs, 2), device=labels.device)[-outputs:]
        sides = 2 * (labels[:, None] == classes) - 1
        losses: Tensor = (1 - sides * margins).relu().square().sum(1)
        return losses


def _head(inputs: int, classes: int) -> nn.Linear:
    """It starts at zero, so an input that is never set in training has no say."""
    head = nn.Linear(inputs, 1 if classes == 2 else classes)
    nn.init.zeros_(head.weight)
    nn.init.zeros_(head.bias)
    return head
