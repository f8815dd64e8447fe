"""How good a final model is and for whom, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel

from fedward.stats import intervals
from fedward.stats.bootstrap import EVERY_GROUP, Draws, Group, Tallies
from fedward.stats.intervals import LOWER_IS_BETTER, Estimate, Gap, GapEstimate

GAP_RATES = ("accuracy", "recall", "false_positive_rate", "selection_rate")


class GroupView(BaseModel):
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
    by_group: dict[Group, dict[str, Draws]]
    gaps: dict[str, dict[str, Gap]]

    @classmethod
    def of(cls, models: Sequence[Tallies]) -> Self:
        shared = [group for group in models[0] if all(group in model for model in models)]
        found = {group: [model[group].metrics() for model in models] for group in shared}
        means = {
            group: {name: Draws.mean([one[name] for one in each]) for name in each[0]}
            for group, each in found.items()
        }
        gaps: dict[str, dict[str, Gap]] = {attribute: {} for attribute, _ in shared if attribute}
        for attribute, by_rate in gaps.items():
            groups = {name: each for (of, name), each in found.items() if of == attribute}
            for rate in (rate for rate in GAP_RATES if rate in means[EVERY_GROUP]):
                rates = [{g: groups[g][k][rate] for g in groups} for k in range(len(models))]
                if gap := intervals.gap(rates, rate in LOWER_IS_BETTER):
                    by_rate[rate] = gap
        return cls(models[0], means, gaps)

    @property
    def metrics(self) -> dict[str, Draws]:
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
        tally = self.tallies[group]
        metrics = {
            name: intervals.estimate(draws)
            for name, draws in self.by_group[group].items()
            if not brief or name in ("recall", "accuracy")
        }
        return GroupView(examples=tally.examples, withheld=tally.withheld, metrics=metrics)
