"""Building a PyTorch module from a model's plain tensors, and applying it."""

import json
from math import prod

import torch
from torch import Tensor, nn

from fedward.arrays import Floats, Tensors, check_like
from fedward.errors import FedwardError
from fedward.models.model import Model, ModelInfo
from fedward.system.discovery import resolve
from fedward_data.inputs import Inputs

_latest: dict[str, nn.Module] = {}


def build(info: ModelInfo) -> nn.Module:
    """A new network, initialised from torch's random state."""
    builder = resolve(str(info.card.builder))
    network: nn.Module = builder(info.settings, tuple(info.shape), info.data.target.width)
    return network


def load_network(model: Model) -> nn.Module:
    """A new PyTorch module that holds the model's tensors, in evaluation mode."""
    if not model.info.card.builder:
        raise FedwardError(f'"{model.info.name}" is no network. Apply it with `fedward predict`.')
    network = build(model.info)
    _fill(network, model.tensors)
    return network.eval()


def load(model: Model) -> nn.Module:
    """A network that holds the model's tensors. The next call may reuse it."""
    info = model.info
    torch.set_num_threads(info.threads)
    design = [info.name, info.settings.model_dump(), info.shape, info.data.target.width]
    key = json.dumps(design)
    if key not in _latest:
        _latest.clear()
        _latest[key] = build(info)
    network = _latest[key]
    if next(network.parameters()).device.type != "cpu":
        network.cpu()
    _fill(network, model.tensors)
    return network if model.device == "cpu" else network.to(_gpu())


def _fill(network: nn.Module, tensors: Tensors) -> None:
    own = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    check_like(tensors, own)
    for name, tensor in own.items():
        tensor[...] = tensors[name]


def _gpu() -> torch.device:
    if not torch.cuda.is_available():
        cause = "torch finds no GPU here" if torch.version.cuda else "its torch is a CPU build"
        raise FedwardError(
            f"the run has `device: cuda`, but {cause}. Leave that out or, in Docker, start with "
            "`make up GPU=1`."
        )
    torch.backends.cudnn.deterministic = True
    return torch.device("cuda")


def tensors_of(network: nn.Module) -> Tensors:
    """A copy of a network's parameters and buffers, on the processor."""
    return {name: tensor.numpy(force=True).copy() for name, tensor in network.state_dict().items()}


def logits(network: nn.Module, inputs: Tensor) -> Tensor:
    """One column a class. A network with one output gives the log-odds of the second of two."""
    outputs: Tensor = network(inputs)
    return torch.cat([torch.zeros_like(outputs), outputs], 1) if outputs.shape[1] == 1 else outputs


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
