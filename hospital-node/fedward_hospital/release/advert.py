"""What a hospital says that it holds."""

from dataclasses import dataclass

import numpy as np

from fedward.arrays import Integers
from fedward.dataset import SPLITS, Headcount, Holding
from fedward_data.shard.reader import Shard
from fedward_hospital.release import Release
from fedward_hospital.release.policy import Policy

WITHHELD = Headcount(patients=None, examples=None, positives=None, prevalence=None)


@dataclass(frozen=True)
class Headcounts(Release[Holding]):
    """A shard's patients, examples and outcomes: in all, by split and by group."""

    shard: Shard

    def under(self, policy: Policy) -> Holding:
        """With `None` for each count that is withheld."""
        shard = self.shard
        examples, target = shard.examples, shard.description.target
        is_positive = target.is_positive(examples.labels).astype(np.int64)

        def headcount(rows: Integers, outcomes_hidden: bool) -> Headcount:
            known, outcomes = target.has_positive and not outcomes_hidden, is_positive[rows]
            return Headcount(
                patients=len(np.unique(examples.patients[rows])),
                examples=len(rows),
                positives=int(outcomes.sum()) if known else None,
                prevalence=float(outcomes.mean()) if known and len(rows) else None,
            )

        def headcounts(cells: Integers, hidden: list[bool]) -> list[Headcount]:
            # The total gives away the hidden cells' sum, so they are judged as one row.
            merged = np.where(np.array(hidden)[cells], len(hidden), cells)
            outcomes = policy.withheld_rows(examples.patients, merged, is_positive, len(hidden) + 1)
            return [
                WITHHELD if hidden[k] else headcount(np.flatnonzero(cells == k), outcomes[k])
                for k in range(len(hidden))
            ]

        by_group = {}
        for attribute in shard.description.groups:
            names, codes = policy.groups(shard, attribute)
            # Runs count a group in each split, and this total would give away a withheld one.
            hidden = policy.withheld_rows(examples.patients, codes, examples.splits, len(names))
            by_group[attribute] = dict(zip(names, headcounts(codes, hidden), strict=True))
        splits = policy.withheld(examples.patients, examples.splits, len(SPLITS))
        (total,) = headcounts(np.zeros_like(examples.ids), [policy.too_few(examples.patients)])
        return Holding(
            **dict(shard.placement),
            total=total,
            by_split=dict(zip(SPLITS, headcounts(examples.splits, splits), strict=True)),
            by_group=by_group,
        )
