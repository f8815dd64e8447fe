"""A study in words: its arms, settings and estimates, and the findings that they give.

Every claim of a finding rests on a verdict, and none on a bare estimate.
"""

import json
from collections.abc import Iterator, Sequence

from fedward.api.studies import ArmResult, Changes, Design, SettingResult
from fedward.spec.study import MITIGATIONS, Arm
from fedward.stats.intervals import MIN_FOR_VERDICT, Difference, Estimate, Verdict
from fedward.stats.metrics import METRICS

ARMS: dict[Arm, str] = {
    "alone": "Alone",
    "federated": "Federated",
    "fine-tuned": "Fine-tuned",
    "pooled": "Pooled",
    "left-out": "Left out",
    "reweighed": "Reweighed",
    "thresholds": "Group thresholds",
    "both": "Reweighed + thresholds",
}
VERDICTS: dict[Verdict, str] = {
    "better": "better",
    "worse": "worse",
    "unclear": "no clear difference",
    "inconclusive": "inconclusive",
}


def number(value: float | None, signed: bool = False) -> str:
    """Three decimals with a true minus sign, or a dash for `None`."""
    if value is None:
        return "–"
    return format(value, "+z.3f" if signed else "z.3f").replace("-", "−")


def point(estimate: Estimate) -> str:
    """The value alone. A difference has its sign."""
    return number(estimate.value, signed=isinstance(estimate, Difference))


def span(estimate: Estimate) -> str:
    """`low to high`, or nothing without an interval."""
    if estimate.low is None:
        return ""
    signed = isinstance(estimate, Difference)
    return f"{number(estimate.low, signed)} to {number(estimate.high, signed)}"


def with_interval(estimate: Estimate) -> str:
    """`value (low to high)`, or the value alone."""
    return f"{point(estimate)} ({span(estimate)})" if span(estimate) else point(estimate)


def attribute_name(attribute: str) -> str:
    """`sex+age_band` as `sex and age band`."""
    return attribute.replace("_", " ").replace("+", " and ")


def hospital_name(design: Design, hospital: str) -> str:
    """With what its shard stands for, if that is known."""
    label = design.data.hospitals[hospital].label
    return f"{hospital} ({label})" if label else hospital


