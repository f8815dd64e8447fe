"""Comparing arms on the same test patients."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fedward.api.assessment import Scores
from fedward.api.studies import Compared, Views
from fedward.stats.bootstrap import EVERYWHERE, Tallies, pooled
from fedward.stats.intervals import difference
from fedward.targets import Target

Judged = Mapping[str, Tallies]
"""A model's tallies, by the hospital whose patients they are of."""


@dataclass(frozen=True)
class Models:
    """An arm's models, by the hospital that would use each, then by seed."""

    target: Target
    by_hospital: Mapping[str, Mapping[int, Judged]]
    shared: bool
    """All hospitals use the same model."""
    everywhere: bool
    """Each was judged on all hospitals' patients."""

    def seeds(self, hospitals: Sequence[str]) -> list[int]:
        """Those with which each of the hospitals has a model."""
        first, *others = (self.by_hospital[name] for name in hospitals)
        return [seed for seed in first if all(seed in other for other in others)]

    def own_tallies(self, hospitals: Sequence[str], seed: int) -> Tallies:
        """Each hospital's model on its own patients, summed over the hospitals."""
        return pooled([self.by_hospital[name][seed][name] for name in hospitals])

    def own(self, hospitals: Sequence[str]) -> Scores | None:
        """On own patients, as a mean over the seeds."""
        models = [self.own_tallies(hospitals, seed) for seed in self.seeds(hospitals)]
        return Scores.of(self.target, models) if models else None

    def everyone(self, hospitals: Sequence[str]) -> Scores | None:
        """On all hospitals' patients, as a mean over the models and seeds."""
        if not self.everywhere:
            return None
        users = hospitals[:1] if self.shared else hospitals
        models = [model for user in users for model in self.by_hospital[user].values()]
        return Scores.of(self.target, [model[EVERYWHERE] for model in models])


def views(
    models: Models, baseline: Models | None, hospitals: Sequence[str], brief: bool
) -> Views | None:
    """Differences cover only the hospitals that have a model in both arms."""
    common = [name for name in hospitals if baseline and name in baseline.by_hospital]

    def compared(scores_of: Callable[[Models, Sequence[str]], Scores | None]) -> Compared | None:
        scores = scores_of(models, hospitals)
        if not scores:
            return None
        view = Compared(**dict(scores.view(brief)))
        if baseline and common:
            ours = scores if len(common) == len(hospitals) else scores_of(models, common)
            theirs = scores_of(baseline, common)
            if ours and theirs:
                _subtract(view, ours, theirs)
        return view

    own = compared(Models.own)
    return Views(own=own, everyone=compared(Models.everyone)) if own else None


def _subtract(view: Compared, ours: Scores, theirs: Scores) -> None:
    view.differences = {
        name: difference(found, theirs.metrics[name])
        for name, found in ours.metrics.items()
        if found.metric.direction and found.metric.reads != "risks"
    }
    view.gap_changes = {
        attribute: {
            rate: difference(found.gap, theirs.gaps[attribute][rate].gap)
            for rate, found in by_rate.items()
            if rate in theirs.gaps.get(attribute, {})
        }
        for attribute, by_rate in ours.gaps.items()
    }
