"""The sums that leave a hospital of a classifier's predictions, and their form on the link.

A round's `Summary` has `confusion`, by true class and then predicted class, and `loss`, the summed
cross-entropy. An assessment's has `squared_error` and, by side, `hits`, `actual` and `predicted`.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers, Tensors
from fedward.errors import FedwardError
from fedward.stats.bootstrap import named_sums
from fedward.stats.histogram import Histogram
from fedward.stats.summary import MAX_COUNT, Summary
from fedward.targets.class_labels import ClassLabels, Predictions


class ClassSummaries(ClassLabels):
    """Classes that also sum up predictions, for rounds and for assessments."""

    @property
    def scores_decide(self) -> bool:
        """Whether the score alone gives an example's class, as `at_edge` needs."""
        return self.has_positive and self.width == 2

    def at_edge(self, summary: Summary, edge: int) -> Summary:
        """A round's summary under another threshold."""
        scores = summary.scores
        cut = np.searchsorted(scores.bins, edge)
        sides = scores.negatives[0], scores.positives[0]
        confusion = np.array([[side[:cut].sum(), side[cut:].sum()] for side in sides])
        if self.positive == (0,):
            confusion = confusion[::-1, ::-1]
        return replace(summary, sums={**summary.sums, "confusion": confusion[None]})

    def summarise(self, found: Predictions, rows: Integers | slice = slice(None)) -> Summary:
        """A round's summary of some of the predictions."""
        labels, width = found.labels[rows], self.width
        confusion = np.bincount(labels * width + found.predicted[rows], minlength=width**2)
        sums = {
            "examples": np.array([len(labels)]),
            "confusion": confusion.reshape(1, width, width),
            "loss": found.losses[rows].sum(keepdims=True),
        }
        if not self.positive:
            return Summary(sums)
        return Summary(sums, Histogram.of(found.bins[rows], self.positive_mask[labels]))

    @cached_property
    def empty(self) -> Summary:
        """A round's summary of no examples."""
        nothing = np.empty(0, np.int64)
        return self.summarise(Predictions(nothing, nothing, nothing, np.empty(0)))

    @cached_property
    def withheld(self) -> Summary:
        """What stands for a summary that a site does not release."""
        return replace(self.empty, withheld=1)

    def pack(self, summaries: Sequence[Summary]) -> Tensors:
        """Any number of a round's summaries as four arrays."""
        histograms = [each.histogram for each in summaries if each.histogram]
        rows = np.empty((sum(len(each.bins) for each in histograms), 3), np.int32)
        if histograms:
            rows[:, 0] = np.concatenate([each.bins for each in histograms])
            rows[:, 1] = np.concatenate([each.negatives[0] for each in histograms])
            rows[:, 2] = np.concatenate([each.positives[0] for each in histograms])
        sizes = [(len(s.histogram.bins) if s.histogram else 0, s.withheld) for s in summaries]
        return {
            "confusion": np.concatenate([each["confusion"] for each in summaries]),
            "histogram": rows,
            "sizes": np.array(sizes, np.int64),
            "loss": np.concatenate([each["loss"] for each in summaries]),
        }

    def unpack(self, arrays: Tensors, number: int) -> list[Summary]:
        """The `number` summaries that a hospital packed, if they are possible ones."""
        confusion, sizes, loss = arrays["confusion"], arrays["sizes"], arrays["loss"]
        histogram = arrays["histogram"].astype(np.int64, casting="safe")
        shapes = (number, self.width, self.width), (number, 2), (number,)
        if not (
            (confusion.shape, sizes.shape, loss.shape) == shapes
            and confusion.dtype == sizes.dtype == np.int64
            and histogram.shape == (sizes[:, 0].sum(), 3)
            and all(each.min(initial=0) >= 0 for each in (confusion, sizes, loss, histogram[:, 1:]))
            and all(each.max() <= MAX_COUNT for each in (confusion, loss))
            and sizes[:, 1].max() <= 1
        ):
            raise FedwardError("its counts have an impossible shape or size")
        lengths, withheld = sizes.T
        bins, negatives, positives = np.ascontiguousarray(histogram.T)
        examples, ends = confusion.sum((1, 2)), lengths.cumsum()
        scored = np.concatenate([[0], np.cumsum(negatives + positives)])[ends]
        if self.positive and (scored != examples.cumsum()).any():
            raise FedwardError("its histograms and confusion matrices disagree")

        loss, summaries = loss.astype(np.float64), []
        for k, (length, end) in enumerate(zip(lengths.tolist(), ends.tolist(), strict=True)):
            one, own = slice(k, k + 1), slice(end - length, end)
            sums = {"examples": examples[one], "confusion": confusion[one], "loss": loss[one]}
            scores = Histogram(bins[own], negatives[None, own], positives[None, own])
            summaries.append(Summary(sums, scores if self.positive else None, {}, int(withheld[k])))
        return summaries

    @property
    def columns(self) -> int:
        """How many sums a hospital resamples for each group."""
        return 3 * self.sides + 1

    def amounts(self, found: Predictions, probabilities: Floats) -> tuple[Integers, Floats]:
        """The four of those columns that each example (the last axis) adds to, and how much."""
        actual, predicted = self.side_of[found.labels], self.side_of[found.predicted]
        if self.positive:
            squared_error = np.square(self.score(probabilities) - actual)
        else:
            squared_error = np.square(probabilities - np.eye(self.width)[actual]).sum(1)
        ones, sides = np.ones_like(actual), self.sides
        columns = np.stack([actual, sides + actual, 2 * sides + predicted, 3 * sides * ones])
        return columns, np.stack([actual == predicted, ones, ones, squared_error])

    def resampled(self, table: NDArray[Any], withheld: bool) -> Summary:
        """An assessment's summary, from the weighted sums of `amounts` by replicate and column."""
        sums = named_sums(table.astype(np.float64))
        return Summary(sums, withheld=int(withheld), resampled=True)
