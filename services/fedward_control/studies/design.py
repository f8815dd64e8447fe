"""From a request to a design: every default filled in, and every cell of the grid checked."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection

from fedward.api.hospitals import Dataset
from fedward.api.runs import Plan, RunRequest
from fedward.api.studies import Changes, Design, Setting, StudyRequest
from fedward.dataset import REFERENCE, hospital_order
from fedward.errors import FedwardError
from fedward.spec.run import RunSpec
from fedward.spec.study import Arm
from fedward.stats.metrics import METRICS
from fedward_control.directory import Directory
from fedward_control.runs.planning import plan_run
from fedward_control.runs.store import origin_of
from fedward_control.studies.schedule import LOCAL, Schedule, arm_spec, combinations

MAX_RUNS = 10_000
MAX_FOR_EVERYONE = 16
"""Hospitals. Judging each one's model at each of the others grows with their square."""

Planner = Callable[[RunSpec], Plan]


def design_study(connection: Connection, request: StudyRequest, directory: Directory) -> Design:
    """The design, which notes each arm that a cell cannot run. A mistake is an error."""
    run, study, data = request.run, request.study, directory.dataset(request.dataset)
    for key in ("evaluate_at", "evaluate_only", "fold"):
        if getattr(run, key):
            raise FedwardError(
                f"run.{key}: a study sets this itself. `run.train_at` chooses its hospitals, and "
                "`study.folds` asks for cross-validation."
            )
    hospitals = sorted({*(run.train_at or [*data.hospitals, *data.missing_at])}, key=hospital_order)
    if REFERENCE in hospitals:
        raise FedwardError("run.train_at: list hospitals. The pooled arm uses the reference site.")
    design = Design(
        data=data,
        hospitals=hospitals,
        run=run.model_dump(mode="json", exclude_unset=True),
        study=study,
        metric=_metric(study.metric, data),
        seeds=study.seeds or [run.seed],
        everyone=len(hospitals) <= MAX_FOR_EVERYONE if study.everyone is None else study.everyone,
        settings=[],
        reuse=request.reuse,
    )
    design.settings = _settings(design, partial(plan_of, connection, directory, data.name))
    for arm in study.chosen_arms:
        reasons = [setting.not_applicable.get(arm) for setting in design.settings]
        # These are impossible for what the study itself says of them, and not for its data.
        is_mistake = arm == "reweighed" or (arm == "fine-tuned" and study.fine_tune)
        if all(reasons) and (is_mistake or len(study.chosen_arms) == 1):
            raise FedwardError(f"the arm {arm} is not possible: {reasons[0]}")
    _check_size(design)
    return design


def plan_of(connection: Connection, directory: Directory, dataset: str, spec: RunSpec) -> Plan:
    """The plan that a run with this spec would get."""
    model, _ = origin_of(connection, spec.start_from)
    return plan_run(RunRequest(dataset=dataset, **dict(spec)), directory, model)


def _check_size(design: Design) -> None:
    runs_each = len(design.seeds) + len(combinations(design.study.tune)) - 1
    most = sum(map(len, Schedule(design, {}).slots.values())) * runs_each
    if most > MAX_RUNS:
        raise FedwardError(
            f"this study needs up to {most:,} runs, and the limit is {MAX_RUNS:,}. Choose fewer "
            "arms, settings, seeds or folds."
        )


def _metric(asked: str | None, data: Dataset) -> str:
    if not asked:
        by_f1 = data.kind == "beats" and data.target.has_positive
        return "f1" if by_f1 else data.target.overall_metric.name
    if not data.target.defines(METRICS[asked]):
        raise FedwardError(
            f'study.metric: {asked} needs a positive class, and "{data.name}" has none'
        )
    return asked


def _settings(design: Design, plan: Planner) -> list[Setting]:
    cells = combinations(design.study.grid)
    faults = [_fault(design, values, "federated", plan) for values in cells]
    # A value that fits nowhere is a mistake. One that fits elsewhere is only not applicable here.
    sound = [values for values, fault in zip(cells, faults, strict=True) if not fault]
    for values, fault in zip(cells, faults, strict=True):
        fit_elsewhere = (values[key] in [each[key] for each in sound] for key in values)
        if fault and not (sound and all(fit_elsewhere)):
            raise FedwardError(fault)
    settings = []
    for values, federated_fault in zip(cells, faults, strict=True):
        reasons = {arm: _fault(design, values, arm, plan) for arm in design.study.chosen_arms}
        if federated_fault and "fine-tuned" in reasons:
            reasons["fine-tuned"] = federated_fault
        not_applicable = {arm: why for arm, why in reasons.items() if why}
        settings.append(Setting(values=values, not_applicable=not_applicable))
    return settings


def _fault(design: Design, values: Changes, arm: Arm, plan: Planner) -> str | None:
    """Why an arm cannot be run with these values."""
    data = design.data
    if arm == "pooled" and not data.simulated:
        return "each site holds its own data, which is never pooled"
    if arm == "pooled" and not data.reference:
        return "this federation has no reference site with a pooled copy of the data"
    if arm == "pooled" and len(design.hospitals) < len(data.hospitals):
        return "the pooled copy also holds the data of hospitals that are not in this study"
    if arm == "left-out" and len(design.hospitals) < 2:
        return "there is only one hospital"
    try:
        for tuning in combinations(design.study.tune):
            hospital = design.hospitals[0] if arm in LOCAL else None
            if not plan(arm_spec(design, values | tuning, arm, hospital)).spec.rounds:
                return "a study needs at least one round"
    except FedwardError as error:
        return str(error)
    return None
