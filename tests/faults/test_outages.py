import os
import signal
from contextlib import contextmanager

import pytest

from benchmarks.faults import ROUNDS, VICTIMS, survive
from tests.fixtures import eventually

QUICK = {"model": {"max_steps": 2}}


def online(federation):
    return [each.name for each in federation.client.hospitals() if each.online]


@contextmanager
def shut_out(federation, *names):
    """Without its membership, a hospital is as good as offline."""
    members = [federation.embedded.home.members / f"{name}.pem" for name in names]
    for member in members:
        member.rename(member.with_suffix(".away"))
    try:
        eventually(lambda: not {*names} & {*online(federation)})
        yield
    finally:
        for member in members:
            member.with_suffix(".away").rename(member)


def test_a_run_waits_for_its_hospitals_by_name_and_then_fails(fragile):
    client = fragile.client
    run = client.start("synthetic-ecg", **QUICK, rounds=100_000, wait_timeout=2)
    eventually(lambda: client.run(run.id).completed_rounds)
    with shut_out(fragile, "hospital-1", "hospital-2", "hospital-3"):
        seen = [(each.status, each.reason) for each in client.events(run.id, after=100_000)]
    waiting = "waiting for hospital-1, hospital-2, hospital-3 to come online"
    assert seen[-2:] == [
        ("waiting", waiting),
        ("failed", f"gave up {waiting} after 2 s (wait_timeout)"),
    ]


def test_a_run_starts_without_a_hospital_which_then_joins(fragile):
    client = fragile.client
    run = client.start("synthetic-ecg", **QUICK, rounds=0, min_hospitals=2)
    blocker = client.start("synthetic-ecg", **QUICK, rounds=100_000)
    client.add_rounds(run.id)
    with shut_out(fragile, "hospital-1"):
        client.cancel(blocker.id)
        assert client.wait(run.id).status == "completed"
    eventually(lambda: len(online(fragile)) == 3)
    client.wait(client.add_rounds(run.id).id)
    first, second = client.rounds(run.id)
    assert (first.absent, len(first.trained_at)) == ({"hospital-1": "it was offline"}, 2)
    assert (second.absent, len(second.trained_at)) == ({}, 3)


@pytest.mark.slow
def test_frozen_hospitals_are_noticed_and_rejoin(fragile):
    client, group = fragile.client, fragile.embedded.services["hospitals"].process.pid
    run = client.start("synthetic-ecg", **QUICK, rounds=100)
    eventually(lambda: client.run(run.id).completed_rounds)
    os.killpg(group, signal.SIGSTOP)
    try:
        eventually(lambda: client.run(run.id).status == "waiting")
    finally:
        os.killpg(group, signal.SIGCONT)
    assert client.wait(run.id).status == "completed"
    _, calm = fragile.train(**QUICK, rounds=100)
    assert client.rounds(run.id)[-1].model_sha256 == calm[-1].model_sha256


@pytest.mark.slow
def test_a_run_that_keeps_ending_the_aggregator_fails_and_the_next_one_runs(fragile):
    client, aggregator = fragile.client, fragile.embedded.services["aggregator"]
    doomed = client.start("synthetic-ecg", conditions={"all": {"latency_ms": 600_000}})
    eventually(lambda: client.run(doomed.id).status == "running")
    queued = client.start("synthetic-ecg", **QUICK, rounds=1)
    for _ in range(5):
        taken = client.run(doomed.id).updated_at
        aggregator.process.kill()
        eventually(lambda t=taken: client.run(doomed.id).updated_at > t)
        eventually(lambda: client.run(doomed.id).status != "waiting")
    assert "the aggregator stopped 5 times in round 1" in client.run(doomed.id).reason
    assert client.wait(queued.id).status == "completed"


@pytest.mark.slow
@pytest.mark.postgres
def test_killing_any_service_changes_no_round():
    made, pairs = survive(kills=len(VICTIMS))
    assert set(made) == set(VICTIMS)
    for disturbed, reference in pairs:
        assert (reference[0], len(reference)) == ("completed", 2 + ROUNDS)
        assert disturbed == reference
