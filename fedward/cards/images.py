"""Networks for images."""

from fedward.cards import Card
from fedward.cards.neural import BatchSize, NeuralOptions, Optimizer, Rate


class LenetOptions(NeuralOptions):
    """The training settings of do Carmo, Traina & Traina."""

    batch_size: BatchSize = 10
    optimizer: Optimizer = "sgd"
    learning_rate: Rate = 0.01


CARDS = [
    Card(
        name="lenet",
        summary="LeNet-5, for small images such as MNIST's",
        options=LenetOptions,
        kinds=("images",),
        input="image",
        builder="fedward_hospital.networks.lenet:build",
    ),
]
