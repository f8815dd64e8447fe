"""Estimates, differences and gaps, with 95% intervals and what may be concluded from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import NormalDist
from typing import Literal

import numpy as np
from pydantic import BaseModel
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from fedward.arrays import Floats
from fedward.dataset import UNKNOWN
from fedward.stats.bootstrap import REPLICATES, Replicates
from fedward.stats.metrics import WITH_GAPS, Metric, Metrics

TAIL = 0.025
MIN_FOR_INTERVAL = 5
MIN_FOR_VERDICT = 20
"""Effective patients. For recall only those with the outcome count, and so on."""

Verdict = Literal["better", "worse", "unclear", "inconclusive"]


class Estimate(BaseModel):
    """A value, with a 95% interval if the patients are enough for one."""

    value: float | None
    low: float | None = None
    high: float | None = None
    patients: float
    """How many equally weighty patients it rests on."""

    @property
    def rough(self) -> bool:
        """Whether the patients are too few to conclude anything."""
        return self.patients < MIN_FOR_VERDICT


class Difference(Estimate):
    """Paired: both sides are judged on the same patients in each replicate."""

    verdict: Verdict
    """`unclear` if the interval holds 0; `inconclusive` if the patients are too few to tell."""


class GapEstimate(Estimate):
    """The largest difference between two groups."""

    worst: str
    best: str


class Gap(TypedDict):
    """The largest difference in a rate between two groups, in one round."""

    difference: float
    worst: str
    best: str


def estimate(found: Replicates) -> Estimate:
    """A metric's value, with an interval if the patients are enough for one."""
    value, low, high = _interval(found.values, found.patients)
    least, greatest = found.metric.bounds
    if low == high == value and value in (least, greatest) and math.isfinite(greatest - least):
        # No replicate can show an error that no patient had. This is Clopper and Pearson's bound.
        unseen = (1 - TAIL ** (1 / found.patients)) * (greatest - least)
        low, high = (least, least + unseen) if value == least else (greatest - unseen, greatest)
    return Estimate(value=value, low=low, high=high, patients=round(found.patients, 1))


def difference(found: Replicates, baseline: Replicates) -> Difference:
    """`found` minus `baseline`, and whether that is clearly for the better or the worse."""
    patients = min(found.patients, baseline.patients)
    value, low, high = _interval(found.values - baseline.values, patients)
    patients = round(patients, 1)
    verdict: Verdict = "unclear"
    if low is None or high is None or patients < MIN_FOR_VERDICT:
        verdict = "inconclusive"
    elif low > 0 or high < 0:
        verdict = "better" if high * found.metric.direction > 0 else "worse"
    return Difference(value=value, low=low, high=high, patients=patients, verdict=verdict)


@dataclass(frozen=True)
class Spread:
    """How a rate lies across groups, from which its gap and that gap's interval come."""

    gap: Replicates
    worst: str
    best: str
    rates: Floats
    """By model, group and replicate."""
    patients: Floats
    """By group."""

    @cached_property
    def estimate(self) -> GapEstimate:
        """The gap with its interval."""
        low = high = None
        if self.gap.patients >= MIN_FOR_INTERVAL:
            low, high = np.mean([self._bounds(each) for each in self.rates], axis=0).tolist()
        value, patients = self.gap.values[0], round(self.gap.patients, 1)
        return GapEstimate(
            value=value, low=low, high=high, patients=patients, worst=self.worst, best=self.best
        )

    def _bounds(self, rates: Floats) -> tuple[float, float]:
        """From simultaneous intervals of all pairs. A largest difference is above 0 in every
        replicate, so its own percentiles would find a gap between groups that are the same."""
        covariance = np.cov(rates[:, 1:])
        # For a rate of 0 or 1, two standard errors reach the rule of three.
        covariance += np.diag(np.where(np.ptp(rates, axis=1) == 0, 1.5 / self.patients, 0) ** 2)
        a, b = np.triu_indices(len(rates), 1)
        errors = np.sqrt(np.maximum(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b], 0))
        fewest = np.minimum(self.patients[a], self.patients[b])
        margins = errors * [_critical(int(n), TAIL / len(a)) for n in fewest]
        apart = abs(rates[a, 0] - rates[b, 0])
        least, greatest = self.gap.metric.bounds
        return max((apart - margins).max(), 0), min((apart + margins).max(), greatest - least)


def spread(models: Sequence[Mapping[str, Replicates]]) -> Spread | None:
    """The gap in a rate, given each model's by group: the largest difference between two groups
    that define it, averaged over the models. Of groups that tie, the earlier is the worse.

    If two others remain, it leaves out groups that are too small for an interval, and a few
    patients whose attribute is unknown, who would make the gap inconclusive.
    """
    sizes = {
        name: found.patients
        for name, found in models[0].items()
        if all(math.isfinite(model[name].values[0]) for model in models)
    }
    large = {
        name: size
        for name, size in sizes.items()
        if size >= (MIN_FOR_VERDICT if UNKNOWN in name.split(", ") else MIN_FOR_INTERVAL)
    }
    if len(large) > 1:
        sizes = large
    if len(sizes) < 2:
        return None
    names, patients = list(sizes), list(sizes.values())
    metric = models[0][names[0]].metric
    rates = np.array([[model[name].values for name in names] for model in models])
    rates = np.where(np.isnan(rates), rates[..., :1], rates)
    gap = Replicates(replace(metric, direction=-1), np.ptp(rates, axis=1).mean(0), min(patients))
    worst, best = _extremes(dict(zip(names, rates[..., 0].mean(0), strict=True)), metric)
    return Spread(gap, worst, best, rates, np.array(patients))


def round_gaps(by_group: Mapping[str, Metrics]) -> dict[str, Gap]:
    """The gap in each rate of a round, over all groups however small."""
    gaps = {}
    for metric in WITH_GAPS:
        # Of groups that tie, the first by name counts as the one with the lower value.
        names = sorted(by_group, reverse=metric.direction < 0)
        rates = {name: by_group[name].get(metric.name) for name in names}
        defined = {name: rate for name, rate in rates.items() if rate is not None}
        if len(defined) > 1:
            worst, best = _extremes(defined, metric)
            difference = abs(defined[best] - defined[worst])
            gaps[metric.name] = Gap(difference=difference, worst=worst, best=best)
    return gaps


def _extremes(rates: Mapping[str, float], metric: Metric) -> tuple[str, str]:
    """The worst group and the best, between which a gap lies."""
    order = sorted(rates, key=lambda name: rates[name] * (metric.direction or 1))
    return order[0], order[-1]


def _interval(values: Floats, patients: float) -> tuple[float | None, float | None, float | None]:
    """Percentiles, set wider for few patients (Hesterberg, 2015: the expanded interval)."""
    value, replicates = float(values[0]), np.sort(values[1:])
    if math.isnan(value):
        return None, None, None
    defined = int(np.isfinite(replicates).sum())
    if patients < MIN_FOR_INTERVAL or defined < REPLICATES // 2:
        return value, None, None
    tail = NormalDist().cdf(-_critical(int(patients), TAIL))
    beyond = max(round(tail * (defined + 1)) - 1, 0)
    low, high = float(replicates[beyond]), float(replicates[defined - 1 - beyond])
    return value, min(low, value), max(high, value)


@lru_cache(maxsize=4096)
def _critical(patients: int, tail: float) -> float:
    """Student's t, times the factor by which a bootstrap's standard error is too small."""
    from scipy.special import stdtrit  # slow to import, and no service needs it to start

    return float(stdtrit(patients - 1, 1 - tail)) * math.sqrt(patients / (patients - 1))
