"""How many negative and positive examples have each score."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fedward.arrays import Floats

# Bins are even in log-odds, so confident scores keep their order. At this width AUROC, and from
# a thousand examples AUPRC, are within 0.001 of their exact values. Only occupied bins are kept.
BINS_PER_LOGIT = 2048
MAX_LOGIT = 32
CALIBRATION_BINS = 10


def edge_of(threshold: float) -> int:
    """The bin edge nearest to a probability. A score in that bin or above is flagged."""
    return round(float(np.log(threshold / (1 - threshold))) * BINS_PER_LOGIT)


def probability_at(edges: ArrayLike) -> Any:
    """The probability that each bin edge stands for."""
    return 1 / (1 + np.exp(-np.asarray(edges) / BINS_PER_LOGIT))


@dataclass(frozen=True)
class Histogram:
    """Rising score bins, and the examples of each side by replicate, then bin."""

    bins: NDArray[Any]
    negatives: NDArray[Any]
    positives: NDArray[Any]

    @classmethod
    def of(cls, scores: NDArray[Any], is_positive: NDArray[np.bool_]) -> Self:
        """One replicate, with a bin for each distinct score."""
        bins, examples = np.unique(scores, return_counts=True)
        positive_bins = bins.searchsorted(np.sort(scores[is_positive]))
        positives = np.bincount(positive_bins, minlength=len(bins))[None]
        return cls(bins, examples - positives, positives)

    @classmethod
    def sum(cls, parts: Sequence[Self]) -> Self:
        """All of the parts' examples, with each bin once."""
        bins = np.concatenate([part.bins for part in parts])
        if not len(bins):
            return parts[0]
        order = np.argsort(bins, kind="stable")
        bins = bins[order]
        starts = np.flatnonzero(np.concatenate([[True], bins[1:] != bins[:-1]]))

        def merged(counts: list[NDArray[Any]]) -> NDArray[Any]:
            return np.add.reduceat(np.concatenate(counts, 1).take(order, 1), starts, 1)

        negatives = merged([part.negatives for part in parts])
        positives = merged([part.positives for part in parts])
        return cls(bins[starts], negatives, positives)

    @cached_property
    def flagged(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """False and true positives, with the threshold at each bin from the highest down."""
        return self.negatives[:, ::-1].cumsum(1), self.positives[:, ::-1].cumsum(1)

    @property
    def has_both_sides(self) -> bool:
        """Whether there is a negative example and a positive one."""
        return bool(self.negatives.any() and self.positives.any())

    def reliability(self) -> tuple[Floats, Floats, Floats]:
        """The mean score, share of positives and examples, in ten bins of about equal size."""
        positives = self.positives[0]
        examples = self.negatives[0] + positives
        tenths = (examples.cumsum() - examples) * CALIBRATION_BINS // examples.sum()
        starts = np.unique(tenths, return_index=True)[1]
        risks = probability_at(self.bins + 0.5) * examples
        columns = np.column_stack([risks, positives, examples])
        expected, observed, sizes = np.add.reduceat(columns, starts).T
        return expected / sizes, observed / sizes, sizes
