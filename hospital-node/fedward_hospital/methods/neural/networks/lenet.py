"""LeNet-5 with ReLU and max-pooling."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fedward.errors import FedwardError
from fedward.models.cards.images import LenetOptions

KERNEL = 5


class Lenet(nn.Module):
    """Two convolutions and three linear layers (LeCun et al., 1998)."""

    def __init__(self, shape: tuple[int, ...], classes: int) -> None:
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


def build(options: LenetOptions, shape: tuple[int, ...], classes: int) -> nn.Module:
    """A LeNet for images of (height, width, channels)."""
    return Lenet(shape, classes)
