import numpy as np
import pytest
from flwr.app import ConfigRecord
from scipy.stats import kstest

from fedward.errors import FedwardError
from fedward.link import flower
from fedward.link.masking import MODULUS
from fedward.payload import Payload
from fedward.protocol.messages import Summand, Task, TrainingRequest
from fedward.protocol.tasks import MASK, TRAIN
from fedward_hospital.node import dispatch
from fedward_hospital.tasks import Handler, boosting
from tests.privacy.sites import LOGISTIC, Asker, model_of, wire

SECURE = LOGISTIC | {"secure_aggregation": True}
TERMS = {
    "stage": "setup",
    "sample_num": 4,
    "share_num": 4,
    "threshold": 3,
    "clipping_range": 16.0,
    "target_range": 2**29,
    "mod_range": MODULUS,
    "max_weight": 2000.0,
}


def assert_same_model(federation, first, second):
    first, second = (model_of(federation, run).tensors for run in (first, second))
    assert max(np.abs(tensor).max() for tensor in first.values()) > 0.01
    for name in first:
        np.testing.assert_allclose(first[name], second[name], atol=1e-5)


@pytest.mark.parametrize("strategy", ["fedadam", "scaffold"])
def test_it_gives_the_model_and_loss_of_the_plain_run(tapped, strategy):
    """One hospital has more examples than Flower's default weight allows."""
    plain, rounds = tapped.train("own", **LOGISTIC, strategy=strategy)
    secure, secure_rounds = tapped.train("own", **SECURE, strategy=strategy)
    assert_same_model(tapped, plain, secure)
    assert secure_rounds[-1].details == pytest.approx(rounds[-1].details, abs=1e-5)


def test_changes_beyond_flowers_default_range_are_not_clipped(tapped):
    hasty = {"model": {"name": "logistic", "learning_rate": 50}, "rounds": 1}
    runs = [tapped.train("own", **hasty, secure_aggregation=each)[0] for each in (False, True)]
    plain, secure = (model_of(tapped, run).tensors["head.weight"] for run in runs)
    assert np.abs(plain).max() > 8
    np.testing.assert_allclose(plain, secure, atol=1e-4)


def test_the_aggregator_gets_only_fresh_uniform_noise_and_yet_the_same_hash(tapped):
    before = set(wire(tapped))
    hashes = [
        tapped.train("own", model="mlp", rounds=1, secure_aggregation=True)[1][0].model_sha256
        for _ in range(2)
    ]
    assert hashes[0] == hashes[1]
    sent = [file for file in wire(tapped, "*hospital-1 * reply") if file not in before]
    assert not [file for file in sent if "hospital-1 averaging.train" in file.name]
    masked = []
    for file in sent:
        reply = Payload.from_bytes(file.read_bytes())
        if "masked averaging.train" in file.name:
            assert (reply.values, reply.arrays) == ({"arrays": {}, "range": 1, "spent": None}, {})
        if "collect_masked_vectors" in file.name:
            ((_, vector),) = flower.record_from_array(reply.arrays["record"]).values()
            masked.append(flower.bytes_to_ndarray(vector) / MODULUS)
    assert all(kstest(vector, "uniform").pvalue > 1e-9 for vector in masked)
    assert abs(np.corrcoef(*masked)[0, 1]) < 0.25


