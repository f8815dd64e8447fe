"""A hospital's training rows while trees grow on them: their bins, margins and gradients."""

import numpy as np
from scipy.sparse import csc_array

from fedward.counts import Floats, Integers
from fedward.errors import FedwardError
from fedward.trees import UNIT, Bins, Inputs, Trees, class_probabilities, outputs_for
from fedward_hospital.training_set import TrainingSet

BLOCK_CELLS = 2**18


class BinnedRows:
    def __init__(self, data: TrainingSet, bins: Bins, classes: int, boosted: bool) -> None:
        self.inputs = np.ascontiguousarray(data.inputs)
        self.digest = ""
        """Of the trees that the margins hold."""
        self._sizes, self._codes = bins.sizes, _codes(self.inputs, bins)
        self._boosted, self._outputs = boosted, outputs_for(classes)
        self._targets = data.labels[:, None] == np.arange(classes)[-self._outputs :]
        self._weights = UNIT if data.weights is None else UNIT * data.weights[:, None]
        self._margins = np.zeros(self._targets.shape)
        self._route = b""
        self._level = 0
        self._nodes = np.zeros((1, len(self.inputs)), np.int64)

    def add(self, trees: Trees, digest: str) -> None:
        if len(trees) == 1:
            self._margins += trees.values_at(self._descended(trees, trees.depth))
        else:
            self._margins += trees.margins(self.inputs)
        self.digest = digest

    def begin_tree(self, rows: Integers, columns: Integers) -> None:
        """Take the gradients for a tree that grows on these rows and columns."""
        predicted = class_probabilities(self._margins, True)[:, -self._outputs :]
        hessians = predicted * (1 - predicted)
        if not self._boosted:  # squared error on the classes, whose gain is that of Gini impurity
            predicted, hessians = self._margins, np.ones_like(hessians)
        derivatives = np.hstack([predicted - self._targets, hessians]) * self._weights
        self._derivatives: Floats = np.rint(derivatives.take(rows, 0))
        self._rows, self._chosen = rows, self._codes.take(columns, 0).T.take(rows, 0)
        sizes = self._sizes[columns]
        self._starts, self._width = (np.cumsum(sizes) - sizes).astype(np.int32), int(sizes.sum())

    def histograms(self, tree: Trees, level: int, nodes: Integers) -> Integers:
        """Sums by node, bin and derivative: each output's gradient, then each one's Hessian."""
        offsets = np.full(2 ** (level + 1), -1, np.int32)
        offsets[nodes] = np.arange(len(nodes)) * self._width
        offsets = offsets[self._descended(tree, level)[0].take(self._rows)]
        wanted, columns = np.flatnonzero(offsets >= 0), len(self._starts)
        sums = np.zeros((len(nodes) * self._width, 2 * self._outputs))
        step = max(BLOCK_CELLS, len(sums) * 8) // columns + 1
        for start in range(0, len(wanted), step):
            rows = wanted[start : start + step]
            cells = self._chosen.take(rows, 0) + self._starts
            cells += offsets.take(rows)[:, None]
            # Which row is in which cell. The product sums all derivatives in one pass, and is
            # exact, since they are whole numbers.
            ends = np.arange(0, cells.size + 1, columns, np.int32)
            member = csc_array((np.ones(cells.size), cells.ravel(), ends), (len(sums), len(rows)))
            sums += member @ self._derivatives.take(rows, 0)
        return sums.astype(np.int64).reshape(len(nodes), self._width, -1)

    def _descended(self, tree: Trees, level: int) -> Integers:
        """Each row's node at a level. It goes on from the last call, if that was on its way."""
        if self._level > level or self._route != _route(tree, self._level):
            self._level, self._nodes = 0, np.zeros_like(self._nodes)
        for _ in range(self._level, level):
            self._nodes = tree.descend(self.inputs, self._nodes)
        self._level, self._route = level, _route(tree, level)
        return self._nodes


def _route(tree: Trees, level: int) -> bytes:
    splits = (tree.columns, tree.thresholds, tree.missing_right)
    return b"".join(array[0, : 2**level - 1].tobytes() for array in splits)


def _codes(inputs: Inputs, bins: Bins) -> np.typing.NDArray[np.uint8]:
    """By column and row: the bin within that column."""
    columns = bins.by_column()
    if len(columns) != inputs.shape[1] or not all(
        2 <= len(uppers) == size <= 256 for uppers, size in zip(columns, bins.sizes, strict=True)
    ):
        raise FedwardError("the bins do not match its inputs")
    codes = np.empty(inputs.shape[::-1], np.uint8)
    for column, uppers in enumerate(columns):
        values = inputs[:, column].copy()
        codes[column] = np.where(np.isnan(values), 0, uppers[:-1].searchsorted(values))
    return codes
