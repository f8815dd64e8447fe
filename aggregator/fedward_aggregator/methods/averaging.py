"""Weight averaging: hospitals train the same network, and a strategy combines their results."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from fedward.api.runs import Plan
from fedward.arrays import Tensors, check_like, nest, unnest
from fedward.errors import FedwardError, unknown
from fedward.models.model import Model, in_layers
from fedward.models.strategies import Scaffold, strategy_named
from fedward.payload import Payload
from fedward.spec.privacy import OUTSIDE_BUDGET, Privacy
from fedward_aggregator.methods.adapter import Adapter, weighted_mean
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation
from fedward_aggregator.transport.secure_mean import secure_mean


class _Layout(BaseModel):
    shape: list[int]
    parameters: list[str]
    """The other tensors are buffers."""


class _Spent(BaseModel):
    """A hospital's epsilon at the run's delta."""

    run: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    total: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    """Over all its runs."""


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
        values={"parameters": shared, "strategy": {}, "spent": {}},
        arrays=nest("variates", variates),
    )


def round(federation: Federation, plan: Plan, state: State, n: int) -> State:
    spec, tensors = plan.spec, state.model.tensors
    shared = {k: v for k, v in tensors.items() if not in_layers(k, [*spec.personal, *spec.frozen])}
    variates = unnest("variates", state.arrays)
    able = federation.present([name for name, count in state.examples.items() if count])
    saved = Payload(state.values["strategy"], unnest("strategy", state.arrays))
    adapter = Adapter(federation.job, able, shared, state.values["parameters"], saved)

    # What an update looks like if it changes nothing. Under `privacy` the loss stays unsaid.
    blank = nest("model", shared) | nest(
        "variates", {k: np.zeros_like(v) for k, v in variates.items()}
    )
    blank |= {} if spec.privacy else {"loss": np.zeros(())}
    spent = dict(state.values["spent"])

    def read(reply: Payload, hospital: str) -> Payload:
        check_like(reply.arrays, {} if spec.secure_aggregation else blank)
        if spec.privacy:
            spent[hospital] = _Spent.model_validate(reply.values["spent"]).model_dump()
        return reply

    arrays = nest("model", tensors) | nest("variates", variates)
    request = Payload({"config": adapter.config, "pointers": state.pointers}, arrays)
    readers = {name: partial(read, hospital=name) for name in adapter.participants}
    if spec.secure_aggregation:
        mean, trained = secure_mean(federation, request, readers, blank, state.examples)
        # The strategy gets the mean as its only update.
        updates, counts = {trained[0]: mean}, [sum(state.examples[name] for name in trained)]
    else:
        work = state.examples if state.model.info.card.heavy else None
        replies = federation.ask(
            "averaging.train", request, adapter.participants, readers, examples=work
        )
        updates = {name: reply.arrays for name, reply in replies.items()}
        trained, counts = list(updates), [state.examples[name] for name in updates]
    combined, saved = adapter.aggregate(
        {name: unnest("model", update) for name, update in updates.items()},
        dict(zip(updates, counts, strict=True)),
    )

    others = [name for name in blank if not name.startswith("model/")]
    means = weighted_mean([{k: each[k] for k in others} for each in updates.values()], counts)
    # SCAFFOLD, equation 5, with hospitals weighed by their examples as in the mean of the models.
    share, changes = sum(counts) / sum(state.examples.values()), unnest("variates", means)
    variates = {name: variates[name] + share * changes[name] for name in variates}
    filed = trained if spec.personal or variates else []
    return replace(
        state.with_tensors(tensors | combined),
        pointers=state.pointers | dict.fromkeys(filed, (federation.job.key, n)),
        values=state.values | {"strategy": saved.values, "spent": spent},
        arrays=nest("strategy", saved.arrays) | nest("variates", variates),
        details=(
            {"privacy": _account(spec.privacy, spent)}
            if spec.privacy
            else {"training_loss": float(means["loss"])}
        ),
        trained_at=trained,
    )


def _account(privacy: Privacy, spent: dict[str, dict[str, float]]) -> dict[str, Any]:
    """Each patient is at one hospital, so the run has spent what the most charged one has."""
    return {
        "epsilon": max(each["run"] for each in spent.values()),
        "delta": privacy.delta,
        "by_hospital": spent,
        "outside_budget": list(OUTSIDE_BUDGET),
    }


def _check_layers(layers: list[str], tensors: list[str]) -> None:
    known = dict.fromkeys(name.rpartition(".")[0] or name for name in tensors)
    for layer in layers:
        if not any(in_layers(name, [layer]) for name in tensors):
            raise FedwardError(unknown("layer", layer, known))
