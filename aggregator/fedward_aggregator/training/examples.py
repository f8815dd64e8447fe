"""Counting training examples, and weighing them by class and group from the summed counts."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward.payload import Payload
from fedward.protocol.job import ALL
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation

MAX_EXAMPLES = 10**9
Count = Annotated[int, Field(ge=0, le=MAX_EXAMPLES)]


class ExampleCounts(BaseModel):
    examples: Count
    by_group: dict[str, list[Count | None]] = {}


def count_examples(federation: Federation, state: State) -> State:
    plan, info = federation.plan, state.model.info
    strength = float(info.options.get("class_weighting", 0))
    weighted = bool(strength or plan.spec.mitigation.reweigh)
    replies = _count(federation, plan.train_at, by_class=weighted)
    examples = {name: counted.examples for name, counted in replies.items()}
    if not any(examples.values()):
        raise FedwardError(f"there are no training patients at {', '.join(plan.train_at)}")
    counts: dict[str, Floats] = {}
    for counted in replies.values():
        for group, row in counted.by_group.items():
            counts[group] = counts.get(group, 0) + np.array([count or 0 for count in row], float)
    return replace(state, examples=examples, weights=weights(counts, strength) if weighted else {})


def count_latecomers(federation: Federation, state: State) -> State:
    """Let those who were offline when the run began train from now on."""
    late = [
        name for name in federation.present(federation.plan.train_at) if name not in state.examples
    ]
    if not late:
        return state
    counted = {
        name: each.examples for name, each in _count(federation, late, by_class=False).items()
    }
    return replace(state, examples=state.examples | counted)


def _count(federation: Federation, at: list[str], by_class: bool) -> dict[str, ExampleCounts]:
    classes = len(federation.job.model.data.classes)

    def read(reply: Payload, hospital: str) -> ExampleCounts:
        counted = ExampleCounts.model_validate(reply.values)
        if any(len(counts) != classes for counts in counted.by_group.values()):
            raise FedwardError(f"it does not count {classes} classes")
        holding = federation.advertised(hospital)
        held = holding.total.examples if holding else None
        # SMOTE can raise each class to the size of the largest, and nothing adds more.
        if held is not None and counted.examples > classes * held:
            raise FedwardError(f"it counts {counted.examples:,} examples, but holds {held:,}")
        return counted

    readers = {name: partial(read, hospital=name) for name in at}
    return federation.ask("examples.count", Payload({"by_class": by_class}), at, readers)


def weights(counts: dict[str, Floats], strength: float) -> dict[str, list[float]]:
    """Weights by group and class whose mean over the examples is 1.

    A class weighs its count to the power of `-strength`. Within it, a group weighs
    P(group) P(class) / P(group, class), which makes the two independent (Kamiran & Calders, 2012).
    """
    table = np.array(list(counts.values()))
    by_class, total = table.sum(0), table.sum()
    if not total:
        return {}
    for_class = np.maximum(by_class, 1) ** -strength
    for_class *= total / (for_class @ by_class)
    independent = np.outer(table.sum(1), by_class) / total
    for_group = np.where(table > 0, independent / np.maximum(table, 1), 1)
    return {ALL: for_class.tolist()} | dict(
        zip(counts, (for_group * for_class).tolist(), strict=True)
    )
