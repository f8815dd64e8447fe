"""The report's tables."""

from typing import Literal

from fedward.api.assessment import GroupView
from fedward.api.studies import Compared, SettingResult
from fedward.dataset import SPLITS
from fedward.spec.study import Arm
from fedward.stats.intervals import Difference, GapEstimate
from fedward.stats.metrics import METRICS, WITH_GAPS
from fedward_control.report.subject import Subject
from fedward_control.report.table import WITHHELD, Cell, Table, Value, verdict_of
from fedward_control.studies.schedule import BETWEEN_HOSPITALS
from fedward_control.studies.wording import ARMS, attribute_name, label

Rows = list[list[Value]]
ViewName = Literal["own", "everyone"]
PATIENTS = {"own": "each hospital's own test patients", "everyone": "all hospitals' test patients"}
ITS_PATIENTS = PATIENTS | {"own": "its own test patients"}


def tables(subject: Subject) -> dict[str, Table]:
    """By file name. A table that would have no rows is left out."""
    found = {
        "hospitals": _hospitals(subject),
        "demographics": _demographics(subject),
        "own-arms": _arms(subject, "own"),
        "own-hospitals": _by_hospital(subject, "own"),
        "everyone-arms": _arms(subject, "everyone"),
        "everyone-hospitals": _by_hospital(subject, "everyone"),
        "calibration": _calibration(subject),
        "groups": _groups(subject),
        "gaps": _gaps(subject),
        "gaps-by-hospital": _gaps_by_hospital(subject),
        "mitigation": _mitigation(subject),
        "grid": _grid(subject),
    }
    return {name: table for name, table in found.items() if table and table.rows}


def _titles(metrics: list[str]) -> list[str]:
    return [METRICS[name].title for name in metrics]


def _percent(part: int | None, whole: int | None, decimals: int = 0) -> Cell:
    if part is None or not whole:
        return WITHHELD
    share, least = part / whole, 0.01 / 10**decimals
    text = f"<{least:.{decimals}%}" if 0 < share < least else f"{share:.{decimals}%}"
    return Cell(text, kind="number")


def _hospitals(subject: Subject) -> Table:
    data, rows = subject.design.data, []
    for hospital, name in subject.hospitals.items():
        held = data.hospitals[hospital]
        counts = [*(held.by_split[split].patients for split in SPLITS), held.total.examples]
        row: list[Value] = [WITHHELD if n is None else n for n in counts]
        if data.target.has_positive:
            row.append(_percent(held.total.positives, held.total.examples, 1))
        rows.append([name, *row])
    header = ["Hospital", "Training", "Validation", "Test", "Examples"]
    caption = "Patients in each split of the data set, and all of their examples"
    return Table(caption, header + ["Positive"] * data.target.has_positive, rows)


def _demographics(subject: Subject) -> Table:
    """From the test patients, since their counts cover combined attributes too."""
    shown = {h: each.own for h, each in subject.main.by_hospital.items() if h in subject.hospitals}

    def share(view: Compared, attribute: str, name: str) -> Cell:
        group = view.by_group.get(attribute, {}).get(name)
        if not view.examples and not view.withheld:
            return Cell.of(None)
        if group and group.withheld and not group.examples:
            return WITHHELD
        return _percent(group.examples if group else 0, view.examples)

    views = *shown.values(), subject.main.own
    rows: Rows = [
        [attribute_name(attribute), name, *(share(view, attribute, name) for view in views)]
        for attribute in subject.main.widest.by_group
        for name in subject.groups(attribute)
    ]
    header = ["Attribute", "Group", *(subject.hospitals[h] for h in shown), "All"]
    return Table("Each group's share of a hospital's test examples", header, rows)


def _arms(subject: Subject, which: ViewName) -> Table:
    usual = ["accuracy", "f1", "recall", "precision", "brier"]
    if subject.target.has_positive:
        usual = ["auroc", "auprc", "f1", "recall", "precision", "specificity"]
    metrics, rows = list(dict.fromkeys([subject.metric.name, *usual])), []
    for arm, result in subject.arms.items():
        view = getattr(result, which)
        if view:
            rows.append([ARMS[arm], *(view.metrics[name] for name in metrics)])
            if view.differences and result.baseline:
                heading = Cell("", f"minus {ARMS[result.baseline].lower()}")
                rows.append([heading, *(view.differences[name] for name in metrics)])
    return Table(f"Each arm on {PATIENTS[which]}", ["Arm", *_titles(metrics)], rows)


def _by_hospital(subject: Subject, which: ViewName) -> Table:
    metric = subject.design.metric
    arms = {arm: result for arm, result in subject.arms.items() if getattr(result, which)}
    paired = {"alone", "federated"} <= arms.keys()
    rows: Rows = []
    for hospital, name in subject.hospitals.items():
        views = {arm: getattr(r.by_hospital.get(hospital), which, None) for arm, r in arms.items()}
        worst = which == "own" and hospital == subject.main.worst_hospital
        row = [Cell(name, "lowest" * worst), *(v and _metric(v, metric) for v in views.values())]
        if paired:
            change = views["federated"] and views["federated"].differences.get(metric)
            row += [change, verdict_of(change)]
        rows.append(row)
    header = ["Hospital", *(ARMS[arm] for arm in arms), *["Federated − alone", ""] * paired]
    caption = f"{subject.metric.title} of each hospital's model on {ITS_PATIENTS[which]}"
    local = which == "own" or {"alone", "fine-tuned"} & arms.keys()
    return Table(caption, header, rows if local else [])


def _metric(view: GroupView, name: str) -> Value:
    if view.withheld and not view.examples:
        return WITHHELD
    return view.metrics[name]


