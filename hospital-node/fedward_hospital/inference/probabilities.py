"""Applying a model of any method."""

import numpy as np

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward.models.model import Model
from fedward.system.discovery import resolve
from fedward_data.inputs import Inputs


def probabilities(model: Model, inputs: Inputs) -> Floats:
    """By example and class, from the predictor that the model's method names."""
    if not len(inputs):
        return np.empty((0, model.info.data.target.width))
    result: Floats = resolve(model.info.card.method.predictor)(model, inputs)
    if not np.isfinite(result).all():
        raise FedwardError("the model's outputs are not finite: its training has diverged")
    return result
