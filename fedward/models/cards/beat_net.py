"""The default beat classifier. docs/beat-net.md says how its settings were chosen."""

from fedward.models.cards import Card
from fedward.models.cards.options import Decay, NeuralOptions, Rate, Steps, Strength, Width
from fedward.models.inputs import BEAT_FEATURES
from fedward.spec.base import Share


class BeatNetOptions(NeuralOptions):
    """Its width, and the noise and weights that help it with rare beats of new patients."""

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
        input=BEAT_FEATURES,
        builder="fedward_hospital.methods.neural.networks.beat_net:build",
        default_for=("beats",),
        threshold=0.5,
    )
]
