"""Between a model's plain tensors and a PyTorch module."""

import json

import torch
from torch import Tensor, nn

from fedward.discovery import resolve
from fedward.model import Model, ModelInfo
from fedward.payload import Tensors, check_like

_latest: dict[str, nn.Module] = {}


def build(info: ModelInfo) -> nn.Module:
    """A new network, initialised from torch's random state."""
    builder = resolve(str(info.card.builder))
    network: nn.Module = builder(info.settings, tuple(info.shape), len(info.data.classes))
    return network


def load(model: Model) -> nn.Module:
    """A network that holds the model's tensors. The next call may reuse it."""
    info = model.info
    torch.set_num_threads(info.threads)
    key = json.dumps([info.name, info.settings.model_dump(), info.shape, len(info.data.classes)])
    if key not in _latest:
        _latest.clear()
        _latest[key] = build(info)
    own = {name: tensor.numpy() for name, tensor in _latest[key].state_dict().items()}
    check_like(model.tensors, own)
    for name, tensor in own.items():
        tensor[...] = model.tensors[name]
    return _latest[key]


def tensors_of(network: nn.Module) -> Tensors:
    return {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}


def logits(network: nn.Module, inputs: Tensor) -> Tensor:
    """One column a class. A network with one output gives the log-odds of the second of two."""
    outputs: Tensor = network(inputs)
    return torch.cat([torch.zeros_like(outputs), outputs], 1) if outputs.shape[1] == 1 else outputs
