"""From `make up` to stored rounds, and what a second `make up` leaves alone."""

import os
import re

import pytest

pytestmark = pytest.mark.docker


def test_the_printed_curl_line_starts_a_run_that_every_service_logs(stack):
    assert stack.settings["FEDWARD_URL"] in stack.greeting
    pasted = stack.greeting[stack.greeting.index(". ./.env") :]
    reply = stack.command("bash", "-c", pasted).stdout

    rounds = stack.rounds(re.search(r'"id": ?(\d+)', reply)[1])

    assert set(rounds[-1]["by_hospital"]) == {f"hospital-{n}" for n in range(1, 6)}
    for service in ("control", "aggregator", "hospital-3"):
        log = stack.compose("logs", service)
        assert re.search(rf"round {len(rounds)}\b", log), log
        assert "Traceback" not in log


def test_up_again_changes_nothing(stack):
    def state():
        started = {name: c["State"]["StartedAt"] for name, c in stack.containers().items()}
        return started, stack.settings, stack.api("datasets")

    before = state()
    done = stack.make("up")
    assert state() == before
    assert "Building" not in done.stdout
    assert "Loaded" not in done.stderr


@pytest.mark.full
@pytest.mark.real_data
def test_mitbih_shards_and_rounds_outlive_the_containers(stack, real_data):
    relative = os.path.relpath(real_data, stack.folder)
    stack.make("load", SPEC="examples/ecg-mitbih.yaml", FEDWARD_DATA_DIR=relative)

    run = stack.api("runs", {"dataset": "mitbih", "rounds": 2})["id"]
    first = stack.rounds(run)
    assert [each["round"] for each in first] == [1, 2]
    metrics = first[-1]["metrics"]
    assert sum(metrics[count] for count in ("tp", "fp", "fn", "tn")) == 29_359
    assert 0.5 < metrics["auroc"] <= 1

    stack.api(f"runs/{run}/rounds", {"count": 1})
    stored = stack.rounds(run)
    assert len(stored) == 3
    assert stored[:2] == first

    datasets = stack.api("datasets")
    stack.make("down")
    assert stack.owned("container", "--all") == []
    stack.make("up")

    assert stack.api("datasets") == datasets
    assert stack.rounds(run) == stored
    stack.api(f"runs/{run}/rounds", {"count": 1})
    assert len(stack.rounds(run)) == 4
