"""Counting training examples, and weighing them by class and group from the summed counts."""

from dataclasses import replace

import numpy as np

from fedward.arrays import Floats
from fedward.errors import FedwardError
from fedward.protocol.job import ALL
from fedward.protocol.preparation import COUNT, CountRequest, ExampleCounts
from fedward_aggregator.training.state import State
from fedward_aggregator.transport.federation import Federation


def count_examples(federation: Federation, state: State) -> State:
    """The state with each training hospital's number of examples, and their weights."""
    plan, info = federation.plan, state.model.info
    strength = float(info.options.get("class_weighting", 0))
    weighted = bool(strength or plan.spec.mitigation.reweigh)
    replies = _count(federation, state, plan.train_at, by_class=weighted)
    examples = {name: counted.examples for name, counted in replies.items()}
    if not any(examples.values()):
        raise FedwardError(f"there are no training patients at {', '.join(plan.train_at)}")
    counts: dict[str, Floats] = {}
    for counted in replies.values():
        for group, row in counted.by_group.items():
            counts[group] = counts.get(group, 0) + np.array([count or 0 for count in row], float)
    weights = example_weights(counts, strength) if weighted else {}
    return replace(state, examples=examples, weights=weights)


def count_latecomers(federation: Federation, state: State) -> State:
    """Let those who were offline when the run began train from now on."""
    present = federation.present(federation.plan.train_at)
    late = [name for name in present if name not in state.examples]
    if not late:
        return state
    replies = _count(federation, state, late, by_class=False)
    counted = {name: each.examples for name, each in replies.items()}
    return replace(state, examples=state.examples | counted)


def _count(
    federation: Federation, state: State, at: list[str], by_class: bool
) -> dict[str, ExampleCounts]:
    classes = state.model.info.data.target.width

    def read(hospital: str, counted: ExampleCounts) -> ExampleCounts:
        if any(len(counts) != classes for counts in counted.by_group.values()):
            raise FedwardError(f"it does not count {classes} classes")
        holding = federation.advertised(hospital)
        held = holding.total.examples if holding else None
        # SMOTE can raise each class to the size of the largest, and nothing adds more.
        if held is not None and counted.examples > classes * held:
            raise FedwardError(f"it counts {counted.examples:,} examples, but holds {held:,}")
        return counted

    return federation.ask(COUNT, CountRequest(info=state.model.info, by_class=by_class), at, read)


def example_weights(counts: dict[str, Floats], strength: float) -> dict[str, list[float]]:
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
    by_group = dict(zip(counts, (for_group * for_class).tolist(), strict=True))
    return {ALL: for_class.tolist()} | by_group
