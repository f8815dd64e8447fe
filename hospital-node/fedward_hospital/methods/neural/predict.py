"""Applying a network."""

from typing import Any

import torch
from numpy.typing import NDArray

from fedward.arrays import Floats
from fedward.models.model import Model
from fedward_hospital.methods.neural.network import load, logits

BATCH_VALUES = 2**18
"""Input values in a batch: few enough that its activations stay near the processor."""


def probabilities(model: Model, inputs: NDArray[Any]) -> Floats:
    network = load(model).eval()
    batches = torch.from_numpy(inputs).split(max(16, BATCH_VALUES // inputs[0].size))
    with torch.inference_mode():
        outputs = [logits(network, batch.to(model.device)) for batch in batches]
        return torch.cat(outputs).cpu().double().softmax(1).numpy()
