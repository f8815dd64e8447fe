import json
from dataclasses import replace
from itertools import pairwise
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.optimize import brentq
from scipy.stats import kstest, norm
from torch import nn
from typer.testing import CliRunner

from fedward.errors import FedwardError
from fedward.models.cards.options import NeuralOptions
from fedward.protocol.messages import encode
from fedward.protocol.tasks import CLASS_TOTALS, TRAIN
from fedward.spec.run import Privacy, RunSpec
from fedward_cli.main import app
from fedward_hospital.methods.neural import private_fit
from fedward_hospital.methods.training_set import TrainingSet
from fedward_hospital.release import budget
from fedward_hospital.release.budget import statement
from tests.fixtures import SMALL_ECG
from tests.privacy.sites import LOGISTIC, Asker, model_of

PRIVATE = LOGISTIC | {"privacy": {"epsilon": 3, "steps": 5}}


def cohort(examples, seed=0):
    """Each patient has as many examples as `examples` says."""
    rng, patients = np.random.default_rng(seed), np.repeat(np.arange(len(examples)), examples)
    patients = rng.permutation(patients)
    inputs = rng.normal(0, 3, (len(patients), 6)).astype(np.float32)
    return TrainingSet(inputs, rng.integers(0, 2, len(patients)), patients, None)


def step(data, network=None, noise=0.0, frozen=(), **privacy):
    """How one step of plain SGD at rate 1 moves a linear model that starts at zero."""
    network = network or nn.Linear(6, 1)
    for parameter in network.parameters():
        nn.init.zeros_(parameter)
    spec = RunSpec(
        privacy={"epsilon": 1, "steps": 1, "sample_rate": 1, "clip": 1} | privacy, frozen=frozen
    )
    work = SimpleNamespace(
        model=SimpleNamespace(settings=NeuralOptions(optimizer="sgd", learning_rate=1, momentum=0)),
        job=SimpleNamespace(spec=spec, round=1),
        check_cancelled=Event().is_set,
    )
    private_fit.fit_privately(network, data, noise, 0, work)
    return -torch.cat([each.detach().ravel() for each in network.parameters()]).numpy()


@pytest.mark.parametrize("at_once", [2**22, 100])
def test_each_patients_mean_gradient_is_clipped_as_a_whole(monkeypatch, at_once):
    monkeypatch.setattr(private_fit, "VALUES_AT_ONCE", at_once)
    data = cohort([1, 1, 2, 5, 40, 64])
    each = (0.5 - data.labels)[:, None] * np.column_stack([data.inputs, np.ones(len(data.labels))])
    means = np.array([each[data.patients == patient].mean(0) for patient in range(6)])
    norms = np.linalg.norm(means, axis=1, keepdims=True)
    assert norms.min() < 1 < norms.max()
    expected = (means / np.maximum(norms, 1)).mean(0)
    np.testing.assert_allclose(step(data, clip=1), expected, atol=1e-5)


@pytest.mark.parametrize("value", [1e4, np.inf])
def test_a_patient_with_many_wild_examples_moves_the_sum_by_the_clip_at_most(value):
    data = cohort([3] * 9 + [3000])
    wild = data.patients == 9
    data.inputs[wild], data.labels[wild] = value, 1
    others = TrainingSet(data.inputs[~wild], data.labels[~wild], data.patients[~wild], None)
    assert np.linalg.norm(10 * step(data, clip=1) - 9 * step(others, clip=1)) <= 1 + 1e-5


def test_patients_are_drawn_independently_at_the_sample_rate():
    data = replace(cohort([1] * 400), inputs=np.eye(400, dtype=np.float32))
    drawn = [step(data, nn.Linear(400, 1), sample_rate=0.25)[:-1] != 0 for _ in range(12)]
    sizes = np.sum(drawn, axis=1)
    assert abs(sizes.mean() - 100) < 15
    assert len(set(sizes)) > 1


def test_an_empty_batch_gets_fresh_noise_of_the_right_size(monkeypatch):
    monkeypatch.setattr(private_fit, "_pieces", lambda *_: [])
    found = []
    for _ in range(2):
        torch.manual_seed(0)
        np.random.seed(0)
        found.append(step(cohort([1] * 10), nn.Linear(6, 20_000), noise=2, clip=3, sample_rate=0.5))
    assert kstest(found[0], norm(0, 2 * 3 / 5).cdf).pvalue > 1e-9
    assert found[0].std() == pytest.approx(2 * 3 / 5, rel=0.012)  # six standard errors
    assert abs(np.corrcoef(*found)[0, 1]) < 0.1


def test_batch_norm_is_refused_unless_it_is_frozen():
    network = nn.Sequential(nn.BatchNorm1d(6), nn.Linear(6, 1))
    with pytest.raises(FedwardError, match=r'layer "0" keeps statistics'):
        step(cohort([2] * 4), network)
    step(cohort([2] * 4), network, frozen=["0"])
    assert not network[0].running_mean.any()