@pytest.mark.parametrize("stage", ["share_keys", "collect_masked_vectors", "unmask"])
def test_it_survives_a_dropout(tapped, stage):
    settings = {"rounds": 1, "min_hospitals": 3}
    run, (round,) = tapped.train("own", **SECURE | settings, name=f"fail at {stage}")
    assert list(round.absent) == ["hospital-2"]
    assert ("hospital-2" in round.trained_at) == (stage == "unmask")
    # The same inputs, and a plain mean over the same hospitals.
    name = "fail at averaging.train" if stage != "unmask" else None
    assert_same_model(tapped, run, tapped.train("own", **LOGISTIC | settings, name=name)[0])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"strategy": "median"}, "each single update"),
        ({"strategy": "krum"}, "each single update"),
        ({"model": "boosting"}, "trees"),
        ({"model": "forest"}, "trees"),
        ({"train_at": ["hospital-1", "hospital-2"]}, "may have 2"),
        ({"min_hospitals": 2}, "may have 2"),
        ({"strategy": {"name": "fedavg", "fraction": 0.5}}, "may have 2"),
    ],
)
def test_what_would_expose_an_update_is_refused(tapped, settings, cause):
    with pytest.raises(FedwardError, match=f"secure_aggregation.*{cause}"):
        tapped.client.start("own", **SECURE | settings)


def test_conflicts_with_the_data_are_reported_with_the_others(tapped):
    with pytest.raises(FedwardError) as refusal:
        tapped.client.start(
            "own", **SECURE, strategy="krum", keep_predictions=True, min_hospitals=9
        )
    first_words = [line.split()[0] for line in str(refusal.value).splitlines()]
    assert first_words == ["`secure_aggregation`", "min_hospitals", "keep_predictions:"]


def stage(ask, record, node=1):
    reply = ask(MASK, node=node, record=flower.record_to_array(ConfigRecord(record)))
    return flower.record_from_array(reply.record)


def test_a_hospital_fails_closed(tapped, plain):
    flower.act_as_flower_process()
    ask = Asker(tapped, plain, secure_aggregation=True)
    with pytest.raises(FedwardError, match="in the clear"):
        ask(TRAIN)
    ask(TRAIN, masked=True)
    for record, cause in (
        (TERMS | {"threshold": 2}, "too few hospitals"),
        (TERMS | {"target_range": 2**30}, "overflow"),
        ({"stage": "unmask", "active_nids": [1, 2, 3], "dead_nids": [1]}, "two shares"),
    ):
        with pytest.raises(FedwardError, match=cause):
            stage(ask, record)


@pytest.mark.parametrize("terms", [{"max_weight": 10.0}, {"clipping_range": 1e-9}])
def test_a_hospital_refuses_terms_that_would_clip(tapped, plain, terms):
    flower.act_as_flower_process()
    ask = Asker(tapped, plain, secure_aggregation=True)
    ask(TRAIN, masked=True)
    peers = [flower.answer_secaggplus(n, ConfigRecord(TERMS), ConfigRecord(), None) for n in (2, 3)]
    keys = [stage(ask, TERMS | terms), *(reply for reply, _ in peers)]
    listed = {str(node): [each["pk1"], each["pk2"]] for node, each in enumerate(keys, 1)}
    stage(ask, {"stage": "share_keys", **listed})
    with pytest.raises(FedwardError, match="would clip"):
        stage(ask, {"stage": "collect_masked_vectors", "ctxts": [], "srcs": []})


def test_flowers_masks_depend_on_the_whole_seed():
    """Flower's own generator gives these two seeds the same mask."""
    for end in (flower.secaggplus_mod, flower.SecAggPlusWorkflow.unmask_stage):
        generate = end.__globals__["pseudo_rand_gen"]
        first, second = (generate(seed, MODULUS, [(8,)])[0] for seed in (b"a" * 32, b"b" * 32))
        assert (first != second).all()


@pytest.mark.parametrize("releases", [(), ("counts",), ("statistics",)])
def test_a_new_task_is_not_answered_in_the_clear_whatever_it_releases(
    tapped, plain, monkeypatch, releases
):
    task = Task("means.sums", TrainingRequest, Summand, releases)
    monkeypatch.setattr(dispatch, "handler_named", lambda _: Handler(task, boosting.totals.answer))
    assert Asker(tapped, plain)(task).arrays["totals"].any()
    with pytest.raises(FedwardError, match="in the clear"):
        Asker(tapped, plain, secure_aggregation=True)(task)
