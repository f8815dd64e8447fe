"""Decision thresholds, fitted to validation counts. Each is a bin edge."""

from bisect import bisect_left
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.stats.metrics import flagged_from_top
from fedward.targets.counts import BINS_PER_LOGIT, MAX_LOGIT, Counts, probability_at

MIN_GROUP_POSITIVES = 5
# These two were chosen on folds of set A of Challenge 2012.
RISKS_WORTH = 30
"""With this many positives in a group, labels and predicted risks count equally."""
BLUR = 3


def best_f1(validation: Counts) -> int | None:
    """`None` without both a positive and a negative validation example."""
    false, true = flagged_from_top(validation.histogram)
    if not len(true) or not true[-1] or not false[-1]:
        return None
    return _edge_below(validation.histogram, int(np.argmax(2 * true / (true + false + true[-1]))))


def equal_recall(validation: Counts, edge: int, groups: Mapping[str, Counts]) -> dict[str, int]:
    """For each group, the threshold that gives it the recall which all have at `edge`.

    Matching the recall of a few dozen positives exactly would add more of a gap than it closes.
    So each example is counted as positive partly by its label and partly by its predicted risk,
    and the threshold is blurred. Both fade as the group's positives grow in number.
    """
    bins, negatives, positives = validation.histogram.T
    if not positives.any():
        return {}
    # The model's scores may be off by a constant in log-odds, as under class weights.
    offset = _crossing(bins, negatives + positives, positives.sum(), blur=1)
    spread = np.sqrt(np.cov(bins, fweights=positives, ddof=0)) / BINS_PER_LOGIT

    def expected_positives(histogram: Integers, trust: float) -> Floats:
        risks = probability_at(histogram[:, 0] - offset) * histogram[:, 1:].sum(1)
        return np.asarray(trust * histogram[:, 2] + (1 - trust) * risks)

    edges = {}
    for name, counts in groups.items():
        if (n := counts.histogram[:, 2].sum()) >= MIN_GROUP_POSITIVES:
            trust, blur = n / (n + RISKS_WORTH), max(BLUR * spread * n ** (-1 / 3), 1e-3)
            everyone = expected_positives(validation.histogram, trust)
            recall = _flagged(bins, everyone, edge, blur) / everyone.sum()
            own = expected_positives(counts.histogram, trust)
            own_bins, wanted = counts.histogram[:, 0], recall * own.sum()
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


def _edge_below(histogram: Integers, rank: int) -> int:
    """Halfway from the bin of this rank from the top to the next: new scores fall in between."""
    bins = histogram[::-1, 0]
    below = bins[rank + 1] if rank + 1 < len(bins) else bins[rank] - 1
    return int(bins[rank] + below + 1) // 2
