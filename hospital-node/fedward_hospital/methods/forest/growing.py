"""Growing scikit-learn trees on bootstrap samples, so that they can be published."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeClassifier

from fedward.arrays import Integers
from fedward.models.cards.forest import ForestOptions
from fedward.models.forest import LEAF, Forest, Schema
from fedward.models.trees import BEYOND, Inputs
from fedward_hospital.methods.training_set import TrainingSet

MAX_CUTS = 1024


class Grower:
    """With `min_patients` above 1, no number in a tree is that of fewer patients.

    A leaf then covers so many patients, however many rows each has. And a threshold is the mean
    of so many patients' values: scikit-learn's own lies halfway between just two.
    """

    def __init__(
        self, data: TrainingSet, schema: Schema, options: ForestOptions, min_patients: int
    ) -> None:
        self._schema, self._options, self._min_patients = schema, options, min_patients
        _, firsts, self._patients = np.unique(data.patients, return_index=True, return_inverse=True)
        self._rows_repeat = len(firsts) < len(data.patients)
        self._cuts: NDArray[np.float32] | None = None
        inputs = np.asarray(data.inputs)
        if min_patients > 1:
            inputs, self._cuts = _coarsened(inputs, self._patients, min_patients)
        writable = np.array(inputs, order="F")  # as scikit-learn needs it
        self._data = replace(data, inputs=writable)

    def grow(self, rng: np.random.Generator) -> Forest:
        """One tree, on a bootstrap sample of the rows."""
        data, options, rows = self._data, self._options, len(self._patients)
        assert options.min_leaf
        assert options.column_share
        draws = np.bincount(rng.integers(rows, size=rows), minlength=rows)
        least = self._min_patients
        if least > 1 and len(np.unique(self._patients[draws > 0])) < least:
            draws = np.ones_like(draws)
        fitted = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=options.depth,
            # Growing the best leaf first is slower, so it is for samples that can reach the limit.
            max_leaf_nodes=options.max_leaves if rows > options.max_leaves else None,
            min_samples_leaf=max(options.min_leaf, least),
            max_features=max(round(options.column_share * self._schema.inputs), 1),
            random_state=int(rng.integers(2**32)),
        ).fit(data.inputs, data.labels, draws * (1.0 if data.weights is None else data.weights))
        splits = fitted.tree_.children_left != LEAF
        if least > 1 and self._rows_repeat:
            enough = self._patients_by_node(fitted, np.flatnonzero(draws)) >= least
            splits &= enough[fitted.tree_.children_left] & enough[fitted.tree_.children_right]
        return self._as_arrays(fitted, splits)

    def _patients_by_node(self, fitted: Any, rows: Integers) -> Integers:
        owners = csr_array((np.ones(len(rows)), (self._patients[rows], np.arange(len(rows)))))
        visits = owners @ fitted.decision_path(self._data.inputs[rows])
        return np.bincount(visits.nonzero()[1], minlength=fitted.tree_.node_count)

    def _as_arrays(self, fitted: Any, splits: NDArray[np.bool_]) -> Forest:
        """Level by level, without what lies below a node that may not split."""
        tree = fitted.tree_
        children = np.column_stack([tree.children_left, tree.children_right])
        levels = [np.zeros(1, np.int64)]
        while len(parents := levels[-1][splits[levels[-1]]]):
            levels.append(children[parents].ravel())
        nodes = np.concatenate(levels)
        splits = splits[nodes]
        inner = nodes[splits]
        renumbered = np.full((len(nodes), 2), LEAF, np.int32)
        renumbered[splits] = np.arange(1, len(nodes)).reshape(-1, 2)
        thresholds = np.zeros(len(nodes), np.float32)
        thresholds[splits] = self._thresholds(tree.feature[inner], tree.threshold[inner])
        shares = np.zeros((len(nodes) - len(inner), self._schema.classes), np.float32)
        shares[:, fitted.classes_] = tree.value[nodes[~splits], 0]
        return Forest(
            sizes=np.array([len(nodes)], np.int32),
            columns=np.where(splits, tree.feature[nodes], LEAF).astype(np.int32),
            thresholds=thresholds,
            missing_right=splits & (tree.missing_go_to_left[nodes] == 0),
            children=renumbered,
            shares=shares,
            schema=np.frombuffer(self._schema.digest, np.uint8),
        )

    def _thresholds(self, columns: Integers, fitted: NDArray[np.float64]) -> NDArray[np.float32]:
        """scikit-learn's are doubles, and infinite where they part missing values from the rest."""
        if self._cuts is not None:
            return np.asarray(self._cuts[columns, np.minimum(fitted, MAX_CUTS).astype(np.int64)])
        nearest = np.minimum(fitted, BEYOND).astype(np.float32)
        return np.where(nearest > fitted, np.nextafter(nearest, -BEYOND), nearest)


def _coarsened(
    inputs: Inputs, patients: Integers, least: int
) -> tuple[Inputs, NDArray[np.float32]]:
    """How many of its column's cuts each value exceeds, and those cuts by column."""
    codes = np.full(inputs.shape, np.nan, np.float32, order="F")
    table = np.full((inputs.shape[1], MAX_CUTS + 1), BEYOND)
    for k, column in enumerate(inputs.T):
        present = np.flatnonzero(~np.isnan(column))
        # A patient's first value only, so that a mean of `least` values is of as many patients.
        values = np.sort(column[present[np.unique(patients[present], return_index=True)[1]]])
        groups = min(len(values) // least, MAX_CUTS)
        bounds = np.linspace(0, len(values), groups + 1).astype(np.int64)
        means = np.add.reduceat(values, bounds[:-1], dtype=np.float64) / np.diff(bounds)
        cuts = np.unique(means.astype(np.float32))
        table[k, : len(cuts)] = cuts
        codes[present, k] = np.searchsorted(cuts, column[present])
    return codes, table
