"""From a study's ended runs to its results. Every arm is judged at its last round."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from statistics import fmean
from typing import Self

from sqlalchemy import Connection, select

from fedward.api.assessment import Scores
from fedward.api.studies import ArmResult, Compared, Failure, Results, SettingResult, Trained, Views
from fedward.errors import FedwardError
from fedward.spec.study import Arm
from fedward.stats.bootstrap import EVERY_GROUP, EVERYWHERE, Tallies, pooled
from fedward.stats.intervals import difference, estimate
from fedward.stats.metrics import METRICS
from fedward_control.runs.store import get_run, read_tallies
from fedward_control.studies.schedule import LOCAL, Schedule, Slot
from fedward_control.studies.wording import findings, label
from fedward_db.control.tables import rounds

CURVE_POINTS = 100

Judged = Mapping[str, Tallies]
"""A model's tallies, by the hospital whose patients they are of."""


class Models:
    """The models of one arm under one setting."""

    def __init__(self, connection: Connection, schedule: Schedule, slots: list[Slot]) -> None:
        design, self.arm = schedule.design, slots[0].arm
        self.target, self.metric = design.data.target, METRICS[design.metric]
        self.trained = [_trained(schedule, slot) for slot in slots]
        self.runs = {run for each in self.trained for run in each.runs.values()}
        self.outcomes = [each for each in schedule.outcomes.values() if each.run in self.runs]
        self.shared = self.arm not in LOCAL
        """All hospitals use the same model."""
        travels = not any(each.personal for each in self.outcomes)
        self.everywhere = travels and (self.shared or (design.everyone and self.arm != "left-out"))
        """Each was judged on all hospitals' patients."""
        self.by_hospital: dict[str, dict[int, Judged]] = {}
        """By the hospital that would use each, then by seed."""
        for site, folds in groupby(self.trained, lambda each: each.hospital):
            by_seed = _judged(connection, [fold.runs for fold in folds])
            for name in [site] if site else design.hospitals:
                usable = {seed: model for seed, model in by_seed.items() if name in model}
                if usable:
                    self.by_hospital[name] = usable

    def seeds(self, hospitals: Sequence[str]) -> list[int]:
        """Those with which each of the hospitals has a model."""
        first, *others = (self.by_hospital[name] for name in hospitals)
        return [seed for seed in first if all(seed in other for other in others)]

    def own_tallies(self, hospitals: Sequence[str], seed: int) -> Tallies:
        """Each hospital's model on its own patients, summed over the hospitals."""
        return pooled([self.by_hospital[name][seed][name] for name in hospitals])

    def own(self, hospitals: Sequence[str]) -> Scores | None:
        """On own patients, as a mean over the seeds."""
        models = [self.own_tallies(hospitals, seed) for seed in self.seeds(hospitals)]
        return Scores.of(self.target, models) if models else None

    def everyone(self, hospitals: Sequence[str]) -> Scores | None:
        """On all hospitals' patients, as a mean over the models and seeds."""
        if not self.everywhere:
            return None
        users = hospitals[:1] if self.shared else hospitals
        models = [model for user in users for model in self.by_hospital[user].values()]
        return Scores.of(self.target, [model[EVERYWHERE] for model in models])

    def views(self, baseline: Self | None, hospitals: Sequence[str], brief: bool) -> Views | None:
        """Both views. Differences cover only the hospitals that have a model in both arms."""
        common = [name for name in hospitals if baseline and name in baseline.by_hospital]

        def compared(scores_of: Callable[..., Scores | None]) -> Compared | None:
            scores = scores_of(self, hospitals)
            if not scores:
                return None
            view = Compared(**dict(scores.view(brief)))
            if common:
                ours = scores if len(common) == len(hospitals) else scores_of(self, common)
                theirs = scores_of(baseline, common)
                if ours and theirs:
                    _subtract(view, ours, theirs)
            return view

        own = compared(Models.own)
        return Views(own=own, everyone=compared(Models.everyone)) if own else None

    def result(self, connection: Connection, baseline: Self | None) -> ArmResult | None:
        """What the study says of this arm. It is `None` if no seed has a model everywhere."""
        hospitals, metric = list(self.by_hospital), self.metric
        overall = self.views(baseline, hospitals, brief=False)
        if not overall:
            return None
        at_each = {name: self.views(baseline, [name], brief=True) for name in hospitals}
        by_hospital = {name: found for name, found in at_each.items() if found}
        values = {name: found.own.metrics[metric.name].value for name, found in by_hospital.items()}
        merits = {name: metric.merit(value) for name, value in values.items() if value is not None}
        by_seed = {}
        for seed in self.seeds(hospitals):
            summary = self.own_tallies(hospitals, seed)[EVERY_GROUP]
            by_seed[seed] = estimate(self.target.replicates(summary)[metric.name]).value
        curve, seconds = self._history(connection)
        return ArmResult(
            **dict(overall),
            baseline=baseline.arm if baseline else None,
            by_hospital=by_hospital,
            worst_hospital=min(merits, key=merits.__getitem__, default=None),
            by_seed=by_seed,
            validation=_mean(outcome.validation for outcome in self.outcomes),
            curve=curve,
            seconds=seconds,
            trained=self.trained,
        )

    def _history(self, connection: Connection) -> tuple[list[tuple[int, float]], float]:
        """The mean learning curve, over the rounds that all runs have, and the mean time."""
        values: dict[int, list[float | None]] = defaultdict(list)
        seconds, count = 0.0, len(self.runs)
        for run in sorted(self.runs):
            stored = connection.scalars(select(rounds.c.record).filter_by(run=run))
            for record in map(json.loads, stored):
                values[record["round"]].append(record["metrics"].get(self.metric.name))
                seconds += record["seconds"]
        means = {n: _mean(each) for n, each in sorted(values.items()) if len(each) == count}
        curve = [(n, mean) for n, mean in means.items() if mean is not None]
        step = len(curve) // CURVE_POINTS + 1
        return curve[::-step][::-1], seconds / count


