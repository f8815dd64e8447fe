"""Networks for images of (height, width, channels), whose pixels come as bytes."""

from collections import OrderedDict
from itertools import pairwise
from math import gcd

import torch
from torch import Tensor, nn
from torch.nn import functional

from fedward.errors import FedwardError
from fedward.models.cards.images import LenetOptions, XrayCnnOptions

KERNEL = 5
WIDENING = (1, 2, 4, 8, 8)
QUADRANTS = 2
"""On each side. Where in the chest something lies says much about what it is."""


class Lenet(nn.Module):
    """Two convolutions and three linear layers, with ReLU and max-pooling (LeCun et al., 1998)."""

    def __init__(self, options: LenetOptions, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        *sides, channels = shape
        height, width = (((side - KERNEL + 1) // 2 - KERNEL + 1) // 2 for side in sides)
        if min(height, width) < 1:
            raise FedwardError('model "lenet" needs images of at least 16 pixels a side')
        self.conv1, self.conv2 = nn.Conv2d(channels, 6, KERNEL), nn.Conv2d(6, 16, KERNEL)
        self.dense1, self.dense2 = nn.Linear(16 * height * width, 120), nn.Linear(120, 84)
        self.head = nn.Linear(84, classes)

    def forward(self, images: Tensor) -> Tensor:
        # Still channels-last in memory, the layout that oneDNN is quickest at.
        maps = torch.div(images, 255).permute(0, 3, 1, 2)
        for convolution in (self.conv1, self.conv2):
            # ReLU commutes with a maximum, and has a quarter as much to do after it.
            maps = functional.max_pool2d(convolution(maps), 2).relu_()
        scores: Tensor = self.head(self.dense2(self.dense1(maps.flatten(1)).relu_()).relu_())
        return scores


class Standardised(nn.Module):
    """Each image gets a mean of 0 and a variance of 1, whatever its scanner's exposure."""

    def forward(self, images: Tensor) -> Tensor:
        scaled = functional.layer_norm(torch.div(images, 255), images.shape[1:])
        return scaled.permute(0, 3, 1, 2)


def xray_cnn(options: XrayCnnOptions, shape: tuple[int, ...], classes: int) -> nn.Module:
    """Five strided convolutions, each with group normalisation and ReLU, then pooling by quadrant.

    Unlike batch normalisation, group normalisation keeps no statistics that would differ between
    hospitals and then be averaged.
    """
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
