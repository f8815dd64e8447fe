"""The default beat classifier. docs/beat-net.md says how its settings were chosen."""

from fedward.cards import Card
from fedward.cards.neural import (
    Decay,
    NeuralOptions,
    Penalty,
    Rate,
    Steps,
    Strength,
    Width,
)


class BeatNetOptions(NeuralOptions):
    hidden: Width = 64
    feature_noise: Strength = 0.4
    """The spread of the noise added to each feature in training."""
    max_steps: Steps | None = 40
    learning_rate: Rate = 0.01
    learning_rate_decay: Decay = 0.9
    weight_decay: Penalty = 0.0
    class_weighting: Strength = 0.3


CARDS = [
    Card(
        name="beat-net",
        summary="A small network on each beat's timing and shape, relative to the patient's own",
        options=BeatNetOptions,
        kinds=("beats",),
        input="beat_features",
        builder="fedward_hospital.networks.beat_net:build",
        default_for=("beats",),
        rounds=15,
        threshold=0.5,
    )
]
