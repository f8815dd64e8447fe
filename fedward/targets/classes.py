"""The target of a classifier: the sums that leave a hospital, and the metrics that they give.

A round's `Summary` has `confusion`, by true class and then predicted class, and `loss`, the summed
cross-entropy. An assessment's has `squared_error` and, by side, `hits`, `actual` and `predicted`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict

from fedward.arrays import Floats, Integers, Tensors
from fedward.errors import FedwardError
from fedward.stats.bootstrap import Replicates, effective_patients, named_sums
from fedward.stats.histogram import Histogram
from fedward.stats.metrics import COUNTS, IN_ASSESSMENTS, IN_ROUNDS, METRICS, Metric, Metrics
from fedward.stats.summary import MAX_COUNT, Summary
from fedward.targets.class_labels import ClassLabels, Predictions


class ClassMetrics(TypedDict):
    """Of one class against the rest."""

    sensitivity: float | None
    positive_predictivity: float | None
    f1: float | None
    examples: int


class Classes(ClassLabels):
    """Each example is of one class, and some classes may be positive."""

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

    # Metrics

    def defines(self, metric: Metric) -> bool:
        """Whether a metric means anything for these classes."""
        return self.has_positive or (metric.reads == "sums" and not metric.needs_positive)

    @property
    def gap_rate(self) -> Metric:
        """The rate whose gap between groups matters most."""
        return METRICS["recall" if self.positive else "accuracy"]

    @property
    def overall_metric(self) -> Metric:
        """The one number by which a model is usually judged."""
        return METRICS["auroc" if self.positive else "accuracy"]

    def metrics(self, summaries: Sequence[Summary]) -> list[Metrics]:
        """A round's metrics for each summary. One that is undefined is `None`, never 0."""
        if not summaries:
            return []
        # The summaries take the place of replicates, so that each metric is computed once for all.
        stacked = {name: np.concatenate([s[name] for s in summaries]) for name in summaries[0].sums}
        together = self._with_outcomes(Summary(stacked))
        columns: dict[str, list[Any]] = {}
        for metric in IN_ROUNDS:
            if metric.reads != "sums" and not self.positive:
                columns[metric.name] = [None] * len(summaries)
            elif metric.reads != "sums":
                columns[metric.name] = _listed(np.hstack(list(map(metric.function, summaries))))
            elif self.defines(metric):
                columns[metric.name] = _listed(metric.function(together))
        if self.positive:
            columns |= {name: together[name][:, 0].tolist() for name in COUNTS}
        columns["examples"] = together["examples"].tolist()

        found = []
        for summary, *row in zip(summaries, *columns.values(), strict=True):
            values = dict(zip(columns, row, strict=True))
            if summary.withheld and not summary.examples:
                values = dict.fromkeys(values)
            found.append(values | {"withheld": True} if summary.withheld else values)
        return found

    def by_class(self, summary: Summary) -> dict[str, ClassMetrics]:
        """Each class against the rest, in a round. With two classes that would say nothing new."""
        if self.width <= 2:
            return {}
        counts = Classes(self.names)._with_outcomes(summary)
        classes = Summary({name: counts[name].T for name in COUNTS})
        rates = (_listed(METRICS[name].function(classes)) for name in ("recall", "precision", "f1"))
        examples = summary["confusion"][0].sum(1).tolist()
        return {
            name: ClassMetrics(
                sensitivity=recall, positive_predictivity=precision, f1=f1, examples=n
            )
            for name, recall, precision, f1, n in zip(self.names, *rates, examples, strict=True)
        }

    def replicates(self, summary: Summary) -> dict[str, Replicates]:
        """An assessment's metrics, by name."""
        counts = self._with_outcomes(summary)
        patients = {"everyone": effective_patients(summary["examples"])}
        if self.positive:
            negatives, positives = map(effective_patients, summary["actual"].T)
            patients |= {"negatives": negatives, "positives": positives}
            patients["both"] = min(negatives, positives)
        undefined = np.full(len(summary["examples"]), np.nan)
        found = {}
        for metric in filter(self.defines, IN_ASSESSMENTS):
            if metric.reads == "sums":
                values = metric.function(counts)
            else:
                values = summary.from_scores.get(metric.name, undefined)
            rests_on = patients.get(metric.rests_on, patients["everyone"])
            found[metric.name] = Replicates(metric, values, rests_on)
        return found

    def _with_outcomes(self, summary: Summary) -> Summary:
        """Add what metrics read: `correct`, and the four counts by replicate and outcome."""
        sums = summary.sums
        if "confusion" in sums:
            on_side = np.eye(self.sides, dtype=np.int64)[self.side_of]
            confusion = on_side.T @ sums["confusion"] @ on_side
            hits = confusion.diagonal(0, 1, 2)
            actual, predicted = confusion.sum(2), confusion.sum(1)
        else:
            hits, actual, predicted = sums["hits"], sums["actual"], sums["predicted"]
        outcomes = slice(1, None) if self.positive else slice(None)
        tp = hits[:, outcomes].copy()
        fp = predicted[:, outcomes] - tp
        fn = actual[:, outcomes] - tp
        tn = sums["examples"][:, None] - tp - fp - fn
        counts = {"correct": hits.sum(1), "tp": tp, "fp": fp, "fn": fn, "tn": tn}
        return replace(summary, sums={**sums, **counts})


def _listed(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
