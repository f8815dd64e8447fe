"""From a study's ended runs to its results. Every arm is judged at its last round."""

import json
from collections.abc import Iterable
from statistics import fmean

from sqlalchemy import Connection, select

from fedward.api.studies import ArmResult, Failure, Results, SettingResult, Trained
from fedward.errors import FedwardError
from fedward.spec.study import Arm
from fedward.stats.bootstrap import EVERY_GROUP, pooled
from fedward.stats.intervals import estimate
from fedward_control.runs.assessments import read_tallies
from fedward_control.runs.store import get_run
from fedward_control.studies.arms import LOCAL
from fedward_control.studies.comparison import Judged, Models, views
from fedward_control.studies.findings import findings
from fedward_control.studies.schedule import Schedule, Slot, label
from fedward_db.control.tables import rounds

CURVE_POINTS = 100


def analyse(connection: Connection, schedule: Schedule) -> Results:
    design = schedule.design
    settings = [_setting(connection, schedule, index) for index in range(len(design.settings))]
    failures = [
        Failure(run=outcome.run, name=str(spec.name), reason=outcome.failure)
        for key, spec in schedule.specs.items()
        if (outcome := schedule.outcomes[key]).failure is not None
    ]
    if not any(setting.arms for setting in settings):
        reason = failures[0].reason if failures else "no hospital was evaluated"
        raise FedwardError(f"no arm has a result: {reason}")

    leading = max(
        (each for each in settings if each.arms),
        key=lambda each: ("federated" in each.arms, each.arms[each.main_arm].validation or 0),
    )
    versions: dict[str, set[str]] = {}
    for arm in leading.arms.values():
        for site in get_run(connection, _runs(arm.trained)[0]).versions.values():
            for library, version in site.items():
                versions.setdefault(library, set()).add(version)
    return Results(
        findings=findings(design, leading, len(failures)),
        leading=[each is leading for each in settings].index(True),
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
    arms, missing = (
        {},
        {arm: f"not applicable: {why}" for arm, why in setting.not_applicable.items()},
    )
    for arm in slots:
        if arm in models and (found := _arm(connection, schedule, arm, models, trained[arm])):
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
        if judged := {seed: model for seed, model in by_seed.items() if name in model}:
            by_hospital[name] = judged
    runs = set(_runs(trained))
    travels = not any(each.personal for each in schedule.outcomes.values() if each.run in runs)
    everywhere = travels and (arm not in LOCAL or (design.everyone and arm != "left-out"))
    return Models(by_hospital, shared=arm not in LOCAL, everywhere=everywhere)


def _arm(
    connection: Connection,
    schedule: Schedule,
    arm: Arm,
    every: dict[Arm, Models],
    trained: list[Trained],
) -> ArmResult | None:
    metric, models = schedule.design.metric, every[arm]
    bases: list[Arm] = (
        ["alone", "federated"] if arm in ("federated", "left-out") else ["federated", "alone"]
    )
    against = next((each for each in bases if each in every and arm not in ("alone", each)), None)
    baseline, hospitals = every[against] if against else None, list(models.by_hospital)
    if not (overall := views(models, baseline, hospitals, brief=False)):
        return None
    by_hospital = {
        name: found for name in hospitals if (found := views(models, baseline, [name], brief=True))
    }
    scores = {
        name: value
        for name, each in by_hospital.items()
        if (value := each.own.metrics[metric].value) is not None
    }
    runs = set(_runs(trained))
    validation = [o.validation for o in schedule.outcomes.values() if o.run in runs]
    curve, seconds = _history(connection, runs, metric)
    return ArmResult(
        **dict(overall),
        baseline=against,
        by_hospital=by_hospital,
        worst_hospital=min(scores, key=scores.__getitem__, default=None),
        by_seed={
            seed: estimate(models.own_tallies(hospitals, seed)[EVERY_GROUP].metrics()[metric]).value
            for seed in models.seeds(hospitals)
        },
        validation=fmean(known) if (known := [v for v in validation if v is not None]) else None,
        curve=curve,
        seconds=seconds,
        trained=trained,
    )


def _history(
    connection: Connection, runs: set[int], metric: str
) -> tuple[list[tuple[int, float]], float]:
    """The mean learning curve, over the rounds that all runs have, and the mean time."""
    values: dict[int, list[float | None]] = {}
    seconds = 0.0
    for run in sorted(runs):
        for record in map(
            json.loads, connection.scalars(select(rounds.c.record).filter_by(run=run))
        ):
            values.setdefault(record["round"], []).append(record["metrics"].get(metric))
            seconds += record["seconds"]
    curve = [
        (n, fmean(defined))
        for n, each in sorted(values.items())
        if len(each) == len(runs) and (defined := [v for v in each if v is not None])
    ]
    step = len(curve) // CURVE_POINTS + 1
    return curve[::-step][::-1], seconds / len(runs)
