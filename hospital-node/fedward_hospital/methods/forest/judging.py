"""Testing trees on a hospital's validation patients: which to keep, and whom to distrust."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import Forest
from fedward.models.trees import Inputs
from fedward.stats.histogram import Histogram
from fedward.stats.metrics.scores import auroc
from fedward.stats.summary import Summary
from fedward.targets import Target

SURE = 1.645
"""Standard errors below chance, from which a publisher is distrusted: 5%, one-sided."""


@dataclass(frozen=True)
class Validation:
    """A hospital's validation examples."""

    inputs: Inputs
    labels: Integers
    patients: Integers
    target: Target

    def contrasts(self) -> list[tuple[list[int], NDArray[np.bool_]]]:
        """Classes to tell from the rest, with their rows. Both sides must have some."""
        marked = [(side, np.isin(self.labels, side)) for side in self.target.contrasts()]
        return [(side, rows) for side, rows in marked if rows.any() and not rows.all()]


@dataclass(frozen=True)
class Judgement:
    """How each tree did, and which publishers are distrusted."""

    scores: Floats
    """By tree. NaN if the validation patients cannot tell."""
    distrusts: list[str]


def judge(
    forest: Forest,
    publishers: Sequence[str],
    validation: Validation,
    options: ForestOptions,
    check_cancelled: Callable[[], None] = lambda: None,
) -> Judgement:
    """`publishers` names each tree's. One is distrusted if its trees together rank the patients
    clearly worse than chance. Merely weak trees, as from unlike patients, are no offence."""
    contrasts, labels = validation.contrasts(), validation.labels
    scores = np.full(len(forest), np.nan)
    if not len(labels):
        return Judgement(scores, [])
    sums = {name: np.zeros((len(labels), validation.target.width)) for name in publishers}

    def mean_auroc(shares: Floats) -> float:
        histograms = [Histogram.of(shares[:, side].sum(1), rows) for side, rows in contrasts]
        return sum(auroc(Summary({}, each)).item() for each in histograms) / len(contrasts)

    by_tree = (leaves for some in forest.leaves(validation.inputs) for leaves in some)
    for k, (publisher, leaves) in enumerate(zip(publishers, by_tree, strict=True)):
        check_cancelled()
        shares = forest.shares.take(leaves, axis=0).astype(np.float64)
        sums[publisher] += shares
        if options.accept_by == "accuracy":
            scores[k] = np.mean(shares.argmax(1) == labels)
        elif contrasts:
            scores[k] = mean_auroc(shares)
    if not contrasts:
        return Judgement(scores, [])
    errors = [_chance_error(validation.patients, rows) for _, rows in contrasts]
    limit = 0.5 - SURE * sum(errors) / len(errors)
    return Judgement(scores, [name for name, each in sums.items() if mean_auroc(each) < limit])


def chosen(scores: Floats, own: NDArray[np.bool_], options: ForestOptions) -> Integers:
    """Which trees make a hospital's forest, each once for each vote that it has.

    The hospital's own need not pass, and untested ones do.
    """
    passing = np.flatnonzero(own | ~(scores <= options.accept_above))
    candidates = passing if len(passing) else np.arange(len(scores))
    best = np.lexsort((~own[candidates], -np.nan_to_num(scores[candidates])))
    kept = np.sort(candidates[best[: options.size]])
    return np.repeat(kept, np.where(own[kept], options.own_votes, 1))


def _chance_error(patients: Integers, positive: NDArray[np.bool_]) -> float:
    """Of the AUROC of random scores (Mann and Whitney). A patient's rows count as one."""
    m, n = len(np.unique(patients[positive])), len(np.unique(patients[~positive]))
    return sqrt((m + n + 1) / (12 * m * n))
