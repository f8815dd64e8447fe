"""Five strided convolutions, each with group normalisation and ReLU, then pooling by quadrant.

Unlike batch normalisation, group normalisation keeps no statistics that would differ between
hospitals and then be averaged.
"""

from collections import OrderedDict
from itertools import pairwise
from math import gcd

import torch
from torch import Tensor, nn
from torch.nn import functional

from fedward.models.cards.images import XrayCnnOptions

WIDENING = (1, 2, 4, 8, 8)
QUADRANTS = 2
"""On each side. Where in the chest something lies says much about what it is."""


class Standardised(nn.Module):
    """Each image gets a mean of 0 and a variance of 1, whatever its scanner's exposure."""

    def forward(self, images: Tensor) -> Tensor:
        scaled = functional.layer_norm(torch.div(images, 255), images.shape[1:])
        return scaled.permute(0, 3, 1, 2)


def build(options: XrayCnnOptions, shape: tuple[int, ...], classes: int) -> nn.Module:
    """A network from images of (height, width, channels) to a logit for each class."""
    widths = [shape[-1], *(options.width * factor for factor in WIDENING)]
    layers = OrderedDict[str, nn.Module](standardised=Standardised())
    for number, (inputs, outputs) in enumerate(pairwise(widths), 1):
        kernel = 5 if number == 1 else 3
        layers[f"conv{number}"] = nn.Conv2d(inputs, outputs, kernel, 2, kernel // 2, bias=False)
        layers[f"norm{number}"] = nn.GroupNorm(gcd(4, options.width), outputs)
        layers[f"relu{number}"] = nn.ReLU()
    layers["pool"], layers["flatten"] = nn.AdaptiveAvgPool2d(QUADRANTS), nn.Flatten()
    layers["dropout"] = nn.Dropout(options.dropout)
    layers["head"] = nn.Linear(widths[-1] * QUADRANTS**2, classes)
    return nn.Sequential(layers)
