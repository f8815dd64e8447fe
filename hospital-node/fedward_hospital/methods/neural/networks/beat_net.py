"""One hidden layer over the features of `fedward_data.ecg.features`."""

from collections import OrderedDict

import torch
from torch import nn

from fedward.models.cards.beat_net import BeatNetOptions


class FeatureNoise(nn.Module):
    """Blurs the features in training, so that the network cannot tell its few patients apart."""

    def __init__(self, spread: float) -> None:
        super().__init__()
        self.spread = spread

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features + self.spread * torch.randn_like(features) if self.training else features


def build(options: BeatNetOptions, shape: tuple[int, ...], classes: int) -> nn.Module:
    """A network from a beat's features to a logit for each class."""
    return nn.Sequential(
        OrderedDict(
            noise=FeatureNoise(options.feature_noise),
            dropout=nn.Dropout(options.feature_dropout),
            hidden=nn.Linear(shape[0], options.hidden),
            norm=nn.LayerNorm(options.hidden),
            activation=nn.ReLU(),
            head=nn.Linear(options.hidden, classes),
        )
    )