def analyse(connection: Connection, schedule: Schedule) -> Results:
    """Every setting's arms, and the findings of the one that does best on validation patients."""
    design = schedule.design
    settings = [_setting(connection, schedule, index) for index in range(len(design.settings))]
    failures = []
    for key, spec in schedule.specs.items():
        outcome = schedule.outcomes[key]
        if outcome.failure is not None:
            failures.append(Failure(run=outcome.run, name=str(spec.name), reason=outcome.failure))
    if not any(setting.arms for setting in settings):
        reason = failures[0].reason if failures else "no hospital was evaluated"
        raise FedwardError(f"no arm has a result: {reason}")

    merit = METRICS[design.metric].merit
    merits = {
        index: ("federated" in each.arms, merit(each.arms[each.main_arm].validation))
        for index, each in enumerate(settings)
        if each.arms
    }
    best = max(merits, key=merits.__getitem__)
    leading = settings[best]
    plans = {
        arm: get_run(connection, next(run for each in found.trained for run in each.runs.values()))
        for arm, found in leading.arms.items()
    }
    versions: dict[str, set[str]] = {}
    for plan in plans.values():
        for site in plan.versions.values():
            for library, version in site.items():
                versions.setdefault(library, set()).add(version)
    return Results(
        findings=findings(design, leading, len(failures)),
        leading=best,
        spec=plans[leading.main_arm].spec,
        settings=settings,
        failures=failures,
        versions={library: sorted(each) for library, each in versions.items()},
    )


def _setting(connection: Connection, schedule: Schedule, index: int) -> SettingResult:
    setting = schedule.design.settings[index]
    slots = {arm: each for (at, arm), each in schedule.slots.items() if at == index}
    models = {arm: Models(connection, schedule, each) for arm, each in slots.items()}
    models = {arm: each for arm, each in models.items() if each.by_hospital}
    arms = {}
    missing = {arm: f"not applicable: {why}" for arm, why in setting.not_applicable.items()}
    for arm in slots:
        bases: list[Arm] = ["alone", "federated"] if arm == "left-out" else ["federated", "alone"]
        others = [models[base] for base in bases if base in models and base != arm]
        baseline = others[0] if others and arm != "alone" else None
        found = models[arm].result(connection, baseline) if arm in models else None
        if found:
            arms[arm] = found
        else:
            keys = (key for slot in slots[arm] for key in slot.keys.values())
            reasons = filter(None, (schedule.outcomes[key].failure for key in keys))
            missing[arm] = f"failed: {next(reasons, 'it lacks a model or test patients')}"
    values = setting.values
    return SettingResult(values=values, label=label(values), arms=arms, missing=missing)


def _trained(schedule: Schedule, slot: Slot) -> Trained:
    outcomes = {seed: schedule.outcomes[key] for seed, key in slot.keys.items()}
    runs = {seed: each.run for seed, each in outcomes.items() if each.run and not each.failure}
    return Trained(hospital=slot.hospital, fold=slot.fold, tuned=slot.tuned or {}, runs=runs)


def _judged(connection: Connection, folds: list[dict[int, int]]) -> dict[int, Judged]:
    """By seed, from each fold's runs. A seed counts where all of its folds completed: then it has
    judged every patient once."""
    by_seed: dict[int, Judged] = {}
    for seed in folds[0]:
        if all(seed in fold for fold in folds):
            parts = [read_tallies(connection, fold[seed]) for fold in folds]
            shared = [name for name in parts[0] if all(name in part for part in parts)]
            by_seed[seed] = {name: pooled([part[name] for part in parts]) for name in shared}
    return by_seed


def _subtract(view: Compared, ours: Scores, theirs: Scores) -> None:
    view.differences = {
        name: difference(found, theirs.metrics[name])
        for name, found in ours.metrics.items()
        if found.metric.direction and found.metric.reads != "risks"
    }
    view.gap_changes = {
        attribute: {
            rate: difference(found.gap, theirs.gaps[attribute][rate].gap)
            for rate, found in by_rate.items()
            if rate in theirs.gaps.get(attribute, {})
        }
        for attribute, by_rate in ours.gaps.items()
    }


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None
