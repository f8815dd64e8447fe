"""Releases about a model's predictions for validation or test patients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers
from fedward.stats.bootstrap import Group
from fedward.stats.summary import Summary
from fedward.targets import Target
from fedward.targets.class_labels import Predictions
from fedward_hospital.node.work import Grouping
from fedward_hospital.release import Release
from fedward_hospital.release.policy import Policy

Sums = NDArray[np.float32]


class GroupCounts(NamedTuple):
    """What a round reports of one group."""

    summary: Summary
    affected: int | None
    """Its patients with a positive example, unless it is withheld."""


@dataclass(frozen=True)
class CountsByGroup(Release[dict[Group, GroupCounts]]):
    """The counts of one split's predictions, for each group of each attribute."""

    target: Target
    predictions: Predictions
    patients: Integers
    groupings: Mapping[str, Grouping]

    def under(self, policy: Policy) -> dict[Group, GroupCounts]:
        """Score bins are merged over the split, and again in each group that is not withheld."""
        split_bins = policy.pooled_scores(self.predictions.bins, self.patients)
        merged = replace(self.predictions, bins=split_bins.copy())
        withheld = GroupCounts(self.target.withheld, None)
        is_positive = self.target.is_positive(self.predictions.labels)
        found = {}
        for group, rows in _shown_rows(policy, self.patients, self.groupings).items():
            if rows is None:
                found[group] = withheld
                continue
            patients = self.patients[rows]
            merged.bins[rows] = policy.pooled_scores(split_bins[rows], patients)
            affected = len(set(patients[is_positive[rows]].tolist()))
            found[group] = GroupCounts(self.target.summarise(merged, rows), affected)
        return found


@dataclass(frozen=True)
class SumsByGroup(Release[dict[Group, Sums | None]]):
    """Bootstrap sums of test patients, for each group of each attribute."""

    sums: Mapping[Group, Sums]
    patients: Integers
    groupings: Mapping[str, Grouping]

    def under(self, policy: Policy) -> dict[Group, Sums | None]:
        """`None` for the groups that a round withholds."""
        shown = _shown_rows(policy, self.patients, self.groupings)
        return {group: None if shown[group] is None else self.sums[group] for group in shown}


@dataclass(frozen=True)
class SumsByScore(Release[Sums]):
    """Bootstrap sums of test patients by their scores."""

    summed: Callable[[Integers], Sums]
    """Given each example's score bin."""
    bins: Integers
    patients: Integers

    def under(self, policy: Policy) -> Sums:
        """In merged bins, and all 0 if the patients are too few."""
        sums = self.summed(policy.pooled_scores(self.bins, self.patients))
        return np.zeros_like(sums) if policy.too_few(self.patients) else sums


def _shown_rows(
    policy: Policy, patients: Integers, groupings: Mapping[str, Grouping]
) -> dict[Group, Integers | None]:
    """The examples of everyone and of each group that has any. `None` if it is withheld."""
    shown = {}
    for attribute, (names, codes) in groupings.items():
        hidden = policy.withheld_groups(attribute, patients, codes, len(names))
        for code in np.flatnonzero(np.bincount(codes)).tolist() if attribute else [0]:
            shown[attribute, names[code]] = None if hidden[code] else np.flatnonzero(codes == code)
    return shown
