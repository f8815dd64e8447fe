"""Twice convolution, leaky ReLU, pooling and batch normalisation, then dropout and dense layers.

The parameters are those of the textbook network, but the arithmetic is laid out for a processor's
vector units, which a convolution of so few channels leaves half idle. Activations are
(example, time, channel) throughout.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fedward.models.cards.thesis_cnn import ThesisCnnOptions

KERNEL = 21


class PooledConvolution(nn.Conv1d):
    """A convolution followed by max-pooling of 2, without the activations that pooling drops.

    `fold` consecutive samples become the channels of one step. It is even, and divides KERNEL - 1.
    """

    def __init__(self, inputs: int, outputs: int, fold: int) -> None:
        super().__init__(inputs, outputs, KERNEL)
        self.fold = fold

    def forward(self, signal: Tensor) -> Tensor:
        assert self.bias is not None
        steps = signal.shape[1] // self.fold
        folded = self._as_image(signal[:, : steps * self.fold])
        even, odd = self._kernels(0), self._kernels(1)
        # max(a, b) = a + relu(b - a), and b - a is a convolution too.
        pooled = functional.conv2d(folded, even, self.bias.repeat(self.fold // 2))
        pooled += functional.conv2d(folded, odd - even).relu_()
        return pooled.permute(0, 2, 3, 1).reshape(len(signal), -1, self.out_channels)

    def _kernels(self, parity: int) -> Tensor:
        """The kernels, shifted to each even or each odd sample of a step."""
        shifts = range(parity, self.fold, 2)
        shifted = [functional.pad(self.weight, (by, self.fold - 1 - by)) for by in shifts]
        return self._as_image(torch.cat(shifted).transpose(1, 2))

    def _as_image(self, signal: Tensor) -> Tensor:
        """Folded, as a channels-last image of one row: the layout that oneDNN is quickest at."""
        return signal.reshape(len(signal), 1, -1, self.fold * self.in_channels).permute(0, 3, 1, 2)


class ThesisCnn(nn.Module):
    """Two pooled convolutions and two linear layers, on one window of one lead. It is binary."""

    def __init__(self, options: ThesisCnnOptions, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        first, second = options.channels
        self.options = options
        self.conv1, self.norm1 = PooledConvolution(1, first, fold=10), nn.BatchNorm2d(first)
        self.conv2, self.norm2 = PooledConvolution(first, second, fold=2), nn.BatchNorm2d(second)
        length = shape[0]
        for _ in range(2):
            length = (length - KERNEL + 1) // 2
        self.hidden = nn.Linear(length * second, options.hidden)
        self.head = nn.Linear(options.hidden, 1)

    def forward(self, windows: Tensor) -> Tensor:
        mixed = self.options.bfloat16 and self.training
        with torch.autocast(windows.device.type, torch.bfloat16, enabled=mixed):
            signal = windows[..., None]
            for convolution, norm in ((self.conv1, self.norm1), (self.conv2, self.norm2)):
                # A rising function commutes with a maximum, so it can wait for the pooling.
                image = functional.leaky_relu(convolution(signal))[:, None].permute(0, 3, 1, 2)
                signal = norm(image).permute(0, 2, 3, 1)[:, 0]
            features = signal.flatten(1)
            if self.training:
                features = dropped(features, self.options.dropout)
            hidden = functional.leaky_relu(self.hidden(features))
        log_odds: Tensor = self.head(hidden.float())
        return log_odds


def dropped(features: Tensor, rate: float) -> Tensor:
    """Dropout, at a rate rounded down to 256ths. Torch's own draws 32 bits or more for each value,
    which takes as long as both convolutions."""
    count, cut = features.numel(), int(rate * 256)
    words = features.new_empty(-(-count // 8), dtype=torch.int64).random_(-(2**63), None)
    kept = words.view(torch.uint8)[:count].view_as(features) >= cut
    return features * kept.to(features.dtype).mul_(256 / (256 - cut))
