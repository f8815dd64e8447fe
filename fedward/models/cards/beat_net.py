"""The default beat classifier. docs/beat-net.md says how its settings were chosen."""

from fedward.models.cards import Card
from fedward.models.cards.neural import Decay, NeuralOptions, Rate, Steps, Strength, Width
from fedward.spec.base import Share


class BeatNetOptions(NeuralOptions):
    hidden: Width = 64
    feature_noise: Strength = 0.35
    """The spread of the noise added to each feature in training."""
    feature_dropout: Share = 0.2
    max_steps: Steps | None = 80
    learning_rate: Rate = 0.01
    learning_rate_decay: Decay = 0.93
    class_weighting: Strength = 0.3
    oversample: Strength = 0.2


CARDS = [
    Card(
        name="beat-net",
        summary="A small network on each beat's timing and shape, relative to the patient's own",
        options=BeatNetOptions,
        kinds=("beats",),
        input="beat_features",
        builder="fedward_hospital.methods.neural.networks.beat_net:build",
        default_for=("beats",),
        rounds=20,
        threshold=0.5,
    )
]
