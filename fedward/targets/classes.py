"""The target of a classifier: each example is of one class, and some classes may be positive."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from fedward.arrays import Floats
from fedward.stats.bootstrap import Replicates, effective_patients
from fedward.stats.metrics import COUNTS, IN_ASSESSMENTS, IN_ROUNDS, METRICS, Metric, Metrics
from fedward.stats.summary import Summary
from fedward.targets.class_summaries import ClassSummaries


class ClassMetrics(TypedDict):
    sensitivity: float | None
    positive_predictivity: float | None
    f1: float | None
    examples: int


class Classes(ClassSummaries):
    """The whole target: labels, summaries of predictions, and the metrics of those summaries."""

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
                if not summary.examples:
                    values |= dict.fromkeys(values)
                values["withheld"] = True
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
