"""The report's figures, as SVG."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial

from fedward.api.studies import ArmResult
from fedward.spec.study import Arm
from fedward.stats.intervals import Estimate
from fedward.stats.metrics import METRICS
from fedward.system.service import one_line
from fedward_control.report import render
from fedward_control.report.subject import Subject
from fedward_control.studies.wording import ARMS, attribute_name

WIDTH = 760
LABEL_LENGTH = 32

_draw = partial(render, width=WIDTH, arm_names=ARMS)


@dataclass(frozen=True)
class Style:
    """How an arm is drawn."""

    colour: str
    """From Okabe and Ito's palette, which colour-blind readers can tell apart."""
    marker: str
    """A path around the origin. With the dashes, it tells arms apart in grey print too."""
    dashes: str


_CIRCLE = "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"
_SQUARE = "M-3.5-3.5h7v7h-7z"
_DIAMOND = "M0-5 5 0 0 5-5 0z"
_UP = "M0-4.8 4.6 3.4h-9.2z"
_DOWN = "M0 4.8 4.6-3.4h-9.2z"
STYLES: dict[Arm, Style] = {
    "alone": Style("#D55E00", _SQUARE, "6 3"),
    "federated": Style("#0072B2", _CIRCLE, "none"),
    "fine-tuned": Style("#009E73", _UP, "8 3 2 3"),
    "pooled": Style("#555555", _DIAMOND, "2 3"),
    "left-out": Style("#CC79A7", _DOWN, "4 4"),
    "reweighed": Style("#E69F00", _DOWN, "4 4"),
    "thresholds": Style("#CC79A7", _SQUARE, "6 3"),
    "both": Style("#000000", _UP, "8 3 2 3"),
}


@dataclass(frozen=True)
class Axis:
    """Called with a value, it gives a position between `start` and `end`."""

    ticks: list[float]
    start: float
    end: float

    @classmethod
    def over(cls, values: Iterable[float], start: float, end: float, least: float) -> "Axis":
        """With ticks at round numbers, at least `least` apart."""
        low, *_, high = sorted([*values] * 2)
        rough = max((high - low) / 7, least)
        unit = 10 ** math.floor(math.log10(rough))
        step = next(unit * k for k in (1, 2, 5, 10) if unit * k >= rough)
        first = math.floor(low / step + 1e-9)
        last = math.ceil(high / step - 1e-9)
        if first >= last:  # one value, which lies on a tick
            first, last = (last - 1, last) if last else (0, 1)
        return cls([round(k * step, 9) for k in range(first, last + 1)], start, end)

    def __call__(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


Rows = list[tuple[str, dict[Arm, Estimate]]]


def figures(subject: Subject) -> dict[str, str]:
    """By file name. A figure with nothing to draw is left out."""
    metric, by_group = subject.metric, f"{METRICS[subject.rate].label} by group"
    found = {
        "learning-curves": _curves(subject),
        "own-patients": _intervals(f"{metric.label} on own test patients", _hospital_rows(subject)),
        "groups": _intervals(by_group, _group_rows(subject, subject.arms, None)),
    }
    if subject.mitigations and "federated" in subject.arms:
        arms: dict[Arm, ArmResult] = {"federated": subject.main, **subject.mitigations}
        rows = _group_rows(subject, arms, subject.design.study.mitigate)
        found["mitigation"] = _intervals(by_group, rows)
    return {name: svg for name, svg in found.items() if svg}


def _hospital_rows(subject: Subject) -> Rows:
    metric, arms = subject.metric.name, subject.arms.items()
    rows: Rows = [
        (name, {a: r.by_hospital[h].own.metrics[metric] for a, r in arms if h in r.by_hospital})
        for h, name in subject.hospitals.items()
    ]
    return [*rows, ("All hospitals", {arm: result.own.metrics[metric] for arm, result in arms})]


def _group_rows(subject: Subject, arms: Mapping[Arm, ArmResult], only: str | None) -> Rows:
    attributes = [only] if only else [a for a in subject.main.widest.by_group if "+" not in a]
    rows = []
    for attribute in attributes:
        by_arm = {arm: result.widest.by_group.get(attribute, {}) for arm, result in arms.items()}
        for name in subject.groups(attribute):
            groups = {arm: each[name] for arm, each in by_arm.items() if name in each}
            rates = {arm: group.metrics[subject.rate] for arm, group in groups.items()}
            rows.append((f"{attribute_name(attribute)}: {name}", rates))
    return rows


def _intervals(title: str, rows: Rows) -> str:
    rows = [(name, {a: e for a, e in row.items() if e.value is not None}) for name, row in rows]
    rows = [(_short(name), row) for name, row in rows if row]
    ends = [v for _, row in rows for e in row.values() for v in (e.low, e.value, e.high)]
    if not ends:
        return ""
    left = 24 + 6.8 * max(len(name) for name, _ in rows)
    x = Axis.over((v for v in ends if v is not None), left, WIDTH - 24, least=0.001)
    styles = {arm: style for arm, style in STYLES.items() if any(arm in row for _, row in rows)}
    return _draw("intervals.svg", title=title, rows=rows, x=x, styles=styles)


def _curves(subject: Subject) -> str:
    """Fine-tuning goes on from the federation's last round. A left-out hospital's patients are
    too unlike everyone's to share the axes."""
    curves = {arm: r.curve for arm, r in subject.arms.items() if r.curve and arm != "left-out"}
    if "fine-tuned" in curves and "federated" in curves:
        end = curves["federated"][-1]
        curves["fine-tuned"] = [end, *((end[0] + n, value) for n, value in curves["fine-tuned"])]
    points = [point for curve in curves.values() for point in curve]
    if len({n for n, _ in points}) < 2:
        return ""
    return _draw(
        "curves.svg",
        title=subject.metric.label,
        curves=curves,
        x=Axis.over((n for n, _ in points), 64, WIDTH - 24, least=1),
        y=Axis.over((value for _, value in points), 270, 44, least=0.001),
        styles={arm: STYLES[arm] for arm in curves},
    )


def _short(name: str) -> str:
    name = one_line(name)
    return name if len(name) <= LABEL_LENGTH else f"{name[: LABEL_LENGTH - 1]}…"
