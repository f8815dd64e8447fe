"""Weight averaging: hospitals train the same network, and a strategy combines their results."""

from dataclasses import replace
from typing import Any

import numpy as np

from fedward.arrays import Tensors, check_like, nest, unnest, weighted_mean
from fedward.errors import FedwardError, unknown
from fedward.models.model import Model, in_layers
from fedward.models.strategies import strategy_named
from fedward.payload import Payload
from fedward.protocol.messages import ModelRequest
from fedward.protocol.tasks import INITIAL, TRAIN, InitialNetwork, TrainRequest, Update
from fedward.spec.run import OUTSIDE_BUDGET, Privacy
from fedward_aggregator.methods.adapter import Adapter
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation


def start(federation: Federation, state: State) -> State:
    """One hospital builds the untrained network, whose tensors a starting model replaces."""

    def read(hospital: str, reply: InitialNetwork) -> InitialNetwork:
        check_like(reply.tensors, reply.tensors)
        return reply

    first = federation.present(federation.plan.train_at)[:1]
    (layout,) = federation.ask(INITIAL, ModelRequest(info=state.model.info), first, read).values()
    tensors = layout.tensors
    if state.model.tensors:
        try:
            check_like(state.model.tensors, tensors)
        except FedwardError as error:
            raise FedwardError(f"the starting model does not fit this run's: {error}") from None
        tensors = state.model.tensors
    spec = federation.plan.spec
    _check_layers([*spec.personal, *spec.frozen], list(tensors))
    if all(in_layers(name, spec.frozen) for name in layout.parameters):
        raise FedwardError("every layer is frozen, so there is nothing to train")
    shared = [n for n in layout.parameters if not in_layers(n, [*spec.personal, *spec.frozen])]
    corrected = shared if strategy_named(str(spec.strategy.name)).control_variates else []
    variates = {name: np.zeros_like(tensors[name]) for name in corrected}
    return replace(
        state,
        model=Model(state.model.info.changed(shape=layout.shape), tensors),
        values={"parameters": shared, "strategy": {}, "spent": {}},
        arrays=nest("variates", variates),
    )


def round(federation: Federation, state: State) -> State:
    """Those whom the strategy samples train, and it combines their updates."""
    spec, tensors = federation.plan.spec, state.model.tensors
    shared = {k: v for k, v in tensors.items() if not in_layers(k, [*spec.personal, *spec.frozen])}
    variates = unnest("variates", state.arrays)
    able = federation.present([name for name, count in state.examples.items() if count])
    saved = Payload(state.values["strategy"], unnest("strategy", state.arrays))
    adapter = Adapter(federation.job, able, shared, state.values["parameters"], saved)

    # What an update looks like if it changes nothing. Under `privacy` the loss stays unsaid.
    zeros = {name: np.zeros_like(tensor) for name, tensor in variates.items()}
    blank = nest("model", shared) | nest("variates", zeros)
    blank |= {} if spec.privacy else {"loss": np.zeros(())}
    spent = dict(state.values["spent"])

    def note_spent(hospital: str, reply: Update) -> None:
        if spec.privacy:
            if not reply.spent:
                raise FedwardError("it does not say what privacy it has spent")
            spent[hospital] = reply.spent.model_dump()

    def read(hospital: str, reply: Update) -> Tensors:
        check_like(reply.arrays, blank)
        note_spent(hospital, reply)
        return reply.arrays

    request = TrainRequest(
        **dict(state.request(state.model.info)),
        example_weights=state.weights,
        proximal_mu=adapter.proximal_mu,
        variates=variates,
    )
    at, examples = adapter.participants, state.examples
    if spec.secure_aggregation:
        mean, trained = federation.sum(
            TRAIN, request, at, blank, note_spent, masked=True, weights=examples
        )
        # Rounding can take a variance of 0 below it.
        mean |= {name: mean[name].clip(0) for name in mean if name.endswith("running_var")}
        # The strategy gets the mean as its only update.
        updates, counts = {trained[0]: mean}, [sum(examples[name] for name in trained)]
    else:
        work = examples if state.model.info.card.heavy else None
        updates = federation.ask(TRAIN, request, at, read, examples=work)
        trained, counts = list(updates), [examples[name] for name in updates]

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
        pointers=state.pointers | dict.fromkeys(filed, (federation.job.key, federation.job.round)),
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
