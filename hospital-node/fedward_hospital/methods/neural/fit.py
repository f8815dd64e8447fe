"""One round of local training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from fedward.arrays import Integers, Tensors
from fedward.models.cards.options import NeuralOptions
from fedward.models.model import in_layers
from fedward_hospital.methods.neural.network import logits
from fedward_hospital.methods.training_set import TrainingSet
from fedward_hospital.node.work import Work


@dataclass(frozen=True)
class Fitted:
    """What a round of training gives beside the weights. `loss` is the mean over its steps."""

    loss: float
    gradients: Tensors
    """The mean uncorrected gradient of each corrected parameter. Under plain SGD this equals
    option II of SCAFFOLD's control variate, and it holds for any other optimiser too."""


def fit(
    network: nn.Module, data: TrainingSet, proximal_mu: float, correction: Tensors, work: Work
) -> Fitted:
    """Train the network in place for one round, on batches that follow from the run's seed.

    The shared parameters' gradients gain FedProx's mu * (w - w_global), and SCAFFOLD's c - c_i.
    """
    options = work.model.settings
    assert isinstance(options, NeuralOptions)
    parameters = unfreeze(network, work.job.spec.frozen)
    optimizer = optimizer_for(list(parameters.values()), options, work.job.round)
    shared = {k: p for k, p in parameters.items() if not in_layers(k, work.model.personal)}
    anchors = [(p, p.detach().clone()) for p in shared.values()] if proximal_mu else []
    device = work.job.spec.device
    corrections = {name: torch.from_numpy(c).to(device) for name, c in correction.items()}
    sums = {name: torch.zeros_like(shared[name]) for name in corrections}
    penalised = [p for p in parameters.values() if p.ndim > 1 and options.l1]

    rng = work.rng("batches")
    seed = int(rng.integers(2**63))
    torch.default_generator.manual_seed(seed)
    if device == "cuda":
        torch.cuda.manual_seed(seed)
    batches = _batches(work.model.data.target.is_positive(data.labels), options, rng)
    losses = []
    for batch in islice(batches, options.max_steps):
        work.check_cancelled()
        # A copy, since torch aligns its own memory as its kernels like it.
        inputs = torch.tensor(data.inputs[batch], device=device)
        labels = torch.from_numpy(data.labels[batch]).to(device)
        each = example_losses(network, inputs, labels, options)
        if data.weights is not None:
            each = each * torch.from_numpy(data.weights[batch]).to(device)
        loss = each.mean()
        optimizer.zero_grad()
        loss.backward()
        with torch.no_grad():
            for name, total in sums.items():
                total += _gradient(shared[name])
                _gradient(shared[name]).add_(corrections[name])
            for parameter, anchor in anchors:
                _gradient(parameter).add_(parameter - anchor, alpha=proximal_mu)
            for parameter in penalised:
                _gradient(parameter).add_(parameter.sign(), alpha=options.l1)
        optimizer.step()
        losses.append(loss.item())
    means = {name: (total / len(losses)).numpy(force=True) for name, total in sums.items()}
    return Fitted(float(np.mean(losses)), means)


def example_losses(
    network: nn.Module, inputs: Tensor, labels: Tensor, options: NeuralOptions
) -> Tensor:
    """Cross-entropy, unless the network has a method `loss(inputs, labels)` of its own."""
    own = getattr(network, "loss", None)
    if own:
        losses: Tensor = own(inputs, labels)
        return losses
    return nn.functional.cross_entropy(
        logits(network, inputs), labels, reduction="none", label_smoothing=options.label_smoothing
    )


def unfreeze(network: nn.Module, frozen: Sequence[str]) -> dict[str, nn.Parameter]:
    """Ready all but the frozen layers for training, and return their parameters."""
    for name, module in network.named_modules():
        module.training = not in_layers(name, frozen)  # a frozen BatchNorm keeps its statistics
    for name, parameter in network.named_parameters():
        parameter.requires_grad_(not in_layers(name, frozen))
    return {name: each for name, each in network.named_parameters() if each.requires_grad}


def optimizer_for(
    parameters: list[nn.Parameter], options: NeuralOptions, round: int
) -> torch.optim.Optimizer:
    """A new optimiser, at the learning rate that has decayed until this round."""
    rate = options.learning_rate * options.learning_rate_decay ** (round - 1)
    groups = [
        {"params": [p for p in parameters if (p.ndim > 1) == matrices], "weight_decay": decay}
        for matrices, decay in (
            (True, options.weight_decay),
            (False, options.weight_decay if options.decay_biases else 0),
        )
    ]
    if options.optimizer == "sgd":
        return torch.optim.SGD(groups, rate, options.momentum, fused=True)
    adam = torch.optim.AdamW if options.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, rate, fused=True)


def _gradient(parameter: Tensor) -> Tensor:
    if parameter.grad is None:
        parameter.grad = torch.zeros_like(parameter)
    return parameter.grad


def _batches(
    is_positive: NDArray[np.bool_], options: NeuralOptions, rng: np.random.Generator
) -> Iterator[Integers]:
    for _ in range(options.epochs):
        order = rng.permutation(oversampled(is_positive, options.oversample, rng))
        # Batches of nearly equal size: a last one of a single example would break BatchNorm.
        count = -(-len(order) // options.batch_size)
        yield from np.array_split(order, count)


def oversampled(is_positive: NDArray[np.bool_], rate: float, rng: np.random.Generator) -> Integers:
    """All rows, and positives again, in turn, until they number `rate` times the negatives."""
    rows, positives = np.arange(len(is_positive)), np.flatnonzero(is_positive)
    lacking = round(rate * (len(rows) - len(positives))) - len(positives)
    if lacking <= 0 or not len(positives):
        return rows
    return np.concatenate([rows, np.resize(rng.permutation(positives), lacking)])
