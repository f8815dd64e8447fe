"""The `run` block of each arm."""

from copy import deepcopy
from itertools import product
from typing import Any

from fedward.api.studies import Changes, Design
from fedward.dataset import REFERENCE
from fedward.errors import FedwardError
from fedward.models.conflicts import chosen_model
from fedward.spec.base import validated
from fedward.spec.run import Choice, RunSpec
from fedward.spec.study import MITIGATIONS, Alternatives, Arm

LOCAL: tuple[Arm, ...] = ("alone", "fine-tuned", "left-out")
"""The arms that train a model for each hospital."""
DERIVED: tuple[Arm, ...] = ("fine-tuned", *MITIGATIONS)
"""The arms that take the federated arm's tuning, so that they differ from it in one thing."""
BETWEEN_HOSPITALS = ("strategy", "min_hospitals", "conditions", "secure_aggregation")
"""Keys that mean nothing where one site trains."""


def combinations(alternatives: Alternatives) -> list[Changes]:
    """Every way to give each key one of its values."""
    return [dict(zip(alternatives, each, strict=True)) for each in product(*alternatives.values())]


def changed(run: Changes, changes: Changes) -> dict[str, Any]:
    """A `run` block with some keys set. `model` is set before `model.hidden`."""
    result: dict[str, Any] = deepcopy(run)
    for path in sorted(changes, key=lambda path: path.count(".")):
        *parents, last = path.split(".")
        block = result
        for key in parents:
            inner = block.get(key) or {}
            block[key] = block = inner if isinstance(inner, dict) else {"name": inner}
        block[last] = deepcopy(changes[path])
    return result


def arm_spec(design: Design, changes: Changes, arm: Arm, hospital: str | None) -> RunSpec:
    """Its seed, its fold and, for fine-tuning, its starting model are still to be set."""
    run, everyone = changed(design.run, changes), design.hospitals
    run |= {"name": None, "train_at": everyone, "evaluate_at": everyone}
    run["keep_predictions"] = design.study.predictions and design.data.simulated
    if arm in ("alone", "fine-tuned", "pooled"):
        conditions = validated(RunSpec, run, "run").conditions_at(hospital or REFERENCE)
        run = {key: value for key, value in run.items() if key not in BETWEEN_HOSPITALS}
        run |= {"train_at": [hospital or REFERENCE], "personal": []}
        if hospital and conditions.flip_labels:  # a fault of its data, wherever it trains
            run["conditions"] = {hospital: {"flip_labels": conditions.flip_labels}}
    if arm == "left-out":
        run["train_at"] = [name for name in everyone if name != hospital]
    if hospital and (arm == "left-out" or not design.everyone):
        run["evaluate_at"] = [hospital]
    if arm in MITIGATIONS:
        run["mitigation"] = {
            "reweigh": design.study.mitigate if arm != "thresholds" else None,
            "thresholds": design.study.mitigate if arm != "reweighed" else None,
        }
    if arm == "fine-tuned":
        run = changed(run, _fine_tuning(design, run) | design.study.fine_tune)
    return validated(RunSpec, run, "run")


def _fine_tuning(design: Design, run: dict[str, Any]) -> Changes:
    """A tenth as many rounds again."""
    spec = validated(RunSpec, run, "run")
    card = chosen_model(spec, design.data.kind)
    if not card.method.fine_tunes:
        raise FedwardError(
            f'model "{card.name}" is made of {card.method.made_of}, which are not fine-tuned'
        )
    return {"rounds": max((spec.rounds or card.rounds) // 10, 1)}


def at_decayed_rate(spec: RunSpec, options: dict[str, Any], rounds: int) -> RunSpec:
    """Fine-tuning goes on at the learning rate that the federation had come to. That is known
    only from its model's `options`, since it may depend on the size of the data."""
    if "learning_rate_decay" not in options:
        return spec
    rate = max(options["learning_rate"] * options["learning_rate_decay"] ** rounds, 1e-12)
    model = Choice(name=spec.model.name, **spec.model.options | {"learning_rate": rate})
    return spec.model_copy(update={"model": model})
