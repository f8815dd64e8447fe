"""Each strategy against its formula, with its state passed through a checkpoint in every round."""

import numpy as np
import pytest
from flwr.app import Array
from hypothesis import given
from hypothesis import strategies as st

from fedward.link.flower import act_as_flower_process
from fedward.models.strategies import STRATEGIES
from fedward.payload import Payload
from fedward.protocol.messages import Job
from fedward.spec.run import RunSpec
from fedward_aggregator.methods.adapter import Adapter, LazyArray

EXAMPLES = {"a": 10, "b": 20, "c": 30, "d": 40, "e": 100}
ROBUST = [name for name, options in STRATEGIES.items() if options.robust]
PARAMETERS = ["bias", "weight"]


@pytest.fixture(autouse=True, scope="module")
def flower():
    act_as_flower_process()


def initial():
    rng = np.random.default_rng(0)
    return {
        "weight": rng.normal(size=(3, 4)).astype(np.float32),
        "bias": np.array(0.5, np.float32),
        "variance": np.full(4, 0.001, np.float32),
        "counter": np.array(0, np.int64),
    }


def trained(model, rng, step=0.05):
    moved = {k: np.asarray(model[k] + rng.normal(step, step, model[k].shape)) for k in PARAMETERS}
    moved["variance"] = model["variance"] * rng.uniform(0.5, 0.6, 4)
    counter = np.asarray(model["counter"] + rng.integers(1, 500))
    return {name: tensor.astype(np.float32) for name, tensor in moved.items()} | {
        "counter": counter
    }


def adapter(strategy, model, saved=None, round=1, seed=0):
    job = Job.model_construct(round=round, spec=RunSpec(strategy=strategy, seed=seed))
    return Adapter(job, list(EXAMPLES), model, PARAMETERS, saved or Payload())


def rounds(strategy, count):
    """For each round: the model before, the updates, and the model after."""
    model, saved, rng = initial(), Payload(), np.random.default_rng(1)
    for n in range(1, count + 1):
        updates = {name: trained(model, rng) for name in EXAMPLES}
        after, saved = adapter(strategy, model, saved, n).aggregate(updates, EXAMPLES)
        yield model, updates, after
        model, saved = after, Payload.from_bytes(saved.to_bytes())


def mean(updates, name):
    stacked = [each[name] for each in updates.values()]
    return np.average(stacked, axis=0, weights=[EXAMPLES[each] for each in updates])


def expected_steps(name, deltas, eta=0.1, tau=0.01, beta_1=0.6, beta_2=0.8):
    """Hsu et al. 2019, and algorithm 2 of Reddi et al. 2021 with moments that start at 0."""
    m = v = 0
    for n, delta in enumerate(deltas, 1):
        m = beta_1 * m + (1 - beta_1) * delta
        if name == "fedavgm":
            yield 0.7 * m / (1 - beta_1)
        elif name == "fedadagrad":
            v = v + delta**2
            yield eta * delta / (np.sqrt(v) + tau)
        elif name == "fedyogi":
            v = v - (1 - beta_2) * delta**2 * np.sign(v - delta**2)
            yield eta * m / (np.sqrt(v) + tau)
        elif name == "fedadam":  # with Flower's correction of the moments' bias
            v = beta_2 * v + (1 - beta_2) * delta**2
            unbias = np.sqrt(1 - beta_2 ** (n + 1)) / (1 - beta_1 ** (n + 1))
            yield eta * unbias * m / (np.sqrt(v) + tau)
        else:
            yield delta


@pytest.mark.parametrize(
    "strategy",
    [
        {"name": "fedavg"},
        {"name": "fedprox"},
        {"name": "scaffold"},
        {"name": "fedavgm", "server_learning_rate": 0.7, "server_momentum": 0.6},
        {"name": "fedadagrad", "eta": 0.1, "tau": 0.01},
        {"name": "fedadam", "eta": 0.1, "tau": 0.01, "beta_1": 0.6, "beta_2": 0.8},
        {"name": "fedyogi", "eta": 0.1, "tau": 0.01, "beta_1": 0.6, "beta_2": 0.8},
    ],
    ids=lambda strategy: strategy["name"],
)
def test_parameters_follow_the_formula_and_buffers_are_averaged_plainly(strategy):
    history = list(rounds(strategy, 5))
    for name in PARAMETERS:
        deltas = [mean(updates, name) - before[name] for before, updates, _ in history]
        steps = [after[name] - before[name] for before, _, after in history]
        np.testing.assert_allclose(steps, list(expected_steps(strategy["name"], deltas)), atol=1e-5)
    for _, updates, after in history:
        np.testing.assert_allclose(after["variance"], mean(updates, "variance"), rtol=1e-5)
        assert abs(after["counter"] - mean(updates, "counter")) <= 0.5


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_thirty_rounds_keep_dtypes_shapes_and_positive_variances(strategy):
    *_, (_, _, last) = rounds(strategy, 30)
    assert {k: (v.dtype, v.shape) for k, v in last.items()} == {
        k: (v.dtype, v.shape) for k, v in initial().items()
    }
    assert (last["variance"] > 0).all()
    assert np.isfinite(last["weight"]).all()


