"""Growing trees, level by level, from histograms of gradients. It never sees a row.

The gain and the leaf values are XGBoost's (Chen & Guestrin, 2016, equations 5 and 7), summed over
the outputs. So is the choice of a side for missing values (their algorithm 3).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers
from fedward.models.trees import UNIT, Layout, Trees

BLOCK_CELLS = 24_000
"""Nodes are searched a few at a time, so that the arrays stay near the processor."""

Histograms = Callable[[Trees, int, Integers], Integers]
"""For the trees so far, a level, and pairs of tree and node: sums by node, bin and derivative."""


@dataclass(frozen=True)
class Rules:
    """When a node splits, and what its leaves then hold."""

    depth: int
    min_hessian: float
    """Of a leaf, summed over its rows and the outputs."""
    l2: float
    min_gain: float
    learning_rate: float


class _Splits(NamedTuple):
    """The best one of each node."""

    worthwhile: NDArray[np.bool_]
    columns: Integers
    thresholds: NDArray[np.float32]
    missing_right: NDArray[np.bool_]
    left: Floats
    """Sums by derivative and node."""


def grow(histograms: Histograms, layout: Layout, outputs: int, rules: Rules) -> Trees:
    """One tree for each set of columns in the layout."""
    count = len(layout.columns)
    trees = Trees.blank(count, rules.depth, outputs)
    nodes = np.stack([np.arange(count), np.zeros(count, np.int64)])
    sums = _by_derivative(histograms(trees, 0, nodes))
    totals = (sums * (np.arange(layout.width) < layout.sizes[:, :1])).sum(2)
    _set_leaves(trees, nodes, 0, totals, rules)
    for level in range(1, rules.depth + 1):
        splits = _best_splits(sums, totals, layout, nodes[0], rules)
        split = splits.worthwhile
        owners, parents = nodes[:, split]
        trees.columns[owners, parents] = splits.columns[split]
        trees.thresholds[owners, parents] = splits.thresholds[split]
        trees.missing_right[owners, parents] = splits.missing_right[split]

        left, right = splits.left[:, split], (totals - splits.left)[:, split]
        right_lighter = right[outputs:].sum(0) < left[outputs:].sum(0)
        sides = (right_lighter, ~right_lighter)
        lighter, heavier = (np.stack([owners, 2 * parents + 1 + side]) for side in sides)
        nodes = np.hstack([lighter, heavier])
        totals = np.hstack([np.where(side, right, left) for side in sides])
        _set_leaves(trees, nodes, level, totals, rules)
        if level == rules.depth or not split.any():
            break
        # Hospitals sum only the lighter child. Its sibling is what is left of the parent.
        asked = _by_derivative(histograms(trees, level, lighter))
        sums = np.concatenate([asked, sums[:, split] - asked], axis=1)
    return trees


def _by_derivative(histograms: Integers) -> Floats:
    return np.ascontiguousarray(histograms.transpose(2, 0, 1), np.float64)


def _best_splits(
    sums: Floats, totals: Floats, layout: Layout, owners: Integers, rules: Rules
) -> _Splits:
    step = BLOCK_CELLS // (len(sums) * layout.width) + 1
    blocks = (slice(start, start + step) for start in range(0, len(owners), step))
    found = [
        _search(sums[:, each], totals[:, each], layout, owners[each], rules) for each in blocks
    ]
    return _Splits(*(np.concatenate(parts, -1) for parts in zip(*found, strict=True)))


def _search(
    sums: Floats, totals: Floats, layout: Layout, owners: Integers, rules: Rules
) -> _Splits:
    outputs, nodes = len(sums) // 2, np.arange(len(owners))
    starts, sizes = layout.starts[owners], layout.sizes[owners]
    missing = sums[:, nodes[:, None], starts]
    # Each column's bins add up to the node's total, so taking it off restarts the running sum.
    left = sums.copy()
    left[:, nodes[:, None], starts[:, 1:]] -= totals[:, :, None]
    left.cumsum(2, out=left)
    if missing.any():
        spread = missing.reshape(len(sums), -1).repeat(sizes.ravel(), 1).reshape(sums.shape)
        left = np.concatenate([left, left - spread], axis=2)
    right = totals[:, :, None] - left

    weights = _over_outputs(left[outputs:]), _over_outputs(right[outputs:])
    scores = _score(left, rules) + _score(right, rules)
    scores *= np.minimum(*weights) >= max(rules.min_hessian * UNIT, 1)
    best = scores.argmax(1)
    gains = scores[nodes, best] - _score(totals, rules)

    moved_right, last_left = np.divmod(best, layout.width)
    places = (starts <= last_left[:, None]).sum(1) - 1
    columns = layout.columns[owners, places]
    thresholds = layout.bins.uppers[layout.bins.starts[columns] + last_left - starts[nodes, places]]
    # Where training saw no missing value, one that turns up later follows the majority.
    seen = missing[outputs:, nodes, places].any(0)
    majority_right = weights[1][nodes, best] > weights[0][nodes, best]
    missing_right = np.where(seen, moved_right > 0, majority_right)
    worthwhile = gains > max(rules.min_gain * UNIT, 1)
    return _Splits(worthwhile, columns, thresholds, missing_right, left[:, nodes, best])


def _score(sums: Floats, rules: Rules) -> Floats:
    gradients, hessians = sums[: len(sums) // 2], sums[len(sums) // 2 :]
    scores = np.square(gradients)
    scores /= hessians + max(rules.l2 * UNIT, 1)
    return _over_outputs(scores)


def _over_outputs(values: Floats) -> Floats:
    return np.asarray(reduce(np.add, values))  # unlike `sum`, it does not copy a single output


def _set_leaves(trees: Trees, nodes: Integers, level: int, totals: Floats, rules: Rules) -> None:
    """Give each node's value to the leaf at which its rows end if it does not split."""
    gradients, hessians = totals[: len(totals) // 2], totals[len(totals) // 2 :]
    steps = -rules.learning_rate * gradients / (hessians + max(rules.l2 * UNIT, 1))
    leaves = (nodes[1] + 1 - 2**level) << (rules.depth - level)
    trees.leaves[nodes[0], leaves] = np.rint(steps.T * UNIT) / UNIT
