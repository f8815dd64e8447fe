"""One round of DP-SGD whose unit is the patient.

A patient's gradient is that of the mean loss of their examples. Opacus clips it as a whole, so a
patient with 3,000 beats moves the model no more than a patient with one row.
"""

import math
import os
import secrets
from collections.abc import Iterator

import numpy as np
import torch
from opacus.optimizers import DPOptimizer
from scipy.special import ndtri
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.cards.options import NeuralOptions
from fedward.models.encoding import Encoding
from fedward.models.model import ModelInfo, in_layers
from fedward_hospital.methods.neural.fit import example_losses, optimizer_for, unfreeze
from fedward_hospital.methods.training_set import TrainingSet
from fedward_hospital.node.site import safe_reason
from fedward_hospital.node.work import Work

EXAMPLES_EACH = 64
"""A patient with more examples is represented in a step by this many, drawn anew."""
VALUES_AT_ONCE = 2**22
"""Of gradients and inputs. A larger batch is clipped in pieces."""


def secret_uniform(count: int) -> Floats:
    """Within (0, 1), from the operating system. Whoever knew a seed could subtract the noise."""
    return ((np.frombuffer(os.urandom(8 * count), np.uint64) >> 12) + 0.5) / 2**52


class SecretlyNoised(DPOptimizer):  # type: ignore[misc]
    """Opacus would draw from torch's generator, which takes only 32 bits of its seed."""

    def add_noise(self) -> None:
        for parameter in self.params:
            noise = torch.from_numpy(ndtri(secret_uniform(parameter.numel()))).view_as(parameter)
            noised = parameter.summed_grad + self.noise_multiplier * self.max_grad_norm * noise
            parameter.grad = noised.to(parameter.dtype)


class _PatientLoss(nn.Module):
    def __init__(self, network: nn.Module, options: NeuralOptions) -> None:
        super().__init__()
        self.network, self.options = network, options

    def forward(self, inputs: Tensor, labels: Tensor, shares: Tensor) -> Tensor:
        return example_losses(self.network, inputs, labels, self.options) @ shares


def fit_privately(
    network: nn.Module,
    data: TrainingSet,
    noise_multiplier: float,
    proximal_mu: float,
    work: Work,
) -> None:
    """Train the network in place for the run's private steps. Not even a loss comes out."""
    options, spec = work.model.settings, work.job.spec
    assert isinstance(options, NeuralOptions)
    assert spec.privacy
    parameters = unfreeze(network, spec.frozen)
    _refuse_running_statistics(network, spec.frozen)
    order = np.argsort(data.patients, kind="stable")
    patients = np.split(order, np.unique(data.patients[order], return_index=True)[1][1:])
    optimizer = SecretlyNoised(
        optimizer_for(list(parameters.values()), options, work.job.round),
        noise_multiplier=noise_multiplier,
        max_grad_norm=spec.privacy.clip or _usual_clip(work.model),
        expected_batch_size=spec.privacy.sample_rate * len(patients),
    )
    anchors = [(each, each.detach().clone()) for each in parameters.values()]

    @torch.no_grad()
    def add_penalties(_: DPOptimizer) -> None:
        """They depend on no patient, so they come after the noise."""
        for parameter, anchor in anchors:
            assert parameter.grad is not None
            parameter.grad += proximal_mu * (parameter - anchor)
            parameter.grad += options.l1 * (parameter.ndim > 1) * parameter.sign()

    optimizer.attach_step_hook(add_penalties)
    torch.manual_seed(secrets.randbits(63))
    loss, rng = _PatientLoss(network, options), np.random.default_rng()
    size = sum(each.numel() for each in parameters.values())
    for _ in range(spec.privacy.steps):
        drawn = np.flatnonzero(secret_uniform(len(patients)) < spec.privacy.sample_rate)
        batch = [_some(patients[each], rng) for each in drawn]
        # The last piece is empty, and takes the step: so an empty batch is noised like any other.
        for piece in (*_pieces(batch, size, math.prod(data.inputs.shape[1:])), []):
            work.check_cancelled()
            for name, gradients in _gradients(loss, parameters, data, piece).items():
                parameters[name].grad_sample = gradients  # type: ignore[attr-defined]
            optimizer.signal_skip_step(bool(piece))
            optimizer.step()
            optimizer.zero_grad(set_to_none=True)


def _usual_clip(model: ModelInfo) -> float:
    """A scaled row has a norm of about the root of its width, and a linear model's gradient is the
    row times the error. A much smaller clip would silence the rare class, whose errors are large.
    """
    return math.sqrt(model.shape[0]) / 2 if Encoding.of(model).scaling else 1.0


def _some(rows: Integers, rng: np.random.Generator) -> Integers:
    return rows if len(rows) <= EXAMPLES_EACH else rng.choice(rows, EXAMPLES_EACH, replace=False)


def _pieces(batch: list[Integers], parameters: int, inputs: int) -> Iterator[list[Integers]]:
    """Patients with about as many examples go together, since each piece is padded."""
    batch, start = sorted(batch, key=len, reverse=True), 0
    while start < len(batch):
        count = max(1, VALUES_AT_ONCE // (parameters + len(batch[start]) * inputs))
        yield batch[start : start + count]
        start += count


def _gradients(
    loss: _PatientLoss,
    parameters: dict[str, nn.Parameter],
    data: TrainingSet,
    piece: list[Integers],
) -> dict[str, Tensor]:
    """Of each parameter, by patient. Under `vmap`, no layer can mix one patient with another."""
    if not piece:
        return {name: each.new_zeros((0, *each.shape)) for name, each in parameters.items()}
    counts = np.array([len(rows) for rows in piece])[:, None]
    places = np.arange(counts.max())
    rows = np.concatenate(piece)[counts.cumsum(0) - counts + places % counts]
    inputs = data.inputs[rows.ravel()].reshape(*rows.shape, *data.inputs.shape[1:])
    shares = ((places < counts) / counts).astype(np.float32)

    def of_patient(values: dict[str, Tensor], *examples: Tensor) -> Tensor:
        named = {f"network.{name}": value for name, value in values.items()}
        result: Tensor = functional_call(loss, named, examples)
        return result

    try:
        found = vmap(grad(of_patient), (None, 0, 0, 0), randomness="different")(
            {name: each.detach() for name, each in parameters.items()},
            *map(torch.from_numpy, (inputs, data.labels[rows], shares)),
        )
    except RuntimeError as error:
        raise FedwardError(
            f"`privacy` takes gradients by torch.func.vmap, under which the model failed "
            f"({safe_reason(error)}). Choose another model."
        ) from None
    # NaN would pass the clipping, and so tell that this patient is here.
    return {name: each.nan_to_num(0, 0, 0) for name, each in found.items()}


def _refuse_running_statistics(network: nn.Module, frozen: list[str]) -> None:
    for name in sorted(network.state_dict().keys() - dict(network.named_parameters()).keys()):
        if not in_layers(name, frozen):
            raise FedwardError(
                f'layer "{name.rpartition(".")[0]}" keeps statistics of its inputs, as BatchNorm '
                "does, and `privacy` cannot noise them. List it in `frozen`, or choose another "
                "model."
            )
