"""How arms, metrics and estimates are written for people."""

from collections.abc import Sequence

from fedward.api.studies import Design
from fedward.spec.study import Arm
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
