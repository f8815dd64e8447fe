"""95% intervals from bootstrap replicates, and what may be concluded from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import NormalDist
from typing import Literal

import numpy as np
from pydantic import BaseModel

from fedward.dataset import UNKNOWN
from fedward.stats.bootstrap import REPLICATES, Draws

TAIL = 0.025
MIN_FOR_INTERVAL = 5
MIN_FOR_VERDICT = 20
"""Effective patients. For recall only those with the outcome count, and so on."""
LOWER_IS_BETTER = ("brier", "calibration_error", "false_positive_rate")

Verdict = Literal["better", "worse", "unclear", "inconclusive"]


class Estimate(BaseModel):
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


@dataclass(frozen=True)
class Gap:
    estimate: GapEstimate
    draws: Draws


def estimate(draws: Draws) -> Estimate:
    """Of a metric that lies between 0 and 1."""
    value, low, high = _interval(draws)
    if low == high == value and value in (0, 1):
        # No replicate can show an error that no patient had. This is Clopper and Pearson's bound.
        unseen = 1 - TAIL ** (1 / draws.patients)
        low, high = (1 - unseen, 1.0) if value else (0.0, unseen)
    return Estimate(value=value, low=low, high=high, patients=round(draws.patients, 1))


def difference(draws: Draws, baseline: Draws, lower_is_better: bool) -> Difference:
    change = draws.minus(baseline)
    value, low, high = _interval(change)
    patients = round(change.patients, 1)
    verdict: Verdict = "unclear"
    if low is None or high is None or patients < MIN_FOR_VERDICT:
        verdict = "inconclusive"
    elif low > 0 or high < 0:
        verdict = "better" if (high < 0) == lower_is_better else "worse"
    return Difference(value=value, low=low, high=high, patients=patients, verdict=verdict)


def gap(models: Sequence[Mapping[str, Draws]], lower_is_better: bool) -> Gap | None:
    """The mean of the models' gaps, each over its rate by group.

    Groups that are too small for an interval are left out, if two others remain. So are a few
    patients whose attribute is unknown, who would make the gap between the rest inconclusive.
    """
    sizes = {
        name: draws.patients
        for name, draws in models[0].items()
        if all(np.isfinite(model[name].values[0]) for model in models)
    }
    large = {
        name: size
        for name, size in sizes.items()
        if size >= (MIN_FOR_VERDICT if UNKNOWN in name.split(", ") else MIN_FOR_INTERVAL)
    }
    sizes = large if len(large) > 1 else sizes
    if len(sizes) < 2:
        return None
    rates = np.array([[model[name].values for name in sizes] for model in models])
    rates = np.where(np.isnan(rates), rates[..., :1], rates)
    draws = Draws(np.ptp(rates, axis=1).mean(0), min(sizes.values()))
    low = high = None
    if draws.patients >= MIN_FOR_INTERVAL:
        patients = np.array(list(sizes.values()))
        low, high = np.mean([_gap_bounds(each, patients) for each in rates], axis=0).tolist()
    order = np.argsort(rates[..., 0].mean(0) * (-1 if lower_is_better else 1), kind="stable")
    worst, best = (list(sizes)[k] for k in order[[0, -1]])
    value, size = draws.values[0], round(draws.patients, 1)
    return Gap(
        GapEstimate(value=value, low=low, high=high, patients=size, worst=worst, best=best), draws
    )


def _gap_bounds(rates: np.ndarray, patients: np.ndarray) -> tuple[float, float]:
    """From simultaneous intervals of all pairs. A largest difference is above 0 in every
    replicate, so its own percentiles would find a gap between groups that are the same."""
    covariance = np.cov(rates[:, 1:])
    # For a rate of 0 or 1, two standard errors reach the rule of three.
    covariance += np.diag(np.where(np.ptp(rates, axis=1) == 0, 1.5 / patients, 0) ** 2)
    a, b = np.triu_indices(len(rates), 1)
    errors = np.sqrt(np.maximum(covariance[a, a] + covariance[b, b] - 2 * covariance[a, b], 0))
    fewest = np.minimum(patients[a], patients[b])
    margins = errors * [_critical(int(n), TAIL / len(a)) for n in fewest]
    apart = abs(rates[a, 0] - rates[b, 0])
    return max((apart - margins).max(), 0), min((apart + margins).max(), 1)


def _interval(draws: Draws) -> tuple[float | None, float | None, float | None]:
    """Percentiles, set wider for few patients (Hesterberg, 2015: the expanded interval)."""
    value, replicates = float(draws.values[0]), np.sort(draws.values[1:])
    if math.isnan(value):
        return None, None, None
    defined = int(np.isfinite(replicates).sum())
    if draws.patients < MIN_FOR_INTERVAL or defined < REPLICATES // 2:
        return value, None, None
    tail = NormalDist().cdf(-_critical(int(draws.patients), TAIL))
    beyond = max(round(tail * (defined + 1)) - 1, 0)
    low, high = float(replicates[beyond]), float(replicates[defined - 1 - beyond])
    return value, min(low, value), max(high, value)


@lru_cache(maxsize=4096)
def _critical(patients: int, tail: float) -> float:
    """Student's t, times the factor by which a bootstrap's standard error is too small."""
    from scipy.special import stdtrit  # slow to import, and no service needs it to start

    return float(stdtrit(patients - 1, 1 - tail)) * math.sqrt(patients / (patients - 1))
