"""Growing one tree, level by level, from histograms of gradients. It never sees a row.

The gain and the leaf values are XGBoost's (Chen & Guestrin, 2016, equations 5 and 7), summed over
the outputs. So is the choice of a side for missing values (their algorithm 3).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fedward.counts import Floats, Integers
from fedward.trees import UNIT, Bins, Trees

Histograms = Callable[[Trees, int, Integers], Integers]
"""For the tree so far, a level and some of its nodes: sums by derivative, node and bin."""


@dataclass(frozen=True)
class Rules:
    depth: int
    min_hessian: float
    """Of a leaf, summed over its rows and the outputs."""
    l2: float
    min_gain: float
    learning_rate: float


@dataclass(frozen=True)
class _Splits:
    """The best one of each node."""

    worthwhile: NDArray[np.bool_]
    bins: Integers
    """The last that goes left."""
    missing_right: NDArray[np.bool_]
    left: Floats
    """Sums by derivative and node."""


def grow(
    histograms: Histograms, bins: Bins, columns: Integers, outputs: int, rules: Rules
) -> Trees:
    """`bins` are those of `columns` alone."""
    tree = Trees.blank(1, rules.depth, outputs)
    column_of = np.repeat(columns, bins.sizes)
    nodes = np.zeros(1, np.int64)
    sums = histograms(tree, 0, nodes)
    totals = sums[:, :, : bins.sizes[0]].sum(2).astype(np.float64)
    _set_leaves(tree, nodes, 0, totals, rules)
    for level in range(1, rules.depth + 1):
        splits = _best_splits(sums, totals, bins, rules)
        split = splits.worthwhile
        nodes, chosen = nodes[split], splits.bins[split]
        tree.columns[0, nodes] = column_of[chosen]
        tree.thresholds[0, nodes] = bins.uppers[chosen]
        tree.missing_right[0, nodes] = splits.missing_right[split]

        left, right = splits.left[:, split], (totals - splits.left)[:, split]
        right_lighter = right[outputs:].sum(0) < left[outputs:].sum(0)
        lighter, heavier = 2 * nodes + 1 + right_lighter, 2 * nodes + 2 - right_lighter
        nodes = np.concatenate([lighter, heavier])
        totals = np.hstack(
            [np.where(side, right, left) for side in (right_lighter, ~right_lighter)]
        )
        _set_leaves(tree, nodes, level, totals, rules)
        if level == rules.depth or not len(nodes):
            break
        # Hospitals sum only the lighter child. Its sibling is what is left of the parent.
        asked = histograms(tree, level, lighter)
        sums = np.concatenate([asked, sums[:, split] - asked], axis=1)
    return tree


def _best_splits(sums: Integers, totals: Floats, bins: Bins, rules: Rules) -> _Splits:
    outputs, starts = len(sums) // 2, bins.starts
    # Each column's bins add up to the node's total, so taking it off restarts the running sum.
    running = sums.astype(np.float64)
    missing = running[:, :, starts]
    running[:, :, starts[1:]] -= totals[:, :, None]
    running.cumsum(2, out=running)
    width = running.shape[2]
    left = running
    if missing.any():
        left = np.concatenate([running, running - missing.repeat(bins.sizes, 2)], axis=2)
    right = totals[:, :, None] - left

    weights = left[outputs:].sum(0), right[outputs:].sum(0)
    scores = _score(left, rules) + _score(right, rules)
    scores *= np.minimum(*weights) >= max(rules.min_hessian * UNIT, 1)
    nodes, best = np.arange(len(scores)), scores.argmax(1)
    gains = scores[nodes, best] - _score(totals, rules)

    moved_right, chosen = np.divmod(best, width)
    # Where training saw no missing value, one that turns up later follows the majority.
    seen = missing[outputs:, nodes, starts.searchsorted(chosen, "right") - 1].any(0)
    majority_right = weights[1][nodes, best] > weights[0][nodes, best]
    missing_right = np.where(seen, moved_right > 0, majority_right)
    worthwhile = gains > max(rules.min_gain * UNIT, 1)
    return _Splits(worthwhile, chosen, missing_right, left[:, nodes, best])


def _score(sums: Floats, rules: Rules) -> Floats:
    gradients, hessians = sums[: len(sums) // 2], sums[len(sums) // 2 :]
    scores = np.square(gradients)
    scores /= hessians + max(rules.l2 * UNIT, 1)
    return np.asarray(scores.sum(0))


def _set_leaves(tree: Trees, nodes: Integers, level: int, totals: Floats, rules: Rules) -> None:
    """Give each node's value to the leaf at which its rows end if it does not split."""
    gradients, hessians = totals[: len(totals) // 2], totals[len(totals) // 2 :]
    steps = -rules.learning_rate * gradients / (hessians + max(rules.l2 * UNIT, 1))
    leaves = (nodes + 1 - 2**level) << (rules.depth - level)
    tree.leaves[0, leaves] = np.rint(steps.T * UNIT) / UNIT
