import os
import signal

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from fedward.arrays import tensor_hash
from fedward.dataset import REFERENCE, hospital_names
from fedward.ledger.entries import Entry
from fedward.ledger.export import Export, verify
from fedward.ledger.messages import LedgerStatus
from fedward.models.forest import Forest, Schema
from fedward.payload import Payload
from fedward_hospital.inference import probabilities
from fedward_hospital.store.memory import stored_model
from tests.fixtures import eventually, running_federation
from tests.forgetful import forgetting
from tests.tabular import tables

SMALL = {"name": "forest", "trees": 8, "min_leaf": 10}
FLIPPED = {"hospital-2": {"flip_labels": 1}}


def entries_of(federation, run, kind):
    return federation.client.list_of(Entry, "/v1/ledger", run=run.id, kind=kind)


def forest_at(federation, run, hospital):
    model, _ = stored_model(federation.site(hospital).engine, run.id)
    return model, Forest.checked(model.tensors, Schema.of(model.info))


def publishers_in(federation, run, forest):
    by_hash = {each.body["sha256"]: each.author for each in entries_of(federation, run, "tree")}
    return [by_hash[tree.sha256()] for tree in forest]


@pytest.fixture(scope="module")
def honest(federation, wards):
    return federation.train(wards, model=SMALL, rounds=2)


def test_each_hospital_is_judged_with_the_forest_that_it_keeps(federation, honest):
    run, (_, last) = honest
    for name in ("hospital-1", "hospital-4"):
        model, forest = forest_at(federation, run, name)
        work = tables.work_of(federation, run, name)
        scores = probabilities(model, work.inputs("test"))[:, 1]
        auroc = roc_auc_score(work.labels("test"), scores)
        assert last.by_hospital[name]["auroc"] == pytest.approx(auroc, abs=1e-3)
        assert last.parts[name] == forest.sha256()
        assert model.info.threshold == last.threshold
        assert len(set(publishers_in(federation, run, forest))) > 1
    assert last.metrics["auroc"] > 0.75
    assert last.details == {"trees": 80, "distrusts": {}, "revoked": []}


def test_the_ledger_names_every_tree_and_the_store_has_it(federation, honest):
    run, rounds = honest
    published = entries_of(federation, run, "tree")
    assert [e.body["id"] for e in published if e.author == "hospital-3"] == list(range(16))
    assert len(published) == 80
    stored = Payload.from_bytes(federation.http.get(published[-1].body["location"]).content)
    assert tensor_hash(stored.arrays) == published[-1].body["sha256"]
    sealed = [entry.body["model_sha256"] for entry in entries_of(federation, run, "round")]
    assert sealed == [each.model_sha256 for each in rounds]


def test_every_copy_catches_up_after_the_run(federation, honest):
    def copies():
        status = federation.client.fetch(LedgerStatus, "GET", "/v1/ledger/status")
        ours = [copy for copy in status.copies if copy.hospital != REFERENCE]
        last = entries_of(federation, honest[0], "round")[-1].index
        return status.ok and [copy.hospital for copy in ours if copy.entries > last]

    eventually(lambda: copies() == hospital_names(5), seconds=30)


def test_stepped_rounds_give_the_same_forests(federation, wards, honest):
    run, _ = federation.train(wards, model=SMALL, rounds=1)
    federation.client.wait(federation.client.add_rounds(run.id).id)
    again, first = federation.client.rounds(run.id)[-1], honest[1][-1]
    assert (again.model_sha256, again.parts) == (first.model_sha256, first.parts)


def test_a_publisher_of_flipped_trees_is_revoked_for_that_run(federation, wards):
    lax = SMALL | {"accept_above": 0}
    run, rounds = federation.train(wards, model=lax, rounds=2, conditions=FLIPPED)
    assert [each.details["revoked"] for each in rounds] == [["hospital-2"]] * 2
    assert [each.details["trees"] for each in rounds] == [32, 64]
    assert "hospital-2" not in rounds[1].trained_at
    for name in hospital_names(5):
        assert "hospital-2" not in publishers_in(
            federation, run, forest_at(federation, run, name)[1]
        )
    theirs = [e for e in entries_of(federation, run, "tree") if e.author == "hospital-2"]
    assert {entry.body["round"] for entry in theirs} == {1}

    _, (later,) = federation.train(wards, model=SMALL)
    assert "hospital-2" in later.trained_at


