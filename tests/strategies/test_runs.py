"""Strategies in a running federation."""

from functools import cache

import numpy as np
import pytest

from fedward.models.model import Model
from fedward.models.strategies import STRATEGIES

QUICK = {"max_steps": 3}
SMALL_CNN = {
    "name": "thesis-cnn",
    "channels": [2, 2],
    "hidden": 4,
    "max_steps": 2,
    "batch_size": 16,
}
FULL_BATCH = {
    "optimizer": "sgd",
    "momentum": 0,
    "learning_rate": 0.1,
    "learning_rate_decay": 1,
    "batch_size": 10**6,
    "feature_noise": 0,
    "feature_dropout": 0,
    "oversample": 0,
}


def tensors(federation, run, round="last"):
    return Model.from_bytes(federation.client.download(run.id, round)).tensors


def distance(a, b):
    return np.sqrt(sum(((a[name] - b[name]) ** 2).sum() for name in a))


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in ("fedadam", "scaffold") else pytest.mark.slow)
        for name in STRATEGIES
    ],
)
def test_a_run_resumed_after_every_round_gives_the_same_models(federation, name):
    settings = {
        "model": SMALL_CNN,
        "strategy": {"name": name, "fraction": 0.6},
        "personal": ["norm2"],
        "frozen": ["conv1"],
    }
    _, straight = federation.train(rounds=3, **settings)
    run, _ = federation.train(rounds=1, **settings)
    for _ in range(2):
        federation.client.wait(federation.client.add_rounds(run.id).id)

    def facts(rounds):
        return [(each.model_sha256, each.parts, each.metrics, each.trained_at) for each in rounds]

    assert facts(federation.client.rounds(run.id)) == facts(straight)
    assert len({each.model_sha256 for each in straight}) == 3
    assert [len(each.trained_at) for each in straight] == [3, 3, 3]


def test_fedavg_of_one_full_batch_step_is_gradient_descent_on_the_pooled_data(federation):
    together, _ = federation.train(rounds=3, model=FULL_BATCH)
    pooled, _ = federation.train(rounds=3, model=FULL_BATCH, train_at=["reference"])
    ours = tensors(federation, together)
    assert distance(ours, tensors(federation, pooled)) < 1e-5
    assert distance(ours, tensors(federation, pooled, 2)) > 1e-2


def test_scaffold_removes_most_of_the_drift_of_local_steps(federation):
    def after(**settings):
        model = FULL_BATCH | {"epochs": 5, "learning_rate": 0.01}
        return tensors(federation, federation.train(rounds=6, model=model, **settings)[0])

    pooled = after(train_at=["reference"])
    assert distance(after(strategy="scaffold"), pooled) < distance(after(), pooled) / 2


def test_fedprox_adds_mu_times_the_distance_to_each_gradient(federation):
    """Of two steps, the first is unpulled and the second gains -rate * mu * the first."""

    def after(epochs, strategy="fedavg", rate=0.1):
        model = FULL_BATCH | {"epochs": epochs, "learning_rate": rate}
        run, _ = federation.train(rounds=1, model=model, strategy=strategy)
        return tensors(federation, run)["head.weight"]

    first_step = after(1) - after(1, rate=1e-30)
    pull = after(2, {"name": "fedprox", "proximal_mu": 2}) - after(2)
    np.testing.assert_allclose(pull, -0.1 * 2 * first_step, atol=1e-6)
    assert np.abs(pull).max() > 1e-3


def test_an_update_of_nan_is_rejected_by_name(federation):
    bad = {"model": QUICK, "rounds": 1, "conditions": {"hospital-2": {"poison": "nan"}}}
    assert "hospital-2" in federation.failure(**bad)
    _, (only,) = federation.train(min_hospitals=4, **bad)
    assert list(only.absent) == ["hospital-2"]


@pytest.fixture(scope="module")
def f1(federation):
    @cache
    def f1(strategy, poison=None):
        conditions = {"hospital-1": {"poison": poison}} if poison else {}
        return federation.train(strategy=strategy, conditions=conditions)[0].metrics["f1"]

    return f1


@pytest.mark.full
@pytest.mark.parametrize("name", list(STRATEGIES)[1:])
def test_with_its_defaults_each_strategy_ends_near_fedavg(f1, name):
    assert f1(name) > f1("fedavg") - 0.05


@pytest.mark.slow
@pytest.mark.parametrize("poison", ["noise", pytest.param("reverse", marks=pytest.mark.full)])
def test_one_poisoner_ruins_fedavg_and_no_robust_strategy(f1, poison):
    for other in (f1("fedavg"), *(f1(each, poison) for each in ("median", "trimmed-mean", "krum"))):
        assert f1("fedavg", poison) < other - 0.3


LOSES_MORE = pytest.mark.xfail(reason="it loses 0.12 of F1 here, and the goal is under 0.1")


@pytest.mark.full
@pytest.mark.parametrize(
    ("strategy", "poison"),
    [
        ("median", "noise"),
        pytest.param("median", "reverse", marks=LOSES_MORE),
        ("trimmed-mean", "noise"),
        pytest.param("trimmed-mean", "reverse", marks=LOSES_MORE),
        ("krum", "noise"),
        ("krum", "reverse"),
    ],
)
def test_robust_strategies_withstand_one_poisoner(f1, strategy, poison):
    assert f1(strategy, poison) > f1("fedavg") - 0.1


@pytest.mark.slow
def test_batch_normalisation_survives_thirty_rounds_of_fedadam(federation):
    run, _ = federation.train(rounds=30, model=SMALL_CNN, strategy="fedadam")
    last = tensors(federation, run)
    counter = last["norm1.num_batches_tracked"]
    assert (counter.shape, counter.dtype, counter) == ((), np.int64, 60)
    assert min(last["norm1.running_var"].min(), last["norm2.running_var"].min()) > 0
    assert np.isfinite(run.metrics["loss"])
