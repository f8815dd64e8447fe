"""Forests that are grown in the test's own process."""

import numpy as np

from fedward.dataset import Description
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import Forest, Schema
from fedward.models.model import ModelInfo
from fedward_hospital.methods.forest.growing import Grower
from fedward_hospital.methods.training_set import TrainingSet

OPTIONS = {"min_leaf": 1, "column_share": 0.5}


def info(classes=2, positive=(1,), **options):
    data = Description(kind="table", classes=[*"xyz"][:classes], positive=positive)
    preparation = {"numeric": [*"abcd"]}
    return ModelInfo(name="forest", options=OPTIONS | options, data=data, preparation=preparation)


def rows(count=300, classes=2, seed=0, patients=None):
    """With ties, and with gaps that tell something."""
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(count, 4)).astype(np.float32)
    inputs[:, 2] = inputs[:, 2].round()
    risk = 2 * inputs[:, 0] + inputs[:, 1] * inputs[:, 2] + rng.normal(size=count)
    inputs[rng.random(count) < 0.1 + 0.4 * (risk > 2), 3] = np.nan
    labels = np.digitize(risk, [1.5, -1][: classes - 1][::-1])
    return TrainingSet(inputs, labels, np.arange(count) if patients is None else patients, None)


def grow(data, model, trees=4, min_patients=1, seed=0):
    options = ForestOptions(**model.options)
    grower = Grower(data, Schema.of(model), options, min_patients)
    return Forest.joined([grower.grow(rng) for rng in np.random.default_rng(seed).spawn(trees)])


def leaves(forest, inputs):
    return np.concatenate(list(forest.leaves(inputs)))
