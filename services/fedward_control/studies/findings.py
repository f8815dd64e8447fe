"""A study's answer in plain words. Every claim rests on a verdict, and none on a bare estimate."""

from collections.abc import Iterator
from dataclasses import dataclass

from fedward.api.studies import ArmResult, Design, SettingResult
from fedward.spec.study import MITIGATIONS, Arm
from fedward.stats.intervals import MIN_FOR_VERDICT, Difference, Verdict
from fedward.stats.metrics import METRICS
from fedward_control.studies.wording import (
    ARMS,
    attribute_name,
    counted,
    hospital_name,
    listed,
    point,
    with_interval,
)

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


@dataclass(frozen=True)
class _Unjudged:
    """Something on which the patients are too few. All such things share one sentence."""

    topic: str


Finding = str | _Unjudged


def findings(design: Design, setting: SettingResult, failures: int) -> list[str]:
    """The first is the answer in one sentence."""
    found = [*_federating(design, setting), *_other_arms(design, setting)]
    if "federated" in setting.arms:
        found += [*_gaps(design, setting.arms["federated"]), *_mitigations(design, setting)]
    sentences = [each for each in found if isinstance(each, str)]
    topics = [each.topic for each in found if isinstance(each, _Unjudged)]
    if topics:
        sentences.append(f"The test patients are too few to judge {listed(topics, 'or')}.")
    if failures:
        sentences.append(
            f"{counted(failures, 'run')} did not complete; the results leave them out."
        )
    return sentences


def _federating(design: Design, setting: SettingResult) -> Iterator[Finding]:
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
    yield (
        f"Over all hospitals, {name} was {point(alone.own.metrics[metric])} "
        f"alone and {point(federated.own.metrics[metric])} federated, a difference of "
        f"{with_interval(change)}.{_too_few(change)}"
    )
    lacking = len(federated.by_hospital.keys() - alone.by_hospital.keys())
    if lacking:
        yield f"It leaves out {counted(lacking, 'hospital')} that failed to train alone."
    if change.verdict == "inconclusive":
        return
    yield _hospitals(design, federated)
    if federated.everyone and alone.everyone and metric in federated.everyone.differences:
        change = federated.everyone.differences[metric]
        if change.verdict == "inconclusive":
            return
        yield (
            f"On all hospitals' test patients, the federated model ({name} "
            f"{point(federated.everyone.metrics[metric])}) {COMPARISONS[change.verdict]} a "
            f"hospital's own ({point(alone.everyone.metrics[metric])} on average): "
            f"{with_interval(change)}."
        )


def _other_arms(design: Design, setting: SettingResult) -> Iterator[Finding]:
    metric, name = design.metric, METRICS[design.metric].label
    for arm, result in setting.arms.items():
        change = result.own.differences.get(metric)
        if not change or arm not in SUBJECTS or arm in MITIGATIONS:
            continue
        if change.verdict == "inconclusive":
            yield _Unjudged(SUBJECTS[arm])
            continue
        other = "training alone" if result.baseline == "alone" else "the federated model"
        if change.low == change.high == 0:
            yield f"{SUBJECTS[arm].capitalize()} gave the very same {name} as {other}."
            continue
        yield (
            f"On own patients, {SUBJECTS[arm]} {COMPARISONS[change.verdict]} {other}: "
            f"{name} {point(result.own.metrics[metric])}, a difference of "
            f"{with_interval(change)}."
        )


def _too_few(change: Difference) -> str:
    if change.verdict != "inconclusive":
        return ""
    return (
        f" In effect it rests on {counted(int(change.patients), 'patient')}, and a conclusion "
        f"needs {MIN_FOR_VERDICT}."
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
        sentence += (
            f" The federated model scored lowest at {hospital_name(design, worst)}, with "
            f"{METRICS[metric].label} {with_interval(score)}{caveat}."
        )
    return sentence


def _gaps(design: Design, federated: ArmResult) -> Iterator[Finding]:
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


def _mitigations(design: Design, setting: SettingResult) -> Iterator[Finding]:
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
