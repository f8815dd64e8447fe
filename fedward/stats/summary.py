"""What is known of a model's predictions outside a hospital: sums, and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats
from fedward.stats.histogram import Histogram

MAX_COUNT = 10**10
"""No honest sum is greater."""


@dataclass(frozen=True)
class Summary:
    """A model's results on some patients. The first axis of each array is the replicate: a round
    has only the data itself, and an assessment has it first and the bootstrap's after it."""

    sums: Mapping[str, NDArray[Any]]
    """By name. There is always `examples`, and the target says what else."""
    histogram: Histogram | None = None
    """Of the scores, if there is a positive class."""
    from_scores: Mapping[str, Floats] = field(default_factory=dict)
    """By name, the metrics that were read from a histogram which is not kept."""
    withheld: int = 0
    """How many of the sites in this sum withheld their part."""
    resampled: bool = False
    """Whether it is an assessment's, and not a round's."""

    @classmethod
    def sum(cls, parts: Sequence[Self]) -> Self:
        """Of one or more summaries of different patients. Metrics in `from_scores` are averaged
        by examples: their scores may be of different models, so they are not ranked together."""
        first = parts[0]
        if len(parts) == 1:
            return first
        histograms = [part.histogram for part in parts if part.histogram]
        from_scores = {
            name: defined_mean(
                [part.from_scores[name] for part in parts], [part.examples for part in parts]
            )
            for name in first.from_scores
            if all(name in part.from_scores for part in parts)
        }
        return cls(
            {name: _added([part.sums[name] for part in parts]) for name in first.sums},
            Histogram.sum(histograms) if histograms else None,
            from_scores,
            sum(part.withheld for part in parts),
            first.resampled,
        )

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.sums[name]

    @property
    def examples(self) -> int:
        """In the data itself."""
        return int(self["examples"][0])

    @property
    def scores(self) -> Histogram:
        """The histogram, for code that runs only where there is one."""
        assert self.histogram
        return self.histogram

    def per_example(self, name: str) -> Floats:
        """The mean of a sum in each replicate. It is NaN if this summary lacks that sum."""
        return share(self.sums.get(name, np.nan), self["examples"])


def _added(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    if arrays[0].shape == (1,):  # Python adds single numbers faster, and from 3.12 more exactly
        return np.array([sum(array.item() for array in arrays)])
    return np.asarray(np.add.reduce(arrays))


def share(parts: NDArray[Any] | float, wholes: NDArray[Any]) -> Floats:
    """Each part over its whole, or NaN where the whole is 0."""
    shares: Floats = parts / np.where(wholes > 0, wholes, np.nan)
    return shares


def ratio(part: float, whole: float) -> float | None:
    """One part over its whole, or `None` if that is 0."""
    return float(part / whole) if whole else None


def defined_mean(rows: Sequence[Floats] | Floats, weights: Sequence[int] | None = None) -> Floats:
    """The mean over the first axis, of the values that are not NaN."""
    values = np.moveaxis(np.asarray(rows, np.float64), 0, -1)
    counted = np.isfinite(values) * np.asarray(weights or 1)
    return share(np.nansum(values * counted, -1), counted.sum(-1))