def listed(names: Sequence[str], word: str = "and") -> str:
    """`a, b and c`."""
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str) -> str:
    """`1 run` or `2 runs`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def label(changes: Changes) -> str:
    """`mlp, fedadam, rounds 20`: a model or strategy goes by its name."""
    return ", ".join(
        _value_label(value) if key in ("model", "strategy") else f"{key} {_value_label(value)}"
        for key, value in changes.items()
    )


def _value_label(value: object) -> str:
    if isinstance(value, dict) and "name" in value:
        options = label({key: each for key, each in value.items() if key != "name"})
        return f"{value['name']} ({options})" if options else str(value["name"])
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)


NAMED_HOSPITALS = 4
ANSWERS: dict[Verdict, str] = {
    "better": "On the hospitals' own patients, federating helped.",
    "worse": "On the hospitals' own patients, federating did harm.",
    "unclear": "On the hospitals' own patients, federating made no clear difference.",
    "inconclusive": "Inconclusive: the test patients are too few to tell if federating helps.",
}
AT_HOSPITALS: dict[Verdict, str] = {
    "better": "it helped at",
    "worse": "it did harm at",
    "unclear": "it made no clear difference at",
    "inconclusive": "the test patients are too few to tell at",
}
SUBJECTS: dict[Arm, str] = {
    "fine-tuned": "fine-tuning at each hospital",
    "pooled": "pooling all data at one site",
    "left-out": "a model federated by the other hospitals only",
    "reweighed": "reweighing",
    "thresholds": "setting thresholds by group",
    "both": "reweighing with thresholds",
}
COMPARISONS: dict[Verdict, str] = {
    "better": "did better than",
    "worse": "did worse than",
    "unclear": "did not clearly differ from",
}
GAP_CHANGES: dict[Verdict, str] = {
    "better": "narrowed",
    "worse": "widened",
    "unclear": "did not clearly change",
}


class _Unjudged(str):
    """In place of a finding, a topic on which the patients are too few. All share one sentence."""


def findings(design: Design, setting: SettingResult, failures: int) -> list[str]:
    """The first is the answer in one sentence."""
    found = [*_federating(design, setting), *_other_arms(design, setting)]
    if "federated" in setting.arms:
        found += [*_gaps(design, setting.arms["federated"]), *_mitigations(design, setting)]
    sentences = [each for each in found if not isinstance(each, _Unjudged)]
    topics = [each for each in found if isinstance(each, _Unjudged)]
    if topics:
        sentences.append(f"The test patients are too few to judge {listed(topics, 'or')}.")
    if failures:
        failed = counted(failures, "run")
        sentences.append(f"{failed} did not complete; the results leave them out.")
    return sentences


def _federating(design: Design, setting: SettingResult) -> Iterator[str]:
    metric, name, arms = design.metric, METRICS[design.metric].label, setting.arms
    federated, alone = arms.get("federated"), arms.get("alone")
    if not federated or not alone or metric not in federated.own.differences:
        score = arms[setting.main_arm].own.metrics[metric]
        yield f"The {ARMS[setting.main_arm].lower()} arm reached {name} {with_interval(score)}."
        if score.rough:
            yield "The test patients are too few to conclude anything: this study is inconclusive."
        return
    change = federated.own.differences[metric]
    yield ANSWERS[change.verdict]
    before, after = point(alone.own.metrics[metric]), point(federated.own.metrics[metric])
    overall = (
        f"Over all hospitals, {name} was {before} alone and {after} federated, a difference of "
        f"{with_interval(change)}."
    )
    if change.verdict == "inconclusive":
        patients = counted(int(change.patients), "patient")
        overall += f" In effect it rests on {patients}, and a conclusion needs {MIN_FOR_VERDICT}."
    yield overall
    lacking = len(federated.by_hospital.keys() - alone.by_hospital.keys())
    if lacking:
        yield f"It leaves out {counted(lacking, 'hospital')} that failed to train alone."
    if change.verdict == "inconclusive":
        return
    yield _hospitals(design, federated)
    if federated.everyone and alone.everyone and metric in federated.everyone.differences:
        change = federated.everyone.differences[metric]
        own, shared = (point(view.metrics[metric]) for view in (alone.everyone, federated.everyone))
        if change.verdict != "inconclusive":
            yield (
                f"On all hospitals' test patients, the federated model ({name} {shared}) "
                f"{COMPARISONS[change.verdict]} a hospital's own ({own} on average): "
                f"{with_interval(change)}."
            )


def _other_arms(design: Design, setting: SettingResult) -> Iterator[str]:
    metric, name = design.metric, METRICS[design.metric].label
    for arm, result in setting.arms.items():
        change = result.own.differences.get(metric)
        if not change or arm not in SUBJECTS or arm in MITIGATIONS:
            continue
        other = "training alone" if result.baseline == "alone" else "the federated model"
        if change.verdict == "inconclusive":
            yield _Unjudged(SUBJECTS[arm])
        elif change.low == change.high == 0:
            yield f"{SUBJECTS[arm].capitalize()} gave the very same {name} as {other}."
        else:
            yield (
                f"On own patients, {SUBJECTS[arm]} {COMPARISONS[change.verdict]} {other}: {name} "
                f"{point(result.own.metrics[metric])}, a difference of {with_interval(change)}."
            )


def _hospitals(design: Design, federated: ArmResult) -> str:
    metric, clauses = design.metric, []
    changes = {
        name: views.own.differences[metric]
        for name, views in federated.by_hospital.items()
        if metric in views.own.differences
    }
    for verdict, clause in AT_HOSPITALS.items():
        names = [hospital_name(design, h) for h, each in changes.items() if each.verdict == verdict]
        if len(names) == len(design.hospitals) > 1:
            clauses.append(f"{clause} each of the {len(names)}")
        elif names:
            many = len(names) > NAMED_HOSPITALS
            clauses.append(f"{clause} {counted(len(names), 'hospital') if many else listed(names)}")
    sentence = f"Hospital by hospital, {'; '.join(clauses)}."
    worst = federated.worst_hospital
    if worst:
        score = federated.by_hospital[worst].own.metrics[metric]
        caveat = ", on few patients" if score.rough else ""
        end = "lowest" if METRICS[metric].direction > 0 else "highest, which is worst,"
        sentence += (
            f" The federated model scored {end} at {hospital_name(design, worst)}, with "
            f"{METRICS[metric].label} {with_interval(score)}{caveat}."
        )
    return sentence


def _gaps(design: Design, federated: ArmResult) -> Iterator[str]:
    rate, view = design.data.target.gap_rate.name, federated.widest
    for attribute, gaps in view.gaps.items():
        gap = gaps.get(rate)
        if not gap or ("+" in attribute and attribute != design.study.mitigate):
            continue
        by = f"by {attribute_name(attribute)}"
        if gap.rough:
            yield _Unjudged(f"the gap in {rate} {by}")
            continue
        groups = view.by_group[attribute]
        worst, best = (point(groups[name].metrics[rate]) for name in (gap.worst, gap.best))
        yield (
            f"The federated model's {rate} {'differs' if gap.low else 'does not clearly differ'} "
            f"{by}: {worst} for “{gap.worst}” against {best} for “{gap.best}”, a gap of "
            f"{with_interval(gap)}."
        )


def _mitigations(design: Design, setting: SettingResult) -> Iterator[str]:
    attribute, rate = design.study.mitigate or "", design.data.target.gap_rate.name
    cost = "f1" if design.data.target.has_positive else "accuracy"
    before = setting.arms["federated"].widest
    for arm in MITIGATIONS:
        after = setting.arms[arm].widest if arm in setting.arms else None
        change = after.gap_changes.get(attribute, {}).get(rate) if after else None
        if not after or not change:
            continue
        if change.verdict == "inconclusive":
            yield _Unjudged("mitigation")
            return
        yield (
            f"{SUBJECTS[arm].capitalize()} {GAP_CHANGES[change.verdict]} the gap "
            f"by {attribute_name(attribute)}: from {point(before.gaps[attribute][rate])} to "
            f"{point(after.gaps[attribute][rate])}, a change of {with_interval(change)}. "
            f"Overall {METRICS[cost].label} changed by {with_interval(after.differences[cost])}."
        )