@pytest.mark.parametrize("epsilon", [0.1, 1, 8])
def test_the_noise_suffices_by_the_exact_gaussian_mechanism(epsilon):
    """Balle & Wang 2018, theorem 8. Without sampling, the steps add up to one such mechanism."""
    cost = budget.round_cost(Privacy(epsilon=epsilon, rounds=10, steps=4, sample_rate=1))
    mu = 40**0.5 / cost.noise_multiplier
    delta = lambda e: norm.cdf(mu / 2 - e / mu) - np.exp(e) * norm.cdf(-mu / 2 - e / mu)  # noqa: E731
    exact = brentq(lambda e: delta(e) - 1e-5, 0, 50)
    assert 0.8 * epsilon < exact <= budget.epsilon([cost] * 10, 1e-5) <= epsilon


@pytest.mark.parametrize(
    "more", [{}, {"secure_aggregation": True, "model": "mlp"}, {"model": "svc"}]
)
def test_a_run_spends_its_epsilon_and_no_more(tapped, more):
    run, rounds = tapped.train("own", **PRIVATE | more)
    assert [set(each.details) for each in rounds] == [{"privacy"}] * 2
    first, last = (each.details["privacy"] for each in rounds)
    assert 0 < first["epsilon"] < 2.9 < last["epsilon"] <= 3
    assert "evaluation counts" in last["outside_budget"]
    assert "preparation statistics" in run.data.notes[-1]
    with pytest.raises(FedwardError, match="planned for 2 rounds, not 3"):
        tapped.client.add_rounds(run.id)
    assert tapped.client.run(run.id).rounds == 2


def test_the_same_seed_gives_another_model(tapped):
    runs = [tapped.train("own", **PRIVATE, seed=1)[0] for _ in range(2)]
    first, second = (model_of(tapped, run).tensors["head.weight"] for run in runs)
    assert (first != second).all()
    assert all(run.metrics["auroc"] > 0.75 for run in runs)


def test_the_account_outlives_restarts_and_a_repeated_round_is_free(tapped, plain, set_policy):
    """`Asker` opens the hospital anew for each message."""
    ask = Asker(tapped, plain, privacy={"epsilon": 2, "rounds": 10, "steps": 1})
    replies = [ask(TRAIN, round=n) for n in range(1, 11)]
    assert all(name.startswith("model/") for name in replies[0].arrays)
    assert all(name.startswith("model/") for name in replies[0].arrays)
    for name in ("run", "total"):
        assert all(getattr(a.spent, name) < getattr(b.spent, name) for a, b in pairwise(replies))
    assert encode(ask(TRAIN, round=10)) == encode(replies[-1])
    for round, cause in ((9, "already spent"), (11, "planned for 10"), (0, "no round")):
        with pytest.raises(FedwardError, match=cause):
            ask(TRAIN, round=round)
    set_policy("hospital-2", "releases: [histograms]")
    with pytest.raises(FedwardError, match="without noise"):
        ask(CLASS_TOTALS)


def test_a_budget_holds_across_runs(tapped, set_policy):
    tapped.train("own", **PRIVATE)
    spent = statement(tapped.site("hospital-3")).epsilon
    set_policy("hospital-3", f"privacy_budget: {{epsilon: {spent + 0.2}, delta: 1e-5}}")
    assert "hospital-3: its policy (privacy_budget) allows an" in tapped.failure("own", **PRIVATE)
    assert statement(tapped.site("hospital-3")).epsilon == spent
    tapped.train("own", **LOGISTIC, privacy={"epsilon": 0.2})

    where = ["--home", str(tapped.embedded.home.root), "--name", "hospital-3"]
    shown = json.loads(CliRunner().invoke(app, ["hospital", "budget", *where, "--json"]).stdout)
    assert spent < shown["epsilon"] < shown["limit"] == spent + 0.2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "boosting"}, "trees"),
        ({"strategy": "scaffold"}, "scaffold"),
        ({"personal": ["head"]}, "personal"),
        ({"prepare": {"smote": 1}}, "smote"),
        ({"prepare": {"missing": "knn"}}, "missing"),
        ({"model": {"name": "mlp", "class_weighting": 1}}, "class_weighting"),
        ({"model": {"name": "mlp", "oversample": 1}}, "oversample"),
        ({"mitigation": {"reweigh": "sex"}}, "reweigh"),
        ({"privacy": {"epsilon": 3, "rounds": 1}}, "planned for 1"),
    ],
)
def test_what_the_noise_would_not_cover_is_refused(tapped, settings, cause):
    with pytest.raises(FedwardError, match=cause):
        tapped.client.start("own", **PRIVATE | settings)


def test_beats_train_privately_unless_a_patient_is_at_two_hospitals(tapped):
    small = SMALL_ECG | {"source": SMALL_ECG["source"] | {"patients": 16, "minutes": 0.5}}
    settings = {"rounds": 1, "privacy": {"epsilon": 3}}
    _, (round,) = tapped.train(tapped.load(small), **settings)
    assert round.details["privacy"]["epsilon"] <= 3
    mixed = tapped.load(small | {"name": "synthetic-iid", "partition": {"kind": "iid"}})
    assert "at other hospitals too" in tapped.failure(mixed, **settings)
