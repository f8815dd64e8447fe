"""What a hospital says of its predictions: counts that can be summed, and nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fedward.arrays import Floats, Integers, Tensors
from fedward.errors import FedwardError

# Bins are even in log-odds, so confident scores keep their order. At this width AUROC and AUPRC
# are within 0.001 of their exact values. Only occupied bins are kept.
BINS_PER_LOGIT = 2048
MAX_LOGIT = 32
MAX_COUNT = 10**10
SMALLEST = np.finfo(np.float64).eps


def positive_mask(classes: int, positive: Sequence[int]) -> NDArray[np.bool_]:
    """For each class, whether it is positive."""
    return np.array([each in positive for each in range(classes)])


def score_bins(probabilities: Floats, positive: Sequence[int]) -> Integers:
    """The bin of each example's score: the summed probability of the positive classes."""
    is_positive = positive_mask(probabilities.shape[1], positive)
    odds = [
        np.maximum(probabilities[:, side].sum(1), 1e-300) for side in (is_positive, ~is_positive)
    ]
    logits = np.clip(np.log(odds[0] / odds[1]), -MAX_LOGIT, MAX_LOGIT)
    return np.asarray(np.floor(logits * BINS_PER_LOGIT), np.int64)


def edge_of(threshold: float) -> int:
    """The bin edge nearest to a probability. A score in that bin or above is flagged."""
    return round(float(np.log(threshold / (1 - threshold))) * BINS_PER_LOGIT)


def probability_at(edges: ArrayLike) -> Any:
    return 1 / (1 + np.exp(-np.asarray(edges) / BINS_PER_LOGIT))


def decide(probabilities: Floats, positive: Sequence[int], flagged: NDArray[np.bool_]) -> Integers:
    """Each example's class: the likeliest positive one if it is flagged, else negative one."""
    is_positive = positive_mask(probabilities.shape[1], positive)
    allowed = (is_positive == flagged[:, None]) | (not positive)
    predicted: Integers = np.where(allowed, probabilities, -1).argmax(1)
    return predicted


@dataclass(frozen=True)
class Predictions:
    """A model's answers on some examples. They stay at the hospital."""

    labels: Integers
    predicted: Integers
    bins: Integers
    losses: Floats
    classes: int
    positive: Sequence[int]

    @classmethod
    def of(
        cls, labels: Integers, probabilities: Floats, positive: Sequence[int], edges: int | Integers
    ) -> Self:
        """`edges` is the decision threshold, for all examples or for each."""
        bins = score_bins(probabilities, positive)
        losses = -np.log(np.maximum(probabilities[np.arange(len(labels)), labels], SMALLEST))
        predicted = decide(probabilities, positive, bins >= edges)
        return cls(labels, predicted, bins, losses, probabilities.shape[1], positive)

    def counts(self, rows: Integers | slice = slice(None)) -> "Counts":
        labels, classes = self.labels[rows], self.classes
        confusion = np.bincount(labels * classes + self.predicted[rows], minlength=classes**2)
        histogram = np.empty((0, 3), np.int64)
        if self.positive:
            hits = positive_mask(classes, self.positive)[labels]
            histogram = _merged(np.column_stack([self.bins[rows], ~hits, hits]))
        return Counts(confusion.reshape(classes, classes), histogram, self.losses[rows].sum())


@dataclass(frozen=True)
class Counts:
    confusion: Integers
    """By true class, then predicted class."""
    histogram: Integers
    """Rows of (bin, negatives, positives), by rising bin. Empty without a positive class."""
    loss: float
    """Cross-entropy, summed over the examples."""
    withheld: int = 0
    """How many of the sites in this sum withheld their counts."""

    @classmethod
    def none(cls, classes: int, withheld: int = 0) -> Self:
        return cls(
            np.zeros((classes, classes), np.int64), np.empty((0, 3), np.int64), 0.0, withheld
        )

    @classmethod
    def sum(cls, parts: Sequence["Counts"], classes: int) -> "Counts":
        if len(parts) < 2:
            return parts[0] if parts else cls.none(classes)
        return cls(
            np.add.reduce([part.confusion for part in parts]),
            _merged(np.concatenate([part.histogram for part in parts])),
            sum(part.loss for part in parts),
            sum(part.withheld for part in parts),
        )

    @property
    def examples(self) -> int:
        return int(self.confusion.sum())

    def at(self, edge: int, positive: int) -> Self:
        """The counts of a two-class model under another threshold."""
        cut = np.searchsorted(self.histogram[:, 0], edge)
        sides = [self.histogram[:cut, 1:].sum(0), self.histogram[cut:, 1:].sum(0)]
        confusion = np.column_stack(sides)
        return replace(self, confusion=confusion if positive else confusion[::-1, ::-1])


def _merged(rows: Integers) -> Integers:
    """One row for each bin."""
    if not len(rows):
        return rows
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    starts = np.flatnonzero(np.concatenate([[True], rows[1:, 0] != rows[:-1, 0]]))
    merged: Integers = np.add.reduceat(rows, starts)
    merged[:, 0] = rows[starts, 0]
    return merged


def pack(counts: Sequence[Counts]) -> Tensors:
    """Any number of counts as four arrays."""
    return {
        "confusion": np.stack([each.confusion for each in counts]),
        "histogram": np.concatenate([each.histogram for each in counts], dtype=np.int32),
        "sizes": np.array([(len(each.histogram), each.withheld) for each in counts], np.int64),
        "loss": np.array([each.loss for each in counts], np.float64),
    }


def unpack(arrays: Tensors, number: int, classes: int, positive: Sequence[int]) -> list[Counts]:
    """The counts that a hospital packed, if they are possible ones."""
    confusion, sizes, loss = arrays["confusion"], arrays["sizes"], arrays["loss"]
    histogram = arrays["histogram"].astype(np.int64, casting="safe")
    if not (
        (confusion.shape, sizes.shape, loss.shape)
        == ((number, classes, classes), (number, 2), (number,))
        and confusion.dtype == sizes.dtype == np.int64
        and histogram.shape == (sizes[:, 0].sum(), 3)
        and min(array.min(initial=0) for array in (confusion, sizes, loss, histogram[:, 1:])) >= 0
        and all(array.max() <= MAX_COUNT for array in (confusion, loss))
        and sizes[:, 1].max() <= 1
    ):
        raise FedwardError("its counts have an impossible shape or size")
    ends = np.cumsum(sizes[:, 0])
    scored = np.concatenate([[0], np.cumsum(histogram[:, 1:].sum(1))])[ends]
    if positive and (scored != np.cumsum(confusion.sum((1, 2)))).any():
        raise FedwardError("its histograms and confusion matrices disagree")
    parts = zip(
        confusion, np.split(histogram, ends[:-1]), loss.tolist(), sizes[:, 1].tolist(), strict=True
    )
    return [Counts(*part) for part in parts]