def _calibration(subject: Subject) -> Table:
    metrics = ["brier", "calibration_error", "sensitivity_at_specificity"]
    rows: Rows = [
        [ARMS[arm], *(result.own.metrics[name] for name in metrics)]
        for arm, result in subject.setting.arms.items()
        if subject.target.has_positive
    ]
    return Table(f"The scores as risks, on {PATIENTS['own']}", ["Arm", *_titles(metrics)], rows)


def _groups(subject: Subject) -> Table:
    view, rows = subject.main.widest, []
    wanted = ["recall", "false_positive_rate", "selection_rate", "accuracy", "auroc"]
    rates = [name for name in wanted if name in view.metrics]
    for attribute in view.by_group:
        for name in subject.groups(attribute):
            group = view.by_group[attribute][name]
            size = Cell(f"{group.examples:,}", "incomplete" * group.withheld, "number")
            values = [_metric(group, rate) for rate in rates]
            rows.append([attribute_name(attribute), name, size, *values])
    header = ["Attribute", "Group", "Examples", *_titles(rates)]
    return Table(f"The {ARMS[subject.setting.main_arm].lower()} model by group", header, rows)


def _gap(view: Compared | None, attribute: str, rate: str) -> GapEstimate | None:
    return view.gaps.get(attribute, {}).get(rate) if view else None


def _gaps(subject: Subject) -> Table:
    rows: Rows = []
    for attribute, gaps in subject.main.widest.gaps.items():
        for rate in (each for each in WITH_GAPS if each.name in gaps):
            by_arm = [_gap(result.widest, attribute, rate.name) for result in subject.arms.values()]
            rows.append([attribute_name(attribute), rate.label, *by_arm, gaps[rate.name].worst])
    header = ["Attribute", "Rate", *(ARMS[arm] for arm in subject.arms), "Worst group"]
    return Table("The largest difference between two groups", header, rows)


def _gaps_by_hospital(subject: Subject) -> Table | None:
    alone, federated, rate = subject.arms.get("alone"), subject.arms.get("federated"), subject.rate
    if not alone or not federated:
        return None
    which: ViewName = "everyone" if alone.everyone and federated.everyone else "own"
    rows: Rows = []
    for attribute in (name for name in federated.own.gaps if "+" not in name):
        for hospital, name in subject.hospitals.items():
            views = [getattr(a.by_hospital.get(hospital), which, None) for a in (alone, federated)]
            gaps = [_gap(view, attribute, rate) for view in views]
            change = _gap_change(views[1], attribute, rate)
            rows.append([attribute_name(attribute), name, *gaps, change, verdict_of(change)])
    header = ["Attribute", "Hospital", "Alone", "Federated", "Federated − alone", ""]
    caption = f"The gap in {rate} of each hospital's model, on {ITS_PATIENTS[which]}"
    return Table(caption, header, rows)


def _gap_change(view: Compared | None, attribute: str, rate: str) -> Difference | None:
    return view.gap_changes.get(attribute, {}).get(rate) if view else None


def _mitigation(subject: Subject) -> Table:
    attribute, rate = subject.design.study.mitigate or "", subject.rate
    costs = ["accuracy", "f1"]
    if subject.target.has_positive:
        costs = ["f1", "recall", "precision", "auroc"]
    rows: Rows = []
    for arm, result in subject.mitigations.items():
        view = result.widest
        gap, change = _gap(view, attribute, rate), _gap_change(view, attribute, rate)
        rows.append([ARMS[arm], gap, change, *map(view.differences.get, costs)])
    if rows and "federated" in subject.arms:
        before = _gap(subject.main.widest, attribute, rate)
        rows.insert(0, ["None", before, *[""] * (len(costs) + 1)])
    header = ["Mitigation", "Gap", "Change in gap"]
    header += [f"Change in {METRICS[cost].label}" for cost in costs]
    gap_name = f"the gap in {rate} by {attribute_name(attribute)}"
    return Table(f"What mitigation does to {gap_name}, and its cost", header, rows)


def _grid(subject: Subject) -> Table:
    """An arm that trains at one site has one row for all strategies."""
    metrics = ["accuracy", "precision", "recall", "f1", "specificity"]
    metrics = list(dict.fromkeys([*metrics, subject.design.metric]))
    blocks: dict[str, dict[str, list[Value]]] = {}
    settings, one_site = subject.results.settings, ("alone", "pooled")
    arms = sorted(subject.design.study.chosen_arms, key=lambda arm: arm not in one_site)
    for setting in settings if len(settings) > 1 else []:
        between = {k: v for k, v in setting.values.items() if k.split(".")[0] in BETWEEN_HOSPITALS}
        within = {k: v for k, v in setting.values.items() if k not in between}
        block = blocks.setdefault(label(within), {})
        for arm in arms:
            extra = "" if arm in one_site else label(between)
            name = f"{ARMS[arm]}, {extra}" if extra else ARMS[arm]
            block.setdefault(name, [name, *_scores(setting, arm, metrics)])
    rows: Rows = [[heading, *row] for heading, block in blocks.items() for row in block.values()]
    header = ["Setting", "Arm", *_titles(metrics), "Seconds"]
    return Table(f"Every setting, on {PATIENTS['own']}", header, rows)


def _scores(setting: SettingResult, arm: Arm, metrics: list[str]) -> list[Value]:
    if arm not in setting.arms:
        return [Cell(setting.missing[arm], kind="absent")]
    result = setting.arms[arm]
    seconds = Cell(f"{result.seconds:,.1f}", kind="number")
    return [*(result.own.metrics[name] for name in metrics), seconds]
