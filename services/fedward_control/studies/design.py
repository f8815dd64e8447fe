"""From a request to a design: every default filled in, and every cell of the grid checked."""

from collections.abc import Callable

from fedward.api.hospitals import Dataset
from fedward.api.runs import Plan
from fedward.api.studies import Changes, Design, Setting, StudyRequest
from fedward.dataset import REFERENCE, hospital_order
from fedward.errors import FedwardError
from fedward.spec.run import RunSpec
from fedward.spec.study import Arm
from fedward.stats.metrics import METRICS
from fedward_control.studies.arms import LOCAL, arm_spec, combinations

MAX_FOR_EVERYONE = 16
"""Hospitals. Judging each one's model at each of the others grows with their square."""

Planner = Callable[[RunSpec], Plan]


def design_study(request: StudyRequest, data: Dataset, plan: Planner) -> Design:
    """The design, which notes each arm that a cell cannot run. A mistake is an error."""
    run, study = request.run, request.study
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
    cells = combinations(study.grid)
    faults = [_fault(design, values, "federated", plan) for values in cells]
    # A value that fits nowhere is a mistake. One that fits elsewhere is only not applicable here.
    sound = [values for values, fault in zip(cells, faults, strict=True) if not fault]
    for values, fault in zip(cells, faults, strict=True):
        if fault and not (sound and all(any(s[k] == values[k] for s in sound) for k in values)):
            raise FedwardError(fault)
    settings = [_setting(design, values, plan) for values in cells]
    for arm in study.chosen_arms:
        reasons = [setting.not_applicable.get(arm) for setting in settings]
        if all(reasons) and (len(study.chosen_arms) == 1 or _is_mistake(arm, design)):
            raise FedwardError(f"the arm {arm} is not possible: {reasons[0]}")
    return design.model_copy(update={"settings": settings})


def _is_mistake(arm: Arm, design: Design) -> bool:
    """An arm that is impossible for what the study itself says of it, and not for its data."""
    return arm == "reweighed" or (arm == "fine-tuned" and bool(design.study.fine_tune))


def _metric(asked: str | None, data: Dataset) -> str:
    if not asked:
        by_f1 = data.kind == "beats" and data.target.has_positive
        return "f1" if by_f1 else data.target.overall_metric.name
    if not data.target.defines(METRICS[asked]):
        raise FedwardError(
            f'study.metric: {asked} needs a positive class, and "{data.name}" has none'
        )
    return asked


def _setting(design: Design, values: Changes, plan: Planner) -> Setting:
    reasons = {arm: _fault(design, values, arm, plan) for arm in design.study.chosen_arms}
    if "fine-tuned" in reasons:
        reasons["fine-tuned"] = reasons["federated"] or reasons["fine-tuned"]
    return Setting(values=values, not_applicable={a: why for a, why in reasons.items() if why})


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
