"""Trees as arrays, and the bins that they are grown on.

A tree is stored complete, level by level: node n has the children 2n + 1 and 2n + 2. A node that
does not split sends every row left, so that all rows take the same number of steps.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Floats, Integers, Tensors, check_like
from fedward.errors import FedwardError

MAX_DEPTH = 12
UNIT = 2**20
"""Gradients and leaves are whole multiples of 1 / UNIT. Their sums are then exact in any order,
which makes the model the same however the rows are spread over hospitals."""
BEYOND = np.finfo(np.float32).max
"""A threshold that no input exceeds."""

Inputs = NDArray[np.float32]


@dataclass(frozen=True)
class Trees:
    """Equally deep trees, whose leaves add up."""

    columns: NDArray[np.int32]
    """By tree and node, like the next two."""
    thresholds: NDArray[np.float32]
    """A greater value goes right."""
    missing_right: NDArray[np.bool_]
    leaves: NDArray[np.float32]
    """By tree, leaf and output."""

    @classmethod
    def blank(cls, count: int, depth: int, outputs: int) -> Self:
        """Trees that do not split, and add nothing."""
        shape = (count, 2**depth - 1)
        return cls(
            np.zeros(shape, np.int32),
            np.full(shape, BEYOND),
            np.zeros(shape, np.bool_),
            np.zeros((count, 2**depth, outputs), np.float32),
        )

    @classmethod
    def checked(cls, tensors: Tensors, inputs: int, margins: int) -> Self:
        """The trees in tensors that were received, if they are possible ones."""
        shape = np.shape(tensors.get("leaves", ()))
        if len(shape) != 3 or 0 in shape or not 2 <= shape[1] <= 2**MAX_DEPTH:
            raise FedwardError(f"its tensors are not trees of depth 1 to {MAX_DEPTH}")
        depth = shape[1].bit_length() - 1
        check_like(tensors, vars(cls.blank(shape[0], depth, margins)))
        if not 0 <= tensors["columns"].min() <= tensors["columns"].max() < inputs:
            raise FedwardError(f"its trees split on a column that is not among the {inputs} inputs")
        return cls(**tensors)

    @classmethod
    def joined(cls, parts: Sequence["Trees"]) -> Self:
        """The trees of all parts in order, at the depth of the deepest."""
        depth = max(part.depth for part in parts)
        arrays = zip(*(vars(part.deepened(depth)).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.leaves)

    def __getitem__(self, trees: slice) -> "Trees":
        return Trees(*(array[trees] for array in vars(self).values()))

    @property
    def depth(self) -> int:
        """The number of splits on the way to each leaf."""
        return int(self.columns.shape[1]).bit_length()

    def deepened(self, depth: int) -> "Trees":
        """The same trees, with more levels that do not split."""
        if depth == self.depth:
            return self
        deeper = Trees.blank(len(self), depth, self.leaves.shape[2])
        for name in ("columns", "thresholds", "missing_right"):
            getattr(deeper, name)[:, : self.columns.shape[1]] = getattr(self, name)
        deeper.leaves[:, :: 2 ** (depth - self.depth)] = self.leaves
        return deeper

    def digest(self, before: str = "") -> str:
        """Names these trees together with those before them."""
        parts = (array.tobytes() for array in vars(self).values())
        return hashlib.sha256(b"".join([before.encode(), *parts])).hexdigest()

    def descend(self, inputs: Inputs, nodes: Integers) -> Integers:
        """Move each row a level down each tree. `nodes` is by tree and row."""
        flat = nodes + self.columns.shape[1] * np.arange(len(self))[:, None]
        values = inputs.take(self.columns.take(flat) + np.arange(0, inputs.size, inputs.shape[1]))
        right = values > self.thresholds.take(flat)
        right |= np.isnan(values) & self.missing_right.take(flat)
        return np.asarray(2 * nodes + 1 + right)

    def values_at(self, nodes: Integers) -> Floats:
        """By row and output: the sum of the leaves at which the rows have arrived."""
        _, leaves, outputs = self.leaves.shape
        flat = nodes + (leaves * np.arange(len(self))[:, None] - leaves + 1)
        values: Floats = self.leaves.reshape(-1, outputs).take(flat, 0).sum(0, np.float64)
        return values

    def margins(self, inputs: Inputs) -> Floats:
        """By row and output: the sum over the trees."""
        margins = np.zeros((len(inputs), self.leaves.shape[2]))
        rows, trees = 1024, 32  # a block of this size stays near the processor
        for start in range(0, len(inputs), rows):
            block = np.ascontiguousarray(inputs[start : start + rows])
            for first in range(0, len(self), trees):
                some = self[first : first + trees]
                nodes = np.zeros((len(some), len(block)), np.int64)
                for _ in range(self.depth):
                    nodes = some.descend(block, nodes)
                margins[start : start + rows] += some.values_at(nodes)
        return margins


def class_shares(leaves: Floats) -> Floats:
    """Probabilities by example and class, from a single tree, whose leaves are classes' shares."""
    if leaves.shape[1] == 1:
        second = leaves.clip(0, 1)
        return np.hstack([1 - second, second])
    shares = leaves.clip(1 / UNIT)
    return np.asarray(shares / shares.sum(1, keepdims=True))


@dataclass(frozen=True)
class Bins:
    """The bins of all columns in one row. A column's first bin is for missing values."""

    uppers: NDArray[np.float32]
    """The greatest value of each bin: from `-BEYOND` to `BEYOND` in each column."""
    sizes: Integers
    """How many bins each column has."""

    @classmethod
    def of(cls, edges: Sequence[NDArray[np.float32]]) -> Self:
        """From the inner edges of each column's bins."""
        uppers = [np.concatenate([[-BEYOND], each, [BEYOND]], dtype=np.float32) for each in edges]
        return cls(np.concatenate(uppers), np.array([len(each) for each in uppers], np.int64))

    @cached_property
    def starts(self) -> Integers:
        """Where each column's bins begin."""
        return np.cumsum(self.sizes) - self.sizes

    def tensors(self) -> Tensors:
        """The arrays that `Bins(**tensors)` takes."""
        return {"uppers": self.uppers, "sizes": self.sizes}

    def by_column(self) -> list[NDArray[np.float32]]:
        """The `uppers` of each column."""
        return np.split(self.uppers, self.starts[1:])


class Layout:
    """Where the bins of the columns that each tree may split on stand in its histograms.

    Trees that grow side by side have equally many columns. Empty bins pad their last one, so that
    all histograms are equally wide.
    """

    def __init__(self, bins: Bins, columns: Integers) -> None:
        self.bins = bins
        self.columns = columns
        """By tree and place, like the next two."""
        self.sizes = bins.sizes[columns]
        self.starts = self.sizes.cumsum(1) - self.sizes
        self.width = int(self.sizes.sum(1).max())
        self.sizes[:, -1] = self.width - self.starts[:, -1]
