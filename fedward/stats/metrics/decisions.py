"""Metrics of sums: what was decided, and how far off the probabilities were.

`tp`, `fp`, `fn` and `tn` are by replicate, then outcome. The outcomes are the positive side alone,
or without one each class against the rest, and a rate is its mean over those that define it.
"""

import math

from fedward.arrays import Floats
from fedward.stats.metrics import Metric
from fedward.stats.summary import Summary, defined_mean, share


def macro(parts: Floats, wholes: Floats) -> Floats:
    """For each replicate, the mean of `parts / wholes` over the outcomes."""
    rates = share(parts, wholes)
    return rates[:, 0] if rates.shape[1] == 1 else defined_mean(rates.T)


def _recall(sums: Summary) -> Floats:
    return macro(sums["tp"], sums["tp"] + sums["fn"])


def _precision(sums: Summary) -> Floats:
    return macro(sums["tp"], sums["tp"] + sums["fp"])


def _f1(sums: Summary) -> Floats:
    return macro(2 * sums["tp"], 2 * sums["tp"] + sums["fp"] + sums["fn"])


def _specificity(sums: Summary) -> Floats:
    return macro(sums["tn"], sums["tn"] + sums["fp"])


def _false_positive_rate(sums: Summary) -> Floats:
    # The two differ in the last digit, and stored assessments and rounds each have their own.
    if sums.resampled:
        return 1 - _specificity(sums)
    return macro(sums["fp"], sums["tn"] + sums["fp"])


def _selection_rate(sums: Summary) -> Floats:
    return macro(sums["tp"] + sums["fp"], sums["examples"][:, None])


METRICS = [
    Metric("recall", "recall", _recall, rests_on="positives", has_gap=True),
    Metric("precision", "precision", _precision),
    Metric("f1", "F1", _f1),
    Metric("specificity", "specificity", _specificity, rests_on="negatives"),
    Metric(
        "false_positive_rate",
        "false-positive rate",
        _false_positive_rate,
        direction=-1,
        needs_positive=True,
        rests_on="negatives",
        has_gap=True,
    ),
    Metric(
        "selection_rate",
        "selection rate",
        _selection_rate,
        direction=0,
        needs_positive=True,
        rests_on="everyone",
        has_gap=True,
    ),
    Metric(
        "accuracy",
        "accuracy",
        lambda sums: sums.per_example("correct"),
        rests_on="everyone",
        has_gap=True,
    ),
    Metric(
        "brier",
        "Brier score",
        lambda sums: sums.per_example("squared_error"),
        direction=-1,
        rests_on="everyone",
    ),
    Metric("loss", "loss", lambda sums: sums.per_example("loss"), -1, bounds=(0, math.inf)),
]
