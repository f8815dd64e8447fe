"""The decision tree and boosting, in a running federation."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from fedward.dataset import REFERENCE
from fedward.errors import FedwardError
from tests.forgetful import forgetting
from tests.tabular.tables import POOLED, model_of, on_training_rows

FEW = {"name": "boosting", "trees_per_round": 3, "learning_rate": 0.3, "parallel_trees": 2}
ALL_OF_IT = {"row_share": 1, "column_share": 1, "min_gain": 0, "parallel_trees": 1}


def hashes(rounds):
    return [each.model_sha256 for each in rounds]


@pytest.mark.parametrize(
    ("dataset", "settings"),
    [
        ("admissions", {"model": "tree"}),
        ("admissions", {"model": FEW}),
        ("three_classes", {"model": FEW}),
        (
            "admissions",
            {
                "model": FEW | {"class_weighting": 0.5},
                "mitigation": {"reweigh": "sex"},
                "prepare": {"undersample": 2, "missing": "drop", "bins": {"age": [65]}},
            },
        ),
    ],
)
def test_five_hospitals_grow_the_trees_of_one_that_holds_all_rows(
    federation, request, dataset, settings
):
    dataset = request.getfixturevalue(dataset)
    _, federated = federation.train(dataset, rounds=2, **settings)
    _, pooled = federation.train(dataset, rounds=2, **settings, **POOLED)
    assert len(federated[-1].trained_at) == 5
    assert hashes(federated) == hashes(pooled)
    assert federated[-1].confusion == pooled[-1].confusion
    assert (federated[-1].metrics["auroc"] or federated[-1].metrics["accuracy"]) > 0.65


@pytest.mark.parametrize("dataset", ["two_classes", "three_classes"])
def test_the_tree_is_scikit_learns(federation, request, dataset):
    model = {"name": "tree", "depth": 4, "min_leaf": 20, "l2": 0}
    run, _ = federation.train(request.getfixturevalue(dataset), model=model)
    inputs, labels, predicted = on_training_rows(federation, run)
    theirs = DecisionTreeClassifier(max_depth=4, min_samples_leaf=20).fit(inputs, labels)
    assert theirs.get_n_leaves() > 8
    assert predicted == pytest.approx(theirs.predict_proba(inputs), abs=1e-5)


@pytest.mark.parametrize("class_weighting", [0, 1])
@pytest.mark.xgboost
def test_boosting_is_xgboosts(federation, two_classes, class_weighting):
    import xgboost  # a development dependency on Linux only

    model = FEW | ALL_OF_IT | {"depth": 3, "min_leaf": 0, "class_weighting": class_weighting}
    run, _ = federation.train(two_classes, model=model, rounds=3)
    inputs, labels, predicted = on_training_rows(federation, run)
    weights = (len(labels) / 2 / np.bincount(labels))[labels] ** class_weighting
    prior = (weights @ labels + 0.5) / (weights.sum() + 1)
    theirs = xgboost.XGBClassifier(
        n_estimators=9,
        learning_rate=0.3,
        max_depth=3,
        reg_lambda=5,
        min_child_weight=0,
        base_score=prior,
        n_jobs=1,
    ).fit(inputs, labels, sample_weight=weights)
    assert predicted == pytest.approx(theirs.predict_proba(inputs), abs=1e-4)


def test_hospitals_that_forget_all_between_messages_grow_the_same_trees(federation, admissions):
    model = FEW | {"trees_per_round": 2, "depth": 2}
    settings = {"model": model, "rounds": 2, "train_at": ["hospital-3", "hospital-4"]}
    settings["prepare"] = {"missing": "knn", "undersample": 2, "smote": 1}
    with forgetting():
        _, forgetful = federation.train(admissions, **settings)
    _, mindful = federation.train(admissions, **settings)
    assert hashes(forgetful) == hashes(mindful)
    assert (forgetful[1].exchanges, mindful[1].exchanges) == (5, 3)


def test_rounds_added_later_go_on_from_the_checkpoint(federation, admissions):
    _, straight = federation.train(admissions, model=FEW, rounds=2)
    run, _ = federation.train(admissions, model=FEW, rounds=1)
    federation.client.wait(federation.client.add_rounds(run.id, 1).id)
    assert hashes(federation.client.rounds(run.id)) == hashes(straight)
    assert [each.details["trees"] for each in straight] == [3, 6]


def test_a_hospital_that_missed_a_round_catches_up(federation, admissions):
    conditions = {"hospital-1": {"dropout": 0.5}}
    model = FEW | {"trees_per_round": 1}
    _, rounds = federation.train(
        admissions, model=model, rounds=6, min_hospitals=4, conditions=conditions
    )
    assert "01" in "".join(str(int("hospital-1" in each.trained_at)) for each in rounds)
    assert rounds[-1].metrics["auroc"] > 0.75


def test_fine_tuning_at_one_hospital_adds_trees(federation, admissions):
    first, _ = federation.train(admissions, model=FEW | {"depth": 2}, rounds=1)
    tuning = {"start_from": {"run": first.id}, "train_at": ["hospital-2"], "rounds": 1}
    second, rounds = federation.train(admissions, model={"depth": 3}, **tuning)
    before, after = model_of(federation, first), model_of(federation, second)
    assert rounds[0].details["trees"] == 6
    assert after.info.preparation == before.info.preparation
    assert np.array_equal(after.tensors["leaves"][:4, ::2], before.tensors["leaves"])


def test_a_grown_tree_cannot_be_trained_further(federation, admissions):
    run, _ = federation.train(admissions, model="tree")
    assert "complete once it is grown" in federation.failure(admissions, start_from={"run": run.id})


def test_flipped_labels_reach_the_trees(federation, admissions):
    conditions = {"all": {"flip_labels": 1}}
    _, rounds = federation.train(admissions, model="tree", conditions=conditions)
    assert rounds[0].metrics["auroc"] < 0.3


@pytest.mark.parametrize("model", ["tree", "boosting"])
def test_trees_refuse_a_strategy_with_the_reason(federation, admissions, model):
    with pytest.raises(FedwardError, match="trees, which are not averaged"):
        federation.client.start(admissions, model=model, strategy="fedadam")


def test_trees_take_beats(federation):
    _, rounds = federation.train(model=FEW, rounds=1, train_at=[REFERENCE])
    assert rounds[0].metrics["auroc"] > 0.9


def test_a_hospital_grows_and_applies_trees_without_torch():
    modules = (
        "tasks.preparation",
        "tasks.boosting",
        "tasks.evaluation",
        "methods.boosting",
    )
    imports = ", ".join(f"fedward_hospital.{name}" for name in modules)
    code = f"import sys, {imports}; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
