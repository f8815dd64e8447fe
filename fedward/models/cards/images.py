"""Networks for images."""

from typing import Annotated

from pydantic import Field

from fedward.models.cards import Card
from fedward.models.cards.options import BatchSize, Decay, NeuralOptions, Optimizer, Rate
from fedward.models.inputs import PIXELS
from fedward.spec.base import Share


class LenetOptions(NeuralOptions):
    """The training settings of do Carmo, Traina & Traina."""

    batch_size: BatchSize = 10
    optimizer: Optimizer = "sgd"
    learning_rate: Rate = 0.01


class XrayCnnOptions(NeuralOptions):
    """The size of `xray-cnn`, and its training settings."""

    width: Annotated[int, Field(ge=1, le=128)] = 16
    """The channels of the first convolution. The last has eight times as many."""
    dropout: Share = 0.2
    batch_size: BatchSize = 32
    learning_rate: Rate = 0.001
    learning_rate_decay: Decay = 0.95


CARDS = [
    Card(
        name="xray-cnn",
        summary="A small convolutional network for X-rays, which trains on a processor",
        options=XrayCnnOptions,
        input=PIXELS,
        builder="fedward_hospital.methods.neural.networks.images:xray_cnn",
        default_for=("images",),
        heavy=True,
    ),
    Card(
        name="lenet",
        summary="LeNet-5, for small images such as MNIST's",
        options=LenetOptions,
        input=PIXELS,
        builder="fedward_hospital.methods.neural.networks.images:Lenet",
        heavy=True,
    ),
]
