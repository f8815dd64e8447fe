"""How arms, metrics and estimates are written for people."""

from collections.abc import Sequence

from fedward.api.studies import Design
from fedward.spec.study import Arm
from fedward.stats.bootstrap import SPECIFICITY
from fedward.stats.intervals import Difference, Estimate, Verdict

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
METRICS = {
    "auroc": "AUROC",
    "auprc": "AUPRC",
    "f1": "F1",
    "recall": "recall",
    "precision": "precision",
    "specificity": "specificity",
    "accuracy": "accuracy",
    "false_positive_rate": "false-positive rate",
    "selection_rate": "selection rate",
    "brier": "Brier score",
    "calibration_error": "calibration error",
    "sensitivity_at_specificity": f"sensitivity at {SPECIFICITY:.0%} specificity",
}
VERDICTS: dict[Verdict, str] = {
    "better": "better",
    "worse": "worse",
    "unclear": "no clear difference",
    "inconclusive": "inconclusive",
}


def number(value: float | None, signed: bool = False) -> str:
    if value is None:
        return "–"
    return format(value, "+z.3f" if signed else "z.3f").replace("-", "−")


def point(estimate: Estimate) -> str:
    return number(estimate.value, signed=isinstance(estimate, Difference))


def span(estimate: Estimate) -> str:
    if estimate.low is None:
        return ""
    signed = isinstance(estimate, Difference)
    return f"{number(estimate.low, signed)} to {number(estimate.high, signed)}"


def with_interval(estimate: Estimate) -> str:
    return f"{point(estimate)} ({span(estimate)})" if span(estimate) else point(estimate)


def attribute_name(attribute: str) -> str:
    return attribute.replace("_", " ").replace("+", " and ")


def hospital_name(design: Design, hospital: str) -> str:
    label = design.data.hospitals[hospital].label
    return f"{hospital} ({label})" if label else hospital


def gap_rate(design: Design) -> str:
    """The rate whose gap the report leads with."""
    return "recall" if design.data.positive else "accuracy"


def listed(names: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