def test_a_hospital_has_its_own_test_and_size(federation, wards):
    own = {"hospital-1": {"accept_above": 1}, "hospital-2": {"size": 5, "own_votes": 1}}
    run, _ = federation.train(wards, model=SMALL | {"by_hospital": own})
    _, strict = forest_at(federation, run, "hospital-1")
    assert publishers_in(federation, run, strict) == ["hospital-1"] * 8 * 3
    assert len(forest_at(federation, run, "hospital-2")[1]) == 5


def test_one_column_with_gaps_grows_a_forest(federation, tmp_path):
    name = tables.load(federation, tmp_path, "gaps", tables.scores(2)[["d", "died"]], "patients")
    assert federation.train(name, model=SMALL)[0].metrics["auroc"] > 0.55


def test_a_union_is_one_model_for_all(federation, wards):
    run, (only,) = federation.train(wards, model=SMALL | {"keep": "union", "vote": "majority"})
    model, work = tables.model_of(federation, run), tables.work_of(federation, run)
    flagged = probabilities(model, work.inputs("test"))[:, 1] > 0.5
    assert (model.info.personal, only.parts, only.threshold) == ([], {}, 0.5)
    assert only.metrics["tp"] == np.sum(flagged & (work.labels("test") == 1))


def test_private_forests_are_used_again_by_an_evaluation(federation, wards, honest):
    run, rounds = honest
    evaluation = federation.client.wait(federation.client.evaluate(run.id, wards, round=1).id)
    (only,) = federation.client.rounds(evaluation.id)
    assert (only.parts, only.metrics["f1"]) == (rounds[0].parts, rounds[0].metrics["f1"])
    assert forest_at(federation, evaluation, "hospital-3")[1].sha256() == only.parts["hospital-3"]


def test_a_hospital_that_missed_rounds_catches_up(federation, wards):
    conditions = {"all": {"dropout": 0.4}}
    _, rounds = federation.train(
        wards, model=SMALL, rounds=3, min_hospitals=2, conditions=conditions
    )
    assert set(rounds[0].absent) & set(rounds[2].trained_at)
    assert rounds[2].details["trees"] == 8 * sum(len(each.trained_at) for each in rounds)


def test_what_a_forest_cannot_do_is_said(federation, wards, honest):
    assert "Add rounds" in federation.failure(wards, start_from={"run": honest[0].id})
    typo = SMALL | {"by_hospital": {"hospitl-1": {"size": 1}}}
    assert 'Did you mean "hospital-1"' in federation.failure(wards, model=typo)


def test_entries_outlive_their_run_and_trees_do_not(federation, wards):
    run, _ = federation.train(wards, model=SMALL | {"trees": 1}, seed=99)
    federation.client.delete(run.id)
    first, *others = entries_of(federation, run, "tree")
    assert len(others) == 4
    assert federation.http.get(first.body["location"]).status_code == 404


@pytest.mark.slow
def test_kills_and_forgetting_change_neither_the_forests_nor_the_ledger(
    federation, wards, tmp_path
):
    settings = {"model": SMALL, "rounds": 6, "conditions": FLIPPED}
    with forgetting():
        _, expected = federation.train(wards, **settings)
    preload = ["fedward_hospital.tasks.forest"]
    with running_federation(tmp_path / "home", preload=preload) as other:
        client = other.client
        run = client.start(tables.load(other, tmp_path, wards, tables.admissions(4000)), **settings)
        for n, victim in enumerate(("aggregator", "hospitals", "control"), 1):
            eventually(lambda n=n: client.run(run.id).completed_rounds >= n, seconds=300)
            os.killpg(other.embedded.services[victim].process.pid, signal.SIGKILL)
        assert client.wait(run.id).status == "completed"
        hashes = [
            [(r.model_sha256, r.parts) for r in rs] for rs in (client.rounds(run.id), expected)
        ]
        assert hashes[0] == hashes[1]
        chain = verify(Export(items=client.list_of(Entry, "/v1/ledger"))).chain
        assert (chain.run_state(run.id).rounds, len(chain.run_state(run.id).trees)) == (
            6,
            8 * (5 + 5 * 4),
        )
        assert client.fetch(LedgerStatus, "GET", "/v1/ledger/status").ok
