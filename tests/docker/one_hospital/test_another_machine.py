"""A hospital that joins from a Compose project of its own, on either runtime."""

import shutil
import socket

import pytest

from tests.fixtures import eventually

pytestmark = pytest.mark.docker

OWN_DATA = "dataset: {name: synthetic-own, source: {kind: synthetic-ecg, patients: 30, minutes: 1}}"


@pytest.fixture(scope="module")
def port(small):
    """Where the aggregator is published until the last test here has ended."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    yield port
    small.make("up", RUNTIME="warm", PUBLISH="")
    assert not small.containers()["aggregator"]["HostConfig"]["PortBindings"]


@pytest.fixture
def join(small, fresh, port):
    def join(runtime):
        small.make("up", RUNTIME=runtime, PUBLISH=f"127.0.0.1:{port}", PUBLIC_HOST="localhost")
        fresh.make("request", HOSPITAL=(name := f"st-marys-{runtime}"))
        shutil.copy(fresh.folder / f"{name}.request", small.folder)
        small.make("invite", REQUEST=f"{name}.request")
        invitation = small.folder / f"{name}.invitation"
        fresh.make("join", RUNTIME=runtime, INVITATION=invitation, AGGREGATOR=f"localhost:{port}")
        eventually(lambda: name in small.online(), seconds=300)
        return name

    fresh.env["HOSPITAL_NETWORK"] = "host"
    yield join
    fresh.remove()


def test_a_hospital_joins_trains_on_its_own_data_and_is_revoked(small, fresh, join):
    name = join("warm")
    (fresh.folder / "own.yaml").write_text(OWN_DATA)
    policy = fresh.folder / "policies" / name / "policy.yaml"
    policy.write_text("releases: [counts, statistics, histograms]")
    fresh.make("hospital-load", SPEC="own.yaml")
    eventually(lambda: "synthetic-own" in small.datasets())

    run = small.api("runs", {"dataset": "synthetic-own", "model": "tree"})["id"]
    assert small.rounds(run)[0]["trained_at"] == [name]
    small.make("revoke", HOSPITAL=name)
    eventually(lambda: "not a member" in fresh.compose("logs"))
    assert name not in small.online()


def test_supernodes_answer_through_the_gateway_and_can_reach_no_other_port(small, fresh, join):
    """A hospital is online only once its ClientApp has answered a message."""
    assert {"hospital-1", join("superlink")} <= small.online()
    assert "flower-supernode" in small.compose("top", "hospital-1")
    assert "flower-supernode" in fresh.compose("top", "hospital")

    sockets = small.inside("aggregator", "cat /proc/net/tcp /proc/net/tcp6").stdout
    listening = {row[1] for row in map(str.split, sockets.splitlines()) if row[3] == "0A"}
    assert {each for each in listening if "7F:" not in each} == {f"00000000:{9092:X}"}
