"""The recipe of Favaro 2022. docs/models.md says which of its settings the thesis leaves open."""

from fedward.models.cards import Card, options
from fedward.models.inputs import SCALED_WINDOWS
from fedward.spec.base import Share


class ThesisCnnOptions(options.NeuralOptions):
    """The sizes of its layers, and the training settings of the thesis."""

    channels: tuple[options.Width, options.Width] = (8, 16)
    hidden: options.Width = 32
    dropout: Share = 0.5
    bfloat16: bool = False
    """Train in mixed precision: faster on a processor that has bfloat16, and slower elsewhere."""
    batch_size: options.BatchSize = 512
    optimizer: options.Optimizer = "sgd"
    learning_rate: options.Rate = 0.01
    weight_decay: options.Penalty = 0.001
    l1: options.Penalty = 1e-5
    oversample: options.Strength = 1.0


CARDS = [
    Card(
        name="thesis-cnn",
        summary="The convolutional network of Favaro 2022, on two seconds of one lead",
        options=ThesisCnnOptions,
        input=SCALED_WINDOWS,
        builder="fedward_hospital.methods.neural.networks.thesis_cnn:ThesisCnn",
        threshold=0.5,
        binary=True,
        heavy=True,
    )
]
