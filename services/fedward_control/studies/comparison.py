"""Comparing arms on the same test patients."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from fedward.api.assessment import Scores
from fedward.api.studies import Compared, Views
from fedward.stats.bootstrap import EVERYWHERE, Tallies, pooled
from fedward.stats.intervals import LOWER_IS_BETTER, difference

Judged = Mapping[str, Tallies]
"""A model's tallies, by the hospital whose patients they are of."""


@dataclass(frozen=True)
class Models:
    """An arm's models, by the hospital that would use each, then by seed."""

    by_hospital: Mapping[str, Mapping[int, Judged]]
    shared: bool
    """All hospitals use the same model."""
    everywhere: bool
    """Each was judged on all hospitals' patients."""

    def seeds(self, hospitals: Sequence[str]) -> list[int]:
        first, *others = (self.by_hospital[name] for name in hospitals)
        return [seed for seed in first if all(seed in other for other in others)]

    def own_tallies(self, hospitals: Sequence[str], seed: int) -> Tallies:
        return pooled([self.by_hospital[name][seed][name] for name in hospitals])

    def own(self, hospitals: Sequence[str]) -> Scores | None:
        models = [self.own_tallies(hospitals, seed) for seed in self.seeds(hospitals)]
        return Scores.of(models) if models else None

    def everyone(self, hospitals: Sequence[str]) -> Scores | None:
        if not self.everywhere:
            return None
        users = hospitals[:1] if self.shared else hospitals
        return Scores.of([m[EVERYWHERE] for user in users for m in self.by_hospital[user].values()])


def views(
    models: Models, baseline: Models | None, hospitals: Sequence[str], brief: bool
) -> Views | None:
    """Differences cover only the hospitals that have a model in both arms."""
    common = [name for name in hospitals if baseline and name in baseline.by_hospital]

    def compared(scores_of: Callable[[Models, Sequence[str]], Scores | None]) -> Compared | None:
        if not (scores := scores_of(models, hospitals)):
            return None
        view = Compared(**dict(scores.view(brief)))
        if baseline and common:
            ours = scores if len(common) == len(hospitals) else scores_of(models, common)
            if ours and (theirs := scores_of(baseline, common)):
                _subtract(view, ours, theirs)
        return view

    own = compared(Models.own)
    return Views(own=own, everyone=compared(Models.everyone)) if own else None


def _subtract(view: Compared, ours: Scores, theirs: Scores) -> None:
    view.differences = {
        name: difference(draws, theirs.metrics[name], name in LOWER_IS_BETTER)
        for name, draws in ours.metrics.items()
        if name not in ("selection_rate", "calibration_error")
    }
    view.gap_changes = {
        attribute: {
            rate: difference(gap.draws, other.draws, lower_is_better=True)
            for rate, gap in by_rate.items()
            if (other := theirs.gaps.get(attribute, {}).get(rate))
        }
        for attribute, by_rate in ours.gaps.items()
    }
