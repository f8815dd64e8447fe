"""How good a final model is and for whom, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel

from fedward.arrays import Floats
from fedward.stats.bootstrap import EVERY_GROUP, Group, Replicates, Tallies
from fedward.stats.histogram import Histogram
from fedward.stats.intervals import Estimate, GapEstimate, Spread, estimate, spread
from fedward.stats.metrics import WITH_GAPS
from fedward.targets import Target

CURVE_POINTS = 100


class GroupView(BaseModel):
    """Results on one group's test patients."""

    examples: int
    withheld: bool
    """A site withheld its counts, so these cover only the other sites."""
    metrics: dict[str, Estimate]


class View(GroupView):
    """Results on some test patients."""

    by_group: dict[str, dict[str, GroupView]]
    gaps: dict[str, dict[str, GapEstimate]]
    """By attribute, then rate."""


class Curves(BaseModel):
    """Lists of (x, y), thinned for drawing."""

    roc: list[tuple[float, float]]
    """False-positive rate and recall."""
    precision_recall: list[tuple[float, float]]
    """Recall and precision."""
    calibration: list[tuple[float, float]]
    """Mean score and share of positives, in ten bins of about equal size."""

    @classmethod
    def of(cls, scores: Histogram | None) -> Self | None:
        """From a round's histogram. It is `None` without both positive and negative examples."""
        if not scores or not scores.has_both_sides:
            return None
        (false,), (true,) = scores.flagged
        recall = true / true[-1]
        expected, observed, _ = scores.reliability()
        return cls(
            roc=[(0, 0), *_thinned(false / false[-1], recall)],
            precision_recall=_thinned(recall, true / (true + false)),
            calibration=_thinned(expected, observed),
        )


def _thinned(x: Floats, y: Floats) -> list[tuple[float, float]]:
    """Both ends, and points at even steps along the way."""
    points = np.column_stack([x, y])
    if len(points) > CURVE_POINTS:
        along = np.concatenate([[0], abs(np.diff(points, axis=0)).sum(1).cumsum()])
        steps = np.linspace(0, along[-1], CURVE_POINTS)
        points = points[np.unique(np.searchsorted(along, steps))]
    return [(x, y) for x, y in points.round(5).tolist()]


class Assessment(BaseModel):
    """Of a run's last round, on test patients. Intervals are 95% and resample patients."""

    round: int
    replicates: int
    specificity: float
    """At which `sensitivity_at_specificity` is read."""
    overall: View
    by_hospital: dict[str, View]
    curves: Curves | None
    """`None` without both positive and negative examples."""


@dataclass(frozen=True)
class Scores:
    """Replicates of the mean result of some models, all judged on the same patients."""

    tallies: Tallies
    """Of one of the models."""
    by_group: dict[Group, dict[str, Replicates]]
    gaps: dict[str, dict[str, Spread]]

    @classmethod
    def of(cls, target: Target, models: Sequence[Tallies]) -> Self:
        """From each model's tallies, for the groups that all of them have."""
        shared = [group for group in models[0] if all(group in model for model in models)]
        found = [{group: target.replicates(model[group]) for group in shared} for model in models]
        means = {
            group: {name: Replicates.mean([each[group][name] for each in found]) for name in names}
            for group, names in found[0].items()
        }
        gaps: dict[str, dict[str, Spread]] = {attribute: {} for attribute, _ in shared if attribute}
        for attribute, by_rate in gaps.items():
            groups = [name for of, name in shared if of == attribute]
            for rate in filter(target.defines, WITH_GAPS):
                rates = [{g: each[attribute, g][rate.name] for g in groups} for each in found]
                gap = spread(rates)
                if gap:
                    by_rate[rate.name] = gap
        return cls(models[0], means, gaps)

    @property
    def metrics(self) -> dict[str, Replicates]:
        """Of all groups together."""
        return self.by_group[EVERY_GROUP]

    def view(self, brief: bool = False) -> View:
        """If `brief`, a group has only its recall and accuracy."""
        by_group: dict[str, dict[str, GroupView]] = {}
        for attribute, name in self.by_group:
            if attribute:
                by_group.setdefault(attribute, {})[name] = self._of((attribute, name), brief)
        gaps = {
            attribute: {rate: gap.estimate for rate, gap in by_rate.items()}
            for attribute, by_rate in self.gaps.items()
        }
        return View(**dict(self._of(EVERY_GROUP, False)), by_group=by_group, gaps=gaps)

    def _of(self, group: Group, brief: bool) -> GroupView:
        summary = self.tallies[group]
        metrics = {
            name: estimate(found)
            for name, found in self.by_group[group].items()
            if not brief or name in ("recall", "accuracy")
        }
        return GroupView(examples=summary.examples, withheld=summary.withheld > 0, metrics=metrics)
