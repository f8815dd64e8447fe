"""A hospital's side of boosted trees: histograms of its rows' gradients, and predictions."""

import hashlib

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from fedward.arrays import Floats, Integers
from fedward.errors import FedwardError
from fedward.models.cards.trees import GrowthOptions
from fedward.models.model import Model
from fedward.models.trees import UNIT, Bins, Inputs, Layout, Trees, class_shares
from fedward.targets import Target
from fedward_hospital.methods.training_set import TrainingSet

BLOCK_CELLS = 2**18
REMEMBERED = 64

_earlier: dict[tuple[bytes, tuple[int, ...]], tuple[int, str, Floats]] = {}
"""By inputs: the number and digest of the trees last applied to them, and their margins."""


class BinnedRows:
    """The training rows by bin, with the margins that the trees so far give them."""

    def __init__(self, data: TrainingSet, bins: Bins, target: Target, boosted: bool) -> None:
        self.inputs = np.ascontiguousarray(data.inputs)
        self.digest = ""
        """Of the trees that the margins hold."""
        self._bins, self._codes = bins, _codes(self.inputs, bins)
        self.target, self._boosted = target, boosted
        self._indicators = target.indicators(data.labels)
        self._weights = UNIT if data.weights is None else UNIT * data.weights[:, None]
        self._margins = np.zeros(self._indicators.shape)
        self._route, self._level = b"", 0
        self._nodes = np.zeros((0, len(self.inputs)), np.int64)

    def add(self, trees: Trees, digest: str) -> None:
        """Apply more trees. `digest` is that of all trees with these."""
        if len(trees) == len(self._nodes):  # most likely those just grown
            self._margins += trees.values_at(self._descended(trees, trees.depth))
        else:
            self._margins += trees.margins(self.inputs)
        self.digest = digest

    def begin_trees(self, drawn: NDArray[np.bool_], columns: Integers) -> None:
        """Take the gradients for some trees, given each one's rows (a mask) and columns."""
        if self._boosted:
            gradients, hessians = self.target.gradients(self._margins, self._indicators)
        else:  # squared error on the classes, whose gain is that of Gini impurity
            gradients, hessians = self._margins - self._indicators, np.ones_like(self._margins)
        self._derivatives: Floats = np.rint(np.hstack([gradients, hessians]) * self._weights)
        self._drawn, self._layout = drawn, Layout(self._bins, columns)
        chosen = np.ascontiguousarray(self._codes.take(columns, 0).transpose(0, 2, 1))
        self._chosen = chosen.reshape(-1, columns.shape[1])

    def histograms(self, trees: Trees, level: int, nodes: Integers) -> Integers:
        """Sums by node, bin and derivative: each output's gradient, then each one's Hessian.

        A node is asked for as a pair: its tree, and its number in that tree.
        """
        width, count = self._layout.width, nodes.shape[1]
        slots = np.full(trees.columns.shape, -1)
        slots[*nodes] = np.arange(count)
        slots = np.take_along_axis(slots, self._descended(trees, level), 1)
        wanted = np.flatnonzero((slots >= 0) & self._drawn)
        node_starts = width * np.arange(count)[:, None]
        starts = (node_starts + self._layout.starts[nodes[0]]).astype(np.int32)

        sums, columns = np.zeros((count * width, 2 * self.target.margins)), starts.shape[1]
        step = max(BLOCK_CELLS, 8 * len(sums)) // columns + 1
        for start in range(0, len(wanted), step):
            rows = wanted[start : start + step]
            cells = starts.take(slots.take(rows), 0)
            cells += self._chosen.take(rows, 0)
            # Which row is in which cell. The product sums all derivatives in one pass, and is
            # exact, since they are whole numbers.
            ends = np.arange(0, cells.size + 1, columns, dtype=np.int32)
            member = csc_array((np.ones(cells.size), cells.ravel(), ends), (len(sums), len(rows)))
            sums += member @ self._derivatives.take(rows, 0, mode="wrap")
        return sums.astype(np.int64).reshape(count, width, -1)

    def _descended(self, trees: Trees, level: int) -> Integers:
        """Each row's nodes at a level. It goes on from the last call, if that was on its way."""
        if not 0 < self._level <= level or self._route != _route(trees, self._level):
            self._level, self._nodes = 0, np.zeros((len(trees), len(self.inputs)), np.int64)
        for _ in range(self._level, level):
            self._nodes = trees.descend(self.inputs, self._nodes)
        self._level, self._route = level, _route(trees, level)
        return self._nodes


def _route(trees: Trees, level: int) -> bytes:
    splits = (trees.columns, trees.thresholds, trees.missing_right)
    return b"".join(array[:, : 2**level - 1].tobytes() for array in splits)


def _codes(inputs: Inputs, bins: Bins) -> NDArray[np.uint8]:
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


def probabilities(model: Model, inputs: Inputs) -> Floats:
    """By example and class."""
    options = model.info.settings
    assert isinstance(options, GrowthOptions)
    target = model.info.data.target
    trees = Trees.checked(model.tensors, inputs.shape[1], target.margins)
    margins = _margins(trees, np.ascontiguousarray(inputs))
    return target.link(margins) if options.boosted else class_shares(margins)


def _margins(trees: Trees, inputs: Inputs) -> Floats:
    """Each round adds to the trees of the last, so only the new ones need to be applied."""
    key = (hashlib.sha256(inputs.data).digest(), inputs.shape)
    count, digest, before = _earlier.pop(key, (0, "", np.empty(0)))
    if trees[:count].digest() == digest:
        margins = before + trees[count:].margins(inputs)
    else:
        margins = trees.margins(inputs)
    _earlier[key] = (len(trees), trees.digest(), margins)
    if len(_earlier) > REMEMBERED:
        del _earlier[next(iter(_earlier))]
    return margins
