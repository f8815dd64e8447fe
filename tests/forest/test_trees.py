from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from fedward.errors import FedwardError
from fedward.models import forest as arrays
from fedward.models.forest import Forest, Schema
from fedward.models.model import Model
from fedward.models.trees import BEYOND
from fedward_hospital.inference import probabilities
from fedward_hospital.methods.forest import growing
from tests.forest.grown import grow, info, leaves, rows

INFO = info()
SCHEMA = Schema.of(INFO)
FOREST = grow(rows(60), INFO, trees=2)


@pytest.fixture
def fitted(monkeypatch):
    """scikit-learn's own trees, as they are grown."""
    trees = []

    def watched(**settings):
        trees.append(DecisionTreeClassifier(**settings))
        return trees[-1]

    monkeypatch.setattr(growing, "DecisionTreeClassifier", watched)
    return trees


@pytest.mark.parametrize(("classes", "options"), [(2, {}), (3, {"max_leaves": 20})])
def test_the_arrays_predict_what_scikit_learn_does(fitted, classes, options):
    model, data = info(classes, **options), rows(classes=classes)
    forest = grow(data, model)
    inputs = np.vstack([data.inputs, rows(seed=1).inputs])
    inputs[-50:, 0] = np.nan  # in a column that had no gap in training
    expected = np.mean([tree.predict_proba(inputs) for tree in fitted], axis=0)
    assert probabilities(Model(model, forest.tensors()), inputs) == pytest.approx(
        expected, abs=1e-6
    )


def test_classes_stay_aligned_at_a_hospital_that_lacks_one():
    model, data = info(3), rows()
    forest = grow(replace(data, labels=2 * data.labels), model)
    assert (forest.shares.sum(0) > 0).tolist() == [True, False, True]
    stump = grow(replace(data, labels=0 * data.labels + 1), model, trees=1)
    assert probabilities(Model(model, stump.tensors()), data.inputs[:1]).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize("patients", [5, 7, 40, 300])
def test_under_a_policy_each_leaf_covers_enough_patients(patients):
    owners = np.sort(np.arange(300) % patients)
    data = rows(patients=owners)
    # Rows of one patient are alike, so a tree would gladly give a patient a leaf.
    data.inputs[:, 1] = owners
    data.inputs[:, 2] = np.nan
    data = replace(data, labels=owners % 2)
    forest = grow(data, INFO, trees=10, min_patients=5)
    Forest.checked(forest.tensors(), SCHEMA)
    found = leaves(forest, data.inputs)
    covered = [{*owners[(found == leaf).any(0)]} for leaf in range(len(forest.shares))]
    assert min(map(len, covered)) >= 5
    assert patients < 40 or len(forest.shares) > 20


def test_under_a_policy_a_threshold_is_a_mean_of_enough_patients():
    data = rows()
    forest = grow(data, INFO, trees=20, min_patients=5)
    thresholds = forest.thresholds[(forest.columns == 0) & (forest.thresholds < BEYOND)]
    means = np.sort(data.inputs[:, 0]).astype(float).reshape(-1, 5).mean(1).astype(np.float32)
    assert len(thresholds) > 20
    assert np.isin(thresholds, means).all()
    new = rows(seed=1)
    predicted = probabilities(Model(INFO, forest.tensors()), new.inputs).argmax(1)
    assert np.mean(predicted == new.labels) > 0.82


def with_value(name, place, value):
    array = getattr(FOREST, name).copy()
    array[place] = value
    return replace(FOREST, **{name: array}).tensors()


def comb(depth):
    """Each split has a leaf on its left."""
    nodes = np.arange(2 * depth + 1)
    splits = (nodes % 2 == 0) & (nodes < 2 * depth)
    return Forest(
        np.array([len(nodes)], np.int32),
        np.where(splits, 0, -1).astype(np.int32),
        nodes.astype(np.float32),
        np.zeros(len(nodes), bool),
        np.where(splits[:, None], nodes[:, None] + [1, 2], -1).astype(np.int32),
        np.full((depth + 1, 2), 0.5, np.float32),
        FOREST.schema,
    ).tensors()


LAST_SPLIT = np.flatnonzero(FOREST.columns >= 0)[-1]
MALFORMED = {
    "not among the 4": with_value("columns", 0, 4),
    "not among": with_value("columns", 0, -2),
    "not in its tree": with_value("children", (0, 1), FOREST.sizes[0]),
    "may be a cycle": with_value("children", (LAST_SPLIT, 0), 0),
    "a cycle": with_value("children", (0, 0), -5),
    "two parents": with_value("children", (0, 1), 1),
    "NaN": with_value("thresholds", 0, np.nan),
    "do not add up to 1": with_value("shares", 0, [1e6, 0]),
    "shares of the classes": with_value("shares", 0, [2, -1]),
    "sizes": with_value("sizes", 0, 2**31 - 1),
    "other features or classes": grow(
        rows(60), INFO.changed(preparation={"numeric": [*"dcba"]})
    ).tensors(),
    "instead of float32": grow(rows(60, classes=3), info(3)).tensors(),
    "instead of int32": replace(FOREST, children=FOREST.children.astype(float)).tensors(),
    "unexpected": FOREST.tensors() | {"code": np.zeros(1)},
    "no tree": {},
    "deeper than 64": comb(arrays.MAX_DEPTH + 1),
    "more than 65,536 leaves": comb(arrays.MAX_LEAVES),
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_a_malformed_tree_is_refused(fault):
    with pytest.raises(FedwardError, match=fault):
        Forest.checked(MALFORMED[fault], SCHEMA)


def test_the_deepest_tree_is_walked_to_its_end():
    forest = Forest.checked(comb(arrays.MAX_DEPTH), SCHEMA)
    inputs = np.array([[-1] * 4, [3] * 4, [999] * 4], np.float32)
    assert leaves(forest, inputs).tolist() == [[0, 2, arrays.MAX_DEPTH]]


@given(st.sampled_from(["sizes", "columns", "children"]), st.integers(0, 99), st.integers(-3, 30))
def test_whatever_passes_the_checks_can_be_applied(name, place, value):
    shape = getattr(FOREST, name).shape
    tensors = with_value(name, np.unravel_index(place % np.prod(shape), shape), value)
    try:
        found = probabilities(Model(INFO, tensors), rows(20).inputs)
    except FedwardError:
        assert tensors[f"trees.{name}"].tolist() != getattr(FOREST, name).tolist()
    else:
        assert found.sum(1) == pytest.approx(1)
