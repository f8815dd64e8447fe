"""What a hospital says that it holds."""

import numpy as np

from fedward.dataset import SPLITS, Headcount, Holding
from fedward_hospital.policy import Policy
from fedward_hospital.shard.reader import Indices, Shard

WITHHELD = Headcount(patients=None, examples=None, positives=None, prevalence=None)


def describe(shard: Shard, policy: Policy) -> Holding:
    examples, positive = shard.examples, shard.description.positive
    is_positive = np.isin(examples.labels, positive).astype(np.int64)

    def headcount(rows: Indices) -> Headcount:
        patients, outcomes = examples.patients[rows], is_positive[rows]
        known = bool(positive) and not any(policy.withheld(patients, outcomes, 2))
        return Headcount(
            patients=len(np.unique(patients)),
            examples=len(rows),
            positives=int(outcomes.sum()) if known else None,
            prevalence=float(outcomes.mean()) if known and len(rows) else None,
        )

    def headcounts(cells: Indices, n: int) -> list[Headcount]:
        hidden = policy.withheld(examples.patients, cells, n)
        return [WITHHELD if hidden[k] else headcount(np.flatnonzero(cells == k)) for k in range(n)]

    by_group = {}
    for attribute in shard.description.groups:
        names, codes = examples.groups(attribute)
        by_group[attribute] = dict(zip(names, headcounts(codes, len(names)), strict=True))
    return Holding(
        **dict(shard.placement),
        total=headcounts(np.zeros_like(examples.ids), 1)[0],
        by_split=dict(zip(SPLITS, headcounts(examples.splits, len(SPLITS)), strict=True)),
        by_group=by_group,
    )
