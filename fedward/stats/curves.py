"""What a summed score histogram says of a model: its curves, and how well it is calibrated."""

import numpy as np

from fedward.api.assessment import Curves
from fedward.arrays import Floats, Integers
from fedward.stats.metrics import flagged_from_top
from fedward.targets.counts import probability_at

POINTS = 100
CALIBRATION_BINS = 10


def curves(histogram: Integers) -> Curves | None:
    false, true = flagged_from_top(histogram)
    if not len(true) or not true[-1] or not false[-1]:
        return None
    recall, scores, shares, _ = true / true[-1], *_reliability(histogram)
    return Curves(
        roc=[(0, 0), *_thinned(false / false[-1], recall)],
        precision_recall=_thinned(recall, true / (true + false)),
        calibration=_thinned(scores, shares),
    )


def calibration_error(histogram: Integers) -> float:
    """The mean distance between the score and the share of positives, over the bins."""
    if not len(histogram):
        return np.nan
    scores, shares, sizes = _reliability(histogram)
    return float(np.average(abs(scores - shares), weights=sizes))


def _reliability(histogram: Integers) -> tuple[Floats, Floats, Floats]:
    bins, negatives, positives = histogram.T
    examples = negatives + positives
    tenths = (examples.cumsum() - examples) * CALIBRATION_BINS // examples.sum()
    starts = np.unique(tenths, return_index=True)[1]
    scores, hits, sizes = np.add.reduceat(
        np.column_stack([probability_at(bins + 0.5) * examples, positives, examples]), starts
    ).T
    return scores / sizes, hits / sizes, sizes


def _thinned(x: Floats, y: Floats) -> list[tuple[float, float]]:
    """Both ends, and points at even steps along the way."""
    points = np.column_stack([x, y])
    if len(points) > POINTS:
        along = np.concatenate([[0], abs(np.diff(points, axis=0)).sum(1).cumsum()])
        points = points[np.unique(np.searchsorted(along, np.linspace(0, along[-1], POINTS)))]
    return [(x, y) for x, y in points.round(5).tolist()]
