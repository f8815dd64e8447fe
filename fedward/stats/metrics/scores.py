"""Metrics of the histogram of scores, which no threshold changes."""

import numpy as np

from fedward.arrays import Floats
from fedward.stats.metrics import Metric
from fedward.stats.summary import Summary, share

SPECIFICITY = 0.9
"""At which `sensitivity_at_specificity` is read."""


def auroc(summary: Summary) -> Floats:
    """The share of pairs whose positive example scores above their negative. A tie counts half."""
    scores = summary.scores
    _, true = scores.flagged
    positives_above = true - scores.positives[:, ::-1] / 2
    ordered_pairs = (scores.negatives[:, ::-1] * positives_above).sum(1)
    pairs = scores.negatives.sum(1, np.float64) * scores.positives.sum(1)
    return share(ordered_pairs, pairs)


def _average_precision(summary: Summary) -> Floats:
    false, true = summary.scores.flagged
    positives = summary.scores.positives[:, ::-1]
    flagged = np.maximum(true + false, 1)
    # The two differ in the last digit, and stored assessments and rounds each have their own.
    precisions = positives * true / flagged if summary.resampled else positives * (true / flagged)
    return share(precisions.sum(1), positives.sum(1))


def _sensitivity_at_specificity(summary: Summary) -> Floats:
    false, _ = summary.scores.flagged
    negatives = summary.scores.negatives[:, ::-1]
    positives = summary.scores.positives[:, ::-1]
    all_negatives = negatives.sum(1)
    # The share of each bin that lies above the threshold: the ROC curve is interpolated.
    spare = (1 - SPECIFICITY) * all_negatives[:, None] - (false - negatives) + 1e-9
    flagged = np.clip(spare / np.maximum(negatives, 1e-12), 0, 1)
    return share((positives * flagged).sum(1), positives.sum(1) * (all_negatives > 0))


def _calibration_error(summary: Summary) -> Floats:
    """The mean distance between the score and the share of positives, over ten bins."""
    if not len(summary.scores.bins):
        return np.array([np.nan])
    expected, observed, sizes = summary.scores.reliability()
    return np.array([np.average(abs(expected - observed), weights=sizes)])


METRICS = [
    Metric("auroc", "AUROC", auroc, reads="ranks"),
    Metric("auprc", "AUPRC", _average_precision, reads="ranks"),
    Metric(
        "sensitivity_at_specificity",
        f"sensitivity at {SPECIFICITY:.0%} specificity",
        _sensitivity_at_specificity,
        reads="ranks",
    ),
    Metric("calibration_error", "calibration error", _calibration_error, -1, reads="risks"),
]
