"""Applying a model. Each method has a module here with

probabilities(model: Model, inputs) -> float64 array of (example, class)
"""

from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward.models.model import Model

FOLDERS = {"averaging": "neural", "boosting": "boosting", "forest": "forest"}


def probabilities(model: Model, inputs: NDArray[Any]) -> Floats:
    if not len(inputs):
        return np.empty((0, len(model.info.data.classes)))
    predictor = import_module(f"fedward_hospital.methods.{FOLDERS[model.info.card.method]}.predict")
    result: Floats = predictor.probabilities(model, inputs)
    if not np.isfinite(result).all():
        raise FedwardError("the model's outputs are not finite: its training has diverged")
    return result
