"""Which runs a study needs, given those that have ended, and the `run` block of each.

Nothing else is remembered of a study's progress.
"""

import hashlib
import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import chain, product
from typing import Any

from fedward.api.studies import Changes, Design
from fedward.dataset import REFERENCE
from fedward.errors import FedwardError
from fedward.models.conflicts import chosen_model
from fedward.spec.base import validated
from fedward.spec.run import Fold, Origin, RunSpec
from fedward.spec.study import MITIGATIONS, Alternatives, Arm
from fedward.stats.metrics import METRICS
from fedward_control.studies.wording import label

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
        spec = validated(RunSpec, run, "run")
        card = chosen_model(spec, design.data.kind)
        if not card.method.fine_tunes:
            raise FedwardError(
                f'model "{card.name}" is made of {card.method.made_of}, which are not fine-tuned'
            )
        a_tenth = max((spec.rounds or card.rounds) // 10, 1)
        run = changed(run, {"rounds": a_tenth, **design.study.fine_tune})
    return validated(RunSpec, run, "run")


@dataclass(frozen=True)
class Outcome:
    """Of a run that has ended."""

    run: int | None
    failure: str | None = None
    validation: float | None = None
    """The study's metric in its last round."""
    personal: bool = False
    """Each hospital judged it with a part that only that hospital has."""


@dataclass
class Slot:
    """One model of an arm, which is trained once for each seed."""

    setting: int
    arm: Arm
    hospital: str | None
    fold: int | None
    tuned: Changes | None = None
    """`None` until tuning has ended."""
    keys: dict[int, str] = field(default_factory=dict)
    """By seed."""


class Schedule:
    """A study's slots by setting and arm, and the runs that fill them."""

    def __init__(self, design: Design, outcomes: Mapping[str, Outcome]) -> None:
        self.design = design
        self.outcomes = outcomes
        self.specs: dict[str, RunSpec] = {}
        """The runs that are known so far, by a key that arms with the same settings share."""
        self.later = 0
        """How many more wait for the outcome of these."""
        self.slots: dict[tuple[int, Arm], list[Slot]] = {}
        folds = range(design.study.folds.of) if design.study.folds else [None]
        for index, setting in enumerate(design.settings):
            for arm in design.study.chosen_arms:
                if arm not in setting.not_applicable:
                    hospitals = design.hospitals if arm in LOCAL else [None]
                    places = product(hospitals, folds)
                    self.slots[index, arm] = [Slot(index, arm, *place) for place in places]

    def fill(self) -> "Schedule":
        """Find every run that the outcomes so far call for. Returns itself."""
        for slot in chain(*self.slots.values()):
            self._fill(slot)
        return self

    @property
    def pending(self) -> dict[str, RunSpec]:
        """The known runs that have not ended, by key."""
        return {key: spec for key, spec in self.specs.items() if key not in self.outcomes}

    def _fill(self, slot: Slot) -> None:
        seeds, arm = self.design.seeds, slot.arm
        if arm in DERIVED:
            federated = self.slots[slot.setting, "federated"][slot.fold or 0]
            slot.tuned = federated.tuned
        else:
            slot.tuned = self._tune(slot)
        if slot.tuned is None:
            # An arm that tunes for itself has its first seed's run among those that it tries.
            self.later += len(seeds) if arm in DERIVED else len(seeds) - 1
            return
        for seed in seeds:
            origin = None
            if arm == "fine-tuned":
                outcome = self.outcomes.get(federated.keys[seed])
                self.later += outcome is None
                if outcome is None or outcome.failure:
                    continue
                origin = Origin(run=outcome.run)
            slot.keys[seed] = self._need(slot, slot.tuned, seed, origin)

    def _tune(self, slot: Slot) -> Changes | None:
        """With the first seed, and within the fold: other folds validate on its test patients.
        The first combination wins a tie, and stands where no validation score is defined."""
        candidates = combinations(self.design.study.tune)
        if len(candidates) == 1:
            return candidates[0]
        keys = [self._need(slot, each, self.design.seeds[0]) for each in candidates]
        if any(key not in self.outcomes for key in keys):
            return None
        outcomes = [self.outcomes[key] for key in keys]
        merit = METRICS[self.design.metric].merit
        scores = [(not each.failure, merit(each.validation)) for each in outcomes]
        return candidates[scores.index(max(scores))]

    def _need(self, slot: Slot, tuning: Changes, seed: int, origin: Origin | None = None) -> str:
        design, folds = self.design, self.design.study.folds
        changes = design.settings[slot.setting].values | tuning
        spec = arm_spec(design, changes, slot.arm, slot.hospital)
        fold = Fold(index=slot.fold or 0, **dict(folds)) if folds else None
        start = origin or spec.start_from
        spec = spec.model_copy(update={"seed": seed, "fold": fold, "start_from": start})
        # Without defaults, a key outlasts an upgrade that gives runs a new option.
        settings = spec.model_dump(mode="json", exclude_defaults=True)
        key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        parts = [
            f"{slot.arm} ({slot.hospital})" if slot.hospital else slot.arm,
            label(changes),
            f"fold {slot.fold}" if folds else "",
            f"seed {seed}" if len(design.seeds) > 1 else "",
        ]
        name = ", ".join(filter(None, parts))[:200]
        self.specs.setdefault(key, spec.model_copy(update={"name": name}))
        return key
