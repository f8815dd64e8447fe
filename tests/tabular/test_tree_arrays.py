"""Trees, bins and histograms by themselves, and the checks on those that are received."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from fedward.dataset import Description
from fedward.errors import FedwardError
from fedward.models.model import Model, ModelInfo
from fedward.models.trees import UNIT, Bins, Layout, Trees
from fedward.targets.classes import Classes
from fedward_aggregator.methods.boosting import bin_edges, checked_histograms
from fedward_aggregator.methods.tree_builder import Rules, grow
from fedward_hospital.inference import probabilities
from fedward_hospital.methods.boosting import BinnedRows
from fedward_hospital.methods.training_set import TrainingSet


def random_trees(rng, count, depth):
    trees = Trees.blank(count, depth, 3)
    trees.columns[:] = rng.integers(0, 4, trees.columns.shape)
    trees.thresholds[:] = rng.integers(-2, 3, trees.columns.shape)
    trees.missing_right[:] = rng.random(trees.columns.shape) < 0.5
    trees.leaves[:] = rng.integers(-9, 9, trees.leaves.shape)
    return trees


def walked(trees, row):
    total = 0
    for columns, thresholds, missing_right, leaves in zip(*vars(trees).values(), strict=True):
        node = 0
        while node < len(columns):
            value = row[columns[node]]
            right = missing_right[node] if np.isnan(value) else value > thresholds[node]
            node = 2 * node + 1 + int(right)
        total += leaves[node - len(columns)]
    return total


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 4))
def test_margins_are_those_of_walking_each_tree_even_when_deepened(seed, count, depth):
    rng = np.random.default_rng(seed)
    trees = random_trees(rng, count, depth)
    inputs = rng.choice(np.array([-2, -1, 0, 0.5, 2, np.nan], np.float32), (5, 4))
    expected = [walked(trees, row) for row in inputs]
    assert np.array_equal(trees.margins(inputs), expected)
    assert np.array_equal(trees.deepened(5).margins(np.asfortranarray(inputs)), expected)


def test_a_prediction_does_not_depend_on_those_before_it():
    rng = np.random.default_rng(0)
    trees, others = random_trees(rng, 6, 2), random_trees(rng, 6, 2)
    inputs = rng.normal(size=(5, 4)).astype(np.float32)
    data = Description(kind="table", classes=list("abc"))
    info = ModelInfo(name="boosting", options={}, data=data)
    for each in (trees[:2], trees[:5], trees, trees[:3], others, others.deepened(3)):
        expected = softmax([walked(each, row) for row in inputs], axis=1)
        assert probabilities(Model(info, vars(each)), inputs) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda t: {},
        lambda t: t | {"columns": t["columns"] + 4},
        lambda t: t | {"columns": t["columns"] - 4},
        lambda t: t | {"leaves": t["leaves"] * np.nan},
        lambda t: t | {"leaves": t["leaves"][:, :3]},
        lambda t: t | {"leaves": t["leaves"][..., :1]},
        lambda t: t | {"leaves": np.zeros((10**9, 4096, 0), np.float32)},
        lambda t: t | {"thresholds": t["thresholds"].astype(np.float64)},
        lambda t: t | {"more": t["columns"]},
    ],
)
def test_impossible_trees_are_refused(spoil):
    tensors = vars(random_trees(np.random.default_rng(0), 2, 2))
    Trees.checked(tensors, inputs=4, margins=3)
    with pytest.raises(FedwardError):
        Trees.checked(spoil(tensors), inputs=4, margins=3)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda sums: sums.astype(float), "not integers"),
        (lambda sums: sums[:, 1:], "not integers"),
        (lambda sums: sums << 60, "impossibly large"),
        (lambda sums: -sums, "one set of rows"),
        (lambda sums: sums.cumsum(1), "one set of rows"),
    ],
)
def test_impossible_histograms_are_refused(spoil, reason):
    starts, sums = np.array([[0, 3]]), np.ones((1, 6, 2), np.int64)
    checked_histograms(sums, starts, sums.shape)
    with pytest.raises(FedwardError, match=reason):
        checked_histograms(spoil(sums), starts, sums.shape)


def edges_of(values, bins=32):
    levels = np.arange(1, 2 * bins) / (2 * bins)
    return bin_edges(np.quantile(values, levels, method="lower").astype(np.float32), bins)


def test_bins_hold_equal_shares():
    values = np.random.default_rng(0).lognormal(size=6400)
    assert np.bincount(edges_of(values).searchsorted(values)) == pytest.approx([200] * 32, abs=2)


@pytest.mark.parametrize("rare", [0, 2])
def test_a_rare_value_is_told_from_a_common_one(rare):
    edges = edges_of(np.array([1] * 999 + [rare]))
    assert edges.searchsorted(rare) != edges.searchsorted(1)


def stump(values, labels):
    inputs, labels = np.array(values, np.float32)[:, None], np.array(labels)
    bins, everything = Bins.of([np.array([1, 2], np.float32)]), np.arange(len(labels))
    rows = BinnedRows(
        TrainingSet(inputs, labels, everything, None), bins, Classes(("a", "b")), boosted=False
    )
    rows.begin_trees(np.ones((1, len(labels)), bool), np.array([[0]]))
    return grow(rows.histograms, Layout(bins, np.array([[0]])), 1, Rules(1, 1, 0, 0, 1))


def test_trees_side_by_side_are_those_grown_one_by_one_on_the_same_gradients():
    rng = np.random.default_rng(0)
    inputs = rng.choice(np.array([*range(9), np.nan], np.float32), (300, 5))
    data = TrainingSet(inputs, rng.integers(0, 3, 300), np.arange(300), None)
    bins = Bins.of([np.arange(size, dtype=np.float32) for size in (8, 1, 5, 2, 7)])
    drawn, columns = rng.random((3, 300)) < 0.7, np.array([[0, 4], [1, 3], [1, 2]])

    def grown(which):
        rows = BinnedRows(data, bins, Classes(("a", "b", "c")), boosted=True)
        rows.begin_trees(drawn[which], columns[which])
        return grow(rows.histograms, Layout(bins, columns[which]), 3, Rules(3, 5, 1, 0.5, 0.1))

    one_by_one = Trees.joined([grown([number]) for number in range(3)])
    assert grown([0, 1, 2]).digest() == one_by_one.digest()
    assert all(len(np.unique(leaves, axis=0)) > 2 for leaves in one_by_one.leaves)


@pytest.mark.parametrize(
    ("values", "labels", "of_missing"),
    [
        ([1, 1, 3, np.nan], [0, 0, 1, 1], 1),
        ([1, 3, 3, np.nan], [0, 1, 1, 0], 0),
        ([1, 2, 3, np.nan], [0, 0, 0, 1], 1),
        ([1, 3, 3], [0, 1, 1], 1),
        ([1, 1, 3], [0, 0, 1], 0),
    ],
)
def test_a_missing_value_goes_where_such_rows_belong_or_else_with_most(values, labels, of_missing):
    inputs = np.array([*values, np.nan], np.float32)[:, None]
    predicted = stump(values, labels).margins(inputs).ravel()
    assert predicted == pytest.approx([*labels, of_missing], abs=2 / UNIT)
