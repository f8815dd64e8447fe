import pytest

from tests.fixtures import eventually

pytestmark = pytest.mark.docker

RUN = {"dataset": "synthetic-ecg", "model": {"max_steps": 2}, "rounds": 20}


@pytest.fixture(scope="module")
def reference(stack):
    return [each["model_sha256"] for each in stack.rounds(stack.api("runs", RUN)["id"])]


@pytest.mark.parametrize("outage", ["kill", "pause", "disconnect"])
def test_a_run_waits_for_a_lost_hospital_and_ends_the_same(stack, reference, outage):
    container, network = stack.containers()["hospital-2"]["Id"], f"{stack.project}_hospitals"
    harm, mend = {
        "kill": (["kill"], ["start"]),
        "pause": (["pause"], ["unpause"]),
        "disconnect": (["network", "disconnect", network], ["network", "connect", network]),
    }[outage]
    slowed = RUN | {"conditions": {"hospital-2": {"latency_ms": 150}}}
    run = stack.api("runs", slowed)["id"]
    eventually(lambda: stack.api(f"runs/{run}")["completed_rounds"])
    stack.command("docker", *harm, container)
    try:
        eventually(lambda: stack.api(f"runs/{run}")["status"] == "waiting")
        assert "hospital-2" in stack.api(f"runs/{run}")["reason"]
    finally:
        stack.command("docker", *mend, container)
    assert [each["model_sha256"] for each in stack.rounds(run)] == reference
