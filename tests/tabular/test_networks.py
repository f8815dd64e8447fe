"""Logistic regression, the MLP and the SVC, against scikit-learn on the pooled rows."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

from fedward.models.strategies import STRATEGIES
from fedward_hospital.methods.neural.networks.tabular import RandomFourierFeatures
from tests.tabular import tables
from tests.tabular.tables import work_of


def pooled_auroc(work, estimator):
    estimator.fit(work.inputs("train"), work.labels("train"))
    return roc_auc_score(work.labels("test"), estimator.decision_function(work.inputs("test")))


def test_logistic_regression_is_as_good_as_scikit_learns(federation, admissions):
    run, _ = federation.train(admissions, model="logistic")
    theirs = pooled_auroc(work_of(federation, run), LogisticRegression())
    assert run.metrics["auroc"] == pytest.approx(theirs, abs=0.005)


@pytest.mark.real_data
@pytest.mark.full
def test_logistic_regression_is_as_good_as_scikit_learns_on_real_stays(federation, real_data):
    source = {"kind": "challenge-2012", "path": real_data / "challenge-2012"}
    partition = {"kind": "column", "column": "ICUType"}
    name = federation.load({"name": "icus", "source": source, "partition": partition}, 4)
    run, _ = federation.train(name, model="logistic", fold={"index": 0})
    work = work_of(federation, run)
    same_penalty = 1 / (work.model.options["weight_decay"] * len(work.rows("train")))
    theirs = pooled_auroc(work, LogisticRegression(C=same_penalty, max_iter=1000))
    assert run.metrics["auroc"] == pytest.approx(theirs, abs=0.005)


def test_the_linear_svc_is_as_good_as_scikit_learns(federation, admissions):
    run, _ = federation.train(admissions, model={"name": "svc", "kernel": "linear"}, rounds=8)
    theirs = pooled_auroc(work_of(federation, run), LinearSVC())
    assert run.metrics["auroc"] == pytest.approx(theirs, abs=0.01)


def test_random_features_approximate_the_rbf_kernel():
    rows = torch.from_numpy(np.random.default_rng(0).normal(size=(20, 6))).float()
    features = RandomFourierFeatures(6, pairs=4000, gamma=0.1)(rows).numpy()
    assert features @ features.T == pytest.approx(rbf_kernel(rows.numpy(), gamma=0.1), abs=0.04)


def test_the_rbf_svc_and_the_mlp_learn_rings_that_no_line_separates(federation, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 2)), columns=["x", "y"])
    frame["died"] = pd.qcut(np.hypot(frame.x, frame.y), 3, labels=False)
    name = tables.load(federation, tmp_path, "rings", frame, partition="iid")
    for model in ({"name": "svc", "components": 128}, "mlp"):
        assert federation.train(name, model=model, rounds=5)[0].metrics["accuracy"] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("model", ["logistic", "mlp", "svc"])
def test_every_network_learns_under_every_strategy(federation, admissions, model, strategy):
    run, _ = federation.train(admissions, model=model, strategy=strategy, rounds=6)
    assert run.metrics["auroc"] > pooled_auroc(work_of(federation, run), LinearSVC()) - 0.03
