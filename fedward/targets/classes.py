"""The target of a classifier: each example is of one class, and some classes may be positive.

A round's `Summary` has `confusion`, by true class and then predicted class, and `loss`, the summed
cross-entropy. An assessment's has `squared_error` and, by side, `hits`, `actual` and `predicted`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from fedward.arrays import Floats, Integers, Tensors
from fedward.errors import FedwardError
from fedward.stats.bootstrap import Replicates, effective_patients
from fedward.stats.histogram import BINS_PER_LOGIT, MAX_LOGIT, Histogram
from fedward.stats.metrics import COUNTS, IN_ASSESSMENTS, IN_ROUNDS, METRICS, Metric, Metrics
from fedward.stats.summary import MAX_COUNT, Summary

SMALLEST = np.finfo(np.float64).eps
MAX_BANDS = 10
PATIENTS_PER_BAND = 6


class ClassMetrics(TypedDict):
    sensitivity: float | None
    positive_predictivity: float | None
    f1: float | None
    examples: int


@dataclass(frozen=True)
class Predictions:
    """A model's answers on some examples. They stay at the hospital."""

    labels: Integers
    predicted: Integers
    bins: Integers
    losses: Floats


@dataclass(frozen=True)
class Classes:
    """The names of the classes, and the indices of the positive ones."""

    kind: ClassVar[Literal["classes"]] = "classes"
    names: tuple[str, ...]
    positive: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        """How many numbers a model predicts for an example."""
        return len(self.names)

    @property
    def has_positive(self) -> bool:
        """Whether examples are scored and flagged. If not, rates are macro averages."""
        return bool(self.positive)

    @cached_property
    def positive_mask(self) -> NDArray[np.bool_]:
        """For each class, whether it is positive."""
        return self.is_positive(np.arange(self.width))

    def is_positive(self, labels: Integers) -> NDArray[np.bool_]:
        """For each label, whether its class is positive."""
        return np.isin(labels, self.positive)

    def contrasts(self) -> list[list[int]]:
        """The sets of classes to tell from the rest: the positive ones, or else each class."""
        return [list(self.positive)] if self.positive else [[k] for k in range(self.width)]

    def opposites(self) -> Integers:
        """For each class, one that is plainly wrong in its place."""
        classes = np.arange(self.width)
        if not self.positive:
            return classes[::-1]
        return np.where(self.positive_mask, classes[~self.positive_mask][0], self.positive[0])

    def matches(self, other: "Classes") -> bool:
        """Whether a model of one predicts the other. Two classes may go by other names."""
        same_shape = (self.width, self.positive) == (other.width, other.positive)
        return same_shape and (self.width <= 2 or self.names == other.names)

    def fault_in(self, labels: Integers) -> str | None:
        """Why nothing could be learned from these labels, as in "they have ..."."""
        is_positive = self.is_positive(labels)
        if self.positive and not is_positive.any():
            return f"no positive example ({' or '.join(self.names[k] for k in self.positive)})"
        if labels.min() == labels.max():
            return f"only one class ({self.names[labels[0]]})"
        return "no negative example" if is_positive.all() else None

    def strata(self, patients: Integers, labels: Integers, count: int) -> Integers:
        """A stratum for each of `count` patients, from each example's patient and label: by
        their share of positive examples, then by their commonest class."""
        sizes = np.bincount(patients, minlength=count)
        shares = np.bincount(patients, self.is_positive(labels), count) / np.maximum(sizes, 1)
        bands = int(np.clip(count // PATIENTS_PER_BAND, 1, MAX_BANDS))
        band = np.searchsorted(np.quantile(shares, np.arange(1, bands) / bands), shares)

        pairs, times = np.unique(patients * self.width + labels, return_counts=True)
        owners, classes = np.divmod(pairs[np.argsort(times, kind="stable")], self.width)
        commonest = np.zeros(count, np.int64)
        commonest[owners] = classes  # the last assignment to an index stands
        return np.unique(band * self.width + commonest, return_inverse=True)[1]

    # Additive models, such as boosted trees

    @property
    def margins(self) -> int:
        """How many sums a model needs. Two classes need one, which is the second's."""
        return 1 if self.width == 2 else self.width

    def link(self, margins: Floats) -> Floats:
        """Probabilities by example and class, from margins that are logits."""
        if self.margins == 1:
            second = 0.5 + 0.5 * np.tanh(margins / 2)
            return np.hstack([1 - second, second])
        odds = np.exp(margins - margins.max(1, keepdims=True))
        return np.asarray(odds / odds.sum(1, keepdims=True))

    def indicators(self, labels: Integers) -> NDArray[np.bool_]:
        """By example and margin, whether the example is of that margin's class."""
        return np.asarray(labels[:, None] == np.arange(self.width)[-self.margins :])

    def gradients(self, margins: Floats, indicators: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The first and second derivatives of the cross-entropy, by example and margin."""
        predicted = self.link(margins)[:, -self.margins :]
        return predicted - indicators, predicted * (1 - predicted)

    # The operating point

    def score(self, probabilities: Floats) -> Floats:
        """For each example, the summed probability of the positive classes."""
        return np.asarray(probabilities[:, list(self.positive)].sum(1))

    def score_bins(self, probabilities: Floats) -> Integers:
        """The bin of each example's score."""
        positive = np.maximum(probabilities[:, self.positive_mask].sum(1), 1e-300)
        negative = np.maximum(probabilities[:, ~self.positive_mask].sum(1), 1e-300)
        logits = np.clip(np.log(positive / negative), -MAX_LOGIT, MAX_LOGIT)
        return np.asarray(np.floor(logits * BINS_PER_LOGIT), np.int64)

    def decide(self, probabilities: Floats, flagged: NDArray[np.bool_]) -> Integers:
        """Each example's class: the likeliest positive one if it is flagged, else negative one."""
        allowed = (self.positive_mask == flagged[:, None]) | (not self.positive)
        return np.asarray(np.where(allowed, probabilities, -1).argmax(1))

    def predict(
        self, labels: Integers, probabilities: Floats, edges: int | Integers
    ) -> Predictions:
        """Apply a threshold. `edges` is its bin edge, for all examples or for each."""
        bins = self.score_bins(probabilities)
        of_true_class = probabilities[np.arange(len(labels)), labels]
        losses = -np.log(np.maximum(of_true_class, SMALLEST))
        return Predictions(labels, self.decide(probabilities, bins >= edges), bins, losses)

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

    # Summaries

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
        histograms = [
            np.vstack([each.bins, each.negatives, each.positives]).T if each else np.empty((0, 3))
            for each in (summary.histogram for summary in summaries)
        ]
        sizes = [(len(rows), s.withheld) for rows, s in zip(histograms, summaries, strict=True)]
        return {
            "confusion": np.concatenate([each["confusion"] for each in summaries]),
            "histogram": np.concatenate(histograms).astype(np.int32),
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
        for k, own in enumerate(map(slice, (ends - lengths).tolist(), ends.tolist())):
            one = slice(k, k + 1)
            sums = {"examples": examples[one], "confusion": confusion[one], "loss": loss[one]}
            scores = Histogram(bins[own], negatives[None, own], positives[None, own])
            summaries.append(Summary(sums, scores if self.positive else None, {}, int(withheld[k])))
        return summaries

    @cached_property
    def side_of(self) -> Integers:
        """For each class, its side: 1 if it is positive and else 0, or with no positive itself."""
        return self.positive_mask.astype(np.int64) if self.positive else np.arange(self.width)

    @property
    def sides(self) -> int:
        """How many sides there are."""
        return 2 if self.positive else self.width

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
        table = table.astype(np.float64)
        hits, actual, predicted = np.split(table[:, :-1], 3, axis=1)
        sums = {"hits": hits, "actual": actual, "predicted": predicted}
        sums |= {"examples": actual.sum(1), "squared_error": table[:, -1]}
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

        found = [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ]
        for summary, values in zip(summaries, found, strict=True):
            if summary.withheld:
                values |= {} if summary.examples else dict.fromkeys(values)
                values["withheld"] = True
        return found

    def by_class(self, summary: Summary) -> dict[str, ClassMetrics]:
        """Each class against the rest, in a round. With two classes that would say nothing new."""
        if self.width <= 2:
            return {}
        counts = Classes(self.names)._with_outcomes(summary)
        classes = Summary({name: counts[name].T for name in COUNTS})
        recall, precision, f1 = (
            _listed(METRICS[name].function(classes)) for name in ("recall", "precision", "f1")
        )
        examples = summary["confusion"][0].sum(1).tolist()
        return {
            name: ClassMetrics(
                sensitivity=recall[k],
                positive_predictivity=precision[k],
                f1=f1[k],
                examples=examples[k],
            )
            for k, name in enumerate(self.names)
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
            hits, actual, predicted = (
                confusion.diagonal(0, 1, 2),
                confusion.sum(2),
                confusion.sum(1),
            )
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
