"""Which runs a study needs, given those that have ended. Nothing else is remembered of it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

from fedward.api.studies import Changes, Design
from fedward.spec.run import Fold, Origin, RunSpec
from fedward.spec.study import Arm
from fedward.stats.metrics import METRICS
from fedward_control.studies.arms import DERIVED, LOCAL, arm_spec, combinations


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
                    self.slots[index, arm] = [Slot(*each) for each in product(hospitals, folds)]

    def fill(self) -> "Schedule":
        """Find every run that the outcomes so far call for. Returns itself."""
        for (index, arm), slots in self.slots.items():
            for slot in slots:
                self._fill(index, arm, slot)
        return self

    @property
    def pending(self) -> dict[str, RunSpec]:
        """The known runs that have not ended, by key."""
        return {key: spec for key, spec in self.specs.items() if key not in self.outcomes}

    def _fill(self, index: int, arm: Arm, slot: Slot) -> None:
        seeds = self.design.seeds
        if arm in DERIVED:
            federated = self.slots[index, "federated"][slot.fold or 0]
            slot.tuned = federated.tuned
        else:
            slot.tuned = self._tune(index, arm, slot)
        if slot.tuned is None:
            self.later += len(seeds) - (arm not in DERIVED)
            return
        for seed in seeds:
            origin = None
            if arm == "fine-tuned":
                outcome = self.outcomes.get(federated.keys[seed])
                self.later += outcome is None
                if outcome is None or outcome.failure:
                    continue
                origin = Origin(run=outcome.run)
            slot.keys[seed] = self._need(index, arm, slot, slot.tuned, seed, origin)

    def _tune(self, index: int, arm: Arm, slot: Slot) -> Changes | None:
        """With the first seed, and within the fold: other folds validate on its test patients.
        The first combination wins a tie, and stands where no validation score is defined."""
        candidates = combinations(self.design.study.tune)
        if len(candidates) == 1:
            return candidates[0]
        keys = [self._need(index, arm, slot, each, self.design.seeds[0]) for each in candidates]
        if any(key not in self.outcomes for key in keys):
            return None
        outcomes = [self.outcomes[key] for key in keys]
        merit = METRICS[self.design.metric].merit
        scores = [(not each.failure, merit(each.validation)) for each in outcomes]
        return candidates[scores.index(max(scores))]

    def _need(
        self,
        index: int,
        arm: Arm,
        slot: Slot,
        tuning: Changes,
        seed: int,
        origin: Origin | None = None,
    ) -> str:
        design, folds = self.design, self.design.study.folds
        changes = design.settings[index].values | tuning
        spec = arm_spec(design, changes, arm, slot.hospital)
        fold = Fold(index=slot.fold or 0, **dict(folds)) if folds else None
        start = origin or spec.start_from
        spec = spec.model_copy(update={"seed": seed, "fold": fold, "start_from": start})
        # Without defaults, a key outlasts an upgrade that gives runs a new option.
        settings = spec.model_dump(mode="json", exclude_defaults=True)
        key = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
        parts = [
            f"{arm} ({slot.hospital})" if slot.hospital else arm,
            label(changes),
            f"fold {slot.fold}" if folds else "",
            f"seed {seed}" if len(design.seeds) > 1 else "",
        ]
        name = ", ".join(filter(None, parts))[:200]
        self.specs.setdefault(key, spec.model_copy(update={"name": name}))
        return key


def label(changes: Changes) -> str:
    """`mlp, fedadam, rounds 20`: a model or strategy goes by its name."""
    return ", ".join(
        value_label(value) if key in ("model", "strategy") else f"{key} {value_label(value)}"
        for key, value in changes.items()
    )


def value_label(value: object) -> str:
    """One setting's value as text."""
    if isinstance(value, dict) and "name" in value:
        options = label({key: each for key, each in value.items() if key != "name"})
        return f"{value['name']} ({options})" if options else str(value["name"])
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)
