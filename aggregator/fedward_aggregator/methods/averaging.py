"""Weight averaging: hospitals train the same network, and a strategy combines their results."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel, FiniteFloat

from fedward.api import Plan
from fedward.errors import FedwardError, unknown
from fedward.model import Model, in_layers
from fedward.payload import Payload, Tensors, check_like, nest, unnest
from fedward.strategies import Scaffold, strategy_named
from fedward_aggregator.adapter import Adapter, weighted_mean
from fedward_aggregator.federation import Federation
from fedward_aggregator.state import State


class _Layout(BaseModel):
    shape: list[int]
    parameters: list[str]
    """The other tensors are buffers."""


class _Training(BaseModel):
    loss: FiniteFloat


@dataclass(frozen=True)
class _Update:
    loss: float
    tensors: Tensors
    variates: Tensors


def start(federation: Federation, plan: Plan, state: State) -> State:
    def read(reply: Payload) -> tuple[_Layout, Tensors]:
        check_like(reply.arrays, reply.arrays)
        return _Layout.model_validate(reply.values), reply.arrays

    first = federation.present(plan.train_at)[:1]
    replies = federation.ask("averaging.initial", Payload(), first, read)
    ((layout, tensors),) = replies.values()
    if state.model.tensors:
        try:
            check_like(state.model.tensors, tensors)
        except FedwardError as error:
            raise FedwardError(f"the starting model does not fit this run's: {error}") from None
        tensors = state.model.tensors
    spec = plan.spec
    _check_layers([*spec.personal, *spec.frozen], list(tensors))
    if all(in_layers(name, spec.frozen) for name in layout.parameters):
        raise FedwardError("every layer is frozen, so there is nothing to train")
    shared = [n for n in layout.parameters if not in_layers(n, [*spec.personal, *spec.frozen])]
    scaffold = strategy_named(str(spec.strategy.name)) is Scaffold
    variates = {name: np.zeros_like(tensors[name]) for name in shared if scaffold}
    return replace(
        state,
        model=Model(state.model.info.changed(shape=layout.shape), tensors),
        values={"parameters": shared, "strategy": {}},
        arrays=nest("variates", variates),
    )


def round(federation: Federation, plan: Plan, state: State, n: int) -> State:
    spec, tensors = plan.spec, state.model.tensors
    shared = {k: v for k, v in tensors.items() if not in_layers(k, [*spec.personal, *spec.frozen])}
    variates = unnest("variates", state.arrays)
    able = federation.present([name for name, count in state.examples.items() if count])
    saved = Payload(state.values["strategy"], unnest("strategy", state.arrays))
    adapter = Adapter(federation.job, able, shared, state.values["parameters"], saved)

    def read(reply: Payload) -> _Update:
        update, changes = unnest("model", reply.arrays), unnest("variates", reply.arrays)
        check_like(update, shared)
        check_like(changes, variates)
        return _Update(_Training.model_validate(reply.values).loss, update, changes)

    arrays = nest("model", tensors) | nest("variates", variates)
    request = Payload({"config": adapter.config, "pointers": state.pointers}, arrays)
    updates = federation.ask("averaging.train", request, adapter.participants, read)
    examples = {name: state.examples[name] for name in updates}
    combined, saved = adapter.aggregate({k: each.tensors for k, each in updates.items()}, examples)

    counts = list(examples.values())
    # SCAFFOLD, equation 5, with hospitals weighed by their examples as in the mean of the models.
    share = sum(counts) / sum(state.examples.values())
    changes = weighted_mean([update.variates for update in updates.values()], counts)
    variates = {name: variates[name] + share * changes[name] for name in variates}
    filed = updates if spec.personal or variates else {}
    return replace(
        state.with_tensors(tensors | combined),
        pointers=state.pointers | dict.fromkeys(filed, (federation.job.key, n)),
        values=state.values | {"strategy": saved.values},
        arrays=nest("strategy", saved.arrays) | nest("variates", variates),
        details={"training_loss": np.average([u.loss for u in updates.values()], weights=counts)},
        trained_at=list(updates),
    )


def _check_layers(layers: list[str], tensors: list[str]) -> None:
    known = dict.fromkeys(name.rpartition(".")[0] or name for name in tensors)
    for layer in layers:
        if not any(in_layers(name, [layer]) for name in tensors):
            raise FedwardError(unknown("layer", layer, known))
