"""Two convolutions over the raw window of a beat."""

from torch import nn

INPUT = "window"
OPTIONS = {"channels": 8, "learning_rate": 0.005, "max_steps": 50, "class_weighting": 0.3}


def build(options, shape, classes):
    width = options.channels
    return nn.Sequential(
        nn.Unflatten(1, (1, shape[0])),
        nn.InstanceNorm1d(1),  # recordings differ in gain and baseline
        nn.Conv1d(1, width, 15, stride=4),
        nn.ReLU(),
        nn.Conv1d(width, 2 * width, 9, stride=4),
        nn.ReLU(),
        nn.AdaptiveMaxPool1d(14),
        nn.Flatten(),
        nn.Linear(2 * width * 14, classes),
    )
