"""A shard as other libraries take it."""

import numpy as np

from fedward.models.model import ModelInfo
from fedward_data.inputs import input_of
from fedward_data.shard.reader import Shard


def all_inputs(shard: Shard, model: ModelInfo) -> np.ndarray:
    """What the model is fed for each of the shard's examples."""
    input = input_of(model, shard.description.kind)
    return input.transform(input.extract(shard), model)
