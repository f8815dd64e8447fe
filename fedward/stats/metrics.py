"""Metrics, derived from summed counts. One that is undefined is `None`, never 0."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from fedward.arrays import Integers
from fedward.targets.counts import Counts


class Metrics(TypedDict, total=False):
    """Without a positive class, the rates are macro averages and the four counts are left out."""

    recall: float | None
    precision: float | None
    f1: float | None
    accuracy: float | None
    specificity: float | None
    false_positive_rate: float | None
    selection_rate: float | None
    auroc: float | None
    auprc: float | None
    loss: float | None
    tp: int | None
    fp: int | None
    fn: int | None
    tn: int | None
    examples: int | None
    withheld: bool
    """Present if a site withheld its counts: these then cover only the other sites."""


class ClassMetrics(TypedDict):
    sensitivity: float | None
    positive_predictivity: float | None
    f1: float | None
    examples: int


class Gap(TypedDict):
    difference: float
    worst: str
    best: str


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def value_of(found: Metrics, name: str) -> float | None:
    return cast(float | None, found.get(name))


def metrics(counts: Counts, positive: Sequence[int]) -> Metrics:
    result = _binary(counts, positive) if positive else _macro(counts)
    result["loss"] = ratio(counts.loss, counts.examples)
    result["examples"] = counts.examples
    if counts.withheld:
        if not counts.examples:
            result = cast(Metrics, dict.fromkeys(result))
        result["withheld"] = True
    return result


def by_class(counts: Counts, classes: Sequence[str]) -> dict[str, ClassMetrics]:
    confusion = counts.confusion
    totals = zip(classes, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True)
    return {
        name: {
            "sensitivity": ratio(hits, actual),
            "positive_predictivity": ratio(hits, predicted),
            "f1": ratio(2 * hits, actual + predicted),
            "examples": int(actual),
        }
        for name, hits, actual, predicted in totals
    }


def gaps(by_group: Mapping[str, Metrics]) -> dict[str, Gap]:
    """The largest difference between groups in each rate that two groups or more define."""
    found: dict[str, Gap] = {}
    for rate in ("accuracy", "recall", "false_positive_rate", "selection_rate"):
        defined = [
            (v, name) for name, m in by_group.items() if (v := value_of(m, rate)) is not None
        ]
        if len(defined) > 1:
            (low, lowest), (high, highest) = min(defined), max(defined)
            worst, best = (highest, lowest) if rate == "false_positive_rate" else (lowest, highest)
            found[rate] = {"difference": high - low, "worst": worst, "best": best}
    return found


def flagged_from_top(histogram: Integers) -> tuple[Integers, Integers]:
    """False and true positives, with the threshold at each bin from the highest down."""
    false, true = np.cumsum(histogram[::-1, 1:], axis=0).T
    return false, true


def _binary(counts: Counts, positive: Sequence[int]) -> Metrics:
    confusion, columns = counts.confusion, list(positive)
    flagged, total = confusion[:, columns].sum(1), counts.examples
    tp = int(flagged[columns].sum())
    fp, fn = int(flagged.sum()) - tp, int(confusion[columns].sum()) - tp
    tn = total - tp - fp - fn
    auroc, auprc = _areas(counts.histogram)
    return {
        "recall": ratio(tp, tp + fn),
        "precision": ratio(tp, tp + fp),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "accuracy": ratio(tp + tn, total),
        "specificity": ratio(tn, tn + fp),
        "false_positive_rate": ratio(fp, tn + fp),
        "selection_rate": ratio(tp + fp, total),
        "auroc": auroc,
        "auprc": auprc,
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
    }


def _areas(histogram: Integers) -> tuple[float | None, float | None]:
    """AUROC with ties counted half, and AUPRC as average precision."""
    false, true = flagged_from_top(histogram)
    if not len(true) or not true[-1]:
        return None, None
    negatives, positives = histogram[::-1, 1], histogram[::-1, 2]
    auroc = ratio((negatives * (true - positives / 2)).sum(), float(false[-1]) * float(true[-1]))
    return auroc, ratio((positives * (true / np.maximum(true + false, 1))).sum(), true[-1])


def _macro(counts: Counts) -> Metrics:
    """Each rate is averaged over the classes that define it."""
    confusion, total = counts.confusion, counts.examples
    hits, actual, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)

    def mean(parts: Integers, wholes: Integers) -> float | None:
        return ratio((parts / np.maximum(wholes, 1)).sum(), int(np.count_nonzero(wholes)))

    return {
        "recall": mean(hits, actual),
        "precision": mean(hits, predicted),
        "f1": mean(2 * hits, actual + predicted),
        "accuracy": ratio(hits.sum(), total),
        "specificity": mean(total - actual - predicted + hits, total - actual),
        "auroc": None,
        "auprc": None,
    }
