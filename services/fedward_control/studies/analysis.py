"""From a study's ended runs to its results. Every arm is judged at its last round."""

import json
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from sqlalchemy import Connection, select

from fedward.api.assessment import Scores
from fedward.api.studies import ArmResult, Compared, Failure, Results, SettingResult, Trained, Views
from fedward.errors import FedwardError
from fedward.spec.study import Arm
from fedward.stats.bootstrap import EVERY_GROUP, EVERYWHERE, Tallies, pooled
from fedward.stats.intervals import difference, estimate
from fedward.stats.metrics import METRICS
from fedward.targets import Target
from fedward_control.runs.store import get_run, read_tallies
from fedward_control.studies.arms import LOCAL
from fedward_control.studies.findings import findings
from fedward_control.studies.schedule import Schedule, Slot, label
from fedward_db.control.tables import rounds

Judged = Mapping[str, Tallies]
"""A model's tallies, by the hospital whose patients they are of."""


@dataclass(frozen=True)
class Models:
    """An arm's models, by the hospital that would use each, then by seed."""

    target: Target
    by_hospital: Mapping[str, Mapping[int, Judged]]
    shared: bool
    """All hospitals use the same model."""
    everywhere: bool
    """Each was judged on all hospitals' patients."""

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


def _views(
    models: Models, baseline: Models | None, hospitals: Sequence[str], brief: bool
) -> Views | None:
    """Differences cover only the hospitals that have a model in both arms."""
    common = [name for name in hospitals if baseline and name in baseline.by_hospital]

    def compared(scores_of: Callable[[Models, Sequence[str]], Scores | None]) -> Compared | None:
        scores = scores_of(models, hospitals)
        if not scores:
            return None
        view = Compared(**dict(scores.view(brief)))
        if baseline and common:
            ours = scores if len(common) == len(hospitals) else scores_of(models, common)
            theirs = scores_of(baseline, common)
            if ours and theirs:
                _subtract(view, ours, theirs)
        return view

    own = compared(Models.own)
    return Views(own=own, everyone=compared(Models.everyone)) if own else None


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


CURVE_POINTS = 100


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
    versions: dict[str, set[str]] = {}
    for arm in leading.arms.values():
        for site in get_run(connection, _runs(arm.trained)[0]).versions.values():
            for library, version in site.items():
                versions.setdefault(library, set()).add(version)
    return Results(
        findings=findings(design, leading, len(failures)),
        leading=best,
        spec=get_run(connection, _runs(leading.arms[leading.main_arm].trained)[0]).spec,
        settings=settings,
        failures=failures,
        versions={library: sorted(each) for library, each in versions.items()},
    )


def _setting(connection: Connection, schedule: Schedule, index: int) -> SettingResult:
    setting = schedule.design.settings[index]
    slots = {arm: each for (at, arm), each in schedule.slots.items() if at == index}
    trained = {arm: [_trained(schedule, slot) for slot in each] for arm, each in slots.items()}
    models = {arm: _models(connection, schedule, arm, each) for arm, each in trained.items()}
    models = {arm: each for arm, each in models.items() if each.by_hospital}
    arms = {}
    missing = {arm: f"not applicable: {why}" for arm, why in setting.not_applicable.items()}
    for arm in slots:
        found = _arm(connection, schedule, arm, models, trained[arm]) if arm in models else None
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


def _runs(trained: Iterable[Trained]) -> list[int]:
    return [run for each in trained for run in each.runs.values()]


def _models(connection: Connection, schedule: Schedule, arm: Arm, trained: list[Trained]) -> Models:
    """A seed counts where all of its folds completed: then it has judged every patient once."""
    design = schedule.design
    by_site: dict[str | None, dict[int, Judged]] = {}
    for site in dict.fromkeys(each.hospital for each in trained):
        folds = [each.runs for each in trained if each.hospital == site]
        for seed in (seed for seed in design.seeds if all(seed in fold for fold in folds)):
            parts = [read_tallies(connection, fold[seed]) for fold in folds]
            by_site.setdefault(site, {})[seed] = {
                name: pooled([part[name] for part in parts])
                for name in parts[0]
                if all(name in part for part in parts)
            }
    by_hospital = {}
    for name in design.hospitals:
        by_seed = by_site.get(name if arm in LOCAL else None, {})
        judged = {seed: model for seed, model in by_seed.items() if name in model}
        if judged:
            by_hospital[name] = judged
    runs = set(_runs(trained))
    travels = not any(each.personal for each in schedule.outcomes.values() if each.run in runs)
    everywhere = travels and (arm not in LOCAL or (design.everyone and arm != "left-out"))
    return Models(design.data.target, by_hospital, shared=arm not in LOCAL, everywhere=everywhere)


def _arm(
    connection: Connection,
    schedule: Schedule,
    arm: Arm,
    every: dict[Arm, Models],
    trained: list[Trained],
) -> ArmResult | None:
    metric, models = METRICS[schedule.design.metric], every[arm]
    against = _baseline(arm, every)
    baseline = every[against] if against else None
    hospitals = list(models.by_hospital)
    overall = _views(models, baseline, hospitals, brief=False)
    if not overall:
        return None
    at_each = {name: _views(models, baseline, [name], brief=True) for name in hospitals}
    by_hospital = {name: found for name, found in at_each.items() if found}
    values = {name: found.own.metrics[metric.name].value for name, found in by_hospital.items()}
    merits = {name: metric.merit(value) for name, value in values.items() if value is not None}
    by_seed = {}
    for seed in models.seeds(hospitals):
        summary = models.own_tallies(hospitals, seed)[EVERY_GROUP]
        by_seed[seed] = estimate(models.target.replicates(summary)[metric.name]).value
    runs = set(_runs(trained))
    curve, seconds = _history(connection, runs, metric.name)
    return ArmResult(
        **dict(overall),
        baseline=against,
        by_hospital=by_hospital,
        worst_hospital=min(merits, key=merits.__getitem__, default=None),
        by_seed=by_seed,
        validation=_mean(o.validation for o in schedule.outcomes.values() if o.run in runs),
        curve=curve,
        seconds=seconds,
        trained=trained,
    )


def _baseline(arm: Arm, present: Container[Arm]) -> Arm | None:
    """The arm that this one is compared with."""
    if arm == "alone":
        return None
    bases: list[Arm] = ["alone", "federated"] if arm == "left-out" else ["federated", "alone"]
    return next((each for each in bases if each in present and each != arm), None)


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None


def _history(
    connection: Connection, runs: set[int], metric: str
) -> tuple[list[tuple[int, float]], float]:
    """The mean learning curve, over the rounds that all runs have, and the mean time."""
    values: dict[int, list[float | None]] = {}
    seconds = 0.0
    for run in sorted(runs):
        stored = connection.scalars(select(rounds.c.record).filter_by(run=run))
        for record in map(json.loads, stored):
            values.setdefault(record["round"], []).append(record["metrics"].get(metric))
            seconds += record["seconds"]
    means = {n: _mean(each) for n, each in sorted(values.items()) if len(each) == len(runs)}
    curve = [(n, mean) for n, mean in means.items() if mean is not None]
    step = len(curve) // CURVE_POINTS + 1
    return curve[::-step][::-1], seconds / len(runs)
