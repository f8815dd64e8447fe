"""A hospital's side of weight averaging."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fedward.arrays import Tensors, nest, unnest
from fedward.errors import FedwardError
from fedward.models.model import in_layers
from fedward.payload import Payload
from fedward.spec.privacy import Privacy
from fedward_hospital.methods.neural.fit import Pull, fit
from fedward_hospital.methods.neural.network import build, load, tensors_of
from fedward_hospital.methods.training_set import training_set
from fedward_hospital.node.work import PART, Work
from fedward_hospital.store.memory import recall, remember
from fedward_hospital.tasks import task

VARIATES = "control variates"


@task()
def initial(work: Work, request: Payload) -> Payload:
    """The untrained model. It depends on the run's seed and the input's shape alone."""
    shape = list(work.inputs("train").shape[1:])
    torch.manual_seed(work.job.spec.seed)
    network = build(work.model.changed(shape=shape))
    parameters = [name for name, _ in network.named_parameters()]
    return Payload({"shape": shape, "parameters": parameters}, tensors_of(network))


@task("weights")
def train(work: Work, request: Payload) -> Payload:
    return local_update(work, request)


def local_update(work: Work, request: Payload) -> Payload:
    """The shared tensors after a round here. With them go the changes of any control variates
    and the loss or, under `privacy`, only the epsilon spent."""
    if privacy := work.job.spec.privacy:
        return _private_update(work, request, privacy)
    engine, pointer = work.site.engine, work.pointer(request)
    received, variates = unnest("model", request.arrays), unnest("variates", request.arrays)
    own = {name: np.zeros_like(tensor) for name, tensor in variates.items()}
    if variates and pointer and pointer[0] == work.job.key:
        own = recall(engine, VARIATES, pointer)
    pull = Pull(
        float(request.values["config"].get("proximal-mu", 0)),
        {name: variates[name] - own[name] for name in variates},
    )

    network = _trainable(work, received | work.part(request))
    fitted = fit(network, training_set(work), pull, work)
    if not np.isfinite(fitted.loss):
        raise FedwardError("its training diverged. Lower the model's `learning_rate`.")

    trained, personal = tensors_of(network), work.model.personal
    if personal:
        part = {name: tensor for name, tensor in trained.items() if in_layers(name, personal)}
        remember(engine, PART, work.job, part, pointer)
    if variates:
        remember(engine, VARIATES, work.job, fitted.gradients, pointer)
    changes = {name: fitted.gradients[name] - own[name] for name in variates}
    arrays = _shared(trained, received, work) | nest("variates", changes)
    return Payload({}, arrays | {"loss": np.array(fitted.loss)})


def _private_update(work: Work, request: Payload, privacy: Privacy) -> Payload:
    # Opacus is slow to import, and most runs do without it.
    from fedward_hospital.methods.neural.private_fit import fit_privately
    from fedward_hospital.release.budget import charged

    def noised(noise_multiplier: float) -> Tensors:
        received = unnest("model", request.arrays)
        network = _trainable(work, received)
        proximal_mu = float(request.values["config"].get("proximal-mu", 0))
        fit_privately(network, training_set(work), noise_multiplier, proximal_mu, work)
        return _shared(tensors_of(network), received, work)

    return charged(work, privacy, noised)


def _trainable(work: Work, tensors: Tensors) -> torch.nn.Module:
    network = load(work.runnable(tensors))
    torch.set_num_threads(work.job.spec.threads_at(work.site.name))
    return network


def _shared(trained: Tensors, received: Tensors, work: Work) -> Tensors:
    staying = [*work.model.personal, *work.job.spec.frozen]
    update = {name: tensor for name, tensor in trained.items() if not in_layers(name, staying)}
    return nest("model", _poisoned(update, received, work))


def _poisoned(update: Tensors, received: Tensors, work: Work) -> Tensors:
    if not (poison := work.conditions.poison):
        return update
    rng = work.rng("poison")

    def spoil(new: NDArray[Any], old: NDArray[Any]) -> Any:
        if poison == "noise":
            return rng.normal(0, 10, new.shape)
        return old - 10 * (new - old) if poison == "reverse" else new * np.nan

    return {
        name: np.asarray(spoil(new, received[name]), new.dtype) if new.dtype.kind == "f" else new
        for name, new in update.items()
    }
