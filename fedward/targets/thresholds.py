"""Decision thresholds, fitted to validation counts. Each is a bin edge."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.stats.histogram import BINS_PER_LOGIT, MAX_LOGIT, Histogram, probability_at
from fedward.stats.metrics import METRICS
from fedward.stats.summary import Summary

MIN_GROUP_POSITIVES = 5
# These two were chosen on folds of set A of Challenge 2012.
RISKS_WORTH = 30
"""With this many positives in a group, labels and predicted risks count equally."""
BLUR = 3


def best_f1(validation: Summary) -> int | None:
    """The edge with the best F1, or `None` without both a positive and a negative example."""
    scores = validation.scores
    if not scores.has_both_sides:
        return None
    false, true = scores.flagged
    at_each_bin = Summary({"tp": true.T, "fp": false.T, "fn": true[0, -1] - true.T})
    best = int(np.argmax(METRICS["f1"].function(at_each_bin)))
    # Halfway down to the next bin: new scores fall in between.
    falling = scores.bins[::-1]
    below = falling[best + 1] if best + 1 < len(falling) else falling[best] - 1
    return int(falling[best] + below + 1) // 2


def equal_recall(validation: Summary, edge: int, groups: Mapping[str, Summary]) -> dict[str, int]:
    """For each group, the threshold that gives it the recall which all have at `edge`.

    Matching the recall of a few dozen positives exactly would add more of a gap than it closes.
    So each example is counted as positive partly by its label and partly by its predicted risk,
    and the threshold is blurred. Both fade as the group's positives grow in number.
    """
    scores = validation.scores
    bins, negatives, positives = scores.bins, scores.negatives[0], scores.positives[0]
    if not positives.any():
        return {}
    # The model's scores may be off by a constant in log-odds, as under class weights.
    offset = _crossing(bins, negatives + positives, positives.sum(), blur=1)
    spread = np.sqrt(np.cov(bins, fweights=positives, ddof=0)) / BINS_PER_LOGIT

    def expected_positives(histogram: Histogram, trust: float) -> Floats:
        examples = histogram.negatives[0] + histogram.positives[0]
        risks = probability_at(histogram.bins - offset) * examples
        return np.asarray(trust * histogram.positives[0] + (1 - trust) * risks)

    edges = {}
    for name, summary in groups.items():
        count = summary.scores.positives.sum()
        if count < MIN_GROUP_POSITIVES:
            continue
        trust = count / (count + RISKS_WORTH)
        blur = max(BLUR * spread * count ** (-1 / 3), 1e-3)
        everyone = expected_positives(scores, trust)
        recall = _flagged(bins, everyone, edge, blur) / everyone.sum()
        own_bins, own = summary.scores.bins, expected_positives(summary.scores, trust)
        wanted = recall * own.sum()
        # Where classes are far apart, any edge between them would do, and so would lower ones.
        met = np.isclose(_flagged(own_bins, own, edge, blur), wanted, rtol=1e-3)
        edges[name] = edge if met else _crossing(own_bins, own, wanted, blur)
    return edges


def _flagged(bins: Integers, weights: NDArray[Any], edge: int, blur: float) -> float:
    """The weight above an edge that is a logistic curve, `blur` wide in log-odds."""
    return float(weights @ (1 + np.tanh((bins - edge) / (2 * blur * BINS_PER_LOGIT))) / 2)


def _crossing(bins: Integers, weights: NDArray[Any], wanted: float, blur: float) -> int:
    """The lowest edge with no more than `wanted` above it."""
    edges = range(-MAX_LOGIT * BINS_PER_LOGIT, MAX_LOGIT * BINS_PER_LOGIT)
    return edges.start + bisect_left(
        edges, True, key=lambda edge: _flagged(bins, weights, edge, blur) <= wanted
    )
