"""Decision thresholds, fitted to validation counts. Each is a bin edge."""

from collections.abc import Mapping

import numpy as np

from fedward.counts import Counts, Integers
from fedward.metrics import flagged_from_top

MIN_GROUP_POSITIVES = 5


def best_f1(validation: Counts) -> int | None:
    """`None` without both a positive and a negative validation example."""
    false, true = flagged_from_top(validation.histogram)
    if not len(true) or not true[-1] or not false[-1]:
        return None
    return _edge_below(validation.histogram, int(np.argmax(2 * true / (true + false + true[-1]))))


def equal_recall(validation: Counts, edge: int, groups: Mapping[str, Counts]) -> dict[str, int]:
    """For each group, the threshold that gives it the recall which all have at `edge`."""
    bins, _, positives = validation.histogram.T
    recall = positives[bins >= edge].sum() / max(positives.sum(), 1)
    edges = {}
    for name, counts in groups.items():
        histogram = counts.histogram[counts.histogram[:, 2] > 0]
        _, true = flagged_from_top(histogram)
        if len(true) and true[-1] >= MIN_GROUP_POSITIVES:
            edges[name] = _edge_below(histogram, int(np.argmin(abs(true / true[-1] - recall))))
    return edges


def _edge_below(histogram: Integers, rank: int) -> int:
    """Halfway from the bin of this rank from the top to the next: new scores fall in between."""
    bins = histogram[::-1, 0]
    below = bins[rank + 1] if rank + 1 < len(bins) else bins[rank] - 1
    return int(bins[rank] + below + 1) // 2
