"""A random forest's trees as plain arrays, and the checks that a received one must pass.

They are deep and sparse, so each node names its children. The complete trees of boosting
would need 2 ** depth nodes.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fedward.arrays import Integers, Tensors, check_like, tensor_hash
from fedward.errors import FedwardError
from fedward.models.encoding import Encoding
from fedward.models.model import ModelInfo
from fedward.models.trees import Inputs

LAYER = "trees"
"""The name under which a model holds its forest."""
LEAF = -1
MAX_DEPTH = 64
MAX_LEAVES = 2**16
MAX_BYTES = 128 * 2**20
"""Of all the trees of a run."""


@dataclass(frozen=True)
class Schema:
    """The inputs and classes that all hospitals of a run share."""

    inputs: int
    classes: int
    digest: bytes

    @classmethod
    def of(cls, info: ModelInfo) -> Self:
        """The schema of a model whose encoding has been fitted."""
        encoding, classes = Encoding.of(info), info.data.classes
        names = [encoding.numeric, list(encoding.categories.items()), classes]
        text = json.dumps(names, separators=(",", ":"))
        return cls(encoding.width, len(classes), hashlib.sha256(text.encode()).digest())


@dataclass(frozen=True)
class Forest:
    """One tree after another. A tree's first node is its root, and children follow parents."""

    sizes: NDArray[np.int32]
    """How many nodes each tree has. The next four are by node."""
    columns: NDArray[np.int32]
    """`LEAF` where a node does not split."""
    thresholds: NDArray[np.float32]
    """A greater value goes right."""
    missing_right: NDArray[np.bool_]
    children: NDArray[np.int32]
    """Left and right, counted within the tree. A leaf has `LEAF` for both."""
    shares: NDArray[np.float32]
    """By leaf and class."""
    schema: NDArray[np.uint8]

    @classmethod
    def checked(cls, tensors: Tensors, schema: Schema) -> Self:
        """The forest in tensors that were received, if each of its trees is a possible one."""
        arrays = {name.removeprefix(f"{LAYER}."): array for name, array in tensors.items()}
        trees, nodes = (np.size(arrays.get(name, ())) for name in ("sizes", "columns"))
        if not 0 < trees <= nodes:
            raise FedwardError("it holds no tree")
        leaves = (nodes + trees) // 2
        # Broadcast, they take no memory, whatever sizes were claimed.
        expected: Tensors = {
            "sizes": np.broadcast_to(np.int32(0), trees),
            "columns": np.broadcast_to(np.int32(0), nodes),
            "thresholds": np.broadcast_to(np.float32(0), nodes),
            "missing_right": np.broadcast_to(np.bool_(0), nodes),
            "children": np.broadcast_to(np.int32(0), (nodes, 2)),
            "shares": np.broadcast_to(np.float32(0), (leaves, schema.classes)),
            "schema": np.broadcast_to(np.uint8(0), len(schema.digest)),
        }
        check_like(arrays, expected)
        forest = cls(**arrays)
        if forest.schema.tobytes() != schema.digest:
            raise FedwardError("its trees were grown for other features or classes")
        if forest.sizes.min() < 1 or forest.sizes.sum() != nodes:
            raise FedwardError("the sizes of its trees do not add up")
        if forest.sizes.max() >= 2 * MAX_LEAVES:
            raise FedwardError(f"a tree has more than {MAX_LEAVES:,} leaves")
        if forest.columns.min() < LEAF or forest.columns.max() >= schema.inputs:
            raise FedwardError(f"a tree splits on a column that is not among the {schema.inputs}")
        if forest.shares.min() < 0 or np.abs(forest.shares.sum(1) - 1).max() > 1e-4:
            raise FedwardError("a leaf's shares of the classes do not add up to 1")
        forest._check_shape()
        return forest

    def _check_shape(self) -> None:
        splits = self.columns != LEAF
        starts, sizes = np.repeat(self.roots, self.sizes), np.repeat(self.sizes, self.sizes)
        children = self.children[splits]
        if (self.children[~splits] != LEAF).any() or (children >= sizes[splits, None]).any():
            raise FedwardError("a node has a child that is not in its tree")
        children = children + starts[splits, None]
        if (children <= np.flatnonzero(splits)[:, None]).any():
            raise FedwardError("a node does not come before its children, so there may be a cycle")
        parents = np.bincount(children.ravel(), minlength=len(splits))
        parents[self.roots] += 1
        if (parents != 1).any():
            raise FedwardError("a node has two parents, or none")
        level = self.roots
        for _ in range(MAX_DEPTH + 1):
            level = level[splits[level]]
            if not len(level):
                return
            level = (self.children[level] + starts[level, None]).ravel()
        raise FedwardError(f"a tree is deeper than {MAX_DEPTH}")

    @classmethod
    def joined(cls, parts: Sequence["Forest"]) -> Self:
        """One forest of the trees of all parts, in order."""
        names = [each.name for each in fields(cls) if each.name != "schema"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(**arrays, schema=parts[0].schema)

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator["Forest"]:
        """Each tree, as a forest of one."""
        node = leaf = 0
        for k, size in enumerate(self.sizes.tolist()):
            nodes, leaves = slice(node, node + size), slice(leaf, leaf + (size + 1) // 2)
            yield Forest(
                self.sizes[k : k + 1],
                self.columns[nodes],
                self.thresholds[nodes],
                self.missing_right[nodes],
                self.children[nodes],
                self.shares[leaves],
                self.schema,
            )
            node, leaf = nodes.stop, leaves.stop

    @property
    def roots(self) -> Integers:
        """Where each tree's nodes begin."""
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    def tensors(self) -> Tensors:
        """The arrays, under the names that they have in a model."""
        return {f"{LAYER}.{name}": array for name, array in vars(self).items()}

    def sha256(self) -> str:
        """The hash by which the ledger names these trees."""
        return tensor_hash(self.tensors())

    def leaves(self, inputs: Inputs) -> Iterator[Integers]:
        """For a few trees at a time: by tree and row, the row's leaf as an index into `shares`."""
        splits = self.columns != LEAF
        own, starts = np.arange(len(splits)), np.repeat(self.roots, self.sizes)
        steps = np.where(splits[:, None], self.children + starts[:, None], own[:, None]).ravel()
        leaf_numbers = np.cumsum(~splits) - 1
        # A node reads the copy of the inputs in which a missing value goes its way.
        gaps = np.isnan(inputs)
        columns = np.maximum(self.columns, 0).astype(np.int64)
        if gaps.any():
            columns += inputs.shape[1] * (self.missing_right != 0)
            inputs = np.hstack([np.where(gaps, -np.inf, inputs), np.where(gaps, np.inf, inputs)])
        values, rows = inputs.ravel(), np.arange(len(inputs)) * inputs.shape[1]
        together = max(2**15 // max(len(rows), 1), 1)  # so that a step's arrays stay in the cache
        for roots in np.split(self.roots, range(together, len(self), together)):
            nodes, offsets = np.repeat(roots, len(rows)), np.tile(rows, len(roots))
            found, places = np.empty_like(nodes), np.arange(len(nodes))
            while len(nodes):
                for _ in range(4):  # a leaf leads to itself, which is cheaper than asking each time
                    right = values.take(offsets + columns.take(nodes)) > self.thresholds.take(nodes)
                    nodes = steps.take(2 * nodes + right)
                found[places] = nodes
                going = np.flatnonzero(splits.take(nodes))
                nodes, offsets, places = nodes.take(going), offsets.take(going), places.take(going)
            yield leaf_numbers.take(found).reshape(len(roots), len(rows))
