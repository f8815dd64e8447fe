"""A hospital's side of weight averaging."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from fedward.arrays import Tensors, nest
from fedward.errors import FedwardError
from fedward.models.model import in_layers
from fedward.protocol.messages import ModelRequest
from fedward.protocol.tasks import INITIAL, TRAIN, InitialNetwork, TrainRequest, Update
from fedward.spec.run import Privacy
from fedward_hospital.methods.neural.fit import fit
from fedward_hospital.methods.neural.network import build, load, tensors_of
from fedward_hospital.methods.training_set import TrainingSet, training_set
from fedward_hospital.node.work import Work
from fedward_hospital.release import Aggregate, Impersonal, Release
from fedward_hospital.store.memory import PART, recall, remember
from fedward_hospital.tasks import handles

VARIATES = "control variates"


@handles(INITIAL)
def initial(work: Work, request: ModelRequest) -> Release[InitialNetwork]:
    """The untrained model. It depends on the run's seed and the input's shape alone."""
    shape = list(work.inputs("train").shape[1:])
    torch.manual_seed(work.job.spec.seed)
    network = build(work.model.changed(shape=shape))
    names = [name for name, _ in network.named_parameters()]
    return Impersonal(InitialNetwork(shape=shape, tensors=tensors_of(network), parameters=names))


@handles(TRAIN)
def train(work: Work, request: TrainRequest) -> Release[Update]:
    """The shared tensors after a round of training here."""
    data, privacy = training_set(work, request.example_weights), work.job.spec.privacy
    if privacy:
        update = _private_update(work, request, data, privacy)
    else:
        update = Aggregate(_plain_update(work, request, data), data.patients)
    for_masking = {"origin": nest("model", request.tensors), "weight": len(data.labels)}
    return update.then(lambda found: found.model_copy(update=for_masking))


def _plain_update(work: Work, request: TrainRequest, data: TrainingSet) -> Update:
    engine, variates = work.site.engine, request.variates
    pointer = request.pointers.get(work.site.name)
    own = {name: np.zeros_like(tensor) for name, tensor in variates.items()}
    if variates and pointer and pointer[0] == work.job.key:
        own = recall(engine, VARIATES, pointer)
    correction = {name: variates[name] - own[name] for name in variates}
    network = _trainable(work, request.tensors | work.part(request))
    fitted = fit(network, data, request.proximal_mu, correction, work)
    if not np.isfinite(fitted.loss):
        raise FedwardError("its training diverged. Lower the model's `learning_rate`.")

    trained, personal = tensors_of(network), work.model.personal
    if personal:
        part = {name: tensor for name, tensor in trained.items() if in_layers(name, personal)}
        remember(engine, PART, work.job, part, pointer)
    if variates:
        remember(engine, VARIATES, work.job, fitted.gradients, pointer)
    changes = {name: fitted.gradients[name] - own[name] for name in variates}
    arrays = _shared(trained, request.tensors, work) | nest("variates", changes)
    return Update(arrays=arrays | {"loss": np.array(fitted.loss)})


def _private_update(
    work: Work, request: TrainRequest, data: TrainingSet, privacy: Privacy
) -> Release[Update]:
    # Opacus is slow to import, and most runs do without it.
    from fedward_hospital.methods.neural.private_fit import fit_privately
    from fedward_hospital.release.budget import Noised

    def train_with(noise_multiplier: float) -> Tensors:
        network = _trainable(work, request.tensors)
        fit_privately(network, data, noise_multiplier, request.proximal_mu, work)
        return _shared(tensors_of(network), request.tensors, work)

    return Noised(work, privacy, train_with)


def _trainable(work: Work, tensors: Tensors) -> torch.nn.Module:
    network = load(work.runnable(tensors))
    torch.set_num_threads(work.job.spec.threads_at(work.site.name))
    return network


def _shared(trained: Tensors, received: Tensors, work: Work) -> Tensors:
    staying = [*work.model.personal, *work.job.spec.frozen]
    update = {name: tensor for name, tensor in trained.items() if not in_layers(name, staying)}
    return nest("model", _poisoned(update, received, work))


def _poisoned(update: Tensors, received: Tensors, work: Work) -> Tensors:
    poison = work.conditions.poison
    if not poison:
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