@pytest.mark.parametrize(("strategy", "kept"), [("median", [2]), ("trimmed-mean", [1, 2, 3])])
def test_the_median_and_the_trimmed_mean_take_the_middle_of_each_weight(strategy, kept):
    ((_, updates, after),) = rounds(strategy, 1)
    ordered = np.sort([each["weight"] for each in updates.values()], axis=0)
    np.testing.assert_allclose(after["weight"], ordered[kept].mean(0), atol=1e-6)


def test_krum_picks_the_update_nearest_to_its_neighbours():
    for _, updates, after in rounds({"name": "krum", "num_nodes_to_select": 1}, 10):
        flat = np.array(
            [[*u["weight"].ravel(), u["bias"], *u["variance"]] for u in updates.values()], float
        )
        distances = np.sort(((flat[:, None] - flat) ** 2).sum(-1))
        chosen = list(updates.values())[distances[:, 1:3].sum(1).argmin()]
        np.testing.assert_array_equal(after["weight"], chosen["weight"])


@pytest.mark.parametrize("strategy", ROBUST)
@given(
    replies=st.integers(3, 5),
    bad=st.integers(0, 2),
    step=st.sampled_from([1e-5, 0.05]),
    times=st.sampled_from([-30, 30, 1e6, -1e30]),
)
def test_one_bad_update_among_three_or_more_stays_out(strategy, replies, bad, step, times):
    """Five were asked, so some may have failed. Late in a run, steps are tiny."""
    model, rng = initial(), np.random.default_rng(replies)
    updates = {name: trained(model, rng, step) for name in list(EXAMPLES)[:replies]}
    honest = np.array([each["weight"] for k, each in enumerate(updates.values()) if k != bad])
    for each in updates.values():
        each["variance"] = model["variance"]
    list(updates.values())[bad]["weight"] = model["weight"] + np.float32(times * step)
    after, _ = adapter(strategy, model).aggregate(updates, {k: EXAMPLES[k] for k in updates})
    assert (honest.min(0) <= after["weight"]).all()
    assert (after["weight"] <= honest.max(0)).all()


@pytest.mark.parametrize(("fraction", "count"), [(0.01, 1), (0.4, 2), (1, 5)])
def test_a_fraction_is_drawn_by_seed_and_round(fraction, count):
    def drawn(seed):
        strategy = {"name": "fedavg", "fraction": fraction}
        return [adapter(strategy, initial(), None, n, seed).participants for n in range(1, 31)]

    assert {len(each) for each in drawn(0)} == {count}
    assert {name for each in drawn(0) for name in each} == set(EXAMPLES)
    assert drawn(0) == drawn(0)
    assert (drawn(0) == drawn(1)) == (count == 5)


@pytest.mark.parametrize("name", list(initial()))
def test_a_strategy_cannot_tell_a_lazy_array_from_flowers_own(name):
    tensor = initial()[name]
    lazy, own = LazyArray(tensor), Array(tensor)
    lazy.numpy()[...] = 7
    np.testing.assert_array_equal(lazy.numpy(), initial()[name], strict=True)
    assert (lazy.dtype, lazy.shape, lazy.stype) == (own.dtype, own.shape, own.stype)
    assert lazy.data == own.data
    assert own == lazy != Array(np.asarray(tensor + 1))

    lazy.data = Array(np.asarray(tensor + 1)).data
    np.testing.assert_array_equal(lazy.numpy(), tensor + 1)


def test_plain_averaging_writes_no_update_to_a_file(monkeypatch):
    monkeypatch.setattr(LazyArray, "data", property(lambda _: pytest.fail("it was written")))
    [(_, updates, after)] = rounds("fedavg", 1)
    np.testing.assert_allclose(after["weight"], mean(updates, "weight"), rtol=1e-5)
