"""Applying a network."""

from math import prod

import torch

from fedward.arrays import Floats
from fedward.models.model import Model
from fedward_data.inputs import Inputs
from fedward_hospital.methods.neural.network import load, logits

BATCH_VALUES = 2**18
"""Input values in a batch: few enough that its activations stay near the processor."""


def probabilities(model: Model, inputs: Inputs) -> Floats:
    """By example and class. Their last bits depend on the size of a batch."""
    network = load(model).eval()
    size = max(16, BATCH_VALUES // prod(inputs.shape[1:]))
    batches = (inputs[start : start + size] for start in range(0, len(inputs), size))
    with torch.inference_mode():
        outputs = [logits(network, torch.tensor(batch, device=model.device)) for batch in batches]
        return torch.cat(outputs).cpu().double().softmax(1).numpy()
